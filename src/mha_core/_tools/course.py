"""Finding the course's notebooks, and reading them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mha_core._validation import InputError

if TYPE_CHECKING:
    from nbformat import NotebookNode

_PACKAGE = Path(__file__).resolve().parents[1]
START_PAGE = "00_start.ipynb"
LECTURE_NOTEBOOK = "lecture.ipynb"
KEYS_FILE = "self-study-keys.zip"  # a folder that holds it is the self-study edition
NO_KEYS = (
    "This is the class edition, which holds no keys. Leave --self-study out, or ask your "
    "instructor for the self-study bundle."
)
# These settings open the start page, allow root (for containers), and keep off the network.
LAB_CONFIG = _PACKAGE / "_lab" / "config"


@dataclass(frozen=True)
class Edition:
    """All of the course that goes to students, in a bundle or on a site."""

    files: dict[str, bytes]  # by their path in the students' folder
    wheel_name: str
    wheel: bytes  # the package, with those files in it
    account: list[str]  # a line on where each part came from
    teacher: str = ""  # as the course's plan names them


def installed_course() -> Path:
    """Return the folder of the notebooks that came with the package.

    It is inside the package in a wheel, and beside src/ in a checkout.
    """
    for folder in (_PACKAGE / "_lessons", _PACKAGE.parents[1] / "lessons"):
        if (folder / START_PAGE).is_file():
            return folder
    raise InputError(f"The lessons are missing from {_PACKAGE}. Install the package again.")


def lessons_in(folder: Path) -> list[Path]:
    """Return the numbered notebooks in the folder, in order."""
    found = sorted(folder.glob("[0-9][0-9]_*.ipynb"))
    if not found:
        raise InputError(
            f"{folder} holds no lessons (notebooks named like {START_PAGE}). "
            "Give the folder that `mha lab` made."
        )
    return found


def find_lesson(wanted: str) -> Path:
    """Return the notebook at this path, or the installed lesson with this number or name."""
    if Path(wanted).is_file():
        return Path(wanted)
    lessons = [path for path in lessons_in(installed_course()) if path.name != START_PAGE]
    if wanted.isdecimal():
        matches = [path for path in lessons if int(path.name[:2]) == int(wanted)]
    else:
        name = wanted.lower().replace("-", "_").replace(" ", "_")
        matches = [path for path in lessons if name in path.name]
    if len(matches) == 1:
        return matches[0]
    problem = "More than one lesson matches" if matches else "No lesson or file matches"
    choices = "".join(f"\n  {int(p.name[:2])}  {p.stem[3:]}" for p in matches or lessons)
    raise InputError(f"{problem} {wanted!r}. Give a notebook's path, or one of these:{choices}")


def read_without_outputs(path: Path) -> "NotebookNode":
    """Return the notebook with its outputs cleared, or say that it is damaged."""
    import nbformat  # it is slow to load, and the checks need only the paths above

    content = path.read_bytes()
    try:
        notebook: NotebookNode = nbformat.reads(content.decode("utf-8-sig"), as_version=4)
        clear_outputs(notebook)
    except Exception:  # nbformat fails in many ways, down to an assert
        raise InputError(
            f"{path} is not a Jupyter notebook, or is damaged. Check that JupyterLab opens it."
        ) from None
    return notebook


def clear_outputs(notebook: "NotebookNode") -> None:
    notebook.metadata.pop("widgets", None)  # saved widgets are outputs too
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
