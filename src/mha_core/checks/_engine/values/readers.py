"""Reading one value as people write it: a number, an expression, a choice or an ordering."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mha_core.checks._engine.replies import as_array, kind_of, short
from mha_core.checks._engine.values.arithmetic import Expression, UnreadableError, parse


@dataclass(frozen=True)
class Reader:
    kind: Literal["number", "expression", "choice", "ordering"]
    options: tuple[str, ...] = ()  # or an expression's symbols

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.options if self.kind == "expression" else ()

    def read(self, value: Any) -> Any:
        """The value in its one form. Raises UnreadableError."""
        if self.kind == "number":
            return _number(value)
        read = {"expression": _expression, "choice": _choice, "ordering": _ordering}[self.kind]
        return read(value, self.options)


def spelling(value: Any) -> str:
    """One spelling for 8 and 8.0, or for "B", "b." and "(b)"."""
    text = short(value, 80).casefold().removesuffix(".0")
    return re.sub(r"[\s():'\"]|\.(?!\d)", "", text)


def option_meant(value: Any, options: Collection[str]) -> str | None:
    """The option that `value` spells. "n = 8" names the option 8, unless one is spelt so."""
    known, said = {spelling(option): option for option in options}, spelling(value)
    return known.get(said) or known.get(re.sub(r"^([a-z_]+=|[a-z]\W*)(?=\d)", "", said))


def _only_item(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size == 1:
        return value.item()
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def _number(value: Any) -> float:
    value = _only_item(value)
    if isinstance(value, tuple) and _is_digit_groups(value):
        value = "".join(f"{group:03}" for group in value)
    try:
        array = parse(value).at({}) if isinstance(value, str) else as_array(value)
    except UnreadableError as problem:
        raise UnreadableError(f"is {kind_of(value)}, which {problem}") from None
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 1e300:
        return float(value)
    if array is None or array.ndim or isinstance(value, bool):
        raise UnreadableError(f"must be a number, but is {kind_of(value)}")
    if not math.isfinite(array):
        raise UnreadableError(f"must be a finite number, but is {array}")
    return float(array)


def _is_digit_groups(items: tuple[Any, ...]) -> bool:
    """Whether Python has read a number such as 1,234,567 as a tuple."""
    if not 1 < len(items) < 7 or any(type(item) is not int for item in items):
        return False
    return 0 < items[0] < 1000 and all(item == 0 or 100 <= item < 1000 for item in items[1:])


def _expression(value: Any, symbols: tuple[str, ...]) -> Expression:
    if isinstance(value, str):
        try:
            return parse(value, symbols)
        except UnreadableError as problem:
            raise UnreadableError(f"is {kind_of(value)}, which {problem}") from None
    try:
        return parse(repr(_number(value)))
    except UnreadableError:
        raise UnreadableError(f"must be an expression, but is {kind_of(value)}") from None


def _choice(value: Any, options: tuple[str, ...]) -> str:
    value = _only_item(value)
    is_word = isinstance(value, str | int | float | np.generic | None)
    if is_word and (option := option_meant(value, options)):
        return option
    listed = ", ".join(option if option.isdigit() else f'"{option}"' for option in options)
    raise UnreadableError(f"must be one of {listed}")


def _ordering(value: Any, letters: tuple[str, ...]) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise UnreadableError(f'must be letters, as in ["A", "B"], but is {kind_of(value)}')
    steps = re.findall(r"\w", "".join(items)[:200].upper())
    if not steps or not set(steps) <= set(letters):
        raise UnreadableError(f"must be made of the letters {letters[0]} to {letters[-1]}")
    if len(set(steps)) < len(steps):
        raise UnreadableError("uses a step twice")
    return steps
