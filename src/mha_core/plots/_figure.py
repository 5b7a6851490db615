"""From panels to the figure that `plots` returns."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeAlias

from mha_core._validation import InputError
from mha_core.plots._panels import Panel

if TYPE_CHECKING:
    import matplotlib.figure

# Where matplotlib is not installed, an SvgFigure stands in.
Figure: TypeAlias = "matplotlib.figure.Figure"


def figure(kind: str, panels: Sequence[Panel]) -> Any:
    """The libraries load only now, so that importing `plots` stays quick."""
    from mha_core.plots._svg import SvgFigure

    svg = SvgFigure(f"{kind}: {'; '.join(panel.title for panel in panels)}", panels)
    if find_spec("matplotlib") is None:
        return svg
    from mha_core.plots._matplotlib import lesson_figure

    return lesson_figure(svg)


def require_named(name: str, value: object, example: str) -> None:
    if not isinstance(value, Mapping) or not value:
        raise InputError(f"{name} must be a dictionary with at least one item, such as {example}.")


def axis_names(axes: Sequence[str]) -> tuple[str, str]:
    if isinstance(axes, str) or len(axes) != 2:
        raise InputError(f'axes must be two names, such as ("query", "key"), but is {axes!r}.')
    return str(axes[0]), str(axes[1])
