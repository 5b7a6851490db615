"""Where each student stands now. Exports, feedback and the report all read this."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from nbgrader.api import Comment, Grade, Gradebook, Student

from mha_core._interface.checks import Result
from mha_grader._model.course import Course
from mha_grader._model.deadlines import lateness
from mha_grader._model.gradebook import rows_by_student, submitted_notebooks
from mha_grader._model.history import HistoryEntry, histories, regrading_entries
from mha_grader._model.holds import holds
from mha_grader._model.marks import MarkedVersion, Marking, marked_versions
from mha_grader._model.master import Master, Part
from mha_grader._model.outcome import Outcome, Status, folder_digest
from mha_grader._model.reasons import Kind, Reason
from mha_grader._model.record import CollectionRecord
from mha_grader._model.rubric import Rubric, RubricItem, stored_rubrics, ticks_behind

# A doubt of any other kind gives the status "needs a person".
_STATUS_OF = {Kind.NOT_GRADED: Status.UNGRADED, Kind.UNREADABLE: Status.UNREADABLE}


@dataclass(frozen=True)
class PartScore:
    """One student's score on one part, with what explains it."""

    part: Part
    score: float | None  # None if unmarked or never graded; extra credit is included
    by_hand: bool = False  # a marker's score, which overrules the check's
    result: Result | None = None
    answer: str = ""
    comment: str = ""
    rescaled_from: float | None = None  # the maximum that the marker's score was out of
    numbers: str = ""  # the student's own for this part, as Markdown
    value: str = ""  # that was read from the answer, as JSON
    missed: dict[RubricItem, bool] = field(default_factory=dict)  # if it was marked by the rubric


@dataclass
class Standing:
    """One student's status, scores and penalty in one assignment."""

    id: str
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_user_id: str = ""
    status: Status = Status.ABSENT
    reasons: list[str] = field(default_factory=list)  # the text of each open Reason, to be shown
    unreadable: str = ""  # why nothing could be graded: the only reason that a student is shown
    repairs: list[str] = field(default_factory=list)
    parts: list[PartScore] = field(default_factory=list)  # one for each of the master's parts
    timestamp: datetime | None = None  # UTC
    seconds_late: float = 0
    penalty: float = 0
    submission_id: str = ""  # Formgrader's page is formgrader/submissions/<this>
    numbers_of: str = ""  # in a personal test, the id whose numbers it was graded with
    history: list[HistoryEntry] = field(default_factory=list)  # of the markers' work, oldest first
    remarks: list[str] = field(default_factory=list)  # the entries that explain the present scores
    untouched: bool = False  # whether the notebook that was graded holds no answer

    @property
    def not_started(self) -> bool:
        """Whether their grade is a 0 only because they handed in a notebook with no answer."""
        is_final = self.status in (Status.GRADED, Status.REPAIRED)
        return self.untouched and is_final and not any(part.score for part in self.parts)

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
    """Return the master, and the standing of everyone on the roster or in submitted/.

    The standings are in order of id. Nothing is written.
    """
    course.require_ours(assignment, f"Formgrader, or `nbgrader export --assignment {assignment}`")
    master = Master.of(course, assignment)
    return master, list(each_standing(course, master))


def each_standing(course: Course, master: Master, at_once: int | None = None) -> Iterator[Standing]:
    """Yield the standings in order of id, with at most `at_once` students' marks in memory."""
    assignment = master.assignment
    with course.gradebook() as gradebook:
        reader = _StandingReader(course, gradebook, master)
        everyone = {student: Standing(student) for student in reader.submitted} | _roster(gradebook)
        students = sorted(everyone)
        for start in range(0, len(students), step := at_once or len(students) or 1):
            some = students[start : start + step]
            grades, comments = (
                rows_by_student(gradebook, assignment, table, some if at_once else None)
                for table in (Grade, Comment)
            )
            for student in some:
                standing = everyone.pop(student)
                reader.fill(standing, grades[student], comments[student])
                yield standing


