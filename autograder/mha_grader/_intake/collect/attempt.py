"""One student's one attempt, as a download holds it."""

from dataclasses import dataclass, field
from datetime import datetime

from mha_grader._intake.collect.download import Entry
from mha_grader._intake.roster.person import Person


@dataclass(eq=False)
class Attempt:
    account: str  # tells the senders of one download apart
    sender: Person
    files: dict[Entry, str] = field(default_factory=dict)  # with the student's own name for each
    order: int = 0  # larger for a later attempt; 0 where the system does not tell
    time: datetime | None = None  # in the LMS's time zone, unless it has its own
    late: bool = False
    receipts: list[Entry] = field(default_factory=list)  # about the attempt, and not part of it
    problem: str = ""  # why it cannot be taken

    @property
    def entries(self) -> list[Entry]:
        return [*self.files, *self.receipts]


def is_work(name: str) -> bool:
    """Whether a file of this name is, or may hold, a notebook."""
    return ".ipynb" in name.lower() or name.lower().endswith(".zip")
