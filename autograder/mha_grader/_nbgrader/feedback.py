"""Make `nbgrader generate_feedback` and Formgrader's buttons write our pages.

Left to itself, nbgrader would keep a page from before a regrade, and copy the files in
autograded/ beside it. So this exporter, which is built before any of that, writes the pages of
our assignments and takes them off the converter's list. The others get nbgrader's own pages.
"""

from functools import cached_property
from pathlib import Path
from typing import Any, cast

from nbconvert.exporters import Exporter, HTMLExporter
from nbgrader.converters import NbGraderException

from mha_core import InputError
from mha_grader._handback.feedback.writing import warnings, write_feedback
from mha_grader._handback.pages.text import counted
from mha_grader._model.course import Course
from mha_grader._model.outcome import Outcome


class FeedbackExporter(Exporter):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(file_extension=".html", **kwargs)
        self._converter = cast(Any, self.parent)
        course = Course(self._converter.coursedir, self.config)
        for assignment in filter(course.is_ours, course.assignments()):
            try:
                self._take_over(course, assignment)
            except InputError as error:
                self._converter.log.error("%s", error)
                raise NbGraderException(str(error)) from None

    def _take_over(self, course: Course, assignment: str) -> None:
        converter = self._converter
        owners = {
            course.folder("autograded", assignment, student): student
            for student in course.students_in("autograded", assignment)
        }
        selected = [folder for folder in converter.assignments if Path(folder) in owners]
        if not selected:
            return
        students = {owners[Path(folder)] for folder in selected}
        students -= set(course.coursedir.student_id_exclude.split(","))
        converter.notebooks = [n for folder in selected for n in converter.assignments.pop(folder)]
        converter.run_pre_convert_hook()
        with course.lock():
            written = write_feedback(course, assignment, only=students)
        converter.run_post_convert_hook()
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
        """What nbgrader would have built, had we not taken its place."""
        exporter = HTMLExporter(parent=self._converter, config=self._converter.config)
        for preprocessor in self._converter.preprocessors:
            exporter.register_preprocessor(preprocessor)
        return exporter
