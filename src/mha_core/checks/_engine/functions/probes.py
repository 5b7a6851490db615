"""Probes, which describe a wrong answer that no known mistake explains.

A probe looks at the evidence, may call the answer again, and returns a finding or None. It says
only what it saw.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from math import prod
from typing import Any

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions import mistakes
from mha_core.checks._engine.functions.cases import (
    Case,
    Comparison,
    Trial,
    nudged,
    nudges,
    with_arguments,
)
from mha_core.checks._engine.functions.mistakes import kind_of_error
from mha_core.checks._engine.functions.specification import Evidence, Finding, Probe
from mha_core.checks._engine.result import Mistake, agree, close

_SAME = 1e-9
_ENOUGH = 3  # distinct numbers: a constant can be fitted to fewer by chance
_MOST_ALIKE = 4  # arguments of one shape, whose orders are all tried
_Rewiring = dict[int, tuple[int, bool]]  # for a position, the argument used, and if transposed


def findings(evidence: Evidence) -> list[Finding]:
    """Return one finding that accounts for the results, or a general one and the exercise's own."""
    with np.errstate(all="ignore"):
        if any(not trial.passed and trial not in evidence.failed for trial in evidence.trials):
            # A known mistake is at work too, so only what the answer does by itself is evidence.
            return [found] if (found := _first((_sees_future, batch_mixed), evidence)) else []
        if all(trial.case.module and "gradient" in trial.case.module for trial in evidence.failed):
            return [_not_finite(evidence) or Finding(mistakes.NO_GRADIENT)]
        if found := _first(_ACCOUNTS, evidence):
            return [replace(found, case=found.case or evidence.results[0][0])]
        own = _first(evidence.exercise.probes, evidence)
        if own and own.complete:
            return [own]
        return [found for found in (_first(_SYMPTOMS, evidence), own) if found]


def finding_in_numbers(evidence: Evidence, trial: Trial, numbers: Comparison) -> Finding | None:
    """Return what the numbers of a rule's fault show by themselves, with no further call."""
    actual, expected, tolerance, scaled = numbers
    alone = Trial(
        replace(trial.case, tolerance=tolerance), True, trial.reply, False, (), actual, expected
    )
    evidence = replace(evidence, trials=[alone], failed=[alone])
    with np.errstate(all="ignore"):
        found = _first(_OF_NUMBERS, evidence)
        if not found and scaled and (gain := _fitting_gain(scaled[1], actual, expected, tolerance)):
            return _scale_finding(scaled[0], "logits", gain, trial.case)
    return found


def only_in(mistake: Mistake, *groups: str) -> Probe:
    """Return a probe for an answer whose unexplained failures begin in one of these groups."""
    return lambda evidence: Finding(mistake) if evidence.failed[0].case.group in groups else None


def right_once(change: Callable[[Case], Case], mistake: Mistake) -> Probe:
    """Return a probe for an answer that is right once `change` has made the case easier."""

    def probe(evidence: Evidence) -> Finding | None:
        eased = (change(trial.case) for trial in evidence.plainest)
        right = (agree(evidence.run(c), evidence.exercise.expected(c), c.tolerance) for c in eased)
        return Finding(mistake) if all(right) else None

    return probe


def batch_mixed(evidence: Evidence) -> Finding | None:
    """Find that the first or the last item of a batch depends on the others."""
    exercise = evidence.exercise
    for case, actual, _ in evidence.results:
        batch = exercise.batch_of(case)
        for end in (0, -1) if prod(batch) > 1 else ():
            others = np.ones(batch, dtype=bool)
            others[item := (end,) * len(batch)] = False
            if _reaches(evidence, case, actual, changed=others, watched=item):
                detail = "One item's result changed when only the other items did."
                return Finding(mistakes.BATCH_MIXED, detail, case=case)
    return None


def _sees_future(evidence: Evidence) -> Finding | None:
    for case, actual, _ in evidence.results:
        if not evidence.exercise.is_causal(case) or actual.ndim < 2:
            continue
        for cut in sorted({1, actual.shape[-2] - 1} - {0, actual.shape[-2]}):
            if _reaches(evidence, case, actual, np.s_[..., cut:, :], np.s_[..., :cut, :]):
                detail = f"Changing only the tokens from {cut} on changed an earlier one's result."
                return Finding(mistakes.SEES_FUTURE, detail, case=case)
    return None


