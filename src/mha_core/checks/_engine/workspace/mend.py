"""Standing the reference in for a student's earlier answers, so that one slip costs once."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from mha_core.checks._engine.functions.definition import Definition
from mha_core.checks._engine.question import built_ins
from mha_core.checks._engine.workspace.plain import is_tensor, plain
from mha_core.checks._engine.workspace.watch import unwatched


def tensor_types() -> list[Any]:
    """What a helper might return when given NumPy arrays: None for NumPy, or a torch dtype."""
    torch = sys.modules.get("torch")
    return [None, torch.float64, torch.float32] if torch else [None]


def as_tensor(value: Any, dtype: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return sys.modules["torch"].as_tensor(value, dtype=dtype if value.dtype.kind == "f" else None)


@contextmanager
def mended(namespace: dict[str, Any], names: Sequence[str], dtype: Any) -> Iterator[None]:
    """Replace the named helpers, and other names for them, while the block runs."""
    stand_ins: dict[str, Any] = {}
    for name in names:
        own = namespace.get(name)
        if isinstance(step := built_ins().get(name), Definition):
            aliases = [key for key, value in namespace.items() if callable(own) and value is own]
            stand_ins |= dict.fromkeys([name, *aliases], _stand_in(step, own, dtype))
    saved = {key: namespace[key] for key in stand_ins if key in namespace}
    namespace.update(stand_ins)
    try:
        yield
    finally:
        for key in stand_ins:
            namespace.pop(key, None)
        namespace.update(saved)


@cache
def _options(step: Definition) -> tuple[Collection[str], Collection[str]]:
    """The flags that its cases set, and the further options that students add."""
    flags = dict.fromkeys(flag for case in step.cases() for flag in case.kwargs)
    taken = list(inspect.signature(step.stand_in).parameters) if step.stand_in else []
    return flags, taken[len(step.parameters) :]


def _stand_in(step: Definition, own: Any, dtype: Any) -> Callable[..., Any]:
    """The reference, called the way the student's own helper is."""
    reference, arity = step.stand_in or step.reference, len(step.parameters)
    flags, extras = _options(step)
    try:
        signature = inspect.signature(own)
    except (TypeError, ValueError):
        either = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature(
            [inspect.Parameter(name, either) for name in step.parameters]
            + [inspect.Parameter(name, either, default=None) for name in (*flags, *extras)]
        )
    parameters = list(signature.parameters)

    def flag_meant(key: str, taken: Collection[str]) -> str | None:
        """The student may have renamed a flag, as `is_causal` or as `masked`."""
        renamed = (flag for flag in flags if flag not in parameters and flag not in taken)
        return next((flag for flag in flags if flag in key), next(renamed, None))

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        inputs = [given.pop(key) for key in parameters[:arity] if key in given]
        options: dict[str, Any] = {}
        for key, value in given.items():
            if key in extras:
                options[key] = value
            elif isinstance(value, bool | np.bool_) and (flag := flag_meant(key, options)):
                options[flag] = value
            elif value is not signature.parameters[key].default:
                # The student has extended this helper, and only their version knows how.
                return own(*args, **kwargs)
        if len(inputs) != arity:
            return own(*args, **kwargs)
        return _run(reference, inputs, options, dtype)

    return stand_in


@unwatched
def _run(
    reference: Callable[..., Any], inputs: list[Any], options: dict[str, Any], dtype: Any
) -> Any:
    result = reference(*map(plain, inputs), **options)
    if dtype is None and is_tensor(inputs[0]):
        dtype = inputs[0].dtype
    return result if dtype is None else sys.modules["torch"].tensor(result, dtype=dtype)
