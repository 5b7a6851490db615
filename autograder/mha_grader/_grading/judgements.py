"""Decide which judgement of a code answer counts, and whether a person must look at it.

A doubt never changes a score.
"""

import ast
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mha_core._interface.checks import Result, Verdict, from_json
from mha_grader._grading.bindings import assigned, bound_names, has_def, overwrites_with_result
from mha_grader._grading.cells import WorkCell
from mha_grader._grading.reading import Receipt
from mha_grader._grading.work import Work
from mha_grader._sandbox.workspace import CellRun

_NOISE = 1e-6  # two machines' floating point may differ by this much
_UNDEFINED = re.compile(r"\bNameError: name '(\w{1,60})' is not defined")
_SETS_ANY_NAME = re.compile(r"import +\*|%run\b|%load\b|\bexec\(")


@dataclass(frozen=True)
class DefiningStatement:
    """The statement that last set an answer's name."""

    cell: WorkCell
    statement: int


@dataclass(frozen=True, eq=False)
class Judgement:
    """What the grader found when it judged an answer at one moment of the run."""

    definition: DefiningStatement | None
    result: Result
    checked: bool  # it was taken where the notebook calls `check`
    value: str  # of a keyed answer, as in a receipt
    stopped: bool  # a call passed a limit
    foreign: str  # an error that a call might not raise on the student's machine
    errors: tuple[str, ...]  # what its calls raised
    visible: Result | None  # the visible cases, run only if a receipt claims more than `result`

    @property
    def cell(self) -> WorkCell | None:
        return self.definition.cell if self.definition else None


def counted(name: str, judgements: list[Judgement]) -> Judgement:
    """Return the judgement that counts, which is of the last attempt at the answer.

    A function gets the best judgement of that attempt. A value gets the one at its last check or
    else its first, so that a student has no second guess.
    """
    attempts = [judgement for judgement in judgements if _is_attempt(name, judgement)] or judgements
    last = [judgement for judgement in attempts if judgement.definition == attempts[-1].definition]
    if given := [judgement for judgement in last if judgement.value]:
        return next((judgement for judgement in reversed(given) if judgement.checked), given[0])
    return max(last, key=_usefulness)


def is_answer_cell(cell: WorkCell | None, name: str) -> bool:
    return bool(cell and cell.fills and cell.fills.name == name)


def _is_attempt(name: str, judgement: Judgement) -> bool:
    """Return whether the student meant this definition as an answer.

    `softmax = softmax(x)` and `from mha_core import softmax` only reuse an answer's name.
    """
    if judgement.cell is None:
        return False
    if is_answer_cell(judgement.cell, name) or has_def(judgement.cell.source, name):
        return True
    match assigned(judgement.cell.source, name):
        case ast.Attribute() if not (judgement.result.credit or judgement.value):
            return False  # a library's function, as in `split_heads = np.linalg.norm`
        case ast.Lambda():
            return True
        case ast.List() | ast.Tuple() | ast.Dict() | ast.Constant(str() | int() | float()) if (
            judgement.value
        ):
            return True  # a value that is written out is meant, even if it cannot be read
    usable = judgement.result.verdict not in (Verdict.MALFORMED, Verdict.UNANSWERED)
    own = all(mistake.id != "library" for mistake in judgement.result.mistakes)
    return usable and own and not overwrites_with_result(judgement.cell.source, name)


def _usefulness(judgement: Judgement) -> tuple[float, bool, bool]:
    result = judgement.result
    return result.credit, bool(result.mistakes), result.verdict is not Verdict.UNANSWERED


def doubt(
    name: str,
    judgement: Judgement,
    judgements: list[Judgement],
    work: Work,
    runs: Mapping[WorkCell, CellRun],
) -> str:
    """Return why the judgement that counts may differ from the student's own run, if it may."""
    receipt = work.receipts.get(name)
    reasons = [_against_receipt(name, receipt, judgement, judgements)] if receipt else []
    reasons.append(_checked_again(name, judgement, judgements))
    if judgement.result.credit < 1:
        reasons += [
            _better_elsewhere(name, judgement, judgements),
            _passed_over(name, judgement, work, runs),
        ]
        reasons.append(judgement.result.doubt)
        is_blank = name not in work.answers and judgement.result.verdict is Verdict.UNANSWERED
        if is_blank or (receipt and _confirms(receipt, judgement)):
            # It was as wrong for the student, so only another definition could have helped.
            runs = {
                cell: run
                for cell, run in runs.items()
                if cell is not judgement.cell and _may_set(cell, name)
            }
        reasons.append(_blocked(name, judgement, runs))
        if not any(reasons) and not (receipt and _confirms(receipt, judgement)):
            reasons.append(_undefined(name, judgement, work, runs))
    return " ".join(filter(None, reasons))


def _may_set(cell: WorkCell, name: str) -> bool:
    return name in bound_names(cell.source) or bool(_SETS_ANY_NAME.search(cell.source))


def _against_receipt(
    name: str, receipt: Receipt, judgement: Judgement, judgements: list[Judgement]
) -> str:
    """Say how the judgement disagrees with the check that the student saved."""
    saved = f"The saved check of {name}"
    if receipt.value:
        # A value that the run met too, and that earns no more, is only an earlier draft.
        met = [other for other in judgements if _same(other.value, receipt.value)]
        if not any(other.result.credit <= judgement.result.credit for other in met):
            here = _shown(judgement.value) if judgement.value else f"none ({_gist(judgement)})"
            return f"{saved} read the value {_shown(receipt.value)}, but the grader read {here}."
    elif judgement.visible and (
        judgement.stopped or judgement.visible.credit < receipt.credit - _NOISE
    ):
        found = judgement.result if judgement.stopped else judgement.visible
        return (
            f"{saved} shows {receipt.credit:.0%} on the visible cases, but here it earns "
            f"{found.credit:.0%} ({_gist(judgement)})."
        )
    return ""


