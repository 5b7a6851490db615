"""Every lesson runs once, offline, and what it computes is what its prose says."""

import re
from functools import cache

import nbformat
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from tests.support.lessons import LESSONS, run_lesson

pytestmark = pytest.mark.slow

WANTED = {
    "01": "scores weights shifted output masked leaky recovered",
    "02": "moved right wrong packed by_loop agrees",
    "03": "parameters work memory unscaled scaled over_scaled logit_rank favourites",
    "04": "one_head two_heads ranks reachable fetched error reads misses asked bleu perplexity",
    "06": "sizes unharmed free decoded full_pass cache_size block",
}


@cache
def run(number):
    (path,) = (path for path in LESSONS if path.name.startswith(number))
    return run_lesson(path, WANTED.get(number, "").split())


def column(table, name):
    return [row[name] for row in table.values()]


@pytest.mark.parametrize("number", [path.name[:2] for path in LESSONS])
def test_runs_offline_with_no_warning_in_under_2_gb(number):
    result = run(number)
    outputs = [output for cell in result.notebook.cells for output in cell.get("outputs", [])]
    assert outputs
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert result.refused == []
    assert 10**7 < result.peak_bytes < 2 * 10**9


def test_an_attempt_to_use_the_network_would_be_noticed(tmp_path):
    # Only the audit event is raised, so nothing is sent even if the guard is broken.
    source = """import sys
try:
    sys.audit("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0)
except OSError as error:
    message = str(error)"""
    path = tmp_path / "online.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), path)
    result = run_lesson(path, ["message"])
    assert result.refused == ["example.invalid"]
    assert "no network" in result.values["message"]


def test_the_pencil_example():
    values = run("01").values
    assert values["scores"].tolist() == [[0, 0, 0], [4, 0, 0], [0, 4, 0]]
    assert_allclose(values["weights"][:2], [[1 / 3] * 3, [0.894, 0.053, 0.053]], atol=1e-3)
    assert_allclose(values["output"][1:], [[0.894, 0.053], [0.053, 0.894]], atol=1e-3)
    assert values["recovered"].tolist() == [3, 7]


def test_only_a_shift_for_each_row_keeps_softmax_finite():
    shifted = run("01").values["shifted"]
    finite = {name: np.isfinite(rows).all(axis=-1).tolist() for name, rows in shifted.items()}
    assert finite == {"none": [False, True], "whole array": [True, False], "each row": [True, True]}


def test_a_multiplied_mask_leaks():
    values = run("01").values
    assert values["masked"][0].tolist() == [1, 0, 0]
    assert values["leaky"][0, 1:].sum() == approx(2 / 3)


def test_the_loop_equals_the_packed_form_and_every_head_reads_every_column():
    values = run("02").values
    assert_allclose(values["packed"], values["by_loop"], atol=1e-12)
    assert min(values["moved"]) > 0.1


def test_the_reshape_and_transpose_mistakes_show():
    values = run("02").values
    assert values["right"][0].tolist() == [[0, 1, 2], [10, 11, 12], [20, 21, 22], [30, 31, 32]]
    assert values["wrong"][0].tolist() == [[0, 1, 2], [3, 4, 5], [10, 11, 12], [13, 14, 15]]
    assert values["agrees"] == {"w_q": False, "w_q.T": True}


def test_parameters_and_flops():
    values = run("03").values
    assert column(values["parameters"], "parameters") == [1_048_576] * 3
    measured = column(values["work"], "measured")
    assert measured == column(values["work"], "formula")
    assert [count / measured[0] for count in measured] == approx([1, 1, 2.12, 3.88], abs=0.01)


def test_memory():
    memory = run("03").values["memory"]
    assert list(memory)[:3] == [(1, 512, 1024), (8, 512, 1024), (64, 512, 1024)]
    assert column(memory, "our layer, MiB") == [4, 32, 256, 32, 128]
    assert column(memory, "formula, MiB") == [4, 32, 256, 32, 128]
    assert column(memory, "fused, MiB") == [2, 2, 2, 1, 4]


