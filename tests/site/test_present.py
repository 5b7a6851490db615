"""`mha present` and `mha site` on a lecturer's own notebooks, good and bad."""

import io
import json
import sys
import webbrowser
from urllib.parse import unquote

import nbformat
import pytest
from bs4 import BeautifulSoup

from mha_core._tools.cli import main
from mha_core._tools.course import installed_course
from mha_core._tools.site.lesson import Lesson
from mha_core._tools.site.pages import Site
from tests.support.slides import read_page, rendered

A_SLIDE = ("markdown", "## An idea", "slide")


def test_only_a_talks_cells_run_and_text_stays_text(write_notebook, tmp_path, monkeypatch, capsys):
    path = write_notebook(
        ("code", "letter = 'é'", None),
        ("code", "bold = f'<b>{letter}'", "notes"),
        ("code", "raise RuntimeError('not on a slide')", None),
        A_SLIDE,
        ("code", "word = bold + '</b>'", "notes"),
        ("code", "print(word)", "fragment"),
        ("markdown", "For my eyes", "notes"),
        name="it's {mine} & yours.ipynb",
    )
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    output = tmp_path / "new folder" / "slides.html"
    assert main(["present", str(path), "-o", str(output)]) == 0

    assert opened == [output.as_uri()]
    printed = capsys.readouterr().out
    assert str(output) in printed
    assert "No browser" in printed
    (fragment,) = read_page(output).select(".step")
    assert fragment.select_one("pre.output").text == "<b>é</b>"
    assert "For my eyes" not in read_page(output).select(".slide")[1].text


def test_a_failing_cell_is_named(write_notebook, capsys):
    path = write_notebook(("code", "a = 1", None), A_SLIDE, ("code", "b = a / 0", "-"))
    assert main(["present", str(path), "--no-browser"]) == 1
    error = capsys.readouterr().err
    assert "ZeroDivisionError" in error
    assert "Cell 3 of" in error
    assert "It begins: b = a / 0" in error


@pytest.mark.parametrize("content", [b"", b"[1]", b"{}", b'{"nbformat": 4}', b"\xff\xfe"])
def test_a_file_that_is_no_notebook(tmp_path, content, capsys):
    (tmp_path / "bad.ipynb").write_bytes(content)
    assert main(["present", str(tmp_path / "bad.ipynb")]) == 1
    assert "not a Jupyter notebook" in capsys.readouterr().err


def test_a_notebook_without_slides_says_how_to_make_them(write_notebook, capsys):
    assert main(["present", str(write_notebook(("markdown", "# Notes", None)))]) == 1
    assert "Slide Type" in capsys.readouterr().err


def test_other_peoples_files_are_never_replaced(write_notebook, tmp_path, capsys):
    write_notebook(A_SLIDE, name="00_start.ipynb")
    write_notebook(A_SLIDE, name="lecture.ipynb")
    pages = tmp_path / "pages"
    pages.mkdir()
    (pages / "notes.txt").write_text("mine", encoding="utf-8")
    (pages / "lecture.html").write_text("also mine", encoding="utf-8")
    site = ["site", str(pages), "--lessons", str(tmp_path)]

    assert main(site) == 1
    assert main(["present", "1", "-o", str(pages / "lecture.html")]) == 1
    assert main(["site", str(pages / "notes.txt")]) == 1
    assert capsys.readouterr().err.count("is in the way") == 2
    assert sorted(p.read_text(encoding="utf-8") for p in pages.iterdir()) == ["also mine", "mine"]

    (pages / "lecture.html").unlink()
    assert main(site) == main(site) == 0
    assert (pages / "notes.txt").read_text(encoding="utf-8") == "mine"


