"""Open the marking page."""

from argparse import ArgumentParser

from mha_core import InputError
from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--port", metavar="N", type=int, help="default: the first free from 8888")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(assignment: str, port: int | None, no_browser: bool) -> None:
    from mha_grader._marking.server import serve
    from mha_grader._model.course import Course

    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"There is no port {port}. Give a number from 1024 to 65535.")
    course = Course.open()
    course.require_assignment(assignment)
    if not course.is_ours(assignment):
        raise InputError(f"nbgrader grades {assignment} by itself. Mark it in Formgrader.")
    if not course.students_in("autograded", assignment):
        raise InputError(
            f"There is nothing to mark yet. Collect {assignment}, "
            f"and run `mha-grade autograde {assignment}`."
        )
    serve(course, assignment, port, open_browser=not no_browser)
