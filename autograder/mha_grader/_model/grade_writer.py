"""Write a submission's scores into the gradebook, and carry the markers' work over a regrade.

A mark stays while its answer does, and is rescaled when the maximum changes. When the answer
changes, the mark goes to the history, and it comes back if the answer does. Where it is not clear
which of these holds, a person is asked.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.api import (
    BaseCell,
    Comment,
    Grade,
    Gradebook,
    GradeCell,
    MissingEntry,
    Notebook,
    SolutionCell,
    Student,
    SubmittedAssignment,
    SubmittedNotebook,
    TaskCell,
)
from sqlalchemy import select

from mha_core import InputError
from mha_grader._model.course import Course
from mha_grader._model.gradebook import (
    ADDED,
    auto_score,
    cell_ids,
    prepare,
    problems_of,
    rows_by_student,
    submitted_notebooks,
    take_turn,
)
from mha_grader._model.history import (
    HistoryEntry,
    HistoryEvent,
    add_entry,
    history_of,
    regrading_entries,
    set_aside_for,
)
from mha_grader._model.marks import (
    MarkedAnswer,
    MarkedPart,
    MarkedVersion,
    Marking,
    marked_versions,
)
from mha_grader._model.master import Master
from mha_grader._model.outcome import Outcome
from mha_grader._model.rubric import Rubric, follow_master, rescored, stored_rubrics

# Each kind of cell, how nbgrader tells it, and the rows that a submission has for it.
_KINDS: dict[Any, tuple[Any, list[Any]]] = {
    GradeCell: (utils.is_grade, [Grade]),
    SolutionCell: (utils.is_solution, [Comment]),
    TaskCell: (utils.is_task, [Grade, Comment]),
}


class GradeWriter:
    """Writes the outcomes of one assignment. The caller holds the course's lock."""

    def __init__(self, course: Course, gradebook: Gradebook, master: Master) -> None:
        self._gradebook, self._db, self._master = gradebook, gradebook.db, master
        name = master.assignment
        try:
            notebook = gradebook.find_notebook(name, name)
        except MissingEntry:
            raise InputError(
                f"The gradebook does not know {name!r}. "
                f"Run `nbgrader generate_assignment {name} --force`."
            ) from None
        self.cells_changed = align(course, gradebook, notebook, master.released.cells)
        self.marked_versions = marked_versions(course, gradebook, name)
        take_turn(gradebook, name)
        follow_master(gradebook, master)
        self._assignment_id, self._notebook_id = notebook.assignment_id, notebook.id
        self._graded, self._commented = cell_ids(gradebook, name)
        self._db.commit()

    @contextmanager
    def writing(
        self, student: str, timestamp: datetime | None, outcome: Outcome, files: str
    ) -> Iterator[tuple[MarkedVersion, list[HistoryEntry]]]:
        """Write one student's rows, and yield their marked version and what regrading has done.

        The rows are committed only after the caller has written the autograded notebook.
        """
        take_turn(self._gradebook, self._master.assignment)  # markers may be at work
        notebook = self._submitted_notebook(student)
        notebook.assignment.timestamp = timestamp
        comments = self._rows(Comment, notebook, self._commented)
        for name, comment in comments.items():
            comment.auto_comment = "No response." if name in outcome.blank else None

        old = self.marked_versions.get(student, MarkedVersion())
        new = MarkedVersion(outcome.digests, files)
        history = history_of(self._gradebook, notebook.id)
        grades = self._rows(Grade, notebook, self._graded)
        for entry in self._update(grades, comments, outcome, old, new, history):
            add_entry(self._gradebook, notebook.id, entry)
            history.append(entry)
        new.save(self._gradebook, notebook.id)
        self._db.flush()
        yield new, regrading_entries(history)
        self._db.commit()
        self.marked_versions[student] = new

    def _update(
        self,
        grades: dict[str, Grade],
        comments: dict[str, Comment],
        outcome: Outcome,
        old: MarkedVersion,
        new: MarkedVersion,
        history: list[HistoryEntry],
    ) -> list[HistoryEntry]:
        """Fill the rows and `new`, and return what the history gains."""
        same_files = new.files == old.files or (
            new.digests["submission"] == old.digests.get("submission")
        )
        earlier = {name: part for name, part in old.parts.items() if name in grades}
        settled = {name: was for name, was in earlier.items() if not was.is_unsettled(grades[name])}
        earlier |= {name: replace(was, review="") for name, was in settled.items()}
        # A doubt that a person has settled stays settled, for as long as the files stay the same.
        answered = settled if same_files else {}
        # Doubts about the whole submission were asked at the first part, which may have changed.
        accepted = {d.topic for was in answered.values() for d in was.doubts if not d.answer}

        entries, rubrics = [], stored_rubrics(self._gradebook, self._master.assignment)
        for part in self._master.parts:
            grade, comment = grades[part.id], comments.get(part.answer)
            now, marking = MarkedAnswer.of(part, outcome, new.files), Marking.of(grade, comment)
            carried = _carry(part.id, marking, earlier.get(part.id), now, same_files, history)
            if part.id in rubrics:
                _follow_rubric(rubrics[part.id], part.id, carried, history)
            if carried.marking != marking:
                grade.manual_score = carried.marking.score
                grade.extra_credit = carried.marking.extra_credit
                if comment:
                    comment.manual_comment = carried.marking.comment
            grade.auto_score = auto_score(part, outcome)
            doubts = problems_of(self._master.parts, part, outcome)
            unscored = grade.auto_score is None and grade.manual_score is None
            was = answered.get(part.id)
            new_doubts = [
                d for d in doubts if not (d.topic in accepted or (was and was.has_asked(d, now)))
            ]
            grade.needs_manual_grade = bool(unscored or carried.review or new_doubts)
            new.parts[part.id] = MarkedPart(
                carried.subject, doubts, carried.review, grade.manual_score
            )
            entries += carried.entries
        return entries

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


