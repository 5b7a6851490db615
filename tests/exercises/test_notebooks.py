"""The masters and their release."""

import re

import nbformat
import pytest

import mha_core.widgets
from mha_grader._bundle.handout import built_in_exercises
from tests.exercises.running import known_mistakes
from tests.support.notebooks import ASSIGNMENTS, answer_cells, blank, master, solutions
from tests.support.paths import REPOSITORY


def graded_cells(assignment):
    return [c for c in master(assignment).cells if c.metadata.get("nbgrader", {}).get("grade")]


def test_the_release_is_not_stale():
    released = built_in_exercises()
    for assignment in ASSIGNMENTS:
        fresh = nbformat.reads(released[f"{assignment}.ipynb"].decode(), 4)
        assert blank(assignment) == fresh, f"{assignment} is stale. Run `make exercises`."


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_no_solution_or_rubric_reaches_a_student(assignment):
    release = "\n".join(cell.source for cell in blank(assignment).cells)
    assert not re.search("SOLUTION|MARK SCHEME|HIDDEN|mha_grader|1 point:", release)
    package = "".join(
        path.read_text(encoding="utf-8") for path in (REPOSITORY / "src").glob("*/checks/**/*.py")
    )
    assert "scale_sqrt_d" in package, "The scan must reach the questions."
    stubs = answer_cells(blank(assignment))
    for name, source in solutions(assignment).items():
        lines = {line.strip() for line in source.splitlines() if line not in stubs[name].source}
        lines.discard("from mha_core.checks import sizes")
        lines = {line for line in lines if not line.startswith('"""')}
        assert lines
        assert not [line for line in lines if len(line) > 25 and line in release + package]
    assert not re.search(r"268.?435|150.?994|704.?643|342.?177|22\.6|4\.67", release + package)


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_each_answer_has_a_prompt_a_title_and_points_that_agree(assignment):
    cells = master(assignment).cells
    for cell in graded_cells(assignment):
        points, name = cell.metadata.nbgrader.points, cell.id.removeprefix("test_")
        assert cell.metadata.mha.keys() == {"title", "question"}
        prompt = cells[[c.id for c in cells].index(name) - 1]
        assert prompt.metadata.nbgrader.locked
        assert f"({points} point" in prompt.source
        if cell.cell_type == "code":
            assert f'grade("{name}", points={points})' in cell.source
        else:
            assert "=== BEGIN MARK SCHEME ===" in cell.source


def test_most_points_are_automatic():
    points = [(c.cell_type, c.metadata.nbgrader.points) for c in graded_cells("selftest")]
    assert sum(n for kind, n in points if kind == "code") >= 0.85 * sum(n for _, n in points)


def test_every_mistake_points_to_a_real_section_and_widget():
    lessons = [nbformat.read(path, 4) for path in (REPOSITORY / "lessons").glob("0*.ipynb")]
    lines = {line for lesson in lessons for c in lesson.cells for line in c.source.splitlines()}
    for mistake in known_mistakes():
        assert not mistake.section or f"## {mistake.section}" in lines
        assert not mistake.widget or mistake.widget in mha_core.widgets.__all__
