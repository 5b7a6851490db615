"""An nbgrader course folder: its configuration, paths, gradebook and lock."""

import glob
import logging
import os
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout
from jupyter_core.paths import jupyter_config_path
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import DatabaseError
from traitlets.config import Config, PyFileConfigLoader

from mha_core import InputError

CONFIG_FILE = "nbgrader_config.py"
Step = Literal["source", "release", "submitted", "autograded", "feedback"]

# nbgrader's own classes take a logger; what they would say, our commands say better.
QUIET = logging.Logger("mha_grader.quiet", logging.CRITICAL)


class Course:
    def __init__(self, coursedir: CourseDirectory, config: Config) -> None:
        self.coursedir, self.config = coursedir, config
        self.root = Path(coursedir.root).resolve()

    @classmethod
    def open(cls, folder: Path = Path()) -> Self:
        """The course whose nbgrader_config.py is in `folder`."""
        folder = folder.resolve()
        if not (folder / CONFIG_FILE).is_file():
            raise InputError(
                f"{folder} is not a course folder: it has no {CONFIG_FILE}. "
                "Change to the course folder, or make one with `mha-grade init DIR`."
            )
        config = _load_config([*map(Path, reversed(jupyter_config_path())), folder])
        config.CourseDirectory.root = str(folder / config.CourseDirectory.get("root", ""))
        return cls(CourseDirectory(config=config), config)

    def folder(self, step: Step, assignment: str, student: str = ".") -> Path:
        directory = getattr(self.coursedir, f"{step}_directory")
        return Path(self.coursedir.format_path(directory, student, assignment))

    def notebook(self, step: Step, assignment: str, student: str = ".") -> Path:
        return self.folder(step, assignment, student) / f"{assignment}.ipynb"

    def assignments(self) -> list[str]:
        return self._matches(self.folder("source", "\0"))

    def require_assignment(self, assignment: str) -> None:
        if not self.notebook("source", assignment).is_file():
            known = ", ".join(self.assignments()) or "none"
            raise InputError(
                f"This course has no assignment {assignment!r} with a notebook of that name in "
                f"source/. Its assignments are: {known}."
            )

    def is_ours(self, assignment: str) -> bool:
        """Whether its master calls our checks. Other assignments are left to stock nbgrader."""
        master = self.notebook("source", assignment)
        return master.is_file() and b"mha_grader" in master.read_bytes()

    @property
    def has_safe_feedback(self) -> bool:
        """False where nbgrader's stock pages would show students the autograded notebook."""
        return "mha_grader." in str(self.config.GenerateFeedback.get("exporter_class", ""))

    def students_in(self, step: Step, assignment: str) -> list[str]:
        return self._matches(self.folder(step, assignment, "\0"))

    @staticmethod
    def _matches(template: Path) -> list[str]:
        """The names that, in place of the NUL in `template`, give an existing folder."""
        before, after = str(template).split("\0")
        found = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
        return sorted(p[len(before) : len(p) - len(after)] for p in found if Path(p).is_dir())

    @contextmanager
    def gradebook(self) -> Iterator[Gradebook]:
        put_scripts_on_path()
        try:
            with Gradebook(self.coursedir.db_url, self.coursedir.course_id) as gradebook:
                yield gradebook
        except DatabaseError as error:
            raise InputError(
                f"The gradebook cannot be used: {error.orig}. If another program is writing to "
                "it, run this again; if it is damaged, restore gradebook.db from a backup."
            ) from None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other runs out. The system frees the lock when its holder dies."""
        lock = FileLock(self.root / ".mha_lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                "Another run is working on this course. Wait for it to end, then run this again."
            ) from None
        try:
            yield
        finally:
            lock.release()


def put_scripts_on_path() -> None:
    """nbgrader runs `alembic` by name, which an environment that is not activated lacks."""
    path = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join([*(f for f in _script_folders() if f not in path), *path])


@cache
def _script_folders() -> list[str]:
    """This environment's, and alembic's own if it was installed for the user or the system."""
    scripts = (f for f in metadata.files("alembic") or () if f.name in ("alembic", "alembic.exe"))
    return [
        sysconfig.get_path("scripts"),
        *(str(Path(f.locate()).resolve().parent) for f in scripts),
    ]


def _load_config(folders: list[Path]) -> Config:
    config = Config()
    for path in (folder / CONFIG_FILE for folder in folders):
        if path.is_file():
            try:
                config.merge(PyFileConfigLoader(str(path)).load_config())
            except Exception as error:
                raise InputError(f"{path} cannot be run: {error}. Correct that file.") from None
    return config
