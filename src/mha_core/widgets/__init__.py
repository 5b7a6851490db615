"""Interactive pictures for notebooks. Each is an ipywidgets widget with traits `h` and `d`."""

from mha_core.widgets._browser import HeadBrowser
from mha_core.widgets._budget import Budget
from mha_core.widgets._hull import ConvexHull
from mha_core.widgets._lookup import QueryLookup
from mha_core.widgets._splitter import HeadSplitter
from mha_core.widgets._stream import ResidualStream
from mha_core.widgets._temperature import Temperature

__all__ = [
    "Budget",
    "ConvexHull",
    "HeadBrowser",
    "HeadSplitter",
    "QueryLookup",
    "ResidualStream",
    "Temperature",
]
