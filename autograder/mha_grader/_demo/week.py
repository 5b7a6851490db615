"""`mha-grade demo`: make the course, grade it, and say where the results are."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_dir
from nbgrader.auth import Authenticator
from nbgrader.converters import Autograde, GenerateFeedback
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import default as exchange
from rich import box
from rich.console import Console
from rich.table import Column, Table

from mha_grader._demo.students import InventedStudent, invented_class
from mha_grader._files import ASSIGNMENTS
from mha_grader._handback.export.exporting import export
from mha_grader._handback.feedback.folders import page_path
from mha_grader._handback.pages.display import full_name, is_final, number
from mha_grader._handback.report.class_report import write_report
from mha_grader._intake.collect.collecting import collect
from mha_grader._model.course import CONFIG_FILE, Course
from mha_grader._model.master import Master
from mha_grader._model.standing import Standing, standings
from mha_grader._nbgrader.new_course import init_course
from mha_grader._printing import QUIET, mark_command
from mha_grader._release.plan import PLAN_FILE
from mha_grader._sandbox.launcher import confinement_obstacle


def play(folder: Path) -> None:
    """Make the course in `folder`, take it through a whole week, and print the results."""
    students = invented_class()
    with _without_personal_settings():
        course = _new_course(folder, students)
    # The invented students' code is our own. The setting is not saved in the course's folder.
    course.config.Limits.confine = not confinement_obstacle()
    print(f"Made a course in {folder}, with {len(students)} invented students.")
    for assignment, (hand_in, route) in _ROUTES.items():
        print(f"Collecting {assignment} from {route}, and grading it ...", flush=True)
        master = Master.of(course, assignment)
        hand_in(course, master, students)
        course.coursedir.assignment_id = assignment
        Autograde(course.coursedir, config=course.config, log=QUIET).start()
        _act_as_marker(course, master, students)
        GenerateFeedback(course.coursedir, config=course.config, log=QUIET).start()
    results = _results(course)
    print_grades(course, list(_ROUTES))
    print(f"To mark what is left, run this in {folder}:")
    print(f"  {mark_command('selftest')}\n")
    for title, paths in results.items():
        print(f"{title}:", *(folder / path.relative_to(course.root) for path in paths), sep="\n  ")


@contextmanager
def _without_personal_settings() -> Iterator[None]:
    """Ignore the user's nbgrader settings, which could send the demo into a real gradebook."""
    os.environ["JUPYTER_NO_CONFIG"] = "1"
    try:
        yield
    finally:
        with suppress(FileNotFoundError):  # Jupyter makes this empty stand-in once in a process
            Path(jupyter_config_dir()).rmdir()
        del os.environ["JUPYTER_NO_CONFIG"]


def _new_course(folder: Path, students: list[InventedStudent]) -> Course:
    init_course(folder)
    with (folder / CONFIG_FILE).open("ab") as config:
        config.write(Path(__file__).with_name("late_policy.template").read_bytes())
    plan = (folder / PLAN_FILE).read_text(encoding="utf-8")
    plan = plan.replace('# timezone = "Europe/London"', 'timezone = "UTC"')
    (folder / PLAN_FILE).write_text(plan, encoding="utf-8")
    course = Course.open(folder)
    with course.gradebook() as gradebook:
        for student in students:
            first, last = student.name.split()
            email = f"{student.id}@example.edu"
            gradebook.add_student(student.id, first_name=first, last_name=last, email=email)
    return course


def through_download(course: Course, master: Master, students: list[InventedStudent]) -> None:
    """Write the zip that Blackboard would give, and collect it. Some of the work is late."""
    name = master.assignment
    due = datetime.now(UTC).replace(hour=17, minute=0, second=0, microsecond=0) - timedelta(days=7)
    download = course.root / "downloads" / f"{name}.zip"
    download.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive:
        for student in students:
            time = due + timedelta(hours=student.hours_late or -5)
            for file, content in student.files(master).items():
                entry = f"{name}_{student.id}_attempt_{time:%Y-%m-%d-%H-%M-%S}_{file}"
                archive.writestr(entry, content)
    with course.gradebook() as gradebook:
        gradebook.update_or_create_assignment(name, duedate=due.replace(tzinfo=None))
    collect(course, name, download)


