"""One slip costs once, for an answer whose helpers have no reference to stand in for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from mha_core.checks import Case
from mha_core.checks._engine.exercise import Exercise, Secrets
from mha_core.checks._engine.receipts import Witness
from mha_core.checks._engine.replies import LIBRARY, scored
from mha_core.checks._engine.result import Result, Verdict
from mha_core.checks._engine.workspace.protocol import Workspace


@dataclass(frozen=True)
class BuiltOn(Exercise):
    own: Exercise
    helpers: Mapping[str, Exercise]
    # The key's: whether the answer is right, given what the student's own helpers return.
    # None if they return nothing that would tell.
    follows: Callable[[str, Workspace, Generator], bool | None] | None = None

    @property
    def has_key(self) -> bool:
        return self.own.has_key

    def examples(self) -> Sequence[Case]:
        return self.own.examples()

    def recording(self) -> dict[str, Any]:
        return self.own.recording()

    def check(self, name: str, workspace: Workspace) -> Result:
        result = self.own.check(name, witness := Witness(workspace))
        if witness.stopped:
            return result
        if waiting := self._waiting(name, workspace, result):
            return Result(Verdict.MALFORMED, 0.0, waiting)
        helper = self._wrong_helper(workspace, result, lambda n, its: its.check(n, workspace))
        if not helper:
            return result
        message = (
            f"`{helper}` is not right yet, so this check cannot tell whether `{name}` is. "
            f"Correct `{helper}` first. If you cannot, the grader judges `{name}` by what your "
            f"`{helper}` returns, so that one slip costs once."
        )
        return Result(Verdict.MALFORMED, 0.0, message)

    def grade(self, name: str, workspace: Workspace, secrets: Secrets) -> Result:
        """Written code that comes out as unanswered goes to a person."""
        assert self.follows
        result = self.own.grade(name, witness := Witness(workspace), secrets)
        if witness.stopped:  # each further call could cost the time limit again
            return result
        if waiting := self._waiting(name, workspace, result):
            return replace(result, message=waiting)
        helper = self._wrong_helper(
            workspace, result, lambda n, its: its.grade(n, workspace, secrets)
        )
        if not helper:
            return result
        follows = self.follows(name, workspace, secrets.rng)
        if follows is None:
            nothing = f"`{name}` cannot be judged, since `{helper}` gives it nothing to work on."
            return Result(Verdict.UNANSWERED, 0.0, nothing)
        if follows:
            reason = f"`{name}` is right, given what your `{helper}` returns."
            return scored(1, [f"{reason} One slip costs once, so it keeps its points."])
        caution = f"`{helper}` is not right either. If `{name}` calls it, this may come from there."
        return replace(result, message=f"{result.message}\n\n{caution}")

    def _wrong_helper(
        self, workspace: Workspace, result: Result, judge: Callable[[str, Exercise], Result]
    ) -> str:
        """The first helper that may be why the answer is not right, or ""."""
        if result.verdict in (Verdict.RIGHT, Verdict.UNANSWERED) or LIBRARY in result.mistakes:
            return ""
        written = (name for name in self.helpers if not workspace.read(name).unanswered)
        return next((name for name in written if judge(name, self.helpers[name]).credit < 1), "")

    def _waiting(self, name: str, workspace: Workspace, result: Result) -> str:
        """An answer that calls a blank helper seems blank itself."""
        if result.verdict is Verdict.UNANSWERED and not workspace.read(name).unanswered:
            for helper in self.helpers:
                if workspace.read(helper).unanswered:
                    return (
                        f"`{name}` stopped at a `raise NotImplementedError()`. If it calls "
                        f"`{helper}`, write that first: it has no answer yet."
                    )
        return ""
