"""What a student sees: check, progress, example and practice."""

import re
import sys
from dataclasses import replace

import nbformat
import numpy as np
import pytest

import mha_core
from mha_core._interface.checks import Card, LocalWorkspace, Verdict
from mha_core.checks import example, import_when_used, practice
from mha_core.checks._engine import visible
from mha_grader._release.plan import Plan, PlannedAssignment
from mha_grader._release.questions import follow_plan
from tests.exercises.corpus import WRONG
from tests.exercises.corpus.answer import edit
from tests.exercises.corpus.plain import ATTENTION
from tests.exercises.running import KEYS, namespace_of, visible_result, workspace_of
from tests.support import courses
from tests.support.notebooks import answer_cells, blank, master, solved
from tests.support.paths import REPOSITORY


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


def test_the_summary_counts_every_part_and_calls_only_the_judged_right(capsys, tmp_path):
    notebook = solved("selftest", c_explain="YOUR ANSWER HERE", d_explain=" ")
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    namespace = namespace_of("selftest", e_cache="e_cache = 5")
    run(namespace, "progress()")
    assert "No check has run" in capsys.readouterr().out
    run(namespace, 'check("a_counts"), progress()')
    assert "6 right, 12 not judged yet, 2 not seen" in capsys.readouterr().out

    namespace["__session__"] = str(tmp_path / "mine.ipynb")
    run(namespace, "progress()")
    assert capsys.readouterr().out.startswith("6 right, 12 not judged yet, 2 not answered\n")
    nbformat.write(solved("selftest"), tmp_path / "mine.ipynb")
    namespace |= {"d_writes": lambda heads, w_o: heads, "e_cache": ...}
    run(namespace, "progress()")
    said = capsys.readouterr().out
    assert said.startswith("5 right, 1 not right, 13 not judged yet, 1 not answered\n")
    assert "points" not in said


def test_steps_whose_checks_never_ran_are_counted(capsys):
    stubs = {name: cell.source for name, cell in answer_cells(blank("implement")).items()}
    del stubs["softmax"], stubs["split_heads"]
    run(namespace_of("implement", **stubs), 'check("softmax"), check("split_heads"), progress()')
    assert "2 right, 5 not answered" in capsys.readouterr().out


def test_the_summary_counts_no_cell_that_has_not_run_or_no_longer_runs(capsys, tmp_path):
    nbformat.write(solved("implement"), tmp_path / "mine.ipynb")
    opened = {"__session__": str(tmp_path / "mine.ipynb")}
    run(opened, "progress()")
    said = capsys.readouterr().out
    assert said.startswith("7 not run yet\n") and "Run All Cells" in said

    namespace = namespace_of("implement", nothing="nothing = 3") | opened
    namespace["_ih"].append("def gqa(x:")
    run(namespace, 'check("nothing")')
    assert "nothing was tested" in capsys.readouterr().out
    run(namespace, "progress()")
    said = capsys.readouterr().out
    assert said.startswith("6 right, 1 cannot be judged as it is\n") and "syntax error" in said


@pytest.mark.parametrize(
    ("body", "named"),
    [("x @ w_v", ""), ("softmax(x) @ w_v", "`softmax`"), ("x @ w_v + np.random.rand()", "")],
)
def test_only_an_earlier_answer_that_is_called_is_blamed(body, named):
    namespace = {"np": np}
    exec(f"def mha(x, w_q, w_k, w_v, w_o, h, causal=False): return {body}", namespace)
    message = visible_result("mha", LocalWorkspace(namespace)).message
    assert re.findall("calls (.*), for which", message) == [named] * bool(named)


def test_the_stub_of_a_keyed_answer_holds_its_form_and_is_no_answer():
    stubs = answer_cells(blank("selftest"))
    for name in (name for name, key in KEYS.items() if key.keyed):
        form, source = KEYS[name].form, stubs[name].source
        assert len(form.readers) == 1 or form.template in source.replace('"', "'")
        result = visible_result(name, workspace_of("selftest", **{name: source}))
        assert result.verdict is Verdict.UNANSWERED


def without_readings(result):
    return replace(result, message=re.sub("was read as .*", "", result.message))


def test_a_visible_check_says_the_same_of_a_wrong_key_as_of_the_right_one():
    model = workspace_of("selftest")
    keyed = [a for a in WRONG if KEYS[a.loses].keyed and {*a.mistakes} - {"library"}]
    assert len(keyed) > 20
    for answer in keyed:
        result = visible_result(answer.loses, workspace_of("selftest", **answer.sources))
        if answer.mistakes not in [("caret_for_power",), ("quotes_missing",)]:
            right = visible_result(answer.loses, model)
            assert without_readings(result) == without_readings(right)


