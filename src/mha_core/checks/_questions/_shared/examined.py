"""Exercises that verify a property of an answer's results, one case at a time."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mha_core._validation import Array
from mha_core.checks import Case, Mistake
from mha_core.checks._engine.exercise import Property
from mha_core.checks._engine.functions.errors import kind_of_error
from mha_core.checks._engine.functions.mistakes import NO_RESULT, VISIBLE_ONLY, WRONG_SHAPE
from mha_core.checks._engine.replies import agree, as_array, kind_of, refusal, scored, short, told
from mha_core.checks._engine.result import Result, Verdict
from mha_core.checks._engine.workspace.protocol import Reply, Workspace

Call = Callable[..., Any]  # calls the answer, and gives its result
SLIP_CREDIT = 0.5


class Fault(Exception):
    """What an examination found. `fits` are the known mistakes that would each cause it.

    `yours` quotes the answer, which may have kept a secret input. Graded feedback leaves it out.
    """

    def __init__(
        self,
        detail: str,
        *fits: Mistake,
        credit: float = 0,
        malformed: bool = False,
        yours: str = "",
    ) -> None:
        self.detail, self.fits, self.credit, self.malformed = detail, fits, credit, malformed
        self.yours = yours


class _Refused(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


def items(value: Any, *names: str) -> Sequence[Any]:
    """The entries of a result that must be a tuple of these."""
    if isinstance(value, list | tuple) and len(value) == len(names):
        return value
    detail = f"It must return ({', '.join(names)}), but returned {kind_of(value, quote=False)}."
    raise Fault(detail, *[NO_RESULT] * (value is None), malformed=True)


def array(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    numbers = as_array(value)
    if numbers is not None and numbers.shape == shape:
        return numbers
    kind = kind_of(numbers if numbers is not None and numbers.ndim else value, quote=False)
    wanted = f"have shape {shape}" if shape else "be a single number"
    fits = [NO_RESULT] if value is None else [WRONG_SHAPE] * (numbers is not None)
    raise Fault(f"{name} must {wanted}, but is {kind}.", *fits, malformed=True)


def explained(
    detail: str,
    actual: Array,
    theories: Iterable[tuple[Mistake, Array]],
    tolerance: float,
    fundamental: Collection[Mistake] = (),
    yours: str = "",
) -> Fault:
    """The fault of a wrong result, with the mistakes that predict it."""
    fits = dict.fromkeys(m for m, predicted in theories if agree(actual, predicted, tolerance))
    is_slip = fits and not any(mistake in fundamental for mistake in fits)
    return Fault(detail, *fits, credit=SLIP_CREDIT if is_slip else 0, yours=yours)


@dataclass(frozen=True, kw_only=True)
class Examination:
    """Each group of cases earns an equal share, or all earn what their one kind of fault leaves."""

    examine: Callable[[Call, Any], None]  # raises the Fault of a case
    examples: Callable[[], Sequence[Case]]
    allowed: Collection[str]
    through: str = ""  # the notebook's function that calls an answer whose arguments are no data
    recipe: str = 'To try this call yourself: `{call}(*example("{name}", {number}))`'

    @property
    def exercise(self) -> Property:
        return Property(self._judge, self.examples)

    def _judge(self, name: str, workspace: Workspace, secret_cases: Sequence[Case]) -> Result:
        cases = secret_cases or self.examples()
        groups = dict.fromkeys(case.group for case in cases)
        try:
            faults = self._faults(name, workspace, cases)
            if not faults:
                every = "both" if len(cases) == 2 else f"all {len(cases)}"
                return scored(1, [f"Right in {every} cases: {'; '.join(groups)}."])
            shown = self._faults(name, workspace, self.examples()) if secret_cases else faults
        except _Refused as refused:
            return refused.result

        failing = dict.fromkeys(case.group for case in faults)
        passing = [group for group in groups if group not in failing]
        credit, reason = len(passing) / len(groups), ""
        if passing:
            reason = f"Right: {'; '.join(passing)}.\nNot right: {'; '.join(failing)}."
        if _common(faults.values()):
            credit = max(credit, min(fault.credit for fault in faults.values()))
        paragraphs, mistakes = self._account(name, shown, quote=not secret_cases)
        result = scored(
            credit,
            [*paragraphs, f"Credit: {credit:.0%}. {reason}".strip() * (credit > 0)],
            mistakes,
        )
        if not credit and all(fault.malformed for fault in faults.values()):
            return replace(result, verdict=Verdict.MALFORMED)
        return result

    def _faults(self, name: str, workspace: Workspace, cases: Sequence[Case]) -> dict[Case, Fault]:
        def call(*args: Any) -> Any:
            reply = self._reply(name, workspace, args)
            if refused := refusal(name, reply, self.allowed):
                raise _Refused(refused)
            if reply.error:
                kind = kind_of_error(reply.error)
                raise Fault(
                    f"It raised {short(reply.error)}", *filter(None, [kind]), malformed=True
                )
            return reply.value

        faults = {}
        for case in cases:
            try:
                with np.errstate(all="ignore"):
                    self.examine(call, case)
            except Fault as fault:
                faults[case] = fault
        return faults

    def _reply(self, name: str, workspace: Workspace, args: Sequence[Any]) -> Reply:
        reply = workspace.call(self.through or name, args)
        if not self.through or not (reply.unanswered or reply.error.startswith("NameError")):
            return reply
        if (own := workspace.read(name)).unanswered:
            return own
        if workspace.read(self.through).unanswered:
            absence = f"This check needs `{self.through}`. Run the cell above that defines it."
            return replace(reply, absence=absence)
        return replace(reply, absence="")

    def _account(
        self, name: str, faults: dict[Case, Fault], quote: bool
    ) -> tuple[list[str], list[Mistake]]:
        """The first visible case that fails, and the first that shows each other mistake."""
        if not faults:
            return [told(VISIBLE_ONLY)], [VISIBLE_ONLY]
        common = _common(faults.values())
        firsts: dict[Mistake | None, Case] = {}
        for case, fault in faults.items():
            fits = common or fault.fits
            if len(fits) == 1 or not firsts:
                firsts.setdefault(fits[0] if len(fits) == 1 else None, case)
        paragraphs = []
        for mistake, case in firsts.items():
            number = self.examples().index(case) + 1
            detail = f"{faults[case].detail} {faults[case].yours * quote}".strip()
            paragraphs += [
                told(mistake) if mistake else "",
                f"Case {number} ({case.group}): {detail}",
                self.recipe.format(call=self.through or name, name=name, number=number),
            ]
        return paragraphs, list(filter(None, firsts))


def _common(faults: Collection[Fault]) -> list[Mistake]:
    """The mistakes that would cause every one of these."""
    return [m for m in next(iter(faults)).fits if all(m in fault.fits for fault in faults)]