def _reaches(evidence: Evidence, case: Case, before: Array, changed: Any, watched: Any) -> bool:
    """Return whether changing that part of the batched arguments moves this part of the result."""
    arguments = {n: nudged(case.args[n], changed) for n in evidence.exercise.batched}
    after = evidence.run(with_arguments(case, arguments))
    if after is None or after.shape != before.shape:
        return False
    moved = ~close(after, before, max(case.tolerance, _SAME))
    return bool((moved & np.isfinite(before) & np.isfinite(after))[watched].any())


def _unrepeatable(evidence: Evidence) -> Finding | None:
    for trial in evidence.failed[:4]:
        if trial.actual is not None and (again := evidence.run(trial.case)) is not None:
            tolerance = max(trial.case.tolerance, _SAME)
            if again.shape != trial.actual.shape or not np.allclose(
                again, trial.actual, tolerance, tolerance, equal_nan=True
            ):
                return Finding(mistakes.UNREPEATABLE, complete=True, case=trial.case)
    return None


def _unused(evidence: Evidence) -> Finding | None:
    """Find an argument, or a part of one, that moves the right result but never the answer's."""
    exercise = evidence.exercise
    everywhere = [(t.case, t.actual) for t in evidence.trials if t.usable and t.actual is not None]
    here = [(case, actual) for case, actual, _ in evidence.results]
    if not here or not all(np.isfinite(actual).all() for _, actual in here):
        return None
    changes = {case: list(nudges(exercise.parameters, case)) for case, _ in everywhere}

    def is_idle(target: tuple[str, str], results: list[tuple[Case, Array]]) -> bool:
        tries = [
            (case, actual, number, nudge.case)
            for case, actual in results
            for number, nudge in enumerate(changes[case])
            if nudge[:2] == target and np.isfinite(actual).all()
        ]
        still = (agree(evidence.run(other), actual, _SAME) for _, actual, _, other in tries)
        return all(still) and any(exercise.matters(case, n, other) for case, _, n, other in tries)

    def showing(name: str, part: str, results: list[tuple[Case, Array]]) -> Case | None:
        """Return the first failure in which the argument matters, and equals no other one."""
        failed = {trial.case for trial in evidence.failed}
        cases = (
            case
            for case, _ in results
            if case in failed
            and any(
                nudge[:2] == (name, part) and exercise.matters(case, number, nudge.case)
                for number, nudge in enumerate(changes[case])
            )
        )
        return min(cases, key=lambda case: _has_twin(exercise.parameters, case, name), default=None)

    targets = dict.fromkeys(nudge[:2] for nudge in changes[here[0][0]])
    idle = [name for name, part in targets if not part and is_idle((name, ""), everywhere)]
    for name in idle:
        if case := showing(name, "", [*here, *everywhere]):
            names = (f"`{other}`" for other in idle if showing(other, "", [(case, here[0][1])]))
            detail = f"Changing {' or '.join(names)} changes the right result, but not yours."
            return Finding(mistakes.UNUSED, detail, case=case)
    for name, part in targets:
        if part and is_idle((name, part), here) and _is_sensitive(evidence):
            detail = f"Here, changing {part} of `{name}` changes the right result, but not yours."
            return Finding(mistakes.PART_UNUSED, detail, case=showing(name, part, here))
    return None


def _has_twin(parameters: Sequence[str], case: Case, name: str) -> bool:
    """Return whether another size equals this one, so that it could have been used in its place."""
    named = [*zip(parameters, case.args, strict=True), *case.kwargs.items()]
    sizes = {each: value for each, value in named if type(value) is int}
    return name in sizes and [*sizes.values()].count(sizes[name]) > 1


def _is_sensitive(evidence: Evidence) -> bool:
    """Return whether the slightest change to each array shows in the result.

    If it does not, rounding or an argmax may be hiding which entries the answer reads.
    """
    case, actual, _ = evidence.results[0]
    slight = (
        evidence.run(with_arguments(case, {position: 1.0001 * value}))
        for position, value in enumerate(case.args)
        if isinstance(value, np.ndarray) and value.dtype.kind == "f"
    )
    return all(result is not None and not agree(result, actual, _SAME) for result in slight)


