"""Lift the student's work out of a notebook: the code to run, and each answer."""

import hashlib
import json
import re
from dataclasses import dataclass, field

from mha_core._interface.checks import source_digest
from mha_grader._grading.bindings import bound_names, has_def, is_stub
from mha_grader._grading.cells import (
    SUPPLIED,
    WorkCell,
    describe_damage,
    match_cells,
    squeezed,
    with_restored_cells,
    with_skipped_cells,
    work_cells,
)
from mha_grader._grading.reading import SubmittedCell
from mha_grader._model.master import Master, MasterCell, Role
from mha_grader._model.reasons import Kind, Reason
from mha_grader._printing import listing
from mha_grader._release.sizes import size_calls

_CONFLICT = re.compile(r"^(<{7}|>{7})", re.MULTILINE)
_SENTENCE = re.compile(r"(?:\b[^\W\d_]{1,30}[,;:.]? ){6}")
_REMARK = re.compile(r'''#.*|""".*?"""''')
_MOST_WORDS_ON_CODE = 30  # longer comments in the answer above may be the written answer
_LINK = re.compile(r"""\]\(\s*<?([^)>\s]+)[^)\n]{0,200}\)|\b(?:src|href)=["']?([^"'>\s]+)""")


@dataclass(frozen=True)
class FoundWriting:
    """The text and pictures that were found for one written question."""

    text: str = ""
    doubt: str = ""  # why a person must look
    pictures: dict[str, dict[str, str]] = field(default_factory=dict)


class Work:
    """A submitted notebook, sorted into the code to run, the answers and what needs a person."""

    def __init__(self, master: Master, submitted: list[SubmittedCell]) -> None:
        self.master = master
        matches = match_cells(master, submitted)
        cells = work_cells(master, matches)
        self.cells = [cell for cell in cells if cell.fills or cell.typed]  # the student's
        code = with_restored_cells(master, [cell for cell in cells if cell.is_code])
        self.code = with_skipped_cells(master, code)
        self.repairs = describe_damage(master, matches)
        self.problems: list[Reason] = []
        self.unread: dict[str, str] = {}  # what was passed over, and the answer concerned, or ""
        self.definitions: dict[str, WorkCell] = {}  # of each code answer; a run may find another
        self.answers: dict[str, str] = {}  # of the questions attempted
        self.writings: dict[str, FoundWriting] = {}
        self.blank: list[str] = []
        self.differences: list[str] = []  # from other copies that were handed in, as diffs
        for original in master.named(Role.ANSWER).values():
            self._find_code(original)
        for original in master.named(Role.WRITTEN).values():
            self._find_writing(original)
        if any(_CONFLICT.search(cell.source) for cell in self.code):
            self.unread["a cell holds an unresolved merge conflict"] = ""
        supplied_code = (m for m in matches if m.original and m.original.role is Role.SETUP)
        if any(
            size_calls(m.cell.source) != size_calls(m.original.source)
            for m in supplied_code
            if m.original
        ):
            other = "its first cell sets other sizes than the master's, as another release would"
            self.unread[other] = ""

        # Keep each answer's last receipt, unless the cell that defined it has changed since.
        saved = sorted((r for cell in submitted for r in cell.receipts), key=lambda r: r.order)
        current = {"", *(source_digest(cell.source) for cell in submitted)}
        last = {receipt.answer: receipt for receipt in saved}
        self.receipts = {name: r for name, r in last.items() if r.source in current}

        supplied = [original for original in master.cells if original.role in SUPPLIED]
        intact = {match.original for match in matches if not match.edited}
        labelled = {match.original for match in matches if match.cell.grade_id}
        # How sure we can be that this notebook is this assignment, from 0 to 1.
        self.resemblance = max(
            len(intact.intersection(supplied)) / max(len(supplied), 1),
            len(labelled.intersection(master.cells)) / len(master.cells),
            len(self.definitions) / max(len(master.named(Role.ANSWER)), 1),
        )

    def ask(self, kind: Kind, text: str, answer: str = "") -> None:
        """Have a person look at that answer or, with none, at the whole submission."""
        self.problems.append(Reason(kind, text, answer))

    def take_as_answer(self, name: str, cell: WorkCell) -> None:
        self.definitions[name] = cell
        if cell.typed and not is_stub(cell.source):
            self.answers[name] = cell.source

    def doubt_blanks(self, reason: str) -> None:
        """Ask a person about all that is unanswered. `reason` follows "X is blank, but"."""
        for name in self.master.named(Role.ANSWER):
            if name not in self.answers:
                self.unread[f"{name} is blank, but {reason}"] = name
        for name in self.blank:
            self.ask(Kind.DOUBTED_WRITING, f"{name} is blank, but {reason}.", name)
        self.blank = []

    def _find_code(self, original: MasterCell) -> None:
        """Find the cell that defines this answer, wherever the student put it."""
        name = original.name
        code = [cell for cell in self.cells if cell.is_code]
        binding = [cell for cell in code if name in bound_names(cell.source)]
        found = (
            [cell for cell in binding if cell.fills is original or has_def(cell.source, name)]
            or [cell for cell in code if cell.fills is original]
            or binding[:1]
        )
        for cell in found:
            self.take_as_answer(name, cell)
        if name not in self.answers and binding and binding[-1] not in found:
            self.take_as_answer(name, binding[-1])
        if not found:
            self.repairs.append(f"No cell defines {name}.")
        if any(name in bound_names(cell.source) for cell in self.cells if not cell.is_code):
            self.unread[f"{name} seems to be answered in a text cell, which never runs"] = name

    def _find_writing(self, original: MasterCell) -> None:
        writing = self.writings[original.name] = find_writing(self.master, original, self.cells)
        if writing.text:
            self.answers[original.name] = writing.text
        if writing.doubt:
            self.ask(Kind.DOUBTED_WRITING, writing.doubt, original.name)
        elif not writing.text:
            self.blank.append(original.name)


