"""Judging an answer that is a function: try it, diagnose it, and give credit with reasons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions.cases import Case, Trial
from mha_core.checks._engine.functions.definition import Definition
from mha_core.checks._engine.functions.diagnosis import Diagnosis, diagnose, needs_fixed_axes
from mha_core.checks._engine.functions.mistakes import FIXED_AXES, IN_PLACE
from mha_core.checks._engine.functions.showing import show_trial
from mha_core.checks._engine.replies import agree, as_array, refusal, scored, told
from mha_core.checks._engine.result import Mistake, Result, Verdict
from mha_core.checks._engine.workspace.protocol import Workspace

_IN_PLACE_COST = 0.25


def judge_function(
    exercise: Definition,
    name: str,
    workspace: Workspace,
    secret_cases: Callable[[str], Sequence[Case]],
) -> Result:
    """Judge on the secret cases for that name, or on the public ones if there are none."""
    attempt = _Attempt(exercise, name, workspace, secret_cases(name))
    trials = attempt.run()
    own = attempt.judge(trials)
    if own.verdict is Verdict.RIGHT:
        return own
    # After a hang, trying the helpers would cost the time limit again, so all are suspect.
    stopped = trials[-1].reply.stopped
    faulty = [
        helper
        for helper, its in exercise.helpers.items()
        if stopped or not _Attempt(its, helper, workspace, secret_cases(helper)).passes()
    ]
    if not faulty:
        return own
    # The answer may make up for one helper's fault itself, so that mending it would do harm.
    fewer = (some for count in range(1, len(faulty)) for some in combinations(faulty, count))
    enough = (some for some in fewer if not stopped and replace(attempt, mend=some).passes())
    attempt = replace(attempt, mend=next(enough, faulty))
    mended = attempt.judge(attempt.run())
    if mended == own or _rank(mended) < _rank(own):
        return own
    note = (
        f"`{name}` calls an earlier answer of yours that is not right yet. One slip costs once, "
        "so it was judged with a right version in that one's place."
    )
    return replace(mended, message=f"{mended.message}\n\n{note}")


def _rank(result: Result) -> tuple[float, bool]:
    return result.credit, result.verdict is not Verdict.MALFORMED


@dataclass(frozen=True)
class _Attempt:
    exercise: Definition
    name: str
    workspace: Workspace
    secret_cases: Sequence[Case]
    mend: Sequence[str] = ()

    def passes(self) -> bool:
        cases = self.secret_cases or self.exercise.cases()
        return all(self._is_clean(self._try(case, public=False)) for case in cases)

    def run(self) -> list[Trial]:
        """The secret cases, and then the public ones if there is something to show."""
        trials: list[Trial] = []
        for public in (False, True):
            for case in self.exercise.cases() if public else self.secret_cases:
                trials.append(self._try(case, public))
                if self._refusal(trials):
                    return trials
            if trials and all(map(self._is_clean, trials)):
                break
        failing = {t.case.group for t in trials if not t.passed and not t.case.after}
        return [trial for trial in trials if failing.isdisjoint(trial.case.after)]

    def judge(self, trials: list[Trial]) -> Result:
        if refused := self._refusal(trials):
            return refused
        if not all(map(self._is_clean, trials)):
            return self._explain(trials)
        groups = "; ".join(dict.fromkeys(trial.case.group for trial in trials))
        return scored(1, [f"Right in all {len(trials)} cases: {groups}."])

    def _refusal(self, trials: list[Trial]) -> Result | None:
        reply = trials[-1].reply
        if reply.unanswered and len(trials) > 1:
            return None  # A branch left unwritten fails its own cases only.
        return refusal(self.name, reply, self.exercise.allowed)

    def _is_clean(self, trial: Trial) -> bool:
        return trial.passed and not self._changed(trial) and not self._refusal([trial])

    def _try(self, case: Case, public: bool) -> Trial:
        reply = self.workspace.call(self.name, case.args, case.kwargs, self.mend)
        value, parts = reply.value, self.exercise.returns
        if isinstance(value, dict) and parts and value.keys() == set(parts):
            value = [value[part] for part in parts]
        actual = None if reply.error else as_array(value)
        expected = self.exercise.expected(case)
        return Trial(case, public, reply, actual, expected, agree(actual, expected, case.tolerance))

    def _probe(self, case: Case) -> Array | None:
        return as_array(self.workspace.call(self.name, case.args, case.kwargs, self.mend).value)

    def _changed(self, trial: Trial) -> list[str]:
        changed = trial.reply.changed_arguments
        return [name for index, name in enumerate(self.exercise.parameters) if index in changed]

    def _explain(self, trials: list[Trial]) -> Result:
        failed = [trial for trial in trials if not trial.passed]
        if all(trial.actual is None for trial in trials):
            message = f"`{self.name}` gives no usable result.\n\n{self._show(failed)}"
            return Result(Verdict.MALFORMED, 0.0, message)

        found = diagnose(self.exercise, trials, self._probe) if failed else Diagnosis()
        explained = [trial for trial in failed if trial in found.explained]
        rest = [trial for trial in failed if trial not in found.explained]
        mistakes = list(found.mistakes)
        paragraphs = [*map(told, mistakes), _either(found.suspects)]
        if explained:
            usable = [trial for trial in explained if not trial.reply.error]
            paragraphs.append(self._show(usable or explained, explained=True))
        if rest and needs_fixed_axes(trials, rest):
            mistakes.append(FIXED_AXES)
            paragraphs += [told(FIXED_AXES), self._show(rest)]
        elif rest:
            unknown = f"`{self.name}` is not right, and matches none of the known mistakes."
            also = "Another case fails too, perhaps for another reason."
            paragraphs += [also if explained else unknown, self._show(rest)]

        credit, reason = _credit(trials, found, self.exercise.slip_credit)
        if changed := dict.fromkeys(name for trial in trials for name in self._changed(trial)):
            mistakes.append(IN_PLACE)
            names = " and ".join(f"`{name}`" for name in changed)
            paragraphs += [told(IN_PLACE), f"After the call, {names} had changed."]
            reason += " Changing an input costs a quarter of the credit." if credit else ""
            credit *= 1 - _IN_PLACE_COST
        return scored(credit, [*paragraphs, reason], mistakes)

    def _show(self, failed: list[Trial], explained: bool = False) -> str:
        # The plainest kind of input comes first, and within it the smallest case.
        shown = [trial for trial in failed if trial.public] or failed
        plainest = [trial for trial in shown if trial.case.group == shown[0].case.group]
        trial = min(plainest, key=lambda trial: trial.size)
        recipe = ""
        if trial.public:
            number = self.exercise.cases().index(trial.case) + 1
            options = "".join(f", {key}={value!r}" for key, value in trial.case.kwargs.items())
            recipe = f'{self.name}(*example("{self.name}", {number}){options})'
        # Numbers that no known mistake accounts for may be a secret input that the answer kept.
        quote = explained or not self.secret_cases
        text = show_trial(self.name, self.exercise.parameters, trial, recipe, quote)
        if trial.public and trial.actual is not None and trial.actual.shape == trial.expected.shape:
            with np.errstate(all="ignore"):
                remark = self.exercise.remark(trial.actual)
            return f"{remark} {text}".lstrip()
        return text


def _either(suspects: Sequence[Mistake]) -> str:
    if not suspects:
        return ""
    opening = "The results fit more than one known mistake, and do not show which you made."
    return "\n\n".join([opening, *(told(mistake, "Possibly") for mistake in suspects)])


def _credit(trials: list[Trial], found: Diagnosis, slip_credit: float) -> tuple[float, str]:
    """An equal share for each kind of input, or more if one slip is what spoils them."""
    groups = dict.fromkeys(trial.case.group for trial in trials)
    failing = dict.fromkeys(trial.case.group for trial in trials if not trial.passed)
    passing = [group for group in groups if group not in failing]
    sound = found.groups_but_for_one_slip
    if slip_credit * sound > len(passing):
        credit = slip_credit * sound / len(groups)
        if sound == len(groups):
            return credit, f"Credit: {credit:.0%}, because this one slip is all that is wrong."
        return credit, (
            f"Credit: {credit:.0%}. With one slip put right, {sound} of {len(groups)} kinds of "
            f"input would pass, and each of those earns {slip_credit:.0%} of its share."
        )
    credit = len(passing) / len(groups)
    if not failing:
        return credit, "The values are right in every case."
    if not passing:
        return credit, ""
    return credit, (
        f"Credit for {len(passing)} of {len(groups)} kinds of input.\n"
        f"Right: {'; '.join(passing)}.\nNot right: {'; '.join(failing)}."
    )
