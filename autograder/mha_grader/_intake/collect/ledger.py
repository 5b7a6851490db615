"""What became of each file in a download."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from mha_grader._intake.collect.download import Entry

_SHOWN = 10  # files for each routine reason


class Fate(StrEnum):
    TAKEN = "taken"
    SUPERSEDED = "superseded"
    IGNORED = "ignored"
    NOT_UNDERSTOOD = "not understood"


@dataclass
class Ledger:
    fates: dict[Entry, tuple[Fate, str]] = field(default_factory=dict)
    owners: dict[Entry, list[str]] = field(default_factory=dict)  # of what was not understood
    notices: list[str] = field(default_factory=list)

    def enter(self, entries: Iterable[Entry], fate: Fate, why: str) -> None:
        """The first fate of a file stands."""
        for entry in entries:
            self.fates.setdefault(entry, (fate, why))

    def not_understood(self, entries: list[Entry], why: str, students: Sequence[str] = ()) -> None:
        self.enter(entries, Fate.NOT_UNDERSTOOD, why)
        for entry in (e for e in entries if self.fates[e][0] is Fate.NOT_UNDERSTOOD):
            self.owners[entry] = sorted({*self.owners.get(entry, ()), *students})

    def lines(self) -> list[str]:
        """A count for each fate, and the files that were not taken."""
        lines = []
        for fate in Fate:
            by_reason = defaultdict(list)
            for entry, (its_fate, why) in self.fates.items():
                if its_fate is fate:
                    by_reason[why].append(entry.path)
            lines.append(f"{sum(map(len, by_reason.values())):5} {fate}")
            for why, paths in by_reason.items() if fate is not Fate.TAKEN else ():
                shown = paths if fate is Fate.NOT_UNDERSTOOD else paths[:_SHOWN]
                lines += [f"        {why[0].upper()}{why[1:]}", *(f"          {p}" for p in shown)]
                if len(paths) > len(shown):
                    lines.append(f"          and {len(paths) - len(shown)} more")
        return lines
