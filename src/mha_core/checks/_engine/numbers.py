"""Showing a student their own numbers."""

import sys
from dataclasses import dataclass

from mha_core._validation import InputError
from mha_core.checks._engine.card import LOOKS, Card
from mha_core.checks._engine.result import Verdict
from mha_core.checks._engine.session import NO_ID, Session


@dataclass(frozen=True, repr=False)
class _Statement:
    markdown: str

    def __repr__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        return self.markdown


def show_numbers(name: str) -> object:
    """The student's own numbers for the answer called `name`, in a personal self-test."""
    session = Session.of(sys._getframe(1).f_globals)
    if not (statement := session.statement(name)):
        raise InputError(f"There are no personal numbers for {name!r}. Run the first cells.")
    if not session.student:
        return Card("No id yet", NO_ID, LOOKS[Verdict.MALFORMED].colour)
    student = session.student.replace("`", "'")
    return _Statement(f"**For `{student}`:**\n\n{statement}")
