import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

import mha_core
from mha_core.torch_layer import MultiHeadAttention

B, T, S, D = 2, 5, 7, 12
EXACT = {"atol": 1e-10, "rtol": 0}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def tokens(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def randomised(module):
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return module.double()


def arrays(layer, kind):
    return [getattr(layer, f"{kind}_{letter}").detach().numpy() for letter in "qkvo"]


@pytest.mark.parametrize("h", [1, 3, 12])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("case", ["plain", "causal", "masked", "cross"])
def test_outputs_weights_and_gradients_equal_torch(h, bias, case):
    theirs = randomised(torch.nn.MultiheadAttention(D, h, bias=bias, batch_first=True))
    ours = MultiHeadAttention.from_torch(theirs)
    x = tokens(B, T, D)
    context = tokens(B, S, D) if case == "cross" else x
    mask = (torch.rand(B, T, T) < 0.5) | torch.eye(T, dtype=bool) if case == "masked" else None
    # torch's module has the other polarity: True hides.
    hidden = None if mask is None else ~mask.repeat_interleave(h, dim=0)
    if case == "causal":
        hidden = torch.ones(T, T, dtype=bool).triu(1)

    expected, weights = theirs(x, context, context, attn_mask=hidden, average_attn_weights=False)
    actual = ours(x, case == "causal", mask=mask, context=context)
    trace = mha_core.trace(
        x.detach(),
        *arrays(ours, "w"),
        h,
        case == "causal",
        mask=mask,
        context=context.detach(),
        biases=arrays(ours, "b") if bias else None,
    )
    assert_allclose(actual.detach(), expected.detach(), **EXACT)
    assert_allclose(trace.output, expected.detach(), **EXACT)
    assert_allclose(trace.weights, weights.detach(), **EXACT)

    direction = torch.randn_like(expected)
    x_grad, packed, out = torch.autograd.grad(
        expected, [x, theirs.in_proj_weight, theirs.out_proj.weight], direction
    )
    grads = torch.autograd.grad(actual, [x, ours.w_q, ours.w_k, ours.w_v, ours.w_o], direction)
    for got, wanted in zip(grads, [x_grad, *packed.T.chunk(3, dim=1), out.T], strict=True):
        assert_allclose(got, wanted, **EXACT)


@pytest.mark.parametrize("h_kv", [1, 2, 3, 6])
@pytest.mark.parametrize("causal", [False, True])
def test_gqa_equals_scaled_dot_product_attention(h_kv, causal):
    layer, x = MultiHeadAttention(D, 6, h_kv=h_kv).double(), tokens(B, T, D)
    q, k, v = ((x @ w).view(B, T, -1, 2).transpose(1, 2) for w in (layer.w_q, layer.w_k, layer.w_v))
    heads = functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)
    expected = (heads.transpose(1, 2).reshape(B, T, D) @ layer.w_o).detach()

    actual = mha_core.gqa(x.detach(), *arrays(layer, "w"), 6, h_kv, causal)
    assert_allclose(actual, expected, **EXACT)
    assert_allclose(layer(x, causal).detach(), expected, **EXACT)


@pytest.mark.parametrize("h_kv", [2, 4])
@pytest.mark.parametrize("bias", [False, True])
def test_weights_convert_to_torch_and_back(h_kv, bias):
    layer, x = randomised(MultiHeadAttention(D, 4, h_kv=h_kv, bias=bias)), tokens(B, T, D)
    module = layer.to_torch()
    assert_allclose(module(x, x, x)[0].detach(), layer(x).detach(), **EXACT)
    assert_allclose(MultiHeadAttention.from_torch(module)(x).detach(), layer(x).detach(), **EXACT)


def test_a_fully_masked_row_gives_zeros_and_finite_gradients():
    layer, x = MultiHeadAttention(D, 3).double(), tokens(T, D)
    mask = torch.ones(T, T, dtype=bool)
    mask[2] = False
    output = layer(x, mask=mask)
    output.sum().backward()
    assert not output[2].any()
    assert all(p.grad.isfinite().all() for p in (x, *layer.parameters()))
    ours = mha_core.mha(x.detach(), *arrays(layer, "w"), 3, mask=mask)
    assert_allclose(ours, output.detach(), **EXACT)


def count(*modules):
    return sum(p.numel() for module in modules for p in module.parameters())


@pytest.mark.parametrize("h", [1, 4, 12])
@pytest.mark.parametrize("bias", [False, True])
def test_parameter_counts_equal_torch(h, bias):
    theirs = torch.nn.MultiheadAttention(D, h, bias=bias)
    assert mha_core.mha_parameters(D, h, bias=bias) == count(theirs)
    shared = MultiHeadAttention(D, h, h_kv=1, bias=bias)
    assert mha_core.mha_parameters(D, h, h_kv=1, bias=bias) == count(shared)
    up, down = torch.nn.Linear(D, 20, bias), torch.nn.Linear(20, D, bias)
    assert mha_core.ffn_parameters(D, 20, bias=bias) == count(up, down)
    assert mha_core.ffn_parameters(D, 20, gated=True, bias=bias) == count(up, up, down)


@pytest.mark.parametrize("h", [1, 4, 12])
def test_flops_equal_the_flop_counter(h):
    x = torch.randn(T, D)
    with FlopCounterMode(display=False) as counter:
        torch.nn.MultiheadAttention(D, h, bias=False)(x, x, x)
    assert mha_core.flops(D, h, T).total == counter.get_total_flops()
    with FlopCounterMode(display=False) as counter:
        MultiHeadAttention(D, h, h_kv=1)(x)
    assert mha_core.flops(D, h, T, h_kv=1).total == counter.get_total_flops()


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.zeros((T, D)), "torch.as_tensor"),
        (torch.zeros(T, 9), r"\(..., tokens, 12\), but has \(5, 9\)"),
        (torch.zeros(T, D, dtype=torch.float64), r"Use x.to\(torch.float32\)"),
    ],
)
def test_the_layer_explains_a_wrong_input(x, message):
    with pytest.raises(mha_core.InputError, match=message):
        MultiHeadAttention(D, 3)(x)


@pytest.mark.parametrize("entry", [23, 200])
def test_float16_does_not_overflow_in_the_logits(entry):
    x = np.full((3, 128), entry, dtype=np.float16)
    x[:, 0] = 0, 1, 2
    wanted = torch.nn.functional.scaled_dot_product_attention(*[torch.tensor(x).double()] * 3)
    layer = MultiHeadAttention(128, 1).half()
    layer.load_state_dict(dict.fromkeys(layer.state_dict(), torch.eye(128)))
    eyes = [np.eye(128, dtype=np.float16)] * 4
    for output in (
        mha_core.attention(x, x, x),
        mha_core.mha(x, *eyes, 1),
        mha_core.mha_loop(x, *eyes, 1),
        layer(torch.tensor(x)).detach().numpy(),
    ):
        assert output.dtype == np.float16
        assert_allclose(output, wanted, rtol=2e-2)


def test_a_module_that_is_not_batch_first_is_copied_with_a_warning():
    theirs, x = randomised(torch.nn.MultiheadAttention(D, 3)), tokens(T, B, D)
    with pytest.warns(UserWarning, match=r"x.transpose\(0, 1\)"):
        ours = MultiHeadAttention.from_torch(theirs)
    output = ours(x.transpose(0, 1)).transpose(0, 1)
    assert_allclose(output.detach(), theirs(x, x, x)[0].detach(), **EXACT)
