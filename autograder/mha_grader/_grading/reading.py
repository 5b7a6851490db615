"""Read a submitted file as a list of cells, forgiving all that leaves its meaning clear."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mha_grader._sandbox.limits import Limits
from mha_grader._settings import MB

_OTHER_KINDS = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a zip archive or an Office document",
    b"<": "a web page",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_SCHEMA_VERSION = 3


class Unreadable(Exception):
    """Its text completes a sentence that starts with the file's name."""


@dataclass(frozen=True)
class Cell:
    kind: str  # "code", "markdown" or "raw"
    source: str
    grade_id: str
    id: str


def read_cells(path: Path, limits: Limits) -> tuple[list[Cell], list[str]]:
    """The cells, and what had to be forgiven."""
    try:
        if path.stat().st_size > limits.notebook_mb * MB:
            raise Unreadable(
                f"is larger than the limit of {limits.notebook_mb:g} MB; "
                "clear its outputs and hand it in again"
            )
        content = path.read_bytes()
    except OSError as error:
        raise Unreadable(f"cannot be opened ({error.strerror})") from None
    text, repairs = _decode(content)
    notebook = _parse(text, limits)
    cells = _cell_list(notebook)
    if len(cells) > limits.notebook_cells:
        raise Unreadable(f"has more than the limit of {limits.notebook_cells} cells")
    if _at(notebook, "metadata", "kernelspec", "name") not in (None, "python3"):
        repairs.append("The notebook names another kernel; the course's Python was used.")
    versions = (_at(cell, "metadata", "nbgrader", "schema_version") for cell in cells)
    if any(version not in (None, _SCHEMA_VERSION) for version in versions):
        repairs.append("Cell metadata from another version of nbgrader was replaced.")
    return [_cell(cell) for cell in cells if isinstance(cell, dict)], repairs


def plain_text(text: str) -> str:
    """Without lone surrogates, which cannot be written to a file or a database."""
    return text.encode("utf-8", "replace").decode("utf-8")


def _decode(content: bytes) -> tuple[str, list[str]]:
    if not content.strip():
        raise Unreadable("is empty")
    for start, kind in _OTHER_KINDS.items():
        if content.lstrip().startswith(start):
            raise Unreadable(f"is {kind}, not a notebook")
    encoding: str = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        if error.end >= len(content) - 3:
            raise Unreadable("is cut short, in the middle of a character") from None
        raise Unreadable(
            f"is not {encoding.upper().removesuffix('-SIG')} text (see byte {error.start}): a "
            "program other than Jupyter saved it in another encoding, so save it again as UTF-8"
        ) from None
    if encoding == "utf-8":
        return text, []
    saved = (
        "with a byte-order mark" if encoding == "utf-8-sig" else "in another encoding than UTF-8"
    )
    return text, [f"The file was saved {saved}, and was converted."]


def _parse(text: str, limits: Limits) -> Any:
    too_deep = Unreadable(f"is nested deeper than the limit of {limits.notebook_nesting} levels")
    try:
        notebook = json.loads(text, strict=False)
    except RecursionError:
        raise too_deep from None
    except ValueError:
        if text.lstrip().startswith("{"):
            raise Unreadable("is cut short or damaged (its JSON is not valid)") from None
        raise Unreadable("is not a notebook (it is not JSON)") from None
    level = [notebook]
    for _ in range(limits.notebook_nesting + 1):
        groups = (
            x.values() if isinstance(x, dict) else x for x in level if type(x) in (dict, list)
        )
        level = [item for group in groups for item in group]
    if level:
        raise too_deep
    return notebook


def _cell_list(notebook: Any) -> list[Any]:
    sheets = _at(notebook, "worksheets")  # before nbformat 4
    cells = _at(sheets[0] if isinstance(sheets, list) and sheets else notebook, "cells")
    if not isinstance(cells, list):
        raise Unreadable("is JSON, but not a notebook (it has no list of cells)")
    return cells


def _cell(cell: dict[str, Any]) -> Cell:
    source = cell.get("source", cell.get("input"))
    lines = source if isinstance(source, list) else [source]
    text = "".join(line for line in lines if isinstance(line, str)).replace("\r\n", "\n")
    grade_id = _at(cell, "metadata", "nbgrader", "grade_id") or ""
    kind = str(cell.get("cell_type", "code"))
    return Cell(kind, plain_text(text), str(grade_id), str(cell.get("id", "")))


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
