"""Find the notebook to grade among a student's files, by its content and not its name.

A submission may hold several copies. This also shows how they differ, and stores which one a
marker chose.
"""

import json
from difflib import unified_diff
from itertools import islice
from pathlib import Path
from textwrap import wrap

from mha_core import InputError
from mha_grader._files import MASTERS, write_atomically
from mha_grader._grading.reading import Unreadable, plain_text, read_notebook
from mha_grader._grading.work import Work
from mha_grader._model.course import Course
from mha_grader._model.master import Master, built_in_master
from mha_grader._model.outcome import (
    EXCHANGE_SECRET_FILE,
    PLACEHOLDER_FILE,
    TIMESTAMP_FILE,
    own_files_digest,
)
from mha_grader._model.reasons import Kind
from mha_grader._printing import listing
from mha_grader._sandbox.limits import Limits

_MOST_FILES = 200
# A notebook that resembles the master less than _POSSIBLY is not the assignment. One that
# resembles it less than _SURELY is graded, but a person must confirm it.
_POSSIBLY, _SURELY = 0.1, 0.5
_CLUTTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
_DOCUMENTS = (".py", ".txt", ".md", ".tex", ".pdf", ".doc", ".docx", ".png", ".jpg", ".jpeg")
_BOOKKEEPING = (TIMESTAMP_FILE, EXCHANGE_SECRET_FILE, PLACEHOLDER_FILE)
_OWN_CELLS = "the student's other code"
_MOST_LINES = 500  # of one answer; comparing takes quadratic time


def choose_work(folder: Path, master: Master, limits: Limits, chosen: str = "") -> Work:
    """Return the copy that a marker has `chosen`, or else the one with the most answers.

    If there is none, this raises Unreadable with whole sentences that say why.
    """
    copies, refused = read_copies(folder, master, limits)
    expected = f"{master.assignment}.ipynb"

    def rank(name: str) -> tuple[bool, bool, int, bool]:
        work = copies[name]
        return name == chosen, work.resemblance >= _SURELY, len(work.answers), name == expected

    best = max(copies, key=rank)
    work = copies.pop(best)
    if best != expected:
        work.repairs.append(f"The notebook was handed in as {best}, not {expected}.")
    for name, other in copies.items():
        graded = "was chosen by a marker" if best == chosen else "was graded"
        work.repairs.append(
            f"{best} ({len(work.answers)} answers) {graded}, not {name} ({len(other.answers)})."
        )
        if other.resemblance >= _SURELY and best != chosen:
            _compare(work, other, best, name)
    damaged = [
        f"{name} {reason}."
        for name, reason in refused.items()
        if ".ipynb" in name.lower() and not isinstance(reason, _OtherNotebook)
    ]
    if refused:
        work.repairs.append(f"Other files were ignored: {listing(list(refused), 10)}.")
    if documents := [name for name in refused if Path(name).suffix.lower() in _DOCUMENTS]:
        work.doubt_blanks(f"may be in a file that was not read: {listing(documents, 3)}")
    if damaged and (expected in refused or len(work.answers) < len(master.parts)):
        work.ask(Kind.WRONG_FILE, f"The student may have meant another file: {damaged[0]}")
    return work


def read_copies(
    folder: Path, master: Master, limits: Limits
) -> tuple[dict[str, Work], dict[str, Unreadable]]:
    """Return the copies of the assignment, and why each other file is not one, by file name."""
    copies, refused = {}, {}
    for name, path in _files(folder).items():
        try:
            copies[name] = read_work(path, master, limits)
        except Unreadable as reason:
            refused[name] = reason
    if not copies:
        reasons = [f"{name} {reason}." for name, reason in refused.items()]
        raise Unreadable(" ".join(reasons[:5]) or "The submission holds no files.")
    return copies, refused


def read_work(path: Path, master: Master, limits: Limits) -> Work:
    """Return the work in this file, or raise Unreadable if it is not this assignment."""
    notebook = read_notebook(path, limits)
    work = Work(master, notebook.cells)
    work.repairs[:0] = notebook.repairs
    work.unread |= dict.fromkeys(notebook.unread, "")
    if work.resemblance < _SURELY:
        for other in MASTERS.keys() - {master.assignment}:
            if Work(built_in_master(other), notebook.cells).resemblance >= _SURELY:
                raise _OtherNotebook(f"is the wrong assignment: {other}, not {master.assignment}")
        if work.resemblance < _POSSIBLY:
            raise _OtherNotebook(f"is a notebook, but not the assignment {master.assignment}")
        work.ask(
            Kind.WRONG_FILE, "Little of the assignment is in this notebook. Is it the right file?"
        )
    return work


