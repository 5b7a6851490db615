"""The notebooks of a bundle. They are chosen one by one: a folder may hold someone's own work."""

import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import find_all_files

from mha_core import InputError
from mha_core._interface.course import KEYS_FILE, installed_course, read_without_outputs
from mha_grader._files import MASTERS
from mha_grader._model.course import Course
from mha_grader._model.master import Master
from mha_grader._release.pipeline import mentions

Files = dict[str, bytes]  # by their path in the students' folder
_LESSON_NAME = re.compile(r"\d\d_[0-9a-z_]+")  # not "01_one_head-Copy1" or "01_one_head (2)"


def lessons(folder: Path | None = None) -> Files:
    """The lessons in `folder`, or the installed ones, with the files beside them that they name."""
    folder = folder or installed_course()
    paths = (p for p in sorted(folder.glob("*.ipynb")) if _LESSON_NAME.fullmatch(p.stem))
    found = {path.name: read_without_outputs(path) for path in paths}
    notebooks = {
        name: notebook
        for name, notebook in found.items()
        if not any("nbgrader" in cell.metadata for cell in notebook.cells)  # a renamed exercise
    }
    text = [cell.source for notebook in notebooks.values() for cell in notebook.cells]
    named = {name: path for name, path in _other_files(folder, []) if mentions(text, name)}
    files = {name: path.read_bytes() for name, path in named.items()}
    return files | {name: _as_bytes(notebook) for name, notebook in notebooks.items()}


def built_in_exercises() -> Files:
    return {path.name: _as_bytes(Master(path).released) for path in MASTERS.values()}


def course_exercises(course: Course, assignment: str) -> Files:
    """An assignment's release, made afresh. One that stock nbgrader grades gets its own folder."""
    source, ours = course.folder("source", assignment), course.is_ours(assignment)
    paths = [course.notebook("source", assignment)] if ours else sorted(source.glob("*.ipynb"))
    masters = {path.name: Master(path, course.config, record=True) for path in paths}
    files = {name: _as_bytes(master.released) for name, master in masters.items()}
    for name, path in _other_files(source, course.coursedir.ignore):
        if not (ours and any(master.withholds(name) for master in masters.values())):
            files[name] = path.read_bytes()
    return {name if ours else f"{assignment}/{name}": content for name, content in files.items()}


def joined(*groups: Files) -> Files:
    files: Files = {}
    for name, content in (item for group in groups for item in group.items()):
        if files.setdefault(name, content) != content:
            raise InputError(
                f"Two different files would be lessons/{name} in the bundle. Rename one of them."
            )
    return files


def _other_files(folder: Path, ignored: list[str]) -> Iterator[tuple[str, Path]]:
    for path in map(
        Path, sorted(find_all_files(str(folder), [*ignored, "*.ipynb", ".*", KEYS_FILE]))
    ):
        yield path.relative_to(folder).as_posix(), path


def _as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()
