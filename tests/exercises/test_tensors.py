"""Answers in torch: on tensors, as modules, and under plain asserts, with the guide's examples."""

import re
from contextlib import chdir
from functools import cache

import nbformat
import pytest
import torch
from nbformat.v4 import new_code_cell, new_notebook
from torch import nn

from mha_core import InputError
from mha_core._interface.checks import LocalWorkspace, Session, Verdict, pack, unpack
from mha_core.checks import function, module
from mha_grader._cli import main
from mha_grader._judging import declared_check, judge, run_test_cell
from mha_grader._release.pipeline import add_recordings, only_loads_recordings
from mha_grader._sandbox.launcher import Launcher
from mha_grader._sandbox.limits import Limits
from mha_grader._sandbox.workspace import OutOfTime, RemoteWorkspace
from tests.exercises.corpus.answer import edit
from tests.exercises.running import graded, master_cells, visible_result, workspace_of
from tests.support.courses import class_by_id, hand_in, lost, new_course, run
from tests.support.notebooks import answer_cells, labelled
from tests.support.paths import REPOSITORY

GUIDE = (REPOSITORY / "docs/reference/adapting.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```python\n(.*?)```", GUIDE.partition("### Tensors")[2], re.S)
IMPORTS = (
    "import numpy as np\nimport torch\nfrom torch import nn\nfrom mha_core.checks import example"
)


def hidden(name, code):
    visible = f'from mha_core.checks import check\n\ncheck("{name}")'
    return f"{visible}\n### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS"


TESTS = {"h_rms": hidden("h_rms", BLOCKS[0]), "Gate": hidden("Gate", BLOCKS[1])}
TESTS["causal_mask"] = BLOCKS[2]
RMS = "def h_rms(x):\n    return x * torch.rsqrt((x**2).mean(dim=-1, keepdim=True))"
GATE = """class Gate(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate = nn.Linear(width, width)
        self.register_buffer("unused", torch.ones(3))

    def forward(self, x):
        return torch.sigmoid(self.gate(x)) * x"""
MASK = "def causal_mask(T):\n    return torch.arange(T)[:, None] >= torch.arange(T)"
ANSWERS = {"h_rms": RMS, "Gate": GATE, "causal_mask": MASK}


def namespace(*sources):
    found = {"__name__": "__main__"}
    for source in (IMPORTS, *sources):
        exec(source, found)
    return found


@cache
def recording_of(name):
    return unpack(pack(declared_check(TESTS[name], Session())[1]))


def told(result):
    return result.credit, " ".join(mistake.id for mistake in result.mistakes)


@pytest.mark.parametrize(
    ("name", "changes", "credit", "mistakes"),
    [
        ("h_rms", (), 1, ""),
        ("h_rms", ("x * torch", "x @ torch.eye(x.shape[1]) * torch"), 1, ""),
        ("h_rms", ("mean", "sum"), 0, "rms_summed"),
        ("h_rms", ("return x *", "return 2 * x *"), 0, "constant_factor"),
        ("h_rms", ("return x * ", "return x.mul_(", "True))", "True)))"), 0.75, "input_changed"),
        ("Gate", (), 1, ""),
        ("Gate", ("width)\n        self.r", "width).double()\n        self.r"), 1, ""),
        ("Gate", ("* x", "* nn.functional.dropout(x, 0.5, self.training)"), 1, ""),
        ("Gate", ("torch.sigmoid", ""), 0, "gate_raw"),
        ("Gate", ("(x)) *", "(x)).detach() *"), 0.5, "gradient_cut"),
        ("Gate", ("* x", "* x.detach()"), 0.5, "gradient_cut"),
        ("Gate", ("width, width", "width, width, bias=False"), 0, "module_parameters"),
        ("Gate", ("* x", "* x, x"), 0.75, "extra_results"),
        ("Gate", ("return ", ""), 0, "no_result"),
    ],
)
def test_an_exercise_in_torch_is_graded_and_checked_alike(name, changes, credit, mistakes):
    answers = LocalWorkspace(namespace(edit(ANSWERS[name], *changes)))
    seen = recording_of(name).check(name, answers)
    for result in (run_test_cell(TESTS[name], answers, b"secret"), seen):
        assert told(result) == (credit, mistakes), result.message


