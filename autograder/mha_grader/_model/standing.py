"""Where each student stands now. Exports, feedback and the report all read this."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from nbgrader.api import Comment, Grade, Gradebook, Student, SubmittedNotebook

from mha_core._interface.checks import Result
from mha_grader._model.basis import Basis
from mha_grader._model.course import Course
from mha_grader._model.gradebook import rows_by_student, submitted_notebooks
from mha_grader._model.history import Entry, carried_over, histories
from mha_grader._model.holds import holds
from mha_grader._model.inherited import bases
from mha_grader._model.marks import Marking
from mha_grader._model.master import Master, Part
from mha_grader._model.outcome import Outcome, Status, folder_digest
from mha_grader._model.penalties import lateness
from mha_grader._model.record import Record
from mha_grader._model.rubric import Item, Rubric, stored_rubrics, ticks_behind


@dataclass(frozen=True)
class PartScore:
    part: Part
    score: float | None  # None if unmarked or never graded; extra credit is included
    by_hand: bool = False  # a marker's score, which overrules the check's
    result: Result | None = None
    answer: str = ""
    comment: str = ""
    rescaled_from: float | None = None  # the maximum that the marker's score was out of
    numbers: str = ""  # the student's own for this part, as Markdown
    value: str = ""  # that was read from the answer, as JSON
    missed: dict[Item, bool] = field(default_factory=dict)  # if it was marked by the rubric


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
    numbers_of: str = ""  # in a personal test, the id whose numbers it was graded with
    history: list[Entry] = field(default_factory=list)  # of the markers' work, oldest first
    remarks: list[str] = field(default_factory=list)  # the entries that explain the present scores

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
    return master, list(each_standing(course, master))


def each_standing(course: Course, master: Master, at_once: int | None = None) -> Iterator[Standing]:
    """The same in turn. With `at_once`, only so many students' marks are in memory at a time."""
    assignment = master.assignment
    excused = Record.read(course, assignment).excused
    submitted = set(course.students_in("submitted", assignment))
    with course.gradebook() as gradebook:
        late = lateness(course, gradebook, assignment)
        everyone = {student: Standing(student) for student in submitted} | _roster(gradebook)
        notebooks = submitted_notebooks(gradebook, assignment)
        basis, history = bases(course, gradebook, assignment), histories(gradebook, assignment)
        rubrics = stored_rubrics(gradebook, assignment)
        held = holds(course, gradebook, assignment)

        def find(
            standing: Standing, grades: dict[str, Grade], comments: dict[str, Comment]
        ) -> None:
            student = standing.id
            if student in notebooks:
                standing.history = carried_over(history[notebooks[student].id])
            outcome = Outcome.read(course.notebook("autograded", assignment, student))
            if student not in submitted:
                _not_graded(standing, "The files that were graded are no longer in submitted/.")
            elif student not in notebooks:
                _not_graded(standing, "The autograder has not seen this submission yet.")
            elif outcome is None:
                _not_graded(standing, "Its notebook in autograded/ is missing or out of date.")
            elif reason := _why_stale(course, master, student, outcome):
                _not_graded(standing, reason)
            elif not basis[student].is_of(outcome, master, _automatic(grades)):
                _not_graded(standing, "The gradebook and autograded/ are from different runs.")
            else:
                _fill(standing, outcome, grades, comments)
                _judge(standing, outcome, notebooks[student], basis[student], grades)
                _add_numbers(standing, outcome, master)
                decisions = history[notebooks[student].id]
                _add_missed(standing, rubrics, decisions, basis[student], grades)
                standing.seconds_late = late[student].seconds
                standing.penalty = late[student].penalty or 0

        students = sorted(everyone)
        for start in range(0, len(students), step := at_once or len(students) or 1):
            some = students[start : start + step]
            grades, comments = (
                rows_by_student(gradebook, assignment, table, some if at_once else None)
                for table in (Grade, Comment)
            )
            for student in some:
                standing = everyone.pop(student)
                standing.parts = [PartScore(part, None) for part in master.parts]
                if student in submitted or student in notebooks:
                    find(standing, grades[student], comments[student])
                if student in held:
                    _hold(standing, held[student])
                if student in excused:
                    standing.status, standing.reasons, standing.penalty = Status.EXCUSED, [], 0
                yield standing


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


def _automatic(grades: dict[str, Grade]) -> dict[str, float | None]:
    return {name: grade.auto_score for name, grade in grades.items()}


def _hold(standing: Standing, reasons: list[str]) -> None:
    standing.reasons = standing.reasons + reasons
    if standing.status not in (Status.UNREADABLE, Status.UNGRADED):
        standing.status = Status.NEEDS_PERSON


def _not_graded(standing: Standing, reason: str) -> None:
    standing.status, standing.reasons = Status.UNGRADED, [reason]


def _fill(
    standing: Standing, outcome: Outcome, grades: dict[str, Grade], comments: dict[str, Comment]
) -> None:
    latest = {
        name: entry
        for name, entry in {entry.part: entry for entry in standing.history}.items()
        if name not in grades or entry.explains(Marking.of(grades[name]))
    }
    standing.repairs, standing.remarks = outcome.repairs, list(map(str, latest.values()))
    standing.parts = [
        _part_score(part, outcome, grades[part.id], comments.get(part.answer), latest.get(part.id))
        for part in (blank.part for blank in standing.parts)
    ]


def _add_numbers(standing: Standing, outcome: Outcome, master: Master) -> None:
    if outcome.numbers_of:
        standing.numbers_of, session = (
            outcome.numbers_of,
            master.session.for_student(outcome.numbers_of),
        )
        standing.parts = [
            replace(
                s,
                numbers=session.statement(s.part.answer),
                value=outcome.values.get(s.part.answer, ""),
            )
            for s in standing.parts
        ]


def _add_missed(
    standing: Standing,
    rubrics: dict[str, Rubric],
    history: list[Entry],
    basis: Basis,
    grades: dict[str, Grade],
) -> None:
    for place, score in enumerate(standing.parts):
        if (name := score.part.id) in rubrics:
            marking, subject = Marking.of(grades[name]), basis.parts[name].subject
            if found := ticks_behind(history, name, marking, subject):
                standing.parts[place] = replace(score, missed=rubrics[name].missed(found[0]))


def _part_score(
    part: Part, outcome: Outcome, grade: Grade, comment: Comment | None, entry: Entry | None
) -> PartScore:
    by_hand = grade.manual_score is not None
    score = grade.manual_score if by_hand else grade.auto_score
    given_out_of = entry.subject.points if entry and entry.result.counts else part.points
    return PartScore(
        part,
        None if score is None else score + (grade.extra_credit or 0),
        by_hand,
        outcome.results.get(part.id),
        outcome.answers.get(part.answer, ""),
        (comment and comment.manual_comment) or "",
        None if given_out_of == part.points else given_out_of,
    )


def _judge(
    standing: Standing,
    outcome: Outcome,
    notebook: SubmittedNotebook,
    basis: Basis,
    grades: dict[str, Grade],
) -> None:
    standing.submission_id, standing.timestamp = notebook.id, notebook.assignment.timestamp
    problems = []
    for part in (score.part for score in standing.parts):
        grade = grades[part.id]
        if basis.parts[part.id].is_unsettled(grade):
            problems += basis.parts[part.id].questions
        if (grade.manual_score or 0) > part.points:
            problems.append(f"The mark for {part.title} is above its {part.points:g} points.")
    if notebook.flagged:
        problems.append("A marker flagged this for a second look.")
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
