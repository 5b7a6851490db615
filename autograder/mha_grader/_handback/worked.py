"""A worked notebook: the release with every answer filled in, for one student's numbers."""

import copy
import json
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

from mha_core import InputError
from mha_core._interface.checks import STUDENT_ID, Session, plain_id
from mha_grader._files import write_atomically
from mha_grader._judging import key_of
from mha_grader._model.course import Course
from mha_grader._model.master import Master, MasterCell, Role
from mha_grader._model.outcome import Outcome
from mha_grader._model.reasons import Kind
from mha_grader._printing import printable

_MARK = "mha_key"  # in the metadata of a notebook that may be written over


def write_worked(course: Course, assignment: str, student: str, path: Path) -> str:
    """Write the worked notebook, and return a summary for the instructor."""
    course.require_ours(assignment, f"`nbgrader generate_solution {assignment}`")
    master = Master.of(course, assignment, record=True)
    if master.session.course and not plain_id(student):
        raise InputError(f"Each student has their own numbers in {assignment}. Add --student ID.")
    _require_free(course, path)
    graded = Outcome.read(course.notebook("autograded", assignment, student)) if student else None
    note = ""
    if graded and any(reason.kind is Kind.OTHER_ID for reason in graded.problems):
        note = (
            f"\nTheir notebook gives another id, {graded.numbers_of[:60]}, and was graded with its "
            "numbers. To see those, give that id to --student."
        )
    elif graded and graded.numbers_of:  # it may be another of their ids, such as an address
        student = graded.numbers_of
    notebook = worked_notebook(master, student)
    notebook.metadata[_MARK] = True
    write_atomically(path, f"{nbformat.writes(notebook)}\n".encode())
    whose = f", with the numbers of the id {plain_id(student)}" if master.session.course else ""
    return printable(
        f"Wrote {path}{whose}. It holds every answer, so keep it from the class.{note}"
    )


def _require_free(course: Course, path: Path) -> None:
    if path.suffix != ".ipynb":
        raise InputError(f"The key is a notebook, so give a name that ends in .ipynb, not {path}.")
    handed_out = (course.coursedir.source_directory, course.coursedir.release_directory)
    if any(path.resolve().is_relative_to(course.root / folder) for folder in handed_out):
        raise InputError(f"Students get what is in {path.parent}. Put the key somewhere else.")
    if path.exists() and f'"{_MARK}"'.encode() not in path.read_bytes():
        raise InputError(
            f"{path} exists and is not an earlier key, so it was kept. Give another name."
        )


def worked_notebook(master: Master, student: str = "") -> NotebookNode:
    """Return the release with every answer filled in for this student's numbers."""
    session, notebook = master.session.for_student(student), copy.deepcopy(master.released)
    tests = {part.answer: master.named(Role.TEST).get(part.id) for part in master.parts}
    for original, cell in zip(master.cells, notebook.cells, strict=True):
        if original.name == STUDENT_ID and session.course:
            cell.source = f"{STUDENT_ID} = {_python(session.student)}"
        elif statement := session.statement(original.name.partition("numbers_")[2]):
            cell.outputs = [v4.new_output("display_data", {"text/markdown": statement})]
        elif original.role in (Role.ANSWER, Role.WRITTEN):
            cell.source = _worked(original, tests.get(original.name), session)
    return notebook


def _worked(answer: MasterCell, test: MasterCell | None, session: Session) -> str:
    """Return the source of a worked answer.

    A keyed answer returns the key's value, under the solution's comments. Any other is the solution
    itself.
    """
    key = key_of(test.source, session) if test else None
    if key is None or not key.keyed:
        return answer.solution
    comments = re.findall(r"^ *(# .*)", answer.solution, re.MULTILINE)
    body = "\n".join([*comments, f"return {_python(key.solution())}"])
    return f"def {answer.name}():\n    " + body.replace("\n", "\n    ")


def _python(value: object) -> str:
    """Return the value as code, with a line for each entry of a long dict."""
    if isinstance(value, dict):
        entries = [f"{_python(name)}: {_python(item)}" for name, item in value.items()]
        line = "{" + ", ".join(entries) + "}"
        return line if len(line) < 88 else "{\n" + "".join(f"    {e},\n" for e in entries) + "}"
    is_long = isinstance(value, int) and value > 9999
    return f"{value:_}" if is_long else json.dumps(value, ensure_ascii=False)
