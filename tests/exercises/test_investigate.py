"""What students have of `investigate`: its recordings, its checks' code, and its helpers."""

import inspect
import re
import sys
from contextlib import suppress
from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest

import mha_core
import mha_core.analysis
from mha_core._interface.checks import RECEIPT, Verdict, WitnessWorkspace, built_ins, pack
from mha_core.checks._engine.result import agree, as_array
from mha_core.investigation import gpt2_layer, mystery_model, run_model, stream_blocks
from mha_core.investigation._small_model import MYSTERY
from scripts.release_exercises import alike, is_current
from tests.exercises.corpus import WRONG
from tests.exercises.running import (
    KEYS,
    RECORDED,
    graded,
    master_cells,
    namespace_of,
    visible_result,
    workspace_of,
)
from tests.support.notebooks import master
from tests.support.paths import REPOSITORY

PUBLIC = built_ins()


@pytest.mark.parametrize("name", RECORDED)
def test_the_recording_is_not_stale(name):
    assert alike(PUBLIC[name].recording(), KEYS[name].recording()), "Run `make exercises`."


def test_a_recording_is_rewritten_for_a_change_and_not_for_rounding(tmp_path):
    recording = PUBLIC["ablation_losses"].recording()

    def packed(change):
        changed = recording | {"expected": [each + change for each in recording["expected"]]}
        return pack(SimpleNamespace(recording=lambda: changed))

    path = tmp_path / "recording.txt"
    assert not is_current(path, packed(0))
    path.write_text(packed(0))
    assert packed(1e-15) != packed(0) and is_current(path, packed(1e-15))
    assert not is_current(path, packed(1e-6))


def test_no_function_that_students_have_solves_a_recorded_part():
    homes = re.compile(r"mha_core\.(checks\._questions|investigation\._small|analysis|_acc|_att)")
    modules = [mha_core, *(module for n, module in list(sys.modules.items()) if homes.match(n))]
    functions = {f for module in modules for f in vars(module).values() if inspect.isfunction(f)}
    functions = {f for f in functions if f.__module__.startswith("mha_core")}
    names = [name for name in RECORDED if name in master_cells("investigate")[1]]
    assert len(names) == 7 and len(functions) > 150

    def solves(function, name):
        # Small sizes, since some of these functions would make arrays of that shape.
        sizes = (12, 2, 3, 5, 390) if name == "most_heads" else (12, 4, 2, 3, 5)
        args = PUBLIC[name].examples()[-1].args
        args = sizes if isinstance(args[0], int) else args
        right = as_array(answers[name](*deepcopy(args)))
        with suppress(Exception), np.errstate(all="ignore"):
            return agree(as_array(function(*deepcopy(args))), right, 1e-4)

    answers = namespace_of("investigate")
    for name in names:
        assert solves(KEYS[name].reference, name)
        assert not [function for function in functions if solves(function, name)]


@pytest.mark.parametrize("run", [[6, 2, 1], [3, 5, 1, 7, 2, 6, 4]])
def test_the_heads_that_rest_on_the_first_token_would_survive_ablation_by_the_mean(run):
    model = mystery_model()
    seen = run_model(model, [0, *run, *run], 4)
    outputs = seen.weights @ mha_core.split_heads(seen.streams[:-1] @ model[:, 2], 4)
    resting = outputs[seen.weights[..., 0].min(axis=-1) > 0.9]
    assert len(resting) == 2 and resting.std(axis=1).max() < 1e-3


def test_the_mystery_model_comes_with_no_labels():
    with np.load(MYSTERY) as file:
        assert list(file) == ["model"]


def test_heads_matched_with_those_of_the_visible_model_earn_nothing():
    matching = """
from mha_core.checks._questions.detection import VISIBLE_MODEL
known = dict(np.load(VISIBLE_MODEL))

def find_heads(model, tokens, h):
    rows = lambda m: m[:, 3].reshape(2 * h, -1)
    own = [rows(known["model"])[known["roles"].ravel() == r] for r in ("previous", "induction")]
    return [divmod(((rows(model) - w) ** 2).sum(1).argmin(), h) for w in own]
"""
    workspace = workspace_of("investigate", find_heads=matching)
    assert visible_result("find_heads", workspace).verdict is Verdict.RIGHT
    credits = [graded("investigate", "find_heads", workspace, b"%d" % n).credit for n in range(20)]
    assert np.mean(credits) < 0.1


@pytest.mark.parametrize("name", ["make_layer", "decode_step", "attend_block"])
def test_dividing_by_d_h_is_a_slip_that_earns_half(name):
    (answer,) = (answer for answer in WRONG if answer.name == f"{name}: divided by d_h")
    assert graded("investigate", name, workspace_of("investigate", **answer.sources)).credit == 0.5


def test_an_answers_own_numbers_are_shown_to_its_author_but_not_in_feedback():
    workspace = workspace_of("investigate", peak_bytes="def peak_bytes(function): return 987654321")
    assert "987,654,321" in visible_result("peak_bytes", workspace).message
    assert "987" not in graded("investigate", "peak_bytes", workspace).message


def test_an_answer_that_is_reached_through_a_caller_leaves_a_receipt():
    result = visible_result("peak_bytes", witness := WitnessWorkspace(workspace_of("investigate")))
    assert witness.receipt("peak_bytes", result, keyed=False)[RECEIPT]["credit"] == 1


def test_only_step_3_imports_torch():
    cells = [cell for cell in master("investigate").cells if cell.cell_type == "code"]
    assert not [cell.id for cell in cells if re.search("^(import|from) torch", cell.source, re.M)]
    using = [cell.id for cell in cells if "torch" in cell.source]
    assert using == ["make_layer", "train_layer", "show_training"]


def test_the_sections_that_it_builds_on_exist():
    table = master("investigate").cells[0].source
    links = re.findall(r"\[(\d\.\d[^]]*)\]\((\w+\.ipynb)\)", table)
    assert len(links) >= 7
    for numbers, lesson in links:
        text = (REPOSITORY / "lessons" / lesson).read_text(encoding="utf-8")
        assert all(f'"## {number} ' in text for number in re.findall(r"\d\.\d", numbers))


def test_the_recorded_layer_tells_a_right_mha_from_a_wrong_one():
    x, weights, recorded = gpt2_layer()

    def gap(**sources):
        output = namespace_of("implement", **sources)["mha"](x, *weights, 12, True)
        return np.linalg.norm(output - recorded) / np.linalg.norm(recorded)

    assert gap() < 0.002
    assert gap(split_heads="def split_heads(x, h): return x.reshape(h, len(x), -1)") > 0.5


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: run_model(mystery_model()[0], [0], 4), "layers, 4, d, d"),
        (lambda: run_model(mystery_model(), [0, 8], 4), "0 to 7"),
        (lambda: run_model(mystery_model(), [0] * 17, 4), "1 to 16"),
        (lambda: run_model(mystery_model(), "0 1", 4), "whole numbers"),
        (lambda: run_model(mystery_model(), [0, 1], 3), "divide"),
        (lambda: stream_blocks(0), "V"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(mha_core.InputError, match=words):
        call()
