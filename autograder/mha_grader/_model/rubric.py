"""The items that a marker ticks. They start as the master's mark scheme, and markers edit them."""

import hashlib
import math
import re
from dataclasses import asdict, dataclass, replace
from typing import Self

from nbgrader.api import Gradebook
from sqlalchemy import inspect, select

from mha_grader._model.history import Entry, Event
from mha_grader._model.marks import Marking, Subject
from mha_grader._model.master import Master, Part
from mha_grader._model.tables import RUBRIC

_POINTS = re.compile(r"^(\**)\d+(?:\.\d+)? points?[:.,]?\1[:.,]?\s+")


@dataclass(frozen=True)
class Item:
    id: int  # never used again, once the item is gone
    points: float
    text: str


@dataclass(frozen=True)
class Rubric:
    out_of: float  # the part's points
    items: tuple[Item, ...] = ()
    scheme: tuple[Item, ...] = ()  # the master's, when it was last read
    last_id: int = 0

    @property
    def version(self) -> str:
        return hashlib.sha256(repr((self.out_of, self.items)).encode()).hexdigest()[:16]

    def score(self, ticks: list[int], adjustment: float = 0) -> float:
        ticked = sum(item.points for item in self.items if item.id in ticks)
        return round(self._within(self._within(ticked) + adjustment), 6)

    def _within(self, score: float) -> float:
        return min(max(score, 0), self.out_of)

    def has(self, ticks: list[int]) -> bool:
        return set(ticks) <= {item.id for item in self.items}

    def missed(self, ticks: list[int]) -> dict[Item, bool]:
        """For each item, whether these ticks lost its points. A deduction does when ticked."""
        return {item: (item.id in ticks) == (item.points < 0) for item in self.items if item.points}

    def following(self, master: Master, part: Part) -> Self:
        """This rubric, with whatever has changed in the master since it was last read."""
        cell = next(cell for cell in master.cells if cell.name == part.id)
        written = [(n, _POINTS.sub("", text)) for n, text in cell.rubric_items(part.points)]
        if written == [(item.points, item.text) for item in self.scheme]:
            if part.points == self.out_of or not part.points:
                return self
            scale = part.points / self.out_of if self.out_of else 1
            items = tuple(replace(item, points=item.points * scale) for item in self.items)
            return replace(self, out_of=part.points, items=items)

        scheme, edited = self._identified(written, part.points), {i.id: i for i in self.items}
        from_master = (edited.get(new.id) if new in self.scheme else new for new in scheme)
        added = (item for item in self.items if item.id not in {old.id for old in self.scheme})
        last_id = max(self.last_id, *(item.id for item in scheme))
        return type(self)(part.points, (*filter(None, from_master), *added), scheme, last_id)

    def _identified(self, written: list[tuple[float, str]], points: float) -> tuple[Item, ...]:
        """Give each item the id that it had. Where that is unsure, it gets a new one."""
        unused, ids = list(self.scheme), {}
        same_number = len(written) == len(self.scheme)
        for place, (worth, text) in enumerate(written):
            for old in unused:
                unchanged = (old.points, self.out_of) == (worth, points)
                if old.text == text and (same_number or unchanged):
                    ids[place] = old.id
                    unused.remove(old)
                    break
        for place, old in enumerate(self.scheme if same_number else ()):
            if place not in ids and old in unused:  # reworded where it stood
                ids[place] = old.id
        return tuple(
            Item(ids.get(place, self.last_id + place + 1), *item)
            for place, item in enumerate(written)
        )

    def save(self, gradebook: Gradebook, assignment: str, part: str) -> None:
        key = {"assignment": assignment, "part": part}
        gradebook.db.execute(RUBRIC.delete().filter_by(**key))
        gradebook.db.execute(RUBRIC.insert().values(**key, content=asdict(self)))


def stored_rubrics(gradebook: Gradebook, assignment: str) -> dict[str, Rubric]:
    """By the part's id. A gradebook without the table is left as it is."""
    if not inspect(gradebook.db.connection()).has_table(RUBRIC.name):
        return {}
    query = select(RUBRIC.c.part, RUBRIC.c.content).filter_by(assignment=assignment)
    return {
        part: Rubric(
            **stored | {k: tuple(Item(**i) for i in stored[k]) for k in ("items", "scheme")}
        )
        for part, stored in gradebook.db.execute(query)
    }


def follow_master(gradebook: Gradebook, master: Master) -> None:
    """Bring every written part's rubric in line with the master, in the caller's transaction."""
    stored = stored_rubrics(gradebook, master.assignment)
    for part in (part for part in master.parts if part.written):
        rubric = stored.get(part.id, Rubric(part.points)).following(master, part)
        if rubric != stored.get(part.id):
            rubric.save(gradebook, master.assignment, part.id)


def ticks_behind(
    history: list[Entry], part: str, marking: Marking, subject: Subject
) -> tuple[list[int], float] | None:
    """The ticks and the adjustment that gave this score, unless it was typed or changed since."""
    for entry in reversed(history):
        if entry.part == part and entry.is_decision and entry.subject.is_same_answer(subject):
            if entry.ticks is None or marking.score is None or not entry.points:
                return None
            scale = subject.points / entry.points
            explains = math.isclose((entry.marking.score or 0) * scale, marking.score, abs_tol=1e-5)
            return (entry.ticks, entry.adjustment * scale) if explains else None
    return None


def rescored(
    rubric: Rubric, history: list[Entry], part: str, marking: Marking, subject: Subject
) -> Entry | None:
    """What this rubric makes of a mark that was given by ticks, if it makes a difference.

    A mark that used an item which is gone stays as it is, in an entry with no ticks.
    """
    found = ticks_behind(history, part, marking, subject)
    if found is None or rubric.out_of != subject.points:
        return None
    ticks, adjustment = found
    if not rubric.has(ticks):
        return Entry(part, Event.RUBRIC, marking, subject, subject.points)
    new = replace(marking, score=rubric.score(ticks, adjustment))
    if math.isclose(new.score or 0, marking.score or 0, abs_tol=1e-5):
        return None
    return Entry(part, Event.RUBRIC, new, subject, subject.points, ticks, adjustment)
