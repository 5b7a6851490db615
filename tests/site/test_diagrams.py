"""The lecture's diagrams draw what they are given, and refuse what they cannot draw."""

import pytest
from bs4 import BeautifulSoup

from mha_core import InputError, diagrams
from tests.support.slides import panels_in


def drawn(diagram):
    return panels_in(BeautifulSoup(diagram._repr_html_(), "html.parser"))[0]


def test_an_arc_is_thicker_for_a_larger_weight_and_words_stay_text():
    picture = drawn(diagrams.arcs(["<b>", "d_h", "c"], 2, [0.75, 0.25, 0]))
    assert [text.text for text in picture.select("text")] == ["0.75", "0.25", "<b>", "d_h", "c"]
    heavy, light = (float(arc["stroke-width"]) for arc in picture.select("path[d*=C]"))
    assert heavy > light


def test_bars_start_at_zero():
    picture = drawn(diagrams.bars({"one": {"a": 1, "b": 4, "c": 0}}))
    assert [float(bar["height"]) for bar in picture.select("g rect")] == [25, 100, 0]


def test_neighbouring_query_heads_share_their_keys():
    ends = [line["d"].split("L")[1] for line in drawn(diagrams.groups(6, 2)).select("path")]
    assert ends == [ends[0]] * 3 + [ends[-1]] * 3
    assert ends[0] != ends[-1]


@pytest.mark.parametrize(
    ("draw", "said"),
    [
        (lambda: diagrams.arcs(["a", "b"], 2, [1, 0]), "a query from 0 to 1"),
        (lambda: diagrams.tiles({"Q": [["a"], ["b", "c"]]}), "equal length"),
        (lambda: diagrams.bars({"loss": {"a": -1}}), "0 or more"),
        (lambda: diagrams.groups(8, 3), "must divide"),
        (diagrams.slices, "at least one"),
        (lambda: diagrams.layer(0), "h"),
    ],
)
def test_bad_input_is_named(draw, said):
    with pytest.raises(InputError, match=said):
        draw()
