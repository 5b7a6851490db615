"""What waits for a marker now: the answers to each written question, and the doubts."""

from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

from nbgrader.api import Grade, Gradebook, SubmittedNotebook
from sqlalchemy import and_, or_, select

from mha_grader._marking.desk import Snapshot, Submission
from mha_grader._model.master import Part

DOUBTS = ":doubts"  # no grade_id holds a colon


class Task(NamedTuple):
    key: str  # the submission's
    part: str = ""  # empty for the whole submission

    def __str__(self) -> str:
        return f"{self.key}/{self.part}"


class _Row(NamedTuple):
    manual_score: float | None
    auto_score: float | None
    needs_manual_grade: bool


class Waiting:
    """The open tasks, each with the reasons why a person is asked. An unmarked answer has none."""

    def __init__(self, snapshot: Snapshot, gradebook: Gradebook) -> None:
        self._snapshot = snapshot
        self.reasons: dict[Task, list[str]] = {}
        self.flagged = set(
            gradebook.db.scalars(select(SubmittedNotebook.id).filter_by(flagged=True))
        )
        self._grades = _open_grades(snapshot, gradebook)
        for submission in snapshot.submissions.values():
            self._add(submission)
        self._open: dict[str, set[Task]] = defaultdict(set)
        for task, reasons in self.reasons.items():
            if reasons:
                self._open[DOUBTS].add(task)
            if not snapshot[task.key].outcome.unreadable:
                self._open[task.part].add(task)

    def _add(self, submission: Submission) -> None:
        whole, unscored, outcome = [*submission.holds], [], submission.outcome
        for name, grade in self._grades.get(submission.id, {}).items():
            part = self._snapshot.parts[name]
            reasons = self.questions(submission, part)
            has_no_score = grade.manual_score is None and grade.auto_score is None
            if reasons and self.concerns_whole(submission, part):
                whole += reasons
            elif reasons or (has_no_score and part.written and part.answer in outcome.answers):
                self.reasons[Task(submission.key, part.id)] = reasons
            elif has_no_score:
                unscored.append(part)
        if unscored:
            names = ", ".join(part.title for part in unscored)
            whole.append(outcome.unreadable or f"These parts have no score: {names}.")
        if submission.id in self.flagged:
            whole.append("A marker flagged this for a second look.")
        if whole:
            self.reasons[Task(submission.key)] = whole

    def questions(self, submission: Submission, part: Part) -> list[str]:
        grade = self._grades.get(submission.id, {}).get(part.id)
        basis = submission.basis.parts.get(part.id)
        if grade is None or basis is None:
            return []
        asked = basis.questions if basis.is_unsettled(grade) else []
        is_over = (grade.manual_score or 0) > part.points
        return (
            [*asked, f"The mark is above the part's {part.points:g} points."] if is_over else asked
        )

    def concerns_whole(self, submission: Submission, part: Part) -> bool:
        """Doubts about a whole submission are asked, and settled, at its first part."""
        problems = submission.outcome.problems
        asked = (text for text in self.questions(submission, part) if text in problems)
        return any(problems[text] != part.answer for text in asked)

    def order(self, queue: str) -> list[Task]:
        """Every task that the queue could hold, open or not."""
        if queue != DOUBTS:
            part = self._snapshot.part(queue)
            return [Task(s.key, part.id) for s in self._snapshot.in_order(part)]
        # The whole submission comes first: its other copy may have no doubts at all.
        parts = "", *self._snapshot.parts
        return [Task(key, part) for key in self._snapshot.submissions for part in parts]

    def open(self, queue: str) -> set[Task]:
        return self._open[queue]

    def identical(self, task: Task) -> list[Task]:
        """The other unmarked answers with the same text, unless there is a doubt about them."""
        if self.reasons.get(task) != []:
            return []
        same = (Task(key, task.part) for key in self._snapshot.same_answers(task.part)[task.key])
        return [other for other in same if other != task and self.reasons.get(other) == []]


def _open_grades(snapshot: Snapshot, gradebook: Gradebook) -> dict[str, dict[str, _Row]]:
    """By submission and part, the rows that may wait for a person."""
    names = {cell: name for name, cell in snapshot.graded_cells.items() if name in snapshot.parts}
    maxima = tuple((cell, snapshot.parts[name].points) for cell, name in names.items())
    found: dict[str, dict[str, _Row]] = defaultdict(dict)
    for submission, cell, *boxes in gradebook.db.execute(_open_query(maxima)).all():
        found[submission][names[cell]] = _Row(*boxes)
    return found


@lru_cache(maxsize=16)  # building it takes longer than running it
def _open_query(maxima: tuple[tuple[str, float], ...]) -> Any:
    grade = Grade.__table__.c
    is_open = or_(
        grade.needs_manual_grade,
        and_(grade.manual_score.is_(None), grade.auto_score.is_(None)),
        *(and_(grade.manual_score > points, grade.cell_id == cell) for cell, points in maxima),
    )
    query = select(grade.notebook_id, grade.cell_id, *(grade[name] for name in _Row._fields))
    return query.where(grade.cell_id.in_(dict(maxima)), is_open)