@dataclass
class CarriedMarking:
    """What is left of a marker's work on one part after a regrade."""

    marking: Marking
    subject: MarkedAnswer
    review: str = ""  # why a person must look at the marking
    entries: list[HistoryEntry] = field(default_factory=list)  # for the history


def _carry(
    part: str,
    marking: Marking,
    was: MarkedPart | None,
    now: MarkedAnswer,
    same_files: bool,
    history: list[HistoryEntry],
) -> CarriedMarking:
    """Decide what becomes of a part's marking, now that the part has been graded again.

    The caller empties `was.review` if a person has since dealt with it.
    """
    if was is None:
        unknown = f"{now.title} has marks or a comment, but which answer they are for is not known."
        carried = CarriedMarking(marking, now, unknown if marking else "")
    elif same_files or now.is_same_answer(was.subject):
        carried = _kept(part, marking, was, now)
    else:
        # A mark that was in doubt is no surer when this answer comes back.
        then = replace(was.subject, files="?") if was.review else was.subject
        entry = HistoryEntry(part, HistoryEvent.ANSWER_CHANGED, marking, then, now.points)
        carried = CarriedMarking(Marking(), now, entries=[entry] if marking else [])

    if not carried.marking.counts and (earlier := set_aside_for(history, part, carried.subject)):
        entry = HistoryEntry(
            part, HistoryEvent.RETURNED, earlier.marking, earlier.subject, now.points
        )
        comment = carried.marking.comment or entry.result.comment
        carried.marking = replace(entry.result, comment=comment)
        carried.entries.append(entry)
    return carried


def _kept(part: str, marking: Marking, was: MarkedPart, now: MarkedAnswer) -> CarriedMarking:
    """Carry a marking over to the same answer, whose maximum may have changed."""
    then = was.subject
    if now.credit is None and now.answer in ("", then.answer):
        # A run that was cut short, or could not read the file, says nothing new of the answer.
        now = replace(now, answer=then.answer, excerpt=then.excerpt, credit=then.credit)
    if not marking.counts:
        return CarriedMarking(marking, now, was.review if marking else "")
    if not then.scales_to(now):
        entry = HistoryEntry(
            part, HistoryEvent.DROPPED, replace(marking, comment=None), then, now.points
        )
        return CarriedMarking(Marking(comment=marking.comment), now, entries=[entry])

    kept = CarriedMarking(marking, now, was.review)
    if then.points != now.points:
        if was.before_new_maximum in (None, [marking.score, marking.extra_credit]):
            entry = HistoryEntry(part, HistoryEvent.RESCALED, marking, then, now.points)
            kept.marking, kept.entries = entry.result, [entry]
        elif (marking.score or 0) <= then.points:  # a higher mark can only be out of the new one
            kept.review = (
                f"{now.title} was marked while its points changed from {then.points:g} to "
                f"{now.points:g}. Is the mark out of {now.points:g}?"
            )
    agrees = now.credit is not None and kept.marking.score == round(now.credit * now.points, 6)
    if not now.reads_as(then) and (marking.extra_credit or not agrees):
        kept.review = f"{now.title} was marked when the autograder read or scored it otherwise."
    return kept


