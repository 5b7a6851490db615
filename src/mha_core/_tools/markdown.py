"""Markdown and its formulas, read as JupyterLab reads them, for pages, slides and feedback."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from html import escape, unescape
from typing import Any, ClassVar

import mistune

_PLUGINS = ("table", "strikethrough", "task_lists", "url")
_TAG = r"<[a-zA-Z/][^>]*>"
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


class Renderer(mistune.HTMLRenderer):
    """Turns Markdown into HTML. Each kind of page subclasses it to say how things are shown.

    Call `html`, and override `formula` and mistune's `link`, `image`, `heading` and so on.
    Markdown would take a formula's _ and * as emphasis. So, as in JupyterLab, a numbered
    placeholder such as @@0@@ stands in for each formula until the rest has been read.
    """

    literal: ClassVar[re.Pattern[str] | None] = None  # other text that is kept from Markdown

    def html(self, source: str) -> str:
        source = re.sub(r"\r\n?", "\n", source)
        self._edge = "@@" + max(re.findall("@*", source), key=len)
        self._typed: dict[str, str] = {}
        self._formulas: dict[str, Formula] = {}
        parse = mistune.create_markdown(renderer=self, plugins=_PLUGINS)
        html = str(parse(self._with_places(source)))
        code_or_tag = rf"<(?P<tag>pre|code|script|style)\b(?s:.*?)</(?P=tag)>|{_TAG}"
        place = rf"(?P<place>{self._edge}\d+{self._edge})(?P<stop>(?:'s\b)?[.,;:)]*)"
        return re.sub(f"{code_or_tag}|{place}", self._put_back, html)

    def plain(self, html: str) -> str:
        """Return the text of a heading or a label, with its formulas as they were typed."""
        return unescape(self._as_typed(re.sub(_TAG, "", html)))

    def formula(self, tex: str, display: bool) -> str:
        """Return the markup for a formula. This base class shows only its TeX."""
        return f"<code>{escape(tex)}</code>"

    def _with_places(self, source: str) -> str:
        text, position = "", 0
        for formula in find_formulas(source):
            place = self._place_for(source[formula.start : formula.end])
            self._formulas[place] = formula
            text, position = text + source[position : formula.start] + place, formula.end
        text += source[position:]
        return self.literal.sub(lambda m: self._place_for(m[0]), text) if self.literal else text

    def _place_for(self, typed: str) -> str:
        place = f"{self._edge}{len(self._typed)}{self._edge}"
        self._typed[place] = escape(typed)
        return place

    def _as_typed(self, html: str) -> str:
        return re.sub(rf"{self._edge}\d+{self._edge}", lambda m: self._typed.get(m[0], m[0]), html)

    def _put_back(self, match: re.Match[str]) -> str:
        if match["place"] not in self._formulas:
            return self._as_typed(match[0])
        formula, stop = self._formulas[match["place"]], match["stop"]
        markup = self.formula(formula.tex, formula.display)
        # A page can style this so that no line breaks between a formula and its full stop.
        return f'<span class="unbroken">{markup}{stop}</span>' if stop else markup


@cache
def headings(source: str) -> tuple[tuple[int, str], ...]:
    r"""Return the level and the plain text of each heading.

    Formulas are as they were typed, and any other dollar sign is written \$.
    """
    found = []

    class Outline(Renderer):
        def heading(self, text: str, level: int, **_: Any) -> str:
            found.append((level, self.plain(re.sub(r"\\?\$", r"\\$", text))))
            return ""

    Outline(escape=False).html(source)
    return tuple(found)


def unmarked(heading: str) -> str:
    """Return a text of `headings` for a place that cannot set formulas, such as a browser's tab."""
    return re.sub(r"\\(\$)|\$", r"\1", heading)


@dataclass(frozen=True)
class Formula:
    start: int
    end: int
    tex: str
    display: bool


def find_formulas(source: str) -> Iterator[Formula]:
    """Yield the formulas in order. None starts in code, and none runs over a blank line."""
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
    """Return where `closing` first stands outside braces.

    If the braces never balance, return where it last stands before a blank line.
    """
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
