"""The checks that students run in their own notebooks."""

import copy
import os
import sys
from typing import Any

from mha_core._validation import InputError
from mha_core.checks._engine.card import BLUE, LOOKS, Card, NoCredit, show_card
from mha_core.checks._engine.exercise import Exercise
from mha_core.checks._engine.question import built_ins
from mha_core.checks._engine.receipts import Witness
from mha_core.checks._engine.recording import unpack
from mha_core.checks._engine.replies import JUDGED_LATER, refusal, short
from mha_core.checks._engine.result import Result, Verdict
from mha_core.checks._engine.session import Session
from mha_core.checks._engine.workspace.local import notebook_workspace
from mha_core.checks._engine.workspace.protocol import Workspace


def visible_result(name: str, workspace: Workspace, session: Session) -> Result:
    """What `check` finds. For a keyed answer, RIGHT means only that it has the right form."""
    if exercise := session.exercise(name):
        return exercise.check(name, workspace)
    # An instructor's exercise, released by stock nbgrader and so with no recording.
    reply = workspace.read(name)
    if reply.error:
        return Result(Verdict.MALFORMED, 0.0, f"`{name}` raised {short(reply.error)}")
    there = f"It is defined, which is all that this notebook can check. {JUDGED_LATER}"
    return refusal(name, reply, None) or Result(Verdict.RIGHT, 1.0, there)


def _is_judged_now(exercise: Exercise | None) -> bool:
    return exercise is not None and not exercise.keyed


def _look(exercise: Exercise | None, result: Result) -> tuple[str, str, str]:
    if result.verdict is not Verdict.RIGHT:
        return LOOKS[result.verdict]
    mark, _, colour = LOOKS[Verdict.RIGHT]
    return (mark, "passes", colour) if _is_judged_now(exercise) else ("●", "ready to submit", BLUE)


def check(name: str, *, recorded: str = "") -> NoCredit | None:
    """Check the answer called `name` in this notebook, and show what was found.

    Returns None if it passes, and otherwise a value that nbgrader's Validate reads as 0 points.
    The release fills in `recorded` for an instructor's own exercise.
    """
    if not isinstance(name, str):
        raise InputError('Give the name of the answer in quotes, as in check("softmax").')
    namespace = sys._getframe(1).f_globals
    session = Session.of(namespace)
    if recorded:
        session.recorded[name] = unpack(recorded)
    session.checked[name] = None
    with notebook_workspace(namespace) as workspace:
        witness = Witness(workspace, namespace)
        result = visible_result(name, witness, session)
    exercise = session.exercise(name)
    mark, words, colour = _look(exercise, result)
    card = Card(f"{mark} {name}: {words}", result.message, colour)
    show_card(card, witness.receipt(name, result, keyed=bool(exercise and exercise.keyed)))
    if result.verdict is Verdict.RIGHT:
        return None
    if os.environ.get("NBGRADER_EXECUTION") == "validate":
        # Validate's report shows a cell's stderr, and none of its other output.
        print(repr(card), file=sys.stderr)
    return NoCredit()


def progress() -> None:
    """Check again every answer that has been checked since the kernel started, and sum up."""
    namespace = sys._getframe(1).f_globals
    session = Session.of(namespace)
    with notebook_workspace(namespace) as workspace:
        results = {name: visible_result(name, workspace, session) for name in [*session.checked]}
    advice = (
        "Only checks that have run are listed. To list all, restart the kernel and run all cells."
    )
    if not results:
        return show_card(Card("No check has run yet", advice, BLUE))
    width = max(map(len, results))
    rows = []
    for name, result in results.items():
        mark, words, _ = _look(session.exercise(name), result)
        found = "; ".join(mistake.title for mistake in result.mistakes)
        rows.append(f"    {mark} {name:{width}}  {words}{found and f': {found}'}")
    done = sum(result.verdict is Verdict.RIGHT for result in results.values())
    all_judged = all(_is_judged_now(session.exercise(name)) for name in results)
    later = "" if all_judged else "● means that only the form was checked. "
    heading = f"{done} of {len(results)} checks pass"
    show_card(Card(heading, "\n".join(rows) + f"\n\n{later}{advice}", BLUE))


def example(name: str, number: int = 1) -> tuple[Any, ...]:
    """The arguments of one of the visible cases, numbered as in a check's message."""
    known = built_ins() | Session.of(sys._getframe(1).f_globals).recorded
    cases = known[name].examples() if isinstance(name, str) and name in known else ()
    if not cases:
        names = ", ".join(other for other, exercise in known.items() if exercise.examples())
        raise InputError(
            f"There are no examples of {name!r}. Run its check first, or choose from {names}."
        )
    if not isinstance(number, int) or not 1 <= number <= len(cases):
        raise InputError(f"The examples of {name} are numbered 1 to {len(cases)}, not {number!r}.")
    return copy.deepcopy(cases[number - 1].args)