@pytest.mark.parametrize(
    ("source", "verdict", "words"),
    [
        ("e_posed = dict(mha=..., ffn=..., ratio=...)", Verdict.UNANSWERED, "fill in the dots"),
        ("e_posed = dict(mha=1, ffn=2)", Verdict.MALFORMED, "`ratio` has no answer yet"),
        ("e_posed = '268M', 1, 1", Verdict.MALFORMED, "only numbers and arithmetic"),
        ("def e_posed(): 1, 2, 3", Verdict.MALFORMED, "is `return` missing?"),
        ("def e_posed(): return d", Verdict.MALFORMED, "NameError"),
        ("a_derivation = ['3dh'] * 5", Verdict.MALFORMED, "could mean d_h or d*h"),
        ("e_posed = 4 * 8192^2, 1, 2", Verdict.MALFORMED, "`mha` was read as 32,770"),
        ("def e_posed(): return 4 * 8192^2, 1, 2", Verdict.MALFORMED, "A power is written 3**2"),
        ("e_posed = '4 * 8192^2', 1, 2", Verdict.RIGHT, "`mha` was read as 268,435,456"),
        ("e_cache = 1.25", Verdict.MALFORMED, "whole number of bytes"),
        ("e_cache = '268 million'", Verdict.MALFORMED, "only numbers and arithmetic"),
        ("b_temperatures = 22,63, 11,31, 5,66", Verdict.MALFORMED, "new item at each comma"),
        ("b_prediction = 'd_k', 1", Verdict.RIGHT, "`unscaled` was read as `d_h`"),
        ("d_stream = 'A stream for each position'", Verdict.MALFORMED, "must be one of"),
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


@pytest.mark.parametrize("seed", range(8))
def test_the_practice_of_c_and_d_agrees_with_a_random_layer(seed, capsys):
    def rank(h, T, position, causal):
        x = np.random.default_rng(0).normal(size=(T, 16 * h))
        trace = mha_core.trace(x, *mha_core.random_weights(16 * h, seed=1), h, causal)
        return np.linalg.matrix_rank(trace.weights[:, position])

    c, d = practice("c", seed), practice("d", seed)
    T, h, more, position, _ = sizes(c)
    c.check(unmasked=rank(h, T, 0, False), causal=rank(more, T, position, True))
    width, h, T = sizes(d)
    d.check(stream=T * width, features=width, span=width // h)
    assert capsys.readouterr().out.count("✓") == 2
    d.check(stream=h * T * width, features=width // h, span=width // h)
    assert "a stream of its own" in capsys.readouterr().out


@pytest.mark.parametrize("letter", "abcde")
def test_the_supplied_practice_cell_fits_every_letter_and_keeps_its_question(letter, capsys):
    source = next(c for c in blank("selftest").cells if c.id == "practice_question").source.replace(
        '"b"', repr(letter)
    )
    shown = []
    for code in (source, source, source.replace("check()", "check(of_another_letter=1)")):
        exec(code, {"practice": practice})
        shown.append(capsys.readouterr().out)
    assert len(set(shown)) == 1
    assert "=...)`" in shown[0]


@pytest.mark.parametrize(
    ("left_out", "offered", "words"),
    [
        (("b", "c", "d"), "ae", 'choose `"a"` or `"e"`;'),
        (("b", "e"), "ac", 'choose `"a"` or `"c"` or `"d"`;'),
        (("c_explain",), "be", 'choose any letter from `"a"` to `"e"`;'),
    ],
)
def test_practice_offers_only_the_questions_that_a_plan_keeps(left_out, offered, words):
    plan = Plan(assignments={"selftest": PlannedAssignment(left_out)})
    follow_plan(notebook := master("selftest"), "selftest", plan)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert re.findall(r'practice\("(.)"', text) == list(offered)
    assert words in text


def test_practice_points_to_no_lesson_that_the_course_lacks(monkeypatch, tmp_path, capsys):
    practice("a", seed=1).check(total=1)
    assert "Reread section 3.1" in capsys.readouterr().out
    monkeypatch.setattr(visible, "installed_course", lambda: tmp_path)
    practice("a", seed=1).check(total=1)
    assert "Reread" not in capsys.readouterr().out


def test_practice_is_fresh_and_never_the_graded_question():
    widths = [sizes(practice(letter, seed))[0] for letter in "be" for seed in range(200)]
    assert len(set(widths)) > 100
    assert not {4096, 8192} & set(widths)


@pytest.mark.parametrize(
    "call",
    [
        lambda: practice("f"),
        lambda: practice("a", -1),
        lambda: practice("a").check(total=1, mha=1),
        lambda: example("e_posed"),
        lambda: example("mha", 0),
        lambda: run({}, "check(len)"),
    ],
)
def test_bad_input_is_refused_clearly(call):
    with pytest.raises(mha_core.InputError):
        call()


def test_a_deferred_library_is_imported_by_its_first_use_and_no_sooner(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    library = import_when_used("colorsys")
    assert not hasattr(library, "__wrapped__") and "colorsys" not in sys.modules
    assert library.rgb_to_hsv(0, 0, 0) == (0, 0, 0) and "rgb_to_hsv" in dir(library)
    with pytest.raises(ModuleNotFoundError, match="No module named 'not_here'"):
        import_when_used("not_here").tensor(1)


@pytest.mark.slow
def test_implement_starts_without_torch_and_still_knows_an_answer_for_tensors():
    script = """
import sys
from tests.exercises.running import visible_result, workspace_of

answer = "def merge_heads(x): return x.transpose(-2, -3).flatten(-2)"
workspace = workspace_of("implement", merge_heads=answer)
print(visible_result("softmax", workspace).credit, "torch" in sys.modules)
print(visible_result("merge_heads", workspace).credit)
"""
    done = courses.run("python", "-c", script, cwd=REPOSITORY)
    assert done.stdout.split() == ["1.0", "False", "1.0"]
