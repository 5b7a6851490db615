"""What `mha-grade collect` tells the instructor."""

from collections.abc import Iterator

from nbgrader.api import Student

from mha_grader._intake.collect.attempt import Attempt
from mha_grader._intake.collect.ledger import Ledger
from mha_grader._intake.collect.settings import Collect
from mha_grader._intake.collect.store import Change
from mha_grader._intake.roster.reader import Roster
from mha_grader._model.course import Course
from mha_grader._model.holds import penalises_lateness
from mha_grader._model.record import FOLDER
from mha_grader._printing import listing, printable


def summary(
    course: Course,
    assignment: str,
    system: str,
    attempts: dict[str, Attempt],
    changes: dict[Change, list[str]],
    ledger: Ledger,
    roster: Roster | None,
) -> str:
    source = "a folder of students" if system == FOLDER else f"a {system} download"
    lines = [f"Read as {source}. Files: {len(ledger.fates)}", *ledger.lines(), ""]
    if roster:
        lines.append(f"Roster, read as a {roster.kind}: {len(roster.people)}")
    lines += _students(course, assignment, changes, ledger)
    if late := sorted(student for student, attempt in attempts.items() if attempt.late):
        lines.append(f"Marked late by {system}: {len(late)} ({listing(late)})")
    notices = [*ledger.notices, *_advice(course, assignment, system, attempts, changes)]
    lines += [f"Note: {notice}" for notice in notices]
    lines.append(
        f"Every file is listed in collected/{assignment}.json. "
        f"Next: `mha-grade autograde {assignment}`."
    )
    return printable("\n".join(lines))


def _students(
    course: Course, assignment: str, changes: dict[Change, list[str]], ledger: Ledger
) -> Iterator[str]:
    for change in Change:
        if students := changes.get(change):
            named = f" ({listing(students)})" if change in (Change.REPLACED, Change.OLDER) else ""
            yield f"Submissions {change}: {len(students)}{named}"
    with course.gradebook() as gradebook:
        everyone = {student for (student,) in gradebook.db.query(Student.id)}
    present = course.students_in("submitted", assignment)
    if absent := sorted(everyone.difference(present, *ledger.owners.values())):
        yield f"Absent: {len(absent)} ({listing(absent)})"


def _advice(
    course: Course,
    assignment: str,
    system: str,
    attempts: dict[str, Attempt],
    changes: dict[Change, list[str]],
) -> Iterator[str]:
    if changes.get(Change.REPLACED):
        yield f"The attempts that were replaced are kept in collected/{assignment}/earlier/."
    if changes.get(Change.OLDER):
        yield "To take an older attempt after all, move the student's folder out of submitted/."
    timed = [attempt.time for attempt in attempts.values() if attempt.time]
    if timed and system != FOLDER:
        if zone := Collect.of(course.config).timezone:
            yield f"{system}'s times were read as {zone} time."
        else:
            yield (
                f"{system} does not name the time zone of its times, so they were read as this "
                f"computer's ({timed[0].astimezone():%Z}). If that is wrong, set "
                "c.Collect.timezone in nbgrader_config.py and collect again."
            )
    if len(timed) < len(attempts) and penalises_lateness(course):
        yield {
            "Canvas": "Canvas gives no times, so the penalty of late work needs a person.",
            "Moodle": "Moodle's zip has no times, so nobody without one counts as late. "
            "Collect again with its grading worksheet as the roster.",
        }.get(system, "A submission without a timestamp.txt never counts as late.")
    for other in set(course.assignments()) - {assignment}:
        named = sum(any(other in name for name in a.files.values()) for a in attempts.values())
        if named > max(1, len(attempts) / 2):
            yield f"Most of these files are named after {other}. Is this the right download?"
