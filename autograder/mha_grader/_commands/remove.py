"""Remove or merge a student who was enrolled by mistake."""

from argparse import ArgumentParser


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("student", metavar="STUDENT", help="the id to take out of the course")
    parser.add_argument(
        "--into", metavar="STUDENT", help="who they really are, and who gets their work and marks"
    )


def run(student: str, into: str | None) -> None:
    from mha_grader._intake.removing import remove
    from mha_grader._model.course import Course

    print(remove(Course.open(), student, into))
