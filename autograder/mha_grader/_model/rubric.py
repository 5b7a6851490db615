"""The items that a marker ticks. They start as the master's mark scheme, and markers edit them."""

import hashlib
import math
import re
from collections.abc import Container, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from nbgrader.api import Gradebook
from sqlalchemy import inspect, select

from mha_grader._model.gradebook import RUBRIC
from mha_grader._model.history import HistoryEntry, HistoryEvent
from mha_grader._model.marks import MarkedAnswer, Marking
from mha_grader._model.master import Master, Part

_POINTS = re.compile(r"^(\**)\d+(?:\.\d+)? points?[:.,]?\1[:.,]?\s+")


@dataclass(frozen=True)
class RubricItem:
    id: int  # never used again, once the item is gone
    points: float
    text: str


@dataclass(frozen=True)
class Rubric:
    """The items of one written part, as the markers have them now."""

    out_of: float  # the part's points
    items: tuple[RubricItem, ...] = ()
    scheme: tuple[RubricItem, ...] = ()  # the master's, when it was last read
    last_id: int = 0
    written_for: float = 0  # the part's points that the scheme's own numbers are out of

    @property
    def version(self) -> str:
        return hashlib.sha256(repr((self.out_of, self.items)).encode()).hexdigest()[:16]

    @property
    def is_edited(self) -> bool:
        """Whether the markers' items differ from the master's."""
        written = _scaled(self.scheme, self.written_for, self.out_of)
        return len(self.items) != len(written) or any(
            ours.text != theirs.text or not _close(ours.points, theirs.points)
            for ours, theirs in zip(self.items, written, strict=True)
        )

    def score(self, ticks: list[int], adjustment: float = 0) -> float:
        """Return what these ticks earn. Every score that comes from a rubric is computed here."""
        ticked = sum(item.points for item in self.items if item.id in ticks)
        return round(self._within(self._within(ticked) + adjustment), 6)

    def _within(self, score: float) -> float:
        return min(max(score, 0), self.out_of)

    def has(self, ticks: list[int]) -> bool:
        return set(ticks) <= {item.id for item in self.items}

    def missed(self, ticks: list[int]) -> dict[RubricItem, bool]:
        """Return, for each item, whether these ticks lose points on it.

        An ordinary item loses them if it is not ticked, and a deduction if it is.
        """
        return {item: (item.id in ticks) == (item.points < 0) for item in self.items if item.points}

    def following(self, master: Master, part: Part) -> Self:
        """Return this rubric, with whatever has changed in the master since it was last read."""
        cell = next(cell for cell in master.cells if cell.name == part.id)
        written = [(n, _POINTS.sub("", text)) for n, text in cell.rubric_items(part.points)]
        return self.revised(written, part.points)

    def revised(self, written: list[tuple[float, str]], points: float) -> Self:
        """Return this rubric for a master that now has these items, and these points for the part.

        Everything is first brought to the part's new points. So the result is the same whether the
        instructor changes the points and the items together, or one after the other.
        """
        if self.scheme and not points:
            return self  # the marks are set aside, and need their items when they come back
        written_for = self._scale_of(written, points)
        before = _scaled(self.items, self.out_of, points)
        old = _scaled(self.scheme, self.written_for, points)
        unnamed = tuple(
            RubricItem(self.last_id + n, *item) for n, item in enumerate(written, start=1)
        )
        new = _identified(_scaled(unnamed, written_for or points, points), old)
        items, last_id = _merged(before, old, new), self.last_id + len(written)

        # The master's new numbers may not fit the markers' edits, or may be only half rescaled.
        adds_up = any(_close(_total(items), total) for total in (points, _total(before)))
        if not adds_up and not (written_for and _close(_total(items), _total(new))):
            # An item that gets a new id is no longer the one that was ticked, so a person is asked.
            worth = {item.id: item.points for item in before}
            moved = [i.id for i in items if not _close(i.points, worth.get(i.id, i.points))]
            ids = {name: last_id + n for n, name in enumerate(moved, start=1)}
            items, new = (
                tuple(replace(item, id=ids.get(item.id, item.id)) for item in some)
                for some in (items, new)
            )
        scheme = tuple(
            RubricItem(item.id, *typed) for item, typed in zip(new, written, strict=True)
        )
        last_id = max(self.last_id, *(item.id for item in scheme))
        return type(self)(points, items, scheme, last_id, written_for or points)

    def _scale_of(self, written: list[tuple[float, str]], points: float) -> float | None:
        """Return the points that the master's numbers are out of, or None if that is unclear."""
        total, total_before = sum(worth for worth, _ in written), _total(self.scheme)
        if _close(total, points) or not (self.written_for and total and total_before):
            return points
        factor = total / total_before
        in_proportion = len(written) == len(self.scheme) and all(
            _close(worth, item.points * factor)
            for (worth, _), item in zip(written, self.scheme, strict=True)
        )
        if _close(factor, 1) or (in_proportion and _close(total_before, self.written_for)):
            return self.written_for * factor
        is_current = self.written_for == points or _close(self.written_for * factor, points)
        return points if is_current else None

    def save(self, gradebook: Gradebook, assignment: str, part: str) -> None:
        key = {"assignment": assignment, "part": part}
        gradebook.db.execute(RUBRIC.delete().filter_by(**key))
        gradebook.db.execute(RUBRIC.insert().values(**key, content=asdict(self)))


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, abs_tol=1e-5)


