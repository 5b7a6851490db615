"""The start page shows what a student's own notebooks hold, and never more."""

import json
import os
from pathlib import Path

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from mha_core._tools.course import KEYS_FILE, START_PAGE, installed_course
from mha_core._tools.extensions import progress_extension
from mha_core._tools.files import write_files
from mha_core._tools.lab import hidden_tools
from mha_core._tools.student_copy import copy_course
from mha_core.checks._engine.receipts import source_digest
from tests.support.browser import block_network, jupyter_lab
from tests.support.lessons import LESSONS
from tests.support.notebooks import ASSIGNMENTS, answer_cells, blank, solved
from tests.support.paths import BIN
from tests.support.returning import (
    continue_by_keyboard,
    expect_active_cell,
    panel_of,
    row,
    saved_work,
)
from tests.support.web import PANEL, hosted
from tests.support.widgets import command

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def scripts(browser, tmp_path_factory):
    """Call a JavaScript function of the extension's modules and of an argument."""
    folder = tmp_path_factory.mktemp("extension")
    write_files(folder, {Path(name).name: file for name, file in progress_extension().items()})
    (folder / "index.html").touch()
    with hosted(folder) as host, browser.new_context() as context:
        page = context.new_page()
        page.goto(host.base)
        modules = "{...await import('./work.js'), ...await import('./digest.js')}"
        yield lambda function, given: page.evaluate(
            f"async (given) => ({function})({modules}, JSON.parse(given))", json.dumps(given)
        )


def states(scripts, notebook):
    return scripts("(m, n) => m.readWork('a', n).parts.map((part) => part.state)", notebook)


def run_until(path, heading=None):
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if heading and heading in cell.source:
            break
        if cell.cell_type == "code":
            cell.execution_count = 1
    return notebook


def onward(scripts, *notebooks):
    """The path of the notebook to continue with. The first was changed last."""
    return scripts(
        """(m, all) => m.progressOf(all.map(([path, notebook], n) =>
            ({...m.readWork(path, notebook), changed: -n})).sort(
            (a, b) => a.path.localeCompare(b.path))).next?.path ?? null""",
        notebooks,
    )


def test_the_digest_is_that_of_the_receipts(scripts):
    texts = ["x" * n for n in range(130)] + ["é = '√ 🙂'  # why\r\n\tf(é)"]
    texts += [cell.source for cell in solved("investigate").cells]
    found = scripts("(m, texts) => texts.map(m.sourceDigest)", texts)
    assert found == list(map(source_digest, texts))


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_an_answer_is_seen_but_never_passed_before_its_check(scripts, name):
    assert set(states(scripts, blank(name))) == {"unanswered"}
    assert "unchecked" in (found := set(states(scripts, solved(name))))
    assert found <= {"unchecked", "unjudged"}


def test_a_students_own_mark_counts_only_for_the_text_that_they_marked(scripts):
    notebook = blank("selftest")
    cell = answer_cells(notebook)["c_explain"]
    cell.source = "Each head has a softmax."
    marks = {"c_explain": {"state": "right", "source": source_digest(cell.source)}}
    notebook.cells[-1].outputs = [{"metadata": {"mha_summary": marks}}]
    assert set(states(scripts, notebook)) == {"right", "unanswered"}
    cell.source = "No head has a softmax."
    assert set(states(scripts, notebook)) == {"unjudged", "unanswered"}


def test_a_notebook_that_version_1_1_saved_gives_its_verdicts_and_mistakes(scripts):
    notebook = json.loads(Path(__file__).with_name("saved_by_1_1.json").read_bytes())
    assert states(scripts, notebook) == ["right", "wrong"]
    (slip,) = scripts("(m, n) => m.readWork('a', n).slips.map((slip) => slip.mistake)", notebook)
    assert slip["section"] == "2.4"
    assert f"Mistake: {slip['title']}." in json.dumps(notebook)


def test_a_lesson_is_done_without_its_optional_part_but_not_with_an_error(scripts):
    def is_done(notebook):
        return scripts("(m, n) => m.readWork('a', n).isDone", notebook)

    assert is_done(run_until(LESSONS[2], "## Optional"))
    assert not is_done(run_until(LESSONS[2], "## 2.6"))
    notebook = run_until(LESSONS[5], "## 5.5")
    assert is_done(notebook)
    own = nbformat.v4.new_code_cell("1 / 0", id="0b0e6f4c-7d1e-4c3a-9f57-2a6d1c9e8b10")
    notebook.cells.insert(1, own)
    assert is_done(notebook)
    notebook.cells[2].outputs = [{"output_type": "error"}]
    assert not is_done(notebook)


