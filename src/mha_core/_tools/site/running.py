"""Running lessons on this computer, and keeping their outputs for the next build."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Self

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode, v4

import mha_core
from mha_core._tools.files import cache_folder, sha256
from mha_core._tools.site.lesson import Lesson, has_tag
from mha_core._validation import InputError

WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
FRESH_START = """\
%reset -f
%config InlineBackend.figure_formats = ["retina"]
__import__("os").chdir({folder!r})
"""


class Runner:
    """Runs lessons in one kernel, so that the libraries are loaded only once.

    Give `closed_folder` if the lessons read nothing outside it. A lesson then gets the last
    build's outputs, unless its code, that folder's other files or the package have changed.
    """

    def __init__(self, closed_folder: Path | None = None) -> None:
        self._setting = closed_folder and _setting(closed_folder)
        # With no folders to search, the kernel is this Python's own.
        self._kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._kernel.has_kernel:
            run_sync(self._kernel.shutdown_kernel)(now=True)

    def run(
        self, lesson: Lesson, cells: Sequence[NotebookNode], allow_errors: bool = False
    ) -> None:
        """Give these cells of the lesson their outputs."""
        code = [c for c in cells if c.cell_type == "code" and not has_tag(c, "skip-execution")]
        if not code:
            return
        if not self._setting:
            return self._execute(lesson, code, allow_errors)
        given = [(cell.source, has_tag(cell, "raises-exception")) for cell in code]
        inputs = sha256(json.dumps([self._setting, given]).encode())
        file = cache_folder() / f"{lesson.path.stem}-outputs.json"
        with suppress(OSError, ValueError):
            kept = nbformat.from_dict(json.loads(file.read_bytes()))
            if kept.inputs == inputs:
                lesson.widgets = kept.widgets
                for cell, outputs in zip(code, kept.outputs, strict=True):
                    cell.outputs = outputs
                return
        self._execute(lesson, code, allow_errors)
        if failures(code):
            return  # the cause may be a package that is installed by the next build
        outputs = [cell.outputs for cell in code]
        kept = {"inputs": inputs, "outputs": outputs, "widgets": lesson.widgets}
        with suppress(OSError):  # with no cache, the next build is only slower
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(kept), encoding="utf-8")

    def _execute(self, lesson: Lesson, code: list[NotebookNode], allow_errors: bool) -> None:
        print(f"Running {lesson.path.name}", flush=True)
        notebook = v4.new_notebook()
        fresh_start = FRESH_START.format(folder=str(lesson.path.resolve().parent))
        notebook.cells = [v4.new_code_cell(fresh_start), *code]
        client = NotebookClient(notebook, km=self._kernel, allow_errors=allow_errors)
        try:
            client.execute(stderr=subprocess.DEVNULL)
        except CellExecutionError as error:
            failed = notebook.cells[client.code_cells_executed - 1]
            raise InputError(
                f"Cell {failed.get('position')} of {lesson.path} failed with "
                f"{error.ename}: {error.evalue}\n"
                f"It begins: {failed.source.splitlines()[0]}\n"
                "Fix it in JupyterLab. For slides, only the first code cell and the cells that "
                "have a slide type are run."
            ) from None
        except RuntimeError as error:  # the kernel died, or never started
            raise InputError(
                f"Python stopped while running {lesson.path} ({error}). "
                "Check that the notebook runs in JupyterLab, and that there is memory free."
            ) from None
        finally:
            if client.kc:
                client.kc.stop_channels()
        lesson.widgets = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})


def failures(cells: Sequence[NotebookNode]) -> list[tuple[NotebookNode, str]]:
    """Return each code cell that failed and was not meant to, with its error."""
    return [
        (cell, f"{output.ename}: {output.evalue}")
        for cell in cells
        for output in cell.outputs
        if output.output_type == "error" and not has_tag(cell, "raises-exception")
    ]


def _setting(course: Path) -> list[object]:
    """Return all that a lesson's results depend on, apart from its own cells."""
    digests = [
        (path.relative_to(folder).as_posix(), sha256(path.read_bytes()))
        for folder in (Path(mha_core.__file__).parent, course)
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix not in (".ipynb", ".pyc")
    ]
    return [version("numpy"), version("torch"), *digests]
