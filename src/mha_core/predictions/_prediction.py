"""A question from questions.toml, as HTML for a notebook, a page or a slide."""

import json
import re
import tomllib
from dataclasses import asdict, dataclass
from functools import cache
from html import escape
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from mha_core._validation import InputError


@dataclass(frozen=True)
class Guess:
    """A choice, or a number that readers are likely to give. `label` and `reply` are HTML."""

    label: str
    reply: str
    right: bool = False
    value: float | None = None


@dataclass(frozen=True, repr=False)
class Prediction:
    name: str
    question: str
    guesses: tuple[Guess, ...]
    within: float | None = None  # how near a typed number must be; None for a choice

    @property
    def answer(self) -> Guess:
        (right,) = (guess for guess in self.guesses if guess.right)
        return right

    def __repr__(self) -> str:
        choices = self._lettered() if self.within is None else []
        return re.sub("<[^>]+>", "", "\n".join([f"Predict. {self.question}", *choices]))

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        slides = {"vote": self._vote(), "answer": self._verdict()}
        return {"text/html": self._form()}, {"mha": {"prediction": slides}}

    def _lettered(self) -> list[str]:
        letters = zip(ascii_uppercase, self.guesses, strict=False)
        return [f"<b>{letter}.</b> {guess.label}" for letter, guess in letters]

    def _form(self) -> str:
        """Return the question as HTML. The replies are in an attribute, so they start hidden."""
        return (
            f'<mha-prediction data-question="{escape(json.dumps(asdict(self)))}">'
            f"<p><b>Predict.</b> {self.question}</p>"
            "<p>To answer here, run the notebook's cells from the top.</p></mha-prediction>"
            f"<style>{_read('prediction.css')}</style>"
            f'<script type="module">{_read("prediction.js")}</script>'
        )

    def _vote(self) -> str:
        choices = "".join(f"<li>{guess.label}</li>" for guess in self.guesses)
        return f'<div class="vote"><p>{self.question}</p><ol type="A">{choices}</ol></div>'

    def _verdict(self) -> str:
        choice = self._lettered()[self.guesses.index(self.answer)]
        return f'<p class="vote-answer">{choice}. {self.answer.reply}</p>'


@cache
def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


@cache
def all_predictions() -> dict[str, Prediction]:
    return {
        name: Prediction(
            name,
            entry["question"],
            tuple(Guess(**guess) for guess in entry["guesses"]),
            entry.get("within"),
        )
        for name, entry in tomllib.loads(_read("questions.toml")).items()
    }


def predict(name: str) -> Prediction:
    """Return the question of this name. A notebook asks it when this is a cell's last line.

    Once shown it needs no kernel, and the browser remembers the guess. Until there is one, the
    output of the code cell below is hidden. The guess unfolds the next "Explanation".
    """
    known = all_predictions()
    if not isinstance(name, str) or name not in known:
        raise InputError(f"No prediction is named {name!r}. Choose from {', '.join(known)}.")
    return known[name]
