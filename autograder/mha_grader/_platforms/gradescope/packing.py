"""`mha-grade gradescope`: pack one assignment, with the grader, into the autograder's zip."""

import json
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from nbgrader.utils import find_all_files
from traitlets.config import Config

from mha_core import InputError
from mha_core._interface.checks import plain_id
from mha_grader._bundle.handout import lessons
from mha_grader._bundle.wheel import grader_wheel
from mha_grader._files import Files, write_atomically
from mha_grader._grading.doubts import own_ids
from mha_grader._grading.verifying import require_sound
from mha_grader._judging import key_of
from mha_grader._model.course import Course
from mha_grader._model.grade_writer import added_parts
from mha_grader._model.gradebook import prepare
from mha_grader._model.holds import penalises_lateness
from mha_grader._model.master import Master, Role
from mha_grader._model.record import CollectionRecord
from mha_grader._printing import printable
from mha_grader._release.plan import PLAN_FILE
from mha_grader._sandbox.limits import Limits
from mha_grader._secret import course_secret
from mha_grader._zips import require_free, zipped

_FILE = "course.json"
# What shapes a release. The rest of the configuration may hold passwords, and stays at home.
_SECTIONS = "ClearSolutions", "ClearHiddenTests", "ClearMarkScheme", "LockCells"
_MARGINS = "IncludeHeaderFooter"
_SIGNATURE = b"A Gradescope autograder, written by mha-grade. It holds the solutions."


@dataclass
class PackedCourse:
    """As much of a course as grading one assignment needs, as the zip's course.json holds it."""

    assignment: str
    secret: str  # in hexadecimal
    settings: dict[str, dict[str, Any]]
    added: list[str]  # the parts that were added after the release
    ids: dict[str, list[str]]  # by email address, what the roster calls a student
    verified: bool  # whether the master is known to pass `verify`

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / _FILE).read_bytes()))

    def config(self, folder: Path) -> Config:
        return Config(self.settings | {"CourseDirectory": {"root": str(folder)}})

    def master(self, folder: Path) -> Master:
        return Master(folder / self.assignment / f"{self.assignment}.ipynb", self.config(folder))


def write_autograder(
    course: Course, assignment: str, output: Path | None, skip_verify: bool = False
) -> str:
    """Write the zip, and return what to set in Gradescope."""
    course.require_ours(assignment, f"`nbgrader autograde {assignment}`")
    file = output or course.root / f"{assignment}-gradescope.zip"
    require_free(file, _SIGNATURE, "autograder")
    master = Master.of(course, assignment)
    master.require_checks()
    if not skip_verify:
        command = ["mha-grade", "gradescope", assignment, "-o", str(file)]
        require_sound(course, assignment, shlex.join(command))
    packed = pack(course, master, verified=not skip_verify)
    _require_same(master, packed)
    wheel_name, wheel = grader_wheel(lessons())
    files = {f"course/{name}": content for name, content in packed.items()} | {wheel_name: wheel}
    for script in Path(__file__).with_name("files").iterdir():
        files[script.name] = script.read_text(encoding="utf-8").encode()  # with LF line ends
    with course.sharing():
        write_atomically(file, zipped(files, _SIGNATURE))
    return printable("\n".join(_next_steps(course, master, file)))


def pack(course: Course, master: Master, verified: bool) -> Files:
    """Return the files of the zip's course/ folder."""
    name, config = master.assignment, course.config
    source = course.folder("source", name)
    paths = map(Path, find_all_files(str(source), course.coursedir.ignore))
    files = {f"{name}/{p.relative_to(source).as_posix()}": p.read_bytes() for p in paths}
    files |= {PLAN_FILE: course.plan.text.encode()} if course.plan.text else {}
    settings = {section: dict(config[section]) for section in _SECTIONS}
    settings |= {"Limits": Limits.of(config).as_dict(), _MARGINS: {}}
    for margin in "header", "footer":
        if path := config[_MARGINS].get(margin):
            settings[_MARGINS][margin] = f"{margin}.ipynb"
            files[f"{margin}.ipynb"] = (course.root / path).read_bytes()

    with course.gradebook() as gradebook:
        prepare(gradebook)
        added = sorted(added_parts(gradebook, name))
        known = (
            own_ids(gradebook, CollectionRecord.read(course, name)) if master.session.course else {}
        )
        ids = {
            plain_id(student.email): sorted({plain_id(student.id), *known[student.id]})
            for student in gradebook.students
            if student.email and student.id in known
        }
    packed = PackedCourse(name, course_secret(course.root).hex(), settings, added, ids, verified)
    try:
        return files | {_FILE: json.dumps(asdict(packed), indent=2).encode()}
    except TypeError:
        raise InputError(
            f"Only plain values of {', '.join(_SECTIONS)} can go to Gradescope. In "
            "nbgrader_config.py, set each of their settings whole, with `=`."
        ) from None


def keyed_answers(master: Master) -> list[str]:
    """Return the answers that are judged against a key, whose verdicts must be held back."""
    session, tests = master.session.for_student("anyone"), master.named(Role.TEST)
    keys = {p.answer: key_of(tests[p.id].source, session) for p in master.parts if not p.written}
    return [answer for answer, key in keys.items() if key and key.keyed]


def _require_same(master: Master, files: Files) -> None:
    """Refuse a course whose release would come out differently on Gradescope.

    Submissions are matched to the release, so both places must make the same one.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, content in files.items():
            write_atomically(folder / path, content)
        there = PackedCourse.read(folder).master(folder)
    if [c.released.source for c in there.cells] != [c.released.source for c in master.cells]:
        raise InputError(
            "This course makes its release with preprocessors of its own, which cannot go to "
            "Gradescope. Make their changes in the master itself, and remove them."
        )


def _next_steps(course: Course, master: Master, file: Path) -> Iterator[str]:
    yield f"Wrote {file}. It holds the solutions and the course's secret: keep it from students."
    yield f"Give its Programming Assignment {master.automatic_points:g} autograder points."
    if written := master.points - master.automatic_points:
        yield f"Enable manual grading for the written answers, which carry {written:g} more."
    if keyed_answers(master):
        yield "Students see no score until you publish the grades."
    yield 'Before you publish, settle each submission that says "NOT FINAL".'
    if penalises_lateness(course):
        yield "Note: this course's late penalties are not applied there."
