"""Those who were removed from the course: removed/<id>/student.json, beside their work."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from mha_core import InputError
from mha_grader._files import write_atomically
from mha_grader._model.course import Course

FORMAT = 1
IN_GRADEBOOK = ("first_name", "last_name", "email", "lms_user_id")
_FILE = "student.json"


@dataclass
class Removed:
    into: str = ""  # the student who remains, if this one was merged
    details: dict[str, str] = field(default_factory=dict)  # as the gradebook had them

    def write(self, course: Course, student: str) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=1)
        write_atomically(removed_folder(course) / student / _FILE, text.encode())


def removed_folder(course: Course) -> Path:
    return course.root / "removed"


def removed_students(course: Course) -> dict[str, Removed]:
    return {path.parent.name: _read(path) for path in removed_folder(course).glob(f"*/{_FILE}")}


def _read(path: Path) -> Removed:
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) == FORMAT:
            details = {name: str(stored["details"][name]) for name in IN_GRADEBOOK}
            return Removed(str(stored["into"]), details)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it.") from None
    raise InputError(f"{path} has format {version}. Upgrade mha-grader to read it.")
