"""Choices that follow from a course, a student and a question, and from nothing else."""

import hashlib
from collections.abc import Sequence
from typing import TypeVar

_T = TypeVar("_T")


class Dice:
    """NumPy's generators may change between versions, and a student's must equal the grader's."""

    def __init__(self, *seeds: str) -> None:
        self._state = "\0".join(seeds).encode(errors="replace")

    def pick(self, options: Sequence[_T]) -> _T:
        self._state = hashlib.sha256(self._state).digest()
        return options[int.from_bytes(self._state) % len(options)]

    def shuffled(self, items: Sequence[_T]) -> tuple[_T, ...]:
        left = list(items)
        return tuple(left.pop(self.pick(range(len(left)))) for _ in items)

    def rearranged(self, letters: str) -> str:
        """The letters in any order but their own."""
        while (order := "".join(self.shuffled(letters))) == letters:
            continue
        return order
