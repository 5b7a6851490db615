"""Stop a student from handing in, through nbgrader's exchange, a copy that they never touched.

The exchange fetches its own copy of an exercise, beside the one that came with the lessons.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.exchange.default import ExchangeSubmit
from nbgrader.utils import compute_checksum, is_solution

_WARNED = ".submitted-untouched"  # a mark that the student has been warned about this copy
_CHECKPOINTS = ".ipynb_checkpoints"
_PLACES = ("*.ipynb", "*/*.ipynb", "*/*/*.ipynb")


class CarefulSubmit(ExchangeSubmit):
    """Refuses an untouched copy once, and says where the work seems to be."""

    def copy_files(self) -> None:
        folder = Path(self.src_path)
        files = (path for path in folder.rglob("*.ipynb") if _CHECKPOINTS not in path.parts)
        notebooks = list(map(_read, files))
        warned = folder / _WARNED
        if notebooks and all(map(_is_untouched, notebooks)) and not warned.exists():
            warned.touch()
            self.fail(_warning(folder, {name for n in notebooks for name in _answers(n)}))
        warned.unlink(missing_ok=True)
        super().copy_files()


def _warning(folder: Path, answers: set[str]) -> str:
    near = (path for place in _PLACES for path in sorted(folder.parent.glob(place)))
    worked = [str(path) for path in near if _has_work(path, answers)]
    remedy = "Answer in it, and save it."
    if worked:
        remedy = f"Your work seems to be in {' or '.join(worked[:3])}. Copy it into that folder."
    return (
        f"Nothing was submitted: the notebook in {folder} holds no answers. {remedy} "
        "To hand it in as it is, submit again."
    )


def _has_work(path: Path, answers: Iterable[str]) -> bool:
    if _CHECKPOINTS in path.parts:
        return False
    notebook = _read(path)
    return bool(_answers(notebook).keys() & answers) and not _is_untouched(notebook)


def _read(path: Path) -> NotebookNode | None:
    with suppress(Exception):  # whatever the file holds, it must not stop a submission
        return nbformat.read(path, as_version=4)
    return None


def _answers(notebook: NotebookNode | None) -> dict[str, NotebookNode]:
    cells = filter(is_solution, notebook.cells if notebook else ())
    return {cell.metadata.nbgrader.get("grade_id", ""): cell for cell in cells}


def _is_untouched(notebook: NotebookNode | None) -> bool:
    with suppress(KeyError, ValueError, TypeError):
        cells = _answers(notebook).values()
        return bool(cells) and all(
            compute_checksum(cell) == cell.metadata.nbgrader["checksum"] for cell in cells
        )
    return False