def find_writing(master: Master, original: MasterCell, cells: list[WorkCell]) -> FoundWriting:
    """Return the written answer that belongs in the master's cell `original`.

    Any text between its prompt and the next supplied cell is part of the answer too.
    """
    name, place = original.name, master.cells.index(original)
    texts, stub = [cell for cell in cells if not cell.is_code], squeezed(original.released.source)
    found = [
        c for c in texts if c.fills is original or (not c.fills and c.place in (place - 1, place))
    ]
    for cell in found:
        cell.fills = original
    if written := [cell for cell in found if squeezed(cell.typed) not in (stub, "")]:
        return _written(name, written)
    if not found:
        return FoundWriting(doubt=f"The written answer {name} was not found.")
    if any(not c.fills and squeezed(c.typed) != stub and _is_astray(master, c) for c in texts):
        return FoundWriting(doubt=f"{name} is blank, but there is text elsewhere.")
    if any(_may_hold(cell, name, place) for cell in cells if cell.is_code):
        return FoundWriting(doubt=f"{name} is blank, but a code cell may hold it.")
    return FoundWriting()


def _written(name: str, cells: list[WorkCell]) -> FoundWriting:
    text = "\n\n".join(dict.fromkeys(cell.source for cell in cells))
    # Jupyter calls every pasted picture image.png. Named by content, a new one is a new answer.
    pictures = {
        hashlib.sha256(json.dumps(picture).encode()).hexdigest()[:12]: picture
        for cell in cells
        for picture in cell.pictures.values()
        if "attachment:" in cell.source
    }
    text += "".join(f"\n\n(Pasted picture {key})" for key in pictures)
    links = [(one or other)[:60] for one, other in _LINK.findall(text)]
    outside = [link for link in links if not (pictures and link.startswith("attachment:"))]
    if outside := [link for link in outside if re.search(r"[:/]|\.[a-zA-Z]{2,5}$", link)]:
        doubt = f"{name} links to something that is not shown here: {listing(outside, 3)}."
    else:
        doubt = f"{name} holds a pasted picture, which Formgrader shows." if pictures else ""
    return FoundWriting(text, doubt, pictures)


def _is_astray(master: Master, cell: WorkCell) -> bool:
    """Return whether a text cell of the student's stands far from every written question."""
    nearby = master.cells[max(cell.place, 0) : cell.place + 2]
    return all(original.role is not Role.WRITTEN for original in nearby)


def _may_hold(code: WorkCell, name: str, place: int) -> bool:
    """Return whether a written answer may have been typed into this code cell.

    That is a common slip, because a new cell is a code cell until its type is changed.
    """
    names = bound_names(code.typed)
    if code.fills:
        remarks = " ".join(r for r in _REMARK.findall(code.typed) if r not in code.fills.source)
        return code.place == place - 3 and len(remarks.split()) > _MOST_WORDS_ON_CODE
    if name in names or code.place in (place - 1, place):
        return True
    is_near = place - 3 <= code.place < place
    return (is_near or not names) and bool(_SENTENCE.search(code.typed))
