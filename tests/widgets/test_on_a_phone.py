"""The widgets on a screen 390 px wide, under a finger."""

import pytest

from mha_core import gpt2, widgets
from tests.support.widgets import numbers, slider
from tests.widgets import expected
from tests.widgets.extremes import extremes, text_faults
from tests.widgets.tours import mixing_matrix, picture, within

pytestmark = pytest.mark.browser

TARGETS = "input, select, button, [data-spot]"


@pytest.fixture(scope="module")
def device():
    return {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def stroke(target, dx, dy):
    """Put a finger on the middle of the target and move it. Returns how far the page scrolled."""
    page = target.page
    x, y, before = target.evaluate(
        """async (target) => {
            target.scrollIntoView({block: "center"});
            await new Promise(requestAnimationFrame);
            const {x, y, width, height} = target.getBoundingClientRect();
            return [x + width / 2, y + height / 2, scrollY];
        }"""
    )
    touch = page.context.new_cdp_session(page)
    for kind, part in [("touchStart", 0), *(("touchMove", part) for part in (0.3, 0.6, 1))]:
        point = {"x": x + part * dx, "y": y + part * dy}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    page.wait_for_timeout(100)  # a finger that has come to rest does not fling the page
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    touch.detach()
    return page.evaluate("new Promise(requestAnimationFrame).then(() => scrollY)") - before


def test_text_can_be_read_targets_can_be_hit_and_nothing_scrolls_sideways(show, page):
    shown = [*(getattr(widgets, name)() for name in widgets.__all__), *extremes()]
    views = show(*shown)
    for widget, view, faults in zip(shown, views, text_faults(page), strict=True):
        assert faults == [], widget
        sides = view.locator(TARGETS).evaluate_all(
            """(targets) => targets.map((target) => target.getBoundingClientRect())
                .map(({width, height}) => Math.min(width, height))"""
        )
        assert min(sides) >= 24, widget
    assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]


@pytest.mark.parametrize("name", widgets.__all__)
def test_scrolling_changes_nothing_wherever_it_starts(show, page, name):
    (view,) = show(getattr(widgets, name)())
    page.add_style_tag(content="main { padding: 100vh 0 }")
    thumbs = view.get_by_role("slider")
    places = "(sliders) => sliders.map((slider) => slider.value)"
    before = view.inner_html(), thumbs.evaluate_all(places)
    for kind in ("svg", "input", "[data-spot]", ".mha-handles button"):
        for target in view.locator(kind).all()[-1:]:
            assert stroke(target, 6, -80) > 0, kind
    assert (view.inner_html(), thumbs.evaluate_all(places)) == before


def test_a_tap_chooses_a_head_a_matrix_or_a_word(show, page):
    splitter, browser = show(widgets.HeadSplitter(), widgets.HeadBrowser())
    splitter.locator("[data-spot='{\"head\":2}']").tap()
    assert "Head 2 owns columns 16 to 23" in splitter.inner_text()
    queries = splitter.locator("[data-spot*=Q]")
    queries.tap(position=within(queries, 0.9, 0.5))
    assert "Q, head 3, columns 24 to 28" in picture(splitter)
    assert text_faults(page) == [[], []]

    words = browser.locator("[data-cells*=query]")
    words.tap(position=within(words, 0.2, 6.5 / len(gpt2.recording().sentence.tokens)))
    assert numbers(browser)["query"] == "6 “bees”"


def test_a_finger_moves_a_slider_and_places_or_drags_a_dot(show):
    (view,) = show(widgets.ConvexHull(1))
    pad = view.locator("[data-spot*=head]")
    pad.tap(position=within(pad, 0.1, 0.95))
    assert mixing_matrix(view)[0, 1] > 0.8

    dot = view.get_by_role("button", name="weights of head 0")
    stroke(dot, 60, 0)
    assert mixing_matrix(view)[0, 2] > 0.3
    dot.tap()
    assert stroke(dot, 0, -60) == 0
    assert mixing_matrix(view)[0, 0] > 0.4

    stroke(slider(view, "heads h"), 60, 0)
    assert len(mixing_matrix(view)) == 8
    slider(view, "heads h").tap(position=within(slider(view, "heads h"), 0.02, 0.5))
    assert len(mixing_matrix(view)) == 1


def test_a_finger_taps_the_query_onto_a_word_and_drags_it_on(show, page):
    (view,) = show(widgets.QueryLookup())
    plane, reach = view.locator("[data-spot]"), 3.45
    plane.tap(position=within(plane, (reach + 2) / (2 * reach), (reach - 2) / (2 * reach)))
    assert numbers(view)["most weight"] == "mice"

    unit = plane.bounding_box()["width"] / (2 * reach)
    stroke(view.get_by_role("button", name="query"), -3 * unit, 0)
    view.locator("[data-number='most weight']", has_text="cat").wait_for()
    expected.check_lookup(numbers(view), [-1, 2])

    view.get_by_role("button", name="Reset").tap()
    view.locator("[data-number='most weight']", has_text="black").wait_for()
    expected.check_lookup(numbers(view), [-0.5, -1])


def test_turning_the_phone_rearranges_the_picture(show, page):
    (view,) = show(widgets.Temperature())
    upright = view.bounding_box()["height"]
    page.set_viewport_size({"width": 844, "height": 390})
    page.wait_for_function(f"document.querySelector('.mha-widget').offsetHeight < {upright / 2}")
    assert text_faults(page) == [[]]
