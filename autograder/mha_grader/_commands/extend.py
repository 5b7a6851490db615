"""Give a student an extension."""

from argparse import ArgumentParser

from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("student", metavar="STUDENT", help="the student's id or login")
    parser.add_argument(
        "--until",
        metavar="TIME",
        required=True,
        help='as "2026-03-06 17:00", in the zone of c.Collect.timezone unless it names one',
    )


def run(assignment: str, student: str, until: str) -> None:
    from mha_grader._handback.feedback.writing import refresh
    from mha_grader._intake.extending import extend
    from mha_grader._model.course import Course

    course = Course.open()
    with course.lock():
        print(extend(course, assignment, student, until))
        refresh(course, assignment)
