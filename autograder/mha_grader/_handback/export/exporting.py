"""`mha-grade export`: write the grades, and say what was left blank."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mha_core import InputError
from mha_grader._handback.export import tables
from mha_grader._handback.export.cells import write_table
from mha_grader._handback.export.column import choose_column
from mha_grader._handback.export.grades import Grades, final_grade, points
from mha_grader._model.course import Course
from mha_grader._model.holds import penalises_lateness
from mha_grader._model.outcome import Status
from mha_grader._model.record import CANVAS, Taken
from mha_grader._printing import listing, printable

_FORMATS = {
    "csv": tables.plain,
    "canvas": tables.canvas,
    "moodle": tables.moodle,
    "blackboard": tables.blackboard,
    "brightspace": tables.brightspace,
}
_REMEDIES = {
    Status.UNGRADED: "Run `mha-grade autograde {assignment}`.",
    Status.UNMARKED: "Mark the written answers with `mha-grade mark {assignment}`.",
    Status.NEEDS_PERSON: "Settle each with `mha-grade mark {assignment}`.",
    Status.UNREADABLE: "Ask for the notebook again, or use `mha-grade mark {assignment}`.",
    Status.ABSENT: "Nothing was handed in.",
    Status.EXCUSED: "The gradebook has EX.",
}


def export(
    course: Course,
    assignment: str,
    file_format: str = "csv",
    output: Path | None = None,
    column: str | None = None,
) -> str:
    """Write the file, and return the account of it."""
    kind = "grades" if file_format == "csv" else file_format
    path = output or course.root / f"{assignment}-{kind}.csv"
    if file_format != "csv" and path.suffix.lower() != ".csv":
        raise InputError(f"{file_format.title()} imports only .csv files, so name one, not {path}.")
    if file_format not in ("csv", "moodle"):
        choose_column(course, assignment, file_format, column)
    elif column is not None:
        raise InputError(
            "--column names a column of an LMS's gradebook, so it needs --format canvas, "
            "blackboard or brightspace."
        )
    grades = Grades.of(course, assignment)
    if not grades.standings:
        raise InputError(
            f"The course has no students yet. Run `mha-grade collect {assignment} DOWNLOAD` first."
        )
    table = _FORMATS[file_format](grades)
    with course.sharing():
        write_table(path, table.rows, quote_all=table.quote_all)
    lines = [f"Wrote {path}.", *_counts(grades, table)]
    lines += [f"Note: {note}" for note in (*table.notes, *_cautions(course, grades))]
    return printable("\n".join(lines))


def _counts(grades: Grades, table: tables.Table) -> Iterator[str]:
    left_out = set(table.left_out)
    written = [standing for standing in grades.standings if standing.id not in left_out]
    yield f"{sum(final_grade(standing) is not None for standing in written):5} with a grade"
    for status, remedy in _REMEDIES.items():
        if blank := [standing.id for standing in written if standing.status is status]:
            advice = remedy.format(assignment=grades.master.assignment)
            yield f"{len(blank):5} {table.without_grade}, {status}: {listing(blank)}. {advice}"
    if table.left_out:
        yield f"{len(table.left_out):5} left out: {listing(table.left_out)}."


def _cautions(course: Course, grades: Grades) -> Iterator[str]:
    graded = [standing for standing in grades.standings if final_grade(standing) is not None]
    if late := [s.id for s in graded if grades.lateness(s) and not s.penalty]:
        yield f"Late, with no penalty taken off: {listing(late)}."
    # Canvas's lack of a late mark does say that work was on time.
    told = {student for student, taken in grades.record.taken.items() if taken.system == CANVAS}
    untimed = [s.id for s in graded if not s.timestamp and s.id not in told]
    if untimed and penalises_lateness(course):
        yield f"No time of submission is known, so no penalty can apply: {listing(untimed)}."
    by_team = defaultdict(set)
    for s in graded:
        by_team[grades.record.taken.get(s.id, Taken()).team].add(points(s.parts))
    if uneven := [team for team, totals in by_team.items() if team and len(totals) > 1]:
        yield f"The members of these teams were given different marks: {listing(uneven)}."
    if strays := [item.file for item in grades.record.not_understood if not item.students]:
        yield f"Collecting did not understand these files: {listing(strays, 5)}."
