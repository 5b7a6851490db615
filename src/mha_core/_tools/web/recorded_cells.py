"""The results of the cells that a browser cannot run, which it shows in their place."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from mha_core._tools.site.cells import WIDGET_VIEW
from mha_core._tools.site.lesson import Lesson, has_tag
from mha_core._tools.site.running import Runner, failures
from mha_core._validation import InputError

_DOWNLOAD, _TORCH = "a download", "torch"
_NEEDS = {"needs-network": _DOWNLOAD, "needs-torch": _TORCH}
Recordings = dict[str, dict[str, Any]]  # by the cell's source: what it `needs`, and its `outputs`


def run_and_record(folder: Path, shown: Mapping[Lesson, Sequence[NotebookNode]]) -> Recordings:
    """Run the cells that pages show and those that need torch, and return the recordings.

    The outputs are left in the lessons of `shown`.
    """
    found: Recordings = {}
    read = {lesson.path: lesson for lesson in shown}
    with Runner(closed_folder=folder) as runner:
        for path in sorted(folder.rglob("*.ipynb")):
            lesson = read.get(path) or Lesson.read(path)
            code = [cell for cell in lesson.cells if cell.cell_type == "code"]
            for cell in filter(_needs, code):
                found.setdefault(cell.source.strip(), {"needs": _needs(cell), "outputs": None})
            # An exercise's cells show what the student's answers do, so none is recorded.
            if lesson.is_exercise:
                continue
            recorded = [cell for cell in code if _needs(cell) == _TORCH]
            wanted = {cell.position for cell in shown.get(lesson, ())}
            wanted |= set(range(recorded[-1].position + 1 if recorded else 0))
            cells = [cell for cell in code if cell.position in wanted and _needs(cell) != _DOWNLOAD]
            # A cell may fail until the student mends it, or may work only in a browser.
            runner.run(lesson, cells, allow_errors=True)
            _report_failures(lesson, cells)
            for cell in recorded:
                found[cell.source.strip()]["outputs"] = list(map(_forms, cell.outputs))
    return found


def _report_failures(lesson: Lesson, cells: list[NotebookNode]) -> None:
    """Warn of each cell that failed. A recorded cell must not fail."""
    for cell, error in failures(cells):
        if _needs(cell):
            raise InputError(
                f"Cell {cell.position} of {lesson.path.name} failed with {error}\n"
                "Its result cannot be recorded for the browser. Fix it in JupyterLab."
            )
        lesson.warn(cell, f"It failed with {error}. Its page shows that error.")


def _needs(cell: NotebookNode) -> str:
    return next((need for tag, need in _NEEDS.items() if has_tag(cell, tag)), "")


def _forms(output: NotebookNode) -> dict[str, Any]:
    """Return an output's forms by MIME type. A widget gets none, since its model is not kept."""
    if output.output_type == "stream":
        return {"text/plain": output.text.rstrip("\n")}
    return {} if WIDGET_VIEW in output.get("data", {}) else dict(output.get("data", {}))