def _not_finite(evidence: Evidence) -> Finding | None:
    broken = (case for case, actual, _ in evidence.results if not np.isfinite(actual).all())
    return next((Finding(mistakes.NOT_FINITE, case=case) for case in broken), None)


def _imprecise(evidence: Evidence) -> Finding | None:
    if evidence.results and all(
        case.tolerance > _SAME and np.abs(actual - expected).max() < 0.02 * np.abs(expected).max()
        for case, actual, expected in evidence.results
    ):
        return Finding(mistakes.IMPRECISE, case=evidence.results[0][0])
    return None


def _unusable(evidence: Evidence) -> Finding | None:
    """Find why the case that the message shows gives no result of the right shape."""
    trial = min(evidence.plainest, key=lambda trial: trial.size)
    if trial.usable or trial.reply.unanswered:
        return None
    if trial.reply.error:
        kind = kind_of_error(trial.reply.error)
        return Finding(kind) if kind else None
    if trial.reply.value is None:
        return Finding(mistakes.NO_RESULT)
    return None if trial.actual is None else Finding(mistakes.WRONG_SHAPE)


def _first(probes: Iterable[Probe], evidence: Evidence) -> Finding | None:
    found: Iterator[Finding | None] = (probe(evidence) for probe in probes)
    return next(filter(None, found), None)


def _constant_factor(evidence: Evidence) -> Finding | None:
    factor = _constant(evidence, lambda a, e: np.vdot(a, e) / np.vdot(e, e), np.multiply)
    if factor is None or abs(factor) < 1e-9:
        return None
    return Finding(mistakes.FACTOR, f"Yours is {factor:.4g} times the right result.", True)


def _constant_offset(evidence: Evidence) -> Finding | None:
    offset = _constant(evidence, lambda a, e: np.mean(a - e), np.add)
    if offset is None:
        return None
    return Finding(mistakes.OFFSET, f"Yours is the right result plus {offset:.4g}.", True)


def _constant(
    evidence: Evidence, fit: Callable[[Array, Array], float], apply: np.ufunc
) -> float | None:
    """Return the constant that fits the first case, if every case is fitted by some constant.

    It may differ between cases only if each has enough numbers to rule out chance.
    """
    if not evidence.results:
        return None
    cases, actual, expected = zip(*evidence.results, strict=True)
    tolerance = max(case.tolerance for case in cases) or 1e-12
    pooled = tuple(np.concatenate([a.ravel() for a in arrays]) for arrays in (actual, expected))
    for pairs in ([pooled], list(zip(actual, expected, strict=True))):
        constants = [fit(a, e) for a, e in pairs]
        if all(
            len(np.unique(e)) >= _ENOUGH and _matches(a, apply(e, constant), e, tolerance)
            for (a, e), constant in zip(pairs, constants, strict=True)
        ):
            return float(constants[0])
    return None


def _matches(actual: Array, fitted: Array | None, expected: Array, tolerance: float) -> bool:
    """Return whether the fit removes nearly all of the error, since a small one fits many ways."""
    if fitted is None or not agree(fitted, actual, tolerance):
        return False
    return bool(np.abs(fitted - actual).max() < np.abs(expected - actual).max() / 100)


def _row_factor(evidence: Evidence) -> Finding | None:
    wide = [result for result in evidence.results if result[2].ndim > 1 and result[2].shape[-1] > 2]
    for case, actual, expected in wide:
        factors = (actual * expected).sum(-1, keepdims=True) / (expected**2).sum(-1, keepdims=True)
        if not factors.all() or not _matches(actual, factors * expected, expected, case.tolerance):
            return None
    return Finding(mistakes.ROW_FACTOR, complete=True, case=wide[0][0]) if wide else None


def _rearranged(evidence: Evidence) -> Finding | None:
    if evidence.results and all(
        len(np.unique(expected)) >= _ENOUGH
        and agree(np.sort(actual, None), np.sort(expected, None), case.tolerance)
        for case, actual, expected in evidence.results
    ):
        return Finding(mistakes.REARRANGED, complete=True)
    return None


