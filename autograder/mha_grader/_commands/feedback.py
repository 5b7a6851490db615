"""Write each student's page into feedback/."""

from argparse import ArgumentParser

from mha_core import InputError
from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)


def run(assignment: str) -> None:
    from mha_grader._handback.feedback.folder import page_path
    from mha_grader._handback.feedback.writing import warnings, write_feedback
    from mha_grader._handback.pages.text import counted
    from mha_grader._model.course import Course
    from mha_grader._printing import printable

    course = Course.open()
    written = write_feedback(course, assignment, warn=lambda text: print(printable(text)))
    lines = warnings(written, assignment)
    if not written.pages:
        raise InputError(
            " ".join(lines)
            or f"Nobody has handed in {assignment}. Collect it and run `mha-grade autograde`."
        )
    where = page_path(course, assignment, "STUDENT")
    print(f"Wrote {counted(len(written.pages), 'page')}, as {where}", *lines, sep="\n")
