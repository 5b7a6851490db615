"""`mha-grade choose`: show how a student's copies differ, or grade the one that is named."""

from mha_core import InputError
from mha_grader._grading.choosing import read_copies
from mha_grader._grading.copies import Choices, differences
from mha_grader._grading.progress import autograde
from mha_grader._grading.reading import Unreadable
from mha_grader._model.course import Course
from mha_grader._model.master import Master
from mha_grader._printing import listing, printable
from mha_grader._sandbox.limits import Limits


def choose(course: Course, assignment: str, student: str, file: str | None) -> None:
    course.require_assignment(assignment)
    if student not in course.students_in("submitted", assignment):
        raise InputError(
            f"{student!r} has not submitted {assignment}. An id is a folder name in submitted/."
        )
    folder = course.folder("submitted", assignment, student)
    master = Master(course.notebook("source", assignment), course.config)
    try:
        copies, _ = read_copies(folder, master, Limits.of(course.config))
    except Unreadable as reason:
        raise InputError(printable(f"There is no copy to choose. {reason}")) from None
    first, *others = copies
    if not others:
        raise InputError(printable(f"{student} handed in only one copy, {first}."))
    if file is None:
        for name in others:
            diffs = differences(copies[first], copies[name], first, name)
            print(printable("\n\n".join(diffs) or f"{first} and {name} hold the same work."), "\n")
        print(f"To grade one of them, run: mha-grade choose {assignment} {student} FILE")
        return
    if file not in copies:
        raise InputError(printable(f"{file} is not a copy. Choose from {listing(list(copies))}."))
    with course.lock():
        Choices(course, assignment).make(folder, file)
    autograde(course, assignment, student)
