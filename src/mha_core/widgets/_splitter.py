"""The head splitter: one pass through the layer, with each head in its own colour."""

from typing import Any

import numpy as np

from mha_core import merge_heads
from mha_core._validation import Array
from mha_core.widgets._base import HeadWidget, one_of, setting, validator
from mha_core.widgets._encoding import hundredths
from mha_core.widgets._example import TOKENS, example, example_trace

STAGES = ("input", "project", "split", "attend", "concatenate", "mix")
_WIDEST_SHADED = 64  # a wider matrix has columns too thin to see


def _sizes(**matrices: Array) -> dict[str, str]:
    return {
        name: hundredths(np.abs(matrix) / np.abs(matrix).max())
        for name, matrix in matrices.items()
        if matrix.shape[-1] <= _WIDEST_SHADED
    }


class HeadSplitter(HeadWidget):
    """X, the packed matrices cut into heads, the h attention maps, the concatenation and W_O.

    `stage` is the last step shown, and `head` is the head to follow, or None.
    """

    _drawing = "splitter.js"
    _widths = (4, 8, 12, 16, 24, 32, 48, 64)
    _max_d, _max_h = 1024, 64

    stage = setting()
    head = setting()
    _check_settings = validator("stage", "head")

    def __init__(
        self, h: int = 4, d: int = 32, *, stage: str = "mix", head: int | None = None
    ) -> None:
        super().__init__(d=d, h=h, stage=stage, head=head)

    def _checked(self, name: str, value: Any) -> Any:
        if name == "stage":
            return one_of(name, value, STAGES)
        if name == "head":
            return None if value is None else one_of(name, value, range(self.h))
        return super()._checked(name, value)

    def _fitted(self, h: int) -> dict[str, Any]:
        return {"head": self.head if self.head in range(h) else None}

    def _all_states(self) -> dict[str, Any]:
        return super()._all_states() | {"T": TOKENS, "stages": STAGES}

    def _for_width(self, d: int) -> dict[str, Any]:
        passes = {h: example_trace(d, h) for h in self._heads(d)}
        q, k, v = (merge_heads(part) for part in (passes[1].q, passes[1].k, passes[1].v))
        return _sizes(x=example(d)[0], q=q, k=k, v=v) | {
            str(h): _sizes(concat=run.concat, output=run.output) | {"maps": hundredths(run.weights)}
            for h, run in passes.items()
        }
