"""`implement`, step 1: the softmax."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator, default_rng

import mha_core
from mha_core._validation import Array
from mha_core.checks import (
    Case,
    function,
)
from mha_core.checks._engine.question import Question
from mha_core.checks._engine.workspace import libraries
from mha_core.checks._questions._shared import inputs, slips
from mha_core.checks._questions._shared.inputs import (
    BATCHES,
    LARGE,
)
from mha_core.checks._questions._shared.steps import Steps

MATRIX, VECTOR, HIDDEN_KEYS = "a matrix", "a vector", "rows that hold −inf"


def large_case(rng: Generator, T: int, S: int) -> Case:
    x = inputs.normal(rng, T, S) + 1000 * inputs.levels(T)[:, None]
    return Case(LARGE, (x,), tolerance=inputs.LARGE_TOLERANCE)


def masked_case(rng: Generator, T: int, S: int) -> Case:
    return Case(HIDDEN_KEYS, (np.where(np.tri(T, S, 1), inputs.normal(rng, T, S), -np.inf),))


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
        Case(LARGE, (np.array([[-2000.0, 1000, 1001], [0, 1, 2]]),), tolerance=2e-3),
    ]


def _along(x: Array, axis: int = -1, dim: int | None = None) -> Array:
    axis = axis if dim is None else dim
    return mha_core.softmax(np.swapaxes(x, axis, -1)).swapaxes(axis, -1)


SOFTMAX = replace(
    function(
        mha_core.softmax,
        ...,
        examples=_examples,
        after=(),
        model=lambda x, **steps: Steps(**steps).softmax(x),
        slips={
            MATRIX: [
                *slips.OUTER_AXES,
                *slips.wrong_axes(-2, 0, None, shift=lambda x, axis: x.max(-1, keepdims=True)),
            ],
            BATCHES: slips.INNER_AXES,
            LARGE: slips.SHIFTING,
        },
    ),
    ready_made=libraries.calls(["softmax", libraries.SOFTMAX]),
    stand_in=_along,
)
QUESTION = Question(name="softmax", exercises=lambda sizes: {"softmax": SOFTMAX})
