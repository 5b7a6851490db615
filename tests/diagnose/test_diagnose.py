import copy
import subprocess
import sys

import pytest
import torch
from torch import nn

from mha_core import InputError
from mha_core.checks import diagnose
from tests.diagnose import modules, more_modules
from tests.diagnose.modules import Sample

SAMPLES = modules.SAMPLES | more_modules.SAMPLES


def ids(report):
    return {mistake.id for mistake in report.mistakes}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.slow
def test_each_module_gets_its_verdict_and_its_mistakes(name):
    sample = SAMPLES[name]
    report = diagnose(sample.build(), sample.d, sample.h)
    assert (report.verdict, ids(report)) == (sample.verdict, set(sample.mistakes.split()))
    assert sample.says in report.message


@pytest.mark.parametrize("batch_first", [True, False])
def test_torchs_own_layer_is_right_and_both_its_masks_are_worked_out(batch_first):
    report = diagnose(nn.MultiheadAttention(32, 4, batch_first=batch_first), 32, 4)
    assert report.verdict == "right"
    assert (
        "`key_padding_mask` is True where a key is hidden, with the shape (B, T)" in report.message
    )
    assert "`attn_mask` is True where a key is hidden" in report.message
    assert ("(T, B, d)" in report.message) != batch_first


def from_transformers(family, implementation, **settings):
    transformers = pytest.importorskip("transformers")
    config = transformers.AutoConfig.for_model(
        family, hidden_size=32, num_attention_heads=4, num_hidden_layers=1, vocab_size=8, **settings
    )
    model = transformers.AutoModel.from_config(config, attn_implementation=implementation)
    return next(m for m in model.modules() if type(m).__name__.endswith("Attention"))


LLAMA = {"num_key_value_heads": 2, "head_dim": 16, "intermediate_size": 8}


@pytest.mark.parametrize("implementation", ["eager", "sdpa"])
@pytest.mark.parametrize(
    ("family", "settings", "says"),
    [
        ("gpt2", {}, "4 heads of 8, biases"),
        ("llama", LLAMA, "4 heads of 16, 2 KV heads, rotary positions, no biases"),
        ("gptj", {"rotary_dim": 4}, "rotary positions on 4 features"),
        ("cohere", LLAMA, "2 KV heads, rotary positions"),
        ("qwen3", LLAMA, "rotary positions, QK-norm"),
    ],
)
@pytest.mark.slow
def test_the_attention_of_transformers_is_right(family, settings, says, implementation):
    implementation = "eager" if family == "gptj" else implementation  # It has no other.
    report = diagnose(from_transformers(family, implementation, **settings), 32, 4)
    assert report.verdict == "right"
    assert says in report.message
    assert "`attention_mask` is" in report.message


def test_a_llama_with_another_scale_is_found_out():
    module = from_transformers("llama", "sdpa", **LLAMA)
    module.scaling = 32**-0.5
    assert ids(diagnose(module, 32, 4)) == {"scale_sqrt_d"}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("name", ["modern", "scratch", "scaled by h"])
def test_the_verdict_does_not_depend_on_the_precision(name, dtype):
    sample = SAMPLES[name]
    report = diagnose(sample.build().to(dtype), sample.d, sample.h)
    assert (report.verdict, ids(report)) == (sample.verdict, set(sample.mistakes.split()))


def test_the_module_and_torchs_random_state_are_left_as_they_were():
    module = SAMPLES["gpt"].build().half()
    before, state = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    with torch.no_grad():
        assert diagnose(module, 24, 4)
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), state)
    assert all(m.training and not m._forward_hooks for m in module.modules())
    assert all(p.grad is None for p in module.parameters())


def test_a_frozen_module_is_right_but_one_frozen_matrix_is_noticed():
    module = SAMPLES["book"].build()
    module.W_key.requires_grad_(False)
    assert "W_key.weight" in diagnose(module, 24, 4).message.splitlines()[1]
    assert diagnose(module.requires_grad_(False), 24, 4)


def test_call_adapts_an_unusual_forward_and_its_mask():
    changes = {"x, mask=None):": "batch):\n        x, mask = batch['x'], batch['mask']"}
    module = Sample("tutorial", changes).build()
    refused = diagnose(module, 24, 4)
    assert (refused.verdict, "call=" in refused.message) == ("unknown", True)
    report = diagnose(module, 24, 4, call=lambda m, x, mask=None: m({"x": x, "mask": mask}))
    assert report
    assert "`mask` is True where a key is hidden" in report.message


def test_a_mask_of_no_known_form_is_not_confirmed_when_the_output_is_narrower_than_d():
    changes = {"nn.Linear(d, d)": "nn.Linear(d, 8)", "mask[:, None, None, :]": "mask['hide']"}
    report = diagnose(Sample("tutorial", changes).build(), 24, 4)
    assert (report.verdict, "no shape or polarity of `mask`" in report.message) == ("unknown", True)


def test_a_call_that_reaches_past_the_copy_is_not_judged():
    module = SAMPLES["gpt"].build()
    report = diagnose(module, 24, 4, call=lambda copied, x: module(x))
    assert (report.verdict, report.mistakes) == ("unknown", ())
    assert "original" in report.message


def test_sizes_that_are_not_the_modules_are_pointed_out():
    module = SAMPLES["gpt"].build()
    assert "right for 4 heads of 6, but `h` is 2" in diagnose(module, 24, 2).message
    assert "right for 4 heads of 6, but `h` is 5" in diagnose(module, 24, 5).message
    assert "a side of d = 32" in diagnose(module, 32, 4).message


@pytest.mark.parametrize(
    "module", [nn.Identity(), nn.Linear(24, 24), nn.GRU(24, 24), nn.TransformerEncoderLayer(24, 4)]
)
def test_what_is_not_attention_alone_is_neither_approved_nor_given_a_mistake(module):
    report = diagnose(module, 24, 4)
    assert (report.verdict, report.mistakes, bool(report)) == ("unknown", (), False)


@pytest.mark.parametrize(
    ("arguments", "call", "words"),
    [
        ((nn.MultiheadAttention, 8, 2), None, "is a class"),
        ((torch.softmax, 8, 2), None, "needs a torch.nn.Module"),
        ((nn.Linear(8, 8), 8, 0), None, "h must"),
        ((nn.Linear(8, 8, device="meta"), 8, 2), None, "no numbers"),
        ((nn.Linear(8, 8), 8, 2), lambda x: x, "the module and the tokens"),
    ],
)
def test_bad_arguments_get_the_cause_and_the_remedy(arguments, call, words):
    with pytest.raises(InputError, match=words):
        diagnose(*arguments, call=call)


def test_the_card_names_the_mistake_the_case_and_the_section():
    report = diagnose(SAMPLES["not scaled"].build(), 24, 4)
    for shown in (repr(report), report._repr_html_()):
        for words in ("Scores not scaled", "smallest case", "3.4 Temperature"):
            assert words in " ".join(shown.split())


def test_importing_it_does_not_load_torch():
    code = "import sys; from mha_core.checks import diagnose; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
