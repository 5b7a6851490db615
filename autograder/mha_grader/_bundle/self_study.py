"""The file of keys that turns a folder of the course into the self-study edition."""

import io
import json
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mha_core import __version__
from mha_core._interface.checks import CONTENTS, KEYS_PACKAGE
from mha_grader import _keys
from mha_grader._files import MASTERS
from mha_grader._handback.pages.markdown import prose_html
from mha_grader._judging import hidden_test
from mha_grader._model.master import Master, Role, built_in_master

# It stands in for mha_grader, which a student does not have, in an instructor's hidden regions.
_PACKAGE = """from mha_core.checks import *

declared = {}


def grade(name, points, check=None):
    declared[name] = check
"""


def keys_file(masters: Iterable[Master] | None = None) -> bytes:
    """Return the file of keys for these masters, or for the built-in ones.

    `mha lab` calls this entry point.
    """
    answers: dict[str, Any] = {}
    for master in map(built_in_master, MASTERS) if masters is None else masters:
        answers |= _answers(master)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(CONTENTS, json.dumps({"version": __version__, "answers": answers}))
        archive.writestr(f"{KEYS_PACKAGE}/__init__.py", _PACKAGE)
        for key in sorted(Path(_keys.__file__).parent.glob("[!_]*.py")):
            archive.writestr(f"{KEYS_PACKAGE}/{key.name}", key.read_bytes())
    return buffer.getvalue()


def _answers(master: Master) -> dict[str, dict[str, Any]]:
    """Return each answer's solution and hidden test, or its model answer and rubric."""
    cells, found = master.named(*Role), dict[str, dict[str, Any]]()
    for part in master.parts:
        cell = cells.get(part.answer)
        if part.written and cell:
            items = [
                {"points": n, "html": prose_html(t)} for n, t in cell.rubric_items(part.points)
            ]
            found[part.answer] = {"model": prose_html(cell.solution), "rubric": items}
        elif cell:
            hidden = re.sub(r"\bmha_grader\b", KEYS_PACKAGE, hidden_test(cells[part.id].source))
            found[part.answer] = {"solution": cell.solution, "hidden": hidden}
    return found
