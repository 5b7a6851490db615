"""Making a release from a master.

The master's sizes are applied, it is cut to the course's plan, and its own checks are recorded.
Then nbgrader's configured preprocessors run.
"""

import copy
import re
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import CheckCellMetadata, ClearSolutions, SaveCells
from nbgrader.utils import is_grade, is_solution
from traitlets import import_item
from traitlets.config import Config

from mha_core import InputError
from mha_core._interface.checks import Session, pack
from mha_core._interface.course import clear_outputs
from mha_grader._judging import declared_check
from mha_grader._printing import QUIET
from mha_grader._release.plan import Plan, read_plan
from mha_grader._release.questions import LeftOut, follow_plan
from mha_grader._release.sizes import apply_sizes, read_sizes

_ORIGIN = "mha_origin"  # marks each cell on its way, since a preprocessor may add or drop cells
_RECORDING = re.compile(r""", recorded=(True|"[^"\n]*")|(?<=: )'{3}[A-Za-z0-9+/=\s]*'{3}""")
_LOADING = """# @title The data for the checks. Run this cell; you do not need to read it.
from mha_core.checks import load_recordings

load_recordings({{{}}})"""
_ENTRIES = re.compile(r'(?<=[{])("\w+":,)+(?=[}])')
# JupyterLab and VS Code fold a cell by the first of these, and Colab by the second.
_FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}
_VALID_LABELS: set[str] = set()  # of the notebooks that have passed CheckCellMetadata


@dataclass(frozen=True)
class Release:
    notebook: NotebookNode
    sources: list[str]  # of each of its cells, with the solutions and hidden tests still in
    session: Session  # holds the master's sizes
    plan: Plan
    left_out: LeftOut


def release(master: NotebookNode, path: Path, config: Config, *, record: bool) -> Release:
    """Return what `nbgrader generate_assignment` makes of a master, but use no gradebook.

    Without `record`, the instructor's own checks are not run, and so get no recordings.
    """
    converter = GenerateAssignment(CourseDirectory(config=config), config=config, log=QUIET)
    names = {"assignment": path.parent.name, "notebook": path.stem, "student": "."}
    resources = {"nbgrader": names, "metadata": {"path": str(path.resolve().parent)}}
    steps = [step for step in _steps(converter) if not isinstance(step, SaveCells)]
    # With no root there is no course, whichever folder this runs in.
    plan = read_plan(Path(root)) if (root := config.CourseDirectory.get("root")) else Plan()
    with chdir(converter.coursedir.root):  # as nbgrader does: a header's path starts there
        return _run(steps, master, resources, plan, record)


def release_and_save(master: NotebookNode, converter: Any, resources: Any) -> Release:
    """Return the release for `nbgrader generate_assignment`, which also fills the gradebook."""
    plan = read_plan(Path(converter.coursedir.root))
    return _run(_steps(converter), master, resources, plan, record=True)


def mentions(texts: list[str], name: str) -> bool:
    """Return whether any of the texts holds this name, plainly or as part of a link."""
    return any(name in text or name in unquote(text) for text in texts)


def _steps(converter: Any) -> list[Any]:
    named = (import_item(s) if isinstance(s, str) else s for s in converter.preprocessors)
    return [step(parent=converter) if isinstance(step, type) else step for step in named]


def _run(
    steps: list[Any], master: NotebookNode, resources: Any, plan: Plan, record: bool
) -> Release:
    notebook = copy.deepcopy(master)
    session = read_sizes(notebook)
    apply_sizes(notebook, session)
    name, left_out = resources["nbgrader"]["notebook"], LeftOut()
    is_ours = any("mha_grader" in cell.source for cell in master.cells)
    if is_ours and name == resources["nbgrader"]["assignment"]:
        left_out = follow_plan(notebook, name, plan)
    if record:
        add_recordings(notebook, session)

    sources: list[str] = []

    def mark_new_cells() -> None:
        for cell in notebook.cells:
            if _ORIGIN not in cell.metadata:
                cell.metadata[_ORIGIN] = len(sources)
                sources.append(cell.source)

    mark_new_cells()
    for step in steps:
        if type(step) is CheckCellMetadata and step.enabled:
            _validate_once(step, notebook, resources)
            continue
        notebook, resources = step(notebook, resources)
        mark_new_cells()
        if isinstance(step, ClearSolutions):
            _write_stubs(notebook, step.code_stub["python"])
    clear_outputs(notebook)
    for cell in notebook.cells:
        _drop_unused_attachments(cell)
    kept = [sources[cell.metadata.pop(_ORIGIN)] for cell in notebook.cells]
    return Release(notebook, kept, session, plan, left_out)


