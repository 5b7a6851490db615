"""One student answers the exercises in the class edition, which a self-study edition then replaces.

Each test goes on from the one before.
"""

import io
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from mha_core._tools.course import KEYS_FILE, START_PAGE
from mha_grader._handback.worked import worked_notebook
from mha_grader._model.master import Master
from mha_grader._model.outcome import Status
from mha_grader._nbgrader.new_course import init_course
from tests.pages.reading import withheld_lines
from tests.support.courses import cell_of, class_by_id, hand_in, lost, new_course, run
from tests.support.notebooks import ASSIGNMENTS, blank, solutions, solved
from tests.support.slides import read_page
from tests.support.web import (
    PANEL,
    build_site,
    faults,
    old_host,
    text_of,
)
from tests.support.widgets import write_notebook

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SLIP = "def a_counts(d, h): return dict(one_head=3 * d * d // h, qkv=3 * d * d, total=3 * d * d)"


@pytest.fixture(scope="module")
def site(class_edition, tmp_path_factory):
    """A copy, since these tests replace it."""
    root = shutil.copytree(class_edition, tmp_path_factory.mktemp("host"), dirs_exist_ok=True)
    with old_host(root) as served:
        yield served


def unpacked(name, content):
    """A file, and all files inside it."""
    yield name, content
    if name.endswith((".whl", ".zip")):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for inner in archive.namelist():
                yield from unpacked(f"{name}/{inner}", archive.read(inner))


def keys_in(folder):
    """Yield each file that is named as the keys are, or holds a line that students do not get."""
    withheld = withheld_lines()
    # A short line of code may stand in any library, so theirs are only searched by name.
    ours = re.compile(
        r"^(files|api|extensions/mha)|mha_core-|recorded|^[\w.-]+\.(json|ipynb|html)$"
    )
    # The pages are slow to read, so they come last.
    for path in sorted(filter(Path.is_file, folder.rglob("*")), key=lambda p: p.suffix == ".html"):
        for name, content in unpacked(path.relative_to(folder).as_posix(), path.read_bytes()):
            text = content.decode(errors="ignore") if ours.search(name) else ""
            text += read_page(path).get_text() if text and path.suffix == ".html" else ""
            text += text.replace('\\"', '"') if name.endswith((".ipynb", ".json")) else ""
            if re.search(f"mha_grader|mha_keys|{KEYS_FILE}", name) or any(
                line in text for line in withheld
            ):
                yield name


def summary(notebook):
    return text_of(notebook.cells[-1])


def test_the_class_edition_holds_no_key(site):
    assert list(keys_in(site.folder)) == []
    for name in ASSIGNMENTS:
        given = nbformat.read(site.folder / "files" / f"{name}.ipynb", as_version=4)
        assert given.cells == blank(name).cells


def test_pip_finds_the_wheel_where_colabs_cell_looks(site, tmp_path):
    flags = ["--no-deps", "--no-index", "--find-links", f"{site.url}/wheel/", "--dest", tmp_path]
    subprocess.run([sys.executable, "-m", "pip", "download", *flags, "mha-core"], check=True)
    assert [p.name for p in tmp_path.iterdir()] == [p.name for p in site.folder.glob("wheel/*.whl")]


@pytest.mark.parametrize(
    ("name", "elsewhere"), [("implement", 1), ("investigate", 2)], ids=["implement", "investigate"]
)
def test_right_answers_pass_and_those_with_torch_say_where_to_run(tab, name, elsewhere):
    tab.open(f"{name}.ipynb").fill_in(solved(name))
    notebook = tab.run_all()
    assert faults(notebook) == []
    expected = rf"\d+ right, (\d+ not judged yet, )?{elsewhere} to check on a computer\n"
    assert re.match(expected, summary(notebook)), summary(notebook)
    told = [cell for cell in notebook.cells if "open it with `mha lab`" in str(cell.get("outputs"))]
    assert len(told) == elsewhere


