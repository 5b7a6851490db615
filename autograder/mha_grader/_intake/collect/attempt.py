"""One attempt as a download holds it, and the files that it puts in submitted/."""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import PurePosixPath
from zipfile import ZipFile

from mha_grader._files import Files
from mha_grader._intake.collect.download import (
    ZIP_ERRORS,
    DownloadedFile,
    Fate,
    Ledger,
    UnusableFile,
    tar_entries,
    within,
    zip_entries,
)
from mha_grader._intake.collect.settings import Collect
from mha_grader._intake.roster.people import WINDOWS_DEVICE, Person, nameable
from mha_grader._model.outcome import TIMESTAMP_FILE
from mha_grader._settings import MB

UNPACKED = (".zip", ".tar.gz", ".tgz", ".tar")
NOT_UNPACKED = (".7z", ".rar", ".tar.xz", ".tar.bz2")
_DEPTH = 8  # how many levels of a student's folders are kept
Named = dict[DownloadedFile, re.Match[str]]  # the files whose names fit a system's pattern


@dataclass(eq=False)
class DownloadedAttempt:
    account: str  # tells the senders of one download apart; empty if the name does not say whose
    sender: Person
    # Each file, with the student's own name for it.
    files: dict[DownloadedFile, str] = field(default_factory=dict)
    order: int = 0  # larger for a later attempt; 0 where the system does not tell
    time: datetime | None = None  # in the LMS's time zone, unless it has its own
    late: bool = False
    # Files that are about the attempt, and not part of it.
    receipts: list[DownloadedFile] = field(default_factory=list)
    problem: str = ""  # why it cannot be taken
    team: str = ""  # the group's name, if it is a group's
    canvas_files: list[str] = field(default_factory=list)  # as `Identity` keeps them
    # The same sender's other attempts, the latest first.
    earlier: list["DownloadedAttempt"] = field(default_factory=list)

    @property
    def entries(self) -> list[DownloadedFile]:
        return [*self.files, *self.receipts, *(e for old in self.earlier for e in old.entries)]

    def at(self, time: datetime) -> "DownloadedAttempt":
        """Return a copy with this time, which also sets its order."""
        return replace(self, time=time, order=int(f"{time:%Y%m%d%H%M%S}"))


def is_work(name: str) -> bool:
    """Return whether a file of this name is a notebook, or may hold one."""
    return ".ipynb" in name.lower() or name.lower().endswith(UNPACKED + NOT_UNPACKED)


def digest_of(files: Files) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(name.encode(errors="replace") + hashlib.sha256(files[name]).digest())
    return digest.hexdigest()


def contents(attempt: DownloadedAttempt, limits: Collect, ledger: Ledger) -> Files:
    """Return all the attempt's files by safe relative paths, with its own archives unpacked.

    Raise UnusableFile if any file cannot be read, so that part of an attempt is never taken.
    """
    entries = within(iter(attempt.files), limits.attempt_mb, limits.attempt_files, "attempt")
    room = limits.attempt_mb * MB - sum(entry.size for entry in entries)
    found: list[tuple[str, bytes]] = []
    for entry, name in attempt.files.items():
        data = entry.read()
        unpacked = [(name, data)]
        if name.lower().endswith(UNPACKED + NOT_UNPACKED):
            try:
                unpacked = (
                    _unpack(name, data, room // MB, limits.attempt_files - len(found)) or unpacked
                )
                room -= sum(len(content) for _, content in unpacked)
            except UnusableFile as error:
                ledger.notices.append(f"{entry.path} was taken but not unpacked: {error}")
        elif name.casefold() == TIMESTAMP_FILE and len(entries) > 1:
            ledger.enter([entry], Fate.IGNORED, "the time of submission is the LMS's to give.")
            continue
        found += unpacked
    return _safely_named(found)


def _unpack(name: str, data: bytes, megabytes: int, count: int) -> list[tuple[str, bytes]]:
    def read(entries: Iterator[DownloadedFile]) -> list[tuple[str, bytes]]:
        wanted = within(filter(_is_wanted, entries), megabytes, count, "attempt")
        return [(entry.path, entry.read()) for entry in wanted]

    if name.lower().endswith(NOT_UNPACKED):
        raise UnusableFile("only zip and tar.gz files are. Unpack it in submitted/ by hand.")
    if name.lower().endswith(".zip"):
        try:
            with ZipFile(io.BytesIO(data)) as archive:
                found = read(zip_entries(archive))
        except ZIP_ERRORS as error:
            raise UnusableFile(f"it cannot be opened as a zip ({error}).") from None
    else:
        found = read(tar_entries(data, megabytes))
    while len({name.split("/")[0] for name, _ in found}) == 1 and all("/" in n for n, _ in found):
        found = [(name.partition("/")[2], content) for name, content in found]
    return found


def _is_wanted(entry: DownloadedFile) -> bool:
    is_timestamp = PurePosixPath(entry.path).name.casefold() == TIMESTAMP_FILE
    return not (entry.is_clutter or entry.is_link or is_timestamp)


def _safely_named(found: list[tuple[str, bytes]]) -> Files:
    """Change a name only where some file system would refuse it, or confuse it with another."""
    paths = [PurePosixPath(*map(_safe_part, name.split("/")[-_DEPTH:])) for name, _ in found]
    used = {str(folder).casefold() for path in paths for folder in path.parents} | {TIMESTAMP_FILE}
    files = {}
    for path, (_, content) in zip(paths, found, strict=True):
        if path.parts[0].casefold() == TIMESTAMP_FILE:
            path = PurePosixPath(f"_{path}")
        unique, count = path, 1
        while str(unique).casefold() in used:
            count += 1
            unique = path.with_name(f"{path.stem} ({count}){path.suffix}")
        used.add(str(unique).casefold())
        files[str(unique)] = content
    return files


def _safe_part(part: str) -> str:
    part = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", nameable(part)).rstrip(". ") or "_"
    if len(part.encode(errors="replace")) > 120:
        part = f"{part[:20]}...{part[-12:]}"
    return f"_{part}" if WINDOWS_DEVICE.match(part) else part
