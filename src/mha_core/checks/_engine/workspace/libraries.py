"""Find the library functions that an answer uses, under whatever name it imported them.

A function is watched while it runs. A value may have been computed before any check ran, so its
sources are traced through the notebook's cells.
"""

import ast
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import repeat
from types import CodeType, FrameType
from typing import Any, TypeVar

import mha_core

SOFTMAX = "a ready-made softmax"
ATTENTION = "torch's scaled_dot_product_attention"
LAYER = "torch's multi-head attention"
AUTOGRAD = "automatic differentiation"
TRANSFORMERS = "the code of a model in transformers"
WATCH_OFF = "a profiler, or another way to switch off the watch on library calls"
READY_MADE = frozenset({SOFTMAX, ATTENTION, LAYER})

_READY_MADE_BY_FUNCTION = {
    "softmax": SOFTMAX,
    "_softmax": SOFTMAX,
    "log_softmax": SOFTMAX,
    "special_softmax": SOFTMAX,
    "special_log_softmax": SOFTMAX,
    "scaled_dot_product_attention": ATTENTION,
    "multi_head_attention_forward": LAYER,
    "_native_multi_head_attention": LAYER,
    "run_backward": AUTOGRAD,  # torch's reverse mode
    "make_dual": AUTOGRAD,  # torch's forward mode
    "backward_pass": AUTOGRAD,  # the reverse mode of the package `autograd`
    "make_jvp": AUTOGRAD,  # its forward mode
}
_LIBRARIES = {"torch", "scipy", "sklearn", "jax", "autograd"}
_EXEMPT: set[CodeType] = set()
_F = TypeVar("_F", bound=Callable[..., Any])
_DRAWING = ("mha_core.plots", "mha_core.widgets")

_TRACED_NAMES = {
    *("mha_parameters", "ffn_parameters", "kv_cache_bytes", "head_width"),
    *("flops", "attention_bytes", "KVCache", "MultiHeadAttention"),
}
XOR = "mha_core.^"  # reported like a call, since it is nearly always meant as a power
_PACKAGE = ""  # marks mha_core itself, and its data, whose attributes may be watched
_MAGIC = re.compile(r"^(\s*)[%!].*$", re.MULTILINE)


def calls(names: Iterable[str]) -> frozenset[str]:
    """Return the watch's names for these functions. A bare name is one of mha_core's."""
    names = [names] if isinstance(names, str) else names
    return frozenset(
        name if name in READY_MADE else f"mha_core.{name.removeprefix('mha_core.')}"
        for name in names
    )


# These do no exercise's work, unless the exercise is to compute just what they do.
HARMLESS = calls(["head_width", "valid_heads", "random_weights", "Model.d_h", "sizes"])
HARMLESS |= {AUTOGRAD, TRANSFORMERS}
BY_HAND = HARMLESS | READY_MADE


def unwatched(function: _F) -> _F:
    """Mark a function of the workspace whose library calls are not the student's."""
    _EXEMPT.add(function.__code__)
    return function


@contextmanager
def watching(namespace: dict[str, Any], calls: list[str]) -> Iterator[None]:
    """Add to `calls` each library function entered in the block, but not what it calls in turn."""
    previous, in_threads = sys.getprofile(), threading.getprofile()
    for_threads = partial(_observe_thread, namespace, calls)
    threading.setprofile(for_threads)
    sys.setprofile(observer := _observer(namespace, calls))
    try:
        yield
        replaced = sys.getprofile() is not observer or threading.getprofile() is not for_threads
        if replaced and WATCH_OFF not in calls:
            calls.append(WATCH_OFF)
    finally:
        sys.setprofile(previous if callable(previous) else None)
        threading.setprofile(in_threads)


def _observe_thread(namespace: dict[str, Any], calls: list[str], *event: Any) -> None:
    """Give a new thread an observer of its own. Each thread calls this once."""
    sys.setprofile(_observer(namespace, calls))


def _observer(namespace: dict[str, Any], calls: list[str]) -> Callable[[FrameType, str, Any], None]:
    inside: FrameType | None = None

    def observe(frame: FrameType, event: str, argument: Any) -> None:
        nonlocal inside
        name = None
        if inside is not None:
            if event == "return" and frame is inside:
                inside = None
        elif event == "c_call":
            name = _READY_MADE_BY_FUNCTION.get(getattr(argument, "__name__", ""))
            if argument is sys.setprofile and frame.f_globals is not globals():
                name = WATCH_OFF  # even if it is switched on again before the call ends
        elif event == "call" and frame.f_globals is not namespace:
            name = _label(frame)
            inside = None if name is None else frame
        if name and name not in calls:
            calls.append(name)

    return observe


