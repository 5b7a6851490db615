"""The files in a zip or a folder, and what became of each.

They are listed and checked against the limits before anything is read or written.
"""

import gzip
import io
import os
import re
import stat
import tarfile
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from mha_core import InputError
from mha_grader._intake.collect.settings import Collect
from mha_grader._model.record import FEEDBACK_ZIP
from mha_grader._settings import MB

_CLUTTER = re.compile(
    r"(^|/)((__MACOSX|\.ipynb_checkpoints|__pycache__|\.git|\.venv)/"
    r"|(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)$)",
    re.IGNORECASE,
)
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
_SHOWN = 10  # files for each routine reason


class UnusableFile(Exception):
    """A file or an archive cannot be taken. The message says why."""


@dataclass(eq=False)
class DownloadedFile:
    path: str  # with forward slashes
    size: int
    saved: datetime | None
    read: Callable[[], bytes]  # raises UnusableFile
    is_link: bool = False

    @property
    def is_clutter(self) -> bool:
        return bool(_CLUTTER.search(self.path))


class Fate(StrEnum):
    TAKEN = "taken"
    SUPERSEDED = "superseded"
    IGNORED = "ignored"
    NOT_UNDERSTOOD = "not understood"


@dataclass
class Ledger:
    """What became of each file in a download, and the notes for the instructor."""

    fates: dict[DownloadedFile, tuple[Fate, str]] = field(default_factory=dict)
    # The students who may have sent each file that was not understood.
    owners: dict[DownloadedFile, list[str]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def enter(self, entries: Iterable[DownloadedFile], fate: Fate, why: str) -> None:
        """Record the fate of these files, except of those that already have one."""
        for entry in entries:
            self.fates.setdefault(entry, (fate, why))

    def not_understood(
        self, entries: list[DownloadedFile], why: str, students: Sequence[str] = ()
    ) -> None:
        self.enter(entries, Fate.NOT_UNDERSTOOD, why)
        for entry in (e for e in entries if self.fates[e][0] is Fate.NOT_UNDERSTOOD):
            self.owners[entry] = sorted({*self.owners.get(entry, ()), *students})

    def lines(self) -> list[str]:
        """Return a count for each fate, and list the files that were not taken."""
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


@contextmanager
def open_download(path: Path, limits: Collect) -> Iterator[list[DownloadedFile]]:
    """Yield the files of a zip or a folder. They can be read until the block ends."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the path of the LMS's zip, or of a folder.")
    try:
        archive = None if path.is_dir() else ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise InputError(
            f"The names in {path} are not UTF-8, as happens when Windows zips a folder, so they "
            "cannot be matched to students. Give the zip as the LMS made it, or unzip this one on "
            "the computer that zipped it and collect the folder."
        ) from None
    except ZIP_ERRORS as error:
        raise InputError(
            f"{path} cannot be opened as a zip ({error}). If it is the LMS's, download it again. "
            "To collect single files, name each after its student and give their folder."
        ) from None
    try:
        try:
            if archive and archive.comment == FEEDBACK_ZIP:  # its names are like a download's
                raise UnusableFile(
                    "it is the feedback for the LMS. Give the students' submissions."
                )
            found = zip_entries(archive) if archive else _folder_entries(path)
            entries = within(found, limits.download_mb, limits.download_files, "download")
        except UnusableFile as error:
            raise InputError(f"{path} was refused, and nothing was changed: {error}") from None
        yield sorted(entries, key=lambda entry: entry.path)
    finally:
        if archive:
            archive.close()


def within(
    entries: Iterator[DownloadedFile], megabytes: int, files: int, limit: str
) -> list[DownloadedFile]:
    """Return the files as a list, but stop as soon as they pass either limit."""
    found, size = [], 0
    for entry in entries:
        found.append(entry)
        size += entry.size
        if size > megabytes * MB:
            raise UnusableFile(over_limit(f"{megabytes} MB unpacked", f"{limit}_mb"))
        if len(found) > files:
            raise UnusableFile(over_limit(f"{files} files", f"{limit}_files"))
    return found


def over_limit(amount: str, setting: str) -> str:
    return (
        f"it is over the limit of {amount}. If that is as it should be, raise "
        f"c.Collect.{setting} in nbgrader_config.py."
    )


def zip_entries(archive: ZipFile) -> Iterator[DownloadedFile]:
    for info in archive.infolist():
        if path := _file_path(info.filename):
            saved = None
            with suppress(ValueError):
                saved = datetime(*info.date_time)
            read, is_link = partial(_unzip, archive, info), stat.S_ISLNK(info.external_attr >> 16)
            yield DownloadedFile(path, info.file_size, saved, read, is_link)


def tar_entries(data: bytes, megabytes: int) -> Iterator[DownloadedFile]:
    """Yield the files of a tar file, which may be gzipped. Its size is checked first."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(megabytes * MB + 1)
        if len(data) > megabytes * MB:
            raise UnusableFile(over_limit(f"{megabytes} MB unpacked", "attempt_mb"))
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
            for member in archive:
                if not member.isdir() and (path := _file_path(member.name)):
                    is_link = not member.isreg() or member.issparse()
                    content = data[member.offset_data : member.offset_data + member.size]
                    yield DownloadedFile(path, member.size, None, partial(bytes, content), is_link)
    except (tarfile.TarError, *ZIP_ERRORS) as error:
        raise UnusableFile(f"it cannot be opened as a tar file ({error}).") from None


def _file_path(name: str) -> str:
    """Return the tidy path of an archive's entry, or "" for a folder."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts or re.match(r"/.|[A-Za-z]:/", name):
        raise UnusableFile(
            f"the entry {name!r} would land outside the folder that it is unpacked into. "
            "Remove that entry, or get a fresh copy."
        )
    return "" if name.endswith("/") else "/".join(parts)


def _unzip(archive: ZipFile, info: ZipInfo) -> bytes:
    # Python puts no bound on what the other methods unpack to.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise UnusableFile(
            "it is packed in an unusual way. Unzip it by hand, and collect the folder."
        )
    if info.flag_bits & 1:
        raise UnusableFile("it has a password. Unzip it by hand, and collect the folder.")
    try:
        with archive.open(info) as file:
            return file.read(info.file_size + 1)
    except ZIP_ERRORS as error:
        raise UnusableFile(f"it is damaged ({error}). Get a fresh copy.") from None


def _folder_entries(root: Path) -> Iterator[DownloadedFile]:
    def fail(error: OSError) -> None:
        raise error

    for folder, folders, files in os.walk(root, onerror=fail):
        for path in (Path(folder, name) for name in folders + files):
            status = path.lstat()
            if not stat.S_ISDIR(status.st_mode):
                name = os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace")
                yield DownloadedFile(
                    unicodedata.normalize("NFC", name),
                    status.st_size,
                    datetime.fromtimestamp(int(status.st_mtime)),
                    partial(_read, path),
                    is_link=not stat.S_ISREG(status.st_mode),
                )


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UnusableFile(
            f"it cannot be read ({error.strerror}). Check its permissions."
        ) from None
