"""Running lessons in one kernel, so that the libraries load only once."""

import subprocess
from collections.abc import Sequence
from typing import Self

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode, v4

from mha_core._site.lesson import Lesson
from mha_core._validation import InputError

WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
FRESH_START = """\
%reset -f
%config InlineBackend.figure_formats = ["retina"]
__import__("os").chdir({folder!r})
"""


class Runner:
    def __enter__(self) -> Self:
        # With no folders to search, the kernel is this Python's own.
        self._kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        return self

    def __exit__(self, *_: object) -> None:
        if self._kernel.has_kernel:
            run_sync(self._kernel.shutdown_kernel)(now=True)

    def run(self, lesson: Lesson, cells: Sequence[NotebookNode]) -> None:
        """Run these cells of the lesson, and leave their outputs in it."""
        code = [cell for cell in cells if cell.cell_type == "code"]
        if not code:
            return
        print(f"Running {lesson.path.name}", flush=True)
        notebook = v4.new_notebook()
        fresh_start = FRESH_START.format(folder=str(lesson.path.resolve().parent))
        notebook.cells = [v4.new_code_cell(fresh_start), *code]
        client = NotebookClient(notebook, km=self._kernel)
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
