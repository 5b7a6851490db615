"""Send nbgrader's generate_assignment, autograde and generate_feedback through this grader.

This covers Formgrader's buttons too. Each plugin is an exporter, because that is the one extension
point that nbgrader builds before it reads, copies or deletes any file.
"""

from functools import cached_property
from pathlib import Path
from typing import Any, cast

from nbconvert.exporters import Exporter, HTMLExporter, NotebookExporter
from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.api import Gradebook, MissingEntry, Notebook, SourceCell
from nbgrader.converters import Autograde, NbGraderException
from nbgrader.preprocessors import SaveCells

from mha_core import InputError
from mha_core._interface.course import read_without_outputs
from mha_grader._bundle.handout import as_bytes, attachments, gate_of
from mha_grader._grading.batch import Batch, GradedRow
from mha_grader._grading.verifying import require_sound
from mha_grader._handback.feedback.folders import warnings, write_feedback
from mha_grader._handback.pages.display import counted
from mha_grader._model.conversion import selects
from mha_grader._model.course import Course
from mha_grader._model.grade_writer import align
from mha_grader._model.master import Master
from mha_grader._model.outcome import Outcome, Status
from mha_grader._nbgrader.plugin import course_of, refusing
from mha_grader._release.pipeline import release_and_save


class ReleaseExporter(NotebookExporter):
    """Makes a release with our pipeline, and passes it through the gate."""

    def __init__(self, **kwargs: Any) -> None:
        self._converter = cast(Any, kwargs["parent"])
        super().__init__(**kwargs)
        stock = SaveCells, "nbgrader.preprocessors.SaveCells"
        self._converter.preprocessors = [
            SaveChangedCells if step in stock else step for step in self._converter.preprocessors
        ]
        # nbgrader deletes the last release before it converts, so a fault must be found now.
        with refusing(self._converter, NbGraderException):
            self._course = course_of(self._converter, self._converter.coursedir)
            self._gate = gate_of(self._course)
            self._kept: dict[str, dict[str, str]] = {}
            for notebooks in self._converter.assignments.values():
                name = self._assignment_of(notebooks[0])
                self._kept[name] = self._check(name, list(map(Path, notebooks)))

    def _assignment_of(self, notebook: str) -> str:
        resources = self._converter.init_single_notebook_resources(notebook)
        return str(resources["nbgrader"]["assignment"])

    def _check(self, name: str, notebooks: list[Path]) -> dict[str, str]:
        """Refuse an assignment that is unfit to go out, and return the files that stay at home."""
        course, master = self._course, None
        for path in notebooks:
            if b"mha_grader" in path.read_bytes():
                made = self._sound_master(path)
                self._gate.require_clean({f"The release of {path}": as_bytes(made.released)})
                master = made if path.stem == name else master
            elif not self._gate.is_master(path):
                self._gate.require_clean({str(path): as_bytes(read_without_outputs(path))})
        if course.is_ours(name) and not master:  # --notebook chose another one
            master = Master.of(course, name)
        return attachments(course, name, master, self._gate).kept

    def _sound_master(self, path: Path) -> Master:
        master = Master(path, self._course.config, record=True)
        for answer, remedy in master.misstated_sizes().items():
            if master.session.sizes:
                raise InputError(f"{path} was not released. {answer}: {remedy}")
            self._converter.log.warning("%s: %s", answer, remedy)
        return master

    def register_preprocessor(self, preprocessor: Any, enabled: bool = False) -> Any:
        """Pass over the converter's preprocessors, which the pipeline runs."""
        if preprocessor not in self._converter.preprocessors:
            return super().register_preprocessor(preprocessor, enabled)
        return None

    def from_notebook_node(self, nb: NotebookNode, resources: Any = None, **kwargs: Any) -> Any:
        made = release_and_save(nb, self._converter, resources)
        names = resources["nbgrader"]
        self._gate.require_clean({f"The release of {names['notebook']}": as_bytes(made.notebook)})
        # nbgrader has just copied every file beside the notebooks.
        release = self._course.folder("release", names["assignment"])
        for name, why in self._kept.pop(names["assignment"], {}).items():
            (release / name).unlink(missing_ok=True)
            self._converter.log.warning("%s was left out of the release, since %s.", name, why)
        return super().from_notebook_node(made.notebook, resources, **kwargs)


