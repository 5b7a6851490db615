"""Which of mha_core's functions went into a value that was computed before any check ran.

The cells are followed in order, assignment by assignment, so a use of the reference that
does not flow into the answer is not held against it.
"""

import ast
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat

import mha_core

_WATCHED = {
    *("mha_parameters", "ffn_parameters", "kv_cache_bytes", "head_width"),
    *("flops", "attention_bytes", "KVCache", "MultiHeadAttention"),
}
XOR = "mha_core.^"  # reported like a call, since it is nearly always meant as a power
_PACKAGE = ""  # marks mha_core itself, and its data, whose attributes may be watched
_MAGIC = re.compile(r"^(\s*)[%!].*$", re.MULTILINE)


def library_sources(name: str, cells: Sequence[str]) -> list[str]:
    if not any("mha_core" in cell or "^" in cell for cell in cells):
        return []
    flow = _Flow()
    for cell in cells:
        with suppress(RecursionError):
            flow.visit(_parse(cell))
    return sorted(f"mha_core.{source}" for source in flow.of_name(name, set()) - {_PACKAGE})


@lru_cache(maxsize=1024)
def _parse(cell: str) -> ast.Module:
    """The cell's code, without IPython's magics. A cell that cannot be parsed did nothing."""
    for source in (cell, _MAGIC.sub(r"\1pass", cell)):
        with (
            suppress(SyntaxError, ValueError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return ast.parse(source)
    return ast.parse("")


class _Flow(ast.NodeVisitor):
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
            sources |= {node.attr for node in nodes if isinstance(node, ast.Attribute)} & _WATCHED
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
            self._values[bound] = {name if name in _WATCHED else _PACKAGE} if ours else set()
