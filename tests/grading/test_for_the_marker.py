"""The marker sees a pasted picture, and sees and chooses between copies that differ."""

import json
from contextlib import chdir

import nbformat
import pytest

from mha_grader._cli import main
from mha_grader._model.outcome import Status
from tests.grading.cases import changed, set_on
from tests.grading.test_their_run import PICTURE
from tests.support.courses import class_by_id, hand_in, lost, new_course
from tests.support.notebooks import solved

pytestmark = pytest.mark.slow


def two_copies(letter):
    older = solved("selftest", d_stream=f"d_stream = '{letter}'")
    return [("selftest.ipynb", older), ("final.ipynb", solved("selftest"))]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = new_course(tmp_path_factory.mktemp("course"))
    pasted = set_on("c_explain", source="![](attachment:image.png)", attachments=PICTURE)
    hand_in(course, "pia", changed(pasted, solved("selftest")), "selftest")
    hand_in(course, "tom", two_copies("A"), "selftest")
    with chdir(course.root):
        assert main(["autograde", "selftest"]) == 0
        yield course


def outputs(course, student):
    notebook = nbformat.read(course.notebook("autograded", "selftest", student), 4)
    nbformat.validate(notebook)
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def test_a_pasted_picture_is_shown(course):
    assert PICTURE["image.png"] in [output.get("data") for output in outputs(course, "pia")]
    assert class_by_id(course, "selftest")["pia"].status is Status.NEEDS_PERSON


def test_the_marker_sees_how_two_copies_differ_and_chooses(course, capsys):
    def tom():
        return class_by_id(course, "selftest")["tom"]

    assert (tom().status, lost(tom())) == (Status.NEEDS_PERSON, {"d_stream"})
    assert "different answers to d_stream" in tom().reasons[0]
    assert "-d_stream = 'A'" in outputs(course, "tom")[0].text
    assert main(["choose", "selftest", "tom"]) == 0
    assert "+d_stream = 'A'" in capsys.readouterr().out

    for command in (["choose", "selftest", "tom", "final.ipynb"], ["autograde", "selftest"]):
        assert main(command) == 0
        assert (tom().status, lost(tom())) == (Status.UNMARKED, set())

    hand_in(course, "tom", two_copies("B"), "selftest")
    assert main(["autograde", "selftest"]) == 0
    assert tom().status is Status.NEEDS_PERSON


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(["pia"], "only one copy"), (["zed"], "has not submitted"), (["tom", "x"], "final.ipynb")],
)
def test_a_choice_that_cannot_be_made_is_refused(course, capsys, arguments, says):
    assert main(["choose", "selftest", *arguments]) == 1
    assert says in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize("content", [None, "", "{", '{"cells": []}'])
def test_score_prints_no_escape_code_of_a_files_name(tmp_path, capsys, content, flags):
    path = tmp_path / "a\x1b[2J\x9b.ipynb"
    if content is not None:
        path.write_text(content)
    assert main(["score", str(path), *flags]) == 1
    out, err = capsys.readouterr()
    shown = err + (json.loads(out)["output"] if out else "")
    assert "a?[2J?.ipynb" in shown
    assert not {"\x1b", "\x9b"} & set(shown)