def test_torchs_draws_follow_the_secret_and_leave_its_generator_alone():
    def drawn(secret):
        seen = []
        check = function(torch.abs, lambda rng: (torch.randn(3),))
        judge("f", LocalWorkspace({"f": lambda x: seen.append(x) or x.abs()}), secret, check)
        return torch.cat(seen).tolist()

    state = torch.get_rng_state()
    assert drawn(b"one") == drawn(b"one") != drawn(b"two")
    assert torch.equal(state, torch.get_rng_state())


def test_every_tensor_of_a_modules_tuple_is_compared():
    class Both(nn.Linear):
        def __init__(self, d):
            super().__init__(d, d)

        def forward(self, x):
            return super().forward(x), (x.sum(0), None)

    class Swapped(Both):
        def forward(self, x):
            return super().forward(x)[0], (x.mean(0), None)

    check = module(Both, lambda rng: ((3,), (torch.randn(2, 3),)))
    assert judge("f", LocalWorkspace({"f": Both}), b"s", check).credit == 1
    result = check.check("f", LocalWorkspace({"f": Swapped}))
    assert result.credit == 0 and "compared: the result[1][0]" in result.message
    with pytest.raises(InputError, match="constructor's arguments"):
        module(Both, lambda rng: (torch.randn(2, 3),))


def test_a_function_that_differs_silently_on_arrays_is_not_tried_on_tensors():
    check = function(lambda x: x.var(ddof=1), lambda rng: (rng.normal(size=5),))
    assert judge("f", LocalWorkspace({"f": lambda x: x.var()}), b"s", check).credit == 0


IN_TORCH = {
    "softmax": """def softmax(x):
        e = (x - x.amax(dim=-1, keepdim=True)).exp()
        return e / e.sum(dim=-1, keepdim=True)""",
    "split_heads": "def split_heads(x, h): return x.unflatten(-1, (h, -1)).transpose(-2, -3)",
    "merge_heads": "def merge_heads(x): return x.transpose(-2, -3).flatten(-2)",
    "attention": """def attention(q, k, v, causal=False):
        s = q @ k.transpose(-1, -2) / q.size(-1) ** 0.5
        if causal:
            s = s.masked_fill(torch.ones(s.shape[-2:]).triu(1).bool(), -torch.inf)
        return softmax(s) @ v""",
    "mha": """def mha(x, w_q, w_k, w_v, w_o, h, causal=False):
        q, k, v = (split_heads(x @ w, h) for w in (w_q, w_k, w_v))
        return merge_heads(attention(q, k, v, causal)) @ w_o""",
    "gqa": """def gqa(x, w_q, w_k, w_v, w_o, h, h_kv, causal=False):
        k, v = (split_heads(x @ w, h_kv).repeat_interleave(h // h_kv, -3) for w in (w_k, w_v))
        return merge_heads(attention(split_heads(x @ w_q, h), k, v, causal)) @ w_o""",
    "to_torch": """def to_torch(w_q, w_k, w_v, w_o, h):
        layer = torch.nn.MultiheadAttention(w_q.size(0), h, bias=False, batch_first=True)
        packed = torch.cat([w_q, w_k, w_v], dim=1).t()
        layer.load_state_dict({"in_proj_weight": packed, "out_proj.weight": w_o.t()})
        return layer""",
}


def test_implement_written_wholly_for_tensors_earns_every_point():
    answers = workspace_of("implement", **IN_TORCH)
    for name in master_cells("implement")[1]:
        assert graded("implement", name, answers).credit == 1, name
        assert "checked on torch tensors" in visible_result(name, answers).message


def test_a_slip_on_tensors_is_named_and_costs_once():
    unscaled = edit(IN_TORCH["attention"], " / q.size(-1) ** 0.5", "")
    answers = workspace_of("implement", **IN_TORCH | {"attention": unscaled})
    result = graded("implement", "attention", answers)
    assert told(result) == (0.5, "scale_missing") and "tensors=True" in result.message
    assert graded("implement", "mha", answers).credit == 1


def test_an_answer_that_raises_in_both_libraries_is_shown_its_error_on_tensors():
    answers = workspace_of("implement", merge_heads="def merge_heads(x): return x.view(x.size(9))")
    assert "Dimension out of range" in visible_result("merge_heads", answers).message


def test_an_answer_for_tensors_may_call_a_helper_for_arrays():
    helper = (
        "def softmax(x):\n e = np.exp(x - x.max(-1)[..., None])\n return e / e.sum(-1)[..., None]"
    )
    answers = workspace_of("implement", softmax=helper, attention=IN_TORCH["attention"])
    result = graded("implement", "attention", answers)
    assert result.credit == 1 and "do not work together" in result.message


