"""A student who comes back to the start page, in either edition."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import expect

from tests.support.lessons import LESSONS
from tests.support.notebooks import answer_cells, blank, solutions
from tests.support.paths import activated_path
from tests.support.web import PANEL, PATIENCE, active_cell, is_open

NO_TRANSPOSE = "def split_heads(x, h): return x.reshape(*x.shape[:-2], h, x.shape[-2], -1)"


@cache
def saved_work():
    """Lesson 1 done, three answers checked, and lesson 2 run until section 2.3, in that order.

    One answer is right, one is wrong, and one was right and has been changed since.
    """
    one, two = (nbformat.read(path, as_version=4) for path in LESSONS[1:3])
    implement, right = blank("implement"), solutions("implement")
    answers = answer_cells(implement)
    for name in ("softmax", "merge_heads"):
        answers[name].source = right[name]
    answers["split_heads"].source = NO_TRANSPOSE

    def before(notebook, heading):
        return notebook.cells[: [heading in cell.source for cell in notebook.cells].index(True)]

    cells = [*one.cells, *before(two, "## 2.3"), *before(implement, "## 4.")]
    together = nbformat.v4.new_notebook()
    together.cells = cells
    # In a thread, since Playwright's event loop keeps a kernel from starting in this one.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as thread:
        env = os.environ | {"PATH": activated_path()}
        thread.submit(NotebookClient(together, timeout=300).execute, cwd=scratch, env=env).result()
    answers["softmax"].source += "  # a comment changes nothing"
    answers["merge_heads"].source += " + 1"
    return {LESSONS[1].name: one, "implement.ipynb": implement, LESSONS[2].name: two}


def panel_of(page):
    panel = page.get_by_role("region", name="Your progress")
    expect(panel).to_have_attribute("aria-busy", "false", timeout=PATIENCE)
    return panel


def row(panel, title):
    return panel.locator(".rows > li", has_text=title)


def expect_active_cell(page, notebook, heading):
    page.wait_for_function(is_open(notebook))
    cell = active_cell(page)
    expect(cell).to_be_in_viewport(timeout=30_000)
    expect(page.get_by_role("heading", name=heading)).to_be_in_viewport(timeout=30_000)
    assert page.evaluate(f"{PANEL}.content.activeCellIndex") > 0
    expect(cell).to_be_focused()


def continue_by_keyboard(page):
    """Read the state of `saved_work` from the start page, and follow its link to section 2.3."""
    panel = panel_of(page)
    expect(panel).to_contain_text("1 of 9 lessons and 0 of 4 exercises done")
    expect(row(panel, "1. One head")).to_contain_text("Done")
    expect(row(panel, "3. What heads cost")).to_contain_text("Not started")
    expect(row(panel, "Implement")).to_contain_text("1 passed, 1 not right, 1 to check")
    expect(panel.locator(".revisits")).to_contain_text("2.4 Splitting and merging")
    link = panel.get_by_role("link", name="Continue: 2. From one head to h")
    expect(link).to_be_in_viewport()
    row(panel, "1. One head").get_by_role("link").focus()
    page.keyboard.press("Shift+Tab")
    expect(link).to_be_focused()
    page.keyboard.press("Enter")
    expect_active_cell(page, LESSONS[2].name, "2.3 The packed form")
