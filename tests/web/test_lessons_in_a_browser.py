"""One student takes the lessons in the browser edition. Each test goes on from the one before."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from mha_core._tools.course import START_PAGE
from mha_core._tools.site.lesson import Lesson
from mha_core._tools.site.pages import Site
from tests.support.lessons import LESSONS
from tests.support.slides import read_page
from tests.support.web import (
    IS_SAVED,
    PANEL,
    PATIENCE,
    RUN_ALL,
    SUB_PATH,
    Tab,
    faults,
    hosted,
    is_ready,
    text_of,
)
from tests.support.widgets import numbers, slide, slider

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SHORT_ROUTE = "in_20_minutes.ipynb"


def test_a_student_goes_from_the_front_page_on_a_phone_to_a_live_lesson(site, tab):
    page, laptop = tab.page, tab.page.viewport_size
    page.set_viewport_size({"width": 390, "height": 700})
    site.host.sent.clear()
    page.goto(f"{site.url}/")
    picture, routes = page.locator(".front .mha-widget"), page.get_by_label("Routes").locator("a")
    assert routes.count() == 3
    for shown in (*routes.all(), slider(picture, "heads h"), slider(picture, "width d")):
        expect(shown).to_be_in_viewport(ratio=1)
    expect(picture.locator(".mha-picture")).to_be_in_viewport(ratio=0.2)
    slide(picture, "width d", 24)
    slide(picture, "heads h", 3)
    assert numbers(picture)["head width d_h"] == "8"
    ((path, size),) = site.host.sent
    assert path == f"/{SUB_PATH}/" and size < 2e6

    routes.first.click()
    page.get_by_role("link", name="Run this lesson live").click()
    expect(page.get_by_text("kept in this browser only")).to_be_visible(timeout=PATIENCE)
    assert faults(tab.wait_for(SHORT_ROUTE).run_all()) == []
    assert sum(size for _, size in site.host.sent) < 40e6
    assert page.locator(".jp-NotebookPanel").bounding_box()["width"] > 330
    back = page.get_by_role("link", name="Reading pages")
    expect(back).to_have_attribute("href", re.compile(f"/{SUB_PATH}/in_20_minutes.html$"))
    page.set_viewport_size(laptop)


def test_every_page_opens_its_own_notebook(site):
    notebooks = sorted((site.folder / "files").glob("*.ipynb"))
    assert len(notebooks) > len(LESSONS)
    for notebook in notebooks:
        name = "index" if notebook.name == START_PAGE else notebook.stem
        button = read_page(site.folder / f"{name}.html").select_one("a.button")
        assert button["href"] == f"./lab/index.html?path={notebook.name}"


def test_the_start_page_runs_and_leads_to_lesson_1(tab):
    assert faults(tab.open(START_PAGE).run_all()) == []
    link = f"]({LESSONS[1].name})"
    tab.view(tab.index(link)).locator(f'a[href*="{LESSONS[1].stem}"]').first.click()
    tab.wait_for(LESSONS[1].name)


@pytest.mark.parametrize("path", LESSONS[1:], ids=lambda path: path.stem)
def test_a_lesson_runs_to_its_end(tab, path):
    notebook = (tab if path == LESSONS[1] else tab.open(path.name)).run_all()
    assert faults(notebook) == []
    assert [c.source for c in notebook.cells] == [
        c.source for c in nbformat.read(path, as_version=4).cells
    ]
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        tags, text = cell.metadata.get("tags", []), text_of(cell)
        assert text.startswith("Recorded result.") == ("needs-torch" in tags)
        assert text.startswith("Not run.") == ("needs-network" in tags)
        assert "needs-torch" not in tags or len(cell.outputs) > 1
        assert "Stopped." not in text
    assert any("mha-figure" in str(cell.get("outputs")) for cell in notebook.cells)
    if path.name.startswith("02"):
        move_h(tab)
        change_a_torch_cell(tab)


def test_a_later_start_compiles_no_library_again(tab):
    """What Python compiles itself is dated. What the site kept has a hash, as the flags 3 say."""
    flags = "open(IPython.__spec__.cached, 'rb').read()[4]"
    cell = tab.run_new(f"import argparse, IPython\nprint(argparse.__file__[-4:], {flags})")
    assert text_of(cell).split() == [".pyc", "3"]


def move_h(tab):
    widget = tab.view(tab.index("HeadSplitter(")).locator(".mha-widget")
    before = widget.inner_text()
    slide(widget, "heads h", 6)
    assert widget.inner_text() != before
    held = tab.run_new("[w.h for w in Out.values() if isinstance(w, HeadSplitter)]")
    assert text_of(held) == "[6]"


def change_a_torch_cell(tab):
    """Its recording no longer holds."""
    index = tab.index("import torch")
    tab.write(index, tab.notebook().cells[index].source + "\nprint('mine')")
    assert text_of(tab.run(index)).startswith("Stopped. This cell needs torch")


def test_a_cell_that_never_ends_leaves_a_way_out(tab):
    tab.open(START_PAGE)
    numbers = text_of(tab.run_new("for i in range(5000): print(i)"))
    assert numbers.split() == [str(i) for i in range(5000)]
    assert "too much" in text_of(tab.run_new("for i in range(2000): display(i)"))

    last = len(tab.notebook().cells) - 1
    tab.write(last, "while True: print('again ' * 20)")
    tab.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
    tab.page.wait_for_function(f"{PANEL}.model.toString().includes('again \\\\nagain')")
    tab.page.get_by_role("button", name="Interrupt the kernel").click()
    expect(tab.page.get_by_text("cannot interrupt a running cell")).to_be_visible()
    tab.page.get_by_role("button", name="Restart Python").click()
    assert text_of(tab.wait_for(START_PAGE).run_new("print(6 * 7)")) == "42\n"
    expect(tab.page.get_by_role("button", name="Restart Python")).to_be_hidden()


def test_a_site_that_cannot_start_names_the_cause(site, page):
    page.goto((site.folder / "index.html").as_uri())
    page.get_by_role("link", name="Open your notebooks").click()
    expect(page.get_by_role("alert")).to_contain_text("mha preview")
    with hosted(site.folder, {".js": "text/plain"}) as host:
        page.goto(f"{host.base}/lab/")
        expect(page.get_by_role("alert")).to_contain_text("sends .js files as text/plain")
    # Storage is refused to this frame with the same error as when third-party cookies are blocked.
    page.goto(f"{site.url}/wheel/index.html")
    page.set_content(f'<iframe sandbox="allow-scripts allow-popups" src="{site.url}/"></iframe>')
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Open your notebooks").click()
    link = frame.get_by_role("link", name="in its own tab")
    expect(link).to_have_attribute("href", f"{site.url}/lab/index.html?path={START_PAGE}")


def test_a_python_that_never_arrives_is_not_waited_for_in_silence(site, browser):
    with browser.new_context(service_workers="block") as context:
        context.route("**/plan.json", lambda route: None)
        page = context.new_page()
        page.clock.install()
        Tab(page, site.url).visit("00_start.ipynb")
        page.get_by_text("Starting Python…").wait_for()
        advice = page.get_by_text("check your connection")
        assert not advice.is_visible()
        page.clock.fast_forward("01:00")
        advice.wait_for()
        context.unroute_all(behavior="ignoreErrors")


def test_firefox_runs_a_lesson_from_a_static_pages_link_and_keeps_it(site, firefox):
    lesson = Lesson.read(LESSONS[2])
    page = Site([lesson], f"{site.url}/").page(lesson)
    (link,) = re.findall(r'href="([^"]+)">Run this lesson live', page)
    cells = f"JSON.stringify({PANEL}.context.model.toJSON())"
    firefox.goto(link)
    firefox.wait_for(is_ready(lesson.path.name), seconds=PATIENCE / 1000)
    firefox.evaluate(RUN_ALL)
    firefox.wait_for("window.ran", seconds=PATIENCE / 1000)
    firefox.wait_for(IS_SAVED)
    ran = nbformat.reads(firefox.evaluate(cells), as_version=4)
    assert faults(ran) == []
    splitter = ["HeadSplitter(" in cell.source for cell in ran.cells].index(True)
    firefox.evaluate(f"void {PANEL}.content.scrollToItem({splitter}, 'start')")
    firefox.wait_for("!!document.querySelector('.mha-widget svg')")
    firefox.goto(link)
    firefox.wait_for(f"{PANEL}?.context?.isReady", seconds=PATIENCE / 1000)
    assert faults(nbformat.reads(firefox.evaluate(cells), as_version=4)) == []
