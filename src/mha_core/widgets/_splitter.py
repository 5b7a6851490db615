"""The head splitter: one pass through the layer, with each head in its own colour."""

from typing import Any

from mha_core import merge_heads
from mha_core.widgets._base import HeadWidget, one_of, setting, validator
from mha_core.widgets._encoding import hundredths, signed
from mha_core.widgets._example import WORDS, example, example_trace

STAGES = ("input", "project", "split", "attend", "concatenate", "mix")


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
        return super()._all_states() | {"words": WORDS, "stages": STAGES}

    def _for_width(self, d: int) -> dict[str, Any]:
        passes = {h: example_trace(d, h) for h in self._heads(d)}
        q, k, v = (merge_heads(part) for part in (passes[1].q, passes[1].k, passes[1].v))
        packed = {"X": example(d)[0], "Q": q, "K": k, "V": v}
        return {name: signed(matrix) for name, matrix in packed.items()} | {
            str(h): {
                "maps": hundredths(run.weights),
                "concat": signed(run.concat),
                "output": signed(run.output),
            }
            for h, run in passes.items()
        }
