"""Find the notebook to grade among a student's files, by its content and not its name."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mha_grader._files import MASTERS
from mha_grader._grading.reading import Unreadable, plain_text, read_notebook
from mha_grader._grading.work import Work
from mha_grader._model.master import Master
from mha_grader._model.outcome import EXCHANGE_SECRET_FILE, PLACEHOLDER_FILE, TIMESTAMP_FILE
from mha_grader._printing import listing
from mha_grader._sandbox.limits import Limits

_MOST_FILES = 200
# Below the first, a notebook is something else; below the second, a person must confirm it.
_POSSIBLY, _SURELY = 0.1, 0.5
_CLUTTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
_DOCUMENTS = (".py", ".txt", ".md", ".tex", ".pdf", ".doc", ".docx", ".png", ".jpg", ".jpeg")
_BOOKKEEPING = (TIMESTAMP_FILE, EXCHANGE_SECRET_FILE, PLACEHOLDER_FILE)


class _OtherNotebook(Unreadable):
    """Readable, and plainly not this assignment."""


@dataclass
class _Candidate:
    name: str
    work: Work


@cache
def course_master(assignment: str) -> Master:
    return Master(MASTERS[assignment])


def read_work(path: Path, master: Master, limits: Limits) -> Work:
    notebook = read_notebook(path, limits)
    work = Work(master, notebook.cells)
    work.repairs[:0] = notebook.repairs
    work.unread |= dict.fromkeys(notebook.unread, "")
    if work.resemblance < _SURELY:
        for other in MASTERS.keys() - {master.assignment}:
            if Work(course_master(other), notebook.cells).resemblance >= _SURELY:
                raise _OtherNotebook(f"is the wrong assignment: {other}, not {master.assignment}")
        if work.resemblance < _POSSIBLY:
            raise _OtherNotebook(f"is a notebook, but not the assignment {master.assignment}")
        work.problems["Little of the assignment is in this notebook. Is it the right file?"] = ""
    return work


def choose_work(folder: Path, master: Master, limits: Limits) -> Work:
    """The fullest copy of the assignment. Raises Unreadable with whole sentences."""
    files = _files(folder)
    candidates, refused, damaged = [], {}, []
    for name, path in files.items():
        try:
            candidates.append(_Candidate(name, read_work(path, master, limits)))
        except Unreadable as reason:
            refused[name] = f"{name} {reason}."
            if ".ipynb" in name.lower() and not isinstance(reason, _OtherNotebook):
                damaged.append(refused[name])
    if not candidates:
        raise Unreadable(" ".join(list(refused.values())[:5]) or "The submission holds no files.")

    expected = f"{master.assignment}.ipynb"
    chosen = max(
        candidates,
        key=lambda c: (c.work.resemblance >= _SURELY, len(c.work.answers), c.name == expected),
    )
    work = chosen.work
    if chosen.name != expected:
        work.repairs.append(f"The notebook was handed in as {chosen.name}, not {expected}.")
    for other in candidates:
        if other is not chosen:
            work.repairs.append(
                f"{chosen.name} ({len(work.answers)} answers) was graded, "
                f"not {other.name} ({len(other.work.answers)})."
            )
            differs = not other.work.answers.items() <= work.answers.items()
            if differs and other.work.resemblance >= _SURELY:
                work.problems[f"{chosen.name} and {other.name} hold different answers."] = ""
    if refused:
        work.repairs.append(f"Other files were ignored: {listing(list(refused), 10)}.")
    if documents := [name for name in refused if Path(name).suffix.lower() in _DOCUMENTS]:
        work.doubt_blanks(f"may be in a file that was not read: {listing(documents, 3)}")
    if damaged and (expected in refused or len(work.answers) < len(master.parts)):
        work.problems[f"The student may have meant another file: {damaged[0]}"] = ""
    return work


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
