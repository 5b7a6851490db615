"""The checks that students run in their own notebooks, on a computer or in a browser."""

import copy
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from mha_core._tools.course import installed_course
from mha_core._validation import InputError
from mha_core.checks._engine.card import BADGES, BLUE, Badge, Card, NoCredit, show_card
from mha_core.checks._engine.question import built_ins
from mha_core.checks._engine.receipts import WitnessWorkspace
from mha_core.checks._engine.recording import unpack
from mha_core.checks._engine.result import JUDGED_LATER, Result, Verdict, joined, refusal, short
from mha_core.checks._engine.self_study import SelfStudy
from mha_core.checks._engine.session import Session
from mha_core.checks._engine.workspace.callers import built, dtype_of
from mha_core.checks._engine.workspace.notebook import (
    cells_run,
    latest_definition,
    notebook_workspace,
    syntax_fault,
)
from mha_core.checks._engine.workspace.protocol import Workspace
from mha_core.checks._engine.workspace.tensors import as_tensors

NEEDS_TORCH = Badge("→", "to check on a computer", BLUE)
WHERE_TO_RUN = (
    "This needs torch, which is not here, so it was not judged. You can still write the answer "
    "here. To check it, download this notebook, and open it with "
    "`mha lab` on a computer that has the course, or in Colab."
)
_SHORT_INTEGERS = (
    "In a browser, NumPy's integers have 32 bits, and wrap round past 2,147,483,647 with no "
    "warning. The grader's have 64. For a large count, multiply with `*` or `math.prod`."
)
_NOT_LOADED = (
    'First run the folded cell near the top of this notebook, which begins "The data for the '
    'checks". Then run this cell again.'
)
_IF_SUPPLIED = "If this call came with the assignment, the answer is judged after you submit."
_NO_KEY = "This edition has no key for it."
_INTEGER_ARRAY = re.compile(r"\b(np|numpy)\.(prod|cumprod|power|multiply|square|array)\(")


def check(name: str, *, recorded: str | bool = "") -> NoCredit | None:
    """Check the answer called `name` in this notebook, and show what was found.

    Returns None if it passes, and otherwise a value that nbgrader's Validate reads as 0 points.
    For an instructor's own exercise the release sets `recorded`, and adds a cell that loads it.
    """
    if not isinstance(name, str):
        raise InputError('Give the name of the answer in quotes, as in check("softmax").')
    namespace = sys._getframe(1).f_globals
    session = Session.of(namespace)
    if recorded is True and name not in session.recorded:
        show_card(Card(f"{name} cannot be checked yet", _NOT_LOADED, BLUE))
        return NoCredit()
    if recorded and isinstance(recorded, str):  # the notebooks of 1.1.0 have the data here
        session.recorded[name] = unpack(recorded)
    session.checked[name] = None
    # Under stock autograding the answers have seen secret inputs, and this output is handed back.
    private, cells = os.environ.get("NBGRADER_EXECUTION") != "autograde", cells_run(namespace)
    with notebook_workspace(namespace, private) as workspace:
        witness = WitnessWorkspace(workspace, namespace)
        found = check_outcome(name, witness, session, study := SelfStudy.here(), cells)
    result, (mark, words, colour), exercise = found.result, found.badge, session.exercise(name)
    keyed = bool(exercise and exercise.keyed)
    solution = (
        study.solution(name, session)
        if study and _is_attempt(found.earlier or result, keyed)
        else ""
    )
    message = joined(result.message, integer_warning(name, cells) * keyed)
    card = Card(f"{mark} {name}: {words}", message, colour, solution)
    show_card(card, witness.receipt(name, found.earlier or result, keyed=keyed, **found.record()))
    if result.verdict is Verdict.RIGHT:
        return None
    if os.environ.get("NBGRADER_EXECUTION") == "validate":
        # Validate's report shows a cell's stderr, and none of its other output.
        print(repr(card), file=sys.stderr)
    return NoCredit()


def load_recordings(recordings: Mapping[str, str]) -> None:
    """Give this notebook the visible checks of an instructor's own exercises.

    The release writes this call into a folded cell.
    """
    session = Session.of(sys._getframe(1).f_globals)
    session.recorded |= {name: unpack(packed) for name, packed in recordings.items()}


def example(name: str, number: int = 1, *, tensors: bool = False) -> tuple[Any, ...]:
    """Return the arguments of one of the visible cases, numbered as in a check's message.

    They hold tensors if the exercise gives tensors, or with `tensors`. If the answer is a module,
    they come after your own module, built with the case's sizes and weights.
    """
    namespace = sys._getframe(1).f_globals
    known = built_ins() | Session.of(namespace).recorded
    cases = known[name].examples() if isinstance(name, str) and name in known else ()
    if not cases:
        names = ", ".join(other for other, exercise in known.items() if exercise.examples())
        raise InputError(
            f"There are no examples of {name!r}. Run its check first, or choose from {names}."
        )
    if not isinstance(number, int) or not 1 <= number <= len(cases):
        raise InputError(f"The examples of {name} are numbered 1 to {len(cases)}, not {number!r}.")
    case = cases[number - 1]
    if case.module:
        if name not in namespace:
            raise InputError(f"Run the cell that defines {name} first.")
        layer = built(namespace[name], case.module["sizes"], case.module["weights"]).eval()
        return layer, *as_tensors(case.args, dtype_of(layer))
    if tensors or getattr(known[name], "tensors", False):
        return tuple(as_tensors(case.args, import_module("torch").get_default_dtype()))
    return copy.deepcopy(case.args)


