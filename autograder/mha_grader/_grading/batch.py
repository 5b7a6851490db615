"""Grade a class. Submissions are judged on every core, and only this process stores results."""

import hashlib
import json
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self

from loky import cpu_count
from nbgrader.api import Gradebook, Student

import mha_core
from mha_core import InputError
from mha_grader._files import PACKAGE, write_atomically
from mha_grader._grading.autograded import CellJson, banner, marker_cells, notebook_bytes
from mha_grader._grading.copies import MarkerChoices, choose_work
from mha_grader._grading.doubts import id_doubts, own_ids, typed_id, withhold_unseen
from mha_grader._grading.reading import Unreadable
from mha_grader._grading.running import NotebookRun
from mha_grader._grading.work import Work
from mha_grader._grading.workers import results
from mha_grader._handback.feedback.folders import rewrite_pages
from mha_grader._model.conversion import ConverterSettings, file_mode
from mha_grader._model.course import Course
from mha_grader._model.deadlines import assign_penalties
from mha_grader._model.grade_writer import GradeWriter, added_parts
from mha_grader._model.gradebook import auto_score, stored_scores
from mha_grader._model.master import Master
from mha_grader._model.outcome import (
    NOT_STARTED,
    TIMESTAMP_FILE,
    Outcome,
    Status,
    folder_digest,
    own_files_digest,
)
from mha_grader._model.reasons import Kind, Reason
from mha_grader._model.record import CollectionRecord
from mha_grader._model.standing import Standing, each_standing
from mha_grader._model.times import read_stamp
from mha_grader._sandbox.interpreters import Interpreters, libraries_of
from mha_grader._sandbox.launcher import UNCONFINED_WARNING, Launcher, require_confinement
from mha_grader._sandbox.limits import Limits
from mha_grader._secret import course_secret

_KILLED = "its process ended early twice, perhaps for lack of memory"


@dataclass(frozen=True)
class GradedRow:
    """One student's line in the table that `autograde` prints at the end."""

    student: str
    status: Status
    points: float | None  # of the parts that have a check
    notes: list[str]
    has_remarks: bool
    skipped: bool

    @classmethod
    def of(cls, standing: Standing, skipped: bool) -> Self:
        scores = [score.score for score in standing.parts if not score.part.written]
        points = None if None in scores else sum(filter(None, scores))
        reasons = [] if standing.status is Status.UNMARKED else standing.reasons
        reasons = [NOT_STARTED] if standing.not_started else reasons
        notes = [*reasons, *standing.repairs, *standing.remarks]
        return cls(standing.id, standing.status, points, notes, bool(standing.remarks), skipped)


