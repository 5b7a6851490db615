"""Grade into the gradebook."""

from argparse import ArgumentParser

from mha_grader._commands import add_assignment, add_skip_verify, positive


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--student", metavar="ID", help="grade only this student")
    parser.add_argument(
        "--jobs", metavar="N", type=positive, help="submissions at once (default: one a core)"
    )
    parser.add_argument("--force", action="store_true", help="also grade what has not changed")
    add_skip_verify(parser)


def run(
    assignment: str, student: str | None, jobs: int | None, force: bool, skip_verify: bool
) -> None:
    from mha_grader._grading.progress import autograde
    from mha_grader._grading.verifying import require_sound
    from mha_grader._model.course import Course

    course = Course.open()
    if not skip_verify:
        require_sound(course, assignment, f"mha-grade autograde {assignment}")
    autograde(course, assignment, student, jobs, force)
