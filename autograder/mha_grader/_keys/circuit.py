"""The secret sequences that an induction circuit must continue."""

from typing import Any

from numpy.random import Generator

from mha_core._interface.checks import Exercise
from mha_core._interface.questions import public_half
from mha_core.checks import Case

public = public_half(__name__)


def _cases(rng: Generator) -> list[Case]:
    # Between the visible sizes, so that attention which is sharp enough there is here too.
    return [public.vocabulary_case(rng, V) for V in (6, 9, 11)]


def keys(sizes: Any) -> dict[str, Exercise]:
    return {"induction_circuit": public.CIRCUIT.with_inputs(_cases)}
