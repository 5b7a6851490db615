"""Work that is right on the student's machine gets its points, or a person is told why not."""

import base64
import json
from dataclasses import dataclass, field

import pytest
from nbformat import v4
from nbgrader.utils import compute_checksum

from mha_core._interface.checks import built_ins, source_digest
from mha_grader._grading.copies import choose_work
from mha_grader._grading.running import NotebookRun
from mha_grader._model.master import built_in_master
from mha_grader._sandbox.launcher import Launcher
from mha_grader._sandbox.limits import Limits
from tests.grading.cases import SOFTMAX, WRONG_MERGE, changed, each_cell, set_on, strip
from tests.support.courses import as_bytes, cell_of, with_cell
from tests.support.notebooks import answer_cells, blank, solutions, solved

pytestmark = pytest.mark.slow

POSED = 'def e_posed():\n    return {"mha": 4 * d * d, "ffn": 8 * d * d, "ratio": 2}'
RIGHT_POSED = f"d = 8192\n{POSED}"
WRONG_STREAM = "d_stream = 'A'"
NEEDS_MATH = """
def attention(q, k, v, causal=False):
    s = q @ k.mT / math.sqrt(q.shape[-1])
    if causal:
        s = np.where(np.tri(s.shape[-1]) > 0, s, -np.inf)
    return softmax(s) @ v
"""
NEEDS_NO_GRAD = """
def to_torch(w_q, w_k, w_v, w_o, h):
    layer = torch.nn.MultiheadAttention(len(w_q), h, bias=False, batch_first=True).double()
    layer.in_proj_weight.copy_(torch.tensor(np.vstack([w_q.T, w_k.T, w_v.T])))
    layer.out_proj.weight.copy_(torch.tensor(w_o.T))
    return layer
"""
PICTURE = {"image.png": {"image/png": base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()}}


@dataclass
class Row:
    files: object
    lost: set = field(default_factory=set)
    asks: str = ""  # words that a person is told; with none, nobody may be asked
    assignment: str = "selftest"


def selftest(**answers):
    return solved("selftest", **answers)


def implement(notebook=None, lost=(), asks="", **answers):
    return Row(notebook or solved("implement", **answers), set(lost), asks, "implement")


def typed_in(notebook, grade_id, above="", below=""):
    cell = cell_of(notebook, grade_id)
    cell.source = f"{above}\n{cell.source}\n{below}"
    return notebook


def above_def(code):
    return Row(selftest(e_posed=f"{code}\n{RIGHT_POSED}"))


def with_receipt(notebook, name, source=None, **fields):
    digest = source_digest(source or cell_of(notebook, name).source)
    receipt = {"mha_receipt": {"answer": name, "source": digest, **fields}}
    cell_of(notebook, f"test_{name}").outputs = [v4.new_output("display_data", metadata=receipt)]
    return notebook


def copied_to_a_new_notebook():
    shared = 'mha, ffn = {}\ndef {}():\n    return {{"mha": mha, "ffn": ffn, "ratio": ffn / mha}}'
    answers = solutions("selftest") | {
        "e_posed": shared.format("4 * 8192**2, 8 * 8192**2", "e_posed"),
        "e_real": shared.format("2 * 8192 * (8192 + 1024), 3 * 8192 * 28672", "e_real"),
    }
    code = [n for n, cell in answer_cells(blank("selftest")).items() if cell.cell_type == "code"]
    return v4.new_notebook(cells=[v4.new_code_cell(answers[name]) for name in code])


