"""Self-test (e): counting a large model's attention, FFN and cache."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from numpy.random import Generator

from mha_core import MODELS, InputError, ffn_parameters, head_width, kv_cache_bytes, mha_parameters
from mha_core._validation import kv_heads, size
from mha_core.checks._questions._shared import counting, sections
from mha_core.checks._questions._shared.counting import BIASES, GROWS, NO_W_O
from mha_core.checks.authoring import Dice, Mistake, Question, Values, number, parts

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
NO_BIASES = Mistake(
    "biases_forgotten",
    "The biases are left out",
    "This model has them: a matrix with 8 columns comes with 8 more numbers.",
    sections.PARAMETERS,
    "Budget",
)
OTHER_UNIT = Mistake(
    "cache_other_unit",
    "The size is not in bytes",
    "It is right in a larger unit. The question asks for bytes, of which 1 KiB has 1024.",
    sections.CACHE,
)
DECIMAL_UNIT = Mistake(
    "cache_decimal_unit",
    "GB is written for GiB",
    "Your number comes from dividing by 1024s, but kB, MB and GB count in 1000s. Write KiB, MiB or "
    "GiB, or give the bytes themselves.",
    sections.CACHE,
)

_LLAMA = MODELS["Llama 2/3 70B"]
_SETTABLE = ("d", "h", "h_kv", "d_ff", "layers", "tokens")
_BYTES = 2  # of a cached number


@dataclass(frozen=True)
class BlockSizes:
    """The sizes of one model's attention layer and FFN."""

    d: int
    h: int
    h_kv: int
    d_ff: int
    gated: bool = False
    bias: bool = False


@dataclass(frozen=True)
class LlamaSizes:
    d: int = _LLAMA.d
    h: int = _LLAMA.h
    h_kv: int = _LLAMA.h_kv
    d_ff: int = _LLAMA.d_ff
    layers: int = _LLAMA.layers
    tokens: int = 4096
    # In a personal test, the one twist of e1's model. That of e2 has the other two.
    twist: Literal["", "sharing", "gating", "biases"] = ""

    def __post_init__(self) -> None:
        head_width(self.d, self.h)
        for name in _SETTABLE:
            size(name, getattr(self, name))
        if not 1 < kv_heads(self.h, self.h_kv) < self.h:
            raise InputError(
                f"The question is about heads that share keys and values, so h_kv must lie "
                f"between 1 and h = {self.h}, but is {self.h_kv}."
            )


def _wording(s: LlamaSizes) -> dict[str, list[str]]:
    # A published model's name must not stand beside numbers that are not its own.
    names = ("Llama 70B", "Llama 70B has", "The published Llama 2 and Llama 3 70B differ", "Their")
    if replace(s, tokens=LlamaSizes.tokens) != LlamaSizes():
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


def blocks(s: LlamaSizes) -> dict[str, BlockSizes]:
    """Return the models of e1 and e2."""
    if not s.twist:
        real = BlockSizes(s.d, s.h, s.h_kv, s.d_ff, gated=True)
        return {"e_posed": BlockSizes(s.d, s.h, s.h, 4 * s.d), "e_real": real}

    def block(has: Callable[[str], bool]) -> BlockSizes:
        return BlockSizes(
            s.d, s.h, s.h_kv if has("sharing") else s.h, s.d_ff, has("gating"), has("biases")
        )

    return {"e_posed": block(lambda t: t == s.twist), "e_real": block(lambda t: t != s.twist)}


