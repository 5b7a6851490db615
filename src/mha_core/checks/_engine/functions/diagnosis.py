"""Finding the known mistakes that reproduce what a wrong function returned."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import combinations

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions.cases import Case, Fault, RareSlip, Slip, Trial
from mha_core.checks._engine.functions.specification import Specification
from mha_core.checks._engine.result import Mistake, close

Theory = tuple[Slip, ...]
_AT_ONCE = 2  # slips added for one group of cases


@dataclass(frozen=True)
class Diagnosis:
    """The known mistakes that account for an answer's failures."""

    mistakes: tuple[Mistake, ...] = ()  # singled out by the evidence
    suspects: tuple[Mistake, ...] = ()  # each fits, and nothing tells them apart
    explained: tuple[Trial, ...] = ()
    groups_but_for_one_slip: int = 0  # how many would pass if one slip were put right
    credit_left: float = 0  # by a rule's faults, if they all have one cause
    # For each mistake and suspect, the failures that would have gone otherwise without it.
    shown_by: Mapping[Mistake, Sequence[Trial]] = field(default_factory=dict)


def diagnose(
    exercise: Specification, trials: Sequence[Trial], run: Callable[[Case], Array | None]
) -> Diagnosis:
    """Find the fewest slips that reproduce the results, taking one group of cases at a time.

    A set of slips is called a theory. A mistake is named only if every theory that fits holds it.
    """
    theories: list[Theory] = [()]
    evidence: list[Trial] = []
    pool: list[Slip] = []
    for group in dict.fromkeys(trial.case.group for trial in trials):
        pool += exercise.slips.get(group, ())
        new = [t for t in trials if t.case.group == group and _is_evidence(t)]
        new.sort(key=lambda trial: (trial.passed, not trial.public))
        if not new:
            continue
        extended = _extend(exercise, theories, pool, [*new, *evidence])
        if extended:
            theories, evidence = extended, evidence + new
        elif not evidence:
            break
        pool = []

    if not theories[0]:
        return Diagnosis()
    if len({frozenset(_mistakes(theory)) for theory in theories}) > 1:
        theories = _break_tie(exercise, theories, run) or theories
    every = dict.fromkeys(mistake for theory in theories for mistake in _mistakes(theory))
    certain = [m for m in every if all(m in _mistakes(theory) for theory in theories)]
    explained = [t for t in trials if any(_fits(exercise, theory, t) for theory in theories)]
    suspects = [mistake for mistake in every if mistake not in certain]
    sound = max(_sound_groups(exercise, slip, trials) for theory in theories for slip in theory)
    failed = [trial for trial in explained if not trial.passed]
    shown_by = {m: _showing(exercise, theories, {m}, failed) for m in certain}
    shown_by |= dict.fromkeys(suspects, _showing(exercise, theories, suspects, failed))
    return Diagnosis(tuple(certain), tuple(suspects), tuple(explained), sound, shown_by=shown_by)


def _showing(
    exercise: Specification,
    theories: Sequence[Theory],
    mistakes: Collection[Mistake],
    failed: Sequence[Trial],
) -> list[Trial]:
    """Return the failures that no theory accounts for once these mistakes are taken out of it."""
    without = [
        tuple(slip for slip in theory if not any(m in mistakes for m in slip.mistakes))
        for theory in theories
    ]
    showing = [t for t in failed if not any(_fits(exercise, theory, t) for theory in without)]
    return showing or list(failed)


def diagnose_faults(trials: Sequence[Trial]) -> Diagnosis:
    """Return the credit that a rule's faults leave. They leave none if their causes differ."""
    faults = [trial.fault for trial in trials if trial.fault]
    if faults and (common_mistakes(faults) or not any(fault.fits for fault in faults)):
        return Diagnosis(credit_left=min(fault.credit for fault in faults))
    return Diagnosis()


def common_mistakes(faults: Sequence[Fault]) -> list[Mistake]:
    """Return the mistakes that would cause every one of these faults."""
    return [m for m in faults[0].fits if all(m in fault.fits for fault in faults)]


