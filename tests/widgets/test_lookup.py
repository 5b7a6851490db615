"""Lesson 1's widget: its arithmetic against torch, and its settings."""

import re
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from mha_core import InputError
from mha_core.widgets import QueryLookup
from mha_core.widgets._lookup import KEYS, VALUES, WORDS
from tests.widgets import expected


@pytest.mark.parametrize("query", [(-0.5, -1), (0, 0), (3, 3), (-3, 0.3), (1.234, -2.9)])
def test_every_number_drawn_is_torchs(query):
    q, k, v = (torch.tensor(array, dtype=torch.float64) for array in ([query], KEYS, VALUES))
    attend = torch.nn.functional.scaled_dot_product_attention
    scores, weights = (q @ k.T)[0].numpy(), attend(q, k, torch.eye(5).double())[0].numpy()
    widget = QueryLookup(query)
    assert widget.scores == pytest.approx(scores)
    assert widget.weights == pytest.approx(weights)
    assert widget.output == pytest.approx(attend(q, k, v)[0].numpy())

    picture = ElementTree.fromstring(widget._still().svg)
    texts = ["".join(text.itertext()) for text in picture.findall(".//{*}text")]
    table = np.reshape(texts[texts.index("weight") + 1 :][:25], (5, 5))
    assert tuple(table[:, 0]) == WORDS
    drawn = np.vectorize(expected.number)(table[:, 2:])
    assert drawn == expected.two_decimals(np.c_[scores, scores / 2**0.5, weights])
    output = re.search(r"output \((.*?), (.*?)\)", " ".join(texts)).groups()
    assert [expected.number(x) for x in output] == expected.two_decimals(widget.output)


def test_every_word_but_the_verb_can_be_fetched():
    steps = np.linspace(-3, 3, 25)
    widget, best = QueryLookup(), np.zeros(5)
    for query in product(steps, steps):
        widget.query = query
        best = np.maximum(best, widget.weights)
    assert best[[0, 1, 3, 4]].min() > 0.95
    assert best[WORDS.index("chases")] == pytest.approx(1 / 5)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("query", (0, 3.5), "from −3 to 3"),
        ("query", (np.nan, 0), "from −3 to 3"),
        ("query", (1, 2, 3), "two numbers"),
        ("query", "cat", "real numbers"),
        ("h", 2, "one head of width 2"),
        ("d", 4, "one head of width 2"),
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(name, value, message):
    widget = QueryLookup((1, 1))
    with pytest.raises(InputError, match=message):
        setattr(widget, name, value)
    assert (widget.query, widget.h, widget.d) == ([1, 1], 1, 2)
