"""`mha-grade init` and `add`: an ordinary nbgrader course, its plan, and the assignments in it."""

import json
import logging
import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import get_args

import nbformat
from nbgrader.converters import GenerateAssignment
from nbgrader.utils import capture_log
from sqlalchemy import make_url
from traitlets.config import Config

from mha_core import InputError
from mha_grader._bundle.handout import as_bytes
from mha_grader._bundle.outdated import out_of_date
from mha_grader._files import ASSIGNMENTS, MASTERS, write_atomically
from mha_grader._model.configuration import gradebook_url, load_config, shared_config
from mha_grader._model.course import CONFIG_FILE, Course, Step, put_scripts_on_path
from mha_grader._model.gradebook import prepare
from mha_grader._model.rubric import stored_rubrics
from mha_grader._release.personal_master import personal_master, reseeded
from mha_grader._release.plan import PLAN_FILE
from mha_grader._secret import course_secret

_LOG = logging.Logger("mha_grader.init", logging.ERROR)
# Each ready plan's lessons, and its assignments with the questions that it leaves out.
_READY_PLANS: dict[str, tuple[list[int | str] | None, dict[str, list[str]]]] = {
    "hour": (["in_20_minutes"], {"selftest": ["b", "c", "d"]}),
    "week": (["in_20_minutes", 1, 2, 3, 4, 5, 6], {"implement": [], "selftest": []}),
    "full": (None, {name: [] for name in ASSIGNMENTS}),
}
_DUE_LINE = re.compile(r"(?m)^[ \t]*([\w.\"-]+\.)?due[ \t]*=.*")
_NOT_COPIED = shutil.ignore_patterns(".ipynb_checkpoints", "__pycache__")


def init_course(folder: Path, personal: bool = False, plan: str = "full") -> Course:
    """Make a course with one of the ready plans."""
    secret = _make_folder(folder)
    shutil.copyfile(Path(__file__).with_name("nbgrader_config.template"), folder / CONFIG_FILE)
    lessons, assignments = _READY_PLANS[plan]
    line = (
        f"lessons = {json.dumps(lessons)}" if lessons else '# lessons = ["in_20_minutes", 1, 2, 3]'
    )
    text = Path(__file__).with_name("course.template").read_text("utf-8").format(lessons=line)
    text += "".join(_plan_of(name, leave_out) for name, leave_out in assignments.items())
    (folder / PLAN_FILE).write_text(text, encoding="utf-8")
    for assignment in assignments:
        content = MASTERS[assignment].read_bytes()
        if personal and assignment == "selftest":
            notebook = personal_master(nbformat.reads(content.decode(), as_version=4), secret)
            content = as_bytes(notebook)
        _install(Course.open(folder), assignment, content, f"delete {folder}, and run this again")
    return Course.open(folder)


def next_course(folder: Path, old: Course) -> list[str]:
    """Make next year's course from `old`, which is only read, and return notes on what differs."""
    if folder.resolve().is_relative_to(old.root):
        raise InputError(f"{folder} lies inside the old course. Name a folder beside it.")
    plan, notes = _without_due_dates(old), []
    secret = _make_folder(folder)
    for path in (*old.root.glob("*.py"), *old.root.glob("nbgrader_config.json")):
        shutil.copyfile(path, folder / path.name)  # the configuration, and plugins such as late.py
    if moved := _keep_to_itself(folder):
        notes.append(
            f"{', '.join(moved)} now lead into the new course: see the end of {CONFIG_FILE}."
        )
    if plan:
        (folder / PLAN_FILE).write_text(plan, encoding="utf-8")
    notes.append(f"It has no due dates yet. Set them in {PLAN_FILE}.")
    source = _settings_in(folder).CourseDirectory.get("source_directory", "source")
    for theirs, ours in (old.coursedir.source_directory, source), ("lessons", "lessons"):
        if (old.root / theirs).is_dir():
            shutil.copytree(old.root / theirs, folder / ours, ignore=_NOT_COPIED)
    for side in "header", "footer":
        name = old.config.IncludeHeaderFooter.get(side, "")
        if (old.root / name).is_file() and not (folder / name).exists():
            write_atomically(folder / name, (old.root / name).read_bytes())

    course = Course.open(folder)
    for name in course.assignments():
        if not course.is_ours(name):
            notes.append(f"To release {name}, run `nbgrader generate_assignment {name}`.")
            continue
        master = course.notebook("source", name)
        write_atomically(master, reseeded(master.read_bytes(), secret))
        if cause := _generate(Course.open(folder), name):
            notes.append(f"nbgrader could not generate {name}: {cause}")
    return notes + _copy_rubrics(old, course) + out_of_date(course)


def add_assignment(course: Course, assignment: str) -> None:
    """Put a built-in assignment into the course, and into its plan if that lists assignments."""
    if assignment not in MASTERS:
        raise InputError(
            f"There is no built-in assignment {assignment!r}. Choose from {', '.join(MASTERS)}."
        )
    for folder in (course.folder("source", assignment), course.folder("release", assignment)):
        if folder.exists():
            raise InputError(
                f"This course already has {folder}, so nothing was changed. For a fresh copy "
                f"of {assignment}, first move that folder out of the course."
            )
    _install(course, assignment, MASTERS[assignment].read_bytes(), "and run this again")
    if course.plan.omits(assignment):
        text = course.plan.text.rstrip("\n") + "\n" + _plan_of(assignment, [])
        with suppress(tomllib.TOMLDecodeError):  # a table in braces cannot be added to
            tomllib.loads(text)
            write_atomically(course.root / PLAN_FILE, text.encode())


