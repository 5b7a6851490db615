"""Compare the copies that a student handed in, and choose the one to grade."""

from argparse import ArgumentParser

from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("student", metavar="STUDENT", help="the student's id")
    parser.add_argument(
        "file", metavar="FILE", nargs="?", help="the copy to grade (default: show the differences)"
    )


def run(assignment: str, student: str, file: str | None) -> None:
    from mha_grader._grading.marker_choice import choose
    from mha_grader._model.course import Course

    choose(Course.open(), assignment, student, file)
