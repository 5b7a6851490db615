"""Passing between plain data and torch tensors. Nothing here imports torch before it is needed."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

ABOUT_FLOAT64 = re.compile("double|float64", re.IGNORECASE)  # in an error about mixed types


def is_tensor(value: Any) -> bool:
    # Whoever made a tensor has imported torch already.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield all that is inside nested lists, tuples and dicts, with the indices that lead to it."""
    if isinstance(value, dict | list | tuple):
        for index, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, index))
    else:
        yield path, value


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """Return the same nest of lists, tuples and dicts, with `change` applied to what it holds."""
    if isinstance(value, dict):
        return {key: mapped(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [mapped(change, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value)


def has_tensor(value: Any) -> bool:
    return any(is_tensor(leaf) for _, leaf in leaves(value))


def as_tensors(value: Any, dtype: Any = None) -> Any:
    """Return `value` with a new tensor in place of each array. Floats get `dtype`, if given."""

    def convert(leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray):
            return leaf
        tensor = import_module("torch").from_numpy(leaf.copy())
        return tensor.to(dtype) if dtype and leaf.dtype.kind == "f" else tensor

    return mapped(convert, value)


def as_arrays(value: Any) -> Any:
    """Return `value` with a new array in place of each tensor. 16-bit floats become float32."""

    def convert(leaf: Any) -> Any:
        if not is_tensor(leaf):
            return leaf
        # `detached` does the same, but the watch would take it for a student's call of mha_core.
        is_coarse = leaf.is_floating_point() and leaf.dtype.itemsize < 4
        return (leaf.float() if is_coarse else leaf).detach().cpu().numpy().copy()

    return mapped(convert, value)


def fingerprint(value: Any) -> list[Any]:
    """Return a list that changes whenever an array or a tensor in `value` does."""
    # Every argument of every call comes here twice, and nearly all are bare arrays.
    arrays = [((), value)] if type(value) is np.ndarray else leaves(as_arrays(value))
    return [(path, a.shape, a.tobytes()) for path, a in arrays if isinstance(a, np.ndarray)]


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed torch's generator for the block, if torch is in use, and then put it back."""
    if not (torch := sys.modules.get("torch")):
        yield
        return
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
