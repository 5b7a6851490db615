"""What a marker and an instructor do to a course, for tests of the marks."""

import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import nbformat
from nbformat import v4
from nbgrader.apps import NbGraderAPI

from mha_grader._model.course import Course
from tests.support.courses import cell_of, new_course
from tests.support.notebooks import labelled, solved

NAME = "selftest"
QUESTIONS = "c_explain", "d_stream", "e_cache"  # worth 2 (written), 1 and 2 points


def mark(course, student, part, score=None, extra=None, comment=None):
    """Save a part's boxes as Formgrader does."""
    with course.gradebook() as gradebook:
        grade = gradebook.find_grade(part, NAME, NAME, student)
        grade.manual_score, grade.extra_credit = score, extra
        grade.needs_manual_grade = score is None and grade.auto_score is None
        if comment:
            answer = part.removeprefix("test_")
            gradebook.find_comment(answer, NAME, NAME, student).manual_comment = comment
        gradebook.db.commit()


def part_of(standing, part):
    return next(score for score in standing.parts if score.part.id == part)


@contextmanager
def editing_master(course):
    path = course.notebook("source", NAME)
    master = nbformat.read(path, 4)
    yield master
    nbformat.write(master, path)


def set_points(course, **points):
    with editing_master(course) as master:
        for part, worth in points.items():
            cell_of(master, part).metadata.nbgrader.points = worth


def keep_only(notebook, *answers):
    """Cut the notebook down to some questions, which is much quicker to grade."""
    names = {f"{kind}{answer}" for answer in answers for kind in ("", "test_", "prompt_")}
    notebook.cells = [cell for cell in notebook.cells if cell.id in names | {"imports"}]
    return notebook


def new_question():
    """The cells of a master for one checked answer, `f_sum`, and a written one, `f_why`."""
    answer = "def f_sum():\n    ### BEGIN SOLUTION\n    return 5\n    ### END SOLUTION"
    test = (
        "### BEGIN HIDDEN TESTS\nfrom mha_grader import grade, number\n"
        "grade('f_sum', points=2, check=number(5))\n### END HIDDEN TESTS"
    )
    return [
        labelled(v4.new_markdown_cell("Add 2 and 3."), "prompt_f_sum", locked=True),
        labelled(v4.new_code_cell(answer), "f_sum", solution=True),
        labelled(v4.new_code_cell(test), "test_f_sum", grade=True, locked=True, points=2),
        labelled(v4.new_markdown_cell("Say why."), "prompt_f_why", locked=True),
        labelled(v4.new_markdown_cell("Count."), "f_why", grade=True, solution=True, points=1),
    ]


def work(**answers):
    return keep_only(solved(NAME, **answers), *QUESTIONS)


def generate(course):
    made = NbGraderAPI(course.coursedir, config=course.config).generate_assignment(NAME)
    assert made["success"], made


@cache
def _small_template():
    folder = tempfile.TemporaryDirectory()
    course = new_course(Path(folder.name))
    with editing_master(course) as master:
        keep_only(master, *QUESTIONS)
    generate(course)
    return folder


def small_course(folder):
    """A course whose master has only the QUESTIONS."""
    shutil.copytree(_small_template().name, folder, dirs_exist_ok=True)
    return Course.open(folder)
