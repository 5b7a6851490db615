"""`mha-grade autograde`: a progress bar while it grades, and a table when it is done."""

import sys
from collections import Counter

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table
from rich.text import Text

from mha_core import InputError
from mha_grader._grading.batch import Batch, Row
from mha_grader._model.course import Course
from mha_grader._model.outcome import Status
from mha_grader._printing import mark_command, printable
from mha_grader._sandbox.interpreters import Interpreters

_LIST_EVERYONE_UP_TO = 60
_COLOURS = {Status.NEEDS_PERSON: "yellow", Status.UNREADABLE: "red"}


def autograde(
    course: Course,
    assignment: str,
    student: str | None = None,
    jobs: int | None = None,
    force: bool = False,
    loading: Interpreters | None = None,
) -> None:
    batch = Batch(course, assignment, loading)
    students = course.students_in("submitted", assignment)
    if not students:
        raise InputError(
            f"Nobody has submitted {assignment} yet. Run `mha-grade collect {assignment} PATH` "
            f"or `nbgrader collect {assignment}` first."
        )
    if student is not None and student not in students:
        raise InputError(
            f"{student!r} has not submitted {assignment}. An id is a folder name in submitted/, "
            f"such as {students[0]!r}."
        )
    students = batch.selected(students) if student is None else [student]
    if not students:
        raise InputError(
            "c.CourseDirectory.student_id and student_id_exclude leave nobody to grade. "
            "Change them in nbgrader_config.py."
        )

    console = Console(stderr=True, markup=False, highlight=False)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # It gets no thread of its own, since the judges are forked.
    with Progress(*columns, console=console, auto_refresh=False) as progress:
        task = progress.add_task("Grading", total=len(students))

        def warn(text: str) -> None:
            console.print(printable(text), soft_wrap=True)

        def advance(count: int) -> None:
            progress.update(task, advance=count, refresh=True)

        rows = batch.grade(students, force=force, jobs=jobs, warn=warn, advance=advance)
    _print_table(rows, batch.master.automatic_points)
    if any(row.status in (Status.UNMARKED, *_COLOURS) for row in rows):
        print(f"To mark, run this in the course folder:\n  {mark_command(assignment)}")


def _print_table(rows: list[Row], automatic: float) -> None:
    shown = rows if len(rows) <= _LIST_EVERYONE_UP_TO else [r for r in rows if r.status in _COLOURS]
    table = Table(
        Column("Student", overflow="fold"),
        Column(f"Points of {automatic:g}", justify="right", no_wrap=True),
        Column("Status", no_wrap=True),
        Column("Notes", overflow="fold"),
        box=box.SIMPLE_HEAD,
    )
    for row in shown:
        points = "none" if row.points is None else f"{round(row.points, 2):g}"
        status = Text(row.status, _COLOURS.get(row.status, ""))
        notes = Text(printable(" ".join(row.notes)))
        table.add_row(Text(printable(row.student)), points, status, notes)
    if shown:
        Console(width=None if sys.stdout.isatty() else 140).print(table)
    counts = Counter(row.status for row in rows)
    print(
        f"{len(rows)} in all: " + ", ".join(f"{counts[s]} {s}" for s in Status if counts[s]) + "."
    )
    if len(shown) < len(rows) and (changed := sum(row.has_remarks for row in rows)):
        print(
            f"{changed} have marks that were rescaled, set aside or brought back: see the report."
        )
    if skipped := sum(row.skipped for row in rows):
        print(f"{skipped} had not changed, and kept their scores. --force grades them again.")
