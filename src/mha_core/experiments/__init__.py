"""The lessons' experiments: training a layer on look-ups, and measuring what one costs.

`lookup_examples`, `train_heads` and `train_temperature` need only NumPy. The rest take or return
torch's tensors, and load torch when they are imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mha_core.experiments._task import lookup_examples
from mha_core.experiments._training import Training, train_heads, train_temperature

if TYPE_CHECKING:
    from mha_core.experiments._measure import count_flops, largest_tensor, seconds
    from mha_core.experiments._torch_lookup import lookup_task, train_lookup

__all__ = [
    "Training",
    "count_flops",
    "largest_tensor",
    "lookup_examples",
    "lookup_task",
    "seconds",
    "train_heads",
    "train_lookup",
    "train_temperature",
]

_NEED_TORCH = {
    "count_flops": "_measure",
    "largest_tensor": "_measure",
    "seconds": "_measure",
    "lookup_task": "_torch_lookup",
    "train_lookup": "_torch_lookup",
}


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
