"""The secret cases of the softmax."""

from typing import Any

from numpy.random import Generator

from mha_core._interface.questions import inputs
from mha_core.checks.authoring import Case, Exercise, public_half

public = public_half(__name__)


def _cases(rng: Generator) -> list[Case]:
    # One row spans so much that no shift but its maximum will do.
    wide = inputs.normal(rng, 2, 5)
    wide[0] += -2990, 2990, 0, 0, -1500
    wide[0, 3] = wide[0, 1] + 1  # if the two largest could be drawn equal, a cap might pass by luck
    return [
        Case(public.MATRIX, (rng.normal(size=(5, 7)),)),
        Case(public.VECTOR, (rng.normal(size=6),)),
        Case(inputs.BATCHES, (rng.normal(size=(3, 5, 5)),)),
        Case(inputs.BATCHES, (rng.normal(size=(3, 1, 2, 4, 6)),)),
        public.masked_case(rng, 4, 7),
        public.large_case(rng, 5, 4),
        Case(inputs.LARGE, (wide,), tolerance=inputs.LARGE_TOLERANCE),
        public.masked_low_case(rng, 3, 5),
    ]


def keys(sizes: Any) -> dict[str, Exercise]:
    return {"softmax": public.SOFTMAX.with_inputs(_cases)}
