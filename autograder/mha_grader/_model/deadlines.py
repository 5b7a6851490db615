"""When each student's work is due, and whether an attempt is too late to earn anything."""

from datetime import UTC, datetime

from nbgrader.api import Assignment, Gradebook, SubmittedAssignment

from mha_core import InputError
from mha_grader._model.course import Course
from mha_grader._model.late_policy import LatePolicy
from mha_grader._model.record import Identity, Record, Taken, record_path
from mha_grader._model.timestamps import from_stamp


class Deadlines:
    """The due date, and the extensions in the gradebook, from Moodle and from `extend`."""

    def __init__(
        self, course: Course, gradebook: Gradebook, assignment: str, record: Record
    ) -> None:
        self.policy, self._record = LatePolicy(course), record
        self._path = record_path(course, assignment)
        query = gradebook.db.query(Assignment.duedate, Assignment.max_score)
        due, points = query.filter(Assignment.name == assignment).one_or_none() or (None, 0)
        self.due: datetime | None = due and due.replace(tzinfo=UTC)
        self._points = points or 100
        query = gradebook.db.query(SubmittedAssignment.student_id, SubmittedAssignment.extension)
        query = query.join(SubmittedAssignment.assignment).filter(Assignment.name == assignment)
        self._granted = {student: extension for student, extension in query if extension}

    def of(self, student: str) -> datetime | None:
        """Give the end of the student's longest extension, or else the due date."""
        if self.due is None:
            return None
        ours = self._record.extensions.get(student)
        moodles = self._record.students.get(student, Identity()).extension
        nbgraders = self.due + self._granted[student] if student in self._granted else self.due
        return max([nbgraders, *(self._time(text) for text in (ours, moodles) if text)])

    def seconds_late(self, student: str, time: datetime) -> float:
        deadline = self.of(student)
        return max(0, (time - deadline).total_seconds()) if deadline else 0

    def forfeits(self, student: str, attempt: Taken) -> bool:
        """Whether the penalty is known to take all that this attempt could earn."""
        if attempt.time:
            seconds = self.seconds_late(student, self._time(attempt.time))
        else:  # a late mark says only that the due date had passed
            seconds = 1 if attempt.late and self.of(student) == self.due else 0
        return seconds > 0 and self.policy.penalty(student, self._points, seconds) == self._points

    def arrived_within_extension(self, student: str, attempt: Taken) -> bool:
        """Whether it was collected before an extension ended, whenever it was sent."""
        if not attempt.collected or self.of(student) == self.due:
            return False
        return not self.seconds_late(student, self._time(attempt.collected))

    def _time(self, text: str) -> datetime:
        try:
            return from_stamp(text)
        except ValueError:
            raise InputError(
                f"{self._path} holds {text!r} in place of a time such as 2026-03-01 14:05:00 UTC. "
                "Correct it."
            ) from None
