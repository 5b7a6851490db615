"""Putting attempts in submitted/: whole, never over a later one, and losing none."""

import shutil
from dataclasses import replace
from enum import StrEnum
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

from mha_grader._files import write_atomically
from mha_grader._intake.collect.contents import Files, digest_of
from mha_grader._model.course import Course
from mha_grader._model.outcome import PLACEHOLDER_FILE, TIMESTAMP_FILE
from mha_grader._model.record import FOLDER, Record, Taken, record_path
from mha_grader._model.timestamps import read_stamp, stamp


class Change(StrEnum):
    NEW = "new"
    REPLACED = "replaced by a later attempt"
    UNCHANGED = "unchanged"
    OLDER = "older than what was collected before"


class Store:
    def __init__(self, course: Course, assignment: str, record: Record) -> None:
        self._course, self._assignment, self._record = course, assignment, record
        self.earlier = record_path(course, assignment).with_suffix("") / "earlier"

    def _folder(self, student: str) -> Path:
        return self._course.folder("submitted", self._assignment, student)

    def put(self, student: str, new: Taken, files: Files) -> Change:
        folder = self._folder(student)
        kept = self._record.taken.get(student, Taken())
        if not folder.is_dir():
            self._write(student, new, files)
            return Change.NEW
        present = digest_of(_files_in(folder))
        # A file that the instructor has mended by hand is still that attempt.
        if new.digest in (kept.digest, present):
            self._refresh(student, new, kept if new.digest == kept.digest else Taken())
            return Change.UNCHANGED
        # The exchange, or the instructor, may have written a time since.
        if _is_older(new, replace(kept, time=_time_in(folder))):
            return Change.OLDER
        earlier = [*kept.earlier, kept.digest] if kept.digest else []
        self._write(student, replace(new, earlier=earlier), files)
        return Change.REPLACED

    def _refresh(self, student: str, new: Taken, kept: Taken) -> None:
        """The same files: a later download may still bring a time, or lift a late mark."""
        if _by_hand(new, kept) or _came_before(new, kept):
            return
        if kept.time and not new.time:  # Moodle's zip without its worksheet
            return
        path = self._folder(student) / TIMESTAMP_FILE
        if new.time and new.time != kept.time:
            write_atomically(path, new.time.encode())
        elif kept.order and new.order > kept.order and not new.time:
            path.unlink(missing_ok=True)  # written by hand, for the attempt before
        self._record.taken[student] = replace(new, earlier=kept.earlier)

    def _write(self, student: str, new: Taken, files: Files) -> None:
        folder = self._folder(student)
        staging = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        try:
            stamped = {TIMESTAMP_FILE: new.time.encode()} if new.time else {}
            for name, content in (files | stamped).items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).write_bytes(content)
            if not any("/" not in name and fnmatchcase(name, "[!.]*.ipynb") for name in files):
                write_atomically(staging / PLACEHOLDER_FILE, b"")
            self.set_aside(student)
            self._record.taken[student] = new
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def set_aside(self, student: str) -> None:
        if (folder := self._folder(student)).exists():
            places = (self.earlier / student / str(number) for number in count(1))
            place = next(path for path in places if not path.exists())
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder, place)
        self._record.taken.pop(student, None)


def _by_hand(new: Taken, kept: Taken) -> bool:
    """Whether the instructor has put a folder together, to set the LMS's download right."""
    return new.system == FOLDER and kept.system not in ("", FOLDER)


def _came_before(new: Taken, kept: Taken) -> bool:
    """By the order of one sender's attempts, or failing that the dates on the files."""
    if (new.system, new.account) != (kept.system, kept.account):
        return False
    if new.order and kept.order and new.order != kept.order:
        return new.order < kept.order
    if new.system == FOLDER and new.time and kept.time:
        return new.time < kept.time
    return bool(new.saved) and new.saved < kept.saved


def _is_older(new: Taken, kept: Taken) -> bool:
    if new.system == kept.system and new.account != kept.account and new.system != FOLDER:
        return False  # a corrected roster has given this student another account
    if new.time and new.time < kept.time:
        return True
    if _came_before(new, kept):
        return True
    if new.system == kept.system and new.order > kept.order:
        return False
    if new.time > kept.time > "":
        return False
    if _by_hand(new, kept):
        return False
    unrecorded = not kept.system and not new.time and "" < new.saved < kept.time
    return unrecorded or new.digest in kept.earlier


def _files_in(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    ours = TIMESTAMP_FILE, PLACEHOLDER_FILE
    return {name: path.read_bytes() for name, path in named.items() if name not in ours}


def _time_in(folder: Path) -> str:
    try:
        time = read_stamp((folder / TIMESTAMP_FILE).read_bytes())
    except OSError:
        return ""
    return stamp(time) if time else ""
