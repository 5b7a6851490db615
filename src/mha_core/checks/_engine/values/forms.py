"""Reading an answer that has named parts. Nothing here knows whether it is right."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mha_core.checks._engine.replies import JUDGED_LATER, kind_of, refusal, short, told
from mha_core.checks._engine.result import Mistake, Result, Verdict
from mha_core.checks._engine.values.arithmetic import UnreadableError
from mha_core.checks._engine.values.readers import Reader, as_read, option_meant
from mha_core.checks._engine.workspace.plain import BLANK
from mha_core.checks._engine.workspace.protocol import Reply, Workspace
from mha_core.checks._engine.workspace.provenance import XOR

WHOLE = "answer"  # the name of the part, if there is only one
CARET = Mistake(
    "caret_for_power",
    "`^` is used for a power",
    "In Python `^` is a bitwise operation: 3^2 is 1. A power is written 3**2.",
)


@dataclass(frozen=True)
class Filled:
    values: dict[str, Any] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # the parts that could not be read
    caret: bool = False  # whether Python's ^ went into them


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
        paragraphs = ["\n".join(filled.problems.values()), self.reading(filled)]
        if filled.caret:
            return Result(Verdict.MALFORMED, 0.0, _joined(told(CARET), *paragraphs), (CARET,))
        if filled.problems:
            return Result(Verdict.MALFORMED, 0.0, _joined(*paragraphs))
        return Result(Verdict.RIGHT, 1.0, _joined(*paragraphs, JUDGED_LATER))

    def reading(self, filled: Filled) -> str:
        return "\n".join(
            f"{self.label(part)} was read as {as_read(value)}."
            for part, value in filled.values.items()
        )

    def fill(self, name: str, reply: Reply) -> Filled | Result:
        """The parts of an answer, or the verdict if not one of them can be read."""
        calls = tuple(call for call in reply.library_calls if call != XOR)
        if refused := refusal(name, replace(reply, library_calls=calls), self.allowed):
            return refused
        if reply.error:
            return Result(Verdict.MALFORMED, 0.0, f"`{name}` raised {short(reply.error)}")
        given = _by_part(list(self.readers), reply.value)
        untouched = [_is_blank(v) or (v is None and len(given) > 1) for v in given.values()]
        if _is_blank(reply.value) or (given and all(untouched)):
            return Result(Verdict.UNANSWERED, 0.0, f"`{name}` has no answer yet: fill in the dots.")
        if not given:
            message = f"`{name}` must give `{self.template}`, but gives {kind_of(reply.value)}."
            if isinstance(reply.value, list | tuple) and len(reply.value) > len(self.readers):
                message += " Python starts a new item at each comma, so write 2.5 and 1000."
            return Result(Verdict.MALFORMED, 0.0, message)

        filled = Filled(caret=XOR in reply.library_calls)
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


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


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
