"""The keys, held to something independent of the checks."""

from itertools import permutations

import numpy as np
import pytest
import torch

import mha_core
from mha_core._interface.checks import LocalWorkspace
from mha_grader._judging import judge
from tests.exercises.running import namespace_of


@pytest.fixture(scope="module")
def key():
    return namespace_of("selftest")


def count(*modules):
    return sum(p.numel() for module in modules for p in module.parameters())


def linear(a, b):
    return torch.nn.Linear(a, b, bias=False, device="meta")


def test_counts_are_those_of_torch_modules(key):
    def attention(d, h, bias):
        return count(torch.nn.MultiheadAttention(d, h, bias=bias, device="meta"))

    assert key["a_counts"](30, 5)["total"] == attention(30, 5, False)
    biases = eval(key["a_derivation"]()["biases"], {"d": 30, "h": 5, "d_h": 6})
    assert biases == attention(30, 5, True) - attention(30, 5, False)
    posed, real = key["e_posed"](), key["e_real"]()
    assert posed["mha"] == attention(8192, 64, False)
    assert posed["ffn"] == count(linear(8192, 32768), linear(32768, 8192))
    assert real["mha"] == count(*(linear(8192, width) for width in (8192, 1024, 1024, 8192)))
    assert real["ffn"] == 3 * count(linear(8192, 28672))
    cache = torch.empty(80, 2, 8, 4096, 128, dtype=torch.float16, device="meta")
    assert key["e_cache"]() == cache.nbytes


def test_the_simulation_bears_out_the_prediction_and_the_conclusion(key):
    draws = [key["b_draw"](4096, d_h, 128, 0) for d_h in (512, 128, 32)]
    scaled, unscaled = (
        np.array([key["b_simulation"](*d, s) for d in draws]) for s in (True, False)
    )
    assert scaled[:, 0] == pytest.approx(1, rel=0.1)
    assert unscaled[:, 0] == pytest.approx([512, 128, 32], rel=0.1)
    assert np.ptp(scaled[:, 1]) < 0.05
    assert unscaled[0, 1] < unscaled[1, 1] < unscaled[2, 1]


def test_the_ranks_are_those_of_random_weights(key):
    def rank(h, T, causal=False):
        x = np.random.default_rng(0).normal(size=(T, 64))
        weights = mha_core.trace(x, *mha_core.random_weights(64, seed=1), h, causal).weights
        return np.linalg.matrix_rank(weights[:, 2])

    assert list(key["c_rank"]().values()) == [
        rank(1, 10),
        rank(4, 10),
        rank(8, 6),
        rank(8, 10, True),
    ]


def test_the_coefficients_give_the_heads_and_the_writes_give_the_output(key):
    x, weights = np.random.default_rng(0).normal(size=(5, 12)), mha_core.random_weights(12, seed=1)
    trace = mha_core.trace(x, *weights, 3)
    mixing = key["c_coefficients"](x, *weights[:2], 3, 4)
    np.testing.assert_allclose(np.einsum("lj,ljf->lf", mixing, trace.v), trace.heads[:, 4])
    np.testing.assert_allclose(key["d_writes"](trace.heads, weights[3]).sum(0), trace.output)


def test_removing_a_head_from_a_torch_block_does_what_the_key_says(key):
    torch.manual_seed(0)
    block = torch.nn.TransformerEncoderLayer(8, 2, 16, 0, norm_first=True, bias=False).double()
    x = torch.randn(5, 8, dtype=torch.float64)
    w_o = block.self_attn.out_proj.weight.data
    whole = w_o.clone()

    def run(*kept):
        w_o[:] = whole * torch.tensor(kept).repeat_interleave(4)
        y = x + block.self_attn(*[block.norm1(x)] * 3)[0]
        return {"y": y, "ffn": block(x) - y, "out": block(x)}

    before, after, write = run(1, 1), run(0, 1), run(1, 0)["y"] - x
    before["other_writes"], after["other_writes"] = before["y"] - x - write, after["y"] - x
    for part, letter in key["d_ablation"]().items():
        change = after[part] - before[part]
        found = "A" if change.norm() < 1e-9 else "B" if (change + write).norm() < 1e-9 else "C"
        assert letter == found


def test_the_proof_passes_in_exactly_its_valid_orders():
    passed = 0
    for order in map("".join, permutations("BDFHJK")):
        valid = all(order.index(a) < order.index(b) for a, b in ("FB", "JB", "BK", "DK"))
        result = judge("c_proof", LocalWorkspace({"c_proof": order + "A"}), b"secret")
        assert (result.credit == 1) == valid
        passed += valid
    assert passed == 48


def test_to_torch_computes_the_layer():
    answers = namespace_of("implement")
    x, weights = (
        np.random.default_rng(0).normal(size=(2, 5, 12)),
        mha_core.random_weights(12, seed=1),
    )
    output, _ = answers["to_torch"](*weights, 3)(*[torch.tensor(x)] * 3)
    np.testing.assert_allclose(output.detach(), answers["mha"](x, *weights, 3))
