"""`nbgrader export` with nbgrader's own columns and options, and no false zero."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbgrader.api import Assignment, Gradebook
from nbgrader.plugins import ExportPlugin

from mha_core import InputError
from mha_grader._handback.export.exporting import write_table
from mha_grader._handback.export.grades import Cell, Grades, final_grade, points_so_far
from mha_grader._model.course import Course
from mha_grader._model.outcome import Status

_COLUMNS = (
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score"),
    *("status", "points_so_far", "late", "notes"),  # ours
)
Row = dict[str, Cell]


class CsvExport(ExportPlugin):
    def export(self, gradebook: Gradebook) -> None:
        app: Any = self.parent
        course, path = Course(app.coursedir, self.config), Path(self.to or "grades.csv")
        try:
            rows = [[row.get(name) for name in _COLUMNS] for row in self._rows(course, gradebook)]
            with course.sharing():
                write_table(path, [_COLUMNS, *rows])
        except (InputError, OSError) as error:
            app.fail("%s", error)
        self.log.info("Exported grades to %s", path)
        if blank := sum(row[_COLUMNS.index("score")] is None for row in rows):
            self.log.warning("Scores left blank: %d. The status column says why.", blank)

    def _rows(self, course: Course, gradebook: Gradebook) -> Iterator[Row]:
        assignments, students = set(map(str, self.assignment)), set(map(str, self.student))
        for assignment in gradebook.assignments:
            if assignments and assignment.name not in assignments:
                continue
            shared = {"assignment": assignment.name, "duedate": str(assignment.duedate or "")}
            if course.is_ours(assignment.name):
                rows = _our_rows(Grades.of(course, assignment.name))
            else:
                rows = _stock_rows(course, gradebook, assignment)
            yield from (
                shared | row for row in rows if not students or row["student_id"] in students
            )


def _who(student: Any) -> Row:
    names = {name: getattr(student, name) for name in ("last_name", "first_name", "email")}
    return {"student_id": student.id, **names}


def _scores(raw: float, penalty: float) -> Row:
    return {"raw_score": raw, "late_submission_penalty": penalty, "score": max(0, raw - penalty)}


def _our_rows(grades: Grades) -> Iterator[Row]:
    for standing in grades.standings:
        row = _who(standing) | {
            "timestamp": str(standing.timestamp or ""),
            "max_score": grades.maximum,
            "status": str(standing.status),
            "points_so_far": points_so_far(standing),
            "late": grades.lateness(standing),
            "notes": grades.notes(standing),
        }
        if (grade := final_grade(standing)) is not None:
            row |= _scores(grade + standing.penalty, standing.penalty)
        yield row


def _stock_rows(course: Course, gradebook: Gradebook, assignment: Assignment) -> Iterator[Row]:
    """Yield the rows of an assignment that nbgrader grades by itself, from the gradebook alone."""
    submissions = {submission.student_id: submission for submission in assignment.submissions}
    collected, maximum = set(course.students_in("submitted", assignment.name)), assignment.max_score
    for student in gradebook.students:
        row = _who(student) | {"max_score": maximum}
        if (submission := submissions.get(student.id)) is None:
            row["status"] = Status.UNGRADED if student.id in collected else Status.ABSENT
        else:
            row["timestamp"] = str(submission.timestamp or "")
            row["points_so_far"] = submission.score
            row["status"] = Status.UNMARKED if submission.needs_manual_grade else Status.GRADED
            if not submission.needs_manual_grade:
                row |= _scores(submission.score, submission.late_submission_penalty)
        yield row
