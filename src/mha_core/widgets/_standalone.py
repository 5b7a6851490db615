"""A working widget in a plain web page, with no kernel and no network."""

import json
from typing import Any

from mha_core._validation import InputError
from mha_core.widgets._source import read


def standalone_html(state: dict[str, Any]) -> str:
    """An HTML fragment for a widget's synced state, or for its entry in a notebook's metadata."""
    state = state.get("state", state)
    if "_still_class" not in state:
        raise InputError("Only the widgets of mha_core.widgets can be put in a static page.")
    # With no "<" in it, no token can close the script element.
    literal = json.dumps(state, separators=(",", ":")).replace("<", "\\u003c")
    return (
        f"<div><style>{state['_css']}</style>"
        f"<script>{read('standalone.js')}(document.currentScript.parentElement, {literal});"
        "</script></div>"
    )