@pytest.mark.parametrize(
    ("name", "widths", "variances", "entropies"),
    [
        ("scaled", [512, 128, 32, 8], [1, 1, 1, 1], [5.05, 5.05, 5.05, 5.05]),
        ("unscaled", [512, 128, 32], [513, 128, 32], [0.22, 0.49, 1.19]),
        ("over_scaled", [512, 128, 32], [0.125, 0.031, 0.008], [5.48, 5.53, 5.54]),
    ],
)
def test_temperature(name, widths, variances, entropies):
    table = run("03").values[name]
    assert list(table) == widths
    assert column(table, "logit variance") == approx(variances, rel=0.03)
    assert column(table, "entropy") == approx(entropies, abs=0.02)


def test_the_rank_limit():
    values = run("03").values
    assert column(values["logit_rank"], "rank of the logits") == [6, 6, 4, 2, 1]
    wide, narrow = (grid.any(axis=0).sum() for grid in values["favourites"].values())
    assert wide > 10
    assert narrow == 2


def test_two_heads_leave_the_triangle_and_stay_in_the_square():
    values = run("04").values
    assert values["one_head"].sum(axis=-1).max() <= 1
    assert values["two_heads"].sum(axis=-1).max() > 1.8
    assert 0 <= values["two_heads"].min() <= values["two_heads"].max() <= 1


def test_ranks():
    values = run("04").values
    assert list(values["ranks"]) == [1, 2, 4, 8]
    assert column(values["ranks"], "rank of M") == [1, 2, 4, 6]
    assert column(values["ranks"], "rank of one output") == [1, 1, 1, 1]
    assert column(values["ranks"], "rank of all T outputs") == [6, 6, 6, 6]
    assert column(values["reachable"], "directions") == [5, 10, 16, 16]


def test_two_look_ups_by_hand():
    fetched = run("04").values["fetched"]
    assert_allclose([fetched[2], fetched[1]], [[3, 7], [5, 5]], atol=1e-4)


def test_the_u_curve():
    error = run("04").values["error"]
    assert error == approx({1: 0.5, 2: 0.001, 4: 0.001, 8: 0.13, 16: 0.44, 32: 0.67}, abs=0.04)
    assert max(error[2], error[4]) < 0.005


def test_one_trained_head_fetches_one_value_and_two_fetch_both():
    values = run("04").values
    asked = sorted(values["asked"][0].tolist())
    one, two = values["reads"].values()
    assert one[0, asked].max() > 0.9
    assert sorted(two.argmax(axis=-1)) == asked
    assert sorted(values["misses"][1].values()) == approx([0, 1], abs=0.07)


def test_vaswanis_table_3_is_quoted_exactly():
    values = run("04").values
    assert values["bleu"] == {1: 24.9, 4: 25.5, 8: 25.8, 16: 25.8, 32: 25.4}
    assert values["perplexity"] == {1: 5.29, 4: 5.00, 8: 4.92, 16: 4.91, 32: 5.01}


def test_training_shows_a_progress_bar_for_each_h():
    (cell,) = (cell for cell in run("04").notebook.cells if cell.id == "train")
    printed = "".join(output.get("text", "") for output in cell.outputs)
    assert all(re.search(rf"h = +{h}: \|.+\| step 1000 of", printed) for h in (1, 2, 4, 8, 16, 32))


def test_published_models():
    values = run("06").values
    assert column(values["sizes"], "d_h") == [64, 64, 128, 128, 128, 128]
    assert column(values["block"], "attention") == [268_435_456, 150_994_944]
    assert column(values["block"], "FFN") == [536_870_912, 704_643_072]
    assert column(values["block"], "FFN / attention") == approx([2, 4.67], abs=0.005)
    assert values["block"]["real"]["all 80 layers"] // 10**9 == 68


def test_shared_keys_and_the_cache():
    values = run("06").values
    assert values["unharmed"] == [0, 2, 3, 5]
    assert values["free"] == {"MHA": 2304, "GQA": 1536}
    assert_allclose(values["decoded"], values["full_pass"], atol=1e-12)
    assert column(values["cache_size"], "cache, GB") == approx([20.97, 2.621, 0.3277], rel=1e-3)
