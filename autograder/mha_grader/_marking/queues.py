"""What waits for a marker now: the answers to each written question, and the doubts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from nbgrader.api import Grade, Gradebook, SubmittedNotebook
from sqlalchemy import and_, or_, select

from mha_grader._marking.desk import Snapshot, Submission
from mha_grader._marking.likeness import plain
from mha_grader._model.master import Part

DOUBTS = ":doubts"  # no grade_id holds a colon


@dataclass(frozen=True)
class Task:
    key: str  # the submission's
    part: str = ""  # empty for the whole submission

    def __str__(self) -> str:
        return f"{self.key}/{self.part}"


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

    def _add(self, submission: Submission) -> None:
        whole, unscored, outcome = [*submission.holds], [], submission.outcome
        for part, grade in self._grades.get(submission.id, {}).items():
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
        grade = self._grades.get(submission.id, {}).get(part)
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

    def holds(self, queue: str, task: Task) -> bool:
        if queue == DOUBTS:
            return bool(self.reasons.get(task))
        is_open = task.part == queue and task in self.reasons
        return is_open and not self._snapshot[task.key].outcome.unreadable

    def count(self, queue: str) -> int:
        return sum(self.holds(queue, task) for task in self.reasons)

    def identical(self, task: Task) -> list[Task]:
        """The other unmarked answers with the same text, unless there is a doubt about them."""
        if self.reasons.get(task) != []:
            return []
        place = list(self._snapshot.parts).index(task.part)

        def text(of: Task) -> tuple[str, str]:
            score = self._snapshot[of.key].standing.parts[place]
            return plain(score.answer), score.numbers

        own = text(task)
        others = (t for t, why in self.reasons.items() if t.part == task.part and not why)
        return [other for other in others if other != task and text(other) == own]


def _open_grades(snapshot: Snapshot, gradebook: Gradebook) -> dict[str, dict[Part, Any]]:
    parts = {
        cell: snapshot.parts[name]
        for name, cell in snapshot.graded_cells.items()
        if name in snapshot.parts
    }
    is_open = or_(
        Grade.needs_manual_grade,
        and_(Grade.manual_score.is_(None), Grade.auto_score.is_(None)),
        *(and_(Grade.manual_score > p.points, Grade.cell_id == cell) for cell, p in parts.items()),
    )
    columns = Grade.manual_score, Grade.auto_score, Grade.needs_manual_grade
    query = select(Grade.notebook_id, Grade.cell_id, *columns).where(Grade.cell_id.in_(parts))
    found: dict[str, dict[Part, Any]] = defaultdict(dict)
    for row in gradebook.db.execute(query.where(is_open)):
        found[row.notebook_id][parts[row.cell_id]] = row
    return found
