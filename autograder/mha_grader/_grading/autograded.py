"""Build the notebook for autograded/, which the marker reads in Formgrader."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from textwrap import fill
from typing import Any

from mha_grader._grading.cells import WorkCell
from mha_grader._grading.work import Work
from mha_grader._model.gradebook import auto_score
from mha_grader._model.history import HistoryEntry
from mha_grader._model.marks import MarkedVersion
from mha_grader._model.master import Master, MasterCell, Role
from mha_grader._model.outcome import Outcome
from mha_grader._sandbox.workspace import CellRun

CellJson = dict[str, Any]
_CODE_CELL: CellJson = {"cell_type": "code", "metadata": {}, "execution_count": None}

# Formgrader passes HTML and links in Markdown on to the marker's browser. A zero-width space
# after `<` or `]` leaves them as visible text, and leaves formulas alone.
_ACTIVE = re.compile(r"<(?=[A-Za-z/!?])|\](?=[(:\[])")


def marker_cells(
    master: Master,
    outcome: Outcome,
    work: Work | None,
    runs: Mapping[WorkCell, CellRun],
    with_rubric: bool,
) -> list[CellJson]:
    """Return the master's cells with the answers put in, and the student's own cells between."""
    definitions = work.definitions if work else {}
    own: dict[int, list[CellJson]] = defaultdict(list)
    for cell in work.cells if work else []:
        if cell.is_code and cell not in definitions.values():
            own[cell.place].append(_code(cell, runs))
        elif not cell.is_code and not cell.fills:
            own[cell.place].append(_markdown(_inert(cell.source)))

    cells = [*map(_difference, work.differences if work else []), *own[-1]]
    for place, original in enumerate(master.cells):
        shown = dict(original.released)
        if original.role is Role.ANSWER and original.name in definitions:
            shown |= _code(definitions[original.name], runs) | {"metadata": shown["metadata"]}
        elif original.role is Role.WRITTEN and original.name in outcome.answers:
            shown["source"] = _inert(outcome.answers[original.name])
        elif original.role is Role.TEST:
            shown["outputs"] = _test_outputs(master, original, outcome)
        cells.append(shown)
        if work and (writing := work.writings.get(original.name)):
            cells += [_picture(name, picture) for name, picture in writing.pictures.items()]
        if with_rubric and original.released.cell_type == "markdown" and original.rubric:
            cells.append(_markdown(f"**Rubric** (for the marker only)\n\n{original.rubric}"))
        cells += own[place]
    return cells


def notebook_bytes(master: Master, cells: list[CellJson], outcome: Outcome) -> bytes:
    metadata = {**master.released.metadata, "mha_outcome": outcome.to_metadata()}
    cells = [{"id": f"added-{number}"} | cell for number, cell in enumerate(cells)]
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, ensure_ascii=False).encode("utf-8", "replace")


def banner(outcome: Outcome, marked: MarkedVersion, history: list[HistoryEntry]) -> list[CellJson]:
    """Return the cells that tell the marker what to know first.

    They give no status, because marking changes it.
    """
    questions = [question.text for part in marked.parts.values() for question in part.questions]
    cells = []
    if notes := [note for note in (outcome.unreadable, *questions, *outcome.repairs) if note]:
        advice = "\n\nSettle this on the marking page, which `mha-grade mark` opens."
        text = f"**From the autograder**\n{_bullets(notes)}{advice if questions else ''}"
        cells.append(_markdown(text))
    if history:
        cells.append(_markdown(f"**Earlier marks**\n{_bullets(map(_with_comment, history))}"))
    return cells


def _with_comment(entry: HistoryEntry) -> str:
    comment = entry.marking.comment if entry.is_set_aside else None
    return f"{entry.time[:10]}, {entry}" + (f" The comment was: {comment}" if comment else "")


def _bullets(notes: Iterable[str]) -> str:
    return "".join(f"\n- {_inert(' '.join(note.split()))}" for note in notes)


def _test_outputs(master: Master, test: MasterCell, outcome: Outcome) -> list[dict[str, Any]]:
    """Return a check's message, then its score in the form that nbgrader reads as credit."""
    if test.name not in outcome.results:
        text = "This answer was not graded."
        return [{"output_type": "error", "ename": "NotGraded", "evalue": text, "traceback": [text]}]
    part = next(part for part in master.parts if part.id == test.name)
    # Formgrader does not wrap output. Indented lines are arrays, and must keep their shape.
    lines = outcome.results[test.name].message.splitlines()
    message = "\n".join(line if line.startswith(" ") else fill(line, 110) for line in lines)
    score = {"text/plain": repr(auto_score(part, outcome))}
    return [
        {"output_type": "stream", "name": "stdout", "text": message},
        {"output_type": "execute_result", "data": score, "metadata": {}, "execution_count": None},
    ]


def _difference(diff: str) -> CellJson:
    return _cell_showing(
        "Two copies differ", {"output_type": "stream", "name": "stdout", "text": diff}
    )


def _picture(name: str, picture: dict[str, str]) -> CellJson:
    output = {"output_type": "display_data", "data": picture, "metadata": {}}
    return _cell_showing(f"Pasted picture {name}", output)


def _cell_showing(title: str, output: dict[str, Any]) -> CellJson:
    """Return a code cell with this output, because no viewer reads such an output as HTML."""
    return _CODE_CELL | {"source": f"# {title}", "outputs": [output]}


def _inert(markdown: str) -> str:
    return _ACTIVE.sub("\\g<0>\u200b", markdown)


def _markdown(source: str) -> CellJson:
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def _code(cell: WorkCell, runs: Mapping[WorkCell, CellRun]) -> CellJson:
    outputs = runs[cell].outputs if cell in runs else []
    return _CODE_CELL | {"source": cell.source, "outputs": outputs}
