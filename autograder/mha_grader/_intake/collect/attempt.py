"""One student's one attempt, as a download holds it."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime

from mha_grader._intake.collect.download import Entry
from mha_grader._intake.roster.person import Person

UNPACKED = (".zip", ".tar.gz", ".tgz", ".tar")
NOT_UNPACKED = (".7z", ".rar", ".tar.xz", ".tar.bz2")
Named = dict[Entry, re.Match[str]]  # the files whose names fit a system's pattern


@dataclass(eq=False)
class Attempt:
    account: str  # tells the senders of one download apart; empty if the name does not say whose
    sender: Person
    files: dict[Entry, str] = field(default_factory=dict)  # with the student's own name for each
    order: int = 0  # larger for a later attempt; 0 where the system does not tell
    time: datetime | None = None  # in the LMS's time zone, unless it has its own
    late: bool = False
    receipts: list[Entry] = field(default_factory=list)  # about the attempt, and not part of it
    problem: str = ""  # why it cannot be taken
    team: str = ""  # the group's name, if it is a group's
    canvas_files: list[str] = field(default_factory=list)  # as `Identity` keeps them
    earlier: list["Attempt"] = field(default_factory=list)  # by the same sender, the latest first

    @property
    def entries(self) -> list[Entry]:
        return [*self.files, *self.receipts, *(e for old in self.earlier for e in old.entries)]

    def at(self, time: datetime) -> "Attempt":
        """The attempt with its time, which also gives its order."""
        return replace(self, time=time, order=int(f"{time:%Y%m%d%H%M%S}"))


def is_work(name: str) -> bool:
    """Whether a file of this name is, or may hold, a notebook."""
    return ".ipynb" in name.lower() or name.lower().endswith(UNPACKED + NOT_UNPACKED)
