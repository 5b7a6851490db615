"""Check that a master's solutions earn all of its points, and its blank release none."""

from argparse import ArgumentParser

from mha_core import InputError
from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)


def run(assignment: str) -> None:
    from mha_grader._grading.verifying import verify
    from mha_grader._model.course import Course

    master, faults = verify(Course.open(), assignment)
    if faults:
        raise InputError("\n\n".join([f"The master of {assignment} is not sound.", *faults]))
    print(
        f"{assignment} is sound: its solutions earn all {master.automatic_points:g} automatic "
        "points, and its blank release earns none."
    )