class Batch:
    """The grading of one assignment in one course."""

    def __init__(
        self, course: Course, assignment: str, loading: Interpreters | None = None
    ) -> None:
        """Check that the assignment can be graded.

        `loading` holds interpreters that were started early to save time. They can serve only one
        call of `grade`.
        """
        self._loading = loading
        course.require_ours(assignment, f"`nbgrader autograde {assignment}`")
        self._course, self._assignment = course, assignment
        self._conversion = ConverterSettings(course, "autograde", assignment)
        self.selected = self._conversion.selected
        self.master = Master.of(course, assignment)
        self.master.require_checks()
        self._limits = Limits.of(course.config)
        require_confinement(self._limits)  # before a hook runs, or anything is stored
        self._mode = file_mode(course, "autograde")

    def grade(
        self,
        students: list[str],
        *,
        warn: Callable[[str], object],
        force: bool = False,
        jobs: int | None = None,
        advance: Callable[[int], object] = int,
    ) -> list[GradedRow]:
        """Grade those of `students` whose grade is out of date, and return a row for every one."""
        course, assignment = self._course, self._assignment
        done: list[str] = []
        with ExitStack() as stack:
            # The hook runs last, so that it sees the penalties and can take the lock itself.
            stack.callback(self._conversion.run_hook, "post", done, warn)
            stack.enter_context(course.lock())
            with course.gradebook() as gradebook:
                writer = self._prepare(gradebook, students, warn)
                force = force or self._conversion.settings.force
                stored = {} if force else stored_scores(gradebook, assignment)
                due = [s for s in students if not self._is_current(s, stored.pop(s, None), writer)]
                advance(len(students) - len(due))
                self._conversion.run_hook("pre", due, warn)
                with closing(self._graded(due, jobs or cpu_count(), warn)) as graded:
                    for student, outcome, cells in graded:
                        self._store(writer, student, outcome, cells)
                        done.append(student)
                        advance(1)
                assign_penalties(course, gradebook, assignment)
            everyone: Iterable[Standing] = each_standing(course, self.master, at_once=50)
            if course.students_in("feedback", assignment):
                rewrite_pages(course, self.master, everyone := list(everyone))
            asked, regraded = set(students), set(done)
            return [
                GradedRow.of(s, skipped=s.id not in regraded) for s in everyone if s.id in asked
            ]

    def _prepare(
        self, gradebook: Gradebook, students: list[str], warn: Callable[[str], object]
    ) -> GradeWriter:
        if not self._conversion.settings.create_student:
            _require_on_roster(gradebook, students)
        writer = GradeWriter(self._course, gradebook, self.master)
        if writer.cells_changed:
            warn(
                "The master's questions or points have changed, there or in course.toml, and the "
                "gradebook now follows. Marks for a question that is gone come back if it does. "
                f"To update the release too, run `nbgrader generate_assignment {self._assignment} "
                "--force`."
            )
        self._choices = MarkerChoices(self._course, self._assignment)
        self._added = added_parts(gradebook, self._assignment)
        self._secret = course_secret(self._course.root, warn)
        self._digests = {"master": self.master.digest, "grader": self._grader_digest()}
        self._id_doubts: dict[str, list[Reason]] = {}
        if self.master.session.course:
            known = own_ids(gradebook, CollectionRecord.read(self._course, self._assignment))
            self._id_doubts = id_doubts(dict(self._typed_ids()), known)
        return writer

    def _typed_ids(self) -> Iterator[tuple[str, str]]:
        """Yield each student of the class with the id that their notebook gives.

        The whole class is read, because two submissions may share an id. A blank notebook needs no
        id, and is left out.
        """
        for student in self._course.students_in("submitted", self._assignment):
            with suppress(Unreadable):
                work = self._work(student)
                if work.answers:
                    yield student, typed_id(work)

    def _is_current(
        self, student: str, scores: dict[str, float | None] | None, writer: GradeWriter
    ) -> bool:
        outcome = Outcome.read(self._notebook(student)) if scores else None
        return (
            outcome is not None
            and outcome.digests == self._digests_for(student)
            and writer.marked_versions[student].is_of(outcome, self.master, scores)
        )

    def _graded(
        self, students: list[str], jobs: int, warn: Callable[[str], object]
    ) -> Generator[tuple[str, Outcome, list[CellJson]], None, None]:
        if not students:
            return
        with Launcher(self._limits, self._secrets(), self._loading) as launcher:
            if not self._limits.confine:
                warn(UNCONFINED_WARNING)
            launcher.load(libraries_of(self.master.released))
            yield from results(
                partial(self._grade_one, launcher=launcher),
                students,
                jobs,
                may_fork=self._limits.confine,
                if_killed=partial(self._failed, cause=_KILLED),
                warn=warn,
            )

    def _grade_one(self, student: str, launcher: Launcher) -> tuple[str, Outcome, list[CellJson]]:
        for _ in range(2):
            try:
                return student, *self._outcome_and_cells(student, launcher)
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
        return self._failed(student, cause)

    def _failed(self, student: str, cause: str) -> tuple[str, Outcome, list[CellJson]]:
        """Return an outcome that asks a person, since our own fault must not cost points."""
        fault = f"The grader failed on this submission ({cause})."
        outcome = Outcome(
            problems=[Reason(Kind.GRADER_FAILED, f"{fault} Grade it again, or mark it by hand.")]
        )
        outcome.digests = self._digests_for(student) | {"grader": ""}
        return student, outcome, marker_cells(self.master, outcome, None, {}, with_rubric=False)

    def _outcome_and_cells(
        self, student: str, launcher: Launcher
    ) -> tuple[Outcome, list[CellJson]]:
        digests, with_rubric = self._digests_for(student), self._course.has_safe_feedback
        try:
            work = self._work(student)
        except Unreadable as reason:
            outcome = Outcome(unreadable=str(reason), digests=digests)
            return outcome, marker_cells(self.master, outcome, None, {}, with_rubric)
        was_chosen = "numbers" in digests
        numbers_of = student if was_chosen else typed_id(work) or student
        run = NotebookRun(work, launcher, self._secret, numbers_of)
        outcome = replace(run.outcome(), digests=digests)
        for doubt in [] if was_chosen else self._id_doubts.get(student, []):
            if doubt.kind is Kind.OTHER_ID:
                doubt = replace(doubt, text=doubt.text + self._compared(student, outcome, launcher))
            outcome.problems.append(doubt)
        withhold_unseen(outcome, work, self._added)
        return outcome, marker_cells(self.master, outcome, work, run.cell_runs, with_rubric)

    def _compared(self, student: str, as_typed: Outcome, launcher: Launcher) -> str:
        """Say what the work earns with each id, so that the marker knows which one was meant."""
        as_sender = NotebookRun(self._work(student), launcher, self._secret, student).outcome()
        typed, own = (
            sum(auto_score(part, outcome) or 0 for part in self.master.parts)
            for outcome in (as_typed, as_sender)
        )
        return (
            f" The checks give it {round(typed, 2):g} points with that id's numbers, and "
            f"{round(own, 2):g} with the sender's."
        )

    def _store(
        self, writer: GradeWriter, student: str, outcome: Outcome, cells: list[CellJson]
    ) -> None:
        """Write the marker's notebook and the scores.

        If the run is killed between the two, the next run sees that they disagree and grades again.
        """
        notebook = self._notebook(student)
        timestamp = self._copy_timestamp(student, outcome)
        files = own_files_digest(self._folder(student))
        with writer.writing(student, timestamp, outcome, files) as (marked, history):
            cells = [*banner(outcome, marked, history), *cells]
            write_atomically(notebook, notebook_bytes(self.master, cells, outcome), self._mode)

    def _copy_timestamp(self, student: str, outcome: Outcome) -> datetime | None:
        """Copy the hand-in time into autograded/, and return it.

        nbgrader compares the copy with the original to see what is up to date.
        """
        copy = self._notebook(student).with_name(TIMESTAMP_FILE)
        original = self._folder(student) / TIMESTAMP_FILE
        stamp = original.read_bytes() if original.is_file() else None
        if stamp is not None and (timestamp := read_stamp(stamp)):
            write_atomically(copy, stamp, self._mode)
            return timestamp.replace(tzinfo=None)
        if stamp is not None:
            reason = f"{TIMESTAMP_FILE} holds no clear time, such as 2026-03-01 14:05:00 UTC."
            outcome.problems.append(Reason(Kind.UNCLEAR_TIME, reason))
        copy.unlink(missing_ok=True)
        return None

    def _work(self, student: str) -> Work:
        folder = self._folder(student)
        return choose_work(folder, self.master, self._limits, self._choices.of(folder))

    def _folder(self, student: str) -> Path:
        return self._course.folder("submitted", self._assignment, student)

    def _notebook(self, student: str) -> Path:
        return self._course.notebook("autograded", self._assignment, student)

    def _digests_for(self, student: str) -> dict[str, str]:
        folder = self._folder(student)
        digests = self._digests | {"submission": folder_digest(folder)}
        digests |= {"copy": name} if (name := self._choices.of(folder)) else {}
        if self._choices.takes_own_numbers(student, folder):
            return digests | {"numbers": student}
        # A classmate's submission or a new roster can raise this doubt, or settle it.
        doubts = " ".join(reason.text for reason in self._id_doubts.get(student, []))
        return digests | ({"id": doubts} if doubts else {})

    def _grader_digest(self) -> str:
        """Return a digest of the code, limits and secret, since each can change a score."""
        code = [folder_digest(p, "*.py") for p in (PACKAGE, Path(mha_core.__file__).parent)]
        settings = json.dumps([code, self._limits.as_dict()], sort_keys=True)
        return hashlib.sha256(self._secret + settings.encode()).hexdigest()

    def _secrets(self) -> list[Path]:
        exchange = self._course.config.Exchange.get("root", self._course.root)
        return [self._course.root, Path(exchange)]


def _require_on_roster(gradebook: Gradebook, students: list[str]) -> None:
    if unknown := set(students) - {student for (student,) in gradebook.db.query(Student.id)}:
        raise InputError(
            f"These students are not in the gradebook: {', '.join(sorted(unknown))}. "
            "Add them, or set c.Autograde.create_student = True."
        )
