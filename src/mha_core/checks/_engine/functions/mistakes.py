"""Mistakes that any function can make."""

from mha_core.checks._engine.result import Mistake

_TORCH = "2.5 Batches and torch"

FIXED_AXES = Mistake(
    "fixed_axes",
    "It works for some numbers of batch axes only",
    "With more axes or fewer, it raises. Look for code that counts axes from the front, unpacks "
    "a whole shape, or reverses all axes as `.T` does.",
    _TORCH,
    "HeadSplitter",
)
IN_PLACE = Mistake(
    "input_changed",
    "An input is changed in place",
    "An operator such as `-=` or `/=`, or an assignment to a slice, writes into the caller's "
    "array, even through a view or `torch.from_numpy`. A second call then gets other numbers.",
    _TORCH,
)