class SaveChangedCells(SaveCells):  # type: ignore[misc]
    """Lets `nbgrader generate_assignment` add and remove questions after grading has begun."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> Any:
        course = Course(self.parent.coursedir, self.config)
        assignment, name = resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]
        if name == assignment and course.is_ours(assignment):
            _make_room(course, assignment, nb.cells)
        return super().preprocess(nb, resources)


def _make_room(course: Course, assignment: str, cells: list[NotebookNode]) -> None:
    """Leave the gradebook with the very cells that SaveCells is about to save."""
    # Wait for the lock. nbgrader has already removed the release, so refusing would lose it.
    with course.lock(wait=True), course.gradebook() as gradebook:
        try:
            notebook = gradebook.find_notebook(assignment, assignment)
        except MissingEntry:
            return
        align(course, gradebook, notebook, cells)
        _align_sources(gradebook, notebook, cells)


def _align_sources(gradebook: Gradebook, notebook: Notebook, cells: list[NotebookNode]) -> None:
    kinds = utils.is_grade, utils.is_solution, utils.is_locked, utils.is_task
    wanted = {c.metadata.nbgrader.grade_id: c for c in cells if any(kind(c) for kind in kinds)}
    known = {cell.name: cell for cell in notebook.source_cells}
    for name in known.keys() - wanted:
        gradebook.db.delete(known[name])
    for name in wanted.keys() - known:
        gradebook.db.add(SourceCell(name=name, notebook=notebook, cell_type=wanted[name].cell_type))
    gradebook.db.commit()


class AutogradeExporter(NotebookExporter):
    """Grades our assignments, and takes them off the converter's list.

    nbgrader parses each file before any preprocessor runs, which is too late to repair a renamed or
    damaged notebook.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._converter = converter = cast(Autograde, self.parent)
        with refusing(converter, NbGraderException):
            course = course_of(converter, converter.coursedir)
            # Formgrader sets these on the converter, and not in the configuration.
            course.config.Autograde.force = converter.force
            course.config.Autograde.create_student = converter.create_student
            for assignment in filter(course.is_ours, course.assignments()):
                if selects(course.coursedir.assignment_id, assignment):
                    self._grade(course, assignment)

    def _grade(self, course: Course, assignment: str) -> None:
        converter, submitted = self._converter, course.students_in("submitted", assignment)
        require_sound(course, assignment, f"mha-grade autograde {assignment}")
        batch = Batch(course, assignment)
        for row in batch.grade(batch.selected(submitted), warn=converter.log.warning):
            self._log_row(row)
        ours = {course.folder("submitted", assignment, student) for student in submitted}
        converter.assignments = {
            folder: files
            for folder, files in converter.assignments.items()
            if Path(folder) not in ours
        }

    def _log_row(self, row: GradedRow) -> None:
        log = self._converter.log
        say = log.warning if row.status in (Status.NEEDS_PERSON, Status.UNREADABLE) else log.info
        points = "no score" if row.points is None else f"{row.points:g} automatic points"
        unchanged = " (unchanged)" if row.skipped else ""
        say("%s: %s, %s%s. %s", row.student, row.status, points, unchanged, " ".join(row.notes))


class FeedbackExporter(Exporter):
    """Writes the pages of our assignments, and takes them off the converter's list.

    Left to itself, nbgrader would keep a page from before a regrade, and copy the files in
    autograded/ beside it. Other assignments get nbgrader's own pages.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(file_extension=".html", **kwargs)
        self._converter = cast(Any, self.parent)
        with refusing(self._converter, NbGraderException):
            course = course_of(self._converter, self._converter.coursedir)
            for assignment in filter(course.is_ours, course.assignments()):
                self._take_over(course, assignment)

    def _take_over(self, course: Course, assignment: str) -> None:
        converter, graded = self._converter, course.students_in("autograded", assignment)
        ours = {course.folder("autograded", assignment, student) for student in graded}
        selected = [folder for folder in converter.assignments if Path(folder) in ours]
        if not selected:
            return
        for folder in selected:
            del converter.assignments[folder]
        written = write_feedback(course, assignment, converter.log.warning)
        if written.ungraded and not written.pages:
            raise InputError(" ".join(warnings(written, assignment)))
        converter.log.info("Wrote %s for %s.", counted(len(written.pages), "page"), assignment)
        for line in warnings(written, assignment):
            converter.log.warning("%s", line)

    def from_filename(self, filename: str, *args: Any, **kwargs: Any) -> Any:
        if Outcome.read(Path(filename)):
            raise InputError(
                "This notebook holds the marking rubric, and its master is no longer in source/. "
                "Put the master back, then generate the feedback again."
            )
        return self._stock.from_filename(filename, *args, **kwargs)

    @cached_property
    def _stock(self) -> HTMLExporter:
        """The exporter that nbgrader would have built, had this one not taken its place."""
        exporter = HTMLExporter(parent=self._converter, config=self._converter.config)
        for preprocessor in self._converter.preprocessors:
            exporter.register_preprocessor(preprocessor)
        return exporter