def _validate_once(step: CheckCellMetadata, notebook: NotebookNode, resources: Any) -> None:
    """Have nbgrader validate the cells' labels, unless the very same ones have passed before.

    That is nine tenths of the time of a release, and most commands read a master more than once.
    """
    labels = repr([(cell.cell_type, cell.metadata.get("nbgrader")) for cell in notebook.cells])
    if labels not in _VALID_LABELS:
        step(notebook, resources)
        _VALID_LABELS.add(labels)


def _write_stubs(notebook: NotebookNode, cleared: str) -> None:
    """Put in each stub that an answer cell's metadata gives, such as a dict to fill in.

    A stub replaces a function only if nbgrader has emptied it, so an instructor's edits stay.
    """
    body = r"\n *".join(map(re.escape, cleared.splitlines()))
    for cell in notebook.cells:
        if stub := cell.metadata.get("mha", {}).pop("stub", ""):
            head = re.escape(stub.partition("\n")[0]) + r'\n( +""".*"""\n)? +'
            emptied = (head if stub.startswith("def ") else "^") + body
            cell.source = re.sub(emptied, stub.replace("\\", r"\\"), cell.source)
            if not cell.metadata.mha:
                del cell.metadata["mha"]


def _drop_unused_attachments(cell: NotebookNode) -> None:
    """Remove the pictures that no text uses, as nbgrader leaves those of a mark scheme behind."""
    attached = cell.pop("attachments", {})
    if kept := {n: a for n, a in attached.items() if mentions([cell.source], f"attachment:{n}")}:
        cell.attachments = kept


def add_recordings(notebook: NotebookNode, session: Session) -> None:
    """Give each of an instructor's own exercises a visible check, by recording its results.

    The recordings go into one folded cell, since a notebook must work when it is all that a student
    has. The cell follows the first code cell, which may be the one that installs the course.
    """
    recordings, code = {}, [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        if not is_grade(cell) or "mha_grader" not in cell.source:
            continue
        try:
            name, check = declared_check(cell.source, session)
            packed = check and check.can_be_recorded and pack(check)
        except (InputError, TypeError) as error:
            raise InputError(f"In the cell {cell.metadata.nbgrader.grade_id}: {error}") from None
        if packed:
            call, recordings[name] = rf"""(\bcheck\(\s*(["']){re.escape(name)}\2)""", packed
            cell.source = re.sub(
                call, r"\1, recorded=True", without_recordings(cell.source), count=1
            )
    if recordings:
        place = next(n for n, cell in enumerate(notebook.cells) if cell is code[0])
        is_own_work = is_grade(code[0]) or is_solution(code[0])
        notebook.cells.insert(place + (not is_own_work), _loading_cell(recordings, notebook))


def _loading_cell(recordings: dict[str, str], notebook: NotebookNode) -> NotebookNode:
    entries = (
        f"\n\"{name}\": '''\n{fill(packed, 76)}\n'''," for name, packed in recordings.items()
    )
    fixed = {"editable": False, "deletable": False, "tags": ["remove-cell"]}
    cell = new_code_cell(_LOADING.format("".join(entries)), id="recordings")
    cell.metadata.update(copy.deepcopy(_FOLDED) | fixed)
    if notebook.nbformat_minor < 5:
        del cell["id"]
    return cell


def only_loads_recordings(source: str) -> bool:
    """Return whether this is the cell that `add_recordings` adds, with nothing typed in it."""
    bare = _ENTRIES.sub("", "".join(without_recordings(source).split()))
    return bare == "".join(_LOADING.format("").split())


def without_recordings(source: str) -> str:
    """Return a cell's source without its recordings, whose last digits differ between machines."""
    return _RECORDING.sub("", source)