def test_a_removed_lesson_loses_its_page_and_slides_and_nothing_else_goes(write_notebook, tmp_path):
    write_notebook(("markdown", "# Start", None), name="00_start.ipynb")
    lesson, pages = write_notebook(A_SLIDE, name="01_é & more.ipynb"), tmp_path / "pages"
    site = ["site", str(pages), "--lessons", str(tmp_path)]
    assert main(site) == 0 and len(list(pages.iterdir())) == 3
    assert main(["present", str(lesson), "--no-browser", "-o", str(pages / "talk.html")]) == 0
    lesson.unlink()
    assert main(site) == 0
    assert sorted(path.name for path in pages.iterdir()) == ["index.html", "talk.html"]


def test_answers_typed_into_an_exercise_are_not_published(write_notebook, tmp_path):
    write_notebook(A_SLIDE, name="00_start.ipynb")
    notebook = nbformat.read(installed_course() / "selftest.ipynb", as_version=4)
    for cell in notebook.cells:
        if cell.metadata.get("nbgrader", {}).get("solution"):
            cell.source += "\n    return my_answer"
    notebook.cells.append(nbformat.v4.new_code_cell("my_answer = 4"))
    nbformat.write(notebook, tmp_path / "selftest.ipynb")

    assert main(["site", str(tmp_path / "pages"), "--lessons", str(tmp_path)]) == 0
    page = read_page(tmp_path / "pages" / "selftest.html")
    assert "my_answer" not in str(page)
    assert "def d_writes(" in page.text


def test_a_formula_is_drawn_and_named(tmp_path):
    (svg,) = rendered("$a_1 * b_2 * c$", tmp_path).select("svg:has(path)")
    assert svg["aria-label"] == "a_1 * b_2 * c"


def test_the_contents_link_to_headings_with_markup(write_notebook):
    source = "# *One*\n\n## The `mha` of $h = 2$\n\n~~~\n## code\n~~~\n\nLast\n---"
    lesson = Lesson.read(write_notebook(("markdown", source, None)))
    assert (lesson.title, lesson.sections) == ("One", ["The mha of $h = 2$", "Last"])
    page = BeautifulSoup(Site([lesson]).page(lesson), "html.parser")
    for heading in page.select("h2"):
        assert heading["id"] in [unquote(a["href"]).partition("#")[2] for a in page.select("a")]


def test_a_broken_formula_is_shown_as_typed(tmp_path, capsys):
    assert rendered(r"$\left( x^$", tmp_path).code.text == r"\left( x^"
    assert "could not be set" in capsys.readouterr().err


def test_links_and_pictures_work_from_disk(tmp_path):
    (tmp_path / "p.png").write_bytes(b"png")
    source = "[b](b.ipynb#2.1-X) [c](c.ipynb) ![p](p.png) ![far](https://example.org/q.png)"
    page = rendered(source, tmp_path)
    assert [a["href"] for a in page.select("a")] == ["b.html#2.1-X", "https://example.org/q.png"]
    assert [image["src"] for image in page.select("img")] == ["data:image/png;base64,cG5n"]


def present_cell(tmp_path, source="An idea", output="slides.html", **metadata):
    metadata = {"slideshow": {"slide_type": "slide"}} | metadata
    cells = [{"cell_type": "markdown", "source": source, "metadata": metadata}]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    path = tmp_path / "by_hand.ipynb"
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return main(["present", str(path), "--no-browser", "-o", str(tmp_path / output)])


@pytest.mark.parametrize("metadata", [{"slideshow": "-"}, {"tags": None}])
def test_mistyped_metadata_names_the_cell(metadata, tmp_path, capsys):
    assert present_cell(tmp_path, **metadata) == 1
    assert "Cell 1 of" in capsys.readouterr().err


def test_odd_characters_do_not_stop_the_slides(tmp_path):
    assert present_cell(tmp_path, "half \ud83d and \ue0005\ue001") == 0
    assert "half ? and" in read_page(tmp_path / "slides.html").text


def test_a_path_that_the_terminal_cannot_show(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert present_cell(tmp_path, output="課.html") == 0
    assert rb"\u8ab2.html" in sys.stdout.buffer.getvalue()
