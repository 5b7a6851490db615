"""One slip costs once: an answer that fails is judged again with right helpers in place.

A helper is an earlier answer that this one may call. Where `mha_core` has the step ready-made, the
workspace runs that. Any other solution is secret, so the judge answers the helper's calls itself.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, zip_longest
from math import prod
from typing import Any

import numpy as np

from mha_core.checks._engine.functions.attempt import Attempt
from mha_core.checks._engine.functions.cases import Case
from mha_core.checks._engine.functions.judging import FunctionJudge
from mha_core.checks._engine.functions.mistakes import suggests_other_library
from mha_core.checks._engine.functions.specification import Specification
from mha_core.checks._engine.result import Result, Verdict, joined
from mha_core.checks._engine.workspace.protocol import NO_MEND, Calls, Mend, Reply, Workspace
from mha_core.checks._engine.workspace.tensors import ABOUT_FLOAT64

# The judge has no time or memory limit. This bounds what a call's arguments can broadcast to.
_MOST_NUMBERS = 4_000_000


def judge_with_helpers(
    exercise: Specification,
    name: str,
    workspace: Workspace,
    secret_cases: Callable[[str], Sequence[Case]],
) -> Result:
    """Return the better of the answer's results as it stands and with its wrong helpers mended.

    `secret_cases` gives the cases for an answer's name. Where it gives none, the public ones count.
    """
    attempt, helpers = Attempt(exercise, name, workspace, secret_cases(name)), exercise.helpers
    own = FunctionJudge.of(attempt)

    def judge(where: Workspace) -> FunctionJudge:
        return FunctionJudge.of(replace(attempt, workspace=where))

    def mended(names: Collection[str]) -> _MendedWorkspace:
        return _MendedWorkspace(workspace, {each: helpers[each] for each in names})

    def passes(names: Collection[str]) -> bool:
        return replace(own.attempt, workspace=mended(names)).passes()

    def helper_attempt(each: str, on_tensors: bool) -> Attempt:
        return Attempt(helpers[each], each, workspace, secret_cases(each), on_tensors=on_tensors)

    foreign: list[str] = []  # helpers that are right, but not with this answer's kind of numbers

    def faulty_helpers() -> Sequence[str]:
        if own.is_right() or not helpers:
            return []
        # After a hang, trying the helpers would cost the time limit again, so all are suspect.
        if own.was_stopped():
            return [each for each, helper in helpers.items() if _can_stand_in(helper)]
        # A stub is unanswered whatever its helpers are.
        if own.is_blank() and judge(every := mended(helpers)).is_blank() and not every.lacking:
            return []
        errors = " ".join(trial.reply.error for trial in own.trials)
        is_mismatched = suggests_other_library(errors) or bool(ABOUT_FLOAT64.search(errors))
        faulty = []
        for each, helper in helpers.items():
            failure = helper_attempt(each, on_tensors=False).first_failure()
            on_arrays = failure is None
            if on_arrays and not (is_mismatched if helper.tensors else own.attempt.on_tensors):
                continue
            # Tensors are slow, so they are tried only if arrays made something raise.
            raised = errors.strip() or own.attempt.on_tensors or (failure and failure.reply.error)
            if failure and not raised and _can_stand_in(helper):
                faulty.append(each)
                continue
            on_tensors = not helper.tensors and helper_attempt(each, on_tensors=True).passes()
            if not on_arrays and not on_tensors:
                faulty.append(each)
            elif on_arrays != on_tensors and _can_stand_in(helper):
                faulty.append(each)
                foreign.append(each)
        # The answer may make up for one helper's fault itself, so that mending it would do harm.
        fewer = (some for count in range(1, len(faulty)) for some in combinations(faulty, count))
        return next((some for some in fewer if passes(some)), faulty)

    if not (faulty := faulty_helpers()):
        return own.result()
    again = judge(with_stand_ins := mended(faulty))
    if with_stand_ins.lacking:
        return _cannot_tell(name, with_stand_ins.lacking)
    better = again.result()
    if not again.is_right():
        result = own.result()
        if unmended := with_stand_ins.unmended - set(foreign):
            best = better if better.credit > result.credit else result
            return _in_doubt(name, min(unmended), best)
        if better == result or _rank(again, better) < _rank(own, result):
            return result
        if set(faulty) <= set(foreign) and _rank(again, better) == _rank(own, result):
            return result
    if not (called := [each for each in faulty if each in with_stand_ins.stood_in]):
        return better
    names = " and ".join(f"`{each}`" for each in called)
    note = (
        f"`{name}` calls {names}, for which you have no right answer yet. One slip costs once, so "
        "it was judged with a right version of each earlier answer that it needs."
    )
    if set(called) <= set(foreign):
        note = (
            f"`{name}` and an earlier answer that it calls do not work together: one uses NumPy "
            "arrays and the other torch tensors, or one float32 and the other float64. That costs "
            "no points, but to run them you must make them agree."
        )
    return replace(better, message=joined(better.message, note))


def _rank(judge: FunctionJudge, result: Result) -> tuple[float, bool, float]:
    return result.credit, result.verdict is not Verdict.MALFORMED, judge.usable_share()


def _can_stand_in(helper: Specification) -> bool:
    return helper.is_public or helper.inputs is not None


def _broadcast_size(arrays: Sequence[Any]) -> int:
    """Return the most numbers that broadcasting all of them, or pairing any two, could give."""
    axes = zip_longest(*(array.shape[::-1] for array in arrays), fillvalue=1)
    sizes = sorted(prod(n or 1 for n in array.shape) for array in arrays)
    return max(prod(max(1, *lengths) for lengths in axes), prod(sizes[-2:]))


def _cannot_tell(name: str, helper: str) -> Result:
    message = (
        f"`{name}` calls `{helper}`, which does not pass its own check yet. So this check cannot "
        f"tell whether `{name}` is right. Finish `{helper}` first. If you cannot, the grader "
        f"judges `{name}` with a right `{helper}` in its place, so that one slip costs once."
    )
    return Result(Verdict.MALFORMED, 0.0, message)


def _in_doubt(name: str, helper: str, result: Result) -> Result:
    doubt = (
        f"`{name}` calls `{helper}` with other arguments than the question gives it, so no right "
        f"version could stand in. The fault may be in `{helper}` alone."
    )
    return replace(result, message=joined(result.message, doubt), doubt=doubt.replace("`", ""))


class _MendedWorkspace:
    """A workspace in which right versions stand in for these helpers."""

    def __init__(self, workspace: Workspace, helpers: Mapping[str, Specification]) -> None:
        self._workspace = workspace
        self._mend: Mend = {
            name: None if helper.is_public else partial(self._answer, name, helper)
            for name, helper in helpers.items()
        }
        self.lacking = ""  # a helper that was called, and whose solution is not at hand
        self.stood_in: set[str] = set()
        self.unmended: set[str] = set()  # helpers whose own version had to take a call

    def read(self, name: str) -> Reply:
        return self._workspace.read(name)

    def call(
        self,
        name: str,
        args: Sequence[Any],
        kwargs: Mapping[str, Any] | None = None,
        mend: Mend = NO_MEND,
    ) -> Reply:
        reply = self._workspace.call(name, args, kwargs, {**self._mend, **mend})
        self.stood_in |= {*reply.stood_in}
        self.unmended |= self._mend.keys() & reply.unmended
        return reply

    def expect(self, name: str, calls: Calls, mend: Mend = NO_MEND) -> None:
        self._workspace.expect(name, calls, {**self._mend, **mend})

    def _answer(self, name: str, helper: Specification, args: Sequence[Any]) -> Any:
        """Return the right result of one call. The student's code chose its arguments."""
        if not _can_stand_in(helper):
            self.lacking = name
            raise NotImplementedError  # which ends the call as a stub would
        try:
            arrays = [np.asarray(arg) for arg in args]
            if len(arrays) != len(helper.parameters):
                raise ValueError(f"it takes {', '.join(helper.parameters)}")
            if any(array.dtype.kind not in "biuf" for array in arrays):
                raise ValueError("they must be numbers or arrays of numbers")
            if _broadcast_size(arrays) > _MOST_NUMBERS:
                raise ValueError("they are far larger than those of the question")
            with np.errstate(all="ignore"):
                reference = helper.stand_in or helper.reference
                return reference(*(array if array.ndim else array.item() for array in arrays))
        except Exception as error:  # unfit arguments can fail in any way
            raise ValueError(f"{name} cannot work on these arguments: {error}") from None