def open_reasons(
    parts: list[Part],
    outcome: Outcome,
    marked: MarkedVersion,
    grades: Mapping[str, Grade],
    held: list[Reason],
    *,
    flagged: bool,
) -> dict[str, list[Reason]]:
    """Return all that a submission waits for, keyed by the part whose mark would settle it.

    The reasons that no single mark settles are under "". `grades` may leave out a part that has a
    valid score and asks for nobody.
    """
    found, unscored = {}, []
    for part in (part for part in parts if part.id in grades):
        grade, asked = grades[part.id], marked.parts.get(part.id)
        reasons = [*asked.questions] if asked and asked.is_unsettled(grade) else []
        if (grade.manual_score or 0) > part.points:
            text = f"The mark for {part.title} is above its {part.points:g} points."
            reasons.append(Reason(Kind.MARK_TOO_HIGH, text, part.answer))
        has_no_score = grade.manual_score is None and grade.auto_score is None
        if has_no_score and not any(reason.answer == part.answer for reason in reasons):
            if part.written and part.answer in outcome.answers:
                text = f"{part.title} waits for a mark."
                reasons.append(Reason(Kind.UNMARKED, text, part.answer, about=part.title))
            else:
                unscored.append(part.title)
        found[part.id] = reasons
    whole = found[""] = [*held]
    if unscored and outcome.unreadable:
        whole.append(Reason(Kind.UNREADABLE, outcome.unreadable))
    elif unscored:
        whole.append(Reason(Kind.NO_SCORE, f"These parts have no score: {', '.join(unscored)}."))
    if flagged:
        whole.append(Reason(Kind.FLAGGED, "A marker flagged this for a second look."))
    return {name: reasons for name, reasons in found.items() if reasons}


def _roster(gradebook: Gradebook) -> dict[str, Standing]:
    columns = Student.id, Student.first_name, Student.last_name, Student.email, Student.lms_user_id
    rows = gradebook.db.query(*columns)
    return {
        student: Standing(student, first or "", last or "", email or "", lms_id or "")
        for student, first, last, email, lms_id in rows
    }


class _StandingReader:
    """Reads what the course stores about a whole class once, and fills in each standing from it."""

    def __init__(self, course: Course, gradebook: Gradebook, master: Master) -> None:
        self._course, self._master, assignment = course, master, master.assignment
        self._excused = CollectionRecord.read(course, assignment).excused
        self.submitted = set(course.students_in("submitted", assignment))
        self._lateness = lateness(course, gradebook, assignment)
        self._notebooks = submitted_notebooks(gradebook, assignment)
        self._marked = marked_versions(course, gradebook, assignment)
        self._histories = histories(gradebook, assignment)
        self._rubrics = stored_rubrics(gradebook, assignment)
        self._holds = holds(course, gradebook, assignment)

    def fill(
        self, standing: Standing, grades: dict[str, Grade], comments: dict[str, Comment]
    ) -> None:
        student, master = standing.id, self._master
        standing.parts = [PartScore(part, None) for part in master.parts]
        if notebook := self._notebooks.get(student):
            standing.history = regrading_entries(self._histories[notebook.id])
        reasons = self._holds.get(student, [])
        if notebook or student in self.submitted:
            outcome = self._current_outcome(student, grades)
            if isinstance(outcome, Reason):
                reasons = [outcome, *reasons]
            else:
                self._fill_graded(standing, outcome, grades, comments)
                marked, flagged = self._marked[student], self._notebooks[student].flagged
                found = open_reasons(
                    master.parts, outcome, marked, grades, reasons, flagged=flagged
                )
                reasons = [reason for some in found.values() for reason in some]
        _set_status(standing, reasons)
        if student in self._excused:
            standing.status, standing.reasons, standing.penalty = Status.EXCUSED, [], 0

    def _current_outcome(self, student: str, grades: dict[str, Grade]) -> Outcome | Reason:
        """Return the student's outcome if it is up to date, or else the reason why it is not."""
        course, master = self._course, self._master
        outcome = Outcome.read(course.notebook("autograded", master.assignment, student))
        folder = course.folder("submitted", master.assignment, student)
        automatic = {name: grade.auto_score for name, grade in grades.items()}
        if student not in self.submitted:
            why = "The files that were graded are no longer in submitted/."
        elif student not in self._notebooks:
            why = "The autograder has not seen this submission yet."
        elif outcome is None:
            why = "Its notebook in autograded/ is missing or out of date."
        elif outcome.digests.get("submission") != folder_digest(folder):
            why = "The submission has changed since it was graded."
        elif outcome.digests.get("master") != master.digest:
            why = "The tests or their points have changed since this was graded."
        elif not self._marked[student].is_of(outcome, master, automatic):
            why = "The gradebook and autograded/ are from different runs."
        else:
            return outcome
        return Reason(Kind.NOT_GRADED, why)

    def _fill_graded(
        self,
        standing: Standing,
        outcome: Outcome,
        grades: dict[str, Grade],
        comments: dict[str, Comment],
    ) -> None:
        notebook, late = self._notebooks[standing.id], self._lateness[standing.id]
        standing.submission_id, standing.timestamp = notebook.id, notebook.assignment.timestamp
        standing.status = Status.REPAIRED if outcome.repairs else Status.GRADED
        standing.seconds_late, standing.penalty = late.seconds, late.penalty or 0
        # The plan's lessons can change with no regrade, so the stored results name every section.
        results = {name: self._master.plan.fitted(r) for name, r in outcome.results.items()}
        _add_scores(standing, replace(outcome, results=results), grades, comments)
        standing.untouched = outcome.is_untouched
        _add_numbers(standing, outcome, self._master)
        history, marked = self._histories[notebook.id], self._marked[standing.id]
        _add_missed(standing, self._rubrics, history, marked, grades)


