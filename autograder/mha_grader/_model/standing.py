"""Where each student stands now. Exports, feedback and the report all read this."""

from dataclasses import dataclass, field
from datetime import datetime

from nbgrader.api import Comment, Grade, Gradebook, Student, SubmittedNotebook

from mha_core._interface.checks import Result
from mha_grader._model.course import Course
from mha_grader._model.gradebook import (
    is_unsettled,
    problems_of,
    rows_by_student,
    submitted_notebooks,
)
from mha_grader._model.holds import holds
from mha_grader._model.master import Master, Part
from mha_grader._model.outcome import Outcome, Status, folder_digest
from mha_grader._model.penalties import lateness
from mha_grader._model.record import Record


@dataclass(frozen=True)
class PartScore:
    part: Part
    score: float | None  # None if unmarked or never graded; extra credit is included
    by_hand: bool = False  # a marker's score, which overrules the check's
    result: Result | None = None
    answer: str = ""
    comment: str = ""


@dataclass
class Standing:
    id: str
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_user_id: str = ""
    status: Status = Status.ABSENT
    reasons: list[str] = field(default_factory=list)  # why the status is not "graded"
    repairs: list[str] = field(default_factory=list)
    parts: list[PartScore] = field(default_factory=list)  # one for each of the master's parts
    timestamp: datetime | None = None  # UTC
    seconds_late: float = 0
    penalty: float = 0
    submission_id: str = ""  # Formgrader's page is formgrader/submissions/<this>

    @property
    def was_graded(self) -> bool:
        """Whether the autograder has seen the work that is in submitted/ now."""
        return bool(self.submission_id)

    @property
    def total(self) -> float | None:
        """The grade after any penalty. None, never 0, until every part has a score."""
        scores = [part.score for part in self.parts]
        if None in scores or self.status is Status.EXCUSED:
            return None
        return round(sum(filter(None, scores)) - self.penalty, 6)


def standings(course: Course, assignment: str) -> tuple[Master, list[Standing]]:
    """Everyone on the roster or in submitted/, by id. It writes nothing."""
    course.require_assignment(assignment)
    master = Master(course.notebook("source", assignment), course.config)
    submitted = set(course.students_in("submitted", assignment))
    with course.gradebook() as gradebook:
        late = lateness(course, gradebook, assignment)
        everyone = {student: Standing(student) for student in submitted} | _roster(gradebook)
        notebooks = submitted_notebooks(gradebook, assignment)
        grades = rows_by_student(gradebook, assignment, Grade)
        comments = rows_by_student(gradebook, assignment, Comment)
        for student, standing in everyone.items():
            standing.parts = [PartScore(part, None) for part in master.parts]
            if student not in submitted and student not in notebooks:
                continue
            outcome = Outcome.read(course.notebook("autograded", assignment, student))
            if student not in submitted:
                _not_graded(standing, "The files that were graded are no longer in submitted/.")
            elif outcome is None or student not in notebooks:
                _not_graded(standing, "The autograder has not seen this submission yet.")
            elif reason := _why_stale(course, master, student, outcome):
                _not_graded(standing, reason)
            else:
                _fill(
                    standing,
                    master,
                    outcome,
                    notebooks[student],
                    grades[student],
                    comments[student],
                )
                standing.seconds_late = late[student].seconds
                standing.penalty = late[student].penalty or 0
        for student, reasons in holds(course, gradebook, assignment).items():
            if student in everyone:
                _hold(everyone[student], reasons)
    for student in everyone.keys() & Record.read(course, assignment).excused:
        everyone[student].status, everyone[student].reasons = Status.EXCUSED, []
        everyone[student].penalty = 0
    return master, [everyone[student] for student in sorted(everyone)]


def _roster(gradebook: Gradebook) -> dict[str, Standing]:
    columns = Student.id, Student.first_name, Student.last_name, Student.email, Student.lms_user_id
    rows = gradebook.db.query(*columns)
    return {
        student: Standing(student, first or "", last or "", email or "", lms_id or "")
        for student, first, last, email, lms_id in rows
    }


def _why_stale(course: Course, master: Master, student: str, outcome: Outcome) -> str:
    folder = course.folder("submitted", master.assignment, student)
    if outcome.digests.get("submission") != folder_digest(folder):
        return "The submission has changed since it was graded."
    if outcome.digests.get("master") != master.digest:
        return "The tests or their points have changed since this was graded."
    return ""


def _hold(standing: Standing, reasons: list[str]) -> None:
    standing.reasons = standing.reasons + reasons
    if standing.status not in (Status.UNREADABLE, Status.UNGRADED):
        standing.status = Status.NEEDS_PERSON


def _not_graded(standing: Standing, reason: str) -> None:
    standing.status, standing.reasons = Status.UNGRADED, [reason]


def _fill(
    standing: Standing,
    master: Master,
    outcome: Outcome,
    notebook: SubmittedNotebook,
    grades: dict[str, Grade],
    comments: dict[str, Comment],
) -> None:
    standing.submission_id, standing.repairs = notebook.id, outcome.repairs
    standing.timestamp = notebook.assignment.timestamp
    standing.parts = [
        _part_score(blank.part, outcome, grades[blank.part.id], comments)
        for blank in standing.parts
    ]
    problems = _open_problems(master, outcome, grades)
    if notebook.flagged:
        problems.append("A marker flagged this. Ctrl+Shift+F in Formgrader lowers the flag.")
    unmarked = [score.part.title for score in standing.parts if score.score is None]
    if outcome.unreadable and unmarked:
        standing.status, standing.reasons = Status.UNREADABLE, [outcome.unreadable]
    elif problems:
        standing.status, standing.reasons = Status.NEEDS_PERSON, problems
    elif unmarked:
        standing.status = Status.UNMARKED
        standing.reasons = [f"Waiting for a mark: {', '.join(unmarked)}."]
    else:
        standing.status = Status.REPAIRED if outcome.repairs else Status.GRADED


def _part_score(
    part: Part, outcome: Outcome, grade: Grade, comments: dict[str, Comment]
) -> PartScore:
    by_hand = grade.manual_score is not None
    score = grade.manual_score if by_hand else grade.auto_score
    comment = comments.get(part.answer)
    return PartScore(
        part,
        None if score is None else score + (grade.extra_credit or 0),
        by_hand,
        outcome.results.get(part.id),
        outcome.answers.get(part.answer, ""),
        (comment and comment.manual_comment) or "",
    )


def _open_problems(master: Master, outcome: Outcome, grades: dict[str, Grade]) -> list[str]:
    problems = []
    for part in master.parts:
        grade = grades[part.id]
        if is_unsettled(part, grade, outcome):
            problems += problems_of(master, part, outcome)
            if grade.manual_score is not None:
                problems.append(f"{part.title} was marked before the submission changed.")
        if (grade.manual_score or 0) > part.points:
            problems.append(f"The mark for {part.title} is above its {part.points:g} points.")
    return problems
