"""Bring the gradebook's cells in line with a master that changed after grading began."""

from collections.abc import Sequence
from typing import Any

from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.api import (
    BaseCell,
    Comment,
    Grade,
    Gradebook,
    GradeCell,
    Notebook,
    SolutionCell,
    TaskCell,
)
from sqlalchemy import select

from mha_grader._model import history, tables
from mha_grader._model.basis import Basis, PartBasis
from mha_grader._model.course import Course
from mha_grader._model.gradebook import rows_by_student, submitted_notebooks
from mha_grader._model.history import Entry, Event
from mha_grader._model.inherited import bases
from mha_grader._model.marks import Marking, Subject

# Each kind of cell, how nbgrader tells it, and the rows that a submission has for it.
_KINDS: dict[Any, tuple[Any, list[Any]]] = {
    GradeCell: (utils.is_grade, [Grade]),
    SolutionCell: (utils.is_solution, [Comment]),
    TaskCell: (utils.is_task, [Grade, Comment]),
}


def align(
    course: Course, gradebook: Gradebook, notebook: Notebook, cells: Sequence[NotebookNode]
) -> bool:
    """Add, remove and reprice the gradebook's cells, and return whether any of them changed.

    Marks on a removed cell go to the history. The caller holds the course's lock.
    """
    tables.prepare(gradebook)
    assignment, db = notebook.assignment.name, gradebook.db
    wanted = {
        (kind, cell.metadata.nbgrader.grade_id): cell
        for kind, (is_of_kind, _) in _KINDS.items()
        for cell in filter(is_of_kind, cells)
    }
    known = {(type(c), c.name): c for c in db.query(BaseCell).filter_by(notebook_id=notebook.id)}
    points = {
        key: float(cell.metadata.nbgrader.points)
        for key, cell in wanted.items()
        if key[0] is not SolutionCell
    }
    repriced = {k: points[k] for k in points.keys() & known if known[k].max_score != points[k]}
    removed, added = [known[key] for key in known.keys() - wanted], wanted.keys() - known

    if removed or repriced or added:
        maxima = {name: new for (_, name), new in repriced.items()}
        _protect_marks(course, gradebook, assignment, removed, maxima)
    for key, new in repriced.items():
        known[key].max_score = new
    for cell in removed:
        for row in (*cell.grades, *cell.comments, cell):
            db.delete(row)
    db.flush()
    for kind, name in added:
        cell = kind(name=name, notebook_id=notebook.id)
        if kind is not SolutionCell:
            cell.max_score, cell.cell_type = points[kind, name], wanted[kind, name].cell_type
            db.execute(tables.ADDED.insert().values(assignment=assignment, part=name))
        db.add(cell)
        for table in _KINDS[kind][1]:
            db.add_all([table(cell=cell, notebook_id=s.id) for s in notebook.submissions])
    db.commit()
    return bool(removed or repriced or added)


def added_parts(gradebook: Gradebook, assignment: str) -> set[str]:
    """The parts that an earlier release of the assignment did not have."""
    return set(gradebook.db.scalars(select(tables.ADDED.c.part).filter_by(assignment=assignment)))


def _protect_marks(
    course: Course,
    gradebook: Gradebook,
    assignment: str,
    removed: list[BaseCell],
    maxima: dict[str, float],
) -> None:
    known = bases(course, gradebook, assignment)
    grades = rows_by_student(gradebook, assignment, Grade)
    comments = rows_by_student(gradebook, assignment, Comment)
    for student, notebook in submitted_notebooks(gradebook, assignment).items():
        basis = known[student]
        for entry in _set_aside(removed, basis, grades[student], comments[student]):
            history.record(gradebook, notebook.id, entry)
        for name in maxima.keys() & basis.parts.keys() & grades[student].keys():
            _note_new_maximum(basis.parts[name], grades[student][name], maxima[name])
        basis.save(gradebook, notebook.id)


def _set_aside(
    removed: list[BaseCell], basis: Basis, grades: dict[str, Grade], comments: dict[str, Comment]
) -> list[Entry]:
    """An entry for each removed part with marks, and for any other comment that would be lost."""
    lost = {c.name: comments.get(c.name) for c in removed if not isinstance(c, GradeCell)}
    work = []
    for cell in (cell for cell in removed if not isinstance(cell, SolutionCell)):
        was = basis.parts.pop(cell.name, PartBasis(Subject(cell.name, cell.max_score, files="?")))
        comment = lost.pop(cell.name.removeprefix("test_"), None)
        work.append((cell.name, Marking.of(grades.get(cell.name), comment), was.subject))
    work += [(name, Marking.of(None, c), Subject(name, 0, files="?")) for name, c in lost.items()]
    return [Entry(name, Event.REMOVED, marks, subject, 0) for name, marks, subject in work if marks]


def _note_new_maximum(part: PartBasis, grade: Grade, points: float) -> None:
    """Marks are rescaled when the submission is next graded, and one may be typed before then."""
    if points == part.subject.points:
        part.before_new_maximum = None
    elif part.before_new_maximum is None:
        part.before_new_maximum = [grade.manual_score, grade.extra_credit]