def test_a_question_is_solved_kept_downloaded_and_graded(student, tab, tmp_path):
    tab.open("selftest.ipynb").run(tab.index("imports"))
    answer = tab.index("a_counts")
    tab.view(answer).locator(".cm-content").fill(SLIP)
    tab.run(answer)
    assert "W_O" in text_of(tab.run(answer + 1))
    work = solved("selftest", a_derivation=cell_of(blank("selftest"), "a_derivation").source)
    tab.fill_in(work)
    ran = tab.run_all()
    assert faults(ran) == []
    assert text_of(ran.cells[answer + 1]).startswith("✓ a_counts")
    assert re.match(r"\d+ right, \d+ not judged yet, 1 not answered", summary(ran)), summary(ran)

    # What NumPy counts here may differ from what it counts for the grader.
    cache = tab.index("e_cache")
    tab.write(cache, f"{work.cells[cache].source}\nunused = np.prod([2, 3])")
    tab.run(cache)
    assert "32 bits" in text_of(tab.run(cache + 1))
    tab.write(cache, work.cells[cache].source)

    tab.wait_until_saved()
    tab.page.reload()
    kept = tab.wait_for("selftest.ipynb", python=False).notebook()
    assert [cell.source for cell in kept.cells] == [cell.source for cell in work.cells]
    assert summary(kept) == summary(ran)

    tab.page = student.profile.restart()
    file = tab.visit("selftest.ipynb").download(tmp_path)
    course = new_course(tmp_path / "course")
    hand_in(course, "browser", [(file.name, file.read_bytes())], "selftest")
    hand_in(course, "laptop", work, "selftest")
    run("mha-grade", "autograde", "selftest", cwd=course.root)
    browser, laptop = map(class_by_id(course, "selftest").get, ("browser", "laptop"))
    assert lost(browser) == {"a_derivation"}
    assert [part.score for part in browser.parts] == [part.score for part in laptop.parts]
    assert browser.status is laptop.status is Status.UNMARKED


@pytest.fixture(scope="module")
def course(site, tmp_path_factory):
    """A course with personal numbers, whose self-study edition replaces the site."""
    course = init_course(tmp_path_factory.mktemp("course"), personal=True)
    master = nbformat.read(course.notebook("source", "selftest"), as_version=4)
    master.cells[0].source += "\n\nDue on Friday."
    nbformat.write(master, course.notebook("source", "selftest"))
    (course.root / "lessons").mkdir(exist_ok=True)
    write_notebook(course.root / "lessons" / "09_ours.ipynb", ["print('ours')"])
    assert "THE KEYS" in build_site(site.folder, "--self-study", "--skip-verify", cwd=course.root)
    return course


def test_the_scan_finds_the_keys_of_the_self_study_edition(site, course):
    assert f"files/{KEYS_FILE}/answers.json" in keys_in(site.folder)


def test_a_new_lesson_arrives_and_reading_it_keeps_no_copy_to_hide_the_next(tab, course):
    modified = "jupyterapp.serviceManager.contents.get('09_ours.ipynb').then(f => f.last_modified)"
    published = tab.visit(START_PAGE).page.evaluate(modified)
    assert tab.open("09_ours.ipynb").notebook().cells[0].source == "print('ours')"
    tab.wait_until_saved()
    assert tab.page.evaluate(modified) == published


def test_work_survives_a_new_version_which_is_offered_beside_it(tab, course):
    offer = tab.page.get_by_role("button", name="Open the new version")
    mine = tab.visit("selftest.ipynb").notebook()
    assert cell_of(mine, "a_counts").source == solutions("selftest")["a_counts"]
    offer.click()
    tab.page.wait_for_function(f"{PANEL}.model?.toString().includes('Due on Friday.')")
    expect(offer).to_be_hidden()
    assert tab.stored("selftest-earlier-1.ipynb") == [cell.source for cell in mine.cells]


def test_personal_numbers_are_the_graders_and_self_study_gives_its_verdicts(tab, course, tmp_path):
    work = worked_notebook(Master(course.notebook("source", "selftest"), course.config), "ada")
    tab.wait_for("selftest.ipynb").fill_in(work)
    ran = tab.run_all()
    assert faults(ran) == []
    assert re.match(r"\d+ of 40 points: 18 right, 2 not judged yet\n", summary(ran)), summary(ran)
    file = tab.download(tmp_path)
    hand_in(course, "ada", [(file.name, file.read_bytes())], "selftest")
    run("mha-grade", "autograde", "selftest", cwd=course.root)
    standing = class_by_id(course, "selftest")["ada"]
    assert (lost(standing), standing.status) == (set(), Status.UNMARKED)