class _OtherNotebook(Unreadable):
    """The file is a readable notebook, but plainly not this assignment."""


def _files(folder: Path) -> dict[str, Path]:
    files = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        folders_hidden = any(part.startswith(".") for part in name.parts[:-1])
        clutter = folders_hidden or name.name.startswith(("._", ".DS_Store"))
        if clutter or set(name.parts) & set(_CLUTTER) or str(name) in _BOOKKEEPING:
            continue
        # A link could point to the master, or to a classmate's notebook.
        if path.is_file() and path.resolve() == folder.resolve() / name:
            files[plain_text(name.as_posix())] = path
    if len(files) > _MOST_FILES:
        raise Unreadable(f"The submission holds more than the limit of {_MOST_FILES} files.")
    return files


def _compare(work: Work, other: Work, name: str, other_name: str) -> None:
    """Note on `work` how another copy differs, and ask a person if their answers do."""
    choose = f"`mha-grade choose {work.master.assignment} STUDENT`"
    if differing := [a for a, text in other.answers.items() if work.answers.get(a) != text]:
        reason = f"{name} and {other_name} hold different answers to {listing(differing, 5)}."
        work.ask(Kind.DIFFERENT_COPIES, f"{reason} Compare them and choose with {choose}.")
    elif _own_code(other) - _own_code(work):
        work.unread[f"{other_name} holds other code, which was not run: see {choose}"] = ""
    else:
        return
    work.differences += differences(work, other, name, other_name)


def _own_code(work: Work) -> set[str]:
    return {cell.source for cell in work.cells if cell.is_code and not cell.fills}


def differences(work: Work, other: Work, name: str, other_name: str) -> list[str]:
    """Return a unified diff for each answer in which two copies differ."""
    ours, theirs = _texts(work), _texts(other)
    diffs = (
        unified_diff(
            _lines(ours.get(answer, "")),
            _lines(theirs.get(answer, "")),
            f"{answer} in {name}",
            f"{answer} in {other_name}",
            lineterm="",
        )
        for answer in ours | theirs
    )
    return list(filter(None, map("\n".join, diffs)))


def _lines(text: str) -> list[str]:
    """Return the text's lines, wrapped because Formgrader cuts a long line off."""
    lines = (part for line in text.splitlines() for part in wrap(line, 100) or [""])
    return list(islice(lines, _MOST_LINES))


def _texts(work: Work) -> dict[str, str]:
    own = (c.typed for c in work.cells if c.is_code and c not in work.definitions.values())
    return work.answers | {_OWN_CELLS: "\n".join(own)}


class MarkerChoices:
    """Which copy the markers chose to grade, and whose numbers to grade it with.

    Each choice belongs to one set of files, so a resubmission ends it.
    """

    def __init__(self, course: Course, assignment: str) -> None:
        self._path = course.root / "chosen" / f"{assignment}.json"
        try:
            self._names: dict[str, str] = dict(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            self._names = {}
        except (ValueError, TypeError):
            raise InputError(
                f"{self._path} is damaged. Restore it, or delete it and choose the copies again."
            ) from None

    def of(self, folder: Path) -> str:
        """Return the name of the copy that was chosen in this submission, or "" if none was."""
        return self._names.get(own_files_digest(folder), "") if self._names else ""

    def make(self, folder: Path, name: str) -> None:
        self._store(own_files_digest(folder), name)

    def takes_own_numbers(self, student: str, folder: Path) -> bool:
        """Return whether this personal test is graded with its sender's id, whatever it gives."""
        return bool(self._names and self._names.get(_numbers_key(student, folder)))

    def choose_numbers(self, student: str, folder: Path, *, own: bool) -> None:
        self._store(_numbers_key(student, folder), student if own else "")

    def _store(self, key: str, choice: str) -> None:
        self._names[key] = choice
        write_atomically(self._path, json.dumps(self._names, indent=1).encode())


def _numbers_key(student: str, folder: Path) -> str:
    """Return a key that names the student too, since a classmate may have sent the same files."""
    return f"numbers for {student} in {own_files_digest(folder)}"
