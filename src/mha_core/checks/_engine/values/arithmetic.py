"""Reading arithmetic as people write it, such as "3 d^2" or "4 × 8,192²". Nothing is executed."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mha_core._validation import Array

MAX_LENGTH = 200
_SPELLINGS = {
    "^": "**",
    "²": "**2",
    "³": "**3",
    "×": "*",
    "·": "*",
    "⋅": "*",
    r"\cdot": "*",
    r"\times": "*",
    "÷": "/",
    ":": "/",
    "−": "-",
    "ₕ": "_h",
    "{": "(",
    "}": ")",
    "$": "",
    r"\sqrt": "sqrt",
    "np.sqrt": "sqrt",
    "math.sqrt": "sqrt",
}
_NUMBER = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_GROUPED = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:[, ]\d{3})+(?!\d)")
_OPERATIONS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}


class UnreadableError(Exception):
    """Why an answer does not have the form that was asked for."""


@dataclass(frozen=True)
class Expression:
    _tree: ast.expr

    def at(self, values: Mapping[str, Any]) -> Array:
        """Its value in floating point, so a huge power is inf at once."""
        with np.errstate(all="ignore"):
            return np.asarray(_evaluate(self._tree, values), dtype=float)


def parse(text: str, symbols: Collection[str] = ()) -> Expression:
    if len(text) > MAX_LENGTH:
        raise UnreadableError(f"is longer than {MAX_LENGTH} characters")
    text = re.sub(r"_\{(?:\\\w+\{(\w+)\}|(\w+))\}", r"_\1\2", text)  # TeX's subscripts
    for spelling, meaning in _SPELLINGS.items():
        text = text.replace(spelling, meaning)
    text = re.sub(r"√\s*([\w.]+)", r"sqrt(\1)", text).replace("√", "sqrt")
    text = _GROUPED.sub(lambda match: re.sub("[, ]", "", match[0]), text)

    tokens: list[str] = []
    after_value = False
    for token in _tokens(text, symbols):
        is_number = bool(re.fullmatch(_NUMBER, token, re.ASCII))
        is_value = is_number or token in symbols
        if not is_value and token not in ("sqrt", "+", "-", "*", "/", "//", "**", "(", ")"):
            raise UnreadableError(_not_allowed(token, symbols))
        if after_value and (token in symbols or token in ("sqrt", "(")):
            tokens.append("*")
        tokens.append(repr(float(token)).replace("inf", "1e999") if is_number else token)
        after_value = is_value or token == ")"
    try:
        expression = Expression(ast.parse(" ".join(tokens), mode="eval").body)
        expression.at(dict.fromkeys(symbols, 1.0))
    except (SyntaxError, KeyError, RecursionError, MemoryError):
        raise UnreadableError(
            "is not complete arithmetic: check its operators and brackets"
        ) from None
    return expression


def _tokens(text: str, symbols: Collection[str]) -> list[str]:
    """Letters that stand side by side are a product, unless they spell a symbol."""
    names = sorted({*symbols, *_without_underscores(symbols), "sqrt"}, key=len, reverse=True)
    return re.findall(rf"{_NUMBER}|{'|'.join(names)}|\*\*|//|\S", text, re.ASCII)


def _without_underscores(symbols: Collection[str]) -> dict[str, str]:
    return {symbol.replace("_", ""): symbol for symbol in symbols if "_" in symbol}


def _not_allowed(token: str, symbols: Collection[str]) -> str:
    if meant := _without_underscores(symbols).get(token):
        product = meant.replace("_", "*")
        return f"holds {token}, which could mean {meant} or {product}: write one of those"
    return f"may hold only {', '.join([*symbols, 'numbers'])} and arithmetic"


def _evaluate(node: ast.expr, values: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(float() as number):
            return number
        case ast.Name(symbol):
            return np.asarray(values[symbol], dtype=float)
        case ast.UnaryOp(operator, operand):
            return _OPERATIONS[type(operator)](_evaluate(operand, values))
        case ast.BinOp(left, operator, right):
            return _OPERATIONS[type(operator)](_evaluate(left, values), _evaluate(right, values))
        case ast.Call(ast.Name("sqrt"), [argument], []):
            return np.sqrt(_evaluate(argument, values))
    raise SyntaxError
