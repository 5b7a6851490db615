"""Marking one's own written answer, in the self-study edition."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

from mha_core.checks._engine.outline import Entry

_TICKS = Path(".mha_ticks.json")  # beside the notebook, so that they outlast the kernel


class Rubric:
    """The ticks that a student has given to one written answer. Rewriting it clears them."""

    def __init__(self, entry: Entry, key: dict[str, Any]) -> None:
        self._entry, self._model, self._items = entry, key["model"], key["rubric"]
        self._digest = hashlib.sha256(f"{entry.answer} {entry.text}".encode()).hexdigest()
        self.ticks: list[int] | None = _stored().get(self._digest)

    @property
    def credit(self) -> float:
        earned = sum(
            item["points"] for n, item in enumerate(self._items) if n in (self.ticks or ())
        )
        return float(earned / (sum(item["points"] for item in self._items) or 1))

    def widget(self, on_change: Callable[[], object]) -> Any:
        import ipywidgets as widgets

        boxes = [
            widgets.Checkbox(
                n in (self.ticks or ()),
                description="My answer earns this",
                indent=False,
            )
            for n in range(len(self._items))
        ]

        def store(change: Any) -> None:
            self.ticks = [n for n, box in enumerate(boxes) if box.value]
            with suppress(OSError):
                _TICKS.write_text(json.dumps(_stored() | {self._digest: self.ticks}), "utf-8")
            on_change()

        def text(html: str) -> Any:
            return widgets.HTML(f'<div style="line-height:1.5;max-width:50em">{html}</div>')

        rows = [text(f"<p><b>Model answer</b></p>{self._model}<p><b>Rubric</b></p>")]
        for box, item in zip(boxes, self._items, strict=True):
            box.observe(store, "value")
            rows += [text(item["html"]), box]
        title = f"{escape(self._entry.title)}: open the model answer, and mark your own"
        return widgets.Accordion([widgets.VBox(rows)], titles=[title])


def _stored() -> dict[str, list[int]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_TICKS.read_bytes()))
    return {}