def _label(frame: FrameType) -> str | None:
    """Return the name of a watched function, "" for an exempt one, and None for any other.

    Nothing that a watched or exempt function calls in turn is reported.
    """
    module = str(frame.f_globals.get("__name__"))
    package = module.partition(".")[0]
    if package == "numpy":  # It makes most calls, and reading `f_code` runs every audit hook.
        return None
    function = frame.f_code.co_qualname
    if package in _LIBRARIES:
        return _READY_MADE_BY_FUNCTION.get(function)
    if module.startswith("transformers.models."):
        return "" if function == "<module>" else TRANSFORMERS
    if package != "mha_core":
        return None
    if frame.f_globals.get("__package__") == __package__:
        # The workspace's own frames lead to the student's code, so what they call is watched.
        return "" if frame.f_code in _EXEMPT else None
    # Importing, printing a Model and drawing do no exercise's work.
    special = function.endswith("__") and module != "mha_core.torch_layer"
    if special or function == "<module>" or module.startswith(_DRAWING):
        return ""
    return f"mha_core.{function}"


def library_sources(name: str, cells: Sequence[str]) -> list[str]:
    """Return the functions of mha_core whose results went into the variable `name`.

    The cells are followed in order, one assignment at a time. A use of the reference that does not
    flow into the answer is therefore not held against it.
    """
    if not any("mha_core" in cell or "^" in cell for cell in cells):
        return []
    flow = _Flow()
    for cell in cells:
        with suppress(RecursionError):
            flow.visit(_parse(cell))
    return sorted(f"mha_core.{source}" for source in flow.of_name(name, set()) - {_PACKAGE})


@lru_cache(maxsize=1024)
def _parse(cell: str) -> ast.Module:
    """Return the cell's syntax tree without IPython's magics, or an empty one if it has none."""
    for source in (cell, _MAGIC.sub(r"\1pass", cell)):
        with (
            suppress(SyntaxError, ValueError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return ast.parse(source)
    return ast.parse("")


class _Flow(ast.NodeVisitor):
    """Follows the assignments of a notebook, and keeps the library sources of each variable."""

    def __init__(self) -> None:
        self._values: dict[str, set[str] | ast.FunctionDef] = {}

    def of_name(self, name: str, seen: set[str]) -> set[str]:
        value = self._values.get(name, set())
        if isinstance(value, set):
            return value
        if name in seen:
            return set()
        seen.add(name)
        return self._of(value, seen)

    def _of(self, tree: ast.AST, seen: set[str]) -> set[str]:
        nodes = list(ast.walk(tree))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        sources: set[str] = set()
        for name in {node.id for node in names} - local:
            sources |= self.of_name(name, seen)
        if any(isinstance(node, ast.BitXor) for node in nodes):
            sources.add("^")
        if _PACKAGE in sources:
            sources |= {
                node.attr for node in nodes if isinstance(node, ast.Attribute)
            } & _TRACED_NAMES
        return sources

    def _assign(self, target: ast.expr, value: ast.expr, add: bool = False) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            items = value.elts if isinstance(value, ast.Tuple | ast.List) else []
            paired = len(items) == len(target.elts)
            for item, source in zip(target.elts, items if paired else repeat(value), strict=False):
                self._assign(item, source)
        elif isinstance(target, ast.Subscript):
            self._assign(target.value, value, add=True)
        elif isinstance(target, ast.Name):
            before = self.of_name(target.id, set()) if add else set()
            self._values[target.id] = before | self._of(value, set())

    def visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._assign(target, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._assign(node.target, node.value, add=True)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self._assign(node.target, node.value)

    def visit_Call(self, node: ast.Call) -> None:
        match node:
            # With two arguments it is np.append, which changes nothing.
            case ast.Call(ast.Attribute(holder, "append" | "extend" | "update"), [] | [_]):
                self._assign(holder, node, add=True)
        self.generic_visit(node)

    def visit_For(self, node: ast.For) -> None:
        self._assign(node.target, node.iter)
        self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._values[node.name] = node

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        attributes = (s for s in node.body if isinstance(s, ast.Assign | ast.AnnAssign))
        self._values[node.name] = set().union(*(self._of(s, set()) for s in attributes))

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            package = alias.name.partition(".")[0]
            self._values[alias.asname or package] = {_PACKAGE} if package == "mha_core" else set()

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        ours = (node.module or "").partition(".")[0] == "mha_core"
        names = {alias.asname or alias.name: alias.name for alias in node.names}
        if ours and "*" in names:
            names = {name: name for name in mha_core.__all__}
        for bound, name in names.items():
            self._values[bound] = {name if name in _TRACED_NAMES else _PACKAGE} if ours else set()
