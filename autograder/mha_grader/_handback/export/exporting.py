"""`mha-grade export`: write the grades as a CSV file or a workbook, and say what was left blank."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mha_core import InputError
from mha_grader._files import write_atomically
from mha_grader._handback.export import tables
from mha_grader._handback.export.grades import (
    Cell,
    ExportTable,
    Grades,
    final_grade,
    points,
    points_so_far,
)
from mha_grader._handback.export.summing import summed
from mha_grader._model.course import Course
from mha_grader._model.holds import penalises_lateness
from mha_grader._model.outcome import Status, files_in, same_work
from mha_grader._model.record import CANVAS, CollectedAttempt
from mha_grader._model.standing import Standing
from mha_grader._printing import listing, printable

Rows = Sequence[Sequence[Cell]]
_LMS_TABLES = {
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
    Status.ABSENT: "Nothing was handed in. Once it is due, --missing-as-zero counts it as 0.",
    Status.EXCUSED: "The gradebook has EX.",
}
# A spreadsheet set to semicolons starts a new cell at each one, even inside quotes.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


def export(
    course: Course,
    assignments: str | Sequence[str],
    file_format: str = "csv",
    output: Path | None = None,
    column: str | None = None,
    *,
    worksheet: str | None = None,
    missing_as_zero: bool = False,
) -> str:
    """Write one grade for each student, and return a summary for the instructor."""
    names = [assignments] if isinstance(assignments, str) else list(assignments)
    kind = "grades" if file_format == "csv" else file_format
    path = output or course.root / f"{'+'.join(sorted(names))}-{kind}.csv"
    _require_fitting(names, file_format, path, column, worksheet)
    if len(names) == 1 and file_format not in ("csv", "moodle"):
        tables.choose_column(course, names[0], file_format, column)
    each = [Grades.of(course, name) for name in names]
    if not any(grades.standings for grades in each):
        raise InputError(
            f"The course has no students yet. Run `mha-grade collect {names[0]} DOWNLOAD` first."
        )
    if missing_as_zero:
        _count_missing_as_zero(course, each)
    grades = summed(course, each, file_format, column, worksheet) if each[1:] else each[0]
    table = grades.table() if file_format == "csv" else _LMS_TABLES[file_format](grades)
    with course.sharing():
        write_table(path, table.rows, quote_all=table.quote_all)
    lines, notes = [f"Wrote {path}.", *_counts(grades, table)], table.notes
    if each[1:]:
        terms = " + ".join(f"{own.name} ({own.maximum:g})" for own in each)
        lines.insert(1, f"Each grade is the sum {terms}, out of {grades.maximum:g}.")
        if file_format == "moodle":
            notes.insert(0, f"Import it where the worksheet of {grades.master.assignment} is from.")
    for own in each:
        notes += [f"{own.name}: {note}" if each[1:] else note for note in _cautions(course, own)]
    return printable("\n".join([*lines, *(f"Note: {note}" for note in notes)]))


def _require_fitting(
    names: list[str], file_format: str, path: Path, column: str | None, worksheet: str | None
) -> None:
    """Refuse options that do not go together."""
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{repeated[0]} is named twice, and would count twice. Name it once.")
    if file_format != "csv" and path.suffix.lower() != ".csv":
        raise InputError(f"{file_format.title()} imports only .csv files, so name one, not {path}.")
    if column is not None and file_format in ("csv", "moodle"):
        raise InputError(
            "--column names a column of an LMS's gradebook, so it needs --format canvas, "
            "blackboard or brightspace."
        )
    if worksheet is not None and (file_format != "moodle" or worksheet not in names):
        raise InputError(
            "--worksheet needs --format moodle, and the assignment that was collected with that "
            f"worksheet: {' or '.join(names)}."
        )


def _count_missing_as_zero(course: Course, each: list[Grades]) -> None:
    """Give a score of 0 to every part of the overdue work that never came."""
    for grades in each:
        if all(s.status in (Status.ABSENT, Status.EXCUSED) for s in grades.standings):
            raise InputError(
                f"Nothing has been collected for {grades.name}, so --missing-as-zero would give "
                f"everyone 0. Run `mha-grade collect {grades.name} DOWNLOAD` first."
            )
        for s in (s for s in grades.standings if s.id not in grades.not_due):
            if s.status is Status.ABSENT or _sent_only_another(course, grades, s, each):
                s.status, s.parts = Status.ABSENT, [replace(part, score=0) for part in s.parts]


def _sent_only_another(course: Course, grades: Grades, s: Standing, each: list[Grades]) -> bool:
    """Return whether all that the student sent is the notebook of another of the assignments.

    That is how a missing notebook looks when one assignment in the LMS takes them all.
    """
    if s.status is not Status.UNREADABLE or len(s.reasons) > 1:
        return False
    sent = files_in(course.folder("submitted", grades.name, s.id))
    return len(sent) == 1 and any(
        points_so_far(other.standing_of(s.id)) is not None
        and same_work(sent, files_in(course.folder("submitted", other.name, s.id)))
        for other in each
    )


def _counts(grades: Grades, table: ExportTable) -> Iterator[str]:
    """Yield how many students have a grade, and then who has none and why."""
    left_out = set(table.left_out)
    written = [standing for standing in grades.standings if standing.id not in left_out]
    blanks = [standing for standing in written if final_grade(standing) is None]
    yield f"{len(written) - len(blanks):5} with a grade"
    # Whoever is absent or excused altogether is named once. The others are named by assignment.
    whole = [s for s in blanks if grades.status_of(s) in (Status.ABSENT, Status.EXCUSED)]
    others = [s.id for s in blanks if grades.status_of(s) not in (Status.ABSENT, Status.EXCUSED)]
    groups = [(own, [own.standing_of(student) for student in others]) for own in grades.assignments]
    for own, standings in [*groups, (grades, whole)]:
        where = "" if own is grades else f" in {own.name}"
        for status, remedy in _REMEDIES.items():
            if blank := [s.id for s in standings if s.status is status and final_grade(s) is None]:
                advice = remedy.format(assignment=own.name)
                reason = f"{table.without_grade}, {status}{where}"
                yield f"{len(blank):5} {reason}: {listing(blank)}. {advice}"
    if table.left_out:
        yield f"{len(table.left_out):5} left out: {listing(table.left_out)}."


def _cautions(course: Course, grades: Grades) -> Iterator[str]:
    graded = [standing for standing in grades.standings if final_grade(standing) is not None]
    if zeros := [s.id for s in graded if s.status is Status.ABSENT]:
        yield f"Not handed in, and counted as 0: {listing(zeros)}."
    graded = [standing for standing in graded if standing.status is not Status.ABSENT]
    if untouched := [s.id for s in graded if s.not_started]:
        yield (
            f"Not started, and counted as 0: {listing(untouched)}. Their notebooks hold no answer, "
            "so ask whether they sent the wrong copy."
        )
    if late := [s.id for s in graded if grades.lateness(s) and not s.penalty]:
        yield f"Late, with no penalty taken off: {listing(late)}."
    # Canvas's lack of a late mark does say that work was on time.
    told = {student for student, taken in grades.record.taken.items() if taken.system == CANVAS}
    untimed = [s.id for s in graded if not s.timestamp and s.id not in told]
    if untimed and penalises_lateness(course):
        yield f"No time of submission is known, so no penalty can apply: {listing(untimed)}."
    by_team = defaultdict(set)
    for s in graded:
        by_team[grades.record.taken.get(s.id, CollectedAttempt()).team].add(points(s.parts))
    if uneven := [team for team, totals in by_team.items() if team and len(totals) > 1]:
        yield f"The members of these teams were given different marks: {listing(uneven)}."
    if strays := [item.file for item in grades.record.not_understood if not item.students]:
        yield f"Collecting did not understand these files: {listing(strays, 5)}."


def write_table(path: Path, rows: Rows, *, quote_all: bool = False) -> None:
    """Write the rows so that a spreadsheet shows each text as it is, and runs no formula."""
    is_workbook = path.suffix.lower() == ".xlsx"
    if path.exists() and not (path.is_file() and path.suffix.lower() in (".csv", ".xlsx", ".txt")):
        raise InputError(
            f"{path} exists and is not a table, so it was left alone. Name a .csv file."
        )
    try:
        write_atomically(path, _workbook(rows) if is_workbook else _csv(rows, quote_all))
    except PermissionError:
        raise InputError(
            f"{path} cannot be written. If a spreadsheet has it open, close it and run this again."
        ) from None


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]+", " ", text).strip()


def _figure(value: float) -> float:
    """Round a number as the pages do. Adding 0 turns -0.0 into 0.0."""
    return round(round(value, 6), 2) + 0


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return _FORMULA.sub(r"\1'", _one_line(cell))
    return "" if cell is None else f"{_figure(cell):.15g}"


def _csv(rows: Rows, quote_all: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows(map(_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _workbook(rows: Rows) -> bytes:
    from openpyxl import Workbook

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.freeze_panes = "B2"
    for line, row in enumerate(rows, start=1):
        for column, value in enumerate(row, start=1):
            if isinstance(value, str) and value:
                cell = sheet.cell(line, column, _one_line(value))
                cell.data_type, cell.number_format = "s", "@"  # text, whatever it starts with
            elif isinstance(value, int | float):
                sheet.cell(line, column, _figure(value))
    workbook.save(content := io.BytesIO())
    return content.getvalue()
