"""The invented students, and the files that each hands in."""

import copy
import re
import tomllib
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode, v4

from mha_grader._files import Files
from mha_grader._model.master import Master, Role

_COMMENT = re.compile(r"^ *#.*\n?|  # .*", re.MULTILINE)


@dataclass(frozen=True)
class WrittenAnswer:
    text: str
    mark: float
    comment: str = ""


@dataclass(frozen=True)
class InventedStudent:
    name: str
    slips: dict[str, str]  # by the answer's grade_id
    written: dict[str, WrittenAnswer]
    marked: bool = True
    mishap: str = "none"
    hours_late: int = 0
    extension_days: int = 0

    @property
    def id(self) -> str:
        first, last = self.name.lower().split()
        return unicodedata.normalize("NFKD", first[0] + last).encode("ascii", "ignore").decode()

    def files(self, master: Master) -> Files:
        answers = _right_answers(master) | {name: w.text for name, w in self.written.items()}
        return MISHAPS[self.mishap](master, answers | self.slips)


def invented_class() -> list[InventedStudent]:
    everyone, slips = _read("class.toml"), _read("slips.toml")
    students = []
    for student in everyone["students"]:
        sources = [slips[name].strip() for name in student.pop("slips", [])]
        written = everyone["written"].get(student.pop("written", ""), {})
        students.append(
            InventedStudent(
                slips={source.removeprefix("def ").partition("(")[0]: source for source in sources},
                written={name: WrittenAnswer(**answer) for name, answer in written.items()},
                **student,
            )
        )
    return students


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _right_answers(master: Master) -> dict[str, str]:
    cells = master.named(Role.ANSWER)
    return {name: _COMMENT.sub("", cell.source).strip() for name, cell in cells.items()}


def _notebook(master: Master, answers: dict[str, str]) -> NotebookNode:
    notebook = copy.deepcopy(master.released)
    for original, cell in zip(master.cells, notebook.cells, strict=True):
        cell.source = answers.get(original.name, cell.source)
    return notebook


def _saved(master: Master, notebook: NotebookNode, suffix: str = "") -> Files:
    return {f"{master.assignment}{suffix}.ipynb": nbformat.writes(notebook).encode()}


def _intact(master: Master, answers: dict[str, str], suffix: str = "") -> Files:
    return _saved(master, _notebook(master, answers), suffix)


def _damaged(master: Master, answers: dict[str, str]) -> Files:
    """Return a notebook with a test deleted, an answer pasted twice, and a cell that raises."""
    notebook, roles = _notebook(master, answers), [cell.role for cell in master.cells]
    answer = notebook.cells[roles.index(Role.ANSWER)]
    notebook.cells[roles.index(Role.TEST)] = v4.new_code_cell(
        answer.source, metadata=answer.metadata
    )
    notebook.cells.append(v4.new_code_cell("print(my_notes)"))
    return _saved(master, notebook)


def _truncated(master: Master, answers: dict[str, str]) -> Files:
    return {name: whole[: len(whole) // 2] for name, whole in _intact(master, answers).items()}


def _two_versions(master: Master, answers: dict[str, str]) -> Files:
    corrected = answers | _right_answers(master)
    return _intact(master, answers, "-final") | _intact(master, corrected, "-final2")


MISHAPS: dict[str, Callable[[Master, dict[str, str]], Files]] = {
    "none": _intact,
    "absent": lambda master, answers: {},
    "blank": lambda master, answers: _intact(master, {}),
    "renamed": lambda master, answers: _intact(master, answers, " (1)"),
    "damaged": _damaged,
    "truncated": _truncated,
    "two versions": _two_versions,
}
