"""An assignment's grades as an export needs them, and their table for a spreadsheet."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Self

from mha_grader._handback.pages.display import is_final
from mha_grader._model.arrivals import later_arrivals
from mha_grader._model.course import Course
from mha_grader._model.deadlines import Deadlines
from mha_grader._model.master import Master
from mha_grader._model.outcome import NOT_STARTED, Status
from mha_grader._model.record import CollectionRecord, Identity
from mha_grader._model.standing import PartScore, Standing, standings

Cell = str | float | None
WHO = ("student_id", "last_name", "first_name", "email", "lms_user_id", "login", "status")


@dataclass(frozen=True)
class Grades:
    """All that an export needs to know about one assignment."""

    master: Master
    standings: list[Standing]
    record: CollectionRecord
    # When work reached the exchange, where that was late and after the time that it states.
    late_arrivals: dict[str, datetime] = field(default_factory=dict)
    not_due: frozenset[str] = frozenset()  # students whose deadline is still to come

    @classmethod
    def of(cls, course: Course, assignment: str) -> Self:
        master, everyone = standings(course, assignment)
        record = CollectionRecord.read(course, assignment)
        with course.gradebook() as gradebook:
            deadlines = Deadlines(course, gradebook, assignment, record)
        arrivals = later_arrivals(course, assignment, record) if deadlines.due else ()
        late = {s: arrived for s, _, arrived in arrivals if deadlines.seconds_late(s, arrived)}
        now = datetime.now(UTC)
        not_due = frozenset(s.id for s in everyone if (deadlines.of(s.id) or now) > now)
        return cls(master, everyone, record, late, not_due)

    @property
    def name(self) -> str:
        return self.master.assignment

    @property
    def assignments(self) -> list["Grades"]:
        """The assignments that make up the grade."""
        return [self]

    def standing_of(self, student: str) -> Standing:
        """Return the student's standing. One whom only another assignment knows is absent."""
        return self._by_id.get(student) or Standing(
            student, parts=[PartScore(part, None) for part in self.master.parts]
        )

    @cached_property
    def _by_id(self) -> dict[str, Standing]:
        return {standing.id: standing for standing in self.standings}

    @property
    def maximum(self) -> float:
        return self.master.points

    def identity(self, standing: Standing) -> Identity:
        """Return what the LMS calls this student.

        A student who was never collected came through the exchange, where the id is the login.
        """
        return self.record.students.get(standing.id, Identity(login=standing.id))

    def lateness(self, standing: Standing) -> str:
        """Return a phrase for each sign that the work was late, or "" if there is none."""
        said = []
        if standing.seconds_late:
            said.append(f"late by {timedelta(seconds=round(standing.seconds_late))}")
        if standing.status is not Status.ABSENT and (lms := self.record.late_mark(standing.id)):
            said.append(f"marked late by {lms}")
        if arrived := self.late_arrivals.get(standing.id):
            said.append(f"changed in the exchange at {arrived:%Y-%m-%d %H:%M} UTC, after its date")
        return "; ".join(said)

    @staticmethod
    def notes(standing: Standing) -> str:
        opening = [NOT_STARTED] if standing.not_started else standing.reasons
        return " ".join([*opening, *standing.repairs, *standing.remarks])

    def status_of(self, standing: Standing) -> str:
        return str(standing.status)

    def who(self, s: Standing) -> list[Cell]:
        """Return the cells under the headings `WHO`."""
        login = self.identity(s).login
        return [s.id, s.last_name, s.first_name, s.email, s.lms_user_id, login, self.status_of(s)]

    def table(self) -> "ExportTable":
        """Return a table for a spreadsheet, with a column for each question."""
        questions = list(dict.fromkeys(part.question for part in self.master.parts))
        sums = ["points_so_far", "late_penalty", "total", "max_points"]
        table = ExportTable([[*WHO, *questions, *sums, "submitted_utc", "late", "notes"]])
        for s in self.standings:
            so_far, total = points_so_far(s), final_grade(s)
            by_question = [points([p for p in s.parts if p.part.question == q]) for q in questions]
            table.rows.append(
                [
                    *self.who(s),
                    *(None if so_far is None else score for score in by_question),
                    *(so_far, s.penalty or (None if total is None else 0), total, self.maximum),
                    f"{s.timestamp:%Y-%m-%d %H:%M:%S}" if s.timestamp else "",
                    *(self.lateness(s), self.notes(s)),
                ]
            )
        return table


@dataclass
class ExportTable:
    """The rows of an export, and what the instructor should be told about them."""

    rows: list[list[Cell]]
    left_out: list[str] = field(default_factory=list)  # students whom the LMS could not match
    notes: list[str] = field(default_factory=list)
    without_grade: str = "left blank"
    quote_all: bool = False


def final_grade(standing: Standing) -> float | None:
    """Return the grade, or None while anything is left for a person to do.

    An absent student has no scores, and so no grade, unless the instructor has asked for zeros.
    """
    return standing.total if is_final(standing) or standing.status is Status.ABSENT else None


def points(scores: list[PartScore]) -> float | None:
    """Return the sum of the scores, or None if any is missing."""
    known = [score.score for score in scores if score.score is not None]
    return sum(known) if len(known) == len(scores) else None


def points_so_far(standing: Standing) -> float | None:
    """Return the sum of the scores that are known, or None if there are none."""
    known = [score for score in standing.parts if score.score is not None]
    return points(known) if known and standing.status is not Status.UNREADABLE else None
