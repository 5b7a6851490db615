"""A student's folder in feedback/, as `nbgrader release_feedback` expects to find it."""

import os
import re
import secrets
from pathlib import Path

from mha_grader._files import write_atomically
from mha_grader._model.conversion import file_mode
from mha_grader._model.course import Course
from mha_grader._model.outcome import EXCHANGE_SECRET_FILE, PLACEHOLDER_FILE, TIMESTAMP_FILE
from mha_grader._model.standing import Standing

# `nbgrader submit` makes this file, and fetches feedback by it.
_MOST_COPIES, _LONGEST_NAME = 20, 200


def page_path(course: Course, assignment: str, student: str) -> Path:
    return course.notebook("feedback", assignment, student).with_suffix(".html")


def write_folder(course: Course, assignment: str, standing: Standing, page: bytes) -> None:
    path = page_path(course, assignment, standing.id)
    folder, submitted = path.parent, course.folder("submitted", assignment, standing.id)
    secret = _secret_in(submitted)
    # The exchange gives a student the pages that are named like the notebooks they handed in.
    files = dict.fromkeys([path.name, *(_page_names(submitted) if secret else [])], page)
    # One folder without these two would stop the release for the whole class.
    files[EXCHANGE_SECRET_FILE] = secret or _secret_in(folder) or secrets.token_hex(64).encode()
    files[TIMESTAMP_FILE] = f"{standing.timestamp} UTC".encode() if standing.timestamp else b""
    remove_pages(folder, keep=set(files))
    mode = file_mode(course, "feedback") or (0o664 if course.coursedir.groupshared else 0o644)
    for name, content in files.items():
        if not _holds(folder / name, content, mode):
            write_atomically(folder / name, content, mode)


def _holds(path: Path, content: bytes, mode: int) -> bool:
    """A file of another mode is replaced, since only its owner could change the mode."""
    return path.is_file() and path.stat().st_mode & 0o777 == mode and path.read_bytes() == content


def remove_pages(folder: Path, keep: set[str] | None = None) -> bool:
    """Returns whether there were any. The folder stays, so that a regrade fills it again."""
    pages = [page for page in folder.glob("*.html") if page.name not in (keep or ())]
    for page in pages:
        page.unlink()
    return bool(pages)


def _secret_in(folder: Path) -> bytes:
    path = folder / EXCHANGE_SECRET_FILE
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        secret = file.read(1024)
    return secret if re.fullmatch(rb"[0-9a-f]{32,512}", secret) else b""


def _page_names(submitted: Path) -> list[str]:
    handed_in = set(submitted.glob("[!.]*.ipynb")) - {submitted / PLACEHOLDER_FILE}
    notebooks = sorted(handed_in)[:_MOST_COPIES]
    return [f"{n.stem}.html" for n in notebooks if len(os.fsencode(n.name)) <= _LONGEST_NAME]
