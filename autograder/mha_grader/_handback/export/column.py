"""Choosing the column of Canvas's gradebook that an export fills."""

import re

from mha_core import InputError
from mha_grader._model.course import Course
from mha_grader._model.record import Record
from mha_grader._printing import listing, printable


def choose_column(course: Course, assignment: str, title: str | None) -> None:
    """Remember the column of that title, or refuse to go on if one must be named."""
    course.require_assignment(assignment)
    if title is None:
        record = Record.read(course, assignment)
        if record.canvas_columns and not record.canvas_column:
            raise _refusal(f"no single column titled {assignment!r}", record, assignment)
        return
    with course.lock():
        record = Record.read(course, assignment)
        headings = list(record.canvas_columns or filter(None, [record.canvas_column]))
        found = [heading for heading in headings if _plain(title) in _names(heading)]
        if len(found) > 1:
            raise _refusal(f"several columns titled {title!r}", record, assignment)
        if not _plain(title) or (record.canvas_columns and not found and title != assignment):
            raise _refusal(f"no column titled {title!r}", record, assignment)
        if found != [record.canvas_column]:
            record.use_column(found[0] if found else title)
            record.write(course, assignment)


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.casefold()).strip()


def _names(heading: str) -> set[str]:
    """A column is named by its heading, with or without Canvas's number."""
    return {_plain(heading), _plain(re.sub(r"[(（]\d+[)）]$", "", heading))}


def _refusal(problem: str, record: Record, assignment: str) -> InputError:
    known = listing([repr(heading) for heading in record.canvas_columns], 40) or "none"
    return InputError(
        printable(
            f"The Canvas gradebook has {problem}. Name one of its columns with --column: {known}. "
            f"If the right one is missing, collect with a fresh gradebook as the roster, or give "
            f"--column {assignment} to make a new one."
        )
    )
