"""The submissions that have no final grade, grouped by what a person must do."""

from collections import Counter
from dataclasses import dataclass

from mha_grader._model.master import Part
from mha_grader._model.outcome import Status
from mha_grader._model.record import NotUnderstood, Record
from mha_grader._model.standing import Standing


@dataclass(frozen=True)
class Queue:
    files: list[NotUnderstood]
    to_look_at: list[Standing]
    unreadable: list[Standing]
    ungraded: list[Standing]
    unmarked: list[Standing]
    answers_to_mark: Counter[Part]
    absent: list[Standing]
    excused: list[Standing]

    def __len__(self) -> int:
        """Submissions that wait for someone. An absent student has made none."""
        groups = (self.to_look_at, self.unreadable, self.unmarked, self.ungraded)
        return sum(map(len, groups)) + sum(not item.students for item in self.files)


def queue(standings: list[Standing], record: Record) -> Queue:
    having = {status: [s for s in standings if s.status is status] for status in Status}
    unmarked = having[Status.UNMARKED]
    return Queue(
        record.not_understood,
        having[Status.NEEDS_PERSON],
        having[Status.UNREADABLE],
        having[Status.UNGRADED],
        unmarked,
        Counter(score.part for s in unmarked for score in s.parts if score.score is None),
        having[Status.ABSENT],
        having[Status.EXCUSED],
    )
