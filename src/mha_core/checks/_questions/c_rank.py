"""Self-test (c): one convex combination, or h of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

import mha_core
from mha_core._validation import Array
from mha_core.checks import (
    Case,
    Mistake,
    Slip,
    function,
    number,
    ordering,
    parts,
)
from mha_core.checks._engine.exercise import Property
from mha_core.checks._engine.functions.showing import block, labelled
from mha_core.checks._engine.question import Question
from mha_core.checks._engine.replies import scored, told
from mha_core.checks._engine.result import Result
from mha_core.checks._engine.workspace import libraries
from mha_core.checks._engine.workspace.protocol import Workspace
from mha_core.checks._questions._shared import inputs, sections, slips
from mha_core.checks._questions._shared.returned import arrays_in, fails_elsewhere
from mha_core.checks._questions._shared.steps import Steps
from mha_core.checks._questions.heads import MERGE
from mha_core.checks._questions.mha import MHA

COLUMN = Mistake(
    "coefficients_column",
    "A column of the weights is returned",
    "Column i holds what every query gives to key i, and need not sum to 1. The output at "
    "position i is mixed with what query i gives to every key.",
    sections.HULL,
    "ConvexHull",
)
SAME_PATTERN = Mistake(
    "heads_identical",
    "Every head has the same attention row",
    "Equal rows have rank 1, however many there are. The heads must score the keys differently, "
    "and by more than a constant, which the softmax ignores.",
    sections.MIXING_MATRIX,
    "ConvexHull",
)

ONE_HEAD, HEADS = "one head", "several heads"
_RANK_SIZES = [(4, 2, 3), (6, 3, 4), (8, 4, 6), (8, 4, 4)]  # d, h, T
_RANK_TOLERANCE = 1e-10
_TESTING = MHA.allowed_after | libraries.calls(["trace"])


def coefficients_case(rng: Generator, T: int, d: int, h: int, i: int) -> Case:
    args = (inputs.normal(rng, T, d), *inputs.weights(rng, d, d, d), h, i)
    return Case(ONE_HEAD if h == 1 else HEADS, args)


def _coefficients_examples() -> Sequence[Case]:
    rng = default_rng(7)
    sizes = [(4, 6, 2, 1), (5, 12, 3, 4), (3, 2, 1, 0)]
    return [coefficients_case(rng, *size) for size in sizes]


def _coefficients(
    x: Array, w_q: Array, w_k: Array, h: int, i: int, *, column: bool = False, **steps: Any
) -> Array:
    layer = Steps(**steps)
    q, k = (layer.split(x @ w, h) for w in (w_q, w_k))
    weights = layer.softmax(layer.logits(q, k, x.shape[-1]))
    return weights[..., i] if column else weights[..., i, :]


def _convexity(coefficients: Array) -> str:
    if not (coefficients >= 0).all():
        return "Some of your coefficients are not 0 or more, so the combination is not convex."
    if not np.allclose(coefficients.sum(axis=-1), 1, atol=1e-4):
        return "A head's coefficients do not sum to 1, so the combination is not convex."
    return "Your coefficients are convex, but they do not give the head's output."


def _judge_construction(name: str, workspace: Workspace, secret_sizes: Sequence[Any]) -> Result:
    sizes = [*_RANK_SIZES, *secret_sizes]
    for index, (d, h, T) in enumerate(sizes):
        call = f"With d = {d}, h = {h} and T = {T}" if index < len(_RANK_SIZES) else ""
        shapes = {"w_q": (d, d), "w_k": (d, d)}
        arrays = arrays_in(name, workspace.call(name, (d, h, T)), shapes, call, _TESTING)
        if isinstance(arrays, Result):
            return arrays
        with np.errstate(all="ignore"):
            q, k = (mha_core.split_heads(w[:T], h) for w in arrays)
            mixing = mha_core.attention_weights(q, k)[:, 0]
        rank = np.linalg.matrix_rank(mixing, _RANK_TOLERANCE) if np.isfinite(mixing).all() else 0
        if rank == h:
            continue
        if not call:
            return scored(0, [fails_elsewhere(name)])
        mistakes = [SAME_PATTERN] if rank == 1 else []
        found = f"has rank {rank}, not {h}" if rank else "is not finite"
        advice = "" if mistakes else f"Reread section {sections.MIXING_MATRIX}."
        shown = [f"{call}, the mixing matrix {found}:", block([labelled("", mixing)]), advice]
        return scored(0, [*map(told, mistakes), *shown], mistakes)
    return scored(1, [f"The mixing matrix has rank h at all {len(sizes)} sizes."])


COEFFICIENTS = replace(
    function(
        _coefficients,
        ...,
        examples=_coefficients_examples,
        after=(),
        allow=MERGE.allowed_after,
        slips={
            HEADS: [
                *slips.SCALING,
                *slips.OUTER_AXES,
                slips.NO_SOFTMAX,
                slips.SPLIT_BY_RESHAPE,
                slips.SPLIT_INTERLEAVED,
                slips.QK_SWAPPED,
                Slip(COLUMN, column=True),
            ]
        },
        slip_credit=0.5,
    ),
    remark=_convexity,
)
CONSTRUCTION = Property(_judge_construction)
RANK = parts(
    dict.fromkeys(("one_head", "four_heads", "few_keys", "causal"), number(...)),
    allow=None,
    section=sections.MIXING_MATRIX,
)
PROOF = ordering(..., options="ABCDEFGHIJK")
QUESTION = Question(
    name="c",
    exercises=lambda sizes: {
        "c_coefficients": COEFFICIENTS,
        "c_construction": CONSTRUCTION,
        "c_rank": RANK,
        "c_proof": PROOF,
    },
)