def needs_fixed_axes(trials: Sequence[Trial], unexplained: Sequence[Trial]) -> bool:
    """Return whether the answer always raises for some numbers of axes, and never for others."""
    raising = {np.ndim(trial.case.args[0]) for trial in unexplained}
    working = {np.ndim(trial.case.args[0]) for trial in trials if not trial.reply.error}
    all_raise = all(trial.reply.error for trial in unexplained)
    return all_raise and bool(working) and working.isdisjoint(raising)


def _sound_groups(exercise: Specification, slip: Slip, trials: Sequence[Trial]) -> int:
    """Return how many groups of cases would pass if this slip were put right."""
    if len(slip.mistakes) > 1 or slip.fundamental:
        return 0
    spoilt = {t.case.group for t in trials if not t.passed and not _fits(exercise, (slip,), t)}
    return len({trial.case.group for trial in trials} - spoilt)


def _is_evidence(trial: Trial) -> bool:
    # Where NumPy gives inf or NaN, plain Python raises.
    return trial.actual is not None or trial.reply.error.startswith(("Overflow", "ZeroDivision"))


def _mistakes(theory: Theory) -> list[Mistake]:
    return [mistake for slip in theory for mistake in slip.mistakes]


def _extend(
    exercise: Specification, theories: list[Theory], pool: list[Slip], trials: list[Trial]
) -> list[Theory]:
    """Return the theories that fit the trials once the fewest slips from `pool` are added."""
    for count in range(_AT_ONCE + 1):
        slips = [slip for slip in pool if count == 1 or not isinstance(slip, RareSlip)]
        wider = ((*theory, *more) for theory in theories for more in combinations(slips, count))
        fitting = [
            theory
            for theory in wider
            if _is_consistent(theory) and all(_fits(exercise, theory, t) for t in trials)
        ]
        if fitting:
            fewest = min(len(_mistakes(theory)) for theory in fitting)
            return [theory for theory in fitting if len(_mistakes(theory)) == fewest]
    return []


def _is_consistent(theory: Theory) -> bool:
    """Return whether no two of the slips replace the same step."""
    steps = [step for slip in theory for step in slip.steps]
    return len(steps) == len(set(steps))


# Nearly every theory falls at the first public case, which is the same for a whole class.
@lru_cache(maxsize=4096)
def remembered(exercise: Specification, theory: Theory, case: Case) -> Array | None:
    return exercise.predicted(theory, case)


def _fits(exercise: Specification, theory: Theory, trial: Trial) -> bool:
    """Return whether an answer with these slips would have given this trial's result."""
    if not theory:
        return trial.passed
    predict = partial(remembered, exercise) if trial.public else exercise.predicted
    predicted, actual = predict(theory, trial.case), trial.actual
    if predicted is None:
        return actual is None
    broken = ~np.isfinite(predicted)
    if trial.reply.error.startswith("Overflow"):
        return exercise.predicted(theory, trial.case, overflow="raise") is None
    if actual is None:
        return _is_evidence(trial) and bool(broken.any())
    if actual.shape != predicted.shape:
        return False
    if not broken.any():
        return bool(close(actual, predicted, trial.case.tolerance).all())
    if (np.isinf(predicted) & (actual != predicted)).any():
        return False
    # Code meets 0/0 in many ways, so such a row need only be wrong. The other rows must match.
    rows = broken.any(axis=-1) if broken.ndim else broken
    if actual.shape != trial.expected.shape or rows.all():
        return bool(np.array_equal(np.isfinite(actual), ~broken))
    # But an exp out of range leaves inf, NaN or a row of zeros, which clipping does not.
    blames_exp = any(slip.overflows for slip in theory)
    if blames_exp and np.isfinite(actual).all() and actual[rows].any(axis=-1).all():
        return False
    right = close(actual, trial.expected, trial.case.tolerance).all(axis=-1)
    matching = close(actual, predicted, trial.case.tolerance).all(axis=-1)
    return bool(np.where(rows, ~right, matching).all())


def _break_tie(
    exercise: Specification, theories: list[Theory], run: Callable[[Case], Array | None]
) -> list[Theory]:
    """Return the theories that put NaN where the answer does, on inputs that hold an infinity."""
    for case in exercise.tiebreakers():
        actual = run(case)
        if actual is None:
            return []
        theories = [
            theory
            for theory in theories
            if (predicted := exercise.predicted(theory, case)) is not None
            and np.array_equal(np.isfinite(predicted), np.isfinite(actual))
        ]
    return theories
