"""The residual stream: every head adds its own write to the same vector."""

from collections.abc import Iterable
from typing import Any

from mha_core import InputError
from mha_core.widgets._base import HeadWidget, one_of, setting, validator
from mha_core.widgets._encoding import rounded
from mha_core.widgets._example import example, example_trace

POSITION = -1  # the token whose stream is shown


class ResidualStream(HeadWidget):
    """One token's stream: x, each head's write, and their sum.

    `off` lists the heads that are switched off.
    """

    _drawing = "stream.js"
    _widths = (4, 8, 12, 16, 24, 48)
    _max_d, _max_h = 128, 12

    off = setting()
    _check_settings = validator("off")

    def __init__(self, h: int = 4, d: int = 24, *, off: Iterable[int] = ()) -> None:
        super().__init__(d=d, h=h, off=off)

    def _checked(self, name: str, value: Any) -> Any:
        if name != "off":
            return super()._checked(name, value)
        if not isinstance(value, Iterable):
            raise InputError(f"off must be a list of heads, such as [0, 2], but is {value!r}.")
        return sorted({one_of("A head in off", head, range(self.h)) for head in value})

    def _fitted(self, h: int) -> dict[str, Any]:
        return {"off": [head for head in self.off if head < h]}

    def _for_width(self, d: int) -> dict[str, Any]:
        writes = {str(h): example_trace(d, h).writes[:, POSITION] for h in self._heads(d)}
        return {"x": rounded(example(d)[0][POSITION])} | {h: rounded(w) for h, w in writes.items()}