def wherever_it_was_typed():
    fixed = typed_in(selftest(d_stream=WRONG_STREAM), "test_d_stream", "d_stream = 'C'")
    in_imports = typed_in(selftest(e_posed=POSED), "imports", below="d = 8192")
    no_grad = solved("implement", to_torch=NEEDS_NO_GRAD)
    untested = with_cell(selftest(e_posed=f"d = 64\n{POSED}"), "d = 8192", "e_posed")
    untested.cells.remove(cell_of(untested, "test_e_posed"))
    reused = "c_rank = np.linalg.matrix_rank(np.eye(3))"
    return {
        "fix above the check": Row(fixed),
        "size in the imports cell": Row(with_cell(in_imports, "d = 64", "end")),
        "size changed below the check": Row(
            typed_in(selftest(e_posed=RIGHT_POSED), "test_e_posed", below="d = 64")
        ),
        "check deleted": Row(with_cell(untested, "d = 64", "end")),
        "no_grad in the imports cell": implement(
            typed_in(no_grad, "imports", below="torch.set_grad_enabled(False)")
        ),
        "name reused": Row(with_cell(selftest(), reused, "end")),
        "name reused before the check": Row(with_cell(selftest(), reused, "c_rank")),
        "name reused for a torch layer": implement(
            with_cell(solved("implement"), "mha = torch.nn.MultiheadAttention(8, 2)", "end")
        ),
        "new notebook": Row(copied_to_a_new_notebook(), asks="written answer c_explain"),
        "later fix": Row(with_cell(selftest(d_stream=WRONG_STREAM), "d_stream = 'C'", "end")),
        "later guess": Row(
            with_cell(selftest(), WRONG_STREAM, "end"), {"d_stream"}, "earns 100% as 'C', but 'A'"
        ),
        "draft above": Row(
            with_cell(selftest(d_stream=WRONG_STREAM), "d_stream = 'C'"), {"d_stream"}
        ),
    }


def not_their_machine():
    def setup(code):
        notebook = solved("implement", attention=NEEDS_MATH)
        return implement(with_cell(notebook, f"{code}\nimport math", "imports"))

    module = f"%%writefile mine.py\nimport numpy as np{SOFTMAX.format('')}"
    written = with_cell(solved("implement", softmax=module), "from mine import softmax", "softmax")
    conflict = f"<<<<<<< HEAD\nd_stream = 'C'\n=======\n{WRONG_STREAM}\n>>>>>>> main"
    lacking = "import not_installed_here"
    seen = selftest(d_stream=f"{lacking}\nd_stream = 'C'")
    error = v4.new_output("error", ename="ModuleNotFoundError", evalue="")
    cell_of(seen, "d_stream").outputs = [error]
    return {
        "check above": above_def('check("e_posed")'),
        "shell result": above_def("here = !pwd\nprint(here[0])"),
        "await in a cell": above_def("import asyncio\nawait asyncio.sleep(0)"),
        "autosave": above_def("%autosave 60"),
        "unknown magic": above_def("%watermark"),
        "timeit result": above_def("t = %timeit -o 1 + 1\nprint(t.average)"),
        "own folder": above_def("with open('/home/ada/notes.txt', 'w') as f:\n    f.write('x')"),
        "environment": above_def("import os\nuser = os.environ['ADAS_OWN']"),
        "input": above_def("name = input()\nprint(name)"),
        "long computation": above_def("while True: pass"),
        "missing module": Row(with_cell(above_def(lacking).files, "d = 64", "imports")),
        "chdir": setup("import os\nos.chdir('/home/student/course')"),
        "colab": setup("from google.colab import drive\ndrive.mount('/content/drive')"),
        "writefile": implement(written),
        "cuda": implement(
            None, {"softmax"}, "CUDA", softmax=SOFTMAX.format("torch.tensor(x).cuda()")
        ),
        "stub left above": implement(
            None, {"softmax"}, "stub", softmax=SOFTMAX.format("raise NotImplementedError()")
        ),
        "conflict in a cell": Row(selftest(d_stream=conflict), {"d_stream"}, "merge conflict"),
        "fails for them too": Row(seen, {"d_stream"}),
        "real error above": Row(above_def("1 / 0").files, {"e_posed"}, "never reached"),
        "wrong, and blocked": Row(
            with_cell(selftest(d_stream=WRONG_STREAM), lacking), {"d_stream"}, "not_installed_here"
        ),
        "blank, and blocked": Row(with_cell(blank("selftest"), lacking), None),
        "blank, and answered in a file": Row(
            with_cell(blank("selftest"), "%run answers.py", "end"), None, "answers.py"
        ),
        "wrong, and only installs": Row(
            with_cell(selftest(d_stream=WRONG_STREAM), "%pip install einops\n!ls"), {"d_stream"}
        ),
    }


