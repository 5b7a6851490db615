"""Putting a failed call into words."""

import builtins
from collections.abc import Sequence
from textwrap import indent
from typing import Any

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.card import DIFFERS
from mha_core.checks._engine.functions.cases import Case, Trial
from mha_core.checks._engine.functions.rules import Rule
from mha_core.checks._engine.functions.specification import Specification
from mha_core.checks._engine.result import close, failure, folded, joined, kind_of

_FEW = 24  # the most numbers worth printing whole
_ROW = 6  # entries of a long row, so that two such rows fit side by side
_FEW_LINES = 3  # of inputs, above a comparison. Longer ones are folded away.
_REPEAT = "Repeat this call yourself"


def show_trial(name: str, exercise: Specification, trial: Trial, recipe: str, quote: bool) -> str:
    """Describe a call and what went wrong. Of a secret case, only the shapes are told.

    What the answer returned is shown only if `quote`, and otherwise described.
    """
    case, reply, parameters = trial.case, trial.reply, exercise.parameters
    if not trial.public:
        kind = reply.error.partition(":")[0].partition(" ")[0]
        raised = f"raises {kind if hasattr(builtins, kind) else 'an error'}"
        shapes = ", ".join(
            f"{parameter} of shape {argument.shape}"
            for parameter, argument in zip(parameters, case.args, strict=True)
            if isinstance(argument, np.ndarray)
        )
        told = (
            f"`{name}` passes the visible cases of this kind ({case.group}), but "
            f"{raised if reply.error else 'is wrong'} on others{shapes and f', with {shapes}'}. "
            "It must work for any sizes and values."
        )
        return joined(told, reply.trace)
    given = inputs(parameters, case)
    is_long = sum(1 + line.count("\n") for line in given) > _FEW_LINES
    entries = ""
    if exercise.returns and trial.usable:
        entries = ", ".join(f"[{n}] is {entry}" for n, entry in enumerate(exercise.returns))
    return joined(
        f"A case that shows it ({case.group}):",
        block(inputs(parameters, case, whole=False) if is_long else given),
        _outcome(trial, quote),
        entries and f"In the result, {entries}.",
        reply.trace,
        folded(_REPEAT, block(given) * is_long, recipe and f"Run `{recipe}` in a new cell."),
    )


def show_fault(
    name: str, rule: Rule, trial: Trial, number: int, quote: bool, on_tensors: bool
) -> str:
    """Describe how the visible case with this number breaks a rule."""
    fault = trial.fault
    assert fault
    gap = "\n\n" if "\n" in fault.detail else " "
    detail = f"{fault.detail}{gap}{fault.yours * quote}".strip()
    example = _example(name, number, on_tensors)
    return joined(
        f"Case {number} ({trial.case.group}): {detail}",
        fault.numbers and compared(*fault.numbers[:3], quote=quote),
        trial.reply.trace,
        folded(_REPEAT, rule.recipe.format(name=name, number=number, example=example)),
    )


def repeating(name: str, exercise: Specification, case: Case, number: int, on_tensors: bool) -> str:
    """Return the code with which a student can repeat the call of a visible case."""
    options = "".join(f", {key}={value!r}" for key, value in case.kwargs.items())
    example = _example(name, number, on_tensors)
    if not case.module:
        return f"{name}(*{example}{options})"
    arguments = ", ".join(exercise.parameters)
    return f"layer, {arguments} = {example}; layer({arguments}{options})"


def _example(name: str, number: int, on_tensors: bool) -> str:
    return f'example("{name}", {number}{", tensors=True" * on_tensors})'


def block(lines: Sequence[str]) -> str:
    """Return these lines indented, so that a message shows them as code."""
    return indent("\n".join(lines), "    ")