def test_continue_leads_to_the_latest_work_or_to_what_follows_it(scripts):
    one, two, three = ((path.name, run_until(path)) for path in LESSONS[1:4])
    half = LESSONS[1].name, run_until(LESSONS[1], "## 1.3")
    fresh = LESSONS[3].name, nbformat.read(LESSONS[3], as_version=4)
    assert onward(scripts, half, two, fresh) == half[0]
    assert onward(scripts, two, half, fresh) == fresh[0]
    assert onward(scripts, three, half, two) == half[0]
    assert onward(scripts, three, one, ("implement.ipynb", blank("implement"))) == "implement.ipynb"
    assert onward(scripts, three, one, two) is None


def test_only_an_instructor_keeps_all_of_nbgraders_tools(tmp_path):
    assert "create-assignment" in hidden_tools(tmp_path) and "menu" not in hidden_tools(tmp_path)
    (tmp_path / KEYS_FILE).touch()
    assert "menu" in hidden_tools(tmp_path)
    (tmp_path / "source").mkdir()
    (tmp_path / "nbgrader_config.py").touch()
    assert hidden_tools(tmp_path) == ()


def test_a_lone_student_returns_to_where_they_stopped_in_jupyterlab(page, tmp_path):
    refused = block_network(page)
    copy_course(installed_course(), tmp_path)
    start = nbformat.read(tmp_path / START_PAGE, as_version=4)
    start.cells[0].source += "\n\n**[Start with lesson 1 →](01_one_head.ipynb)**"  # as in 1.1.0
    nbformat.write(start, tmp_path / START_PAGE)
    for age, (name, notebook) in enumerate(reversed(saved_work().items())):
        nbformat.write(notebook, tmp_path / name)
        os.utime(tmp_path / name, (1e9 - age, 1e9 - age))
    with jupyter_lab(tmp_path, command=(BIN / "mha", "lab", "--self-study")) as lab:
        page.goto(lab.url(""))
        page.evaluate("localStorage.setItem('mha-prediction:shift', 'Either will do')")
        continue_by_keyboard(page)
        expect(page.get_by_role("menuitem", name="Nbgrader")).to_have_count(0)
        expect(page.get_by_role("button", name="Validate")).to_have_count(0)
        expect(page.get_by_title("Create Assignment")).to_have_count(0)

        def start_page():
            command(page, "docmanager:open", path=START_PAGE)
            return panel_of(page)

        for theme in ("Dark", "Light"):
            command(page, "apputils:change-theme", theme=f"JupyterLab {theme}")
            page.locator(f"[data-jp-theme-name='JupyterLab {theme}']").wait_for(state="attached")
            start_page()
            assert Axe().run(page, context=".mha-progress").response["violations"] == []
        expect(page.get_by_role("link", name="Start with lesson 1")).to_have_count(0)
        start_page().get_by_role("link", name="1.2 Softmax").click()
        expect_active_cell(page, LESSONS[1].name, "1.2 Softmax")

        # An edit counts before it is saved, and no longer once it is thrown away.
        start_page().get_by_role("link", name="Softmax: passed").click()
        expect_active_cell(page, "implement.ipynb", "1. Softmax")
        page.evaluate(
            f"""window.edited = {PANEL};
            const {{ cells }} = edited.model.sharedModel;
            cells.find(({{id}}) => id === "softmax").setSource("softmax = 1")"""
        )
        expect(row(start_page(), "Implement")).to_contain_text("1 not right, 2 to check")
        expect(panel_of(page)).to_contain_text("Continue: Implement")
        page.evaluate("edited.dispose()")
        expect(row(panel_of(page), "Implement")).to_contain_text("1 passed")

        # News that comes while the start page is hidden is read once its tab is chosen.
        for hiding in ("display", "scale", "contentVisibility"):
            page.evaluate("hiddenMode => jupyterapp.shell.updateConfig({ hiddenMode })", hiding)
            command(page, "docmanager:open", path=LESSONS[1].name)
            page.evaluate("window.dispatchEvent(new Event('mha-guess'))")
            page.wait_for_timeout(600)  # longer than the panel's pause
            command(page, "docmanager:open", path=START_PAGE)
            expect(page.locator(".mha-progress")).to_have_attribute(
                "aria-busy", "false", timeout=30_000
            )

        # Another program changes the folder.
        (tmp_path / "rebuild.ipynb").unlink()
        (tmp_path / "selftest.ipynb").write_text("{", "utf-8")
        (tmp_path / "implement").mkdir()
        nbformat.write(solved("implement"), tmp_path / "implement" / "implement.ipynb")
        page.evaluate("window.dispatchEvent(new Event('focus'))")
        panel = panel_of(page)
        expect(panel).to_contain_text("selftest.ipynb could not be read")
        expect(panel).to_contain_text("0 of 2 exercises")
        expect(row(panel, "Implement")).not_to_contain_text("not answered")
    assert refused == []