def _make_folder(folder: Path) -> bytes:
    """Make an empty course folder, and return its new secret."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} already exists and is not an empty folder, so nothing was changed. "
            "Name a new folder. To use an nbgrader course that you have, run `mha-grade add "
            "ASSIGNMENT` in it."
        )
    if set(str(folder.resolve())) & set("[*?"):
        raise InputError(
            f"nbgrader cannot find files under {folder.resolve()}, since it reads [, * and ? in a "
            "path as wildcards. Choose a path without them."
        )
    (folder / "exchange").mkdir(parents=True)
    return course_secret(folder, warn=_LOG.debug)


def _plan_of(assignment: str, leave_out: list[str]) -> str:
    lines = f"[assignments.{assignment}]", f"leave_out = {json.dumps(leave_out)}"
    return "\n".join(["", *lines, "# due = 2027-03-01 17:00:00", ""])


def _without_due_dates(course: Course) -> str:
    """Return the plan with its due dates as comments, since they would make a new class late."""
    text = _DUE_LINE.sub(r"# \g<0>", course.plan.text)
    for name, settings in tomllib.loads(text).get("assignments", {}).items():
        if "due" in settings:
            problem = "To have it left out of the new course, put `due` on a line of its own."
            raise course.plan.mistake(problem, "assignments", name, "due")
    return text


def _copy_rubrics(old: Course, new: Course) -> list[str]:
    """Copy the rubrics that were edited on the marking page, and return a note on them.

    They are kept in the gradebook. Each remembers the master's items, so it goes on following them.
    """
    if old.gradebook_file and not old.gradebook_file.is_file():
        return []  # opening the gradebook would make one
    try:
        with old.gradebook(follow_plan=False) as gradebook:
            edited = {
                (assignment, part): rubric
                for assignment in new.assignments()
                for part, rubric in stored_rubrics(gradebook, assignment).items()
                if rubric.is_edited
            }
    except InputError as error:
        return [f"No edits of the rubrics could be read from the old course. {error}"]
    if not edited:
        return []
    with new.gradebook() as gradebook:
        prepare(gradebook)
        for (assignment, part), rubric in edited.items():
            rubric.save(gradebook, assignment, part)
        gradebook.db.commit()
    names = ", ".join(f"{part} of {assignment}" for assignment, part in edited)
    return [f"It keeps the rubrics that were edited on the marking page: {names}."]


def _keep_to_itself(folder: Path) -> list[str]:
    """Override each copied setting that leads to the old class's work, and return their names."""
    root, config = folder.resolve(), _settings_in(folder)
    url = make_url(gradebook_url(config.CourseDirectory.get("db_url", "sqlite:///."), root))
    places = {
        "CourseDirectory.root": (config.CourseDirectory.get("root", ""), "str(here)"),
        "CourseDirectory.db_url": (
            url.database if url.get_backend_name() == "sqlite" else "..",
            "f'sqlite:///{here}/gradebook.db'",
        ),
        "Exchange.root": (config.Exchange.get("root", ".."), 'str(here / "exchange")'),
    }
    for step in get_args(Step):
        place = config.CourseDirectory.get(f"{step}_directory", step)
        places[f"CourseDirectory.{step}_directory"] = place, f'"{step}"'
    moved = {
        f"c.{name}": value
        for name, (place, value) in places.items()
        if not (root / str(place)).resolve().is_relative_to(root)
    }
    if moved:
        with (root / CONFIG_FILE).open("a", encoding="utf-8") as file:
            file.write("\n# `mha-grade init --from` added these, to keep the two classes apart.\n")
            file.write("from pathlib import Path\n\nhere = Path(__file__).resolve().parent\n")
            file.writelines(f"{name} = {value}\n" for name, value in moved.items())
    return list(moved)


def _settings_in(folder: Path) -> Config:
    config = shared_config()
    config.merge(load_config([folder.resolve()]))
    return config


def _install(course: Course, assignment: str, master: bytes, then: str) -> None:
    """Put a master into source/, and release it."""
    course.folder("source", assignment).mkdir(parents=True)
    course.notebook("source", assignment).write_bytes(master)
    if cause := _generate(course, assignment):
        shutil.rmtree(course.folder("source", assignment))
        raise InputError(
            f"nbgrader could not generate {assignment}: {cause} "
            f"Check your own {CONFIG_FILE} files, {then}."
        )


def _generate(course: Course, assignment: str) -> str:
    """Run `nbgrader generate_assignment`, and return why it failed, or "" if it did not."""
    put_scripts_on_path()
    course.coursedir.assignment_id = assignment
    made = capture_log(GenerateAssignment(course.coursedir, config=course.config, log=_LOG))
    if made["success"]:
        return ""
    causes = [line for line in made.get("log", made["error"]).splitlines() if "Error" in line]
    return "".join(causes[-1:]) or str(made.get("log", "")).strip() or "It gave no cause."