def inputs(parameters: Sequence[str], case: Case, whole: bool = True) -> list[str]:
    """Return a case's arguments as lines. Arrays are given `whole` only if they are small."""
    named = [*zip(parameters, case.args, strict=True), *case.kwargs.items()]
    named = [entry for name, value in named for entry in _arrays_apart(name, value)]
    if case.module:
        named += zip(case.module["size_names"], case.module["sizes"], strict=True)
    arrays = {name: value for name, value in named if isinstance(value, np.ndarray)}
    rest = ", ".join(f"{name} = {value!r}" for name, value in named if name not in arrays)
    if not arrays or (whole and sum(array.size for array in arrays.values()) <= 2 * _FEW):
        lines = [labelled(f"{name} = ", array) for name, array in arrays.items()]
    else:
        lines = [", ".join(f"{name}: shape {array.shape}" for name, array in arrays.items())]
    lines += [rest] * bool(rest)
    return [*lines, f"compared: {case.module['called']}"] if case.module else lines


def _arrays_apart(name: str, value: Any) -> list[tuple[str, Any]]:
    """Return an argument by its name, or each of its entries if it is a tuple of arrays."""
    if isinstance(value, list | tuple) and any(isinstance(item, np.ndarray) for item in value):
        return [(f"{name}[{index}]", item) for index, item in enumerate(value)]
    return [(name, value)]


def labelled(label: str, array: Any, digits: int = 4) -> str:
    """Return an array as short text, with its rows lined up after the label."""
    text = np.array2string(
        np.asarray(array),
        formatter={
            "float_kind": lambda number: f"{number + 0.0:.{digits if abs(number) < 999 else 12}g}"
        },
        separator=", ",
        prefix=label,
        max_line_width=100,
        threshold=2 * _FEW,
    )
    return label + text.replace("\n\n", "\n")


def compared(actual: Array, expected: Array, tolerance: float, quote: bool = True) -> str:
    """Return a block that a card shows side by side, in which the entries that differ are marked.

    Of a large array it holds the first row that differs. Without `quote` it holds no actual number.
    """
    if not quote:
        return block([labelled("expected: ", expected), "yours:    this shape, but other numbers"])
    differs, where = ~close(actual, expected, tolerance), ""
    if expected.size > _FEW // 2:
        *row, column = np.argwhere(differs)[0].tolist() if differs.any() else [0] * differs.ndim
        length = expected.shape[-1]
        start = max(0, min(column, length - _ROW))
        stop = min(length, start + _ROW)
        part: Any = (*row, slice(start, stop))
        actual, expected, differs = actual[part], expected[part], differs[part]
        where = f" at {row}" if row else ""
        if stop - start < length:
            where += f", entries {start} to {stop - 1}"
    # Entries that are marked must also look different.
    for digits in (4, 6, 10, 17):
        right, yours = (_numerals(array, digits) for array in (expected, actual))
        if (right != yours)[differs].all():
            break
    yours = np.where(differs, np.char.add(yours, "*"), yours)
    width = max(map(len, [*right.flat, *yours.flat])) if expected.ndim else 0
    lines = [
        label
        + np.array2string(
            cells,
            formatter={"all": lambda cell: str(cell).rjust(width)},
            separator=", ",
            prefix=label,
            max_line_width=200,
        ).replace("\n\n", "\n")
        for label, cells in ((f"expected{where}: ", right), (f"yours{where}:    ", yours))
    ]
    return block([*lines, DIFFERS])


def _numerals(array: Array, digits: int) -> Array:
    return np.array([_numeral(number, digits) for number in array.flat]).reshape(array.shape)


def _numeral(number: float, digits: int) -> str:
    is_count = 999 <= abs(number) < 1e15 and float(number).is_integer()
    return f"{number + 0.0:.{17 if is_count else digits}g}"


def _outcome(trial: Trial, quote: bool) -> str:
    reply, actual, expected = trial.reply, np.asarray(trial.actual), trial.expected
    if reply.error or reply.unanswered:
        return failure(reply.error)
    if trial.actual is not None and actual.shape == expected.shape:
        return compared(actual, expected, trial.case.tolerance, quote)
    wanted = f"an array of shape {expected.shape}" if expected.ndim else "a single number"
    got = kind_of(actual if actual.ndim else reply.value, quote)
    return block([f"expected: {wanted}", f"yours:    {got}"])
