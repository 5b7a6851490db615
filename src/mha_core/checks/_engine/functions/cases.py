"""The calls that a function is tried on, the known ways to get it wrong, and what a try yields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.result import Mistake
from mha_core.checks._engine.workspace.protocol import Reply


@dataclass(frozen=True, eq=False)
class Case:
    """One call. Each group of cases is worth an equal share of the points.

    A case that combines what other groups test names them in `after`. It counts only if their
    other cases pass, so that one slip costs once.
    """

    group: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float = 1e-4  # wide enough for float32
    after: tuple[str, ...] = ()


class Slip:
    """One way to make known mistakes: keywords that make an exercise's model go wrong.

    A `fundamental` one leaves out the idea of the exercise, and earns no credit as a slip. One that
    `overflows` is believed only of a result that holds inf, NaN or a row of zeros.
    """

    def __init__(
        self, *mistakes: Mistake, fundamental: bool = False, overflows: bool = False, **steps: Any
    ) -> None:
        self.mistakes, self.steps = mistakes, steps
        self.fundamental, self.overflows = fundamental, overflows


class RareSlip(Slip):
    """A slip that is never sought in a pair: the pairs grow as the square of the list."""


@dataclass(frozen=True, eq=False)
class Trial:
    case: Case
    public: bool
    reply: Reply
    actual: Array | None
    expected: Array
    passed: bool

    @property
    def usable(self) -> bool:
        """Whether it gave numbers in the right shape."""
        return self.actual is not None and self.actual.shape == self.expected.shape

    @property
    def size(self) -> int:
        return sum(np.size(a) if isinstance(a, np.ndarray) else 1 for a in self.case.args)
