"""The widgets on pages opened from disk, with no kernel and the network blocked."""

from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from mha_core import InputError, widgets
from mha_core.widgets._javascript import standalone_html
from tests.support.widgets import numbers, slide, slider
from tests.widgets import expected
from tests.widgets.extremes import extremes, text_faults
from tests.widgets.tours import DARK, LIGHT, TOURS, accessibility_faults, colours, picture, within

pytestmark = pytest.mark.browser

AWKWARD_TOKENS = ["</script>", "<b>x</b>", "a_b", '"&amp;', "<!--", "\n", "$x$"]


def download(view, kind, folder):
    with view.page.expect_download() as started:
        view.get_by_role("button", name=f"Save as {kind}").press("Enter")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


@pytest.mark.parametrize("name", TOURS)
def test_a_tour_shows_true_numbers_and_leaves_a_copy_alone(show, name):
    view, copy = show(getattr(widgets, name)(), getattr(widgets, name)())
    before = copy.inner_html()
    TOURS[name](view)
    assert copy.inner_html() == before != view.inner_html()


def test_every_widget_follows_the_theme_and_is_accessible(show, page):
    views = show(*(getattr(widgets, name)() for name in TOURS))
    for scheme, wanted in [("light", LIGHT), ("dark", DARK)]:
        page.emulate_media(color_scheme=scheme)
        assert [colours(view) for view in views] == [wanted] * len(TOURS)
        assert accessibility_faults(page) == [], scheme


def test_extreme_settings_fit_a_slide_and_any_narrower_window(show, page):
    shown = extremes()
    for widget, view in zip(shown, show(*shown), strict=True):
        box = view.bounding_box()
        assert (box["width"], box["height"] <= 600) == (1200, True), widget
    for width in (1280, 810, 630, 480, 320):
        page.set_viewport_size({"width": width, "height": 720})
        page.wait_for_function(
            """(units) => [...document.querySelectorAll(".mha-picture > svg")]
                .every((svg) => svg.viewBox.baseVal.width === units)""",
            arg=min(int((width - 16) / 0.7), 1200),
        )
        for widget, faults in zip(shown, text_faults(page), strict=True):
            assert faults == [], (widget, width)


def test_a_dark_widget_prints_light(show, page):
    page.emulate_media(color_scheme="dark")
    (view,) = show(widgets.HeadSplitter())
    page.evaluate("document.body.dataset.jpThemeLight = 'false'")
    assert colours(view) == DARK
    page.emulate_media(media="print")
    assert colours(view) == LIGHT


class TestWithAStoppedClock:
    @pytest.fixture
    def page(self, browser):
        """A tab of its own, since a clock cannot be taken out again."""
        with browser.new_context() as context:
            context.set_default_timeout(90_000)
            context.clock.install(time=0)
            yield context.new_page()

    def test_the_splitter_glides_to_the_next_stage_unless_motion_is_reduced(self, show, page):
        view, arrived = show(*(widgets.HeadSplitter(stage=name) for name in ("project", "split")))
        page.clock.pause_at(3600)
        for motion, pictures in [("no-preference", 5), ("reduce", 1)]:
            page.emulate_media(reduced_motion=motion)
            slider(view, "stage").press("ArrowRight")
            frames = []
            for _ in range(5):
                frames.append(picture(view))
                page.clock.run_for(200)
            assert len(set(frames)) == pictures
            assert frames[-1] == picture(arrived)
            slider(view, "stage").press("ArrowLeft")
            page.clock.run_for(800)


def test_what_is_pointed_at_or_pinned_is_in_the_saved_picture(show, tmp_path):
    def saved(view):
        return "".join(ElementTree.parse(download(view, "SVG", tmp_path)).getroot().itertext())

    splitter, browser = show(widgets.HeadSplitter(), widgets.HeadBrowser())
    keys = splitter.locator("[data-spot*=K]")
    keys.hover(position=within(keys, 0.9, 0.25))
    assert "K, head 3, columns 24 to 28cat" in saved(splitter)
    keys.click(position=within(keys, 0.1, 0.9))
    splitter.get_by_role("button", name="Save as SVG").hover()
    assert "K, head 0, columns 0 to 4mat" in saved(splitter)
    slider(splitter, "heads h").press("ArrowLeft")
    assert "K, head" not in saved(splitter)

    words = browser.locator("[data-cells*=query]")
    words.hover(position=within(words, 6.5 / 24, 0.9))
    assert "query 6 “bees”" in saved(browser)


def test_kv_heads_come_back_after_a_small_h(show):
    (view,) = show(widgets.Budget(h=64, d=8192, h_kv=8))
    slide(view, "heads h", 1)
    expected.check_budget(numbers(view), 1, 8192, 1024, 1)
    slide(view, "heads h", 32)
    expected.check_budget(numbers(view), 32, 8192, 1024, 8)


def test_a_picture_that_was_stepped_to_is_the_one_drawn_afresh(show):
    stepped, fresh = show(widgets.HeadSplitter(4, 32), widgets.HeadSplitter(3, 24))
    slide(stepped, "width d", 24)
    slider(stepped, "heads h").press("End")
    slide(stepped, "heads h", 3)
    expected.check_splitter(numbers(stepped), 3, 24)
    assert stepped.get_by_role("img").inner_html() == fresh.get_by_role("img").inner_html()


def test_keys_that_move_a_control_do_not_reach_the_slides(show, page):
    (view,) = show(widgets.ConvexHull())
    page.evaluate("heard = []; addEventListener('keydown', (event) => heard.push(event.key))")
    slider(view, "heads h").press("ArrowRight")
    view.get_by_role("button", name="output").press("ArrowLeft")
    view.get_by_role("button", name="Reset").press("ArrowRight")
    assert page.evaluate("heard") == ["ArrowRight"]


def test_the_picture_on_screen_is_saved_as_svg_and_png(show, tmp_path):
    (view,) = show(widgets.HeadSplitter())
    slide(view, "heads h", 2)
    svg = download(view, "SVG", tmp_path)
    assert svg.name == "head-splitter.svg"
    assert "2 × 6 × 16" in "".join(ElementTree.parse(svg).getroot().itertext())
    with Image.open(download(view, "PNG", tmp_path)) as png:
        found = {colour for _, colour in png.convert("RGB").getcolors(1 << 24)}
        assert png.width > 2400
    head_1, head_2 = (0xE6, 0x9F, 0x00), (0x00, 0x9E, 0x73)
    assert head_1 in found
    assert head_2 not in found


@pytest.mark.parametrize("kind", ["simple", "dense"])
def test_tokens_stay_text_on_the_page_and_in_the_saved_picture(show, tmp_path, kind):
    T = len(AWKWARD_TOKENS)
    (view,) = show(widgets.HeadBrowser(np.eye(T)[None], AWKWARD_TOKENS, view=kind))
    saved = set(ElementTree.parse(download(view, "SVG", tmp_path)).getroot().itertext())
    for position, token in enumerate(AWKWARD_TOKENS):
        written = token.replace("\n", "\\n")
        slider(view, "query").press("ArrowRight" if position else "Home")
        assert numbers(view)["query"] == f"{position} “{written}”"
        assert written in saved


def test_a_foreign_widget_is_refused():
    with pytest.raises(InputError, match=r"Only the widgets of mha_core\.widgets"):
        standalone_html({"value": 3})
