"""The notebooks of a bundle. They are chosen one by one: lessons/ may hold someone's own work."""

import re

import nbformat
from nbformat import NotebookNode

from mha_core._interface.course import (
    clear_outputs,
    installed_course,
    lessons_in,
    read_without_outputs,
)
from mha_grader._files import MASTERS
from mha_grader._model.course import Course
from mha_grader._model.master import Master

_LESSON_NAME = re.compile(r"[0-9a-z_]+")  # not "01_one_head-Copy1" or "01_one_head (2)"


def lessons() -> dict[str, bytes]:
    paths = (p for p in lessons_in(installed_course()) if _LESSON_NAME.fullmatch(p.stem))
    notebooks = {path.name: read_without_outputs(path) for path in paths}
    return {
        name: _without_outputs(notebook)
        for name, notebook in notebooks.items()
        if not any("nbgrader" in cell.metadata for cell in notebook.cells)  # a renamed exercise
    }


def exercises(course: Course | None) -> tuple[dict[str, bytes], str]:
    """The answer-free notebooks, made afresh, and where their masters are."""
    own = [course.notebook("source", name) for name in MASTERS] if course else []
    if course and (paths := [path for path in own if path.is_file()]):
        masters, origin = [Master(path, course.config) for path in paths], "this course's source/"
    else:
        masters, origin = list(map(Master, MASTERS.values())), "the masters of mha-grade"
    return {f"{m.assignment}.ipynb": _without_outputs(m.released) for m in masters}, origin


def _without_outputs(notebook: NotebookNode) -> bytes:
    clear_outputs(notebook)
    return f"{nbformat.writes(notebook)}\n".encode()
