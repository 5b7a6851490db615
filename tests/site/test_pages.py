"""The real course as static pages, opened from disk with the network blocked."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from mha_core import widgets
from mha_core._cli import main
from mha_core._course import installed_course, lessons_in
from mha_core._site.lesson import Lesson
from mha_core._site.pages import page_name
from tests.support.browser import block_network

pytestmark = pytest.mark.browser

LESSONS = [Lesson.read(path) for path in lessons_in(installed_course())]
DECKS = ["lecture.html", *(f"{lesson.path.stem}_slides.html" for lesson in LESSONS[1:])]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "the pages #1"
    assert main(["site", str(folder)]) == 0
    return folder


@pytest.fixture
def visit(site, page):
    """Opens a page. Afterwards, no script may have failed and no request been made."""
    problems = block_network(page)
    page.on("pageerror", lambda error: problems.append(str(error)))
    yield lambda name: page.goto((site / name).as_uri())
    assert problems == []


def test_every_link_leads_somewhere_and_every_formula_is_set(site):
    pages = {
        path.name: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
        for path in site.iterdir()
    }
    assert {"index.html", "selftest.html", "implement.html", *DECKS} <= set(pages)
    assert pages["02_many_heads.html"].select("svg.formula path")
    assert pages["02_many_heads.html"].select("pre.code .kn")
    for name, soup in pages.items():
        for link in soup.select("a[href]:not([href^=http])"):
            url = urlsplit(link["href"])
            target = pages[unquote(url.path) or name]
            assert not url.fragment or target.find(id=unquote(url.fragment)), link
        assert not soup.select(".formula-error"), name
        for code in soup.select("script, style, code, pre"):
            code.clear()
        assert not re.search(r"\$|\*\*|\\[a-z]+", soup.text), name


def move_and_see_a_change(widget):
    slider = widget.get_by_role("slider").first
    before = widget.inner_html()
    slider.press("ArrowLeft" if slider.input_value() != "0" else "ArrowRight")
    assert widget.inner_html() != before


def test_every_widget_works_in_the_lessons(visit, page):
    titles = set()
    for lesson in LESSONS[1:]:
        visit(f"{lesson.path.stem}.html")
        for holder in page.locator(".widget").all():
            move_and_see_a_change(holder.locator(".mha-widget"))
            titles.add(holder.locator(".mha-widget").get_attribute("aria-label"))
    assert len(titles) == len(widgets.__all__)


@pytest.mark.parametrize("deck", DECKS)
def test_every_slide_fits_in_large_type_and_its_widget_works(visit, page, deck):
    visit(deck)
    count = page.locator(".slide").count()
    assert count > 6
    for number in range(1, count + 1):
        page.evaluate("(number) => (location.hash = number)", number)
        expect(page.locator("#counter")).to_have_text(f"{number} / {count}")
        for holder in page.locator(".current .widget").all():
            move_and_see_a_change(holder.locator(".mha-widget"))
        scale, bottom, right = page.locator(".current .content").evaluate(
            """async (content) => {
                await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
                const { top, left } = content.getBoundingClientRect();
                const scale = Number(content.style.scale);
                const { scrollHeight, scrollWidth } = content;
                return [scale, top + scale * scrollHeight, left + scale * scrollWidth];
            }"""
        )
        assert scale > 0.85, number
        assert bottom < page.locator(".stage > footer").bounding_box()["y"], number
        assert right < 1280, number


def test_the_lecture_is_the_tagged_slides_after_a_cover(visit, page):
    visit("lecture.html")
    tagged = sum("lecture" in c.metadata.get("tags", []) for each in LESSONS for c in each.cells)
    assert page.locator(".slide").count() == 1 + tagged


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_are_accessible(visit, page, scheme):
    page.emulate_media(color_scheme=scheme)
    for name in ("05_real_model.html", "lecture.html"):
        visit(name)
        found = Axe().run(page).response["violations"]
        assert [rule["id"] for rule in found if rule["impact"] in ("serious", "critical")] == []
    body = page.locator("body")
    expect(body).to_have_attribute("data-jp-theme-light", str(scheme == "light").lower())
    page.keyboard.press("t")
    visit("index.html")
    expect(body).to_have_attribute("data-jp-theme-light", str(scheme == "dark").lower())


def test_a_predictions_result_and_explanation_wait_for_the_guess(visit, page):
    for lesson in LESSONS:
        visit(page_name(lesson))
        for asked in page.locator(".output:has(> mha-prediction)").all():
            result = asked.locator("xpath=following-sibling::*[2][@class='result']")
            explanation = asked.locator("xpath=following::details[1]/*[2]")
            assert result.count() == 1 and result.is_hidden() and explanation.is_hidden()
            asked.get_by_text("Show me without a guess").dispatch_event("click")
            assert result.is_visible() and explanation.is_visible()
        assert page.locator("mha-prediction").count() > 0
        assert not re.search(r"your machine|\d%\|", page.inner_text("main"))


def test_no_formula_overflows_half_a_laptops_screen(site, visit, page):
    page.set_viewport_size({"width": 683, "height": 768})
    for path in site.glob("*.html"):
        if path.name not in DECKS:
            visit(path.name)
            too_wide = page.locator("html, .display-formula").evaluate_all(
                """(all) => {
                    for (const fold of document.querySelectorAll("details")) fold.open = true;
                    return all.filter((one) => one.scrollWidth > one.clientWidth + 1).length;
                }"""
            )
            assert too_wide == 0, path.name
