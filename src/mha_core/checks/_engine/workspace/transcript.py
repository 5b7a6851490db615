"""What a student's code printed, and which of their lines it stopped at."""

import io
import linecache
from collections.abc import Sequence
from itertools import groupby
from types import FrameType

_MOST_CHARACTERS, _MOST_LINES, _WIDTH, _MOST_FRAMES = 4000, 20, 160, 6


class Printout(io.TextIOBase):
    """A stream that keeps only its beginning."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._text = ""

    def write(self, text: str) -> int:
        if len(self._text) < _MOST_CHARACTERS:
            self._text += text[: _MOST_CHARACTERS - len(self._text)]
        return len(text)

    def lines(self) -> list[str]:
        lines = [line for line in self._text.splitlines() if line.strip()]
        cut = len(lines) > _MOST_LINES or len(self._text) == _MOST_CHARACTERS
        return lines[:_MOST_LINES] + ["… and more"] * cut


def own_lines(frames: Sequence[tuple[FrameType, int]]) -> list[str]:
    """A traceback of these frames, in which a recursion shows once."""
    places = [(frame.f_code.co_name, frame.f_code.co_filename, line) for frame, line in frames]
    return [
        f"{function}, line {line}: {linecache.getline(file, line or 0).strip()}".removesuffix(": ")
        for (function, file, line), _ in groupby(places)
    ][-_MOST_FRAMES:]


def section(heading: str, lines: Sequence[str]) -> str:
    """A heading over a block of code, as a check's message has them, or "" for no lines."""
    trimmed = (line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…" for line in lines)
    shown = ("".join(c if c.isprintable() else " " for c in line) for line in trimmed)
    return f"{heading}\n\n" + "\n".join(f"    {line}" for line in shown) if lines else ""
