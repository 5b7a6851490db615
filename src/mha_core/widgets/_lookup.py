"""The look-up: one query among the keys of five words, and what it brings back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mha_core import InputError, attention_weights
from mha_core._validation import Array, real_array
from mha_core.widgets._base import HeadWidget, setting, validator

# Set by hand, in whole numbers, so that a pencil can check every score.
WORDS = ("black", "cat", "chases", "white", "mice")
KEYS = np.array([[-2, -2], [-1, 2], [0, 0], [1, -2], [2, 2]])  # (how late, adjective or noun)
VALUES = np.array([[1, 0], [0, -1], [0, 0], [-1, 0], [0, 1]])  # (light or dark, one or many)
REACH = 3  # of the query, along each axis


class QueryLookup(HeadWidget):
    """Drag a query among the keys of "black cat chases white mice", and watch the output follow.

    The keys and values are set by hand, not learned. `query` is two numbers from −3 to 3.
    """

    _drawing = "lookup.js"
    _widths = (2,)
    _max_h = 1

    query = setting()
    _check_settings = validator("query")

    def __init__(self, query: ArrayLike = (-0.5, -1)) -> None:
        super().__init__(d=2, h=1, query=query)

    @property
    def scores(self) -> Array:
        """The query's dot product with each word's key."""
        return KEYS @ self.query

    @property
    def weights(self) -> Array:
        return attention_weights([self.query], KEYS)[0]

    @property
    def output(self) -> Array:
        return self.weights @ VALUES

    def _checked(self, name: str, value: Any) -> Any:
        if name != "query":
            if not np.array_equal(value, {"d": 2, "h": 1}[name]):
                raise InputError(f"This widget is one head of width 2, so {name} cannot change.")
            return int(value)
        query = real_array("query", value)
        if query.shape != (2,) or not (abs(query) <= REACH).all():
            raise InputError(
                f"query must be two numbers from −{REACH} to {REACH}, such as (1, -2), "
                f"but is {value!r}."
            )
        return query.tolist()

    def _all_states(self) -> dict[str, Any]:
        example = {"words": list(WORDS), "keys": KEYS.tolist(), "values": VALUES.tolist()}
        return super()._all_states() | example | {"reach": REACH, "start": self.query}

    def __repr__(self) -> str:
        return f"QueryLookup(query={tuple(self.query)})"
