"""Find what a person must settle before a notebook's points can be trusted.

There are three causes: a personal test that gives another id, code that reaches around the checks,
and a question that was added after the student got the notebook. Doubts about how one code answer
ran are in `judgements.py`.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from contextlib import suppress

from nbgrader.api import Gradebook

from mha_core._interface.checks import STUDENT_ID, plain_id
from mha_grader._grading.cells import WorkCell
from mha_grader._grading.work import Work
from mha_grader._model.outcome import Outcome
from mha_grader._model.reasons import Kind, Reason
from mha_grader._model.record import CollectionRecord, Identity
from mha_grader._printing import listing

_TARGET = rf"^{STUDENT_ID}\s*(?::\s*\w+\s*)?=(?!=)"
_ASSIGNMENT = re.compile(rf"{_TARGET}(.{{1,300}})$", re.MULTILINE)
NO_ID = f'The notebook gives no id as {STUDENT_ID} = "…", so its numbers are not known.'
_NOT_A_PLAIN_NAME = r"""(?!\s*["'][\w.]+["']\s*[,)\]])"""
_SIGNS = {
    "uses the course's private code": re.compile(
        r"\bmha_core[\w.]*\._[a-z]"
        r"|\bfrom\s+mha_core[\w.]*\s+import\s*(?:\([^)]{0,2000}?|[^\n;]{0,500}?)(?<!as )\b_[a-z]"
        r"|(?<!self\.)\b_(?:questions|engine|interface)\b|\bmha_grader\b|\b__globals__\b"
    ),
    "reaches a module by a name that it computes": re.compile(
        rf"(?:\b(?:import_module|__import__)\(|\bsys\.modules(?:\[|\.get\()){_NOT_A_PLAIN_NAME}"
        r"|\bsys\.modules\.(?:items|values)\b"
    ),
    "can switch off the watch on library calls": re.compile(r"\bsetprofile|\bstart_new_thread\b"),
}
_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|#.*""")


def typed_id(work: Work) -> str:
    """Return the last id that the notebook writes out as a literal.

    An id that code computes is ignored, because it could change while the notebook runs.
    """
    found = ""
    for written in (text for cell in work.code for text in _ASSIGNMENT.findall(cell.source)):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            found = plain_id(ast.literal_eval(written.strip())) or found
    return found


def with_id(source: str, student: str) -> str:
    """Return the cell's code, changed to set this id wherever it sets one."""
    return re.sub(_TARGET, lambda found: f"{found[0]} {student!r} or ", source, flags=re.MULTILINE)


def own_ids(gradebook: Gradebook, record: CollectionRecord) -> dict[str, set[str]]:
    """Return, for each student, every id by which the course knows them."""
    found = {}
    for student in gradebook.students:
        email, known = student.email or "", record.students.get(student.id, Identity())
        name = f"{student.first_name or ''}{student.last_name or ''}"
        ids = email, email.partition("@")[0], student.lms_user_id, known.login, name
        found[student.id] = set(map(plain_id, ids))
    return found


def id_doubts(
    typed: Mapping[str, str], known: Mapping[str, Collection[str]]
) -> dict[str, list[Reason]]:
    """Return, for each sender, the reasons why the id that they typed needs a person."""
    senders, doubts = defaultdict(list), {}
    for student, given in typed.items():
        senders[given].append(student)
    for student, given in typed.items():
        said = []
        if not given:
            said.append(Reason(Kind.NO_ID, f"{NO_ID} It was graded with those of {student}."))
        elif given != plain_id(student) and given not in known.get(student, ()):
            text = f"It was answered with the id {given[:60]}, which is not {student}'s."
            said.append(Reason(Kind.OTHER_ID, text, about=given[:60]))
        if given and (others := [other for other in senders[given] if other != student]):
            text = f"The id {given[:60]} is also in the work of {listing(others, 5)}."
            said.append(Reason(Kind.SHARED_ID, text, about=listing(others, 5)))
        doubts[student] = said
    return doubts


def tampering(code: list[WorkCell], switched_off: bool) -> list[Reason]:
    """Return a reason for each way in which the student's own lines reach around the checks.

    The student's process holds the code that works out a personal test's numbers, and the watch on
    library calls. No exercise needs either, but only a person can tell curiosity from cheating.
    `switched_off` says that the watch was seen to stop during a call.
    """
    typed = _STRING_OR_COMMENT.sub(r"\1", "\n".join(cell.typed for cell in code))
    found = {
        what: f"{what}, in the line `{_line_at(typed, match.end())}`"
        for what, sign in _SIGNS.items()
        if (match := sign.search(typed))
    }
    if switched_off:
        found.setdefault(list(_SIGNS)[-1], "switched off the watch on library calls")
    return [
        Reason(Kind.TAMPERING, f"The notebook {how}. Check that its points are earned.", about=what)
        for what, how in found.items()
    ]


def _line_at(text: str, position: int) -> str:
    start = text.rfind("\n", 0, position) + 1
    return text[start:].partition("\n")[0].strip()[:120]


def withhold_unseen(outcome: Outcome, work: Work, added: Container[str]) -> None:
    """Leave to a person each of the `added` parts that the student's notebook does not have."""
    present = {*work.answers, *work.definitions, *(c.fills.name for c in work.cells if c.fills)}
    for part in work.master.parts:
        if part.id in added and part.answer not in present:
            outcome.results.pop(part.id, None)
            outcome.repairs = [repair for repair in outcome.repairs if part.answer not in repair]
            outcome.problems = [r for r in outcome.problems if r.answer != part.answer]
            reason = (
                f"{part.title} was added to the assignment later, and this notebook does not have "
                "it. Ask for the new version, give a mark, or make the part worth 0 points."
            )
            outcome.problems.append(Reason(Kind.ADDED_LATER, reason, part.answer))
