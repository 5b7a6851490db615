"""What each code cell needs from the others: to run again, on a slide, or in a browser."""

import ast
import builtins
import re

import nbformat
import numpy as np
import pytest

from mha_core import MODELS, InputError
from mha_core._tools.site.lesson import Lesson
from tests.support.lessons import LESSONS, SHORT_ROUTE
from tests.support.paths import REPOSITORY

every_page = pytest.mark.parametrize("path", [*LESSONS, SHORT_ROUTE], ids=lambda path: path.stem)
TORCH = r"\btorch\b|torch_layer|count_flops|largest_tensor"


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def needs_torch(cell):
    return "needs-torch" in cell.metadata.get("tags", [])


class Names(ast.NodeVisitor):
    """The globals that a cell sets, and those that it reads without having set them."""

    def __init__(self, source):
        self.sets, self.needs = set(), set()
        self.visit(ast.parse(source))

    def visit_Name(self, node):
        if isinstance(node.ctx, ast.Store):
            self.sets.add(node.id)
        elif node.id not in self.sets and not hasattr(builtins, node.id):
            self.needs.add(node.id)

    def visit_alias(self, node):
        self.sets.add(node.asname or node.name)

    def visit_arg(self, node):
        self.sets.add(node.arg)

    def visit_Assign(self, node):
        for part in (node.value, *node.targets):
            self.visit(part)

    def visit_FunctionDef(self, node):
        self.sets.add(node.name)
        self.in_a_scope(node)

    def in_a_scope(self, node):
        outside = set(self.sets)
        for part in getattr(node, "generators", []):
            self.visit(part)
        self.generic_visit(node)
        self.sets = outside

    visit_Lambda = visit_ListComp = visit_DictComp = visit_GeneratorExp = in_a_scope


def unmet(cells):
    """The names that these cells, run alone and in order, would not find."""
    known, missing = set(), set()
    for names in (Names(cell.source) for cell in cells):
        missing |= names.needs - known
        known |= names.sets
    return missing


def test_the_reading_of_names():
    names = Names(
        "d = d + 1\nfor h in hs:\n    y = [h * n for n in ns]\ndef f(a):\n    return a + b"
    )
    assert (names.sets, names.needs) == ({"d", "h", "y", "f"}, {"d", "hs", "ns", "b"})


@every_page
def test_a_name_that_passes_between_cells_is_set_in_only_one(path):
    """So no order of running cells again can give a cell another's d, h or x."""
    names = {cell.id: Names(cell.source) for cell in code_cells(path)}
    for needed in set().union(*(cell.needs for cell in names.values())):
        setters = [cell for cell in names if needed in names[cell].sets]
        assert len(setters) == 1, (needed, setters)


@every_page
def test_torch_is_used_by_the_tagged_cells_and_the_rest_run_without_them(path):
    cells = code_cells(path)
    for cell in cells:
        assert bool(re.search(TORCH, cell.source)) == needs_torch(cell), cell.id
        assert "matplotlib" not in cell.source
    assert not unmet(cell for cell in cells if not needs_torch(cell))


@every_page
def test_slide_code_runs_without_the_rest_of_the_lesson(path):
    lesson = Lesson.read(path)
    run = lesson.cells_behind(lesson.slides)
    assert not unmet(run)
    assert not any(map(needs_torch, run))


@every_page
def test_a_widgets_cell_runs_alone_in_a_new_kernel(path):
    for cell in code_cells(path):
        if "mha_core.widgets" in cell.source and "needs-network" not in cell.metadata.get(
            "tags", []
        ):
            assert not unmet([cell]), cell.id


@pytest.mark.parametrize(("assignment", "count"), [("investigate", 30), ("rebuild", 15)])
def test_no_lesson_holds_a_line_of_the_solutions(assignment, count):
    """Layout aside. Lines as short as `return out` are anybody's."""
    master = code_cells(REPOSITORY / "solutions" / f"{assignment}.ipynb")
    code = "\n".join(cell.source for cell in master)
    solved = "".join(re.findall(r"(?s)### BEGIN SOLUTION(.*?)### END SOLUTION", code))
    lines = {re.sub(r"#.*|\s", "", line) for line in solved.splitlines()}
    telling = {line for line in lines if len(line) > 20}
    assert len(telling) > count
    for path in LESSONS:
        lesson = re.sub(r"\s", "", "".join(cell.source for cell in nbformat.read(path, 4).cells))
        assert [line for line in telling if line in lesson] == [], path.name


def run_with(number, old, new):
    sources = [cell.source for cell in code_cells(LESSONS[number]) if not needs_torch(cell)]
    assert any(old in source for source in sources)
    names = {}
    for source in sources:
        if "mha_core.widgets" not in source:
            exec(source.replace(old, new), names)
    return names


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("loud", [40, 4000])
def test_lesson_1_with_the_numbers_that_it_invites(loud):
    assert np.allclose(run_with(1, "= 4, 1", f"= {loud}, 1")["output"][1], [1, 0])


def test_the_answers_that_lessons_6_and_8_invite_the_student_to_check():
    assert MODELS["Mistral 7B"].mha_parameters / (4 * 4096**2) == 5 / 8
    cells, names = {cell.id: cell.source for cell in code_cells(LESSONS[8])}, {}
    for name in ("imports", "people", "first-head"):
        exec(cells[name], names)
    w_q, w_k, w_v, w_o = names["first"]
    assert np.argwhere(w_q @ w_k.T).tolist() == [[4 + i, i] for i in range(4)]
    assert np.argwhere(w_v @ w_o).tolist() == [[4 + i, 12 + i] for i in range(4)]


@pytest.mark.slow
def test_lesson_7s_worst_start_needs_thousands_of_steps():
    cells = {cell.id: cell.source for cell in code_cells(LESSONS[7])}
    names = {}
    for name in ("imports", "loss", "descend", "gaps"):
        exec(cells[name], names)
    losses = names["descend"](names["starts"][10], steps=5000)[::500]
    assert losses[4] > 15 and losses[-1] < 0.1


@pytest.mark.parametrize("sizes", ["7, 8, 1", "1, 6, 6"])
def test_lesson_2_with_other_sizes(sizes):
    names = run_with(2, "5, 12, 3", sizes)
    assert np.allclose(names["packed"], names["by_loop"])


@pytest.mark.parametrize("sizes", ["3, 16, 4, 1", "8, 32, 8, 8"])
def test_lesson_6_with_other_sizes(sizes):
    names = run_with(6, "5, 24, 6, 2", sizes)
    assert np.allclose(names["decoded"], names["full_pass"])


@pytest.mark.parametrize(
    ("number", "old", "new"), [(2, "5, 12, 3", "5, 12, 5"), (6, "5, 24, 6, 2", "5, 24, 6, 4")]
)
def test_sizes_that_do_not_divide_are_named(number, old, new):
    with pytest.raises(InputError, match="does not divide"):
        run_with(number, old, new)
