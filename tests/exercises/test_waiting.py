"""What a student who waits for a check is shown: loops, prints, tracebacks and missing answers."""

import itertools
import linecache
import sys
from contextlib import suppress
from unittest.mock import Mock

import pytest
from jupyter_client.manager import start_new_kernel

from mha_core.checks._engine.workspace import notebook, time_limit
from tests.exercises.corpus.answer import edit
from tests.exercises.corpus.plain import ATTENTION, SOFTMAX

STUB = "def split_heads(x, h):\n    raise NotImplementedError()"


@pytest.fixture
def said(capsys):
    """Run cells as IPython does, check one answer, and give what the check showed."""

    def run(name, *cells):
        namespace = {"__name__": "__main__", "_ih": [""]}
        start = "import time, numpy as np\nfrom mha_core.checks import check"
        for number, cell in enumerate([start, *map(str.strip, cells)]):
            file = f"<cell {number}>"
            linecache.cache[file] = (len(cell), None, cell.splitlines(keepends=True), file)
            namespace["_ih"].append(cell)
            with suppress(SyntaxError, ImportError):
                exec(compile(cell, file, "exec"), namespace)
        exec(f"check({name!r})", namespace)
        out, err = capsys.readouterr()
        assert not err
        return " ".join(out.split())

    return run


@pytest.fixture(params=[True, False], ids=["threads", "no threads"])
def hasty(monkeypatch, request):
    if not request.param:
        monkeypatch.setattr(time_limit.threading.Thread, "start", Mock(side_effect=RuntimeError))
    monkeypatch.setattr(notebook, "_SECONDS", 0.2)
    monkeypatch.setattr(notebook, "_SECONDS_AFTER_A_HANG", 0.2)
    monkeypatch.setattr(time_limit, "_LONGEST_STEP", 0.01)


@pytest.fixture
def watchful(hasty, monkeypatch):
    """The timer counts one step at each look, so it must look often to stop a loop soon."""
    monkeypatch.setattr(time_limit, "_TICK", 0.005)


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pass",
        "while True: print(x)",
        "while True: time.sleep(0.01)",
        "sum(1 for _ in iter(int, 1))",
        "while True:\n        try: x = x + 1\n        except: pass",
        "while True:\n        try:\n            while True: pass\n        except: pass",
        "try:\n        while True: pass\n    except BaseException: return x",
        "def spin():\n        while True: pass\n    while True:\n        try: spin()\n"
        "        finally: continue",
    ],
)
@pytest.mark.slow
def test_an_endless_loop_is_stopped_and_shown(said, watchful, loop):
    tracer = sys.gettrace()
    shown = said("softmax", f"def softmax(x):\n    {loop}")
    assert "endless loop" in shown
    assert "It was stopped here: softmax, line" in shown
    assert len(shown) < 1500
    assert sys.gettrace() is tracer


def test_a_loop_in_an_earlier_answer_costs_a_later_one_nothing(said, watchful):
    assert "✓" in said("attention", "def softmax(x):\n    while True: pass", ATTENTION)


def test_one_slow_line_is_no_loop(said, hasty):
    slow = "wait = [0.5]" + edit(
        SOFTMAX, "    e =", "    time.sleep(wait[0]); wait[0] = 0\n    e ="
    )
    assert "✓" in said("softmax", slow)


def test_a_busy_machine_stops_no_answer(said, hasty, monkeypatch):
    seconds = itertools.count()  # a second passes whenever the check looks at the clock
    monkeypatch.setattr(time_limit, "monotonic", lambda: next(seconds))
    slow = edit(SOFTMAX, "    e =", "    for _ in range(50): pass\n    e =")
    assert "✓" in said("softmax", slow)


def test_prints_come_from_the_case_that_is_shown(said):
    source = edit(
        SOFTMAX, "    e =", "    print('peak', x.max())\n    e =", "x.max(-1, keepdims=True)", "0"
    )
    shown = said("softmax", source)
    assert 'example("softmax", 7)' in shown or 'example("softmax", 8)' in shown
    assert shown.count("printed:") == 1
    assert "peak 100" in shown


def test_a_right_answer_shows_its_prints_but_not_under_stock_autograding(said, monkeypatch):
    source = edit(SOFTMAX, "    e =", "    print('hello')\n    e =")
    assert "it printed: hello" in said("softmax", source)
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert "hello" not in said("softmax", source)


def test_a_traceback_holds_only_the_students_lines(said):
    shown = said(
        "softmax", "def cut(x):\n    return np.split(x, 7)", "def softmax(x): return cut(x)"
    )
    lines = "softmax, line 1: def softmax(x): return cut(x) cut, line 2: return np.split(x, 7)"
    assert f"It raised here: {lines} ▸" in shown


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([STUB + "\n    return x"], "line 2 of its cell is still `raise NotImplementedError()`"),
        ([STUB], "Replace the placeholder"),
        ([STUB, "def merge_heads(x): return x"], "Replace the placeholder"),
        ([], "since the kernel started"),
        (["def split_head(x, h): return x"], "you have defined `split_head`"),
        ([STUB, "def Split_Heads(x, h): return x"], "you have defined `Split_Heads`"),
        (["def split_heads(x, h)\n    return x"], "SyntaxError in line 1"),
        ([STUB, "def split_heads(x, h):\n    y = x\n  return y"], "IndentationError in line 3"),
        (["import einops_\ndef split_heads(x, h): return x"], "although its cell has run"),
        (["def split_heads(x, h): return x", "def split_heads(x, h): ("], "an earlier version"),
    ],
)
def test_a_missing_answer_is_told_its_own_cause(said, cells, words):
    assert words in said("split_heads", *cells)


def test_an_interrupt_shows_the_students_line_and_nothing_of_ours():
    manager, client = start_new_kernel()
    errors = []

    def take(message):
        if message["msg_type"] == "error":
            errors.append("\n".join(message["content"]["traceback"]))
        elif message["msg_type"] == "stream":
            manager.interrupt_kernel()

    cell = """import sys, time
from mha_core.checks import check
out = sys.stdout
def softmax(x):
    print("begun", file=out, flush=True); time.sleep(60)
"""
    try:
        client.execute_interactive(cell, timeout=60)
        reply = client.execute_interactive('check("softmax")', output_hook=take, timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "error"  # so Run All stops
    (shown,) = errors
    assert shown.startswith("The check was interrupted.")
    assert "softmax, line 5: print(" in shown
    assert len(shown.splitlines()) == 5
