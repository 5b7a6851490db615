"""A course stored by a release opens whole: that release's demo, with the grades it exported."""

import csv
import tarfile
from contextlib import chdir
from pathlib import Path

import pytest

from mha_grader._cli import main
from tests.support.courses import run

RELEASES = sorted(Path(__file__).parent.glob("released/*/"))
each_assignment = pytest.mark.parametrize("assignment", ["selftest", "implement"])


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    with tarfile.open(request.param / "course.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with chdir(tmp_path):
        yield request.param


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
