"""A widget's picture where widgets cannot run. The widget's own module draws it, in QuickJS."""

import json
import sys
from base64 import b64encode
from dataclasses import dataclass
from html import escape
from typing import Any

from mha_core.widgets._source import script

# When its kernel is gone, JupyterLab shows an error for a widget and ignores the other formats in
# the same output. So the still is the next output. It hides that error, and a live view hides it.
_HIDE_DEAD_WIDGET = (
    ".jp-OutputArea-child:has(+ .jp-OutputArea-child .mha-still):not(:has(.mha-widget))"
    "{display:none}"
)

# The cell alone would not do: a new kernel has not run the imports above it.
_ADVICE = "A still picture. To use the widget in Jupyter, choose Run ▸ Run All Cells."


@dataclass(frozen=True)
class Still:
    svg: str
    description: str

    def html(self, css_class: str) -> str:
        source = "data:image/svg+xml;base64," + b64encode(self.svg.encode("utf-8")).decode("ascii")
        return (
            f'<div class="mha-still {css_class}"><style>{_HIDE_DEAD_WIDGET}</style>'
            f'<img src="{source}" alt="{escape(self.description)}" style="max-width:100%">'
            f"<p><em>{_ADVICE}</em></p></div>"
        )


def draw_still(drawing: str, state: dict[str, Any]) -> Still:
    code = script("picture.js", drawing)
    if sys.platform == "emscripten":  # QuickJS has no build for a browser, which needs none
        from pyodide.code import run_js

        draw = run_js(f"(state) => {{{code}\nreturn stillPicture(figure, JSON.parse(state));}}")
        return Still(**draw(json.dumps(state)).to_py())
    import dukpy

    return Still(**dukpy.evaljs(f"{code}\nstillPicture(figure, dukpy.state);", state=state))