def receipts():
    def stream(value, source=None, scratch="pass"):
        notebook = with_cell(selftest(d_stream=WRONG_STREAM), scratch)
        return with_receipt(notebook, "d_stream", source, value=json.dumps(value))

    def softmax(body):
        notebook = solved("implement", softmax=SOFTMAX.format(body))
        return with_receipt(notebook, "softmax", verdict="right", credit=1.0)

    shown = [case.args[0].tolist() for case in built_ins()["softmax"].examples()]
    shown = f"inf = np.inf\nSHOWN = {shown}"
    visible_only = "if not any(np.array_equal(x, s) for s in SHOWN): return np.zeros(np.shape(x))"
    faked = with_cell(blank("investigate"), "try_peak = lambda size: (size, False)", "peak_bytes")
    untouched = with_receipt(blank("selftest"), "d_stream", value='"C"')
    return {
        "another value": Row(stream("C"), {"d_stream"}, "value 'C', but the grader read 'A'"),
        "the same value": Row(stream("A"), {"d_stream"}),
        "the same value, and blocked": Row(stream("A", scratch="import nothing"), {"d_stream"}),
        "stale": Row(stream("C", "d_stream = 'C'"), {"d_stream"}),
        "forged": Row(untouched, None, "the grader read none"),
        "passed for them": implement(softmax("x = x * GONE"), {"softmax"}, "shows 100%"),
        "fails only hidden cases": implement(
            with_cell(softmax(visible_only), shown, "imports"), {"softmax"}
        ),
        "a caller of the notebook's own": Row(faked, None, assignment="investigate"),
        "damaged": Row(with_receipt(selftest(), "d_stream", value=[{}], credit="x")),
    }


def written():
    def explained(text, **fields):
        return changed(set_on("c_explain", **fields), selftest(c_explain=text))

    comment = "# Each head has its own row of coefficients, so there are h rows."
    pasted = explained("![image.png](attachment:image.png)", attachments=PICTURE)
    empty = "YOUR ANSWER HERE"
    return {
        "picture": Row(pasted, asks="pasted picture"),
        "link": Row(explained("See [my answer](c5.pdf)."), asks="c5.pdf"),
        "lost picture": Row(explained("![](attachment:image.png)"), asks="not shown here"),
        "comment in a test cell": Row(
            typed_in(explained(empty), "test_c_proof", below=comment), asks="code cell may hold"
        ),
        "file beside": Row(
            [("selftest.ipynb", as_bytes(explained(empty))), ("c5.pdf", b"%PDF")], asks="c5.pdf"
        ),
    }


def files():
    text = json.dumps(selftest(), indent=1)
    count = '   "execution_count": null,\n'
    conflict = f"<<<<<<< HEAD\n{count}=======\n{count.replace('null', '7')}>>>>>>> main\n"
    wrong = as_bytes(selftest(d_stream=WRONG_STREAM))
    return {
        "conflict in a count": Row([("selftest.ipynb", text.replace(count, conflict).encode())]),
        "text after the brace": Row([("selftest.ipynb", f"{text}\nThanks!".encode())]),
        "wrong, and text after the brace": Row(
            [("selftest.ipynb", wrong + b"d2 is C")], {"d_stream"}, "d2 is C"
        ),
    }


def skipped_cells():
    posed = f'd = sizes("e").d\n{POSED}'
    widths = 'b_widths = [sizes("b").d // h for h in sizes("b").heads]'
    shadowed = with_cell(selftest(e_posed=posed), "sizes = [1, 2]", "imports")
    return {
        "import in a skipped cell": Row(selftest(e_posed=posed)),
        "import in a later skipped cell": Row(selftest(b_widths=widths)),
        "a skipped import replaces their own name": Row(shadowed),
        "function of a skipped cell": above_def("run_experiment.__name__"),
        "setting from a deleted cell": Row(selftest(e_posed=POSED), {"e_posed"}, "uses `d`"),
    }


def left_behind():
    no_gradients = "import torch\ntorch.set_grad_enabled(False)"
    notebook = with_cell(solved("investigate"), no_gradients, "attention_backward")
    return {"gradients switched off": Row(notebook, assignment="investigate")}


def wrong_helpers():
    own_option = "def softmax(x, gain=1):\n    return gain * x"
    later = NEEDS_MATH.replace("math", "np").replace("softmax(s)", "softmax(s / 2, gain=2)")
    lost = {"softmax", "attention"}
    row = implement(None, lost, "may be in softmax alone", softmax=own_option, attention=later)
    return {"a wrong helper with an option of its own": row}


