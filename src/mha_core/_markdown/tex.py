"""Finding the formulas in Markdown, by JupyterLab's rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_BLANK_LINE = r"\n[ \t>]*\n"
# Code and escaped dollars are matched only so that no formula starts in them.
_START = re.compile(
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)"
    rf"|(?<![`\\])(?P<ticks>`+)(?!`)(?s:(?!{_BLANK_LINE}).)+?(?<!`)(?P=ticks)(?!`)"
    r"|\\\$"
    r"|(?P<opening>\$\$?|\\\\[(\[]|\\begin\{(?P<environment>[a-zA-Z]+\*?)\})",
    re.MULTILINE,
)
_CLOSING = {"$": "$", "$$": "$$", r"\\(": r"\\)", r"\\[": r"\\]"}


@dataclass(frozen=True)
class Formula:
    start: int
    end: int
    tex: str
    display: bool


def find_formulas(source: str) -> Iterator[Formula]:
    """The formulas in order. None starts in code, and none runs over a blank line."""
    position = 0
    while found := _START.search(source, position):
        position, opening, environment = found.end(), found["opening"], found["environment"]
        if not opening:
            continue
        closing = rf"\end{{{environment}}}" if environment else _CLOSING[opening]
        stop = _find_closing(source, position, closing)
        if stop is None:
            continue
        start, end = found.start(), stop + len(closing)
        tex = source[start:end] if environment else source[position:stop]
        if source[source.rfind("\n", 0, start) + 1 :].lstrip().startswith(">"):
            tex = re.sub(r"\n[ >]*", "\n", tex)
        one_line = " ".join(re.sub(r"(?<!\\)%.*\n", "\n", tex).split())
        yield Formula(start, end, one_line, display=opening not in ("$", r"\\("))
        position = end


def _find_closing(source: str, start: int, closing: str) -> int | None:
    """Where `closing` first stands outside braces or, if they never balance, where it last does."""
    marks = re.compile(rf"{re.escape(closing)}|\\.|[{{}}]|{_BLANK_LINE}")
    depth, last = 0, None
    for mark in marks.finditer(source, start):
        if mark[0] == closing:
            last = mark.start()
            if not depth:
                break
        elif mark[0] == "{":
            depth += 1
        elif mark[0] == "}":
            depth = max(depth - 1, 0)
        elif mark[0].startswith("\n"):
            break
    return last
