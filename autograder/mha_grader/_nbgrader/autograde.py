"""Send `nbgrader autograde` and Formgrader's button through our repair and runner.

nbgrader fixes its list of files and parses each before any preprocessor runs, which is too late
for a renamed or damaged notebook. The exporter is the one extension point that it builds before
that. So this exporter grades our assignments, and takes them off the converter's list.
"""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, cast

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import Autograde, NbGraderException

from mha_core import InputError
from mha_grader._grading.batch import Batch, Row
from mha_grader._model.course import Course
from mha_grader._model.outcome import Status


class AutogradeExporter(NotebookExporter):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._converter = cast(Autograde, self.parent)
        course = Course(self._converter.coursedir, self.config)
        for assignment in course.assignments():
            if _selects(course.coursedir.assignment_id, assignment) and course.is_ours(assignment):
                try:
                    self._grade(course, assignment)
                except InputError as error:
                    self._converter.log.error("%s", error)
                    raise NbGraderException(str(error)) from None

    def _grade(self, course: Course, assignment: str) -> None:
        converter, submitted = self._converter, course.students_in("submitted", assignment)
        excluded = course.coursedir.student_id_exclude.split(",")
        students = [
            student
            for student in submitted
            if _selects(course.coursedir.student_id, student) and student not in excluded
        ]
        if not converter.create_student:
            _require_on_roster(course, students)
        Batch(course, assignment).grade(
            students,
            force=converter.force,
            jobs=None,
            warn=converter.log.warning,
            on_row=self._log_row,
        )
        ours = {course.folder("submitted", assignment, student) for student in submitted}
        converter.assignments = {
            folder: files
            for folder, files in converter.assignments.items()
            if Path(folder) not in ours
        }

    def _log_row(self, row: Row) -> None:
        log = self._converter.log
        say = log.info if row.status in (Status.GRADED, Status.REPAIRED) else log.warning
        points = "no score" if row.points is None else f"{row.points:g} automatic points"
        unchanged = " (unchanged)" if row.skipped else ""
        say("%s: %s, %s%s. %s", row.student, row.status, points, unchanged, " ".join(row.notes))


def _selects(pattern: str, name: str) -> bool:
    return pattern == name or fnmatchcase(name, pattern)


def _require_on_roster(course: Course, students: list[str]) -> None:
    with course.gradebook() as gradebook:
        unknown = set(students) - {student.id for student in gradebook.students}
    if unknown:
        raise InputError(
            f"These students are not in the gradebook: {', '.join(sorted(unknown))}. "
            "Add them, or set c.Autograde.create_student = True."
        )