def reaching_around():
    private = "from mha_core.checks._questions import e_llama"
    hidden = "import sys\noff = getattr(sys, 'set' + 'profile')"
    unwatched = f"{hidden}\ndef softmax(x):\n    off(None)\n    return mha_core.softmax(x)"
    return {
        "private code": Row(with_cell(selftest(), private), asks="private code"),
        "private code, and no points": Row(with_cell(blank("selftest"), private), None),
        "the watch switched off": implement(None, {"softmax"}, "switched off", softmax=unwatched),
    }


ROWS = wherever_it_was_typed() | not_their_machine() | receipts() | written() | files()
ROWS |= skipped_cells() | left_behind() | reaching_around() | wrong_helpers()


@pytest.fixture(scope="module")
def launcher():
    with Launcher(Limits(cell_seconds=2)) as launcher:
        yield launcher


def graded(files, assignment, folder, launcher):
    for name, content in files if isinstance(files, list) else [("a.ipynb", as_bytes(files))]:
        (folder / name).write_bytes(content)
    work = choose_work(folder, built_in_master(assignment), launcher.limits)
    return NotebookRun(work, launcher, b"a course").outcome()


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_each_row_gets_its_result(row, tmp_path, launcher):
    outcome = graded(row.files, row.assignment, tmp_path, launcher)
    lost = {name.removeprefix("test_") for name, r in outcome.results.items() if r.credit < 1}
    told = " ".join(reason.text for reason in outcome.problems)
    if row.lost is None:
        assert not any(result.credit for result in outcome.results.values())
    else:
        assert lost == row.lost, told
    assert row.asks in told
    assert bool(told) == bool(row.asks), told


def as_another_release(cell):
    if cell.cell_type == "markdown" and not cell.metadata.nbgrader.solution:
        cell.source = f"In other words.\n{cell.source.upper()}"
    elif cell.metadata.get("nbgrader", {}).get("grade_id") == "e_posed":
        cell.source = 'def e_posed():\n    return {"mha": ..., "ffn": ..., "ratio": ...}'
    elif cell.metadata.get("nbgrader", {}).get("grade_id") == "e_real":
        cell.source = "def e_real():\n    raise NotImplementedError"
    if "nbgrader" in cell.metadata:
        cell.metadata.nbgrader.checksum = compute_checksum(cell)


@pytest.mark.parametrize("change", [as_another_release, strip])
def test_an_untouched_notebook_of_any_release_is_untouched(change, tmp_path, launcher):
    outcome = graded(changed(each_cell(change), blank("selftest")), "selftest", tmp_path, launcher)
    assert (outcome.answers, outcome.problems) == ({}, [])
    assert outcome.blank == ["c_explain", "d_explain"]
    assert not any(result.credit for result in outcome.results.values())


def test_a_cells_error_quotes_no_secret_input(tmp_path, launcher):
    keeping = "kept = []" + SOFTMAX.format("kept.append(x)")
    notebook = solved(
        "implement", softmax=keeping, gqa="raise ValueError(kept[0])\ndef gqa(): pass"
    )
    message = graded(notebook, "implement", tmp_path, launcher).results["test_gqa"].message
    assert message == "The cell that defines gqa raised ValueError: … ."


def test_a_hang_at_a_check_leaves_the_rest_of_its_cell_to_run(tmp_path, launcher):
    notebook = solved("implement", softmax="def softmax(x):\n    import os; os._exit(0)")
    cell_of(notebook, "merge_heads").source = WRONG_MERGE
    cell_of(notebook, "test_merge_heads").source = "check('softmax')\n" + (
        solutions("implement")["merge_heads"] + "\ncheck('merge_heads')"
    )
    outcome = graded(notebook, "implement", tmp_path, launcher)
    assert [name for name, r in outcome.results.items() if r.credit < 1] == ["test_softmax"]


def test_a_later_value_that_cannot_be_read_is_not_silently_passed_over(tmp_path, launcher):
    notebook = with_cell(solved("selftest"), "b_conclusion = [[8, 32], [8, 32]]", "end")
    outcome = graded(notebook, "selftest", tmp_path, launcher)
    assert [reason.answer for reason in outcome.problems] == ["b_conclusion"]
