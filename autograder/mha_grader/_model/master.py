"""An assignment's master notebook, read as a list of cells with roles and graded parts."""

import hashlib
import json
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Self

import nbformat
from nbformat import NotebookNode
from nbgrader import utils
from traitlets.config import Config

from mha_core import InputError
from mha_grader._files import MASTERS
from mha_grader._judging import calls_grade
from mha_grader._model.course import Course
from mha_grader._release.pipeline import release
from mha_grader._release.questions import carries_points, grade_id
from mha_grader._release.sizes import misstated_sizes

_FOR_THE_MARKER = re.compile(r"BEGIN (SOLUTION|MARK SCHEME)[^\n]*(.*?)[^\n]*END \1", re.DOTALL)
_INNER_DELIMITER = re.compile(r"^.*(BEGIN|END) MARK SCHEME.*$", re.MULTILINE)
_DELIMITER = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.MULTILINE)
_MARK_SCHEME = re.compile(r"^.*BEGIN MARK SCHEME.*\n((?s:.*?))^.*END MARK SCHEME.*", re.MULTILINE)
_RUBRIC_ITEM = re.compile(r"^[-*] +(?=\**(\d+(?:\.\d+)?) points?\b)", re.MULTILINE)
_HEADINGS = {"BEGIN": "**Mark scheme**", "END": ""}


class Role(Enum):
    TEXT = auto()  # prose, and code that grading does not need
    SETUP = auto()  # code that the notebook supplies
    ANSWER = auto()  # code that the student writes
    WRITTEN = auto()  # an answer that a person marks
    TEST = auto()


@dataclass(frozen=True, eq=False)
class MasterCell:
    """One cell of a master, both as the instructor wrote it and as it is released."""

    role: Role
    name: str  # the grade_id, or "" if it has none
    source: str  # with solutions and hidden tests
    released: NotebookNode  # as students receive it

    @property
    def is_prose(self) -> bool:
        return self.role is Role.TEXT and self.released.cell_type == "markdown"

    @property
    def rubric(self) -> str:
        """The cell's solution and mark scheme, as a marker is shown them."""
        regions = (text for _, text in _FOR_THE_MARKER.findall(self.source))
        rubric = _INNER_DELIMITER.sub(lambda line: _HEADINGS[line[1]], "\n".join(regions))
        return rubric.strip()

    @property
    def solution(self) -> str:
        """The model answer, without nbgrader's markers and the mark scheme."""
        return _DELIMITER.sub("", _MARK_SCHEME.sub("", self.source)).strip()

    def rubric_items(self, points: float) -> list[tuple[float, str]]:
        """Return the points and text of each bullet in the mark scheme that begins like "1 point:".

        A mark scheme with no such bullets becomes one item.
        """
        scheme = "\n".join(_MARK_SCHEME.findall(self.source)).strip()
        _, *pieces = _RUBRIC_ITEM.split(scheme)
        items = [
            (float(n), text.strip()) for n, text in zip(pieces[::2], pieces[1::2], strict=True)
        ]
        return items or [(points, scheme or "It says what the model answer says.")]


@dataclass(frozen=True)
class Part:
    """Something that carries points: a test cell, or a written answer."""

    id: str  # the grade_id that the gradebook knows
    answer: str  # the grade_id of the answer that it judges
    title: str
    question: str
    points: float
    written: bool


class Master:
    def __init__(self, path: Path, config: Config | None = None, *, record: bool = False) -> None:
        """Read the master at `path`, and make its release, without what the plan leaves out.

        With `record`, the release holds the visible checks of the instructor's own exercises.
        """
        self.assignment = path.stem
        try:
            notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
            made = release(notebook, path, config or Config(), record=record)
        except Exception as error:
            cause = str(error).rstrip(".")
            raise InputError(f"The master {path} cannot be used. {cause}.") from None
        self.released, self.session = made.notebook, made.session
        self.plan, self.left_out = made.plan, made.left_out
        self.cells = [
            MasterCell(_role(released), grade_id(released), source, released)
            for source, released in zip(made.sources, self.released.cells, strict=True)
        ]
        self.parts = [_part(cell) for cell in self.released.cells if carries_points(cell)]
        self.points = sum(part.points for part in self.parts)
        self.automatic_points = sum(part.points for part in self.parts if not part.written)
        # Running or re-saving the master changes its outputs, but no grade.
        sources = [(grade_id(cell), cell.source) for cell in notebook.cells]
        graded = sources, list(map(vars, self.parts))
        self.digest = hashlib.sha256(json.dumps(graded).encode()).hexdigest()

    @classmethod
    def of(cls, course: Course, assignment: str, *, record: bool = False) -> Self:
        """Read the master of one of the course's assignments."""
        return cls(course.notebook("source", assignment), course.config, record=record)

    def misstated_sizes(self) -> dict[str, str]:
        """Return how a prompt and its key disagree on a number, for each answer where they do."""
        return dict(misstated_sizes(self.released, self.session))

    def require_checks(self) -> None:
        """Raise an InputError if a test cell has neither `grade` nor asserts about one answer."""
        for cell in self.named(Role.TEST).values():
            if not calls_grade(cell.source):
                raise InputError(
                    f"The test cell {cell.name} in the master {self.assignment} never calls "
                    '`grade`. For plain asserts, put `check("NAME")` above them, to say which '
                    "answer they test: see docs/reference/adapting.md."
                )

    def named(self, *roles: Role) -> dict[str, MasterCell]:
        """Return the cells that have one of these roles, by grade_id."""
        return {cell.name: cell for cell in self.cells if cell.name and cell.role in roles}


@cache
def built_in_master(assignment: str) -> Master:
    """Return the master as it comes with the grader. Callers share it, so none may change it."""
    return Master(MASTERS[assignment])


def _role(cell: NotebookNode) -> Role:
    if utils.is_solution(cell):
        return Role.ANSWER if cell.cell_type == "code" else Role.WRITTEN
    if cell.cell_type != "code":
        return Role.TEXT
    if utils.is_grade(cell):
        return Role.TEST
    return Role.TEXT if "skip-execution" in cell.metadata.get("tags", ()) else Role.SETUP


def _part(cell: NotebookNode) -> Part:
    name, labels = grade_id(cell), cell.metadata.get("mha", {})
    written = _role(cell) is not Role.TEST
    answer = name if written else name.removeprefix("test_")
    title, question = labels.get("title", answer), labels.get("question", answer)
    return Part(name, answer, title, question, float(cell.metadata.nbgrader.points), written)
