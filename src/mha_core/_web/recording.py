"""The results of the cells that a browser cannot run, recorded on this computer."""

import json
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from mha_core._course import Edition
from mha_core._site.kernel import Runner
from mha_core._site.lesson import Lesson
from mha_core._web.downloads import cache_folder, sha256

_NEEDS = {"needs-torch": "torch", "needs-download": "a download"}
_WIDGET = "application/vnd.jupyter.widget-view+json"
Recordings = dict[str, dict[str, Any]]  # by the cell's source: what it `needs`, and its `outputs`


def recordings(course: Edition) -> Recordings:
    """The lessons are run again only if the course has changed. Its wheel holds all of it."""
    kept = cache_folder() / f"recorded-{sha256(course.wheel + version('torch').encode())[:16]}.json"
    if not kept.is_file():
        with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
            made = Path(scratch, kept.name)
            made.write_text(json.dumps(_record(course, Path(scratch, "course"))), encoding="utf-8")
            made.replace(kept)
    return json.loads(kept.read_bytes())


def _record(course: Edition, folder: Path) -> Recordings:
    for name, content in course.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    found: Recordings = {}
    with Runner() as runner:
        for path in sorted(folder.rglob("*.ipynb")):
            lesson = Lesson.read(path)
            code = [cell for cell in lesson.cells if cell.cell_type == "code"]
            # An exercise's cells show what the student's answers do, so none is recorded.
            if not any("nbgrader" in cell.metadata for cell in lesson.cells):
                offline = [cell for cell in code if _needs(cell) != "a download"]
                ends = (n for n, cell in enumerate(offline, start=1) if _needs(cell))
                runner.run(lesson, offline[: max(ends, default=0)])
            for cell in filter(_needs, code):
                outputs = list(map(_shown, cell.outputs)) if cell.execution_count else None
                found[cell.source.strip()] = {"needs": _needs(cell), "outputs": outputs}
    return found


def _needs(cell: NotebookNode) -> str:
    tags = cell.metadata.get("tags", [])
    return next((need for tag, need in reversed(_NEEDS.items()) if tag in tags), "")


def _shown(output: NotebookNode) -> dict[str, Any]:
    """An output's forms by their MIME type. A widget would have no model to show."""
    if output.output_type == "stream":
        return {"text/plain": output.text.rstrip("\n")}
    return {} if _WIDGET in output.get("data", {}) else dict(output.get("data", {}))
