"""What collecting learnt and nbgrader has no place for: collected/<assignment>.json."""

import json
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Self, get_args, get_origin

from mha_core import InputError
from mha_grader._files import write_atomically
from mha_grader._model.course import Course

FORMAT = 1
FOLDER = "folder"  # the system of a download that no LMS made


@dataclass
class Identity:
    """How the LMS or the roster knows a student, beyond what the gradebook holds."""

    name: str = ""
    login: str = ""
    identifier: str = ""  # Moodle's, for this assignment
    graded: str = ""  # Moodle's "Last modified (grade)"


@dataclass
class Taken:
    """The attempt that is in submitted/."""

    system: str = ""
    account: str = ""  # the sender's id in that system
    order: int = 0  # larger for a later attempt; 0 where the system does not tell
    time: str = ""  # of submission, in UTC
    late: bool = False  # the LMS's own mark
    saved: str = ""  # the date on the files in the download, in UTC
    digest: str = ""
    earlier: list[str] = field(default_factory=list)  # digests of the attempts it replaced


@dataclass
class NotUnderstood:
    file: str
    reason: str
    download: str = ""
    students: list[str] = field(default_factory=list)  # whose it may be


@dataclass
class Record:
    students: dict[str, Identity] = field(default_factory=dict)
    taken: dict[str, Taken] = field(default_factory=dict)
    not_understood: list[NotUnderstood] = field(default_factory=list)  # and not settled since
    last_download: list[list[str]] = field(default_factory=list)  # each file, its fate, and why
    excused: list[str] = field(default_factory=list)  # students whom the LMS's gradebook excuses
    canvas_column: str = ""
    maximum: dict[str, float] = field(default_factory=dict)  # by export format, from a roster

    @classmethod
    def read(cls, course: Course, assignment: str) -> Self:
        """The record, which is empty if nothing has been collected."""
        path = record_path(course, assignment)
        if not path.exists():
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored.pop("format")) != FORMAT:
                raise InputError(f"{path} has format {version}. Upgrade mha-grader to read it.")
            record = cls(
                {student: Identity(**v) for student, v in stored.pop("students").items()},
                {student: Taken(**v) for student, v in stored.pop("taken").items()},
                [NotUnderstood(**v) for v in stored.pop("not_understood")],
                **stored,
            )
            _require_type(record, cls)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Restore it from a backup, or delete it and collect "
                "the latest download again with its roster."
            ) from None
        return record

    def late_mark(self, student: str) -> str:
        """The name of the LMS, if it marks this student's work as late."""
        taken = self.taken.get(student, Taken())
        return taken.system if taken.late else ""

    def write(self, course: Course, assignment: str) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=1, ensure_ascii=False)
        write_atomically(record_path(course, assignment), text.encode(errors="replace"))


def record_path(course: Course, assignment: str) -> Path:
    return course.root / "collected" / f"{assignment}.json"


def _require_type(value: Any, kind: Any) -> None:
    """An instructor may edit the file by hand, so each value is held to its annotation."""
    if not isinstance(value, int | float if kind is float else get_origin(kind) or kind):
        raise TypeError(f"{json.dumps(value)[:40]} is not of the type {kind.__name__}")
    if is_dataclass(value):
        for member in fields(value):
            _require_type(getattr(value, member.name), member.type)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _require_type(item, get_args(kind)[-1])
