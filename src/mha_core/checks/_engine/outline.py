"""The parts of the running notebook, read from its file: a kernel cannot see the text cells."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mha_core._course import installed_course

_STUB = "YOUR ANSWER HERE"
_RECORDING = re.compile(r'recorded="([^"]+)"')


@dataclass(frozen=True)
class Entry:
    """Something in a notebook that carries points."""

    answer: str
    title: str
    points: float = 0
    written: bool = False
    text: str | None = None  # a written answer as last saved; None if the file was not found
    recorded: str = ""


def outline(namespace: dict[str, Any], checked: Collection[str]) -> list[Entry]:
    """Every part, whether or not its check has run, and any other answer that was checked."""
    entries = next(filter(None, _candidates(namespace, checked)), [])
    known = {entry.answer for entry in entries}
    return entries + [Entry(name, name) for name in checked if name not in known]


def _candidates(namespace: dict[str, Any], checked: Collection[str]) -> Iterator[list[Entry]]:
    """The file that the kernel names; else an assignment that holds a checked answer."""
    for key in ("__session__", "__vsc_ipynb_file__"):  # Jupyter's and VS Code's
        path = Path(str(namespace.get(key)))
        yield _entries(path, own=True) or _entries(Path(path.name), own=True)
    for handed_out in sorted(installed_course().glob("[!0-9]*.ipynb")):
        entries = _entries(Path(handed_out.name), own=True) or _entries(handed_out, own=False)
        if any(entry.answer in checked for entry in entries):
            yield entries


def _entries(path: Path, own: bool) -> list[Entry]:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        found = [_entry(c, own) for c in cells if c["metadata"].get("nbgrader", {}).get("grade")]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
    return list({entry.answer: entry for entry in found}.values())


def _entry(cell: dict[str, Any], own: bool) -> Entry:
    labels, source = cell["metadata"]["nbgrader"], "".join(cell["source"])
    written = bool(labels.get("solution"))
    answer = labels["grade_id"] if written else labels["grade_id"].removeprefix("test_")
    recording = _RECORDING.search(source)
    return Entry(
        answer,
        cell["metadata"].get("mha", {}).get("title", answer),
        float(labels["points"]),
        written,
        source.replace(_STUB, "").strip() if written and own else None,
        recording[1] if recording else "",
    )
