"""The budget: what one layer costs as h moves."""

from typing import Any

import traitlets

from mha_core import MODELS, valid_heads
from mha_core._validation import kv_heads
from mha_core.widgets._base import HeadWidget, at_most, nearest, setting, validator

_MAX_T = 131072  # every count stays below 2⁵³, so the browser's arithmetic is exact


class Budget(HeadWidget):
    """Parameters, FLOPs, attention memory and KV cache of one layer, each plotted against h.

    `h_kv` is the number of key/value heads. None gives every head its own. If h moves to a
    number that it does not divide, it follows, and comes back when it can.
    """

    _drawing = "budget.js"
    _widths = (64, 128, 256, 512, 768, 1024, 2048, 4096, 8192, 12288)

    T = setting()
    h_kv = setting()
    _check_settings = validator("T", "h_kv")
    _kv_asked = traitlets.Int(None, allow_none=True).tag(sync=True)
    _kv_given: int | None = None

    def __init__(self, h: int = 8, d: int = 512, T: int = 1024, h_kv: int | None = None) -> None:
        super().__init__(d=d, h=h, T=T, h_kv=h_kv)
        self._kv_asked = self._kv_given = self.h_kv

    def _checked(self, name: str, value: Any) -> Any:
        if name == "T":
            return at_most(name, value, _MAX_T)
        if name == "h_kv":
            return None if value is None else kv_heads(self.h, value)
        return super()._checked(name, value)

    def _fitted(self, h: int) -> dict[str, Any]:
        def fitting(h_kv: int | None) -> int | None:
            return h_kv and nearest(valid_heads(h), h_kv)

        if self.h_kv not in (self._kv_given, fitting(self._kv_asked)):  # so somebody has set it
            self._kv_asked = self.h_kv
        self._kv_given = fitting(self._kv_asked)
        return {"h_kv": self._kv_given}

    def _all_states(self) -> dict[str, Any]:
        models = {
            name: {
                "d": model.d,
                "h": model.h,
                "h_kv": None if model.h_kv == model.h else model.h_kv,
            }
            for name, model in MODELS.items()
        }
        lengths = [2**power for power in range(4, _MAX_T.bit_length())]
        return super()._all_states() | {"models": models, "lengths": lengths}
