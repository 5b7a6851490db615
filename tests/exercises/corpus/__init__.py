"""Right and wrong answers, model-written and model-labelled, in a file for each question.

`solved(answer.assignment, **answer.sources)` makes the notebook for one.
"""

import pkgutil
from importlib import import_module

from tests.exercises.corpus.answer import Answer

_FILES = [import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__)]
_ANSWERS = [answer for file in _FILES for answer in getattr(file, "ANSWERS", ())]
RIGHT = [answer for answer in _ANSWERS if not answer.loses]
WRONG = [answer for answer in _ANSWERS if answer.loses]

__all__ = ["RIGHT", "WRONG", "Answer"]
