"""An nbgrader course folder: its configuration, plan, paths, gradebook and lock."""

import glob
import os
import stat
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError, DatabaseError
from traitlets import TraitError
from traitlets.config import Config

from mha_core import InputError
from mha_grader._model.configuration import CONFIG_FILE as CONFIG_FILE
from mha_grader._model.configuration import gradebook_url, load_config, shared_config, translated
from mha_grader._model.due_dates import copy_due_dates
from mha_grader._release.plan import PLAN_FILE, read_plan
from mha_grader._secret import SECRET_FILE

_LOCK_FILE = ".mha_lock"
Step = Literal["source", "release", "submitted", "autograded", "feedback"]


class Course:
    def __init__(self, coursedir: CourseDirectory, config: Config) -> None:
        self.coursedir, self.config = coursedir, translated(config)
        self.config.CourseDirectory.root = coursedir.root
        self.root = Path(coursedir.root).resolve()
        self._db_url = gradebook_url(coursedir.db_url, Path(coursedir.root))
        self.plan = read_plan(self.root)
        self._follow_plan()

    def _follow_plan(self) -> None:
        """Refuse a plan that does not fit this course, and take the time zone from it."""
        self.plan.require_assignments(present := self.assignments())
        for name in present:
            if self.plan.of(name).leave_out and not self.is_ours(name):
                problem = f"nbgrader grades {name} by itself, so delete its questions by hand."
                raise self.plan.mistake(problem, "assignments", name, "leave_out")
        if zone := self.plan.timezone:
            if (other := self.config.Collect.get("timezone") or zone) != zone:
                raise self.plan.mistake(
                    f"{CONFIG_FILE} sets c.Collect.timezone to {other!r}. Remove that line, and "
                    "keep the right zone here.",
                    "timezone",
                )
            self.config.Collect.timezone = zone

    @classmethod
    def open(cls, folder: Path = Path()) -> Self:
        """Open the course that nbgrader would work on, if it were run in `folder`."""
        folder = folder.resolve()
        config = shared_config()
        config.merge(load_config([folder]))
        root = folder / config.CourseDirectory.get("root", "")
        if not any((place / CONFIG_FILE).is_file() for place in (folder, root)):
            raise InputError(
                f"{folder} is not a course folder: it has no {CONFIG_FILE}. "
                "Change to the course folder, or make one with `mha-grade init DIR`."
            )
        if root.resolve() != folder:
            config.merge(load_config([root]))
        config.CourseDirectory.root = os.path.normpath(root)
        try:
            return cls(CourseDirectory(config=config), config)
        except TraitError as error:
            raise InputError(f"{error} Correct it in {CONFIG_FILE}.") from None

    def folder(self, step: Step, assignment: str, student: str = ".") -> Path:
        directory = getattr(self.coursedir, f"{step}_directory")
        return Path(self.coursedir.format_path(directory, student, assignment))

    def notebook(self, step: Step, assignment: str, student: str = ".") -> Path:
        return self.folder(step, assignment, student) / f"{assignment}.ipynb"

    def assignments(self) -> list[str]:
        return self._matches(self.folder("source", "\0"))

    def planned_assignments(self) -> list[str]:
        """Return the assignments that the plan names, or else those that use our checks."""
        if self.plan.assignments is None:
            return list(filter(self.is_ours, self.assignments()))
        for name in self.plan.assignments.keys() - self.assignments():
            problem = f"{name} is not in source/. Run `mha-grade add {name}`, or remove it here."
            raise self.plan.mistake(problem, "assignments", name)
        return list(self.plan.assignments)

    def require_ours(self, assignment: str, instead: str) -> None:
        """Refuse an assignment that stock nbgrader grades. `instead` is what to use for it."""
        if assignment in self.assignments() and not self.is_ours(assignment):
            raise InputError(
                f"nbgrader grades {assignment} by itself, since source/ has no {assignment}.ipynb "
                f"that calls our checks. Use {instead}."
            )
        self.require_assignment(assignment)

    def require_assignment(self, assignment: str) -> None:
        if not self.notebook("source", assignment).is_file():
            known = ", ".join(self.assignments()) or "none"
            raise InputError(
                f"This course has no assignment {assignment!r} with a notebook of that name in "
                f"source/. Its assignments are: {known}."
            )

    def is_ours(self, assignment: str) -> bool:
        """Return whether the master calls our checks. nbgrader grades the others by itself."""
        master = self.notebook("source", assignment)
        return master.is_file() and b"mha_grader" in master.read_bytes()

    @property
    def has_safe_feedback(self) -> bool:
        """Whether feedback is ours. nbgrader's own pages would show students the rubrics."""
        return "mha_grader." in str(self.config.GenerateFeedback.get("exporter_class", ""))

    def students_in(self, step: Step, assignment: str) -> list[str]:
        return self._matches(self.folder(step, assignment, "\0"))

    @staticmethod
    def _matches(template: Path) -> list[str]:
        """Return the names that give an existing folder in place of the NUL in `template`."""
        before, after = str(template).split("\0")
        found = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
        return sorted(p[len(before) : len(p) - len(after)] for p in found if Path(p).is_dir())

    @property
    def gradebook_file(self) -> Path | None:
        """The path of the gradebook, or None if it is on a database server."""
        url = make_url(self._db_url)
        return Path(url.database) if url.get_backend_name() == "sqlite" and url.database else None

    @contextmanager
    def gradebook(self, *, follow_plan: bool = True) -> Iterator[Gradebook]:
        """Open the gradebook and, with `follow_plan`, copy the plan's due dates into it."""
        put_scripts_on_path()
        try:
            with self._connect() as gradebook:
                if follow_plan and (self.root / PLAN_FILE).is_file():
                    copy_due_dates(self.plan, gradebook)
                yield gradebook
        except DatabaseError as error:
            raise InputError(
                f"The gradebook cannot be used: {error.orig}. If another program is writing to "
                "it, run this again; if it is damaged, restore gradebook.db from a backup."
            ) from None

    def share_due_dates(self) -> None:
        """Bring the gradebook's due dates up to date, for code that opens it by itself."""
        if (self.root / PLAN_FILE).is_file():
            with self.gradebook():
                pass

    def _connect(self) -> Gradebook:
        try:
            return Gradebook(self._db_url, self.coursedir.course_id)
        except ImportError as error:
            raise InputError(
                f"c.CourseDirectory.db_url needs a database driver that is not installed: {error}. "
                "Install it beside mha-grade, or remove that setting to use gradebook.db."
            ) from None
        except (ArgumentError, ValueError) as error:
            raise InputError(
                f"c.CourseDirectory.db_url is not the address of a database: {error}. "
                "Write it as sqlite:///PATH or postgresql://USER@HOST/NAME."
            ) from None

    def sharing(self) -> AbstractContextManager[None]:
        """Return a context in which new files are open to the group, if `groupshared` is set."""
        return _writing_for_the_group() if self.coursedir.groupshared else nullcontext()

    @contextmanager
    def lock(self, *, wait: bool = False) -> Iterator[None]:
        """Keep other runs out while this one writes. The system frees a dead holder's lock."""
        shared = self.coursedir.groupshared
        with self.sharing():
            lock = FileLock(self.root / _LOCK_FILE, mode=0o664 if shared else 0o644)
            try:
                lock.acquire(timeout=-1 if wait else 0)
            except Timeout:
                raise InputError(
                    "Another run is working on this course. "
                    "Wait for it to end, then run this again."
                ) from None
            try:
                yield
            finally:
                _share(self._what_markers_change() if shared else [])
                lock.release()

    def _what_markers_change(self) -> Iterator[Path]:
        """Yield the paths that the group must be able to change, and that a umask can miss.

        It misses older files, the folders' group bit, and the mode that SQLite sets itself.
        """
        if self.gradebook_file:
            yield self.gradebook_file
        yield from (self.root / name for name in (_LOCK_FILE, SECRET_FILE, "reports", "collected"))
        yield from self.root.glob("collected/**/*")
        steps: tuple[Step, ...] = "submitted", "autograded", "feedback"
        for step, assignment in product(steps, self.assignments()):
            for student in self.students_in(step, assignment):
                folder = self.folder(step, assignment, student)
                above = folder.parents
                yield from (folder, *(p for p in above if Path(self.coursedir.root) in p.parents))


def put_scripts_on_path() -> None:
    """Add the environment's scripts to PATH.

    nbgrader runs `alembic` by name, which fails if the environment was not activated.
    """
    path = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join([*(f for f in _script_folders() if f not in path), *path])


@cache
def _script_folders() -> list[str]:
    """Return this environment's folder of scripts, and the one that alembic was installed in."""
    scripts = (f for f in metadata.files("alembic") or () if f.name in ("alembic", "alembic.exe"))
    return [
        sysconfig.get_path("scripts"),
        *(str(Path(f.locate()).resolve().parent) for f in scripts),
    ]


@contextmanager
def _writing_for_the_group() -> Iterator[None]:
    before = os.umask(0o077)
    os.umask(before & ~stat.S_IRWXG)
    try:
        yield
    finally:
        os.umask(before)


def _share(paths: Iterable[Path]) -> None:
    """Open files and folders to the group, passing over those that another marker owns."""
    for path in paths:
        with suppress(OSError):
            mode = path.lstat().st_mode
            wanted = mode | (0o2770 if stat.S_ISDIR(mode) else 0o660)
            if wanted != mode and not stat.S_ISLNK(mode):
                path.chmod(stat.S_IMODE(wanted))
