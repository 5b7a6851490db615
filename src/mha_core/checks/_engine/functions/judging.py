"""The one judge of functions. It diagnoses the trials, and gives credit with reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mha_core.checks._engine.functions.attempt import Attempt, Interface, expected_by
from mha_core.checks._engine.functions.cases import Trial
from mha_core.checks._engine.functions.diagnosis import (
    Diagnosis,
    common_mistakes,
    diagnose,
    diagnose_faults,
    needs_fixed_axes,
)
from mha_core.checks._engine.functions.mistakes import FIXED_AXES, IN_PLACE, VISIBLE_ONLY
from mha_core.checks._engine.functions.probes import batch_mixed, finding_in_numbers, findings
from mha_core.checks._engine.functions.showing import repeating, show_fault, show_trial
from mha_core.checks._engine.functions.specification import Evidence, Finding
from mha_core.checks._engine.result import (
    LIBRARY,
    Mistake,
    Result,
    Verdict,
    folded,
    joined,
    one_first,
    scored,
    short,
    told,
)

_IN_PLACE_COST = _INTERFACE_COST = 0.25
_COUNTS = ("no", "one", "two", "three", "four")


class Problem(NamedTuple):
    """One thing to fix, and the one trial that is its evidence."""

    title: str
    account: str
    trial: Trial | None = None
    mistake: Mistake | None = None
    explained: bool = False  # a known mistake gives the very numbers of that trial


@dataclass
class FunctionJudge:
    """Turns the trials of one attempt into a verdict, a credit and a message."""

    attempt: Attempt
    trials: list[Trial]

    @classmethod
    def of(cls, attempt: Attempt) -> Self:
        return cls(*attempt.in_its_library())

    def is_right(self) -> bool:
        return all(map(self.attempt.is_clean, self.trials))

    def is_blank(self) -> bool:
        return len(self.trials) == 1 and self.trials[0].reply.unanswered

    def was_stopped(self) -> bool:
        return self.trials[-1].reply.stopped

    def usable_share(self) -> float:
        return float(np.mean([trial.usable for trial in self.trials]))

    def result(self) -> Result:
        attempt, trials = self.attempt, self.trials
        if refused := attempt.refusal(trials):
            return refused
        if self.is_right():
            groups = "; ".join(dict.fromkeys(trial.case.group for trial in trials))
            count = len(trials)
            every = {1: "its one case", 2: "both cases"}.get(count, f"all {count} cases")
            printing = (t for t in trials if t.reply.trace and not t.reply.error)
            printed = (folded(f"What it printed ({t.case.group})", t.reply.trace) for t in printing)
            return scored(1, [f"Right in {every}: {groups}.", self._library(), next(printed, "")])

        found = self._diagnosis()
        credit, reason = self._credit(found)
        if narrow := self._behind_its_interface(found, credit):
            return narrow
        result = self._scored(credit, reason, self.problems(found))
        return replace(result, verdict=Verdict.MALFORMED) if self._is_malformed(credit) else result

    def _scored(
        self,
        credit: float,
        reason: str,
        problems: Sequence[Problem],
        behind: str = "",
        more: Sequence[Mistake] = (),
    ) -> Result:
        paragraphs = [
            self._account(problems),
            behind,
            self._library(),
            folded("How the credit is reckoned", reason),
        ]
        return scored(credit, paragraphs, [*(p.mistake for p in problems if p.mistake), *more])

    def _account(self, problems: Sequence[Problem]) -> str:
        """Return the first problem with its evidence, and the others folded away with theirs."""
        accounts = []
        for number, problem in enumerate(problems):
            shown = self._show(problem.trial, problem.explained) if problem.trial else ""
            if number and shown and problem.trial is problems[0].trial:
                shown = "The case above shows this too."
            accounts.append((problem.title, joined(problem.account, shown)))
        return one_first(accounts)

    def _library(self) -> str:
        if not self.attempt.on_tensors:
            return ""
        said = "It was checked on torch tensors, because it does not work on NumPy arrays."
        if self.is_right():
            return said
        return f"{said} There it raises {short(self.attempt.array_error)}"

    def _is_malformed(self, credit: float) -> bool:
        if self.attempt.exercise.rule:
            return not credit and not any(trial.usable for trial in self.trials if not trial.passed)
        return all(trial.actual is None for trial in self.trials)

    def _diagnosis(self) -> Diagnosis:
        trials = self.trials
        if self.attempt.exercise.rule:
            return diagnose_faults(trials)
        if all(trial.passed for trial in trials) or all(trial.actual is None for trial in trials):
            return Diagnosis()
        return diagnose(self.attempt.exercise, trials, self.attempt.probe)

    def _unexplained(self, found: Diagnosis) -> list[Trial]:
        return [trial for trial in self.trials if not trial.passed and trial not in found.explained]

    def _evidence(self, found: Diagnosis) -> Evidence:
        public = [trial for trial in self.trials if trial.public]
        failed = [trial for trial in self._unexplained(found) if trial.public]
        return Evidence(self.attempt.exercise, public, failed, self.attempt.probe)

    def _behind_its_interface(self, found: Diagnosis, credit: float) -> Result | None:
        """Return the result of an answer that does better when called as it expects, if it does."""
        attempt, evidence = self.attempt, self._evidence(found)
        exercise = attempt.exercise

        def run(interface: Interface) -> list[Trial]:
            return replace(attempt, interface=interface, secret_cases=()).run()

        # Sequences that are mixed come right one at a time, but that is no matter of interface.
        if exercise.rule or not evidence.failed or batch_mixed(evidence):
            return None
        interface = expected_by(exercise, evidence.trials, evidence.failed, run)
        if interface == attempt.interface:
            return None
        suited = replace(attempt, interface=interface)
        inner = FunctionJudge.of(suited)
        if refused := suited.refusal(inner.trials):
            return refused if LIBRARY in refused.mistakes else None

        problems = [self._narrowness(f, interface, evidence) for f in interface.findings(exercise)]
        behind = "Called in the way that it expects, it is right in every case."
        others, share = list[Problem](), 1.0
        if not inner.is_right():
            diagnosis = inner._diagnosis()
            others, share = inner.problems(diagnosis), inner._credit(diagnosis)[0]
            title = "Also: called in the way that it expects, it is still not right"
            behind = folded(title, inner._account(others))
        # Never more than the least of mathematical slips costs: one kind of input.
        cost = min(_INTERFACE_COST, 1 / len({trial.case.group for trial in self.trials}))
        earned = share * (1 - cost) * exercise.has_partial_credit
        reason = f"Credit: {earned:.0%}. A narrower interface than was asked for costs {cost:.0%}."
        if earned <= credit:
            earned, reason = self._credit(found)
        return self._scored(
            earned, reason, problems, behind, [p.mistake for p in others if p.mistake]
        )

    def _narrowness(self, finding: Finding, interface: Interface, evidence: Evidence) -> Problem:
        """Return a finding about the interface, with a case that fails because of it."""
        if finding.mistake is not FIXED_AXES:
            return _problem(
                finding, [t for t in evidence.failed if not t.reply.error] or evidence.failed
            )

        def axes(trial: Trial) -> int:
            return len(self.attempt.exercise.batch_of(trial.case))

        failed = [t for t in evidence.failed if axes(t) != interface.batch_axes] or evidence.failed
        right = {*map(axes, evidence.trials)} - {*map(axes, evidence.failed)}
        if right - {interface.batch_axes}:  # so it is not written for that one number only
            detail = (
                f"Yours is right with {_axes(right)}, but fails with {_axes({*map(axes, failed)})}."
            )
            finding = replace(finding, detail=detail)
        return _problem(finding, failed)

    def problems(self, found: Diagnosis) -> list[Problem]:
        """Return what is wrong, with the thing to fix first at the front."""
        problems = self._faults() if self.attempt.exercise.rule else self._differences(found)
        if changed := dict.fromkeys(name for trial in self.trials for name in trial.changed):
            detail = f"After the call, {' and '.join(changed)} had changed."
            problems.append(_problem(Finding(IN_PLACE, detail), ()))
        return problems

    def _faults(self) -> list[Problem]:
        """Return the problems of an answer that breaks a rule: one for each mistake that shows."""
        faults = {trial: trial.fault for trial in self.trials if trial.public and trial.fault}
        if not faults:
            is_wrong = not all(trial.passed for trial in self.trials)
            return [_problem(Finding(VISIBLE_ONLY), ())] * is_wrong
        common = common_mistakes([*faults.values()])
        named: dict[Mistake, Problem] = {}
        for trial, fault in faults.items():
            fits = fault.fits if fault.together else common or fault.fits
            for mistake in fits if fault.together or len(fits) == 1 else ():
                named.setdefault(mistake, _problem(Finding(mistake), [trial]))
        trial, fault = next(iter(faults.items()))
        # A mistake that fits the first failure too is all there is to say of it.
        if any(mistake in named for mistake in fault.fits):
            return [*named.values()]
        evidence = self._evidence(Diagnosis())
        finding = fault.numbers and finding_in_numbers(evidence, trial, fault.numbers)
        if finding and not named:
            return [_problem(finding, [trial])]
        return [*named.values(), Problem("Another case fails", "", trial)]

    def _differences(self, found: Diagnosis) -> list[Problem]:
        """Return the problems of an answer whose results differ from the reference's."""

        def evidence(mistake: Mistake) -> Trial:
            trials = found.shown_by[mistake]
            return _plainest([trial for trial in trials if not trial.reply.error] or trials)

        problems = [Problem(m.title, told(m), evidence(m), m, True) for m in found.mistakes]
        if suspects := found.suspects:
            title = "One of several known mistakes"
            problems.append(
                Problem(title, _either(suspects), evidence(suspects[0]), explained=True)
            )
        if not (rest := self._unexplained(found)):
            return problems
        seen = self._findings(found)
        first = next((finding.case for finding in seen if finding.case), None)
        same = [t for t in rest if t.case is first and t.case.group == _plainest(rest).case.group]
        for finding in seen:
            own = [trial for trial in rest if trial.case is finding.case]
            problems.append(_problem(finding, own or same or rest))
        if not seen:
            account = f"`{self.attempt.name}` is not right, and matches none of the known mistakes."
            if problems:
                account = "This case fails too, perhaps for another reason."
            elif all(trial.actual is None for trial in self.trials):
                account = f"`{self.attempt.name}` gives no usable result."
            problems.append(Problem("Another case fails", account, _plainest(rest)))
        return problems

    def _findings(self, found: Diagnosis) -> list[Finding]:
        evidence, unexplained = self._evidence(found), self._unexplained(found)
        if not evidence.exercise.batched and needs_fixed_axes(self.trials, unexplained):
            return [Finding(FIXED_AXES)]
        if evidence.failed:
            return findings(evidence)
        return [Finding(VISIBLE_ONLY)] if all(trial.passed for trial in evidence.trials) else []

    def _credit(self, found: Diagnosis) -> tuple[float, str]:
        credit, reason = _shares(self.trials, found, self.attempt.exercise.slip_credit)
        if credit and any(trial.changed for trial in self.trials):
            reason += " Changing an input costs a quarter of the credit."
            credit *= 1 - _IN_PLACE_COST
        return credit, reason

    def _show(self, trial: Trial, explained: bool) -> str:
        attempt = self.attempt
        exercise, name = attempt.exercise, attempt.name
        number = exercise.cases().index(trial.case) + 1 if trial.public else 0
        # Numbers that no known mistake accounts for may be a secret input that the answer kept.
        quote = explained or not attempt.secret_cases or trial.reply.trace is not None
        if exercise.rule:
            return show_fault(name, exercise.rule, trial, number, quote, attempt.on_tensors)
        recipe = repeating(name, exercise, trial.case, number, attempt.on_tensors) if number else ""
        text = show_trial(name, exercise, trial, recipe, quote)
        if trial.public and trial.actual is not None and trial.usable:
            with np.errstate(all="ignore"):
                return f"{exercise.remark(trial.actual)} {text}".lstrip()
        return text


