"""What the autograder found in one submission, and how a submission's files are compared."""

import hashlib
import json
from collections.abc import Container
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from mha_core._interface.checks import STUDENT_ID, Mistake, Result, Verdict
from mha_grader._files import Files
from mha_grader._model.reasons import Reason, stored_reasons

FORMAT = 3
TIMESTAMP_FILE = "timestamp.txt"
EXCHANGE_SECRET_FILE = "submission_secret.txt"
# nbgrader passes over a folder with no .ipynb file before any plugin can look into it.
PLACEHOLDER_FILE = "placeholder-for-nbgrader.ipynb"
NOT_STARTED = "Not started: the notebook holds no answer."


class Status(StrEnum):
    GRADED = "graded"
    REPAIRED = "graded after repair"
    NEEDS_PERSON = "needs a person"
    UNREADABLE = "unreadable"
    # The autograder gives only the four above. These come from comparing it with the course.
    UNMARKED = "unmarked"  # a written answer still waits for its mark
    UNGRADED = "not graded"  # submitted or changed since the autograder last ran
    ABSENT = "absent"
    EXCUSED = "excused"  # by the LMS: no grade is due, whatever was handed in


@dataclass
class Outcome:
    """What the autograder found. It is stored in the autograded notebook's metadata."""

    results: dict[str, Result] = field(default_factory=dict)  # by the test cell's grade_id
    answers: dict[str, str] = field(default_factory=dict)  # as typed, by the answer's grade_id
    blank: list[str] = field(default_factory=list)  # written answers that are certainly empty
    repairs: list[str] = field(default_factory=list)
    problems: list[Reason] = field(default_factory=list)  # why a person must look
    unreadable: str = ""  # why nothing could be graded
    digests: dict[str, str] = field(default_factory=dict)  # of the submission, master and grader
    numbers_of: str = ""  # in a personal test, the id whose numbers it was graded with
    values: dict[str, str] = field(default_factory=dict)  # of its keyed answers, as JSON

    @property
    def is_untouched(self) -> bool:
        """Whether the notebook was read and answers no question. Giving one's id is no answer."""
        verdicts = {result.verdict for result in self.results.values()}
        was_read = bool(verdicts or self.blank)
        return was_read and verdicts <= {Verdict.UNANSWERED} and self.answers.keys() <= {STUDENT_ID}

    @property
    def status(self) -> Status:
        if self.unreadable:
            return Status.UNREADABLE
        if self.problems:
            return Status.NEEDS_PERSON
        return Status.REPAIRED if self.repairs else Status.GRADED

    @property
    def notes(self) -> list[str]:
        problems = (reason.text for reason in self.problems)
        return [note for note in (self.unreadable, *problems, *self.repairs) if note]

    def to_metadata(self) -> dict[str, Any]:
        return {"format": FORMAT, "status": str(self.status), **asdict(self)}

    @classmethod
    def read(cls, notebook: Path) -> Self | None:
        """Return the outcome in an autograded notebook, or None if it has none that we can use."""
        try:
            stored = json.loads(notebook.read_bytes())["metadata"]["mha_outcome"]
            if stored.pop("format") not in (1, 2, FORMAT):
                return None
            stored.pop("marks_to_review", None)  # format 1 has it, and marks.py reads it
            del stored["status"]
            stored["problems"] = stored_reasons(stored["problems"])
            results = {name: _result(**fields) for name, fields in stored.pop("results").items()}
            return cls(results, **stored)
        except (OSError, ValueError, KeyError, TypeError):
            return None


def _result(verdict: str, mistakes: list[dict[str, str]], **rest: Any) -> Result:
    return Result(Verdict(verdict), mistakes=tuple(Mistake(**m) for m in mistakes), **rest)


def folder_digest(folder: Path, pattern: str = "*", without: Container[str] = ()) -> str:
    """Return a digest that changes whenever a file under `folder` is added, renamed or edited."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob(pattern)):
        if path.is_file() and not path.is_symlink() and path.name not in without:
            digest.update(path.relative_to(folder).as_posix().encode(errors="backslashreplace"))
            try:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
            except OSError:
                digest.update(b"cannot be opened")
    return digest.hexdigest()


def own_files_digest(folder: Path) -> str:
    """Return a digest of a submission that does not depend on when it was handed in."""
    return folder_digest(folder, without=(TIMESTAMP_FILE, EXCHANGE_SECRET_FILE))


def files_in(folder: Path) -> Files:
    """Read a submission's files, without those that collecting added."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    ours = TIMESTAMP_FILE, PLACEHOLDER_FILE
    return {name: path.read_bytes() for name, path in named.items() if name not in ours}


def same_work(one: Files, other: Files) -> bool:
    """Return whether two attempts have the same contents.

    Names do not count, because Canvas renames a file that is sent twice.
    """
    first, second = (
        sorted(content for name, content in files.items() if name != EXCHANGE_SECRET_FILE)
        for files in (one, other)
    )
    return first == second
