"""The student's work, lifted out of a notebook: answers and own cells, and nothing else."""

import builtins
import re
from dataclasses import dataclass

from mha_grader._grading.bindings import (
    bindings,
    bound_names,
    defines,
    is_prose,
    overwrites_with_result,
)
from mha_grader._grading.matching import SUPPLIED, Match, describe_damage, match_cells, squeezed
from mha_grader._grading.reading import Cell
from mha_grader._model.master import Master, MasterCell, Role


@dataclass(eq=False)
class Piece:
    source: str
    is_code: bool
    place: int  # the index of the master's cell that it fills or follows; -1 at the top
    fills: MasterCell | None = None


class Work:
    def __init__(self, master: Master, cells: list[Cell]) -> None:
        self.master = master
        matches = match_cells(master, cells)
        self.repairs = describe_damage(master, matches)
        self.problems: dict[str, str] = {}  # as in Outcome
        self.pieces = self._pieces(matches)  # in the order handed in
        self.definitions: dict[str, Piece] = {}  # the last one of each code answer
        self.answers: dict[str, str] = {}  # of the questions attempted
        self.blank: list[str] = []
        for cell in master.named(Role.ANSWER).values():
            self._find_code(cell)
        for cell in master.named(Role.WRITTEN).values():
            self._find_writing(cell)

        supplied = [cell for cell in master.cells if cell.role in SUPPLIED]
        intact = {match.original for match in matches if not match.edited}
        labelled = {match.original for match in matches if match.cell.grade_id}
        # How sure we can be that this notebook is this assignment, from 0 to 1.
        self.resemblance = max(
            len(intact.intersection(supplied)) / max(len(supplied), 1),
            len(labelled.intersection(master.cells)) / len(master.cells),
            len(self.definitions) / max(len(master.named(Role.ANSWER)), 1),
        )

    def _pieces(self, matches: list[Match]) -> list[Piece]:
        pieces, place = [], -1
        for match in matches:
            cell, original = match.cell, match.original
            is_code = cell.kind == "code"
            place = self.master.cells.index(original) if original else place
            if original and original.role not in SUPPLIED:
                pieces.append(Piece(cell.source, original.role is Role.ANSWER, place, original))
            elif original is None and cell.source.strip():
                pieces.append(Piece(cell.source, is_code, place))
            elif original and match.edited:
                added = self._added_code(match, matches) if is_code else _added_text(match)
                pieces += [Piece(added, is_code, place)] if added else []
        return pieces

    def _added_code(self, edited: Match, matches: list[Match]) -> str:
        """Imports and helpers typed into a supplied cell are kept, if they overwrite nothing."""
        supplied = [c.released.source for c in self.master.cells if c.role is not Role.ANSWER]
        own = [m for m in matches if not m.original or m.original.role is Role.ANSWER]
        reserved = set(dir(builtins)).union(*map(bound_names, supplied))
        defined = set().union(*(bound_names(m.cell.source) for m in own if m.edited))
        answers = set(self.master.named(Role.ANSWER))
        return "\n".join(
            binding.code
            for binding in bindings(edited.cell.source)
            if not binding.names <= reserved
            and (binding.is_import or not binding.names & reserved)
            and not binding.names & (defined & answers if binding.is_import else defined)
        ).strip()

    def _find_code(self, cell: MasterCell) -> None:
        name, stub = cell.name, squeezed(cell.released.source)
        as_function = is_function(cell)
        found = [
            piece
            for piece in self.pieces
            if piece.is_code
            and not overwrites_with_result(piece.source, name)
            and (
                defines(piece.source, name, as_function)
                or (piece.fills is cell and name in bound_names(piece.source))
            )
        ]
        found = found or [piece for piece in self.pieces if piece.fills is cell]
        found = found or [p for p in self.pieces if p.is_code and name in bound_names(p.source)]
        attempts = [piece.source for piece in found if squeezed(piece.source) not in (stub, "")]
        texts = (piece.source for piece in self.pieces if not piece.is_code)
        if not attempts and any(defines(text, name, as_function) for text in texts):
            self.problems[f"{name} seems to be answered in a text cell, which never runs."] = name
        if not found:
            self.repairs.append(f"No cell defines {name}.")
            return
        self.definitions[name] = found[-1]
        if attempts:
            self.answers[name] = attempts[-1]
            if squeezed(found[-1].source) == stub:
                self.problems[f"{name} is answered, but a later, blank copy counts."] = name

    def _find_writing(self, cell: MasterCell) -> None:
        place, stub = self.master.cells.index(cell), squeezed(cell.released.source)
        texts = [piece for piece in self.pieces if not piece.is_code]
        # Text between its prompt and the next supplied cell belongs to it too.
        found = [
            piece
            for piece in texts
            if piece.fills is cell or (not piece.fills and piece.place in (place - 1, place))
        ]
        for piece in found:
            piece.fills = cell
        written = [piece.source for piece in found if squeezed(piece.source) not in (stub, "")]
        if written:
            self.answers[cell.name] = "\n\n".join(dict.fromkeys(written))
        elif not found:
            self.problems[f"The written answer {cell.name} was not found."] = cell.name
        elif any(not p.fills and squeezed(p.source) != stub and self._astray(p) for p in texts):
            self.problems[f"{cell.name} is blank, but there is text elsewhere."] = cell.name
        elif self._may_be_in_code(cell):
            self.problems[f"{cell.name} is blank, but a code cell may hold it."] = cell.name
        else:
            self.blank.append(cell.name)

    def _may_be_in_code(self, written: MasterCell) -> bool:
        """A new cell is a code cell until the student changes its type."""
        place = self.master.cells.index(written)
        return any(
            piece.place in (place - 1, place)
            or written.name in bound_names(piece.source)
            or is_prose(piece.source)
            for piece in self.pieces
            if piece.is_code and not piece.fills
        )

    def _astray(self, piece: Piece) -> bool:
        nearby = self.master.cells[max(piece.place, 0) : piece.place + 2]
        return all(cell.role is not Role.WRITTEN for cell in nearby)


def is_function(answer: MasterCell) -> bool:
    """An answer that takes no arguments stands for its value."""
    return bool(
        re.search(rf"^def {re.escape(answer.name)}\(\s*[^)\s]", answer.source, re.MULTILINE)
    )


def _added_text(edited: Match) -> str:
    assert edited.original
    supplied = set(map(squeezed, edited.original.released.source.splitlines()))
    lines = edited.cell.source.splitlines()
    return "\n".join(line for line in lines if squeezed(line) not in supplied).strip()