@pytest.mark.parametrize(
    ("asserts", "answer", "verdict", "words"),
    [
        ("assert f(2) == 4", "f = lambda n: 2 * n", "right", "Right"),
        ("assert f(2) == 4444", "f = lambda n: n", "wrong", "An assertion fails."),
        ("assert f(2) == 4, 'Double it.'", "f = lambda n: n", "wrong", "fails: Double it."),
        ("assert f(2).shape == (2,)", "f = lambda n: None", "wrong", "An assertion fails."),
        ("assert f(2) == 4", "f = lambda n: n / 0", "malformed", "ZeroDivisionError"),
        ("assert f(2) == 4", "def f(n): raise NotImplementedError", "unanswered", "no answer"),
        ("assert f == [1, 2]", "f = [1, 2]", "right", "Right"),
        ("assert f == 3", "", "unanswered", "no answer"),
        (
            "assert f(1) == 9",
            "f = lambda n: type('', (), {'__eq__': max})()",
            "malformed",
            "object",
        ),
        (
            "import numpy as np; assert f(np.ones(2)) == 2",
            "f = lambda x: x.size(0)",
            "right",
            "tensors",
        ),
        (
            "import torch; x = torch.randn(4); assert torch.allclose(f(x, by=x), x @ x)",
            "f = lambda x, by: x.mul(by).sum()",
            "right",
            "Right",
        ),
        (
            "import numpy as np; np.testing.assert_allclose(f(1), 4444)",
            "f = lambda n: n",
            "wrong",
            "Not equal to tolerance",
        ),
        *(
            ("try: f(-1); assert False\nexcept ValueError: pass", answer, verdict, "")
            for answer, verdict in [
                ("def f(n): raise ValueError('negative')", "right"),
                ("class Negative(ValueError): pass\ndef f(n): raise Negative", "right"),
                ("def f(n): raise KeyError", "malformed"),
                ("def f(n): pass", "wrong"),
            ]
        ),
        *(
            ("import pytest\nwith pytest.raises(ValueError): f(-1)\nassert 1", answer, verdict, "")
            for answer, verdict in [("def f(n): raise ValueError", "right"), ("f = abs", "wrong")]
        ),
        *(
            (f"import {lib}; x = {lib}.ones(3); f(x); assert (x == {n}).all()", answer, verdict, "")
            for lib in ("numpy", "torch")
            for n, answer, verdict in [
                (1, "def f(x): return 2 * x", "right"),
                (1, "def f(x): x *= 2; return x", "wrong"),
                (2, "def f(x): x *= 2", "right"),
            ]
        ),
        *(
            (f"import numpy as np, torch; x = {x}; {asserts}", f"def f(x): {body}", verdict, "")
            for x, asserts, right, wrong in [
                ("[2, 1]", "f(x); assert x == [2, 1]", "sorted(x)", "x.sort()"),
                ("{'k': []}", "f(x); assert x == {'k': [1]}", "x['k'].append(1)", "pass"),
                ("np.ones(2)", "f(x=x); assert x[0] == 1", "x + 1", "x += 1"),
                ("np.ones(2)", "assert f(x) is not x", "return x.copy()", "return x"),
                ("torch.ones(2)", "f(x); assert x.ndim == 1", "x.unsqueeze(0)", "x.unsqueeze_(0)"),
            ]
            for body, verdict in [(right, "right"), (wrong, "wrong")]
        ),
        ("try: f(1)\nexcept Exception: pass\nassert 1", "", "unanswered", "no answer"),
    ],
)
def test_plain_asserts(asserts, answer, verdict, words):
    result = run_test_cell(hidden("f", asserts), LocalWorkspace(namespace(answer)), b"secret")
    assert result.verdict == verdict, result.message
    assert words in result.message and "4444" not in result.message


def test_changes_in_place_and_an_errors_base_reach_the_asserts_from_the_sandbox():
    code = "import numpy as np; x = np.ones(2); f(x); assert x[0] == 2"
    code += "\ntry: f(None); assert False\nexcept ValueError: pass"
    answer = "class No(ValueError): pass\ndef f(x):\n    if x is None: raise No\n    x *= 2"
    with Launcher(Limits()) as launcher, RemoteWorkspace(launcher, "") as workspace:
        workspace.run(answer)
        result = run_test_cell(hidden("f", code), workspace, b"secret")
    assert result.verdict is Verdict.RIGHT, result.message


