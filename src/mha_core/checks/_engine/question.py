"""The built-in questions: what each declares, and how they are found."""

import hashlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from numpy.random import Generator

from mha_core.checks._engine.exercise import Exercise
from mha_core.checks._engine.values.parts import Values

_T = TypeVar("_T")
_FOLDER = "mha_core.checks._questions"


class Dice:
    """Random choices that depend only on the seeds: a course, a student and a question.

    A student's choices must equal the grader's. NumPy's generators may change between versions, so
    these come from a hash.
    """

    def __init__(self, *seeds: str) -> None:
        self._state = "\0".join(seeds).encode(errors="replace")

    def pick(self, options: Sequence[_T]) -> _T:
        self._state = hashlib.sha256(self._state).digest()
        return options[int.from_bytes(self._state) % len(options)]

    def shuffled(self, items: Sequence[_T]) -> tuple[_T, ...]:
        left = list(items)
        return tuple(left.pop(self.pick(range(len(left)))) for _ in items)

    def rearranged(self, letters: str) -> str:
        """Return the letters in any order but their own."""
        while (order := "".join(self.shuffled(letters))) == letters:
            continue
        return order


@dataclass(frozen=True, kw_only=True)
class Question:
    """The half of a question that students receive. Each question's module has one, as QUESTION."""

    name: str  # as `sizes`, `set_sizes` and `practice` know it
    exercises: Callable[[Any], Mapping[str, Exercise]]  # by the answer's name
    sizes: Any = None  # the chapter's, as a frozen dataclass that refuses unfit ones
    settable: Sequence[str] = ()  # those of them that `set_sizes` may change
    # By answer, the words of its prompt that state the sizes. A release swaps in its own sizes'.
    wording: Callable[[Any], Mapping[str, Sequence[str]]] = lambda sizes: {}
    practice: Callable[[Generator], tuple[str, Values]] | None = None  # a new text, and its key
    # A student's own sizes. Their notebooks rest on this draw, so it never changes once released.
    personal: Callable[[Dice], Any] | None = None
    # For each answer that depends on those sizes, the Markdown that tells the student theirs.
    statements: Callable[[Any], Mapping[str, str]] = lambda sizes: {}


@cache
def public_files() -> dict[str, ModuleType]:
    """Return each question's module by its name, which its key file has too."""
    found = pkgutil.iter_modules(import_module(_FOLDER).__path__)
    names = (module.name for module in found if not module.name.startswith("_"))
    return {name: import_module(f"{_FOLDER}.{name}") for name in names}


@cache
def questions() -> dict[str, Question]:
    return {file.QUESTION.name: file.QUESTION for file in public_files().values()}


@cache
def built_ins() -> dict[str, Exercise]:
    """Return every built-in exercise at the chapter's sizes, by the answer's name."""
    return {
        name: exercise
        for question in questions().values()
        for name, exercise in question.exercises(question.sizes).items()
    }


@cache
def question_of(answer: str) -> Question | None:
    return next((q for q in questions().values() if answer in q.exercises(q.sizes)), None)
