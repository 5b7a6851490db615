"""`implement` as one question worth all 20 points, for tests that need only a grade.

Grading the whole assignment spends most of its time importing torch.
"""

import nbformat

from tests.support import notebooks
from tests.support.courses import cell_of
from tests.support.marking import keep_only

NAME = "implement"


def _cut(notebook):
    keep_only(notebook, "softmax")
    cell_of(notebook, "imports").source = "import numpy as np"
    cell_of(notebook, "test_softmax").metadata.nbgrader.points = 20
    return notebook


def solved():
    return _cut(notebooks.solved(NAME))


def blank():
    return _cut(notebooks.blank(NAME))


def autograde(instructor, *options):
    """Cut the course's master down to that question, and grade the class."""
    nbformat.write(_cut(notebooks.master(NAME)), instructor.course.notebook("source", NAME))
    instructor.run("autograde", NAME, "--skip-verify", *options)
