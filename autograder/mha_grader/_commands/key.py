"""Write the worked notebook of an assignment, with one student's numbers."""

from argparse import ArgumentParser
from pathlib import Path

from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--student", metavar="ID", help="whose numbers, in a personal self-test")
    parser.add_argument(
        "-o", "--output", metavar="FILE.ipynb", type=Path, required=True, help="the file to write"
    )


def run(assignment: str, student: str | None, output: Path) -> None:
    from mha_grader._handback.worked import write_worked
    from mha_grader._model.course import Course

    print(write_worked(Course.open(), assignment, student or "", output))
