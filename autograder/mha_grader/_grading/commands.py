"""Run `mha-grade autograde`, `choose` and `score`, and print what they find."""

import json
import sys
import textwrap
from collections import Counter
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table
from rich.text import Text

from mha_core import InputError
from mha_grader._files import MASTERS
from mha_grader._grading.batch import Batch, GradedRow
from mha_grader._grading.copies import (
    MarkerChoices,
    differences,
    read_copies,
    read_work,
)
from mha_grader._grading.reading import Unreadable, read_notebook
from mha_grader._grading.running import NotebookRun
from mha_grader._grading.work import Work
from mha_grader._handback.gradescope import Results, not_graded, shown_results
from mha_grader._model.course import CONFIG_FILE, Course
from mha_grader._model.master import Master, built_in_master
from mha_grader._model.outcome import Outcome, Status
from mha_grader._printing import listing, mark_command, printable
from mha_grader._sandbox.interpreters import Interpreters
from mha_grader._sandbox.launcher import UNCONFINED_WARNING, Launcher, SandboxError
from mha_grader._sandbox.limits import Limits
from mha_grader._secret import course_secret

_LIST_EVERYONE_UP_TO = 60
_COLOURS = {Status.NEEDS_PERSON: "yellow", Status.UNREADABLE: "red"}
# With no course there is no secret to keep: whoever has this command has the solutions too.
_SEED = b"mha-grade score"


def autograde(
    course: Course,
    assignment: str,
    student: str | None = None,
    jobs: int | None = None,
    force: bool = False,
    loading: Interpreters | None = None,
) -> None:
    """Grade with a progress bar, and then print a table of the results."""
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
    # The bar gets no thread of its own, because a process with threads cannot safely fork.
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


def _print_table(rows: list[GradedRow], automatic: float) -> None:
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


def choose(course: Course, assignment: str, student: str, file: str | None) -> None:
    """Grade the copy called `file`. With no file, print how the student's copies differ."""
    course.require_ours(assignment, "Formgrader")
    if student not in course.students_in("submitted", assignment):
        raise InputError(
            f"{student!r} has not submitted {assignment}. An id is a folder name in submitted/."
        )
    folder = course.folder("submitted", assignment, student)
    master = Master.of(course, assignment)
    try:
        copies, _ = read_copies(folder, master, Limits.of(course.config))
    except Unreadable as reason:
        raise InputError(printable(f"There is no copy to choose. {reason}")) from None
    first, *others = copies
    if not others:
        raise InputError(printable(f"{student} handed in only one copy, {first}."))
    if file is None:
        for name in others:
            diffs = differences(copies[first], copies[name], first, name)
            print(printable("\n\n".join(diffs) or f"{first} and {name} hold the same work."), "\n")
        print(f"To grade one of them, run: mha-grade choose {assignment} {student} FILE")
        return
    if file not in copies:
        raise InputError(printable(f"{file} is not a copy. Choose from {listing(list(copies))}."))
    with course.lock():
        MarkerChoices(course, assignment).make(folder, file)
    autograde(course, assignment, student)


def print_score(notebook: Path, as_json: bool = False, unconfined: bool = False) -> None:
    """Print the full verdict on one notebook, and store nothing."""
    if not notebook.is_file():
        raise InputError(printable(f"There is no file {notebook}. Give a notebook's path."))
    try:
        master, outcome = score(notebook, unconfined)
    except Unreadable as reason:
        remedy = "Give a saved copy of an assignment's notebook."
        message = printable(f"{notebook.name} {reason}. {remedy}")
        if as_json:
            results = not_graded(message)
            del results["score"]  # a script that reads the total must not take this for a grade
            print(json.dumps(results))
        raise InputError(message) from None
    except SandboxError as error:
        raise InputError(f"Nothing was graded, because {error}. Reinstall the grader.") from None
    results = shown_results(master, outcome)
    print(json.dumps(results, indent=2) if as_json else _report(results))


def score(notebook: Path, unconfined: bool = False) -> tuple[Master, Outcome]:
    """Grade one notebook by this folder's course, or by the built-in masters if there is none."""
    course = Course.open() if Path(CONFIG_FILE).is_file() else None
    ours = [name for name in course.assignments() if course.is_ours(name)] if course else []
    if course and ours:
        masters = [Master.of(course, name) for name in ours]
        limits, secret = Limits.of(course.config), course_secret(course.root)
        private = [course.root]
    else:
        masters, limits, secret, private = list(map(built_in_master, MASTERS)), Limits(), _SEED, []
    limits.confine &= not unconfined
    cells = read_notebook(notebook, limits).cells
    master = max(masters, key=lambda m: Work(m, cells).resemblance)
    master.require_checks()
    work = read_work(notebook, master, limits)
    with Launcher(limits, [notebook.parent, *private]) as launcher:
        if not limits.confine:
            print(UNCONFINED_WARNING, file=sys.stderr)
        return master, NotebookRun(work, launcher, secret).outcome()


def _report(results: Results) -> str:
    lines = []
    for test in results["tests"]:
        score = f"{round(test['score'], 2):g}" if "score" in test else "?"
        lines.append(f"{score:>5} / {test['max_score']:<3g} {test['name']}")
        if test.get("score", 0) < test["max_score"]:
            lines.append(textwrap.indent(test["output"], " " * 12))
    return printable("\n".join([*lines, "", results["output"]]))
