"""`implement`, step 1: the softmax."""

from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

import mha_core
from mha_core._validation import Array
from mha_core.checks._questions._shared import inputs, probes, sections, slips
from mha_core.checks._questions._shared import mistakes as known
from mha_core.checks._questions._shared.inputs import BATCHES, LARGE
from mha_core.checks._questions._shared.steps import Steps
from mha_core.checks.authoring import (
    Case,
    Evidence,
    Finding,
    Mistake,
    Question,
    Slip,
    agree,
    function,
    libraries,
    only_in,
)

MATRIX, VECTOR, HIDDEN_KEYS = "a matrix", "a vector", "rows that hold −inf"
IN_INFINITIES = Mistake(
    "in_infinities",
    "It goes wrong when a row holds −inf",
    "Such an entry needs no special case, since exp(−inf) is 0. But a mean or a minimum of its "
    "row is −inf too, and replacing it by 0 makes it an ordinary logit.",
    sections.MASKS,
)
LOG_SOFTMAX = Mistake(
    "log_softmax",
    "The result is the logarithm of the weights",
    "That is the log-softmax, which losses use. Weights lie between 0 and 1.",
    sections.SOFTMAX,
)
NOT_EXPONENTIAL = Mistake(
    "not_exponential",
    "The weights sum to 1, but are not in the right proportions",
    "A logit that is higher by 1 must get e times the weight.",
    sections.SOFTMAX,
    "Temperature",
)


def large_case(rng: Generator, T: int, S: int) -> Case:
    x = inputs.normal(rng, T, S) + 1000 * inputs.levels(T)[:, None]
    return Case(LARGE, (x,), tolerance=inputs.LARGE_TOLERANCE)


def masked_case(rng: Generator, T: int, S: int) -> Case:
    return Case(HIDDEN_KEYS, (np.where(np.tri(T, S, 1), inputs.normal(rng, T, S), -np.inf),))


def masked_low_case(rng: Generator, T: int, S: int) -> Case:
    """Draw rows so far below zero that a modest number in the place of −inf would win them."""
    x = masked_case(rng, T, S).args[0] - 2990
    return Case(HIDDEN_KEYS, (x,), tolerance=inputs.LARGE_TOLERANCE, after=(HIDDEN_KEYS, LARGE))


def _examples() -> list[Case]:
    rng = default_rng(1)
    return [
        Case(MATRIX, (np.array([[0.0, 1, 2], [3, 1, 1]]),)),
        Case(MATRIX, (inputs.normal(rng, 4, 4),)),
        Case(VECTOR, (np.array([0.0, 1, 2]),)),
        Case(BATCHES, (inputs.normal(rng, 2, 3, 4),)),
        Case(BATCHES, (inputs.normal(rng, 2, 1, 3, 4),)),
        masked_case(rng, 2, 4),
        large_case(rng, 3, 2),
        Case(
            LARGE, (np.array([[-3000.0, 2999, 3000], [0, 1, 2]]),), tolerance=inputs.LARGE_TOLERANCE
        ),
        masked_low_case(rng, 2, 3),
    ]


def _along(x: Array, axis: int = -1, dim: int | None = None) -> Array:
    axis = axis if dim is None else dim
    return mha_core.softmax(np.swapaxes(x, axis, -1)).swapaxes(axis, -1)


def _sum_dropped(x: Array, shift: Any) -> Array:
    powers = np.exp(x - shift(x, -1))
    return np.asarray(powers / powers.sum(axis=-1))


def _logarithm(x: Array, shift: Any) -> Array:
    lowered = x - shift(x, -1)
    return np.asarray(lowered - np.log(np.exp(lowered).sum(axis=-1, keepdims=True)))


def _weights(evidence: Evidence) -> Finding | None:
    results = [actual for _, actual, _ in evidence.results]
    if not results or not all(np.isfinite(actual).all() for actual in results):
        return None
    if all(agree(actual, expected, 0.01) for _, actual, expected in evidence.results):
        return None
    for case, actual, _ in evidence.results:
        if (actual < 0).any() or not np.allclose(actual.sum(axis=-1), 1, atol=1e-4):
            return Finding(known.NOT_WEIGHTS, case=case)
    return Finding(NOT_EXPONENTIAL)


SOFTMAX = function(
    mha_core.softmax,
    ...,
    examples=_examples,
    after=(),
    model=lambda x, **steps: Steps(**steps).softmax(x),
    slips={
        MATRIX: [
            *slips.OUTER_AXES,
            *slips.wrong_axes(-2, 0, None, shift=lambda x, axis: x.max(-1, keepdims=True)),
            Slip(known.NO_KEEPDIMS, normalise=_sum_dropped),
            Slip(known.NO_KEEPDIMS, shift=np.max),
            Slip(known.NO_KEEPDIMS, normalise=_sum_dropped, shift=np.max),
            Slip(LOG_SOFTMAX, normalise=_logarithm),
        ],
        BATCHES: slips.INNER_AXES,
        LARGE: slips.SHIFTING,
    },
    batched={"x": 1},
    ready_made=["softmax", libraries.SOFTMAX],
    stand_in=_along,
    probes=[*probes.BY_GROUP, only_in(IN_INFINITIES, HIDDEN_KEYS), probes.scale(0), _weights],
)
QUESTION = Question(name="softmax", exercises=lambda sizes: {"softmax": SOFTMAX})
