"""Reading an answer that has named parts. Nothing here knows whether it is right."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mha_core.checks._engine.replies import JUDGED_LATER, kind_of, refusal, short
from mha_core.checks._engine.result import Result, Verdict
from mha_core.checks._engine.values.arithmetic import UnreadableError
from mha_core.checks._engine.values.readers import Reader, option_meant
from mha_core.checks._engine.workspace.plain import BLANK
from mha_core.checks._engine.workspace.protocol import Reply, Workspace

WHOLE = "answer"  # the name of the part, if there is only one


@dataclass(frozen=True)
class Filled:
    values: dict[str, Any] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # the parts that could not be read


@dataclass(frozen=True)
class Form:
    readers: Mapping[str, Reader]
    allowed: Collection[str] | None  # library calls; None allows all
    by: str = ""  # what the parts' names are values of, if they are numbers

    @property
    def template(self) -> str:
        """The dict to fill in."""
        names = (part if part.isdigit() else repr(part) for part in self.readers)
        return "{" + ", ".join(f"{name}: ..." for name in names) + "}"

    def label(self, part: str) -> str:
        if part == WHOLE:
            return "The answer"
        return f"The value for {self.by} = {part}" if self.by else f"`{part}`"

    def check(self, name: str, workspace: Workspace) -> Result:
        """RIGHT if every part can be read."""
        filled = self.fill(name, workspace.read(name))
        if isinstance(filled, Result):
            return filled
        if filled.problems:
            return Result(Verdict.MALFORMED, 0.0, "\n".join(filled.problems.values()))
        return Result(Verdict.RIGHT, 1.0, f"It has the form that was asked for. {JUDGED_LATER}")

    def fill(self, name: str, reply: Reply) -> Filled | Result:
        """The parts of an answer, or the verdict if not one of them can be read."""
        if refused := refusal(name, reply, self.allowed):
            return refused
        if reply.error:
            return Result(Verdict.MALFORMED, 0.0, f"`{name}` raised {short(reply.error)}")
        given = _by_part(list(self.readers), reply.value)
        untouched = [_is_blank(v) or (v is None and len(given) > 1) for v in given.values()]
        if _is_blank(reply.value) or (given and all(untouched)):
            return Result(Verdict.UNANSWERED, 0.0, f"`{name}` has no answer yet: fill in the dots.")
        if not given:
            message = f"`{name}` must give `{self.template}`, but gives {kind_of(reply.value)}."
            return Result(Verdict.MALFORMED, 0.0, message)

        filled = Filled()
        for part, reader in self.readers.items():
            try:
                if _is_blank(given.get(part, BLANK)):
                    raise UnreadableError("has no answer yet")
                filled.values[part] = reader.read(given[part])
            except UnreadableError as problem:
                filled.problems[part] = f"{self.label(part)} {problem}."
        if not filled.values:
            return Result(Verdict.MALFORMED, 0.0, "\n".join(filled.problems.values()))
        return filled


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and value.strip() in (BLANK, "")


def _by_part(parts: list[str], value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {part: item for key, item in value.items() if (part := option_meant(key, parts))}
    if len(parts) == 1:
        return {parts[0]: value}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return dict(zip(parts, value, strict=True)) if len(value) == len(parts) else {}
    return {}