def _set_status(standing: Standing, reasons: list[Reason]) -> None:
    """Give the standing the status and the sentences that its open reasons call for."""
    if doubts := [reason for reason in reasons if reason.kind is not Kind.UNMARKED]:
        doubts.sort(key=lambda reason: reason.kind not in _STATUS_OF)
        standing.status = _STATUS_OF.get(doubts[0].kind, Status.NEEDS_PERSON)
        standing.reasons = [reason.text for reason in doubts]
    elif reasons:
        standing.status = Status.UNMARKED
        standing.reasons = [f"Waiting for a mark: {', '.join(r.about for r in reasons)}."]


def _add_scores(
    standing: Standing, outcome: Outcome, grades: dict[str, Grade], comments: dict[str, Comment]
) -> None:
    latest = {
        name: entry
        for name, entry in {entry.part: entry for entry in standing.history}.items()
        if name not in grades or entry.explains(Marking.of(grades[name]))
    }
    standing.unreadable = outcome.unreadable
    standing.repairs, standing.remarks = outcome.repairs, list(map(str, latest.values()))
    standing.parts = [
        _part_score(part, outcome, grades[part.id], comments.get(part.answer), latest.get(part.id))
        for part in (blank.part for blank in standing.parts)
    ]


def _add_numbers(standing: Standing, outcome: Outcome, master: Master) -> None:
    """In a personal test, add the student's own numbers to each part."""
    if outcome.numbers_of:
        standing.numbers_of = outcome.numbers_of
        session = master.session.for_student(outcome.numbers_of)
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
    history: list[HistoryEntry],
    marked: MarkedVersion,
    grades: dict[str, Grade],
) -> None:
    """Add the rubric items that were missed to each part that was marked by ticks."""
    for place, score in enumerate(standing.parts):
        if (name := score.part.id) in rubrics:
            marking, subject = Marking.of(grades[name]), marked.parts[name].subject
            if found := ticks_behind(history, name, marking, subject):
                standing.parts[place] = replace(score, missed=rubrics[name].missed(found[0]))


def _part_score(
    part: Part, outcome: Outcome, grade: Grade, comment: Comment | None, entry: HistoryEntry | None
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
