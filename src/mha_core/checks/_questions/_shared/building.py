"""One slip costs once, for an answer whose helpers have no reference to stand in for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from mha_core.checks import Case
from mha_core.checks._engine.exercise import Exercise, Secrets
from mha_core.checks._engine.replies import LIBRARY, scored
from mha_core.checks._engine.result import Result, Verdict
from mha_core.checks._engine.workspace.protocol import Workspace


@dataclass(frozen=True)
class BuiltOn(Exercise):
    own: Exercise
    helpers: Mapping[str, Exercise]
    # The key's: whether the answer is right, given what the student's own helpers return.
    follows: Callable[[str, Workspace, Generator], bool] | None = None

    @property
    def has_key(self) -> bool:
        return self.own.has_key

    def examples(self) -> Sequence[Case]:
        return self.own.examples()

    def recording(self) -> dict[str, Any]:
        return self.own.recording()

    def check(self, name: str, workspace: Workspace) -> Result:
        result = self.own.check(name, workspace)
        for helper, exercise in self.helpers.items() if _may_follow(result) else ():
            if exercise.check(helper, workspace).credit < 1:
                advice = f"`{helper}` is not right yet. If `{name}` calls it, correct that first."
                return replace(result, message=f"{advice}\n\n{result.message}")
        return result

    def grade(self, name: str, workspace: Workspace, secrets: Secrets) -> Result:
        assert self.follows
        result = self.own.grade(name, workspace, secrets)
        for helper, exercise in self.helpers.items() if _may_follow(result) else ():
            wrong = exercise.grade(helper, workspace, secrets).credit < 1
            if wrong and self.follows(name, workspace, secrets.rng):
                reason = f"`{name}` is right, given what your `{helper}` returns."
                return scored(1, [f"{reason} One slip costs once, so it keeps its points."])
        return result


def _may_follow(result: Result) -> bool:
    tried = result.verdict not in (Verdict.RIGHT, Verdict.UNANSWERED)
    return tried and LIBRARY not in result.mistakes
