"""The real course as static pages, opened from disk with the network blocked."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from mha_core import widgets
from mha_core._tools.cli import main
from mha_core._tools.course import installed_course
from mha_core._tools.site import CoursePages
from mha_core._tools.site.pages import page_name
from tests.pages.reading import withheld_lines
from tests.support.browser import block_network
from tests.support.slides import panels_in, read_page, settle

pytestmark = pytest.mark.browser

COURSE = CoursePages(installed_course(), named=())
LESSONS = COURSE.lessons
DECKS = list(COURSE.talks)
PAGES = [page_name(notebook) for notebook in COURSE.notebooks]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "the pages #1"
    assert main(["site", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def pages(site):
    return {path.name: read_page(path) for path in site.iterdir()}


@pytest.fixture
def visit(site, page):
    """Opens a page. Afterwards, no script may have failed and no request been made."""
    problems = block_network(page)
    page.on("pageerror", lambda error: problems.append(str(error)))
    yield lambda name: page.goto((site / name).as_uri())
    assert problems == []


def test_every_link_leads_somewhere_and_every_formula_is_set(pages):
    assert {f"{path.stem}.html" for path in installed_course().glob("*.ipynb")} - set(pages) == {
        "00_start.html"
    }
    assert {"index.html", *DECKS} <= set(pages)
    assert pages["02_many_heads.html"].select("svg.formula path")
    assert pages["02_many_heads.html"].select("pre.code .kn")
    for name, soup in pages.items():
        for link in soup.select("a[href]:not([href^=http])"):
            url = urlsplit(link["href"])
            target = pages[unquote(url.path) or name]
            assert not url.fragment or target.find(id=unquote(url.fragment)), link
        assert not soup.select(".formula-error"), name
        prose = "".join(text for text in soup.strings if not text.find_parent(["code", "pre"]))
        assert not re.search(r"\$|\*\*|\\[a-z]+", prose), name


def test_no_page_holds_a_solution_to_investigate_or_rebuild(pages):
    withheld = withheld_lines(["investigate", "rebuild"])
    assert "investigate.html" in pages and len(withheld) > 80
    for name, soup in pages.items():
        text = soup.get_text()
        assert not [line for line in withheld if line in text], name


def move_and_see_a_change(widget):
    slider = widget.get_by_role("slider").first
    before = widget.inner_html()
    slider.press("ArrowLeft" if slider.input_value() != "0" else "ArrowRight")
    assert widget.inner_html() != before


# For each slide: its text's scale, how far it reaches past its room, and the least size
# of its figures' labels, which are drawn at 14 px.
MEASURES = """() => [...document.querySelectorAll(".content")].map((content) => {
    const [box, room] = [content, content.parentElement].map((e) => e.getBoundingClientRect());
    const scale = box.width / content.offsetWidth;
    const over = Math.max(box.height - room.height, scale * content.scrollWidth - room.width);
    const labels = [...content.querySelectorAll(".mha-panel")].map(
        (image) => (14 * image.getBoundingClientRect().width) / image.naturalWidth);
    return { scale, over, label: Math.min(99, ...labels) };
})"""


def measure(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    settle(page)
    return enumerate(page.evaluate(MEASURES), start=1)


@pytest.mark.parametrize("deck", DECKS)
def test_every_slide_fits_in_large_type_and_its_widget_works(visit, page, deck):
    visit(deck)
    count = page.locator(".slide").count()
    assert count > 6
    for number, frame in enumerate(page.locator(".frame").all(), start=1):
        for widget in frame.locator(".widget").all():
            page.evaluate("(number) => (location.hash = number)", number)
            expect(page.locator("#counter")).to_have_text(f"{number} / {count}")
            move_and_see_a_change(widget.locator(".mha-widget"))
    for height in (720, 960):
        for number, slide in measure(page, 1280, height):
            assert slide["scale"] > 0.85, (number, height)
            assert slide["over"] < 2, (number, height)


def test_the_lecture_can_be_read_in_a_hall_and_on_a_phone(visit, page):
    visit("lecture.html")
    for width, smallest in [(1280, 18), (390, 11)]:
        slides = list(measure(page, width, 720))
        assert [(n, s) for n, s in slides if s["label"] < smallest or s["over"] > 2] == []


def test_the_lecture_has_pictures_timed_notes_and_votes_that_the_next_slide_answers(pages):
    frames = pages["lecture.html"].select(".frame")
    pictured = [bool(frame.select(".rows .mha-panel, .rows .widget")) for frame in frames[1:]]
    assert pictured[0]
    assert pictured.count(False) <= 1
    notes = [frame.select_one(".notes").text for frame in frames]
    minutes = [int(re.match(r"Minute (\d+)\.", note)[1]) for note in notes]
    assert minutes == sorted(set(minutes))
    assert minutes[-1] < 50

    votes = [i for i, frame in enumerate(frames) if frame.select(".asks")]
    assert len(votes) == 8
    for i in votes:
        letter = re.search(r"The answer is ([A-D])\.", notes[i])[1]
        assert letter in [option.text for option in frames[i].select(".rows li > strong")]
        assert frames[i + 1].h2.text.startswith(f"{letter}: ")
        assert not frames[i].select(".widget")  # it would show the answer


def test_the_lectures_pictures_show_what_their_titles_claim(pages):
    frames = pages["lecture.html"].select(".frame")[1:]

    def labels(title):
        (frame,) = (frame for frame in frames if frame.h2.text.startswith(title))
        return [[t.text for t in panel.select("text")] for panel in panels_in(frame)]

    def numbers(title):
        return [[float(t) for t in p if re.fullmatch(r"[\d.]+", t)] for p in labels(title)]

    assert labels("B: the right shape")[1][:4] == ["The 0", "The 1", "The 2", "The 3"]
    assert labels("Cut each row")[1][:4] == ["The 0", "The 1", "cat 0", "cat 1"]
    assert numbers("C: only the attention") == [[1.05] * 3, [4.29] * 3, [8, 16, 32]]
    assert numbers("A: the KV cache") == [[1.05, 0.66], [4, 1], [32, 32]]
    ((intact, control, ablated),) = numbers("Switch five heads off")
    assert intact < control < 1 < 5 < ablated
    errors = [float(t) for t in labels("B: the best")[0] if re.fullmatch(r"0\.\d{3}", t)]
    assert errors == pytest.approx([0.5, 0, 0, 0.13, 0.44, 0.67], abs=0.05)


def test_the_front_page_shows_its_picture_and_routes_on_a_laptops_first_screen(visit, page):
    page.set_viewport_size({"width": 1366, "height": 680})
    visit("index.html")
    routes = page.locator(".routes li")
    assert routes.count() == 3
    for route in routes.all():
        expect(route).to_be_in_viewport(ratio=1)
    expect(page.locator(".front .mha-picture")).to_be_in_viewport(ratio=0.8)
    assert page.locator(".front").get_by_role("slider").count() == 2


def test_the_menu_works_by_keyboard_and_closes_after_use(visit, page):
    visit(page_name(LESSONS[-1]))
    opener, contents = page.locator(".menu > summary"), page.locator(".contents")
    opener.press("Enter")
    expect(contents.locator("[aria-current]")).to_contain_text(LESSONS[-1].title)
    page.keyboard.press("Escape")
    expect(contents).to_be_hidden()
    page.keyboard.press("Enter")
    contents.get_by_role("link").nth(1).press("Enter")
    expect(contents).to_be_hidden()
    bar = page.locator(".bar").bounding_box()
    assert bar["height"] < page.locator(":target").bounding_box()["y"] < 150


# The boxes that are wider inside than out, and whether each can be scrolled, by keyboard too.
WIDE_BOXES = """async () => {
    for (const fold of document.querySelectorAll("main details")) fold.open = true;
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    return [...document.querySelectorAll("main :is(pre, table, div.output)")]
        .filter((box) => box.scrollWidth > box.clientWidth + 1)
        .map((box) => getComputedStyle(box).overflowX === "auto" && box.tabIndex === 0);
}"""

TOO_WIDE = """async (all) => {
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    return all.filter((one) => one.scrollWidth > one.clientWidth + 1).length;
}"""
SMALLEST_LABEL = """(panels) => Math.min(99, ...panels.map(
    (image) => (14 * image.getBoundingClientRect().width) / image.naturalWidth))"""


def guess_at_each_prediction(page):
    """Its result and explanation must wait for the guess. Returns how many there are."""
    predictions = page.locator(".output:has(> mha-prediction)").all()
    for asked in predictions:
        result = asked.locator("xpath=following-sibling::*[2][@class='result']")
        explanation = asked.locator(
            "xpath=following::details[not(parent::*[@class='code'])][1]/*[2]"
        )
        assert result.count() == 1 and result.is_hidden() and explanation.is_hidden()
        asked.get_by_text("Show me without a guess").dispatch_event("click")
        assert result.is_visible() and explanation.is_visible()
    page.evaluate("localStorage.clear()")  # another lesson may ask the same question
    return len(predictions)


def read_on_a_phone(page):
    """Only boxes may scroll sideways, and figures must be legible. Returns how many boxes do."""
    boxes = page.evaluate(WIDE_BOXES)
    assert all(boxes)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".mha-panel:visible").evaluate_all(SMALLEST_LABEL) > 10.5
    assert not re.search(r"your machine|\d%\|", page.inner_text("main"))
    return len(boxes)


def move_each_widget(page):
    """Returns their titles."""
    found = page.locator(".widget .mha-widget").all()
    assert len(found) == page.locator(".widget").count()
    for widget in found:
        move_and_see_a_change(widget)
    return {widget.get_attribute("aria-label") for widget in found}


# One test, since loading a page takes longer than all that is done on it.
def test_every_page_can_be_read_and_used_on_a_phone_and_on_a_laptop(site, visit, page, subtests):
    assert {path.name for path in site.iterdir()} == {*PAGES, *DECKS}
    lessons, boxes, titles = list(map(page_name, LESSONS[1:])), 0, set()
    for name in PAGES:
        with subtests.test(name):
            page.set_viewport_size({"width": 390, "height": 700})
            visit(name)
            assert page.locator("h1").bounding_box()["y"] < 130
            assert guess_at_each_prediction(page) > 0 or name not in lessons
            boxes += read_on_a_phone(page)

            page.set_viewport_size({"width": 683, "height": 768})  # half a laptop's screen
            assert page.locator("html, .display-formula").evaluate_all(TOO_WIDE) == 0
            if name in lessons:
                page.set_viewport_size({"width": 1280, "height": 720})
                titles |= move_each_widget(page)
    assert boxes > 20 and len(titles) == len(widgets.__all__)
    page.set_viewport_size({"width": 390, "height": 700})
    expect(page.locator("pre.code").first).to_have_css("white-space", "pre")


def test_pages_print_in_light_colours(visit, page):
    page.emulate_media(color_scheme="dark")
    visit("05_real_model.html")
    formula = page.locator(".formula").first
    expect(formula).to_have_css("color", "rgb(232, 234, 237)")
    page.emulate_media(media="print")
    expect(formula).to_have_css("color", "rgb(27, 31, 36)")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_are_accessible(visit, page, scheme):
    page.emulate_media(color_scheme=scheme)
    for name in ("index.html", "selftest.html", "05_real_model.html", "lecture.html"):
        # One theme is tried on a phone, where boxes scroll.
        page.set_viewport_size({"width": 390 if scheme == "dark" else 1280, "height": 720})
        visit(name)
        found = Axe().run(page).response["violations"]
        assert [rule["id"] for rule in found if rule["impact"] in ("serious", "critical")] == []
    body = page.locator("body")
    expect(body).to_have_attribute("data-jp-theme-light", str(scheme == "light").lower())
    page.keyboard.press("t")
    visit("index.html")
    expect(body).to_have_attribute("data-jp-theme-light", str(scheme == "dark").lower())
