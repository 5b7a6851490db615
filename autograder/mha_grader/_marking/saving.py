"""Save a marker's marks and rubric edits, but never over a change that they have not seen."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Any, Self

from nbgrader.api import Comment, Grade, Gradebook
from sqlalchemy import select, update

from mha_core import InputError
from mha_grader._marking.desk import ClassSnapshot, Submission
from mha_grader._model.gradebook import rows_by_student, submitted_notebooks
from mha_grader._model.history import HistoryEntry, HistoryEvent, add_entry, histories, history_of
from mha_grader._model.marks import Marking, marked_versions, stored_version
from mha_grader._model.master import Part
from mha_grader._model.rubric import Rubric, RubricItem, rescored, ticks_behind

_LONGEST_COMMENT = 20_000  # characters


class Conflict(Exception):
    """What the marker saw is no longer what the gradebook holds."""


class Regraded(Exception):
    """The snapshot is older than the gradebook."""


@dataclass(frozen=True)
class MarkChange:
    """What the page sends for one part."""

    marking: Marking
    ticks: list[int] | None = None
    still_asks: bool = False  # whether a doubt stays open, which only an undo brings about

    @classmethod
    def read(cls, sent: dict[str, Any]) -> Self:
        score, extra, ticks = sent.get("score"), sent.get("extra"), sent.get("ticks")
        comment = str(sent.get("comment") or "").strip().encode(errors="replace").decode()
        if len(comment) > _LONGEST_COMMENT:
            raise InputError(f"A comment can have {_LONGEST_COMMENT} characters. Shorten it.")
        marking = Marking(number(score), number(extra), comment or None)
        ticks = None if ticks is None else sorted(set(map(int, ticks)))
        return cls(marking, ticks, bool(sent.get("asks")))

    def scored(self, rubric: Rubric) -> Self:
        """Return this change with the score of its ticks, unless the marker typed another."""
        if self.ticks is None or self.marking.score is not None:
            return self
        return replace(self, marking=replace(self.marking, score=rubric.score(self.ticks)))


def number(sent: Any) -> float | None:
    if sent is not None and (type(sent) not in (int, float) or not math.isfinite(sent)):
        raise InputError(f"{sent!r} is not a number. Type one such as 1.5.")
    return None if sent is None else float(sent)


class MarkBoxes:
    """A part's score, extra credit and comment, with the history behind them."""

    def __init__(
        self, snapshot: ClassSnapshot, gradebook: Gradebook, submission: Submission, part: Part
    ) -> None:
        self._gradebook, self._submission, self.part = gradebook, submission, part
        cell = snapshot.graded_cells.get(part.id)
        commented = snapshot.commented_cells.get(part.answer)
        self._grade = Grade.notebook_id == submission.id, Grade.cell_id == cell
        self._comment = Comment.notebook_id == submission.id, Comment.cell_id == commented
        self.takes_comment = commented is not None
        columns = Grade.manual_score, Grade.extra_credit, Grade.auto_score, Grade.needs_manual_grade
        row = gradebook.db.execute(select(*columns).where(*self._grade)).first()
        stored = stored_version(gradebook, submission.id) or submission.marked
        if row is None or stored != submission.marked or part.id not in stored.parts:
            raise Regraded
        comment = gradebook.db.scalar(select(Comment.manual_comment).where(*self._comment))
        self.marking = Marking(row.manual_score, row.extra_credit, comment or None)
        self.automatic: float | None = row.auto_score
        self.asks = bool(row.needs_manual_grade)
        self._marked = stored.parts[part.id]
        self.subject = self._marked.subject
        self.history = [e for e in history_of(gradebook, submission.id) if e.part == part.id]
        found = ticks_behind(self.history, part.id, self.marking, self.subject)
        self.ticks = found[0] if found else None

    @property
    def version(self) -> str:
        """A digest of all that the marker sees. A save is refused if it has changed since."""
        seen = self.marking, self.ticks, self.automatic, self.asks, self._marked
        return hashlib.sha256(repr(seen).encode()).hexdigest()[:16]

    @property
    def state(self) -> dict[str, Any]:
        """The boxes in the form that `MarkChange.read` takes, so sending this back is an undo."""
        marks = self.marking
        saved = {"score": marks.score, "extra": marks.extra_credit, "comment": marks.comment or ""}
        return saved | {"ticks": self.ticks, "asks": self.asks, "version": self.version}

    @property
    def unrecorded(self) -> HistoryEntry | None:
        """An entry for any marks that the history does not explain, such as Formgrader's."""
        last = self.history[-1] if self.history else None
        same_comment = (
            not (last and last.is_decision) or last.marking.comment == self.marking.comment
        )
        if (last.explains(self.marking) and same_comment) if last else not self.marking:
            return None
        return HistoryEntry(
            self.part.id, HistoryEvent.ELSEWHERE, self.marking, self.subject, self.part.points
        )

    def replaced_by(self, change: MarkChange, version: str, who: str) -> dict[str, Any] | None:
        """Return the state from before this save if it was already made, or else None.

        The page sends a save again when the reply to it was lost.
        """
        if MarkChange(self.marking, self.ticks, self.asks) != change:
            return None
        states = (entry.replaced for entry in reversed(self.history) if entry.who == who)
        return next((state for state in states if state and state["version"] == version), None)

    def conflict(self) -> Conflict:
        last = self.unrecorded or (self.history[-1] if self.history else None)
        if last is None or not last.is_decision:
            return Conflict("This was graded again while you had it open.")
        return Conflict(f"{last.who or 'Someone'} changed this while you had it open. {last}")

    def save(
        self, change: MarkChange, rubric: Rubric | None, event: HistoryEvent, who: str
    ) -> None:
        marking, points = change.marking, self.part.points
        if event is HistoryEvent.MARKED and not 0 <= (marking.score or 0) <= points:
            raise InputError(f"Give a score from 0 to {points:g} for {self.part.title}.")
        if not self.takes_comment:
            marking = replace(marking, comment=None)
        ticks, adjustment = change.ticks if rubric else None, 0.0
        if rubric and ticks is not None:
            adjustment = round((marking.score or 0) - rubric.score(ticks), 6)
        made = HistoryEntry(
            self.part.id, event, marking, self.subject, points, ticks, adjustment, who=who
        )
        for entry in filter(None, (self.unrecorded, replace(made, replaced=self.state))):
            add_entry(self._gradebook, self._submission.id, entry)
        boxes = {"manual_score": marking.score, "extra_credit": marking.extra_credit}
        self._write(
            update(Grade).where(*self._grade), **boxes, needs_manual_grade=change.still_asks
        )
        self._write(update(Comment).where(*self._comment), manual_comment=marking.comment)

    def _write(self, statement: Any, **values: object) -> None:
        options = {"synchronize_session": False}
        self._gradebook.db.execute(statement.values(**values), execution_options=options)


