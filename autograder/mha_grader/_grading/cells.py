"""Match a submission's cells to the master's, and decide which code is run."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from mha_grader._grading.bindings import bound_names, declarations, used_names
from mha_grader._grading.reading import SubmittedCell
from mha_grader._model.master import Master, MasterCell, Role
from mha_grader._printing import listing
from mha_grader._release.pipeline import only_loads_recordings, without_recordings

SUPPLIED = (Role.TEXT, Role.SETUP, Role.TEST)


@dataclass(frozen=True)
class CellMatch:
    """A submitted cell, and the cell of the master that it stands for."""

    cell: SubmittedCell
    original: MasterCell | None  # None for a cell of the student's own

    @property
    def edited(self) -> bool:
        """Whether the student typed in it.

        A cell from an earlier release can differ from the master's even though nobody touched it.
        """
        released = squeezed(self.original.released.source) if self.original else None
        return not self.cell.untouched and squeezed(self.cell.source) != released


@dataclass(eq=False)
class WorkCell:
    """A cell to run or to read, with its place in the master."""

    source: str
    is_code: bool
    place: int  # the index of the master's cell that it is or follows; -1 at the top
    fills: MasterCell | None = None  # the answer cell that it is
    typed: str = ""  # what the student wrote in it
    error: str = ""  # the type of the error that it gave them
    pictures: dict[str, dict[str, str]] = field(default_factory=dict)
    stands_for: MasterCell | None = None  # the master's cell that it was matched to

    def checks(self, answer: str) -> bool:
        """Return whether the cell calls `check` on this answer."""
        if not self.is_code or "check(" not in self.source:
            return False
        call = rf"""^[^#\n]*\bcheck\(\s*["']{re.escape(answer)}["']"""
        return bool(re.search(call, self.source, re.MULTILINE))


def match_cells(master: Master, cells: list[SubmittedCell]) -> list[CellMatch]:
    """Match each cell by its text, or else by nbgrader's label, or else by Jupyter's id."""
    texts = [squeezed(cell.released.source) for cell in master.cells]
    by_text = {t: cell for t, cell in zip(texts, master.cells, strict=True) if texts.count(t) == 1}
    by_label = master.named(*Role)
    by_id = {cell.released.id: cell for cell in master.cells if "id" in cell.released}
    matches = [
        CellMatch(c, by_text.get(squeezed(c.source)) or by_label.get(c.grade_id) or by_id.get(c.id))
        for c in cells
    ]
    return list(_without_left_out_text(master, matches))


def _without_left_out_text(master: Master, matches: list[CellMatch]) -> Iterator[CellMatch]:
    """Pass over the text under a question that the plan left out after the student got it.

    It would otherwise be read as more of the written answer above. Code stays, since another
    answer may call it.
    """
    gone = master.left_out.cells
    names = {cell.metadata.get("nbgrader", {}).get("grade_id") for cell in gone}
    names = (names | {cell.get("id") for cell in gone}) - {None, ""}
    texts, is_left_out = {squeezed(cell.source) for cell in gone}, False
    for match in matches:
        cell = match.cell
        if match.original:
            is_left_out = False
        elif {cell.grade_id, cell.id} & names or (texts and squeezed(cell.source) in texts):
            is_left_out = True
        if not is_left_out or cell.kind == "code":
            yield match


def describe_damage(master: Master, matches: list[CellMatch]) -> list[str]:
    """Return a sentence for each kind of damage that was undone with the master's help."""
    known = [(match, match.original) for match in matches if match.original]
    copies = Counter(original for _, original in known)
    code = [cell for cell in master.cells if cell.role in (Role.SETUP, Role.TEST)]
    damage = {
        "Cells that appear more than once (the last definition counts)": [
            cell for cell, count in copies.items() if count > 1
        ],
        "Deleted cells were restored": [cell for cell in code if cell not in copies],
        "Edited cells were run as handed in": [
            o for match, o in known if o in code and match.edited
        ],
        "Cells whose type was changed were restored": [
            o for match, o in known if match.cell.kind != o.released.cell_type
        ],
    }
    notes = [f"{kind}: {_names(cells)}." for kind, cells in damage.items() if cells]
    if not known or any(o.name and not match.cell.grade_id for match, o in known):
        notes.append("Cell metadata was lost; the cells were recognised by their content.")
    if list(copies) != [cell for cell in master.cells if cell in copies]:
        notes.append("Cells had been moved; the answers were run in the order handed in.")
    return notes


def work_cells(master: Master, matches: list[CellMatch]) -> list[WorkCell]:
    """Return the cells that matter, in the order in which they were handed in.

    Of a supplied text cell, only the lines that the student added are kept.
    """
    cells, place = [], -1
    for match in matches:
        submitted, original = match.cell, match.original
        place = master.cells.index(original) if original else place
        fills = original if original and original.role not in SUPPLIED else None
        is_code = fills.role is Role.ANSWER if fills else submitted.kind == "code"
        typed = _typed(match)
        runs = is_code and original is not None and original.role is not Role.TEXT
        if not original and only_loads_recordings(submitted.source):
            typed, runs = "", is_code  # the release added it, so it is not the student's
        if fills or typed or runs:
            source = submitted.source if is_code or fills else typed
            saved = submitted.error, submitted.pictures
            cells.append(WorkCell(source, is_code, place, fills, typed, *saved, original))
    return cells


def with_restored_cells(master: Master, code: list[WorkCell]) -> list[WorkCell]:
    """Put back the supplied code that the answers need, and each answer cell's check."""
    code = list(code)
    answers = {
        original.name: place
        for place, original in enumerate(master.cells)
        if original.role is Role.ANSWER
    }
    first, last = min(answers.values(), default=0), max(answers.values(), default=0)
    top = 0
    for place, original in enumerate(master.cells):
        source, answer = original.released.source, original.name.removeprefix("test_")
        if original.role is Role.SETUP and place < last:
            later = (i for i, cell in enumerate(code) if cell.place >= place)
            at = top if place < first else next(later, len(code))
            top = at + 1
            if not any(squeezed(cell.source) == squeezed(source) for cell in code[at : at + 1]):
                code.insert(at, WorkCell(source, True, place))
        elif original.role is Role.TEST and answer in answers:
            near = [cell for cell in code if answers[answer] <= cell.place <= place]
            if any(c.fills for c in near) and not any(c.checks(answer) for c in near):
                code.insert(code.index(near[-1]) + 1, WorkCell(source, True, place))
    return code


def with_skipped_cells(master: Master, code: list[WorkCell]) -> list[WorkCell]:
    """Add what the student's code uses of the supplied cells that grading does not run.

    Those cells ran for the student. Their imports go to the top as well, since a student may
    have run such a cell and then gone back to an earlier answer.
    """
    code, imports = list(code), list[WorkCell]()
    needed = {name for cell in code if cell.typed for name in used_names(cell.source)}
    for place, original in reversed(list(enumerate(master.cells))):
        if original.role is not Role.TEXT or original.released.cell_type != "code":
            continue
        whole = original.released.source
        if not (wanted := needed & bound_names(whole)):
            continue
        source = declarations(whole)
        if (wanted | used_names(source)) & (bound_names(whole) - bound_names(source)):
            source = whole
        needed |= used_names(source)
        if wanted & bound_names(only_imports := declarations(whole, imports_only=True)):
            imports.insert(0, WorkCell(only_imports, True, -1))
        if not any(cell.typed and cell.stands_for is original for cell in code):
            at = next((i for i, cell in enumerate(code) if cell.place >= place), len(code))
            code.insert(at, WorkCell(source, True, place))
    return imports + code


def squeezed(source: str) -> str:
    """Return the source without spacing or recordings, so that two cells can be compared."""
    return "".join(without_recordings(source).split())


def _names(cells: list[MasterCell]) -> str:
    return listing(list(dict.fromkeys(cell.name or "an unnamed cell" for cell in cells)), 5)


def _typed(match: CellMatch) -> str:
    """Return the lines of the cell that the release did not supply."""
    if not match.edited:
        return ""
    released = match.original.released.source if match.original else ""
    supplied = set(map(squeezed, released.splitlines())) - {""}
    lines = (line for line in match.cell.source.splitlines() if squeezed(line) not in supplied)
    return "\n".join(lines).strip()
