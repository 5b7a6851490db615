"""The two ways into a course: an LMS download, and nbgrader's exchange."""

import zipfile
from datetime import UTC, datetime, timedelta
from typing import Any

from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import default as exchange

from mha_grader._demo.students import Student
from mha_grader._intake.collect.collecting import collect
from mha_grader._model.course import Course
from mha_grader._model.master import Master
from mha_grader._printing import QUIET


def through_download(course: Course, master: Master, students: list[Student]) -> None:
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


def through_exchange(course: Course, master: Master, students: list[Student]) -> None:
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
