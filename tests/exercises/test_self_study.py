"""The self-study edition, and that the class edition holds none of it."""

import re
from contextlib import chdir
from textwrap import dedent

import nbformat
import pytest

from mha_core import InputError
from mha_core._tools import student_copy
from mha_core._tools.course import KEYS_FILE, installed_course
from mha_core.checks._engine import visible
from mha_core.checks._engine.outline import OutlineEntry
from mha_core.checks._engine.self_marking import SelfMarking
from mha_core.checks._engine.self_study import SelfStudy
from mha_core.checks._engine.session import Session
from mha_core.checks._engine.summary import _rounded
from mha_grader._bundle.self_study import keys_file
from tests.exercises.corpus import WRONG
from tests.exercises.running import KEYS, graded, namespace_of, workspace_of
from tests.exercises.test_visible import run
from tests.support.notebooks import ASSIGNMENTS, answer_cells, blank, solved


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    (folder / KEYS_FILE).write_bytes(keys_file())
    return folder


@pytest.fixture
def cards(folder, monkeypatch):
    shown = []
    monkeypatch.chdir(folder)
    monkeypatch.setattr(visible, "show_card", lambda card, metadata: shown.append(card))
    return shown


@pytest.mark.slow
def test_every_wrong_answer_of_the_self_test_gets_the_graders_words_at_once(cards):
    for answer in (answer for answer in WRONG if answer.assignment == "selftest"):
        assert run(namespace_of("selftest", **answer.sources), f"check({answer.loses!r})")
        result = graded("selftest", answer.loses, workspace_of("selftest", **answer.sources))
        # Only the evidence differs: a lone student is also shown their own numbers and lines.
        assert cards[-1].body.split("\n")[0] == result.message.split("\n")[0], answer.name
        assert "submit" not in repr(cards[-1])


@pytest.mark.parametrize(
    ("name", "source", "offered"),
    [
        ("e_cache", None, False),
        ("e_cache", "e_cache = 'banana'", False),
        ("e_cache", "e_cache = 1000", True),
        ("d_writes", None, False),
        ("d_writes", "def d_writes(heads, w_o): return heads @ w_o", True),
    ],
)
def test_the_solution_is_offered_after_a_real_attempt(cards, name, source, offered):
    source = source or answer_cells(blank("selftest"))[name].source
    run(namespace_of("selftest", **{name: source}), f"check({name!r})")
    (card,) = cards
    assert ("worked solution" in card._repr_html_()) == (f"def {name}" in card.solution) == offered
    assert "SOLUTION" not in card.solution
    assert not offered or card.solution not in repr(card)


@pytest.mark.parametrize("name", [name for name, key in KEYS.items() if key.keyed])
def test_a_worked_solution_has_real_numbers_and_is_right(cards, name):
    solution = SelfStudy.here().solution(name, Session())
    code = dedent(solution.rpartition("\n\n")[0])
    assert "sizes" not in code
    assert graded("selftest", name, workspace_of("selftest", **{name: code})).credit == 1
    assert name != "e_cache" or "2 * 80 * 4096 * 8 * 128 * 2" in code
    assert name != "c_proof" or "That gives" not in solution


def test_a_lone_student_reads_nothing_of_submitting(cards, capsys):
    run(
        namespace_of("selftest", nothing="nothing = 3"),
        'check("nothing"), check("e_cache"), progress()',
    )
    assert "not checked" in cards[0].heading
    texts = [cell.source for name in ASSIGNMENTS for cell in blank(name).cells]
    assert not re.search(
        "submi|hand.? in", " ".join([*texts, *map(repr, cards), capsys.readouterr().out])
    )


def test_the_summary_shows_full_marks_exactly_and_only_when_they_are_earned():
    earned = [(0.75, 0.75), (2.25, 2.25), (1.96, 2), (1.34, 2), (0, 2)]
    assert [_rounded(*pair) for pair in earned] == ["0.75", "2.25", "1.9", "1.3", "0"]


def test_the_summary_shows_points_and_keeps_the_ticks_of_one_text(cards, folder, capsys):
    def heading(text):
        nbformat.write(solved("selftest", c_explain=text, d_explain=""), folder / "selftest.ipynb")
        run(namespace_of("selftest", d_stream="d_stream = 'B'"), 'check("a_counts"), progress()')
        return capsys.readouterr().out.splitlines()[0]

    assert (
        heading("Mine.")
        == "35 of 40 points: 17 right, 1 not right, 1 not judged yet, 1 not answered"
    )
    rubric = SelfMarking(
        OutlineEntry("c_explain", "", 2, True, "Mine."), SelfStudy.here().answers["c_explain"]
    )
    assert re.search("Mine.*However wide it is", rubric.html(live=False), re.DOTALL)
    rubric.tick([0])
    assert heading("Mine.").startswith("36 of 40 points: 17 right, 1 partly right")
    assert heading("Rewritten.").startswith("35 of 40")


def test_the_class_edition_gives_no_verdict_and_no_solution(cards, tmp_path):
    with chdir(tmp_path):
        run(namespace_of("selftest", e_cache="e_cache = 1000"), "check('e_cache')")
    assert (cards[0].heading, cards[0].solution) == ("● e_cache: ready to submit", "")


def test_keys_come_only_from_the_instructors_package_or_a_bundle(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="must hold no keys"):
        student_copy.keys_for(installed_course())
    assert student_copy.keys_for(tmp_path).startswith(b"PK")
    monkeypatch.setattr(student_copy, "entry_points", lambda group: [])
    with pytest.raises(InputError, match="class edition"):
        student_copy.keys_for(tmp_path)
    (tmp_path / KEYS_FILE).write_bytes(b"damaged")
    with chdir(tmp_path), pytest.raises(InputError, match=re.escape("mha lab --self-study")):
        SelfStudy.here()
