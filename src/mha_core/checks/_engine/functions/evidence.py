"""What a probe has to work with, and what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from mha_core._validation import Array
from mha_core.checks._engine.functions.cases import Case, Trial
from mha_core.checks._engine.result import Mistake

if TYPE_CHECKING:
    from mha_core.checks._engine.functions.definition import Definition


@dataclass(frozen=True)
class Finding:
    mistake: Mistake
    detail: str = ""  # what was seen of this answer
    complete: bool = False  # it accounts for the wrong results, so nothing more need be said


@dataclass(frozen=True)
class Evidence:
    """Public cases only, so a finding is the same in every course and tells no secret."""

    exercise: "Definition"
    trials: Sequence[Trial]
    failed: Sequence[Trial]  # those that no known mistake explains, the plainest group first
    run: Callable[[Case], Array | None]  # calls the answer

    @cached_property
    def plainest(self) -> list[Trial]:
        """The failures in the plainest group that has any."""
        return [trial for trial in self.failed if trial.case.group == self.failed[0].case.group]

    @cached_property
    def results(self) -> list[tuple[Case, Array, Array]]:
        """The case, the result and the right result, for those of them with the right shape."""
        usable = (trial for trial in self.plainest if trial.usable)
        return [(t.case, t.actual, t.expected) for t in usable if t.actual is not None]


Probe = Callable[[Evidence], Finding | None]
