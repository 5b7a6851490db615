"""Giving each of an instructor's own exercises a visible check."""

import re

from nbformat import NotebookNode
from nbgrader.utils import is_grade

from mha_core import InputError
from mha_core._interface.checks import Session, pack
from mha_grader._judging import declared_check

_RECORDING = re.compile(r', recorded="[^"\n]*"')


def add_recordings(notebook: NotebookNode, session: Session) -> None:
    for cell in notebook.cells:
        if cell.cell_type != "code" or not is_grade(cell) or "mha_grader" not in cell.source:
            continue
        try:
            name, check = declared_check(cell.source, session)
            recording = check and f', recorded="{pack(check)}"'
        except (InputError, TypeError) as error:
            raise InputError(f"In the cell {cell.metadata.nbgrader.grade_id}: {error}") from None
        if recording:
            call = rf"""(\bcheck\(\s*(["']){re.escape(name)}\2)"""
            cell.source = re.sub(call, rf"\1{recording}", without_recordings(cell.source), count=1)


def without_recordings(source: str) -> str:
    """A recording differs in its last digits between machines, so cells are compared without."""
    return _RECORDING.sub("", source)