def through_exchange(course: Course, master: Master, students: list[InventedStudent]) -> None:
    """Release the assignment, let each student fetch and submit it, and collect it."""
    name = master.assignment
    _step(exchange.ExchangeReleaseAssignment, course, name)
    for student in students:
        if not (files := student.files(master)):
            continue
        home = course.root / "students" / student.id
        home.mkdir(parents=True, exist_ok=True)
        at_home = {"assignment_dir": str(home), "cache": str(home / ".nbgrader_cache")}
        _step(exchange.ExchangeFetchAssignment, course, name, student.id, **at_home)
        (home / name / f"{name}.ipynb").unlink()
        for file, content in files.items():
            (home / name / file).write_bytes(content)
        _step(exchange.ExchangeSubmit, course, name, student.id, **at_home)
    _step(exchange.ExchangeCollect, course, name)


def _step(step: Any, course: Course, assignment: str, student: str = "*", **options: str) -> None:
    coursedir = CourseDirectory(config=course.config, assignment_id=assignment, student_id=student)
    authenticator = Authenticator(config=course.config)
    step(coursedir, authenticator, config=course.config, log=QUIET, **options).start()


_DOWNLOAD = through_download, "a Blackboard download"
_EXCHANGE = through_exchange, "nbgrader's exchange"
# nbgrader has no exchange on Windows.
_ROUTES = {
    name: _EXCHANGE if name == "implement" and os.name != "nt" else _DOWNLOAD
    for name in ASSIGNMENTS
}


def _act_as_marker(course: Course, master: Master, students: list[InventedStudent]) -> None:
    """Enter marks, comments and extensions, as a person would in Formgrader."""
    name = master.assignment
    with course.gradebook() as gradebook:
        for student in students:
            if student.extension_days:
                submission = gradebook.find_submission(name, student.id)
                submission.extension = timedelta(days=student.extension_days)
            for part in master.parts:
                if student.marked and (written := student.written.get(part.id)):
                    where = part.id, name, name, student.id
                    grade = gradebook.find_grade(*where)
                    grade.manual_score, grade.needs_manual_grade = written.mark, False
                    gradebook.find_comment(*where).manual_comment = written.comment or None
        gradebook.db.commit()


def _results(course: Course) -> dict[str, list[Path]]:
    """Write the exports and the reports, and return the files to show under each title."""
    tables = {name: course.root / f"{name}-grades.csv" for name in _ROUTES}
    for name, table in tables.items():
        export(course, name, output=table)
    example = "jjacobian"  # whose pages show diagnoses, comments and a repair
    return {
        "Grades": list(tables.values()),
        "Feedback, a page for each student, such as": [
            page_path(course, name, example) for name in _ROUTES
        ],
        "Class reports (open these first)": [write_report(course, name)[0] for name in _ROUTES],
    }


def print_grades(course: Course, assignments: list[str]) -> None:
    columns, classes = [Column("Student", no_wrap=True)], []
    for assignment in assignments:
        master, everyone = standings(course, assignment)
        columns.append(Column(f"{assignment}, of {number(master.points)}"))
        classes.append(everyone)
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in zip(*classes, strict=True):
        table.add_row(full_name(row[0]), *map(_cell, row))
    Console(markup=False, highlight=False).print(table)


def _cell(standing: Standing) -> Table | str:
    if not is_final(standing):
        return str(standing.status)
    late = f", late: -{number(standing.penalty)}" if standing.penalty else ""
    cell = Table.grid(Column(justify="right", width=5), Column(), padding=(0, 1))
    cell.add_row(number(standing.total or 0), f"{standing.status}{late}")
    return cell
