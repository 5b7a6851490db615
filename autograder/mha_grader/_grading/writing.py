"""Finding a written answer, and saying so where it may be somewhere else."""

import hashlib
import json
import re
from dataclasses import dataclass, field

from mha_grader._grading.bindings import bound_names
from mha_grader._grading.matching import squeezed
from mha_grader._grading.pieces import Piece
from mha_grader._model.master import Master, MasterCell, Role
from mha_grader._printing import listing

_SENTENCE = re.compile(r"(?:\b[^\W\d_]{1,30}[,;:.]? ){6}")
_REMARK = re.compile(r'''#.*|""".*?"""''')
_MOST_WORDS_ON_CODE = 30  # longer comments in the answer above may be the written answer
_LINK = re.compile(r"""\]\(\s*<?([^)>\s]+)[^)\n]{0,200}\)|\b(?:src|href)=["']?([^"'>\s]+)""")


@dataclass(frozen=True)
class Writing:
    text: str = ""
    doubt: str = ""  # why a person must look
    pictures: dict[str, dict[str, str]] = field(default_factory=dict)


def find_writing(master: Master, cell: MasterCell, pieces: list[Piece]) -> Writing:
    """Text between its prompt and the next supplied cell belongs to a written answer too."""
    name, place = cell.name, master.cells.index(cell)
    texts, stub = [piece for piece in pieces if not piece.is_code], squeezed(cell.released.source)
    found = [p for p in texts if p.fills is cell or (not p.fills and p.place in (place - 1, place))]
    for piece in found:
        piece.fills = cell
    if written := [piece for piece in found if squeezed(piece.typed) not in (stub, "")]:
        return _written(name, written)
    if not found:
        return Writing(doubt=f"The written answer {name} was not found.")
    if any(not p.fills and squeezed(p.typed) != stub and _is_astray(master, p) for p in texts):
        return Writing(doubt=f"{name} is blank, but there is text elsewhere.")
    if any(_may_hold(piece, name, place) for piece in pieces if piece.is_code):
        return Writing(doubt=f"{name} is blank, but a code cell may hold it.")
    return Writing()


def _written(name: str, pieces: list[Piece]) -> Writing:
    text = "\n\n".join(dict.fromkeys(piece.source for piece in pieces))
    # Jupyter calls every pasted picture image.png. Named by content, a new one is a new answer.
    pictures = {
        hashlib.sha256(json.dumps(picture).encode()).hexdigest()[:12]: picture
        for piece in pieces
        for picture in piece.pictures.values()
        if "attachment:" in piece.source
    }
    text += "".join(f"\n\n(Pasted picture {key})" for key in pictures)
    links = [(one or other)[:60] for one, other in _LINK.findall(text)]
    outside = [link for link in links if not (pictures and link.startswith("attachment:"))]
    if outside := [link for link in outside if re.search(r"[:/]|\.[a-zA-Z]{2,5}$", link)]:
        doubt = f"{name} links to something that is not shown here: {listing(outside, 3)}."
    else:
        doubt = f"{name} holds a pasted picture, which Formgrader shows." if pictures else ""
    return Writing(text, doubt, pictures)


def _is_astray(master: Master, piece: Piece) -> bool:
    nearby = master.cells[max(piece.place, 0) : piece.place + 2]
    return all(cell.role is not Role.WRITTEN for cell in nearby)


def _may_hold(code: Piece, name: str, place: int) -> bool:
    """A new cell is a code cell until the student changes its type."""
    names = bound_names(code.typed)
    if code.fills:
        remarks = " ".join(r for r in _REMARK.findall(code.typed) if r not in code.fills.source)
        return code.place == place - 3 and len(remarks.split()) > _MOST_WORDS_ON_CODE
    if name in names or code.place in (place - 1, place):
        return True
    is_near = place - 3 <= code.place < place
    return (is_near or not names) and bool(_SENTENCE.search(code.typed))
