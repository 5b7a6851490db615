import io
import subprocess
import sys

import numpy as np
import pytest

from mha_core._interface.checks import LocalWorkspace, Verdict
from tests.exercises.corpus.answer import edit
from tests.exercises.corpus.plain import ATTENTION, MHA, SOFTMAX
from tests.exercises.running import graded, workspace_of


def workspace(*cells, sink=None):
    namespace = {"np": np}
    for cell in cells:
        exec(cell, namespace)
    return LocalWorkspace(namespace, cells, sink)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from fractions import Fraction; a = Fraction(1, 4)", 0.25),
        ("import torch; a = torch.tensor(2.0, dtype=torch.bfloat16, requires_grad=True)", 2.0),
        ("a = {8: np.int8(3), 'b': {2}}", {"8": 3, "b": [2]}),
        ("def a(): return (n for n in range(2))", [0, 1]),
    ],
)
def test_values_become_plain_data(source, expected):
    value = workspace(source).read("a").value
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    "source",
    [
        "a = []; a.append(a)",
        "import itertools; a = itertools.count()",
        "a = np.broadcast_to(0.0, (10**6, 10**6))",
        "a = 1j",
        "a = {8, 32}",
        "a = object()",
        "def a(): raise SystemExit",
        "def a(): return a()",
    ],
)
def test_what_is_not_plain_data_is_an_error(source):
    reply = workspace(source).read("a")
    assert reply.error
    assert reply.value is None


@pytest.mark.parametrize("source", ["", "a = ...", "def a(x): raise NotImplementedError()"])
def test_a_stub_is_unanswered(source):
    assert workspace(source).read("a").unanswered


def test_a_call_is_silent_and_cannot_change_the_callers_arrays(capsys):
    sink, x = io.StringIO(), np.zeros(2)
    source = "import sys\ndef a(n, x):\n x += 1; print('out'); print('err', file=sys.stderr)"
    assert workspace(source, sink=sink).call("a", [1, x]).changed_arguments == (1,)
    assert not x.any()
    assert capsys.readouterr() == ("", "")
    assert sink.getvalue() == "out\nerr\n"


def test_an_interrupt_gets_out_and_leaves_the_namespace_as_it_was():
    namespace = {}
    exec("def softmax(x): pass\ndef a(): raise KeyboardInterrupt", namespace)
    before, profiler = dict(namespace), sys.getprofile()
    with pytest.raises(KeyboardInterrupt):
        LocalWorkspace(namespace).call("a", [], mend={"softmax": None, "attention": None})
    assert namespace == before
    assert sys.getprofile() is profiler


@pytest.mark.parametrize(
    ("cells", "used"),
    [
        (["import mha_core as m", "n = m.ffn_parameters(8)", "a = {}; a['n'] = n + 0"], True),
        (["from mha_core import *", "def f(): return ffn_parameters(8)", "a = [f()]"], True),
        (["import mha_core as m", "a = []", "a.append(m.ffn_parameters(8))"], True),
        (["import mha_core as m", "a = {}", "a.update(n=m.ffn_parameters(8))"], True),
        (["import mha_core as m", "print(n := m.ffn_parameters(8))", "a = n"], True),
        (["import mha_core as m", "class C: n = m.ffn_parameters(8)", "a = C.n"], True),
        (["import mha_core as m", "np.append([], m.ffn_parameters(8))", "a = np.int8(1)"], False),
        (["import mha_core", "a = mha_core.ffn_parameters(8)", "a = 512"], False),
        (["import mha_core", "n = mha_core.ffn_parameters(8)", "def a(): n = 1; return n"], False),
        (
            [
                "from mha_core import ffn_parameters",
                "def ffn_parameters(): pass",
                "a = ffn_parameters()",
            ],
            False,
        ),
    ],
)
def test_a_value_is_traced_to_the_library_only_if_it_came_from_there(cells, used):
    assert workspace(*cells).read("a").library_calls == ("mha_core.ffn_parameters",) * used


def test_a_library_call_is_seen_in_another_thread():
    source = """
import concurrent.futures, mha_core
def a(x):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        return pool.submit(mha_core.softmax, x).result()
"""
    assert "mha_core.softmax" in workspace(source).call("a", [np.zeros(2)]).library_calls


def test_two_wrong_helpers_that_pass_a_round_trip_cost_only_themselves():
    answers = workspace_of(
        "implement",
        split_heads="def split_heads(x, h): return x.reshape(*x.shape[:-2], h, x.shape[-2], -1)",
        merge_heads="def merge_heads(x): return x.reshape(*x.shape[:-3], x.shape[-2], -1)",
    )
    results = [graded("implement", name, answers) for name in ("split_heads", "merge_heads", "mha")]
    assert [result.credit for result in results] == [0, 0, 1]
    assert "One slip costs once" in results[-1].message


def test_a_helper_whose_fault_the_answer_makes_up_for_is_left_in_place():
    answers = workspace_of(
        "implement",
        softmax=edit(SOFTMAX, "(-1,", "(0,"),
        merge_heads="def merge_heads(x): return -mha_core.merge_heads(x)",
        mha="""def mha(x, w_q, w_k, w_v, w_o, h, causal=False):
            q, k, v = (split_heads(x @ w, h) for w in (w_q, w_k, w_v))
            return -merge_heads(attention(q, k, v, causal)) @ w_o""",
    )
    assert graded("implement", "mha", answers).credit == 1


def test_an_answer_is_told_its_own_mistake_and_not_its_helpers():
    answers = workspace_of(
        "implement",
        softmax=edit(SOFTMAX, "(-1,", "(0,"),
        attention=edit(ATTENTION, "np.sqrt", ""),
    )
    assert [m.id for m in graded("implement", "attention", answers).mistakes] == ["scale_no_root"]


def test_right_helpers_are_never_blamed():
    answers = workspace_of("implement", attention=edit(ATTENTION, "where(past", "where(~past"))
    assert "earlier answer" not in graded("implement", "attention", answers).message


def test_mistakes_that_the_evidence_cannot_part_are_not_claimed():
    source = edit(MHA, "-np.inf", "0", "(x @ w)", "(np.float32(x) @ np.float32(w))")
    result = graded("implement", "mha", workspace_of("implement", mha=source))
    assert (result.verdict, result.mistakes) == (Verdict.PARTIAL, ())
    assert "do not show which" in result.message


def test_the_trusted_side_loads_no_torch_and_the_package_alone_no_key():
    script = """
import sys, mha_grader
assert not any(name.startswith("mha_grader.") or name == "numpy" for name in sys.modules)
mha_grader.grade
assert not {"torch", "sympy", "IPython"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_library_call_inside_a_returned_generator_is_seen():
    source = "import mha_core\ndef softmax(x): yield from mha_core.softmax(x)"
    result = graded("implement", "softmax", workspace_of("implement", softmax=source))
    assert (result.credit, [mistake.id for mistake in result.mistakes]) == (0, ["library"])
