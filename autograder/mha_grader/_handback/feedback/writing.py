"""`mha-grade feedback`: write each student's page into feedback/."""

from collections.abc import Container
from dataclasses import dataclass, field

from nbgrader.converters import GenerateFeedback

from mha_grader._handback.feedback.folder import remove_pages, write_folder
from mha_grader._handback.feedback.page import FeedbackPages
from mha_grader._handback.pages.marks import is_final
from mha_grader._handback.pages.text import counted
from mha_grader._model.course import QUIET, Course
from mha_grader._model.outcome import Status
from mha_grader._model.record import Record
from mha_grader._model.standing import Standing, standings


@dataclass
class Written:
    pages: list[Standing] = field(default_factory=list)
    ungraded: list[Standing] = field(default_factory=list)  # these get no page
    removed: list[str] = field(default_factory=list)  # students whose page was out of date


def write_feedback(course: Course, assignment: str, only: Container[str] | None = None) -> Written:
    """Write everyone's page, or only some, and remove any that no grade stands behind."""
    master, everyone = standings(course, assignment)
    pages, record, written = FeedbackPages(master), Record.read(course, assignment), Written()
    stock = GenerateFeedback(course.coursedir, config=course.config, log=QUIET)
    graded = {s.id for s in everyone if s.was_graded}
    for standing in (s for s in everyone if only is None or s.id in only):
        if standing.id in graded:
            page = pages.render(standing, record.late_mark(standing.id))
            write_folder(course, assignment, standing, page)
            stock.set_permissions(assignment, standing.id)
            written.pages.append(standing)
        elif standing.status is Status.UNGRADED:
            written.ungraded.append(standing)
    for student in course.students_in("feedback", assignment):
        if student not in graded and remove_pages(course.folder("feedback", assignment, student)):
            written.removed.append(student)
    return written


def refresh(course: Course, assignment: str) -> None:
    """Bring up to date the pages that were written before. The caller holds the course's lock."""
    if students := set(course.students_in("feedback", assignment)):
        write_feedback(course, assignment, only=students)


def warnings(written: Written, assignment: str) -> list[str]:
    """What an instructor should know before handing the pages out."""
    lines = []
    due_a_grade = (standing for standing in written.pages if standing.status is not Status.EXCUSED)
    if unfinished := [standing for standing in due_a_grade if not is_final(standing)]:
        lines.append(
            f"No final grade yet on {counted(len(unfinished), 'page')}: unmarked, unreadable or "
            f"in need of a person. `mha-grade report {assignment}` says what to do."
        )
    if written.ungraded:
        lines.append(
            f"No page for {counted(len(written.ungraded), 'submission')} with no up-to-date "
            f"grade. Run `mha-grade autograde {assignment}`, then this again."
        )
    if written.removed:
        lines.append(f"Removed the out-of-date page of {counted(len(written.removed), 'student')}.")
    return lines
