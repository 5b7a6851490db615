"""Deciding whether a downloaded attempt replaces the one in submitted/, and putting it there.

An attempt arrives whole, and none is ever lost. It is first staged beside its folder. The record is
then written, naming it as arriving, and only then does it move in. So a run that is killed has
either changed nothing, or left all that the next run needs to finish.
"""

import shutil
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from fnmatch import fnmatchcase
from itertools import chain, count
from pathlib import Path

from mha_grader._files import Files, write_atomically
from mha_grader._intake.collect.attempt import digest_of
from mha_grader._intake.collect.settings import Collect
from mha_grader._model.course import Course
from mha_grader._model.outcome import PLACEHOLDER_FILE, TIMESTAMP_FILE, files_in, same_work
from mha_grader._model.record import (
    CANVAS,
    EXCHANGE,
    FOLDER,
    MOODLE,
    CollectedAttempt,
    CollectionRecord,
    Identity,
    record_path,
)
from mha_grader._model.times import from_stamp, stamp_in

# Tells whether the late penalty takes all that an attempt earns.
Forfeits = Callable[[CollectedAttempt], bool]


class SubmissionChange(StrEnum):
    """What collecting did to a student's folder in submitted/."""

    NEW = "new"
    REPLACED = "replaced by a later attempt"
    RESTORED = "replaced by an earlier attempt, as the later one was late"
    UNCHANGED = "unchanged"
    RESENT = "sent again unchanged, which keeps the earlier time"
    TOO_LATE = "kept, as a later attempt is too late to earn anything"
    OLDER = "older than what was collected before"