def _mixed_up_arguments(evidence: Evidence) -> Finding | None:
    """Find the simplest mix-up of the arguments that gives the results, if there is just one."""
    if sum(len(np.unique(actual)) for _, actual, _ in evidence.results) < 2 * _ENOUGH:
        return None
    exercise, args = evidence.exercise, evidence.results[-1][0].args
    fitting = [
        rewiring
        for rewiring in _rewirings(args)
        if all(
            _matches(actual, exercise.right(_rewired(case, rewiring)), expected, case.tolerance)
            for case, actual, expected in evidence.results
        )
    ]
    simplest = [rewiring for rewiring in fitting if len(rewiring) == min(map(len, fitting))]
    if len(simplest) != 1:
        return None
    names = exercise.parameters
    uses = " and ".join(
        f"`{names[used]}` " + ("transposed" if transposed else f"in place of `{names[place]}`")
        for place, (used, transposed) in simplest[0].items()
    )
    return Finding(mistakes.MIXED_UP, f"A right answer gives your results if it uses {uses}.", True)


def _rewirings(args: Sequence[object]) -> Iterator[_Rewiring]:
    shapes = {n: np.shape(a) for n, a in enumerate(args) if isinstance(a, np.ndarray | float)}
    for shape in dict.fromkeys(shapes.values()):
        alike = [n for n in shapes if shapes[n] == shape][:_MOST_ALIKE]
        for order in list(permutations(alike))[1:]:
            yield {n: (used, False) for n, used in zip(alike, order, strict=True) if n != used}
        for count in range(1, len(alike) + 1):
            for some in combinations(alike, count):
                yield from (
                    dict.fromkeys(some, (used, False)) for used in alike if used not in some
                )
                if len(shape) == 2 and shape[0] == shape[1]:
                    yield {n: (n, True) for n in some}


def _rewired(case: Case, rewiring: _Rewiring) -> Case:
    used = {n: np.transpose(case.args[m]) if t else case.args[m] for n, (m, t) in rewiring.items()}
    return with_arguments(case, used)


def scaled_argument(position: int, mistake: Mistake, what: str) -> Probe:
    """Return a probe for results that are right once this argument, and so `what`, is scaled."""

    def probe(evidence: Evidence) -> Finding | None:
        gains = []
        for case, actual, expected in evidence.results:

            def at(gain: float, case: Case = case) -> Array:
                scaled = with_arguments(case, {position: gain * case.args[position]})
                return evidence.exercise.expected(scaled)

            if not (gain := _fitting_gain(at, actual, expected, case.tolerance)):
                return None
            gains.append(gain)
        return _scale_finding(mistake, what, gains[0], evidence.results[0][0]) if gains else None

    return probe


def _scale_finding(mistake: Mistake, what: str, gain: float, case: Case) -> Finding:
    detail = f"Your results are those of {what} that are {gain:.3g} times the right ones."
    return Finding(mistake, detail, complete=True, case=case)


def _fitting_gain(
    at: Callable[[float], Array], actual: Array, expected: Array, tolerance: float
) -> float | None:
    gain = _best_gain(at, actual)
    return gain if abs(gain) >= 1e-3 and _matches(actual, at(gain), expected, tolerance) else None


def _best_gain(at: Callable[[float], Array], actual: Array) -> float:
    """Return the gain with the least squared error, by Gauss-Newton steps from the best start."""
    gain = min((-1, 0.1, 0.4, 1, 2.5, 6), key=lambda start: np.abs(at(start) - actual).sum())
    for _ in range(5):
        here = at(gain)
        slope = (at(gain + 1e-6) - here) / 1e-6
        step = np.vdot(slope, actual - here) / np.vdot(slope, slope)
        gain += float(np.clip(np.nan_to_num(step), -3, 3))
    return gain


# Each of these accounts for a wrong result as the right one with one thing changed.
_ACCOUNTS = (
    _unrepeatable,
    _constant_factor,
    _constant_offset,
    _mixed_up_arguments,
    _rearranged,
    _row_factor,
)
_OF_NUMBERS = (_not_finite, _constant_factor, _constant_offset, _rearranged, _row_factor)
# These only say what was seen.
_SYMPTOMS = (_unusable, _not_finite, _sees_future, batch_mixed, _unused, _imprecise)
