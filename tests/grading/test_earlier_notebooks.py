"""Notebooks saved by an earlier release, with no receipts, under today's masters."""

import tarfile

import pytest

from mha_grader._grading.copies import choose_work
from mha_grader._grading.running import NotebookRun
from mha_grader._model.master import built_in_master
from mha_grader._model.outcome import Outcome
from mha_grader._sandbox.launcher import Launcher
from mha_grader._sandbox.limits import Limits
from tests.support.paths import REPOSITORY

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("assignment", ["selftest", "implement"])]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    with tarfile.open(REPOSITORY / "tests/promises/released/1.0.0/course.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def grade():
    with Launcher(Limits()) as launcher:

        def outcome(folder, assignment):
            work = choose_work(folder, built_in_master(assignment), launcher.limits)
            return NotebookRun(work, launcher, b"a course").outcome()

        yield outcome


def test_an_untouched_one_is_untouched(course, grade, assignment):
    outcome = grade(course / "submitted/ddropout" / assignment, assignment)
    assert (outcome.answers, outcome.problems) == ({}, [])
    assert {str(result.verdict) for result in outcome.results.values()} == {"unanswered"}


@pytest.mark.parametrize("student", ["aargmax", "cconcat", "hhull"])
def test_a_worked_one_earns_as_much_with_nobody_asked(course, grade, assignment, student):
    before = Outcome.read(course / "autograded" / student / assignment / f"{assignment}.ipynb")
    now = grade(course / "submitted" / student / assignment, assignment)
    assert (now.answers, now.problems) == (before.answers, [])
    assert not [name for name, r in before.results.items() if now.results[name].credit < r.credit]
