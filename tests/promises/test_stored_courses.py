"""A course stored by a release opens whole: that release's demo, with the grades it exported."""

import csv
import tarfile
from contextlib import chdir
from pathlib import Path

import nbformat
import pytest

from mha_grader._cli import main
from mha_grader._model.course import Course
from tests.support.courses import class_by_id, hand_in, run
from tests.support.notebooks import blank, solved

RELEASED = Path(__file__).parent / "released"
each_assignment = pytest.mark.parametrize(
    ("release", "assignment"),
    [
        (path.parent.name, path.name.removesuffix("-grades.csv"))
        for path in sorted(RELEASED.glob("*/*-grades.csv"))
    ],
    indirect=["release"],
)


@pytest.fixture
def release(request, tmp_path):
    with tarfile.open(RELEASED / request.param / "course.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with chdir(tmp_path):
        yield RELEASED / request.param


def grades(path):
    """Every column but the notes, whose wording may improve, with figures to two decimals."""
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    return [{k: _rounded(v) for k, v in row.items() if k != "notes"} for row in rows]


def _rounded(text):
    try:
        return round(float(text), 2)
    except ValueError:
        return text


def assert_as_released(release, assignment):
    assert main(["export", assignment]) == 0
    name = f"{assignment}-grades.csv"
    for before, now in zip(grades(release / name), grades(Path(name)), strict=True):
        assert before.items() <= now.items()
    assert main(["feedback", assignment]) == main(["report", assignment]) == 0
    if assignment == "selftest":
        page = Path("feedback/jjacobian/selftest/selftest.html").read_text(encoding="utf-8")
        assert "The consequence is right." in page
        assert "A single vector is given rank h" in page


@each_assignment
def test_it_gives_its_grades_marks_comments_and_extension_as_it_is(release, assignment):
    assert_as_released(release, assignment)


@pytest.mark.slow
@each_assignment
def test_grading_it_again_changes_no_grade(release, assignment):
    run("mha-grade", "autograde", assignment, "--force", cwd=Path.cwd())
    assert_as_released(release, assignment)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1.0.0"], indirect=True)
def test_one_command_adds_investigate_and_changes_nothing_else(release, capsys):
    assert main(["add", "investigate"]) == 0
    course = Course.open()
    released = nbformat.read(course.notebook("release", "investigate"), 4)
    assert released.cells == blank("investigate").cells
    for assignment in ("selftest", "implement"):
        assert_as_released(release, assignment)

    hand_in(course, "aargmax", solved("investigate"), "investigate")
    hand_in(course, "ddropout", released, "investigate")
    for command in ("autograde", "feedback", "report", "export"):
        assert main([command, "investigate"]) == 0
    students = class_by_id(course, "investigate")
    grades = [(students[name].status, students[name].total) for name in ("aargmax", "ddropout")]
    assert grades == [("graded", 40), ("graded", 0)]

    course.notebook("source", "investigate").write_text("my edits")
    for name, words in (("investigate", "nothing was changed"), ("../quiz", "Choose from")):
        assert main(["add", name]) == 1
        assert words in capsys.readouterr().err
    assert course.notebook("source", "investigate").read_text() == "my edits"
