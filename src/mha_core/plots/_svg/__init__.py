"""Panels as SVG images, which wrap like words, grow with the font and follow the theme.

They need no script, so they also show in a notebook that is not trusted.
"""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NoReturn

from mha_core._validation import InputError
from mha_core.plots._panels import Chart, Cloud, Grid, Panel
from mha_core.plots._svg.grid import draw_grid
from mha_core.plots._svg.plane import draw_chart, draw_cloud
from mha_core.plots._svg.sheet import EM, Sheet

# An image takes its theme from `color-scheme`, which JupyterLab and our pages set themselves.
_STYLE = (
    "@media screen{"
    ".vscode-light .mha-figure,html[theme=light] .mha-figure{color-scheme:light}"
    ".vscode-dark .mha-figure,html[theme=dark] .mha-figure{color-scheme:dark}}"
    "@media print{.mha-figure{color-scheme:light}}"
)


@dataclass(frozen=True, repr=False)
class SvgFigure:
    description: str
    panels: Sequence[Panel]

    def __repr__(self) -> str:
        return self.description

    def _repr_html_(self) -> str:
        return figure_html([(_draw(panel), panel.describe()) for panel in self.panels])

    def savefig(self, *_args: object, **_kwargs: object) -> NoReturn:
        raise InputError(
            "savefig needs matplotlib, which is not installed here. "
            "Save a panel from your browser's menu: hold Shift and right-click it."
        )


def figure_html(described: Sequence[tuple[Sheet, str]]) -> str:
    top = min(sheet.top for sheet, _ in described)  # lines up plots whose titles differ in height
    images = []
    for sheet, description in described:
        drawing = sheet.drawing(top)
        source = b64encode(drawing.as_svg().encode()).decode()
        images.append(
            f'<img class="mha-panel" alt="{escape(description)}" '
            f'style="width:{drawing.width / EM:.2f}em;max-width:100%;margin:0;'
            f'vertical-align:top" src="data:image/svg+xml;base64,{source}">'
        )
    return f'<div class="mha-figure"><style>{_STYLE}</style>{"".join(images)}</div>'


def _draw(panel: Panel) -> Sheet:
    match panel:
        case Grid():
            return draw_grid(panel)
        case Chart():
            return draw_chart(panel)
        case Cloud():
            return draw_cloud(panel)
