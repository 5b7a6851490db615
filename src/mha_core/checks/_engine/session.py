"""What the checks know about one running notebook: its sizes, and the checks that it has run."""

import sys
from dataclasses import dataclass, field, fields, replace
from types import SimpleNamespace
from typing import Any, Self

from mha_core._validation import InputError
from mha_core.checks._engine.exercise import Exercise
from mha_core.checks._engine.question import question_of, questions

_NAME = "_mha_session"


@dataclass
class Session:
    sizes: dict[str, Any] = field(default_factory=dict)  # those that were set, by question
    recorded: dict[str, Exercise] = field(default_factory=dict)  # the instructor's own, by answer
    checked: dict[str, None] = field(default_factory=dict)  # the answers' names, in order

    @classmethod
    def of(cls, namespace: dict[str, Any]) -> Self:
        if not isinstance(namespace.get(_NAME), cls):
            namespace[_NAME] = cls()
        return namespace[_NAME]

    def namespace(self) -> dict[str, Any]:
        """A fresh namespace in which `sizes` gives this session's."""
        return {_NAME: self}

    def sizes_of(self, question: str) -> Any:
        """The sizes that were set, or else the chapter's, or None if it has none."""
        built_in = questions().get(question)
        return self.sizes.get(question, built_in and built_in.sizes)

    def exercise(self, answer: str) -> Exercise | None:
        if answer in self.recorded:
            return self.recorded[answer]
        question = question_of(answer)
        return question.exercises(self.sizes_of(question.name))[answer] if question else None


def question_name(question: object) -> str:
    """One spelling for "b", "B" and "(b)"."""
    return str(question).strip("() ").lower()


def sizes(question: str) -> Any:
    """The numbers of a question in this notebook, as attributes: `sizes("b").d`."""
    found = Session.of(sys._getframe(1).f_globals).sizes_of(question_name(question))
    if found is None:
        raise InputError(
            f"Question {question!r} has no sizes here. Run the notebook's first cells, "
            "or check the name."
        )
    return found


def set_sizes(question: str, /, **numbers: Any) -> None:
    """Give a question other numbers. An instructor calls this in the master's imports cell."""
    session, name = Session.of(sys._getframe(1).f_globals), question_name(question)
    numbers = {key: tuple(n) if isinstance(n, list) else n for key, n in numbers.items()}
    if name not in questions():
        session.sizes[name] = SimpleNamespace(**numbers)
        return
    chapter = questions()[name].sizes
    known = [size.name for size in fields(chapter)] if chapter else []
    if unknown := [key for key in numbers if key not in known]:
        remedy = f"Choose from {', '.join(known)}." if known else "It is asked for any sizes."
        raise InputError(f"Question {name!r} has no size called {unknown[0]}. {remedy}")
    if numbers:
        session.sizes[name] = replace(chapter, **numbers)
