"""The basis of marks from version 1.0.0 or from stock nbgrader, which stored none.

The autograded notebook is then the only witness of what the marker saw.
"""

from datetime import UTC
from pathlib import Path

import nbformat
from nbgrader.api import Gradebook, SubmittedNotebook

from mha_grader._model.basis import Basis, PartBasis, stored_bases
from mha_grader._model.course import Course
from mha_grader._model.gradebook import auto_scores, problems_of, stored_scores, submitted_notebooks
from mha_grader._model.marks import Subject
from mha_grader._model.master import Part
from mha_grader._model.outcome import Outcome
from mha_grader._model.timestamps import stamp, stamp_in

_UNKNOWN_FILES = "unknown"


def bases(course: Course, gradebook: Gradebook, assignment: str) -> dict[str, Basis]:
    """Each graded student's basis, stored or inherited. It is empty where nothing tells."""
    stored = stored_bases(gradebook, assignment)
    notebooks = submitted_notebooks(gradebook, assignment)
    found = {student: stored[n.id] for student, n in notebooks.items() if n.id in stored}
    if older := notebooks.keys() - found.keys():
        scores = stored_scores(gradebook, assignment)
        for student in older:
            path = course.notebook("autograded", assignment, student)
            found[student] = _inherited(path, notebooks[student], scores[student])
    return found


def _inherited(path: Path, row: SubmittedNotebook, scores: dict[str, float | None]) -> Basis:
    try:
        notebook = nbformat.reader.reads(path.read_text(encoding="utf-8"))
        cells = {part: cell for cell in notebook.cells if (part := _part(cell))}
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        return Basis()
    if "mha_outcome" not in notebook.metadata:
        seen = Outcome(answers={part.answer: "".join(c.source) for part, c in cells.items()})
        written = (part for part in cells if part.written)
        return Basis(parts={p.id: PartBasis(Subject.of(p, seen, _UNKNOWN_FILES)) for p in written})

    stored, outcome, parts = notebook.metadata.mha_outcome, Outcome.read(path), list(cells)
    if outcome is None or stored.format != 1:
        return Basis()
    if not _same_time(path, row) or scores != auto_scores(parts, outcome):
        return Basis()  # the gradebook is from another run
    basis = Basis(outcome.digests)
    for part in parts:
        mark = stored.marks_to_review.get(part.id)
        basis.parts[part.id] = PartBasis(
            Subject.of(part, outcome, _UNKNOWN_FILES),
            problems_of(parts, part, outcome),
            "" if mark is None else f"{part.title} was marked before the submission changed.",
            mark,
        )
    return basis


def _part(cell: nbformat.NotebookNode) -> Part | None:
    fields = cell.metadata.get("nbgrader", {})
    if not (fields.get("grade") or fields.get("task")):
        return None
    name, written = fields.grade_id, bool(fields.get("solution") or cell.cell_type != "code")
    answer = name if written else name.removeprefix("test_")
    title = cell.metadata.get("mha", {}).get("title", answer)
    return Part(name, answer, title, "", float(fields.points), written)


def _same_time(notebook: Path, row: SubmittedNotebook) -> bool:
    time = row.assignment.timestamp
    return stamp_in(notebook.parent) == (stamp(time.replace(tzinfo=UTC)) if time else "")
