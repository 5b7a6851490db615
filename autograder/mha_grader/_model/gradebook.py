"""Reading and writing nbgrader's gradebook a whole submission, or a whole class, at a time."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from nbgrader.api import (
    Assignment,
    BaseCell,
    Comment,
    Grade,
    Gradebook,
    MissingEntry,
    Notebook,
    Student,
    SubmittedAssignment,
    SubmittedNotebook,
)
from sqlalchemy.orm import contains_eager, defer

from mha_core import InputError
from mha_grader._model.master import Master, Part
from mha_grader._model.outcome import Outcome


def _of_assignment(query: Any, assignment: str) -> Any:
    query = query.join(SubmittedNotebook.assignment).join(SubmittedAssignment.assignment)
    query = query.join(Notebook, Notebook.id == SubmittedNotebook.notebook_id)
    return query.filter(Assignment.name == assignment, Notebook.name == assignment)


def submitted_notebooks(gradebook: Gradebook, assignment: str) -> dict[str, SubmittedNotebook]:
    query = _of_assignment(gradebook.db.query(SubmittedNotebook), assignment)
    notebooks = query.options(contains_eager(SubmittedNotebook.assignment))
    return {notebook.assignment.student_id: notebook for notebook in notebooks}


def _rows(gradebook: Gradebook, assignment: str, table: Any, *selected: Any) -> Any:
    query = gradebook.db.query(SubmittedAssignment.student_id, BaseCell.name, *selected)
    query = query.select_from(table).join(table.cell).join(table.notebook)
    return _of_assignment(query, assignment)


def rows_by_student(gradebook: Gradebook, assignment: str, table: Any) -> dict[str, dict[str, Any]]:
    """The Grade or Comment rows of an assignment, by student and then by grade_id."""
    query = _rows(gradebook, assignment, table, table)
    if table is Grade:
        query = query.options(defer(Grade.cell_type))  # costs three subqueries a row
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for owner, name, row in query:
        rows[owner][name] = row
    return rows


def stored_scores(gradebook: Gradebook, assignment: str) -> dict[str, dict[str, float | None]]:
    scores: dict[str, dict[str, float | None]] = defaultdict(dict)
    for student, name, score in _rows(gradebook, assignment, Grade, Grade.auto_score):
        scores[student][name] = score
    return scores


def auto_score(part: Part, outcome: Outcome) -> float | None:
    """None where only a person can tell, so that it never reads as a zero."""
    if part.id in outcome.results:
        return round(outcome.results[part.id].credit * part.points, 6)
    return 0.0 if part.id in outcome.blank or not part.points else None


class GradeWriter:
    """Writes each submission in one transaction, and keeps the markers' work."""

    def __init__(self, gradebook: Gradebook, master: Master) -> None:
        self._db, self._master = gradebook.db, master
        notebook = _matching_notebook(gradebook, master)
        self._assignment_id, self._notebook_id = notebook.assignment_id, notebook.id
        self._graded = {c.name: c.id for c in (*notebook.grade_cells, *notebook.task_cells)}
        self._commented = {c.name: c.id for c in (*notebook.solution_cells, *notebook.task_cells)}
        self._db.commit()

    def write(
        self, student: str, timestamp: datetime | None, outcome: Outcome, earlier: Outcome | None
    ) -> None:
        """Store the scores, and note in `outcome` the marks that were given to another answer."""
        notebook = self._submitted_notebook(student)
        notebook.assignment.timestamp = timestamp
        earlier = earlier or Outcome(answers=outcome.answers)

        grades = self._rows(Grade, notebook, self._graded)
        for part in self._master.parts:
            grade, doubts = grades[part.id], problems_of(self._master, part, outcome)
            # A doubt that a person has settled stays settled, for as long as nothing changes.
            is_new = doubts != problems_of(self._master, part, earlier)
            is_new |= outcome.answers != earlier.answers
            in_doubt = bool(doubts) and (is_new or is_unsettled(part, grade, earlier))
            changed = earlier.answers.get(part.answer) != outcome.answers.get(part.answer)
            if grade.manual_score is not None and (
                changed or in_doubt or is_unsettled(part, grade, earlier)
            ):
                outcome.marks_to_review[part.id] = grade.manual_score
            grade.auto_score = auto_score(part, outcome)
            unscored = grade.auto_score is None and grade.manual_score is None
            grade.needs_manual_grade = unscored or in_doubt or part.id in outcome.marks_to_review
        for name, comment in self._rows(Comment, notebook, self._commented).items():
            comment.auto_comment = "No response." if name in outcome.blank else None
        self._db.commit()

    def _submitted_notebook(self, student: str) -> SubmittedNotebook:
        if self._db.query(Student.id).filter_by(id=student).first() is None:
            self._db.add(Student(id=student))
        submission = self._find_or_add(
            SubmittedAssignment, assignment_id=self._assignment_id, student_id=student
        )
        return self._find_or_add(
            SubmittedNotebook, assignment_id=submission.id, notebook_id=self._notebook_id
        )

    def _find_or_add(self, table: Any, **keys: str) -> Any:
        row = self._db.query(table).filter_by(**keys).one_or_none()
        if row is None:
            self._db.add(row := table(**keys))
            self._db.flush()
        return row

    def _rows(self, table: Any, notebook: SubmittedNotebook, ids: dict[str, str]) -> dict[str, Any]:
        # Naming the cells lets SQLite use nbgrader's (cell_id, notebook_id) index.
        query = self._db.query(table).filter(table.cell_id.in_(ids.values()))
        found = {row.cell_id: row for row in query.filter_by(notebook_id=notebook.id)}
        for cell_id in set(ids.values()) - set(found):
            found[cell_id] = table(cell_id=cell_id, notebook_id=notebook.id)
            self._db.add(found[cell_id])
        return {name: found[cell_id] for name, cell_id in ids.items()}


def problems_of(master: Master, part: Part, outcome: Outcome) -> list[str]:
    """The problems that a person settles by saving this part's mark. The first takes the rest."""
    by_answer = {other.answer: other for other in master.parts}
    return [
        text
        for text, answer in outcome.problems.items()
        if by_answer.get(answer, master.parts[0]) == part
    ]


def is_unsettled(part: Part, grade: Grade, outcome: Outcome) -> bool:
    """Whether the part asks for a person, and none has saved a mark for it since."""
    mark_then = outcome.marks_to_review.get(part.id)
    return bool(grade.needs_manual_grade and grade.manual_score == mark_then)


def _matching_notebook(gradebook: Gradebook, master: Master) -> Notebook:
    """The gradebook's record of the master, with the master's points."""
    name = master.assignment
    generate = f"`nbgrader generate_assignment {name} --force`"
    try:
        notebook = gradebook.find_notebook(name, name)
    except MissingEntry:
        raise InputError(f"The gradebook does not know {name!r}. Run {generate}.") from None
    cells = {cell.name: cell for cell in (*notebook.grade_cells, *notebook.task_cells)}
    if differing := sorted(set(cells) ^ {part.id for part in master.parts}):
        raise InputError(
            f"The master and the gradebook disagree on these cells: {', '.join(differing)}. "
            f"Run {generate}. Once there are grades, nbgrader lets no cell be added or removed: "
            "undo that change, and drop a question by giving it 0 points."
        )
    for part in master.parts:
        cells[part.id].max_score = part.points
    return notebook
