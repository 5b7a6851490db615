"""A small table of results, as HTML in a notebook and as aligned text elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from typing import Any

from mha_core.plots._figure import require_named


def number(value: object) -> str:
    """Write a whole number in full, and any other to three significant figures."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral):
        return f"{int(value):,}"
    real = float(value)
    if abs(real) >= 99.95:
        return f"{real:,.0f}"
    return f"{real:.3g}" if abs(real) < 0.1 else f"{real:#.3g}"


@dataclass(frozen=True, repr=False)
class FigureTable:
    header: list[str]
    rows: list[list[str]]

    def __repr__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)

    def _repr_html_(self) -> str:
        header = "".join(_cell("th", text, ' scope="col"') for text in self.header)
        body = "".join(
            "<tr>" + _cell("th", label, ' scope="row"') + _cells(entries) + "</tr>"
            for label, *entries in self.rows
        )
        # These classes keep JupyterLab from reading a pair of $ signs as a formula.
        return (
            '<table class="tex2jax_ignore mathjax_ignore" style="font-size: 1em">'
            f"<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
        )


def _cell(tag: str, text: str, scope: str = "") -> str:
    return f'<{tag}{scope} style="text-align: right">{escape(text)}</{tag}>'


def _cells(entries: list[str]) -> str:
    return "".join(_cell("td", entry) for entry in entries)


def table(rows: Mapping[Any, Mapping[str, object]], index: str = "") -> FigureTable:
    """Lay out {row label: {column: value}}. `index` heads the column of row labels."""
    require_named("rows", rows, '{1: {"rank": 6}}')
    for label, row in rows.items():
        require_named(f"Row {label!r}", row, '{"rank": 6}')
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    return FigureTable(
        [index, *map(str, columns)],
        [
            [str(label), *(number(row.get(column, "")) for column in columns)]
            for label, row in rows.items()
        ],
    )
