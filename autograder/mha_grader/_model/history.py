"""What has happened to the markers' work on each submission. Entries are only ever added."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from nbgrader.api import Gradebook

from mha_grader._model.marks import Marking, Subject
from mha_grader._model.tables import HISTORY, contents


class Event(StrEnum):
    ANSWER_CHANGED = "answer changed"
    DROPPED = "dropped"
    REMOVED = "removed"
    RESCALED = "rescaled"
    RETURNED = "returned"


_WORDS = {
    Event.ANSWER_CHANGED: "{work} was set aside, since the answer changed.",
    Event.DROPPED: "{work} was set aside, since the part is now worth {points:g} points.",
    Event.REMOVED: "{work} was set aside, since the question was removed.",
    Event.RESCALED: "{work} was rescaled to {now}.",
    Event.RETURNED: "{now} was brought back, since this is the answer that it was given to.",
}


@dataclass(frozen=True)
class Entry:
    part: str  # its grade_id
    event: Event
    marking: Marking  # as it was given
    subject: Subject
    points: float  # the part's maximum afterwards
    who: str = ""  # empty where the grader did it
    time: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC")

    @property
    def is_set_aside(self) -> bool:
        return self.event in (Event.ANSWER_CHANGED, Event.DROPPED, Event.REMOVED)

    @property
    def result(self) -> Marking:
        """What counted afterwards."""
        if self.is_set_aside:
            return Marking()
        return self.marking.rescaled(self.subject.points, self.points)

    def explains(self, marking: Marking) -> bool:
        """Whether a part's score and extra credit are still as this entry left them."""
        left = self.result
        return (left.score, left.extra_credit or 0) == (marking.score, marking.extra_credit or 0)

    def __str__(self) -> str:
        work, now = _named(self.marking, self.subject.points), _named(self.result, self.points)
        said = _WORDS[self.event].format(work=work, now=now, points=self.points)
        return f"{self.subject.title}: {said}"


def record(gradebook: Gradebook, submission: str, entry: Entry) -> None:
    """Add an entry in the caller's transaction. `submission` is a SubmittedNotebook's id."""
    gradebook.db.execute(HISTORY.insert().values(submission=submission, content=asdict(entry)))


def histories(gradebook: Gradebook, assignment: str) -> dict[str, list[Entry]]:
    """The entries of each submission, oldest first."""
    found: dict[str, list[Entry]] = defaultdict(list)
    for submission, stored in contents(gradebook, HISTORY, assignment):
        stored["event"] = Event(stored["event"])
        stored["marking"] = Marking(**stored["marking"])
        stored["subject"] = Subject(**stored["subject"])
        found[submission].append(Entry(**stored))
    return found


def set_aside_for(history: list[Entry], part: str, subject: Subject) -> Entry | None:
    """The work on this very answer that was set aside, and has not been brought back since."""
    for entry in reversed(history):
        then = entry.subject
        if entry.part == part and then.is_same_answer(subject) and then.scales_to(subject):
            return entry if entry.is_set_aside else None
    return None


def _named(marking: Marking, points: float) -> str:
    extra = f"extra credit of {round(marking.extra_credit or 0, 2):g}"
    if marking.score is None:
        return f"the {extra}" if marking.extra_credit else "the comment"
    mark = f"the mark {round(marking.score, 2):g} of {points:g}"
    return f"{mark} with {extra}" if marking.extra_credit else mark
