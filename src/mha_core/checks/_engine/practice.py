"""Practice questions, which have fresh sizes and are marked at once."""

from dataclasses import dataclass
from typing import Any

from numpy.random import default_rng

from mha_core._validation import InputError
from mha_core.checks._engine.card import BADGES, BLUE, Card, show_card
from mha_core.checks._engine.question import questions
from mha_core.checks._engine.result import Verdict
from mha_core.checks._engine.session import question_name
from mha_core.checks._engine.values.parts import Values
from mha_core.checks._engine.visible import is_installed
from mha_core.checks._engine.workspace.local import LocalWorkspace


@dataclass(frozen=True, repr=False)
class Practice:
    """A practice question. Work it out, and give your numbers to `check`."""

    text: str
    _key: Values

    def check(self, **answers: Any) -> None:
        """Show the question, and the verdict on any answers."""
        names = self._key.parts.keys()
        if not answers.keys() & names:
            return show_card(self._card())
        if unknown := answers.keys() - names:
            raise InputError(f"This question asks for {', '.join(names)}, not {min(unknown)}.")
        workspace = LocalWorkspace({"check": dict.fromkeys(names, ...) | answers})
        result = self._key.judge("check", workspace).within(is_installed)
        if result.verdict is Verdict.UNANSWERED:
            return show_card(self._card())
        mark, words, colour = BADGES[result.verdict]
        show_card(Card(f"{mark} Practice: {words}", f"{self.text}\n\n{result.message}", colour))

    def _card(self) -> Card:
        template = ", ".join(f"{name}=..." for name in self._key.parts)
        how = f"Put your numbers in the brackets, as in `question.check({template})`, and run that."
        return Card("Practice", f"{self.text}\n\n{how}", BLUE)

    def __repr__(self) -> str:
        return repr(self._card())

    def _repr_html_(self) -> str:
        return self._card()._repr_html_()


def practice(question: str, seed: int | None = None) -> Practice:
    """Return a new variant of a question, such as "b". One seed always gives the same variant."""
    draws = {name: q.practice for name, q in questions().items() if q.practice}
    if question_name(question) not in draws:
        known = ", ".join(f'"{name}"' for name in draws)
        raise InputError(f"There is practice for {known}, but not for {question!r}.")
    if seed is not None and (not isinstance(seed, int) or seed < 0):
        raise InputError(f"seed must be a whole number from 0 up, or left out, but is {seed!r}.")
    return Practice(*draws[question_name(question)](default_rng(seed)))
