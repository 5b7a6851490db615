"""Keep secret inputs out of the errors that feedback quotes.

An answer can store what it was called with, and any answer can raise that later.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mha_core.checks._engine.workspace.protocol import NO_MEND, Calls, Mend, Reply, Workspace

_PLACE = re.compile(r" \(in [<A-Za-z_]{1,40}\d{0,2}>?, line \d{1,4} of its cell\)$")
_WORD = re.compile(r"\d+\.\d*|\w+")
_NAME = re.compile(r"[^\W\d]{1,40}\d{0,2}[^\W\d]{0,20}")  # such as w_q or float32
# Words with digits, and all the signs and brackets between them.
_NUMBERS = re.compile(r"[-+\[(\s]*(?:\b[^\W\d]*\d\w*\W*)+")
_MOST_AXES = 6


@dataclass(frozen=True)
class RedactingWorkspace:
    """A workspace that removes from each error any numbers that could be secret inputs."""

    workspace: Workspace

    def read(self, name: str) -> Reply:
        return _redacted(self.workspace.read(name), ())

    def call(
        self,
        name: str,
        args: Sequence[Any],
        kwargs: Mapping[str, Any] | None = None,
        mend: Mend = NO_MEND,
    ) -> Reply:
        return _redacted(self.workspace.call(name, args, kwargs, mend), args)

    def expect(self, name: str, calls: Calls, mend: Mend = NO_MEND) -> None:
        self.workspace.expect(name, calls, mend)


def without_data(error: str, args: Sequence[Any]) -> str:
    """Return the error, with its numbers removed unless all could be sizes of the arguments."""
    sizes = [arg.size if isinstance(arg, np.ndarray) else arg for arg in args]

    def is_harmless(word: str) -> bool:
        if not (word.isdecimal() and len(word) < 20):
            return bool(_NAME.fullmatch(word.lstrip("1234")))
        number = int(word)
        return number <= _MOST_AXES or any(isinstance(n, int) and n % number == 0 for n in sizes)

    place = _PLACE.search(error)
    text = error[: place.start()] if place else error
    if all(map(is_harmless, _WORD.findall(text))):
        return error
    return _NUMBERS.sub(" … ", text) + (place[0] if place else "")


def _redacted(reply: Reply, args: Sequence[Any]) -> Reply:
    if reply.stopped or not reply.error or reply.trace is not None:
        return reply
    return replace(reply, error=without_data(reply.error, args))
