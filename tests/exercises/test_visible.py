"""What a student sees: check, progress, example and practice."""

import re

import numpy as np
import pytest

import mha_core
from mha_core._interface.checks import Card, Verdict
from mha_core.checks import example, practice
from tests.exercises.corpus import WRONG
from tests.exercises.corpus.answer import edit
from tests.exercises.corpus.plain import ATTENTION
from tests.exercises.running import KEYS, namespace_of, visible_result, workspace_of


def run(namespace, code):
    exec(f"from mha_core.checks import check, progress\nvalue = {code}", namespace)
    return namespace["value"]


def test_a_failed_check_prints_a_case_that_can_be_run_again(capsys):
    namespace = namespace_of("implement", attention=edit(ATTENTION, "-np.inf", "0"))
    assert float(repr(run(namespace, 'check("attention")'))) == 0
    out, err = capsys.readouterr()
    assert "partly right" in out
    assert "1.4 Masks" in " ".join(out.split())
    assert not err
    call = re.search(r"`(attention\(\*.*)`", out)[1]
    assert not np.allclose(run(namespace, call), run(namespace, f"mha_core.{call}"))


def test_progress_covers_the_checks_that_ran_as_they_stand_now(capsys):
    namespace = namespace_of("selftest", e_cache="e_cache = ...", f_new="def f_new(n): return n")
    run(namespace, "progress()")
    assert "No check has run" in capsys.readouterr().out
    run(namespace, '[check(name) for name in ("a_counts", "e_cache", "f_new")], progress()')
    assert "2 of 3 checks pass" in capsys.readouterr().out
    namespace["e_cache"] = 5
    run(namespace, "progress()")
    assert re.search(r"3 of 3 checks.*e_cache +ready to submit", capsys.readouterr().out, re.S)


def test_a_visible_check_says_the_same_of_a_wrong_key_as_of_the_right_one():
    solved = workspace_of("selftest")
    keyed = [a for a in WRONG if KEYS[a.loses].keyed and {*a.mistakes} - {"library"}]
    assert len(keyed) > 20
    for answer in keyed:
        result = visible_result(answer.loses, workspace_of("selftest", **answer.sources))
        assert result == visible_result(answer.loses, solved)


@pytest.mark.parametrize(
    ("source", "verdict", "words"),
    [
        ("e_posed = dict(mha=..., ffn=..., ratio=...)", Verdict.UNANSWERED, "fill in the dots"),
        ("e_posed = dict(mha=1, ffn=2)", Verdict.MALFORMED, "`ratio` has no answer yet"),
        ("e_posed = '268M', 1, 1", Verdict.MALFORMED, "only numbers and arithmetic"),
        ("def e_posed(): 1, 2, 3", Verdict.MALFORMED, "is `return` missing?"),
        ("def e_posed(): return d", Verdict.MALFORMED, "NameError"),
        ("a_derivation = ['3dh'] * 5", Verdict.MALFORMED, "could mean d_h or d*h"),
        ("c_proof = 'ABA'", Verdict.MALFORMED, "twice"),
    ],
)
def test_the_form_of_a_keyed_answer_is_explained(source, verdict, words):
    name = re.search(r"\w_\w+", source)[0]
    result = visible_result(name, workspace_of("selftest", **{name: source}))
    assert result.verdict is verdict
    assert words in result.message


def test_a_students_text_stays_text_in_html():
    html = Card("<b>", "`<i>` <script>\n\n    <img>", "red")._repr_html_()
    assert not re.search("<(b|i|script|img)>", html)


def sizes(question):
    return [int(number) for number in re.findall(r"\d+", question.text)]


@pytest.mark.parametrize("seed", range(12))
def test_practice_accepts_the_right_numbers_and_names_mistakes(seed, capsys):
    def said(question, **answers):
        question.check(**answers)
        return " ".join(capsys.readouterr().out.split())

    a, b, e = (practice(letter, seed) for letter in "abe")
    d, h = sizes(a)
    assert "✓" in said(a, one_head=3 * d * d / h, qkv=3 * d * d, total=f"4 * {d}^2")
    assert "W_O is not counted" in said(a, total=3 * d * d)
    d, h, _ = sizes(b)
    assert "✓" in said(b, d_h=d // h, temperature=round((d / h) ** 0.5, 2))
    assert "other convention" in said(b, d_h=d // h, temperature=(d / h) ** -0.5)
    d, h, h_kv, d_ff, _ = sizes(e)
    mha, ffn = 2 * d * d + 2 * d * h_kv * d // h, (2 + ("gated" in e.text)) * d * d_ff
    assert "✓" in said(e, mha=mha, ffn=ffn, ratio=ffn / mha)
    assert "Only one FFN matrix" in said(e, mha=mha, ffn=d * d_ff)


def test_practice_is_fresh_and_never_the_graded_question():
    widths = [sizes(practice(letter, seed))[0] for letter in "be" for seed in range(200)]
    assert len(set(widths)) > 100
    assert not {4096, 8192} & set(widths)


@pytest.mark.parametrize(
    "call",
    [
        lambda: practice("c"),
        lambda: practice("a", -1),
        lambda: practice("a").check(mha=1),
        lambda: example("e_posed"),
        lambda: example("mha", 0),
        lambda: run({}, "check(len)"),
    ],
)
def test_bad_input_is_refused_clearly(call):
    with pytest.raises(mha_core.InputError):
        call()
