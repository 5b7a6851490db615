"""Panels as a matplotlib figure, made without pyplot and its global state."""

from base64 import b64encode
from io import BytesIO
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mha_core.plots._panels import (
    GREY,
    INK,
    LINE_STYLES,
    MOST_WRITTEN,
    PAPER,
    RED,
    SHADE,
    Chart,
    Cloud,
    Grid,
    Panel,
    ink_on,
)
from mha_core.plots._svg import SvgFigure

_FONT_SIZE = 12
_DPI = 90


class LessonFigure(Figure):
    """It shows as its SVG twin until somebody changes it, and from then on as itself."""

    svg: SvgFigure

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        watcher = self.stale_callback
        super().savefig(*args, **kwargs)
        self.stale_callback = watcher  # laying out is no change

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        png = BytesIO()
        # Twice the pixels that it is shown at, for sharp screens and projectors.
        self.savefig(png, format="png", dpi=2 * _DPI)
        shown = {"width": round(self.get_figwidth() * _DPI), "alt": repr(self.svg)}
        data = {"image/png": b64encode(png.getvalue()).decode(), "text/plain": repr(self.svg)}
        if self.stale_callback is _on_change:
            data["text/html"] = self.svg._repr_html_()
        return data, {"image/png": shown}


def _on_change(figure: Any, _stale: bool) -> None:
    figure.stale_callback = None


def lesson_figure(svg: SvgFigure) -> LessonFigure:
    columns = min(2 if isinstance(svg.panels[0], Chart) else 4, len(svg.panels))
    rows = -(-len(svg.panels) // columns)
    widths, heights = np.array([_inches(panel) for panel in svg.panels]).T
    if rows > 1:
        widths = np.full(columns, widths.max())
    size = (widths.sum(), rows * heights.max())
    # White even in a dark theme, where dark labels would vanish on a clear ground.
    figure = LessonFigure(size, layout="constrained", facecolor="white")
    places = figure.add_gridspec(rows, columns, width_ratios=widths)
    axes = [figure.add_subplot(places[n]) for n in range(len(svg.panels))]
    for ax, panel in zip(axes, svg.panels, strict=True):
        ax.set_title(panel.title, fontsize=_FONT_SIZE + 1, parse_math=False)
        ax.tick_params(labelsize=_FONT_SIZE)
        across, up = panel.names[::-1] if isinstance(panel, Grid) else panel.names
        ax.set_xlabel(across, fontsize=_FONT_SIZE, parse_math=False)
        ax.set_ylabel(up, fontsize=_FONT_SIZE, parse_math=False)
        match panel:
            case Grid():
                _grid(ax, panel)
            case Chart():
                _chart(ax, panel)
            case Cloud():
                _cloud(ax, panel)
    figure.svg, figure.stale_callback = svg, _on_change
    return figure


def _inches(panel: Panel) -> tuple[float, float]:
    match panel:
        case Grid() if panel.entries:
            rows, columns = panel.values.shape
            cell = 0.62 if max(rows, columns) <= 4 else 0.5
            return max(2.6, 1.0 + cell * columns), 1.0 + cell * rows
        case Chart():
            return 4.8 if panel.stops else 7, 3.6
        case _:
            return 4.2, 3.7


def _grid(ax: Axes, grid: Grid) -> None:
    stops = [RED.light] * grid.signed + [PAPER.light, grid.colour.light]
    colours = LinearSegmentedColormap.from_list("grid", stops, N=255).with_extremes(bad=GREY.light)
    image = ax.imshow(grid.values, cmap=colours, norm=Normalize(*grid.limits))
    if grid.has_bar:
        ax.figure.colorbar(image, ax=ax, shrink=0.85)
    for row, entries in enumerate(grid.entries):
        fills = image.to_rgba(np.ma.masked_invalid(grid.values[row]))
        for column, (entry, fill) in enumerate(zip(entries, fills, strict=True)):
            ink = ink_on(to_hex(fill), 1, PAPER.light)
            ax.text(column, row, entry, ha="center", va="center", color=ink, size=_FONT_SIZE - 1)
    most = MOST_WRITTEN + 1 if grid.entries else 6
    for axis, labels in ((ax.yaxis, grid.rows), (ax.xaxis, grid.columns)):
        if labels is None:
            axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))
        else:
            axis.set_ticks(range(len(labels)), labels, parse_math=False)
    if grid.columns and max(map(len, grid.columns)) > 5:
        for label in ax.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    ax.tick_params(length=0)


def _chart(ax: Axes, chart: Chart) -> None:
    marker = "o" if chart.stops else None
    for line, (colour, dashes) in zip(chart.lines, cycle(LINE_STYLES), strict=False):
        ax.plot(line.x, line.y, marker=marker, color=colour.light, dashes=dashes, label=line.label)
        for x, y, note in zip(line.x, line.y, line.notes, strict=False):
            ax.annotate(
                note,
                (x, y),
                xytext=(0, 9),
                textcoords="offset points",
                ha="center",
                fontsize=_FONT_SIZE - 1,
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.85},
            )
    for y in chart.reach:
        ax.update_datalim([(1, y)], updatex=False)
    ax.set(**{f"{axis}scale": "log" for axis in chart.log})
    ax.minorticks_off()
    if chart.stops:
        ax.set_xticks(chart.stops, [f"{stop:g}" for stop in chart.stops])
        ax.margins(x=0.1, y=0.16)
    if chart.from_zero:
        ax.set_ylim(bottom=0)
    ax.spines[["top", "right"]].set_visible(False)
    if any(line.label for line in chart.lines):
        labels = [line.label for line in chart.lines]
        for text in ax.legend(ax.lines, labels, frameon=False, fontsize=_FONT_SIZE).get_texts():
            text.set_parse_math(False)


def _cloud(ax: Axes, cloud: Cloud) -> None:
    ax.fill(*cloud.outline.T, color=SHADE.light, zorder=0)
    x, y = cloud.points.T
    ax.scatter(x, y, s=7, color=INK.light, linewidths=0)
    x, y = cloud.corners.T
    ax.scatter(x, y, s=70, marker="s", facecolor="white", edgecolor=INK.light)
    for j, corner in enumerate(cloud.corners):
        above = corner[1] > cloud.corners[:, 1].min()
        ax.annotate(
            f"$v_{{{j}}}$",
            corner,
            xytext=(-16, 9 if above else -16),
            textcoords="offset points",
            fontsize=_FONT_SIZE + 2,
        )
    ax.set(xlim=cloud.box[:, 0], ylim=cloud.box[:, 1], aspect="equal")