def edited_rubric(rubric: Rubric, version: str, sent: list[dict[str, Any]]) -> Rubric:
    """Return the rubric with the items that the page sent."""
    if version != rubric.version:
        raise Conflict("The rubric was changed while you were editing it. Open it again.")
    items, last_id, unused = [], rubric.last_id, {item.id for item in rubric.items}
    for row in sent:
        points, text = number(row["points"]), str(row["text"]).strip()
        if points is None or not text:
            raise InputError("Each rubric item needs its points and some text.")
        if abs(points) > rubric.out_of:
            raise InputError(f"An item can add or take off at most the part's {rubric.out_of:g}.")
        if (name := row.get("id")) not in unused:
            name = last_id = last_id + 1
        unused.discard(name)
        items.append(RubricItem(name, points, text.encode(errors="replace").decode()))
    if not items:
        raise InputError("A rubric needs at least one item.")
    return replace(rubric, items=tuple(items), last_id=last_id)


def apply_rubric(
    snapshot: ClassSnapshot, gradebook: Gradebook, part: Part, rubric: Rubric, who: str
) -> int:
    """Store the rubric, rescore the marks that were given by ticks, and return how many moved."""
    assignment, moved = snapshot.assignment, 0
    removed = {item.id for item in snapshot.rubric(gradebook, part).items}
    removed -= {item.id for item in rubric.items}
    rubric.save(gradebook, assignment, part.id)
    known = marked_versions(snapshot.course, gradebook, assignment)
    history = histories(gradebook, assignment)
    grades, comments = (rows_by_student(gradebook, assignment, t) for t in (Grade, Comment))
    for student, notebook in submitted_notebooks(gradebook, assignment).items():
        marked, grade = known[student].parts.get(part.id), grades[student].get(part.id)
        if not (marked and grade):
            continue
        marking = Marking.of(grade, comments[student].get(part.answer))
        entry = rescored(rubric, history[notebook.id], part.id, marking, marked.subject, removed)
        if entry is None or entry.ticks is None:
            continue  # if the master has changed, the autograder brings this student up to date
        if marked.is_unsettled(grade):  # a new score would pass for a person's answer
            marked.mark_when_asked = entry.marking.score
            known[student].save(gradebook, notebook.id)
        grade.manual_score, moved = entry.marking.score, moved + (entry.marking != marking)
        add_entry(gradebook, notebook.id, replace(entry, who=who))
    return moved
