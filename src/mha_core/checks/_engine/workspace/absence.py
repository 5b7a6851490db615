"""Why a notebook has no answer of some name, from the cells that it has run."""

import ast
import re
import warnings
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from mha_core.checks._engine.question import built_ins

_DEFINED = re.compile(r"^(?:def\s+(\w+)|(\w+)\s*=(?!=))", re.MULTILINE)
_ALIKE = 0.85


def syntax_fault(name: str, cells: Sequence[str]) -> str:
    """What kept the answer's cell from running, the last time that it was tried."""
    own = latest_definition(name, cells)
    if own is None:
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(cells[own], "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return f"{type(error).__name__} in line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError):
        pass
    return ""


def absence(name: str, cells: Sequence[str], defined: Collection[str]) -> str:
    """The reason, if the cells show one. `defined` holds `name` if its stub has run."""
    own = latest_definition(name, cells)
    if fault := syntax_fault(name, cells):
        return f"The cell of `{name}` did not run ({fault}). Correct that, and run it again."
    if other := _lookalike(name, cells[0 if own is None else own + 1 :], defined):
        return (
            f"`{name}` has no answer, but you have defined `{other}`. If that is your answer, "
            f"rename it to `{name}`, and run its cell again."
        )
    if name in defined or not cells:
        return ""
    if own is None:
        return (
            f"`{name}` is not defined: no cell that defines it has run since the kernel started. "
            "Run its cell and those above it, and keep the name as it was given."
        )
    return (
        f"`{name}` is not defined, although its cell has run. Look under that cell for an error "
        "that stopped it early, and check that the definition is not inside another."
    )


def latest_definition(name: str, cells: Sequence[str]) -> int | None:
    defines = re.compile(rf"^(\s*def\s+{re.escape(name)}\b|{re.escape(name)}\s*=(?!=))", re.M)
    return next((n for n in reversed(range(len(cells))) if defines.search(cells[n])), None)


def _lookalike(name: str, cells: Sequence[str], defined: Collection[str]) -> str | None:
    for cell in reversed(cells):
        for function, value in _DEFINED.findall(cell):
            other = function or value
            if other == name or other not in defined or other in built_ins():
                continue
            holds_it = function and f"_{name}_" in f"_{other.lower()}_"
            if holds_it or SequenceMatcher(None, name.lower(), other.lower()).ratio() >= _ALIKE:
                return str(other)
    return None
