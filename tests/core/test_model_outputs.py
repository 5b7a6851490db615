"""What transformers returns goes straight into the head browser, the plots and the scores."""

import numpy as np
import pytest
import torch
from tokenizers import pre_tokenizers

from mha_core import InputError, analysis, plots
from mha_core._model_outputs import token_texts
from mha_core.widgets import HeadBrowser

IDS = torch.tensor([[1, 5, 6, 7, 5, 6, 7]])
TOKENS = ["<s>", "Ġcat", "Ġsat", "Ċ", "Ġcat", "Ġsat", "Ċ"]
TAKERS = [HeadBrowser, plots.heads, analysis.role_scores]


def llama(implementation="eager", **settings):
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "intermediate_size": 8, "vocab_size": 9, "initializer_range": 0.5}
    config = LlamaConfig(num_hidden_layers=2, num_attention_heads=3, **sizes, **settings)
    config._attn_implementation = implementation
    return LlamaForCausalLM(config)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_tuple_of_layers_that_require_grad_is_read(dtype):
    attentions = llama().to(dtype).eval()(IDS, output_attentions=True).attentions
    assert attentions[0].requires_grad
    scores = analysis.role_scores(attentions, IDS)
    for layer, head in np.ndindex(2, 3):
        a = attentions[layer][0, head].double().tolist()
        previous = np.mean([a[i][i - 1] for i in range(1, 7)])
        assert scores["previous token"][layer, head] == pytest.approx(previous)
        assert scores["induction"][layer, head] == pytest.approx((a[4][2] + a[5][3] + a[6][4]) / 3)

    browser = HeadBrowser(attentions, TOKENS, role="sink")
    assert (browser.layer, browser.head) in analysis.top_heads(scores["sink"], 1)
    description = browser._still().description
    assert "“sat”" in description and "do not sum" not in description
    assert HeadBrowser(attentions[1], IDS).h == 3

    page = plots.heads(attentions, TOKENS, TOKENS, layer=1)._repr_html_()
    assert "layer 1, head 2" in page and "cat" in page and "Ġ" not in page


@pytest.mark.parametrize("view", ["simple", "dense"])
@pytest.mark.parametrize("layer", [slice(None), 0])
@pytest.mark.parametrize("T", [2, 4, 7])
def test_cross_attention_names_its_queries_and_its_keys_apart(view, layer, T):
    from transformers import T5Config, T5Model

    torch.manual_seed(0)
    config = T5Config(vocab_size=9, d_model=8, d_kv=4, d_ff=8, num_layers=2, num_heads=2)
    config._attn_implementation = "eager"
    run = T5Model(config).eval()(IDS[:, :4], decoder_input_ids=IDS[:, :T], output_attentions=True)
    queries, keys = [f"▁q{i}" for i in range(T)], [f"▁k{j}" for j in range(4)]
    browser = HeadBrowser(run.cross_attentions[layer], queries, key_tokens=keys, view=view)
    row = run.cross_attentions[0][0, 0, -1]
    still = browser._still()
    assert f"“k{row.argmax()}”" in still.description and f"“q{T - 1}”" in still.description
    assert "NaN" not in still.svg and all(f"k{j}" in still.svg for j in range(4))
    assert "k3" in plots.heads(run.cross_attentions, queries, keys)._repr_html_()


def test_only_the_scores_that_apply_are_given_for_cross_attention_or_one_token():
    assert analysis.role_scores([[1]], ["a"]) == {"sink": 1, "uniform": 1}
    scores = analysis.role_scores([[0.7, 0.1, 0.1, 0.1], [0.25] * 4])
    assert scores == pytest.approx({"sink": (0.7 + 0.25) / 2, "uniform": (0.55 + 1) / 2})


@pytest.mark.parametrize("take", TAKERS)
def test_missing_weights_and_dropout_get_their_remedies(take):
    for missing in (llama("sdpa")(IDS, output_attentions=True).attentions, (), (None, None), None):
        with pytest.raises(InputError, match='attn_implementation="eager"'):
            take(missing, TOKENS)
    outputs = llama(attention_dropout=0.1).train()(IDS, output_attentions=True)
    with pytest.raises(InputError, match=r"model\.eval\(\)"):
        take(outputs.attentions, TOKENS)
    with pytest.raises(InputError, match=r"\.attentions"):
        take(outputs, TOKENS)
    with pytest.raises(InputError, match="generate"):
        take((outputs.attentions, outputs.attentions), TOKENS)


def test_a_batch_is_scored_whole_and_drawn_one_sequence_at_a_time():
    attentions = llama().eval()(IDS.repeat(4, 1), output_attentions=True).attentions
    assert analysis.sink_score(attentions).shape == (2, 4, 3)
    with pytest.raises(InputError, match="batch of 4"):
        HeadBrowser(attentions, TOKENS)
    assert HeadBrowser([layer[0] for layer in attentions], TOKENS).h == 3


@pytest.mark.parametrize("text", ["Le café\n  est 好 🙂", "你好", "a\r\nb\tc"])
def test_byte_level_tokens_show_their_text(text):
    words = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str(text)
    assert token_texts(word for word, _ in words) == [text[a:b] for _, (a, b) in words]


def test_a_character_that_spans_tokens_is_shown_on_each():
    assert token_texts(["Ġa", "ĠðŁ", "ĻĤ"]) == [" a", " 🙂", "🙂"]
    assert token_texts(["▁a", "<0xC3>", "<0xA9>", "<0x0A>"]) == [" a", "é", "é", "\n"]
    assert token_texts([b" a", b"\xc3"]) == [" a", "\ufffd"]


@pytest.mark.parametrize(
    "words", [["un", "café"], ["čas", "był"], ["čas"], [" a", "", "猫", "##s"]]
)
def test_ordinary_words_stay_as_they_are(words):
    assert token_texts(words) == words
