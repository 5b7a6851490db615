"""The key of self-test (a)."""

from functools import partial
from typing import Any

from numpy.random import Generator

from mha_core._interface.checks import Exercise
from mha_core._interface.questions import counting, public_half
from mha_core.checks import expression, parts
from mha_grader._keys._shared import unrelated_sizes

public = public_half(__name__)

_count = partial(expression, symbols=counting.SYMBOLS, at=unrelated_sizes)
_GROWS, _NO_W_O = counting.GROWS, counting.NO_W_O
_DERIVATION = {
    "one_matrix": _count("d d_h", mistakes={_GROWS: "d²", public.NARROW_INPUT: "d_h²"}),
    "all_heads": _count(
        "3 d²",
        mistakes={_GROWS: "3 h d²", public.ONE_MATRIX: "d²"},
        follows=lambda own: 3 * own["h"] * own["one_matrix"],
    ),
    "w_o": _count("d²", mistakes={_GROWS: "h d²"}),
    "biases": _count("4 d", mistakes={_NO_W_O: "3 d", _GROWS: ["4 d h", "3 d h + d"]}),
    "full_width": _count("4 h d²", symbols=("d", "h"), mistakes={_NO_W_O: "3 h d²"}),
}


def _count_sizes(rng: Generator) -> list[tuple[int, int]]:
    drawn = (unrelated_sizes(rng) for _ in range(3))
    return [(35, 7), *((sizes["d"], sizes["h"]) for sizes in drawn)]


def keys(sizes: Any) -> dict[str, Exercise]:
    return {
        "a_counts": public.COUNTS.with_inputs(_count_sizes),
        "a_derivation": public.DERIVATION.with_key(parts(_DERIVATION)),
    }
