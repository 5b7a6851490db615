"""Reading, setting and linking from Python."""

import ipywidgets
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mha_core import InputError, valid_heads
from mha_core.widgets import (
    Budget,
    ConvexHull,
    HeadBrowser,
    HeadSplitter,
    ResidualStream,
    Temperature,
)

SIZED = [HeadSplitter, Budget, Temperature, ConvexHull, ResidualStream]


@pytest.mark.parametrize("kind", SIZED)
def test_h_and_d_can_be_read_and_set(kind):
    widget = kind(h=np.int64(2), d=8)
    assert isinstance(widget, ipywidgets.DOMWidget)
    widget.d = 30
    widget.h = 5
    assert (widget.h, widget.d) == (5, 30)
    assert "heads h: 5; width d: 30" in widget._still().description


@pytest.mark.parametrize("kind", SIZED)
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("h", 3, "Choose h from 1, 2, 4, 8"),
        ("h", 0, "positive integer"),
        ("h", None, "positive integer"),
        ("h", True, "positive integer"),
        ("d", 16.0, "Divide with //"),
        ("d", 1, "d = 2 or more"),
        ("d", 10**6, r"too large to draw\. Use d = \d+ or less"),
    ],
)
def test_an_invalid_size_is_refused_and_changes_nothing(kind, name, value, message):
    with pytest.raises(InputError, match=message):
        kind(**{"h": 2, "d": 8, name: value})
    widget = kind(h=2, d=8)
    with pytest.raises(InputError, match=message):
        setattr(widget, name, value)
    with pytest.raises(InputError, match=message), widget.hold_trait_notifications():
        setattr(widget, name, value)
    assert (widget.h, widget.d) == (2, 8)


@pytest.mark.parametrize(
    ("kind", "name", "value", "message"),
    [
        (HeadSplitter, "stage", "end", "one of 'input', 'project'"),
        (HeadSplitter, "head", 4, "from 0 to 3"),
        (Budget, "h_kv", 3, "Choose h_kv from 1, 2, 4, 8"),
        (Budget, "T", 2**20, "T = 131072 or less"),
        (Temperature, "scaling", "sqrt", "'sqrt_d_h', 'sqrt_d', 'none'"),
        (ConvexHull, "h", 12, "h = 8 or less"),
        (ConvexHull, "weights", [[1, 0, 0]], r"\(2, 3\), but has \(1, 3\)"),
        (ConvexHull, "weights", [[1, 1, -1]] * 2, "no entry below 0"),
        (ResidualStream, "off", 1, "list of heads"),
        (ResidualStream, "off", [4], "from 0 to 3"),
        (HeadBrowser, "h", 6, "fix h at 12"),
        (HeadBrowser, "layer", 12, "from 0 to 11"),
        (HeadBrowser, "view", "grid", "'simple', 'dense'"),
        (HeadBrowser, "role", "copy", "'induction'"),
    ],
)
def test_other_invalid_settings_name_the_remedy(kind, name, value, message):
    with pytest.raises(InputError, match=message):
        setattr(kind(), name, value)


@pytest.mark.parametrize("kind", [*SIZED, HeadBrowser])
def test_every_setting_is_validated_and_a_refused_batch_is_undone(kind):
    widget = kind()
    before = widget.get_state()
    names = {name for name in widget.keys if name[0] != "_"} - set(ipywidgets.DOMWidget().keys)
    assert names > {"d", "h"}
    for name in names:
        with pytest.raises(InputError), widget.hold_trait_notifications():
            widget.d = 2 * widget.d if kind in SIZED else widget.d
            setattr(widget, name, "nonsense")
        assert widget.get_state() == before


def test_a_widget_stays_valid_when_a_linked_one_refuses():
    budget, stream = Budget(8, 24, h_kv=8), ResidualStream(8, 24)
    ipywidgets.link((budget, "d"), (stream, "d"))
    with pytest.raises(InputError, match="too large to draw"):
        budget.d = 150
    assert (budget.d, budget.h, budget.h_kv, stream.d, stream.h) == (150, 6, 6, 24, 8)


def test_an_observer_of_d_may_choose_h():
    first, second = Budget(8, 24), Budget(8, 24)
    for name in "dh":
        ipywidgets.link((first, name), (second, name))
    first.observe(lambda _: setattr(first, "h", 2), "d")
    first.d = 30
    assert (first.h, second.h) == (2, 2)


@given(st.lists(st.integers(2, 500), min_size=1, max_size=4), st.sampled_from(valid_heads(360)))
def test_h_moves_to_the_nearest_divisor_in_linked_widgets_too(widths, h):
    first, second = Budget(h, 360, h_kv=h), Budget(h, 360, h_kv=h)
    for name in ("d", "h", "h_kv"):
        ipywidgets.link((first, name), (second, name))
    seen = []
    first.observe(lambda _: seen.append((first.d % first.h, first.h % first.h_kv)))
    for d in widths:
        gap = min(abs(n - h) for n in range(1, d + 1) if d % n == 0)
        first.d = d
        assert abs(first.h - h) == gap
        assert (second.d, second.h, second.h_kv) == (d, first.h, first.h_kv)
        h = first.h
    assert set(seen) <= {(0, 0)}


def test_the_browser_may_send_h_before_the_d_that_allows_it():
    first, second = HeadSplitter(32, 32), HeadSplitter(32, 32)
    for name in "hd":
        ipywidgets.link((first, name), (second, name))
    first.set_state({"h": 24, "d": 24})
    assert (second.h, second.d) == (24, 24)


def test_settings_that_depend_on_h_follow_it():
    splitter, hull, stream = HeadSplitter(head=3), ConvexHull(4), ResidualStream(off=[1, 3])
    splitter.h = hull.h = stream.h = 2
    assert (splitter.head, len(hull.weights), stream.off) == (None, 2, [1])


def test_kv_heads_come_back_to_what_was_asked_for():
    budget = Budget(64, 8192, h_kv=8)
    steps = [("h", 1, 1), ("h", 4, 4), ("h", 32, 8), ("h_kv", 2, 2), ("h", 1, 1), ("h", 64, 2)]
    for name, value, h_kv in [*steps, ("h_kv", None, None), ("h", 1, None), ("h", 8, None)]:
        setattr(budget, name, value)
        assert budget.h_kv == h_kv
    for message in [{"h_kv": 4, "_kv_asked": 4}, {"h": 1, "h_kv": 1}, {"h": 16, "h_kv": 4}]:
        budget.set_state(message)  # as the browser sends them
        assert (budget.h_kv, budget._kv_asked) == (message["h_kv"], 4)


def test_the_state_does_not_grow_with_use():
    widget = Temperature(d=48)
    before = widget.get_state()
    for d in (100, 360, 512, 48):
        widget.d = d
    widget.h = 8
    assert widget.get_state() == before


def test_display_gives_the_widget_and_then_its_still(monkeypatch):
    outputs = []
    monkeypatch.setattr("mha_core.widgets._base.display", lambda data, **_: outputs.append(data))
    widget = Budget(h=64, d=8192, h_kv=8)
    widget._ipython_display_()
    live, still = outputs
    assert live["application/vnd.jupyter.widget-view+json"]["model_id"] == widget.model_id
    assert "parameters: 150,994,944" in still["text/html"]
    assert "150,994,944" in widget._repr_mimebundle_()[0]["image/svg+xml"]