def _checked_again(name: str, judgement: Judgement, judgements: list[Judgement]) -> str:
    """Say that a later, worse definition may be the one meant, because the student checked it."""
    checks = [other for other in judgements if other.checked]
    if len(checks) < 2 or checks[-1].result.credit >= judgement.result.credit:
        return ""
    is_earlier = judgements.index(checks[-1]) < judgements.index(judgement)
    if is_earlier or checks[-1].definition == judgement.definition:
        return ""
    return f"{name} was scored as it stood before its last check, which says: {_gist(checks[-1])}."


def _confirms(receipt: Receipt, judgement: Judgement) -> bool:
    """Return whether the student's saved check found the same value, or a fault too."""
    if not receipt.source:
        return False
    if judgement.value or receipt.value:
        return _same(judgement.value, receipt.value)
    return receipt.credit < 1


def _better_elsewhere(name: str, judgement: Judgement, judgements: list[Judgement]) -> str:
    """Say that another definition in the notebook would have earned more."""
    # What stands in the answer cell is meant, and replaces any draft above it.
    meant = (
        is_answer_cell(judgement.cell, name) and judgement.result.verdict is not Verdict.UNANSWERED
    )
    drafts = [
        other
        for other in judgements[: judgements.index(judgement)]
        if other.cell is not judgement.cell
    ]
    rivals = [other for other in judgements if not (meant and other in drafts)]
    best = max(rivals, key=lambda other: other.result.credit)
    if best.result.credit <= judgement.result.credit:
        return ""
    when = "Earlier" if judgements.index(best) < judgements.index(judgement) else "Later"
    value = f" as {_shown(best.value)}" if best.value else ""
    blank = judgement.result.verdict is Verdict.UNANSWERED
    counts = "a blank copy" if blank else _shown(judgement.value) or "its last definition"
    return (
        f"{when} in the notebook {name} earns {best.result.credit:.0%}{value}, but {counts} "
        f"counts, and earns {judgement.result.credit:.0%}."
    )


def _passed_over(
    name: str, judgement: Judgement, work: Work, runs: Mapping[WorkCell, CellRun]
) -> str:
    """Say that the answer may stand in a place that was not read or not reached."""
    if unread := [what for what, answer in work.unread.items() if answer in (name, "")]:
        return f"Points were lost on {name}, and {unread[0]}."
    run = runs.get(work.definitions[name]) if name in work.answers else None
    if judgement.result.verdict is Verdict.UNANSWERED and run and not _raised(run):
        return (
            f"The student wrote code for {name}, but it counts as blank: the stub may still "
            "stand above the code, the name may differ, or it may call an earlier answer that "
            "gives nothing usable."
        )
    return ""


def _raised(run: CellRun) -> bool:
    return bool(run.error) and "NotImplementedError" not in run.error


def _blocked(name: str, judgement: Judgement, runs: Mapping[WorkCell, CellRun]) -> str:
    """Say that the answer may depend on a statement that could not run here."""
    lost = f"Points were lost on {name}, and"
    if judgement.foreign:
        return f"{lost} it may need the student's machine: it raised {_cut(judgement.foreign)}."
    for cell, run in runs.items():
        if how := run.blocked or (run.stopped if cell.typed else ""):
            start = _cut(cell.source.strip().partition("\n")[0], 40)
            return f"{lost} a statement could not run here: the cell `{start}` {_cut(how)}."
        unreached = has_def(cell.source, name) and name not in run.bound
        if unreached and _raised(run) and not cell.error and "SyntaxError" not in run.error:
            return f"{lost} its `def` was never reached: the cell {_cut(run.error)}."
    return ""


def _undefined(
    name: str, judgement: Judgement, work: Work, runs: Mapping[WorkCell, CellRun]
) -> str:
    """Say that the answer uses a name which a moved or deleted cell may have set."""
    cell = work.definitions.get(name)
    run = runs.get(cell) if cell and not cell.error else None
    answers = {part.answer for part in work.master.parts}
    for missing in _UNDEFINED.findall("\n".join([*judgement.errors, run.error if run else ""])):
        if missing not in answers:
            return (
                f"Points were lost on {name}, which uses `{missing}` where nothing has set it. "
                "It may have come from a cell that the student later moved or deleted."
            )
    return ""


def _same(one: str, other: str) -> bool:
    try:
        return one == other or _close(json.loads(one), json.loads(other))
    except (ValueError, RecursionError, OverflowError):
        return False


def _close(one: Any, other: Any) -> bool:
    match one, other:
        case list(), list():
            return len(one) == len(other) and all(map(_close, one, other))
        case {"array": _}, {"array": _}:
            return _close(_decoded(json.dumps(one)).tolist(), _decoded(json.dumps(other)).tolist())
        case dict(), dict():
            return _close(list(map(list, one.items())), list(map(list, other.items())))
        case (float(), int() | float()) | (int(), float()):
            return math.isclose(one, other, rel_tol=_NOISE)
    return bool(one == other)


def _decoded(value: str) -> Any:
    try:
        return json.loads(value, object_hook=from_json)
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError from error


def _shown(value: str) -> str:
    try:
        return _cut(repr(_decoded(value)), 200)
    except ValueError:
        return _cut(value, 200)


def _gist(judgement: Judgement) -> str:
    return _cut(judgement.foreign or judgement.result.message)


def _cut(text: str, most: int = 160) -> str:
    line = " ".join(text.split()).rstrip(".")
    return line if len(line) <= most else f"{line[: most - 1]}…"
