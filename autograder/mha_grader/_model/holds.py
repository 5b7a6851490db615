"""What collecting left for a person to settle before a grade can be final."""

from collections import defaultdict

from nbgrader.api import Assignment, Gradebook
from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties

from mha_grader._model.course import Course
from mha_grader._model.outcome import TIMESTAMP_FILE
from mha_grader._model.record import Record


def penalises_lateness(course: Course) -> bool:
    settings = AssignLatePenalties(config=course.config)
    if settings.plugin_class is not LateSubmissionPlugin:
        return True
    return bool(LateSubmissionPlugin(parent=settings).penalty_method != "none")


def holds(course: Course, gradebook: Gradebook, assignment: str) -> dict[str, list[str]]:
    """By student, each reason why the grade needs a person."""
    record = Record.read(course, assignment)
    reasons = defaultdict(list)
    for item in record.not_understood:
        for student in item.students:
            reasons[student].append(f"{item.file} was not collected: {item.reason}")
    if not penalises_lateness(course):
        return dict(reasons)
    due = gradebook.db.query(Assignment.duedate).filter_by(name=assignment).scalar()
    for student, taken in record.taken.items():
        folder = course.folder("submitted", assignment, student)
        if not (taken.late and folder.is_dir()):
            continue
        if due is None:
            reasons[student].append(
                f"{taken.system} marks this late, but there is no due date to work out the penalty "
                f"from. Set one with `nbgrader db assignment add {assignment} --duedate=...`."
            )
        elif not (folder / TIMESTAMP_FILE).is_file():
            reasons[student].append(
                f"{taken.system} marks this late but gives no time, so the penalty is not known. "
                f"Write the time, as 2026-03-01 14:05:00 UTC, into {TIMESTAMP_FILE} in the "
                "submission's folder, and autograde again."
            )
    return dict(reasons)