class SubmissionStore:
    """One assignment's folders in submitted/. Opening it finishes an interrupted collection."""

    def __init__(self, course: Course, assignment: str, record: CollectionRecord) -> None:
        self._course, self._assignment, self._record = course, assignment, record
        self._earlier = record_path(course, assignment).with_suffix("") / "earlier"
        self._staged: list[str] = []
        if record.arriving:
            self._move_in()

    def put(
        self, student: str, new: CollectedAttempt, files: Files, forfeits: Forfeits
    ) -> SubmissionChange:
        """Stage the attempt, if it is the one that counts. `commit` puts it in place."""
        folder = self._folder(student)
        if not folder.is_dir():
            self._record.other_attempts.pop(student, None)
            self._stage(student, new, files)
            return SubmissionChange.NEW
        # The exchange, or the instructor, may have written files or a time since.
        present, time = files_in(folder), stamp_in(folder)
        kept = self._record.taken.get(student, CollectedAttempt())
        if kept.system == EXCHANGE and kept.time != time:
            kept = CollectedAttempt()
        current = replace(kept, time=time)
        # A file that the instructor has mended by hand is still that attempt.
        same = new.digest in (kept.digest, digest_of(present))
        alike = same or same_work(files, present)
        seen = [*([] if alike else [kept]), *self._record.other_attempts.get(student, [])]
        if any(_only_the_time_agrees(new, other) for other in seen):
            new = replace(new, order=0, time="", clock="")
        change = compare_attempts(new, current, forfeits, same=same, alike=alike)

        if change is SubmissionChange.UNCHANGED:
            self._refresh(student, new, kept if new.digest == kept.digest else CollectedAttempt())
        elif change in (SubmissionChange.REPLACED, SubmissionChange.RESTORED):
            if not alike:
                self.note(student, current)
            earlier = [*kept.earlier, kept.digest] if kept.digest else []
            self._stage(student, replace(new, earlier=earlier), files)
        if change in (SubmissionChange.TOO_LATE, SubmissionChange.OLDER):
            if change is SubmissionChange.TOO_LATE or (is_dated(new) and new.system == kept.system):
                self.note(student, new)
        elif by_hand(new, kept) or other_account(new, kept):
            self._record.other_attempts.pop(student, None)
        else:
            self._forget(student, new)
        return change

    def note(self, student: str, attempt: CollectedAttempt) -> None:
        """Remember an attempt that is not graded, since a new deadline may make it count."""
        self._forget(student, attempt)
        if not attempt.draft:
            others = self._record.other_attempts.setdefault(student, [])
            others.append(replace(attempt, earlier=[], collected=""))

    def read_clocks(self, settings: Collect) -> None:
        """Read again the times that the LMS gave earlier, if the course's zone has changed."""
        record = self._record
        if record.timezone == settings.timezone:
            return

        def read(clock: str) -> str:
            return settings.stamps(from_stamp(clock).replace(tzinfo=None))[0]

        for student, taken in record.taken.items():
            folder = self._folder(student)
            if taken.has_lms_clock and stamp_in(folder) == taken.time:  # not edited by hand
                write_atomically(folder / TIMESTAMP_FILE, read(taken.clock).encode())
        for attempt in chain(record.taken.values(), *record.other_attempts.values()):
            if attempt.has_lms_clock:
                attempt.time = read(attempt.clock)
        for identity in record.students.values():
            if identity.extension_clock:
                identity.extension = read(identity.extension_clock)
        record.timezone = settings.timezone

    def commit(self) -> None:
        """Write the record, and move the staged attempts into their folders."""
        self._record.arriving, self._staged = self._staged, []
        self._record.write(self._course, self._assignment)
        if self._record.arriving:
            self._move_in()

    def discard(self) -> None:
        """Remove what was staged and not committed."""
        for student in self._staged:
            shutil.rmtree(self._staging(student), ignore_errors=True)

    def release(self, student: str) -> None:
        """Set aside a student's work that has turned out to be someone else's."""
        self._set_aside(student)
        self._record.taken.pop(student, None)
        self._record.students.get(student, Identity()).canvas_files = []
        self._record.other_attempts.pop(student, None)

    def _folder(self, student: str) -> Path:
        return self._course.folder("submitted", self._assignment, student)

    def _staging(self, student: str) -> Path:
        folder = self._folder(student)
        return folder.with_name(f".{folder.name}.partial")

    def _forget(self, student: str, attempt: CollectedAttempt) -> None:
        if others := [
            other
            for other in self._record.other_attempts.pop(student, [])
            if not (other.order == attempt.order != 0 or other.digest == attempt.digest != "")
        ]:
            self._record.other_attempts[student] = others

    def _refresh(self, student: str, new: CollectedAttempt, kept: CollectedAttempt) -> None:
        """Update the record of unchanged files, which may gain a time or lose a late mark."""
        kept.accepted |= by_hand(new, kept)
        if by_hand(new, kept) or came_before(new, kept):
            return
        if kept.time and not new.time:  # Moodle's zip without its worksheet
            return
        path = self._folder(student) / TIMESTAMP_FILE
        if new.time and _timestamp(new) != _timestamp(kept):
            write_atomically(path, _timestamp(new))
        elif kept.order and new.order > kept.order and not new.time:
            path.unlink(missing_ok=True)  # written by hand, for the attempt before
        collected = kept.collected or new.collected
        self._record.taken[student] = replace(
            new, earlier=kept.earlier, collected=collected, accepted=kept.accepted
        )

    def _stage(self, student: str, new: CollectedAttempt, files: Files) -> None:
        staging = self._staging(student)
        shutil.rmtree(staging, ignore_errors=True)
        self._staged.append(student)
        added = {TIMESTAMP_FILE: _timestamp(new)} if new.time else {}
        if not any("/" not in name and fnmatchcase(name, "[!.]*.ipynb") for name in files):
            added[PLACEHOLDER_FILE] = b""
        for name, content in (files | added).items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
        self._record.taken[student] = new

    def _move_in(self) -> None:
        for student in self._record.arriving:
            if (staging := self._staging(student)).is_dir():
                self._set_aside(student)
                staging.rename(self._folder(student))
        self._record.arriving = []
        self._record.write(self._course, self._assignment)

    def _set_aside(self, student: str) -> None:
        if (folder := self._folder(student)).exists():
            places = (self._earlier / student / str(number) for number in count(1))
            place = next(path for path in places if not path.exists())
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder, place)


