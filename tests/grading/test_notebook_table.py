import nbformat
import pytest
from nbgrader.utils import determine_grade, is_grade

from mha_grader._model.outcome import Status
from tests.grading.cases import CASES, EVERYTHING
from tests.support.courses import class_by_id, hand_in, lost, new_course, run

pytestmark = pytest.mark.slow

LIMITS = ("call_seconds = 0.5", "cell_seconds = 1", "memory_mb = 300", "notebook_mb = 1")
LEGACY_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def course_with(folder, students, *settings):
    course = new_course(folder, *(f"c.Limits.{line}" for line in (*LIMITS, *settings)))
    for student in students:
        hand_in(course, student, CASES[student].files)
    return course


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = course_with(tmp_path_factory.mktemp("course"), CASES)
    run("mha-grade", "autograde", "implement", cwd=course.root, env=LEGACY_LOCALE)
    return course


@pytest.fixture(scope="module")
def graded(course):
    return class_by_id(course)


def assert_as_stated(standing):
    case = CASES[standing.id]
    messages = [score.result.message for score in standing.parts if score.result]
    said = " ".join(standing.reasons + standing.repairs + messages)
    assert standing.status == case.status, said
    assert case.says in said
    if case.lost == EVERYTHING:
        assert standing.total == (None if case.status is Status.UNREADABLE else 0)
    else:
        assert lost(standing) == case.lost, said
        assert all(s.score == 0 for s in standing.parts if s.part.answer in case.lost), said


@pytest.mark.parametrize("student", CASES)
def test_each_case_gets_its_stated_result(graded, student):
    assert_as_stated(graded[student])


def test_nbgrader_reads_the_same_scores_from_the_autograded_notebooks(course, graded):
    for student, standing in graded.items():
        notebook = nbformat.read(course.notebook("autograded", "implement", student), 4)
        nbformat.validate(notebook)
        points = sum(determine_grade(cell)[0] for cell in notebook.cells if is_grade(cell))
        assert points == pytest.approx(standing.total or 0)


def test_plain_nbgrader_autograde_gives_the_same(tmp_path):
    students = ["answer-twice", "json-suffix", "truncated", "pdf", "skip-execution", "exits"]
    course = course_with(tmp_path, students)
    run("nbgrader", "autograde", "implement", cwd=tmp_path)
    for student in students:
        assert_as_stated(class_by_id(course)[student])


def test_the_portable_start_grades_and_says_once_what_it_cannot_enforce(tmp_path):
    students = ["warns", "scratch-os-exit", "scratch-memory", "prints", "skip-execution"]
    course = course_with(tmp_path, students, "confine = False")
    done = run("mha-grade", "autograde", "implement", cwd=tmp_path)
    assert done.stderr.count("not confined") == 1
    for student in students:
        assert_as_stated(class_by_id(course)[student])
