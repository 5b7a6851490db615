"""Self-test (e): counting a large model's attention, FFN and cache."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from mha_core import MODELS, InputError, ffn_parameters, head_width, kv_cache_bytes, mha_parameters
from mha_core._validation import kv_heads, size
from mha_core.checks import (
    Mistake,
    number,
    parts,
)
from mha_core.checks._engine.question import Question
from mha_core.checks._engine.values.parts import Values
from mha_core.checks._questions._shared import counting, sections
from mha_core.checks._questions._shared.counting import BIASES, GROWS, NO_W_O

ROUNDED_COUNT = Mistake(
    "count_rounded",
    "The count is rounded",
    "It is close, but a count must be exact. Give the product, and let Python work it out.",
)
ONE_FFN_MATRIX = Mistake(
    "ffn_one_matrix",
    "Only one FFN matrix is counted",
    "One matrix takes a token from d features to d_ff. It must then get back to d, or it could "
    "not be added to the residual stream.",
    sections.REAL_LAYER,
)
FFN_KIND = Mistake(
    "ffn_wrong_kind",
    "The FFN is of the other kind",
    "A plain FFN and a gated one (SwiGLU) differ by a matrix, the gate. Check which kind this is.",
    sections.REAL_LAYER,
)
FFN_WIDTH = Mistake(
    "ffn_width_4d",
    "d_ff is taken to be 4d",
    "That is a common choice, but this model states its own d_ff.",
    sections.REAL_LAYER,
)
NO_SHARING = Mistake(
    "gqa_ignored",
    "Keys and values are counted for every query head",
    "With h = 4 and h_kv = 2, only two heads' worth of W_K and W_V exist. 4d² holds only when "
    "h_kv = h.",
    sections.SHARING,
    "Budget",
)
TOO_MUCH_SHARING = Mistake(
    "gqa_shrinks_too_much",
    "More than keys and values is shared",
    "There are still h query heads, and each has its own queries and its own rows of W_O.",
    sections.SHARING,
    "Budget",
)
RATIO_INVERTED = Mistake(
    "ratio_inverted",
    "The ratio is upside down",
    "The question asks for FFN ÷ MHA.",
    sections.REAL_LAYER,
)
QUERY_HEADS = Mistake(
    "cache_by_query_heads",
    "The cache is sized by query heads",
    "Queries are never stored. With h = 4 and h_kv = 2, a token adds two keys and two values to "
    "a layer's cache, not four of each.",
    sections.CACHE,
    "Budget",
)
HALF_CACHE = Mistake(
    "cache_factor_two",
    "A factor of 2 is missing",
    "Check that you count values as well as keys, and bytes rather than numbers.",
    sections.CACHE,
    "Budget",
)
ONE_LAYER = Mistake(
    "cache_one_layer",
    "Only one layer is counted",
    "Every layer makes its own keys and values, and keeps them.",
    sections.CACHE,
    "Budget",
)

_LLAMA = MODELS["Llama 2/3 70B"]
_BYTES = 2  # of a cached number


@dataclass(frozen=True)
class Sizes:
    d: int = _LLAMA.d
    h: int = _LLAMA.h
    h_kv: int = _LLAMA.h_kv
    d_ff: int = _LLAMA.d_ff
    layers: int = _LLAMA.layers
    tokens: int = 4096

    def __post_init__(self) -> None:
        head_width(self.d, self.h)
        for name, value in vars(self).items():
            size(name, value)
        if not 1 < kv_heads(self.h, self.h_kv) < self.h:
            raise InputError(
                f"The question is about heads that share keys and values, so h_kv must lie "
                f"between 1 and h = {self.h}, but is {self.h_kv}."
            )


def _wording(s: Sizes) -> dict[str, list[str]]:
    # A published model's name must not stand beside numbers that are not its own.
    names = ("Llama 70B", "Llama 70B has", "The published Llama 2 and Llama 3 70B differ", "Their")
    if replace(s, tokens=Sizes.tokens) != Sizes():
        names = ("A large model", "A model has", "The real model differs", "Its")
    title, has, differs, its = names
    return {
        "e_posed": [f"(e) {title}", f"{has} $d = {s.d}$, $h = {s.h}$ and $d_h = {s.d // s.h}$"],
        "e_real": [
            f"{differs} from that",
            f"{its} {s.h} query heads share {s.h_kv} key/value heads",
            f"{its} FFN is a SwiGLU with $d_\\text{{ff}} = {s.d_ff}$",
        ],
        "e_cache": [f"has {s.layers} layers", f"one sequence of {s.tokens} tokens"],
    }


def _count(expected: int, mistakes: Mapping[Mistake, Any]) -> Values:
    rounded = [round(expected, -zeros) for zeros in range(3, len(str(expected)) - 1)]
    return number(expected, mistakes={**mistakes, ROUNDED_COUNT: rounded})


def block_counts(d: int, h: int, h_kv: int, d_ff: int, gated: bool) -> Values:
    """The parameters of one attention layer and of one FFN, and their ratio."""
    mha, ffn = mha_parameters(d, h, h_kv=h_kv), ffn_parameters(d, d_ff, gated=gated)
    square, narrow = d * d, d * d * h_kv // h
    mha_slips = {
        NO_W_O: mha - square,
        GROWS: [4 * square * h, (3 * h + 1) * square, (3 + h) * square],
        BIASES: mha_parameters(d, h, h_kv=h_kv, bias=True),
        NO_SHARING: mha_parameters(d, h),
        TOO_MUCH_SHARING: [4 * narrow, 3 * narrow + square],
    }
    ffn_slips = {
        ONE_FFN_MATRIX: d * d_ff,
        FFN_KIND: ffn_parameters(d, d_ff, gated=not gated),
        FFN_WIDTH: ffn_parameters(d, gated=gated),
        BIASES: ffn_parameters(d, d_ff, gated=gated, bias=True),
    }
    ratio = number(
        ffn / mha,
        tolerance=counting.ROUNDED,
        mistakes={RATIO_INVERTED: [mha / ffn, lambda own: own["mha"] / own["ffn"]]},
        follows=lambda own: own["ffn"] / own["mha"],
        rests_on=("mha", "ffn"),
    )
    key = {"mha": _count(mha, mha_slips), "ffn": _count(ffn, ffn_slips), "ratio": ratio}
    return parts(key, section=sections.REAL_LAYER)


def cache_count(s: Sizes) -> Values:
    """The bytes in the model's KV cache."""
    total = kv_cache_bytes(
        s.d, s.h, s.tokens, h_kv=s.h_kv, layers=s.layers, bytes_per_number=_BYTES
    )
    return _count(
        total,
        {QUERY_HEADS: total * s.h // s.h_kv, HALF_CACHE: total / 2, ONE_LAYER: total / s.layers},
    )


def _practice(rng: Generator) -> tuple[str, Values]:
    d, h, h_kv = counting.practice_heads(rng)
    modern = bool(rng.integers(2))
    h_kv, d_ff = (h_kv, d * int(rng.integers(21, 31)) // 8) if modern else (h, 4 * d)
    text = (
        f"A model has d = {d}, h = {h} query heads, {h_kv} key/value heads, and a "
        f"{'gated (SwiGLU)' if modern else 'plain'} FFN with d_ff = {d_ff}. It has no biases. "
        "Count the parameters of one attention layer (`mha`) and of one FFN (`ffn`), and give "
        "FFN ÷ MHA to within 1% (`ratio`)."
    )
    return text, block_counts(d, h, h_kv, d_ff, modern)


BLOCK = parts(dict.fromkeys(("mha", "ffn", "ratio"), number(...)), section=sections.REAL_LAYER)
CACHE = number(..., section=sections.CACHE)
QUESTION = Question(
    name="e",
    sizes=Sizes(),
    exercises=lambda sizes: {"e_posed": BLOCK, "e_real": BLOCK, "e_cache": CACHE},
    wording=_wording,
    practice=_practice,
)
