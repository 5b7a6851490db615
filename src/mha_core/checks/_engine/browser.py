"""Where a check in a browser would mislead: there is no torch, and NumPy's integers are short."""

import re
from collections.abc import Iterable, Sequence
from importlib.util import find_spec

import numpy as np

from mha_core.checks._engine.card import BLUE, Look
from mha_core.checks._engine.workspace.absence import latest_definition

NEEDS_TORCH = Look("→", "to check on a computer", BLUE)
WHERE_TO_RUN = (
    "This needs torch, which is not here, so it was not judged. You can still write the answer "
    "here, and it is graded like any other. To check it, download this notebook, and open it with "
    "`mha lab` on a computer that has the course, or in Colab."
)
_SHORT_INTEGERS = (
    "In a browser, NumPy's integers have 32 bits, and wrap round past 2,147,483,647 with no "
    "warning. The grader's have 64. For a large count, multiply with `*` or `math.prod`."
)
_INTEGER_ARRAY = re.compile(r"\b(np|numpy)\.(prod|cumprod|power|multiply|square|array)\(")


def lacks_torch(errors: Iterable[str]) -> bool:
    """Whether one of an answer's errors came only from torch not being installed."""
    return any("No module named 'torch'" in error for error in errors) and not find_spec("torch")


def integer_warning(name: str, cells: Sequence[str]) -> str:
    """A warning if the answer may count with NumPy, where the grader would get another value."""
    place = latest_definition(name, cells)
    own = "" if place is None else cells[place]
    return _SHORT_INTEGERS if np.dtype(int).itemsize < 8 and _INTEGER_ARRAY.search(own) else ""
