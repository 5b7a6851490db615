"""Plain nbgrader, from release to export."""

import csv
import getpass
import shutil

import nbformat
import pytest
from nbgrader.api import Gradebook

from mha_grader._files import MASTERS
from mha_grader._model.master import Master
from tests.support.courses import run
from tests.support.notebooks import blank, solved
from tests.support.paths import BIN

pytestmark = pytest.mark.slow


def automatic_points(assignment):
    return Master(MASTERS[assignment]).automatic_points


def test_the_whole_cycle_in_our_course(tmp_path):
    course, home = tmp_path / "my course", tmp_path / "home"
    home.mkdir()
    run("mha-grade", "init", course, cwd=tmp_path)
    shared = f"--Exchange.root={course / 'exchange'}", f"--Exchange.cache={tmp_path / 'cache'}"

    run("nbgrader", "release_assignment", "selftest", cwd=course)
    run("nbgrader", "fetch_assignment", "selftest", "--course=mha", *shared, cwd=home)
    fetched = home / "selftest/selftest.ipynb"
    sources = [cell.source for cell in nbformat.read(fetched, 4).cells]
    assert sources == [cell.source for cell in blank("selftest").cells]
    nbformat.write(solved("selftest"), fetched)
    run("nbgrader", "submit", "selftest", "--course=mha", *shared, cwd=home)
    run("nbgrader", "collect", "selftest", cwd=course)
    shutil.copytree(course / "release/selftest", course / "submitted/blank/selftest")
    for step in ("autograde", "generate_feedback"):
        run("nbgrader", step, "selftest", cwd=course)
    run("nbgrader", "export", cwd=course)

    me = getpass.getuser()
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}", "mha") as gradebook:
        assert gradebook.find_submission("selftest", me).score == automatic_points("selftest")
    with (course / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = {(row["assignment"], row["student_id"]): row for row in csv.DictReader(file)}
    assert float(rows["selftest", "blank"]["score"]) == 0
    assert (course / "feedback" / me / "selftest/selftest.html").is_file()


def test_the_masters_grade_in_a_course_with_none_of_our_configuration(tmp_path):
    activated = {"PATH": str(BIN)}
    (tmp_path / "nbgrader_config.py").write_text("")
    for assignment, master in MASTERS.items():
        (tmp_path / "source" / assignment).mkdir(parents=True)
        shutil.copy(master, tmp_path / "source" / assignment)
        for student, notebook in (("right", solved(assignment)), ("blank", blank(assignment))):
            folder = tmp_path / "submitted" / student / assignment
            folder.mkdir(parents=True)
            nbformat.write(notebook, folder / master.name)
    for step in ("generate_assignment", "autograde"):
        run("nbgrader", step, "*", cwd=tmp_path, env=activated)

    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}") as gradebook:
        for assignment in MASTERS:
            right = gradebook.find_submission(assignment, "right")
            assert right.score == pytest.approx(automatic_points(assignment))
            assert gradebook.find_submission(assignment, "blank").score == 0