def _total(items: Iterable[RubricItem]) -> float:
    return sum(max(item.points, 0) for item in items)


def _scaled(items: tuple[RubricItem, ...], old: float, new: float) -> tuple[RubricItem, ...]:
    if old in (0, new):
        return items
    return tuple(replace(item, points=item.points / old * new) for item in items)


def _identified(new: tuple[RubricItem, ...], old: tuple[RubricItem, ...]) -> tuple[RubricItem, ...]:
    """Give each of the master's items the id that it had. Where that is unsure, it stays new."""
    unused, ids, same_number = list(old), {}, len(new) == len(old)
    for place, item in enumerate(new):
        for was in unused:
            if was.text == item.text and (same_number or _close(was.points, item.points)):
                ids[place] = was.id
                unused.remove(was)
                break
    for place, was in enumerate(old if same_number else ()):
        if place not in ids and was in unused:  # reworded where it stood
            ids[place] = was.id
    return tuple(replace(item, id=ids.get(place, item.id)) for place, item in enumerate(new))


def _merged(
    edited: tuple[RubricItem, ...], old: tuple[RubricItem, ...], new: tuple[RubricItem, ...]
) -> tuple[RubricItem, ...]:
    """Apply the master's change from `old` to `new` to the items as the markers have them.

    An item's points and its words follow separately, so that mending a typo moves no score.
    """
    ours, theirs, items = {i.id: i for i in edited}, {i.id: i for i in old}, []
    for item in new:
        was, mine = theirs.get(item.id), ours.get(item.id)
        same_points = was is not None and _close(was.points, item.points)
        if was and mine:
            points = mine.points if same_points else item.points
            items.append(
                RubricItem(item.id, points, mine.text if was.text == item.text else item.text)
            )
        elif not same_points:  # otherwise a marker removed it, and it stays away
            items.append(item)
    return (*items, *(item for item in edited if item.id not in theirs))


def stored_rubrics(gradebook: Gradebook, assignment: str) -> dict[str, Rubric]:
    """Return the rubrics by their part's id. A gradebook that lacks the table is left as it is."""
    if not inspect(gradebook.db.connection()).has_table(RUBRIC.name):
        return {}
    query = select(RUBRIC.c.part, RUBRIC.c.content).filter_by(assignment=assignment)
    return {part: _rubric(stored) for part, stored in gradebook.db.execute(query)}


def _rubric(stored: dict[str, Any]) -> Rubric:
    items, scheme = (tuple(RubricItem(**item) for item in stored[k]) for k in ("items", "scheme"))
    rubric = replace(Rubric(**stored), items=items, scheme=scheme)
    if "written_for" in stored:
        return rubric
    # Format 2 did not say. If it rescaled the rubric, an item that nobody edited shows that.
    total = _total(rubric.scheme)
    was_rescaled = any(
        item.id == scaled.id and _close(item.points, scaled.points)
        for item in rubric.items
        for scaled in _scaled(rubric.scheme, total, rubric.out_of)
    )
    return replace(rubric, written_for=total if was_rescaled else rubric.out_of)


def follow_master(gradebook: Gradebook, master: Master) -> None:
    """Bring every written part's rubric in line with the master, in the caller's transaction."""
    stored = stored_rubrics(gradebook, master.assignment)
    for part in (part for part in master.parts if part.written):
        rubric = stored.get(part.id, Rubric(part.points)).following(master, part)
        if rubric != stored.get(part.id):
            rubric.save(gradebook, master.assignment, part.id)


def ticks_behind(
    history: list[HistoryEntry], part: str, marking: Marking, subject: MarkedAnswer
) -> tuple[list[int], float] | None:
    """Return the ticks and the adjustment behind this score, or None if it was typed or changed."""
    for entry in reversed(history):
        if entry.part == part and entry.is_decision and entry.subject.is_same_answer(subject):
            if entry.ticks is None or marking.score is None or not entry.points:
                return None
            scale = subject.points / entry.points
            explains = _close((entry.marking.score or 0) * scale, marking.score)
            return (entry.ticks, entry.adjustment * scale) if explains else None
    return None


def rescored(
    rubric: Rubric,
    history: list[HistoryEntry],
    part: str,
    marking: Marking,
    subject: MarkedAnswer,
    removed: Container[int] = (),
) -> HistoryEntry | None:
    """Return what this rubric makes of a mark that was given by ticks, if it makes a difference.

    The mark loses the items that a marker has just `removed`. If it used any other item that is
    gone, it stays as it is, in an entry with no ticks.
    """
    found = ticks_behind(history, part, marking, subject)
    if found is None or rubric.out_of != subject.points:
        return None
    ticks, adjustment = [tick for tick in found[0] if tick not in removed], found[1]
    if not rubric.has(ticks):
        return HistoryEntry(part, HistoryEvent.RUBRIC, marking, subject, subject.points)
    new = replace(marking, score=rubric.score(ticks, adjustment))
    if ticks == found[0] and _close(new.score or 0, marking.score or 0):
        return None
    return HistoryEntry(part, HistoryEvent.RUBRIC, new, subject, subject.points, ticks, adjustment)