def _timestamp(attempt: CollectedAttempt) -> bytes:
    """Return the content of timestamp.txt. A time that came without a zone stays without one."""
    return ((attempt.system == FOLDER and attempt.clock) or attempt.time).encode()


def _only_the_time_agrees(new: CollectedAttempt, other: CollectedAttempt) -> bool:
    """Return whether Moodle gave other files the same time, as an out-of-date worksheet does."""
    same_time = new.system == other.system == MOODLE and new.order == other.order
    return same_time and new.digest != other.digest


def compare_attempts(
    new: CollectedAttempt, kept: CollectedAttempt, forfeits: Forfeits, *, same: bool, alike: bool
) -> SubmissionChange:
    """Return what a new attempt does to the one that is kept.

    `same` means that their files are identical, and `alike` that at most the files' names differ.
    """
    older = _is_older(new, kept)
    is_rival = not other_account(new, kept) and not (new.order and new.order == kept.order)
    if is_rival and older and not by_hand(kept, new):
        if (_counts(new, forfeits) and forfeits(kept)) or (alike and new.time and not kept.system):
            return SubmissionChange.RESTORED
    elif is_rival and not (older or by_hand(new, kept) or kept.draft):
        if alike and _was_sent_later(new, kept):
            return SubmissionChange.RESENT
        if forfeits(new) and _counts(kept, forfeits):
            return SubmissionChange.RESENT if alike else SubmissionChange.TOO_LATE
    if same:
        return SubmissionChange.UNCHANGED
    return SubmissionChange.OLDER if older else SubmissionChange.REPLACED


def by_hand(new: CollectedAttempt, kept: CollectedAttempt) -> bool:
    """Return whether `new` is from a folder that the instructor made to correct a download."""
    return new.system == FOLDER and kept.system not in ("", FOLDER)


def other_account(new: CollectedAttempt, kept: CollectedAttempt) -> bool:
    """Return whether a corrected roster has given this student another account."""
    return new.system == kept.system != FOLDER and new.account != kept.account


def is_dated(attempt: CollectedAttempt) -> bool:
    """Return whether it is known if the attempt was late.

    Canvas gives no times, but it marks every late attempt.
    """
    return bool(attempt.time) or attempt.system == CANVAS


def came_before(new: CollectedAttempt, kept: CollectedAttempt) -> bool:
    """Return whether one sender made `new` before `kept`, by their order or else their dates."""
    if (new.system, new.account) != (kept.system, kept.account):
        return False
    if _in_order(new, kept) and new.order and kept.order and new.order != kept.order:
        return new.order < kept.order
    if new.system == FOLDER and new.time and kept.time:
        return new.time < kept.time
    return bool(new.saved) and new.saved < kept.saved


def _in_order(new: CollectedAttempt, kept: CollectedAttempt) -> bool:
    # Moodle's order comes from the worksheet, which may be fresher than the zip.
    return new.system == kept.system != MOODLE


def _counts(attempt: CollectedAttempt, forfeits: Forfeits) -> bool:
    return is_dated(attempt) and not attempt.draft and not forfeits(attempt)


def _was_sent_later(new: CollectedAttempt, kept: CollectedAttempt) -> bool:
    if kept.late and not new.late:  # the LMS has lifted its mark
        return False
    if new.system == kept.system != FOLDER:
        return new.order > kept.order > 0
    return new.time > kept.time > ""


def _is_older(new: CollectedAttempt, kept: CollectedAttempt) -> bool:
    if other_account(new, kept):
        return False
    if (new.time and new.time < kept.time) or came_before(new, kept):
        return True
    if _in_order(new, kept) and new.order > kept.order:
        return False
    if new.time > kept.time > "" or by_hand(new, kept):
        return False
    unrecorded = not kept.system and not new.time and "" < new.saved < kept.time
    return unrecorded or new.digest in kept.earlier
