"""Late penalties, from nbgrader's due dates, extensions and late-submission plugin."""

from dataclasses import dataclass

from nbgrader.api import Grade, Gradebook, SubmittedNotebook
from nbgrader.preprocessors import AssignLatePenalties

from mha_grader._model.course import QUIET, Course
from mha_grader._model.gradebook import rows_by_student, submitted_notebooks


@dataclass(frozen=True)
class Lateness:
    seconds: float = 0
    penalty: float | None = None


def lateness(course: Course, gradebook: Gradebook, assignment: str) -> dict[str, Lateness]:
    """Work out each graded student's penalty afresh: dates and marks change without a regrade."""
    settings = AssignLatePenalties(config=course.config)
    plugin = settings.plugin_class(parent=settings, log=QUIET)
    notebooks = submitted_notebooks(gradebook, assignment)
    late = {student: _seconds_late(notebook) for student, notebook in notebooks.items()}
    grades = rows_by_student(gradebook, assignment, Grade) if any(late.values()) else {}
    found = dict.fromkeys(notebooks, Lateness())
    for student in filter(late.get, notebooks):
        score = sum(grade.score for grade in grades[student].values())
        penalty = plugin.late_submission_penalty(student, score, late[student])
        penalty = None if penalty is None else min(max(penalty, 0), score)
        found[student] = Lateness(late[student], penalty)
    return found


def assign_penalties(course: Course, gradebook: Gradebook, assignment: str) -> None:
    """Store the penalties, for nbgrader's own readers. The caller holds the course's lock."""
    found = lateness(course, gradebook, assignment)
    for student, notebook in submitted_notebooks(gradebook, assignment).items():
        notebook.late_submission_penalty = found[student].penalty
    gradebook.db.commit()


def _seconds_late(notebook: SubmittedNotebook) -> float:
    submission = notebook.assignment
    # nbgrader would add an extension to a due date that has since been removed.
    return 0 if submission.assignment.duedate is None else float(submission.total_seconds_late)
