"""The demo's closing table."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from mha_grader._handback.pages.marks import is_final
from mha_grader._handback.pages.text import full_name, number
from mha_grader._model.course import Course
from mha_grader._model.standing import Standing, standings


def print_grades(course: Course, assignments: list[str]) -> None:
    columns, classes = [Column("Student")], []
    for assignment in assignments:
        master, everyone = standings(course, assignment)
        out_of = number(master.points)
        columns += [Column(f"{assignment}\nof {out_of}", justify="right"), Column("Status")]
        classes.append(everyone)
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in zip(*classes, strict=True):
        table.add_row(full_name(row[0]), *(cell for standing in row for cell in _cells(standing)))
    Console(markup=False, highlight=False).print(table)


def _cells(standing: Standing) -> tuple[str, str]:
    grade = number(standing.total or 0) if is_final(standing) else "-"
    late = f", late: -{number(standing.penalty)}" if standing.penalty else ""
    return grade, f"{standing.status}{late}"
