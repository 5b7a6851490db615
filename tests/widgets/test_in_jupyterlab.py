"""One server, one notebook. The later tests look at what the earlier ones left."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.browser import block_network, jupyter_lab
from tests.support.widgets import (
    command,
    in_kernel,
    numbers,
    open_notebook,
    slide,
    slider,
    write_notebook,
)
from tests.widgets import expected
from tests.widgets.tours import DARK, LIGHT, TOURS, accessibility_faults, colours

pytestmark = pytest.mark.browser

CELLS = [
    "import ipywidgets\nfrom mha_core import widgets\nmade = {}",
    *(f"made[{name!r}] = widgets.{name}()\nmade[{name!r}]" for name in TOURS),
    "copy = widgets.HeadSplitter()\ncopy",
]
WIDGETS = len(CELLS) - 1
PATIENCE = 90_000


class Session:
    def __init__(self, page, lab, path):
        self.page, self.lab, self.path = page, lab, path
        self.refused, self.errors = block_network(page), []
        page.on("pageerror", lambda error: self.errors.append(error))

    def view(self, index):
        self.page.evaluate("i => jupyterapp.shell.currentWidget.content.scrollToItem(i)", index + 1)
        return self.page.locator(".mha-widget").nth(index)

    def saved_size(self):
        command(self.page, "docmanager:save")
        return self.path.stat().st_size

    def wait_for_python(self, expression, value):
        deadline = time.monotonic() + PATIENCE / 1000
        while (held := in_kernel(self.page, expression=expression)) != repr(value):
            assert time.monotonic() < deadline, f"{expression} is {held}"


@pytest.fixture(scope="module")
def session(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("widgets")
    write_notebook(folder / "widgets.ipynb", CELLS)
    with jupyter_lab(folder, env={"JUPYTER_DATA_DIR": str(folder / "data")}) as lab:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(PATIENCE)
        running = Session(page, lab, folder / "widgets.ipynb")
        open_notebook(page, lab, "widgets.ipynb")
        command(page, "notebook:run-all-cells")
        expect(page.locator(".mha-widget")).to_have_count(WIDGETS, timeout=PATIENCE)
        running.size_before_use = running.saved_size()
        yield running
        page.close()


@pytest.mark.parametrize(("index", "name"), list(enumerate(TOURS)))
def test_a_tour_shows_true_numbers_and_reaches_python(session, index, name):
    for setting, value in TOURS[name](session.view(index)).items():
        session.wait_for_python(f"repr(made[{name!r}].{setting})", repr(value))


def test_a_second_copy_is_independent_and_follows_python(session):
    copy = session.view(WIDGETS - 1)
    expected.check_splitter(numbers(copy), 4, 32)
    in_kernel(session.page, "copy.h = 16; copy.d = 100")
    expect(slider(copy, "width d")).to_have_attribute("aria-valuetext", "100", timeout=PATIENCE)
    expected.check_splitter(numbers(copy), 20, 100)


def test_linked_widgets_move_together(session):
    in_kernel(
        session.page,
        "links = [ipywidgets.link((made['HeadSplitter'], n), (copy, n)) for n in 'dh']",
    )
    first = session.view(0)
    slide(first, "width d", 32)
    slider(first, "heads h").press("End")
    slider(first, "width d").press("ArrowLeft")
    session.wait_for_python("(copy.h, copy.d)", (24, 24))
    copy = session.view(WIDGETS - 1)
    expect(slider(copy, "heads h")).to_have_attribute("aria-valuetext", "24", timeout=PATIENCE)


def test_a_busy_kernel_delays_no_picture_and_gets_no_queue(session):
    in_kernel(
        session.page,
        f"import os, time; seen = []; deadline = time.time() + {PATIENCE / 1000}\n"
        "def stay_busy(change):\n"
        "    seen.append(change.new)\n"
        "    while not os.path.exists('done') and time.time() < deadline: time.sleep(0.01)\n"
        "made['Budget'].observe(stay_busy, 'T')",
    )
    view = session.view(1)
    steps = slider(view, "tokens T").evaluate(
        """async (input) => {
            const shown = [];
            for (let stop = 0; stop < 12; stop++) {
                input.value = stop;
                input.dispatchEvent(new Event("input", {bubbles: true}));
                await new Promise((frame) => requestAnimationFrame(frame));
                shown.push(input.getAttribute("aria-valuetext"));
            }
            return shown;
        }"""
    )
    session.path.with_name("done").touch()
    assert steps == [str(16 << stop) for stop in range(12)]
    session.wait_for_python("seen[-1:]", [32768])
    assert int(in_kernel(session.page, expression="len(seen)")) < len(steps) / 2
    assert slider(view, "tokens T").get_attribute("aria-valuetext") == "32768"


def test_jupyterlab_leaves_plain_keys_to_the_widget(session):
    output = session.view(3).get_by_role("button", name="output")
    for key in ("ArrowDown", "ArrowUp", "a", "b"):
        output.press(key)
        expect(output).to_be_focused()
    cells = "jupyterapp.shell.currentWidget.content.widgets.length"
    assert session.page.evaluate(cells) == len(CELLS)


def test_both_themes_are_followed_and_accessible(session):
    view = session.view(0)
    session.page.emulate_media(color_scheme="dark")
    assert colours(view) == LIGHT
    assert accessibility_faults(session.page) == []
    command(session.page, "apputils:change-theme", theme="JupyterLab Dark")
    session.page.wait_for_selector("body[data-jp-theme-light=false]", state="attached")
    session.page.emulate_media(color_scheme="light")
    assert colours(view) == DARK


def test_use_adds_nothing_to_the_saved_notebook_and_asks_nothing_of_the_network(session):
    assert session.saved_size() == session.size_before_use < 400_000
    assert session.page.locator(".mha-still:visible").count() == 0
    assert session.refused == session.errors == []


@pytest.mark.parametrize("trusted", [True, False])
def test_a_reopened_notebook_shows_stills_and_no_error(session, trusted):
    page, name = session.page, f"reopened-{trusted}.ipynb"
    # A notebook is trusted by its content, so an exact copy is trusted and an edited one is not.
    text = session.path.read_text(encoding="utf-8")
    session.path.with_name(name).write_text(
        text if trusted else text.replace("made", "edited"), encoding="utf-8"
    )
    command(page, "docmanager:open", path=name)
    # From JupyterLab 4.7, a tab in the background also counts as visible.
    panel_id = page.locator(f'.lm-TabBar-tab[title*="{name}"]').get_attribute("data-id")
    panel = page.locator(f'[id="{panel_id}"]')
    still = panel.locator(".mha-still img").first
    expect(still).to_be_visible(timeout=PATIENCE)
    assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") > 1000
    if trusted:  # an untrusted notebook does not even try to show a widget
        error = panel.get_by_text("Error displaying widget").first
        expect(error).to_be_attached(timeout=PATIENCE)
        expect(error).to_be_hidden()
    assert "widget..." not in panel.inner_text()
    assert "Error" not in panel.inner_text()


def test_a_reopened_widgets_advice_brings_it_back(session):
    page = session.page
    panel_id = page.evaluate("jupyterapp.shell.currentWidget.id")
    panel = page.locator(f'[id="{panel_id}"]')
    advice = panel.locator(".mha-still p").first.inner_text()
    menu, item = advice.removesuffix(".").split("choose ")[1].split(" ▸ ")
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()
    expect(panel.locator(".mha-widget")).to_have_count(WIDGETS, timeout=PATIENCE)
    assert "Error" not in panel.inner_text()
