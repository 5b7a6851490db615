"""`mha lab`: the student's copy, and the JupyterLab that opens on it."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from mha_core import InputError
from mha_core._tools.course import installed_course
from mha_core._tools.lab import split_arguments
from mha_core._tools.student_copy import copy_course
from tests.support.browser import block_network, jupyter_lab
from tests.support.paths import BIN
from tests.support.widgets import command


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_an_upgrade_adds_lessons_and_overwrites_nothing(tmp_path):
    installed, mine = tmp_path / "installed", tmp_path / "my course"
    (installed / ".ipynb_checkpoints").mkdir(parents=True)
    for name in ("a.ipynb", "b.ipynb", ".ipynb_checkpoints/a.ipynb"):
        (installed / name).write_bytes(b"old")
    assert "Put the course in" in copy_course(installed, mine)
    assert sorted(path.name for path in mine.iterdir()) == ["a.ipynb", "b.ipynb"]

    (mine / "a.ipynb").write_bytes(b"my work")
    for name in ("a.ipynb", "b.ipynb", "c.ipynb"):
        (installed / name).write_bytes(b"new")
    message = copy_course(installed, mine)
    assert contents(mine) == {"a.ipynb": b"my work", "b.ipynb": b"old", "c.ipynb": b"new"}
    assert "Added: c.ipynb" in message
    assert "version): a.ipynb, b.ipynb" in message
    assert "For a fresh copy" in message


def test_the_installed_course_itself_is_left_alone(tmp_path):
    course = shutil.copytree(installed_course(), tmp_path / "lessons")
    copy_course(course, course)
    assert contents(course) == contents(installed_course())


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="is a file"):
        copy_course(installed_course(), tmp_path / "notes")


@pytest.mark.parametrize(
    ("words", "folder"),
    [
        ("--port 8890", None),
        ("--port 8890 mine", "mine"),
        ("--no-browser mine --ip=127.0.0.1", "mine"),
        ("mine --ServerApp.port_retries 0 -y", "mine"),
    ],
)
def test_other_options_go_to_jupyterlab(words, folder):
    assert split_arguments(words.split()) == (folder, [w for w in words.split() if w != folder])


def test_two_folders_are_refused():
    with pytest.raises(InputError, match="quotes"):
        split_arguments(["my", "course"])


@pytest.mark.browser
def test_a_first_visit_from_an_environment_that_is_not_activated(page, tmp_path):
    refused = block_network(page)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    course = tmp_path / "mha-course"
    with jupyter_lab(tmp_path, command=(BIN / "mha", "lab"), env={"PATH": os.defpath}) as lab:
        page.goto(lab.url(""))
        page.get_by_role("heading", name="Multi-head attention").wait_for()
        page.wait_for_function(
            "jupyterapp.shell.currentWidget.model.getMetadata('language_info')?.version"
        )
        page.evaluate("() => jupyterapp.shell.currentWidget.context.save()")
        assert contents(course) == contents(installed_course())

        page.get_by_role("link", name="2. From one head to h").click()
        page.wait_for_function(
            """jupyterapp.shell.currentWidget.context.path.startsWith("02")
            && jupyterapp.shell.currentWidget.sessionContext.kernelDisplayStatus === "idle" """
        )
        command(page, "notebook:run-all-cells")
        page.evaluate(
            """() => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const draws = (cell) => /^HeadSplitter/m.test(cell.model.sharedModel.source);
                return notebook.scrollToCell(notebook.widgets.find(draws));
            }"""
        )
        page.get_by_role("slider", name="stage").press("End")  # the first stage has no heads
        picture = page.locator(".mha-picture svg").first
        expect(picture).to_contain_text("3 × 6 × 4")
        page.get_by_role("slider", name="heads h").press("ArrowRight")
        expect(picture).to_contain_text("4 × 6 × 3")

        page.evaluate("() => jupyterapp.shell.currentWidget.context.save()")
        assert b"output_type" in (course / "02_many_heads.ipynb").read_bytes()

        command(page, "notebook:insert-cell-below")
        page.evaluate(
            """jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel.setSource(
                "print('found', __import__('shutil').which('nbgrader'))")"""
        )
        command(page, "notebook:run-cell")
        page.get_by_text(f"found {BIN}").wait_for(state="attached")

        page.get_by_role("listitem").filter(has_text="selftest.ipynb").dblclick()
        page.get_by_role("heading", name="Self-test").first.wait_for()
        page.get_by_role("menuitem", name="Nbgrader").wait_for()
        expect(page.get_by_title("Create Assignment")).to_have_count(0)
        page.get_by_role("button", name="Validate").click()
        page.get_by_role("dialog").get_by_text("The following cell failed").first.wait_for()

    assert refused == []
    assert not [url for url in requested if "api/news" in url or "api/update" in url]
