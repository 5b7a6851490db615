"""Send `nbgrader generate_assignment` and Formgrader's button through our release pipeline."""

from pathlib import Path
from typing import Any, cast

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.converters import NbGraderException
from nbgrader.preprocessors import SaveCells

from mha_core import InputError
from mha_grader._model.master import Master
from mha_grader._nbgrader.cells import SaveChangedCells
from mha_grader._release.pipeline import release_and_save


class ReleaseExporter(NotebookExporter):
    def __init__(self, **kwargs: Any) -> None:
        self._converter = cast(Any, kwargs["parent"])
        super().__init__(**kwargs)
        stock = SaveCells, "nbgrader.preprocessors.SaveCells"
        self._converter.preprocessors = [
            SaveChangedCells if step in stock else step for step in self._converter.preprocessors
        ]
        # nbgrader deletes the last release before it converts, so a fault must be found now.
        for notebooks in self._converter.assignments.values():
            for path in map(Path, notebooks):
                if b"mha_grader" in path.read_bytes():
                    self._require_sound(path)

    def _require_sound(self, path: Path) -> None:
        try:
            master = Master(path, self.config, record=True)
            for answer, remedy in master.misstated_sizes().items():
                if master.session.sizes:
                    raise InputError(f"{path} was not released. {answer}: {remedy}")
                self._converter.log.warning("%s: %s", answer, remedy)
        except InputError as error:
            self._converter.log.error("%s", error)
            raise NbGraderException(str(error)) from None

    def register_preprocessor(self, preprocessor: Any, enabled: bool = False) -> Any:
        """Pass over the converter's preprocessors, which the pipeline runs."""
        if preprocessor not in self._converter.preprocessors:
            return super().register_preprocessor(preprocessor, enabled)
        return None

    def from_notebook_node(self, nb: NotebookNode, resources: Any = None, **kwargs: Any) -> Any:
        made = release_and_save(nb, self._converter, resources)
        coursedir, assignment = self._converter.coursedir, resources["nbgrader"]["assignment"]
        folder = Path(coursedir.format_path(coursedir.release_directory, ".", assignment))
        if any("mha_grader" in source for source in made.sources):
            for file in [path for path in folder.rglob("*") if path.is_file()]:
                if file.suffix != ".ipynb" and made.withholds(file.relative_to(folder).as_posix()):
                    file.unlink()
        return super().from_notebook_node(made.notebook, resources, **kwargs)
