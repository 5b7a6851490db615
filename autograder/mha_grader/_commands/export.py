"""Write the grades."""

from argparse import ArgumentParser
from pathlib import Path

from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument(
        "--format",
        dest="file_format",
        choices=("csv", "canvas", "moodle", "blackboard", "brightspace"),
        default="csv",
        help="a plain table (the default), or a file that the LMS imports",
    )
    parser.add_argument(
        "--column", metavar="TITLE", help="the assignment's title in the LMS, which is remembered"
    )
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="the file to write")


def run(assignment: str, file_format: str, output: Path | None, column: str | None) -> None:
    from mha_grader._handback.export.exporting import export
    from mha_grader._model.course import Course

    print(export(Course.open(), assignment, file_format, output, column))
