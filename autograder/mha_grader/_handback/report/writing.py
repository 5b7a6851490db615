"""`mha-grade report`: write the class report."""

from pathlib import Path

from mha_grader._files import write_atomically
from mha_grader._handback.feedback.folder import page_path
from mha_grader._handback.report.page import report_page
from mha_grader._handback.report.queue import Queue, queue
from mha_grader._model.course import Course
from mha_grader._model.record import Record
from mha_grader._model.standing import standings


def write_report(course: Course, assignment: str) -> tuple[Path, Queue]:
    with course.lock():
        return _write(course, assignment)


def _write(course: Course, assignment: str) -> tuple[Path, Queue]:
    master, everyone = standings(course, assignment)
    record = Record.read(course, assignment)
    path = course.root / "reports" / f"{assignment}.html"
    pages = {s.id: page_path(course, assignment, s.id) for s in everyone}
    links = {
        student: f"../{page.relative_to(course.root).as_posix()}"
        for student, page in pages.items()
        if page.is_relative_to(course.root) and page.is_file()
    }
    write_atomically(path, report_page(master, everyone, record, links))
    return path, queue(everyone, record)
