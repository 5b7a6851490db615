"""Small changes to the arguments of a call, the same in every run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions.cases import Case

_PARTS = {
    "the last column": np.s_[..., -1],
    "the first column": np.s_[..., 0],
    "the last row": np.s_[..., -1, :],
    "the first row": np.s_[..., 0, :],
}


class Nudge(NamedTuple):
    parameter: str
    part: str  # or "" for the whole argument
    case: Case  # with that changed


def nudges(parameters: Sequence[str], case: Case) -> Iterator[Nudge]:
    for position, (name, value) in enumerate(zip(parameters, case.args, strict=True)):
        for part, other in _others(value):
            yield Nudge(name, part, with_arguments(case, {position: other}))
    for name, value in case.kwargs.items():
        for part, other in _others(value):
            yield Nudge(name, part, replace(case, kwargs={**case.kwargs, name: other}))


def with_arguments(case: Case, changed: dict[int, Any]) -> Case:
    return replace(case, args=tuple(changed.get(n, arg) for n, arg in enumerate(case.args)))


def nudged(array: Array, where: Any = ...) -> Array:
    """A copy with other entries at `where`. Floats keep their sign, which may be required."""
    copy = array.copy()
    if array.dtype.kind == "f":
        gain = np.random.default_rng(0).uniform(0.2, 2.5, array.shape)
        copy[where] = np.where(array == 0, gain / 3, array * gain)[where]
    else:
        copy[where] = np.roll(array, 1)[where]
    return copy


def _others(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, bool):
        yield "", not value
    elif isinstance(value, int):
        yield from (("", n) for n in sorted({1, value // 2 or 1, value + 1, 2 * value} - {value}))
    elif isinstance(value, float):
        yield from (("", n) for n in (value / 3, 3 * value + 1, -3 * value - 1))
    elif isinstance(value, np.ndarray) and value.size:
        yield "", nudged(value)
        if value.ndim > 1:
            yield from ((part, nudged(value, where)) for part, where in _PARTS.items())
