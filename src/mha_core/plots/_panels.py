"""What a panel of a figure shows, as plain data that `_svg` draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mha_core._validation import Array

MOST_WRITTEN = 9  # rows or columns; beyond this a colour bar stands in for the entries
MOST_MARKED = 8  # points of a line

Labels = Sequence[str] | None


class Colour(NamedTuple):
    light: str
    dark: str


PAPER = Colour("#ffffff", "#111111")
INK = Colour("#222222", "#f0f0f0")
BLUE = Colour("#0b5ea8", "#56b4e9")
RED = Colour("#b2301c", "#f08a5d")
GREEN = Colour("#007a59", "#2fc79b")
PURPLE = Colour("#7a4fe0", "#b49cf5")
GREY = Colour("#dddddd", "#3a3a3a")  # for what is not a finite number
SHADE = Colour("#cfe3f3", "#24455e")

# Each line differs in its dashes too, for grey print and for eyes that confuse the colours.
LINE_STYLES = ((INK, ()), (BLUE, (4, 2)), (RED, (6, 2, 1, 2)), (GREEN, (1, 2)), (PURPLE, (9, 3)))


@dataclass(frozen=True)
class Grid:
    """A matrix. 0 is the paper, `peak` is `colour`, and −`peak` is red if it is `signed`."""

    title: str
    values: Array
    names: tuple[str, str]  # of the rows and of the columns
    rows: Labels = None
    columns: Labels = None
    colour: Colour = BLUE
    peak: float = 1
    signed: bool = False

    @property
    def entries(self) -> list[list[str]]:
        """The text of each cell, or nothing if the matrix is too large for it."""
        if max(self.values.shape) > MOST_WRITTEN:
            return []
        digits = 0 if np.array_equal(self.values, self.values.round()) else 2
        return [[typeset(f"{entry:z.{digits}f}") for entry in row] for row in self.values]

    @property
    def has_bar(self) -> bool:
        return not self.entries and not np.isin(self.values, (0, 1)).all()

    @property
    def limits(self) -> tuple[float, float]:
        return -self.peak if self.signed else 0, self.peak

    def describe(self) -> str:
        if not self.entries:
            return f"{self.title}: a matrix of {' × '.join(map(str, self.values.shape))}"
        rows = zip(self.rows or range(len(self.values)), self.entries, strict=True)
        columns = f" (columns {', '.join(self.columns)})" if self.columns else ""
        listed = "; ".join(f"row {label}: {', '.join(row)}" for label, row in rows)
        return f"{self.title}{columns}. {listed}"


@dataclass(frozen=True)
class Line:
    label: str
    x: Array
    y: Array
    notes: Sequence[str] = ()  # written beside the points


@dataclass(frozen=True)
class Chart:
    """Lines, with a legend for those that have a label."""

    title: str
    lines: Sequence[Line]
    names: tuple[str, str]  # of x and of y
    log: str = ""  # holds "x", "y" or both
    from_zero: bool = False
    reach: Sequence[float] = ()  # more values of y that the axis must hold

    @property
    def stops(self) -> list[float]:
        """The values of x, if they are few enough for each to get a tick and a marker."""
        stops = np.unique(np.concatenate([line.x for line in self.lines])).tolist()
        noted = any(line.notes for line in self.lines)
        return stops if noted or len(stops) <= MOST_MARKED else []

    def describe(self) -> str:
        def points(line: Line) -> str:
            shown = range(len(line.x)) if self.stops else (0, -1)
            pairs = (f"{line.y[i]:.3g} at {line.x[i]:g}" for i in shown)
            return f"{line.label} {(', ' if self.stops else ' to ').join(pairs)}".strip()

        return f"{self.title}, against {self.names[0]}: {'; '.join(map(points, self.lines))}"


@dataclass(frozen=True)
class Cloud:
    """Points in the plane, over the convex hull of `corners`."""

    title: str
    corners: Array
    points: Array
    box: Array  # the lowest (x, y) and the highest, which the panels of a figure share
    names: tuple[str, str] = ("column 0", "column 1")

    @property
    def outline(self) -> Array:
        """The hull's corners in order: its lower chain from the left, then its upper one back."""
        ordered = sorted({complex(*corner) for corner in self.corners}, key=_by_x)
        outline = _left_turns(ordered) + _left_turns(ordered[::-1])[1:]
        return np.array([_by_x(corner) for corner in outline])

    def describe(self) -> str:
        return f"{self.title}: {len(self.points)} points and the hull of {len(self.corners)} values"


Panel = Grid | Chart | Cloud


def _by_x(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _left_turns(points: list[complex]) -> list[complex]:
    kept: list[complex] = []
    for point in points:
        while len(kept) > 1 and ((kept[-1] - kept[-2]).conjugate() * (point - kept[-1])).imag <= 0:
            kept.pop()
        kept.append(point)
    return kept


def typeset(number: str) -> str:
    return number.replace("inf", "∞").replace("-", "−")


def ink_on(colour: str, strength: float, paper: str) -> str:
    """Return black or white, whichever shows better on this much of the colour on the paper."""
    top, under = (np.array(list(bytes.fromhex(code[1:]))) / 255 for code in (colour, paper))
    linear = ((strength * top + (1 - strength) * under + 0.055) / 1.055) ** 2.4
    # WCAG's luminance, and the value at which the two contrasts are equal
    return "#000000" if linear @ [0.2126, 0.7152, 0.0722] > 0.179 else "#ffffff"