def _personal(dice: Dice) -> LlamaSizes:
    while True:
        h_kv, group = dice.pick((3, 5, 6, 7, 9, 10, 12)), dice.pick(range(3, 9))
        d = h_kv * group * dice.pick((48, 80, 96, 112, 144, 160, 176, 192))
        # d_ff is from 2.5d to 3.75d, so that no ratio is near 1.
        d_ff = 64 * dice.pick(range(d * 10 // 256, d * 15 // 256))
        # Three matrices of width 8d/3 hold as many as two of 4d, which would confuse two mistakes.
        if d > 1500 and 3 * d_ff != 8 * d:
            layers, tokens = dice.pick(range(22, 76, 2)), dice.pick(range(1500, 9001, 250))
            twist: Any = dice.pick(("sharing", "gating", "biases"))
            return LlamaSizes(d, h_kv * group, h_kv, d_ff, layers, tokens, twist)


def _statements(s: LlamaSizes) -> dict[str, str]:
    def described(b: BlockSizes) -> str:
        heads = (
            f"They share {b.h_kv} key/value heads."
            if b.h_kv < b.h
            else "Each has its own keys and values."
        )
        biases = (
            "Every matrix, in both sub-layers, has a bias." if b.bias else "There are no biases."
        )
        return (
            f"This model has $d = {b.d}$, and {b.h} query heads of width $d_h = {b.d // b.h}$. "
            f"{heads} Its FFN is {'gated' if b.gated else 'plain'}, with "
            rf"$d_\text{{ff}} = {b.d_ff}$. {biases}"
        )

    cache = (
        f"Take the model of {'e1' if s.twist == 'sharing' else 'e2'}, with {s.layers} layers, "
        f"and a sequence of {s.tokens} tokens."
    )
    return {name: described(block) for name, block in blocks(s).items()} | {"e_cache": cache}


def _count(expected: int, things: str, mistakes: Mapping[Mistake, list[Any]]) -> Values:
    """Return the key of a count, without the mistakes that give the right one for this model."""
    rounded = {round(expected, -zeros) for zeros in range(3, len(str(expected)) - 1)}
    others = {count for counts in mistakes.values() for count in counts}
    slips = {**mistakes, ROUNDED_COUNT: [*rounded - others]}
    wrong = {mistake: [n for n in counts if n != expected] for mistake, counts in slips.items()}
    return number(expected, counts=things, mistakes=wrong)


def block_counts(b: BlockSizes) -> Values:
    """Return the key for the parameters of one attention layer and one FFN, and their ratio."""
    attention = partial(mha_parameters, b.d, b.h, h_kv=b.h_kv, bias=b.bias)
    feed_forward = partial(ffn_parameters, b.d, d_ff=b.d_ff, gated=b.gated, bias=b.bias)
    mha, ffn, square, narrow = attention(), feed_forward(), b.d**2, b.d**2 * b.h_kv // b.h
    other_biases = NO_BIASES if b.bias else BIASES
    mha_slips = {
        NO_W_O: [mha - square - b.d * b.bias],
        GROWS: [4 * square * b.h, (3 * b.h + 1) * square, (3 + b.h) * square],
        other_biases: [attention(bias=not b.bias)],
        NO_SHARING: [attention(h_kv=b.h)],
        TOO_MUCH_SHARING: [4 * narrow, 3 * narrow + square] if b.h_kv < b.h else [],
    }
    ffn_slips = {
        ONE_FFN_MATRIX: [(b.d + b.bias) * b.d_ff],
        FFN_KIND: [feed_forward(gated=not b.gated)],
        FFN_WIDTH: [feed_forward(d_ff=4 * b.d)],
        other_biases: [feed_forward(bias=not b.bias)],
    }
    ratio = number(
        ffn / mha,
        tolerance=counting.ROUNDED,
        mistakes={RATIO_INVERTED: [mha / ffn, lambda own: own["mha"] / own["ffn"]]},
        follows=lambda own: own["ffn"] / own["mha"],
        rests_on=("mha", "ffn"),
    )
    key = {
        "mha": _count(mha, "parameters", mha_slips),
        "ffn": _count(ffn, "parameters", ffn_slips),
        "ratio": ratio,
    }
    return parts(key, section=sections.REAL_LAYER)


def cache_count(s: LlamaSizes) -> Values:
    """Return the key for the bytes in the model's KV cache."""
    total = kv_cache_bytes(
        s.d, s.h, s.tokens, h_kv=s.h_kv, layers=s.layers, bytes_per_number=_BYTES
    )
    slips: dict[Mistake, list[Any]] = {
        QUERY_HEADS: [total * s.h // s.h_kv],
        HALF_CACHE: [total / 2],
        ONE_LAYER: [total / s.layers],
        OTHER_UNIT: [total / unit for unit in (2**10, 2**20, 2**30, 1e3, 1e6, 1e9)],
        DECIMAL_UNIT: [total * (1000 / 1024) ** power for power in (1, 2, 3)],
    }
    return _count(total, "bytes", slips)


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
    return text, block_counts(BlockSizes(d, h, h_kv, d_ff, gated=modern))


_PARAMETERS = number(..., counts="parameters")
BLOCK = parts(
    {"mha": _PARAMETERS, "ffn": _PARAMETERS, "ratio": number(...)}, section=sections.REAL_LAYER
)
CACHE = number(..., counts="bytes", section=sections.CACHE)
QUESTION = Question(
    name="e",
    sizes=LlamaSizes(),
    settable=_SETTABLE,
    personal=_personal,
    statements=_statements,
    exercises=lambda sizes: {"e_posed": BLOCK, "e_real": BLOCK, "e_cache": CACHE},
    wording=_wording,
    practice=_practice,
)
