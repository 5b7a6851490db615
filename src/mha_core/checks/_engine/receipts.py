"""What a visible check leaves in its output, as a second witness for the grader."""

from collections.abc import Mapping, Sequence
from typing import Any

from mha_core.checks._engine.result import Result
from mha_core.checks._engine.workspace.protocol import Reply, Workspace


class Witness:
    """A workspace that remembers what was read through it."""

    def __init__(self, workspace: Workspace, namespace: dict[str, Any]) -> None:
        self._workspace, self._namespace = workspace, namespace
        self._read: dict[str, Reply] = {}

    def read(self, name: str) -> Reply:
        self._read[name] = self._workspace.read(name)
        return self._read[name]

    def call(
        self,
        name: str,
        args: Sequence[Any],
        kwargs: Mapping[str, Any] | None = None,
        mend: Sequence[str] = (),
    ) -> Reply:
        return self._workspace.call(name, args, kwargs, mend)

    def receipt(self, name: str, result: Result, keyed: bool) -> dict[str, Any]:
        """The metadata of the check's output. `keyed` says that the answer is a fixed value."""
        verdict = {"verdict": str(result.verdict), "credit": result.credit}
        return {"mha_receipt": {"answer": name, "keyed": keyed, **verdict}}