@pytest.mark.parametrize(
    ("asserts", "words"),
    [("assert np.isclose(f(1), 1)", "Import all"), ("assert f(set())", "can be passed")],
)
def test_a_fault_in_the_asserts_is_the_instructors(asserts, words):
    with pytest.raises(InputError, match=words):
        run_test_cell(hidden("f", asserts), LocalWorkspace({"f": abs}), b"secret")


def test_the_graders_own_error_is_never_taken_for_a_failed_assert():
    class Interrupting(LocalWorkspace):
        def call(self, *request):
            raise OutOfTime

    with pytest.raises(OutOfTime):
        run_test_cell(hidden("f", "assert f(1)"), Interrupting({}), b"secret")


def test_a_hidden_region_starts_no_threads_that_would_hang_a_forked_worker():
    torch.set_num_threads(2)
    declared_check(TESTS["Gate"], Session())
    assert torch.get_num_threads() == 1


def test_a_wrong_helper_costs_once_in_an_instructors_own_exercises():
    def squash(x):
        return x.sigmoid()

    def inputs(rng):
        return (torch.randn(4),)

    gated = function(lambda x: x * squash(x), inputs, after=[function(squash, inputs)])
    for body, credit in (("x * squash(x)", 1), ("x + squash(x)", 0)):
        own = namespace("def squash(y): return y.tanh()", f"def gated(x): return {body}")
        assert judge("gated", LocalWorkspace(own), b"secret", gated).credit == credit


def own_cells():
    for name, test in TESTS.items():
        head, _, body = ANSWERS[name].rpartition(":\n")
        margin = re.match(" +", body)[0]
        solution = f"{head}:\n{margin}### BEGIN SOLUTION\n{body}\n{margin}### END SOLUTION"
        yield labelled(new_code_cell(solution), name, solution=True)
        yield labelled(new_code_cell(test), f"test_{name}", grade=True, locked=True, points=2)


def test_the_visible_check_is_one_short_line_and_says_when_its_data_is_not_loaded(capsys):
    notebook = new_notebook(cells=[new_code_cell(IMPORTS), *own_cells()])
    add_recordings(notebook, Session())
    folded, check = notebook.cells[1], notebook.cells[5].source.partition("###")[0]
    assert check.endswith('\ncheck("Gate", recorded=True)\n')
    assert folded.metadata.jupyter.source_hidden and max(map(len, folded.source.split("\n"))) < 80
    assert only_loads_recordings(folded.source)
    assert not only_loads_recordings(f"{folded.source}\nx = 1")

    wrong = edit(GATE, "torch.sigmoid", "")
    namespace(wrong, check)
    assert "First run the folded cell" in capsys.readouterr().out
    own = namespace(folded.source, wrong, check)
    said = capsys.readouterr().out
    assert "The gate is not squashed" in said
    exec(re.search(r"`(layer, x = .*)`", said)[1], own)
    assert isinstance(own["layer"], own["Gate"]) and torch.is_tensor(own["x"])


@pytest.mark.slow
def test_the_guides_three_exercises_are_graded_in_the_sandbox(tmp_path):
    course = new_course(tmp_path)
    source = course.notebook("source", "own")
    source.parent.mkdir()
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    cells = [labelled(new_code_cell(IMPORTS), "imports", locked=True), *own_cells()]
    nbformat.write(new_notebook(cells=cells, metadata=kernel), source)
    run("nbgrader", "generate_assignment", "own", cwd=course.root)

    slips = {"Gate": edit(GATE, "* x", "* x.detach()"), "causal_mask": edit(MASK, ">=", ">")}
    for student, answers in {"right": ANSWERS, "slips": ANSWERS | slips, "blank": {}}.items():
        notebook = nbformat.read(course.notebook("release", "own"), 4)
        for name, source in answers.items():
            answer_cells(notebook)[name].source = source
        hand_in(course, student, notebook, "own")
    with chdir(course.root):
        assert main(["autograde", "own"]) == 0
    students = class_by_id(course, "own")
    assert [part.score for part in students["right"].parts] == [2, 2, 2]
    assert not students["right"].repairs and lost(students["slips"]) == set(slips)
    assert {part.result.verdict for part in students["blank"].parts} == {Verdict.UNANSWERED}
