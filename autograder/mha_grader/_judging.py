"""Running a hidden check, in a stock nbgrader kernel or in our runner's trusted process."""

import hmac
import math
import re
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from types import CodeType

from numpy.random import default_rng

from mha_core import InputError
from mha_core._interface.checks import (
    BADGES,
    Card,
    Exercise,
    Result,
    Secrets,
    Session,
    Verdict,
    Workspace,
    keyed_exercises,
    notebook_workspace,
    show_card,
)
from mha_grader import _keys
from mha_grader._secret import secret_above

# What a faulty hidden region raises. The workspace's own exceptions are the runner's to handle.
_FAULTS = (
    *(SyntaxError, NameError, ImportError, AssertionError, AttributeError),
    *(TypeError, ValueError, LookupError, ArithmeticError),
)
_GRADE = re.compile(r"\bgrade\(")
_IMPORTS_TORCH = re.compile(r"\b(import|from) +torch\b")
_CHECK = re.compile(r"""^check\(\s*(["'])(\w+)\1.*$""", re.MULTILINE)

# While a hidden region runs outside a kernel, this takes its call of `grade`, and gives the credit.
_TAKER: ContextVar[Callable[[str, Exercise | None], float] | None] = ContextVar(
    "taker", default=None
)


def built_in_keys(session: Session) -> dict[str, Exercise]:
    return keyed_exercises(_keys, session)


def judge(
    name: str,
    workspace: Workspace,
    secret: bytes,
    check: Exercise | None = None,
    session: Session | None = None,
) -> Result:
    """Grade one answer by `check`, or else by the built-in key of that name.

    The secret and the name seed the hidden cases, so a whole class gets the same ones.
    """
    session = session or Session()
    keys = built_in_keys(session)
    if check is None and name not in keys:
        raise InputError(
            f"There is no built-in check for {name!r}. Correct the name, or give grade() a check: "
            "see docs/reference/adapting.md."
        )
    if unknown := session.lack_of_id(name):
        return unknown
    seed = int.from_bytes(hmac.digest(secret, name.encode(), "sha256"))
    return (check or keys[name]).grade(name, workspace, Secrets(default_rng(seed), keys))


def grade(name: str, points: float, check: Exercise | None = None) -> float:
    """Judge the answer called `name`, show the reasons, and return the points earned.

    Make this call the last line of a test cell's hidden region: stock nbgrader takes the cell's
    value as its score, so `points` must be the cell's points. `check` is needed for an exercise
    of your own.
    """
    if (
        not isinstance(name, str)
        or not isinstance(points, int | float)
        or not 0 <= points < math.inf
    ):
        raise InputError('grade() takes a name and its points, as in grade("softmax", points=2).')
    if check is not None and not isinstance(check, Exercise):
        raise InputError(
            "Make `check` with number, parts, expression, choice, ordering, function, module or "
            "asserts."
        )
    if check is not None and not check.has_key:
        raise InputError(f"The check of {name} has `...` in place of its expected value or inputs.")
    if take := _TAKER.get():
        return float(points * take(name, check))

    namespace = sys._getframe(1).f_globals
    try:
        with notebook_workspace(namespace) as workspace:
            result = judge(name, workspace, secret_above(Path.cwd()), check, Session.of(namespace))
    except KeyboardInterrupt:
        # nbgrader's time limit. A traceback would quote the hidden checks in the feedback.
        result = Result(Verdict.WRONG, 0.0, f"`{name}` was stopped: it took too long.")
    earned = float(points * result.credit)
    mark, words, colour = BADGES[result.verdict]
    heading = f"{mark} {name} as graded: {words}, {round(earned, 2):g} of {points:g} points"
    show_card(Card(heading, result.message, colour))
    return earned


def run_test_cell(
    source: str, workspace: Workspace, secret: bytes, session: Session | None = None
) -> Result:
    """Run the hidden region of a master's test cell, with `grade` judging `workspace`."""
    results: list[Result] = []

    def take(name: str, check: Exercise | None) -> float:
        results.append(judge(name, workspace, secret, check, session))
        return results[-1].credit

    _run_hidden(source, take, session or Session())
    return results[0]


def declared_check(source: str, session: Session) -> tuple[str, Exercise | None]:
    """Return the answer's name in a test cell, and the instructor's own check if there is one."""
    declared: list[tuple[str, Exercise | None]] = []

    def take(name: str, check: Exercise | None) -> float:
        declared.append((name, check))
        return 0

    _run_hidden(source, take, session)
    return declared[0]


def key_of(source: str, session: Session) -> Exercise | None:
    """Return the exercise that a test cell grades by, with its key."""
    name, check = declared_check(source, session)
    return check or built_in_keys(session).get(name)


def _run_hidden(
    source: str, take: Callable[[str, Exercise | None], float], session: Session
) -> None:
    """Run a test cell's hidden region, and hand its one call of `grade` to `take`."""
    calls = 0

    def count(name: str, check: Exercise | None) -> float:
        nonlocal calls
        calls += 1
        return take(name, check)

    token = _TAKER.set(count)
    try:
        if _IMPORTS_TORCH.search(source):
            # The grader forks its workers later, and a fork hangs once torch has used threads.
            import_module("torch").set_num_threads(1)
        exec(_hidden_code(source), {"__name__": "hidden_test"} | session.namespace())
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(
            f"The hidden region of a test cell failed with {type(error).__name__}: {error}. "
            "Correct the master. The region sees what it imports, not the student's variables."
        ) from None
    finally:
        _TAKER.reset(token)
    if calls != 1:
        raise InputError(
            f"The hidden region of a test cell must call grade() once, not {calls} "
            "times. Make it the last line between BEGIN HIDDEN TESTS and END HIDDEN TESTS."
        )


def hidden_test(source: str) -> str:
    """Return the code that grades a test cell, which calls `grade` unless the cell is faulty.

    That is its hidden region. A cell with plain asserts in place of `grade` becomes a check by
    `asserts`, of the answer that its `check` names.
    """
    named = _CHECK.search(source)
    if _GRADE.search(source) or not named or not re.search(r"^[^#\n]*\bassert", source, re.M):
        return _hidden_region(source)
    name, code = named[2], _CHECK.sub("", source)
    return (
        "from mha_core.checks.authoring import asserts\nfrom mha_grader import grade\n"
        f"grade({name!r}, 1, asserts({name!r}, {code!r}))"
    )


def calls_grade(source: str) -> bool:
    """Return whether a test cell is one that we can grade."""
    return bool(_GRADE.search(source) or _GRADE.search(hidden_test(source)))


def _hidden_region(source: str) -> str:
    """Return the code between BEGIN and END HIDDEN TESTS, with the other lines left blank."""
    lines, hidden = [], False
    for line in source.splitlines():
        hidden = (hidden or "BEGIN HIDDEN TESTS" in line) and "END HIDDEN TESTS" not in line
        lines.append(line if hidden else "")
    return dedent("\n".join(lines))


@lru_cache(maxsize=256)
def _hidden_code(source: str) -> CodeType:
    return compile(hidden_test(source), "<hidden tests>", "exec")
