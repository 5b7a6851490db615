"""A notebook: reading it, and finding the slides that its cells mark out."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from nbformat import NotebookNode

from mha_core._tools.course import read_without_outputs
from mha_core._tools.markdown import headings
from mha_core._validation import InputError


@dataclass(eq=False)
class Slide:
    lesson: "Lesson"
    section: str  # the last second-level heading before it, unless a cell of "---" came since
    cells: list[NotebookNode]
    notes: list[NotebookNode] = field(default_factory=list)


@dataclass(eq=False)
class Lesson:
    path: Path
    cells: list[NotebookNode]
    is_exercise: bool = False  # whether it has cells for students' answers
    needs_torch: bool = False  # whether it is an exercise whose very imports need torch
    widgets: dict[str, Any] = field(default_factory=dict)  # by model id, once it has run
    _warned: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, path: Path) -> Self:
        cells = read_without_outputs(path).cells
        for number, cell in enumerate(cells, start=1):
            if not _is_well_formed(cell):
                raise InputError(
                    f"Cell {number} of {path} is damaged. Open it in JupyterLab, and check that "
                    'its metadata has the form "slideshow": {"slide_type": "slide"}, '
                    '"tags": ["lecture"].'
                )
            cell["position"] = number
        is_exercise = any(cell.metadata.get("nbgrader", {}).get("solution") for cell in cells)
        return cls(path, [cell for cell in cells if cell.source.strip()], is_exercise)

    def warn(self, cell: NotebookNode, problem: str) -> None:
        """Say what cannot be shown, but only once, though the cell may be on several pages."""
        warning = f"Warning: {self.path.name}, cell {cell.position}: {problem}"
        if warning not in self._warned:
            self._warned.add(warning)
            print(warning, file=sys.stderr, flush=True)

    def questions(self) -> "Lesson":
        """Return an exercise with only its text and signatures, since it may have been answered."""
        cells = []
        for cell in self.cells:
            grading = cell.metadata.get("nbgrader", {})
            if cell.cell_type == "markdown" and not grading.get("solution"):
                cells.append(cell)
            elif cell.cell_type == "code" and grading.get("solution"):
                name = re.escape(grading.get("grade_id", ""))
                if signature := re.search(rf"^def {name}\([^)]*\)", cell.source, re.MULTILINE):
                    cells.append(NotebookNode(cell, source=f"{signature[0]}: ..."))
        imports = [cell for cell in self.cells if cell.cell_type == "code"][:1]
        needs_torch = any(has_tag(cell, "needs-torch") for cell in imports)
        return Lesson(self.path, cells, is_exercise=True, needs_torch=needs_torch)

    @property
    def number(self) -> int | None:
        match = re.match(r"(\d\d)_", self.path.name)
        return int(match[1]) if match else None

    @property
    def title(self) -> str:
        """The first heading, without any number in front of it."""
        titles = (title for cell in self.cells for title in _headings(cell, 1))
        return re.sub(r"^(Lesson )?\d+\s*[.:·]\s+", "", next(titles, self.path.stem))

    @property
    def sections(self) -> list[str]:
        return [section for cell in self.cells for section in _headings(cell, 2)]

    @cached_property
    def slides(self) -> list[Slide]:
        slides: list[Slide] = []
        section = ""
        for cell in self.cells:
            section = "" if cell.source == "---" else next(iter(_headings(cell, 2)), section)
            kind = slide_type(cell)
            if kind in ("slide", "subslide") or (kind == "fragment" and not slides):
                slides.append(Slide(self, section, [cell]))
            elif kind in ("fragment", "-") and slides:
                slides[-1].cells.append(cell)
            elif kind == "notes" and slides:
                slides[-1].notes.append(cell)
        return slides

    @property
    def cover_notes(self) -> list[NotebookNode]:
        """The notes that come before the first slide."""
        taken = {id(cell) for slide in self.slides for cell in slide.notes}
        return [c for c in self.cells if slide_type(c) == "notes" and id(c) not in taken]

    def cells_behind(self, slides: Sequence[Slide]) -> list[NotebookNode]:
        """Return the cells that must run to show these slides.

        They are the first code cell, for its imports, and the code of all slides and notes up to
        the last that is shown. A cell of notes can thus prepare what a slide shows.
        """
        shown = {id(cell) for slide in slides for cell in slide.cells}
        in_talk = {id(cell) for slide in self.slides for cell in (*slide.cells, *slide.notes)}
        in_talk |= set(map(id, self.cover_notes))
        code = [cell for cell in self.cells if cell.cell_type == "code"]
        end = max((i + 1 for i, cell in enumerate(code) if id(cell) in shown), default=0)
        return [cell for i, cell in enumerate(code[:end]) if i == 0 or id(cell) in in_talk]


def slide_type(cell: NotebookNode) -> str:
    return str(cell.metadata.get("slideshow", {}).get("slide_type", "skip"))


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _is_well_formed(cell: NotebookNode) -> bool:
    """Return whether the cell's metadata has the types that the slides need.

    Lecturers type it by hand, and nbformat only logs what breaks its schema.
    """
    kinds = {"slideshow": dict, "nbgrader": dict, "tags": list}
    return isinstance(cell.get("source"), str) and all(
        isinstance(cell.metadata.get(key, kind()), kind) for key, kind in kinds.items()
    )


def _headings(cell: NotebookNode, level: int) -> list[str]:
    if cell.cell_type != "markdown":
        return []
    return [text for depth, text in headings(cell.source) if depth == level]
