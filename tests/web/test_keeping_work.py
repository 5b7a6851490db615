"""The browser edition keeps a student's work through returns, second tabs and uploads."""

import nbformat
import pytest
from playwright.sync_api import expect

from mha_core._tools.course import START_PAGE
from tests.support.notebooks import solved
from tests.support.returning import continue_by_keyboard, panel_of, saved_work
from tests.support.web import (
    PANEL,
    PATIENCE,
    SUB_PATH,
    Tab,
)

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
def newcomer(browser):
    """Another browser, with a touch screen. Its Python cannot be fetched, which saves time."""
    with browser.new_context(service_workers="block", has_touch=True) as context:
        context.set_default_timeout(PATIENCE)
        context.route("**/plan.json", lambda route: route.fulfill(status=503))
        yield context


def test_a_returning_student_goes_from_the_start_page_to_where_they_stopped(site, newcomer):
    tab, other = (Tab(newcomer.new_page(), site.url).visit(START_PAGE) for _ in range(2))
    expect(panel_of(tab.page)).to_contain_text("As you work")
    for name, notebook in saved_work().items():
        other.page.evaluate(
            """async ([path, content]) => { await jupyterapp.serviceManager.contents.save(
                path, {type: "notebook", format: "json", content}) }""",
            [name, notebook],
        )
    expect(panel_of(tab.page)).to_contain_text("Continue: 2.", timeout=PATIENCE)
    other.page.close()
    tab.page.set_viewport_size({"width": 390, "height": 700})
    continue_by_keyboard(tab.visit(START_PAGE).page)
    tab.page.get_by_role("link", name="Progress", exact=True).click()
    expect(panel_of(tab.page)).to_be_in_viewport()


# Makes both tabs wait to save, so that each edits without knowing of the other.
HOLD_SAVING = """() => new Promise((held) => navigator.locks.request(
    `mha-work ${new URL('..', location.href)}`,
    () => new Promise((release) => held(void (window.release = release)))))"""


def test_two_tabs_lose_neither_version(site, newcomer, tmp_path):
    name = "selftest.ipynb"
    newcomer.add_init_script("navigator.storage.persist = async () => (window.persisted = true)")
    older, newer = (Tab(newcomer.new_page(), site.url).visit(name) for _ in range(2))
    code, prose = older.index("a_counts"), older.index("e_cache")
    assert not newer.page.evaluate("window.persisted")
    newer.write(code, "from the newer tab")
    newer.wait_until_saved()
    assert newer.page.evaluate("window.persisted")
    assert "from the newer tab" in older.download(tmp_path).read_text(encoding="utf-8")
    older.write(prose, "")
    older.view(prose).locator(".cm-content").press_sequentially("a whole sentence", delay=40)
    older.page.keyboard.press("ControlOrMeta+s")
    newer.wait_for_text("a whole sentence")
    assert older.stored(name)[code] == "from the newer tab"

    # Changes to different cells are joined, and no copy is needed.
    older.page.evaluate(HOLD_SAVING)
    older.write(prose, "second sentence")
    newer.write(code, "second answer")
    newer.page.evaluate(
        f"void {PANEL}.model.sharedModel.addCell({{cell_type: 'raw', source: '+'}})"
    )
    older.page.evaluate("release()")
    older.wait_for_text("second answer")
    newer.wait_for_text("second sentence")
    stored = older.stored(name)
    assert (stored[code], stored[prose], stored[-1]) == ("second answer", "second sentence", "+")
    expect(older.page.get_by_text("two versions")).to_be_hidden()

    older.page.evaluate(HOLD_SAVING)
    older.write(code, "one answer")
    newer.write(code, "another answer")
    older.page.evaluate("release()")
    for tab in (older, newer):
        tab.page.get_by_text("is now selftest-earlier-1.ipynb").wait_for()
        tab.wait_until_saved()
        expect(tab.page.get_by_role("dialog")).to_have_count(0)
    both = {older.stored(path)[code] for path in (name, "selftest-earlier-1.ipynb")}
    assert both == {"one answer", "another answer"}


def test_an_upload_shows_at_once_and_what_it_replaces_is_kept(site, newcomer):
    name = "selftest.ipynb"
    tab = Tab(newcomer.new_page(), site.url).visit(name)
    tab.page.get_by_text("plan.json gave status 503").wait_for()
    code, notebook = tab.index("a_counts"), tab.notebook()
    # The second file is large enough to be sent in parts.
    for answer, padding in [("from home", ""), ("from the library", "x" * 2**21)]:
        expect(tab.page.get_by_text("two versions")).to_be_hidden()
        notebook.cells[code].source, notebook.metadata.padding = answer, padding
        notebook.cells[code].outputs = [nbformat.v4.new_output("stream", text=answer)]
        tab.upload(name, notebook)
        tab.page.get_by_role("button", name="Overwrite").click()
        tab.wait_for_text(answer)
        expect(tab.view(code).locator(".jp-OutputArea")).to_contain_text(answer, timeout=PATIENCE)
    assert tab.stored("selftest-earlier-1.ipynb")[code] == "from home"

    # Giving a file the name of another, and going back to a checkpoint, replace work too.
    contents = "jupyterapp.serviceManager.contents"
    tab.page.evaluate(f"{contents}.rename('selftest-earlier-1.ipynb', '{name}').then(() => 0)")
    tab.wait_for_text("from home")
    assert tab.stored("selftest-earlier-2.ipynb")[code] == "from the library"
    tab.page.evaluate(f"{contents}.restoreCheckpoint('{name}', '0')")
    assert tab.stored("selftest-earlier-1.ipynb")[code] == "from home"
    tab.page.get_by_role("button", name="Open that version").click()
    tab.wait_for("selftest-earlier-1.ipynb", python=False)


def test_work_that_version_1_1_stored_opens_and_a_finger_can_use_the_menus(site, newcomer):
    work = solved("selftest")
    work.metadata.mha_web = "0123456789abcdef"
    record = {"name": "selftest.ipynb", "path": "selftest.ipynb", "type": "notebook"}
    record |= {"format": "json", "content": work, "writable": True}
    record |= dict.fromkeys(("created", "last_modified"), "2026-12-01T10:00:00.000Z")
    page = newcomer.new_page()
    page.set_viewport_size({"width": 390, "height": 760})
    page.goto(f"{site.url}/wheel/index.html")
    page.evaluate(
        """([name, record]) => new Promise((done) => {
            const opening = indexedDB.open(name, 1);
            opening.onupgradeneeded = () =>
                opening.result.createObjectStore("files").put(record, record.path);
            opening.onsuccess = () => done(opening.result.close());
        })""",
        [f"JupyterLite Storage - /{SUB_PATH}/", record],
    )
    shown = Tab(page, site.url).visit("selftest.ipynb").notebook()
    assert [(c.id, c.source) for c in shown.cells] == [(c.id, c.source) for c in work.cells]

    page.evaluate("void jupyterapp.commands.commandExecuted.connect((_, c) => window[c.id] = 1)")
    page.get_by_role("menuitem", name="Run", exact=True).tap()
    page.get_by_text("Run All Cells", exact=True).tap()
    page.wait_for_function("window['notebook:run-all-cells']")
    page.get_by_role("menuitem", name="File", exact=True).tap()
    page.locator(".lm-Menu").get_by_text("New", exact=True).tap()
    page.wait_for_timeout(500)  # longer than a submenu takes to close
    page.locator(".lm-Menu").get_by_text("Text File", exact=True).tap()
    page.wait_for_function(f"{PANEL}.context?.path.endsWith('.txt')")