def _plainest(failed: Sequence[Trial]) -> Trial:
    """Return the failure to show: a visible one, of the plainest kind, and then the smallest."""
    shown = [trial for trial in failed if trial.public] or failed
    alike = (trial for trial in shown if trial.case.group == shown[0].case.group)
    return min(alike, key=lambda trial: trial.size)


def _problem(finding: Finding, showing: Sequence[Trial]) -> Problem:
    mistake = finding.mistake
    account = told(replace(mistake, explanation=f"{finding.detail} {mistake.explanation}".lstrip()))
    return Problem(mistake.title, account, _plainest(showing) if showing else None, mistake)


def _axes(counts: set[int]) -> str:
    if counts == {0}:
        return "none"
    *others, last = (_COUNTS[n] if n < len(_COUNTS) else str(n) for n in sorted(counts))
    numbers = f"{', '.join(others)} or {last}" if others else last
    return f"{numbers} batch {'axis' if max(counts) < 2 else 'axes'}"


def _either(suspects: Sequence[Mistake]) -> str:
    opening = "The results fit more than one known mistake, and do not show which you made."
    return "\n\n".join([opening, *(told(mistake, "Possibly") for mistake in suspects)])


def _shares(trials: list[Trial], found: Diagnosis, slip_credit: float) -> tuple[float, str]:
    """Return the credit and its reason.

    Each group of cases that passes earns an equal share. If one slip is all that spoils the others,
    the credit for that slip is given where it is more.
    """
    groups = dict.fromkeys(trial.case.group for trial in trials)
    spoilt = {trial.case.group for trial in trials if not trial.passed}
    failing = [group for group in groups if group in spoilt]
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
    if found.credit_left > credit:
        return found.credit_left, f"Credit: {found.credit_left:.0%}."
    if not failing:
        return credit, "The values are right in every case."
    if not passing:
        return credit, ""
    return credit, (
        f"Credit for {len(passing)} of {len(groups)} kinds of input.\n"
        f"Right: {'; '.join(passing)}.\nNot right: {'; '.join(failing)}."
    )