def _follow_rubric(
    rubric: Rubric, part: str, carried: CarriedMarking, history: list[HistoryEntry]
) -> None:
    """Rescore a mark that was given by ticks, or ask a person if a ticked item is gone."""
    if entry := rescored(rubric, history, part, carried.marking, carried.subject):
        carried.marking = entry.marking
        score = entry.marking.score
        carried.entries = [*(replace(e, by_rubric=score) for e in carried.entries), entry]
        if entry.ticks is None:
            title = carried.subject.title
            carried.review = f"{title} was marked with a rubric item that is no longer there."


def align(
    course: Course, gradebook: Gradebook, notebook: Notebook, cells: Sequence[NotebookNode]
) -> bool:
    """Bring the gradebook's cells in line with the master's, and return whether any changed.

    Cells are added, removed and given their new points. Marks on a removed cell go to the history.
    The caller holds the course's lock.
    """
    prepare(gradebook)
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
            db.execute(ADDED.insert().values(assignment=assignment, part=name))
        db.add(cell)
        for table in _KINDS[kind][1]:
            db.add_all([table(cell=cell, notebook_id=s.id) for s in notebook.submissions])
    db.commit()
    return bool(removed or repriced or added)


def added_parts(gradebook: Gradebook, assignment: str) -> set[str]:
    """Return the parts that an earlier release of the assignment did not have."""
    return set(gradebook.db.scalars(select(ADDED.c.part).filter_by(assignment=assignment)))


def _protect_marks(
    course: Course,
    gradebook: Gradebook,
    assignment: str,
    removed: list[BaseCell],
    maxima: dict[str, float],
) -> None:
    """Save what removing cells or changing their points would otherwise lose."""
    known = marked_versions(course, gradebook, assignment)
    grades = rows_by_student(gradebook, assignment, Grade)
    comments = rows_by_student(gradebook, assignment, Comment)
    for student, notebook in submitted_notebooks(gradebook, assignment).items():
        marked = known[student]
        for entry in _set_aside(removed, marked, grades[student], comments[student]):
            add_entry(gradebook, notebook.id, entry)
        for name in maxima.keys() & marked.parts.keys() & grades[student].keys():
            _note_new_maximum(marked.parts[name], grades[student][name], maxima[name])
        marked.save(gradebook, notebook.id)


def _set_aside(
    removed: list[BaseCell],
    marked: MarkedVersion,
    grades: dict[str, Grade],
    comments: dict[str, Comment],
) -> list[HistoryEntry]:
    """Return a history entry for each removed part with marks, and for each other lost comment."""
    lost = {c.name: comments.get(c.name) for c in removed if not isinstance(c, GradeCell)}
    work = []
    for cell in (cell for cell in removed if not isinstance(cell, SolutionCell)):
        was = marked.parts.pop(
            cell.name, MarkedPart(MarkedAnswer(cell.name, cell.max_score, files="?"))
        )
        comment = lost.pop(cell.name.removeprefix("test_"), None)
        work.append((cell.name, Marking.of(grades.get(cell.name), comment), was.subject))
    work += [
        (name, Marking.of(None, c), MarkedAnswer(name, 0, files="?")) for name, c in lost.items()
    ]
    return [
        HistoryEntry(name, HistoryEvent.REMOVED, marks, subject, 0)
        for name, marks, subject in work
        if marks
    ]


def _note_new_maximum(part: MarkedPart, grade: Grade, points: float) -> None:
    """Remember the marks that were given out of the old maximum.

    They are rescaled when the submission is next graded, and a marker may type another before then.
    """
    if points == part.subject.points:
        part.before_new_maximum = None
    elif part.before_new_maximum is None:
        part.before_new_maximum = [grade.manual_score, grade.extra_credit]
