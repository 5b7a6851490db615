"""Add a built-in assignment to a course that lacks it."""

from argparse import ArgumentParser


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", metavar="ASSIGNMENT", help="its name, as investigate")


def run(assignment: str) -> None:
    from mha_grader._model.course import Course
    from mha_grader._nbgrader.new_course import add_assignment

    course = Course.open()
    add_assignment(course, assignment)
    print(
        f"Added {assignment}, with its release in {course.folder('release', assignment)}\n"
        "Its checks need this version of the course, so give students a new `mha-grade bundle`."
    )