def visible_result(name: str, workspace: Workspace, session: Session) -> Result:
    """Return what `check` finds. For a keyed answer, RIGHT means only that its form is right."""
    if unknown := session.lack_of_id(name):
        return unknown
    if exercise := session.exercise(name):
        return exercise.check(name, workspace)
    # It is a misspelt name, or an instructor's exercise that stock nbgrader has released.
    reply = workspace.read(name)
    if reply.error:
        raised = f"`{name}` raised {short(reply.error)}"
        return Result(Verdict.MALFORMED, 0.0, joined(raised, reply.trace))
    alike = get_close_matches(name, [*built_ins(), *session.recorded], 1, 0.75)
    there = (
        f"`{name}` is defined, but this notebook has no check of that name, so nothing was tested."
        + "".join(f' Did you mean `check("{other}")`?' for other in alike)
    )
    return refusal(name, reply, None) or Result(Verdict.RIGHT, 1.0, joined(there, _IF_SUPPLIED))


@dataclass(frozen=True)
class CheckOutcome:
    """A visible check's result, and how much it can be relied on."""

    result: Result
    judged: bool  # whether more than the answer's form was checked
    by_key: bool = False  # whether the result is the grader's own
    needs_torch: bool = False  # and so could not be tried here
    will_be_judged: bool = False  # whether it is known that a grader has its key
    earlier: Result | None = None  # of what the kernel holds, if the answer's cell no longer runs

    @property
    def state(self) -> str:
        """The verdict that the card shows, or else "unjudged" or "needs_torch"."""
        if self.needs_torch:
            return "needs_torch"
        is_open = self.result.verdict is Verdict.RIGHT and not self.judged
        return "unjudged" if is_open else str(self.result.verdict)

    @property
    def badge(self) -> Badge:
        if self.needs_torch:
            return NEEDS_TORCH
        if self.state == "unjudged":
            return Badge("●", "ready to submit" if self.will_be_judged else "not checked", BLUE)
        badge = BADGES[self.result.verdict]
        is_final = self.result.verdict is not Verdict.RIGHT or self.by_key
        return badge if is_final else badge._replace(words="passes")

    def record(self) -> dict[str, Any]:
        """Return what the card shows, as the fields that a saved notebook keeps of it."""
        named = [{"id": m.id, "title": m.title, "section": m.section} for m in self.result.mistakes]
        return {"state": self.state, "mistakes": named}


def check_outcome(
    name: str, workspace: Workspace, session: Session, study: SelfStudy | None, cells: Sequence[str]
) -> CheckOutcome:
    """Check an answer, with the grader's key if this is the self-study edition.

    `cells` are those that have been run.
    """
    found = _tried(name, witness := WitnessWorkspace(workspace), session, study)
    if message := syntax_fault(name, cells):
        if found.result.verdict is not Verdict.UNANSWERED:
            message += " Until then, the kernel holds an earlier version."
        return CheckOutcome(Result(Verdict.MALFORMED, 0.0, message), False, earlier=found.result)
    if lacks_torch(witness.errors):
        return CheckOutcome(Result(Verdict.UNANSWERED, 0.0, WHERE_TO_RUN), False, needs_torch=True)
    return replace(found, result=found.result.within(is_installed))


def is_installed(lesson: int) -> bool:
    """Return whether the student has this lesson, since a course's package holds only its own."""
    return any(installed_course().glob(f"{lesson:02}_*.ipynb"))


def _tried(
    name: str, workspace: Workspace, session: Session, study: SelfStudy | None
) -> CheckOutcome:
    if (
        study
        and not session.lack_of_id(name)
        and (result := study.result(name, workspace, session))
    ):
        return CheckOutcome(result, judged=True, by_key=True)
    exercise, result = session.exercise(name), visible_result(name, workspace, session)
    if study:  # nothing is ever submitted
        message = result.message.replace(_IF_SUPPLIED, "").replace(JUDGED_LATER, _NO_KEY)
        result = replace(result, message=message)
    judged = bool(exercise and not exercise.keyed)
    return CheckOutcome(result, judged, will_be_judged=bool(exercise and not study))


def _is_attempt(result: Result, keyed: bool) -> bool:
    """Return whether the student has given a value that can be read, or written some code."""
    untried = (Verdict.UNANSWERED, Verdict.MALFORMED) if keyed else (Verdict.UNANSWERED,)
    return result.verdict not in untried


def lacks_torch(errors: Iterable[str]) -> bool:
    """Return whether one of an answer's errors came only from torch not being installed."""
    return any("No module named 'torch'" in error for error in errors) and not find_spec("torch")


def integer_warning(name: str, cells: Sequence[str]) -> str:
    """Return a warning if the answer may count with a browser's short NumPy integers."""
    place = latest_definition(name, cells)
    own = "" if place is None else cells[place]
    return _SHORT_INTEGERS if np.dtype(int).itemsize < 8 and _INTEGER_ARRAY.search(own) else ""
