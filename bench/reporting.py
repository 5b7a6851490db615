"""How the CPU time of `report` grows from 300 students to 3,000, with copied answers among them."""

import random
import re
import tempfile
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path

from mha_grader._grading.autograded import Cell
from mha_grader._grading.batch import Batch
from mha_grader._handback.report.similar import similar_pairs
from mha_grader._handback.report.writing import write_report
from mha_grader._model.course import Course
from mha_grader._model.outcome import Outcome
from mha_grader._model.record import Record
from mha_grader._model.standing import standings
from tests.support.courses import hand_in, new_course
from tests.support.notebooks import solutions, solved

SMALL, LARGE = 300, 3000
LIMIT = 12
ASSIGNMENT = "selftest"
ONE_IN = 30  # students copies a neighbour


def _answers(seed: int) -> dict[str, str]:
    """Invent answers that all differ: prose in the model's words, and code with a few edits."""
    rng, model = random.Random(seed), solutions(ASSIGNMENT)
    words = re.findall("[a-z]+", model["c_explain"] + model["d_explain"])
    answers = {}
    for name, text in model.items():
        if name.endswith("_explain"):
            answers[name] = " ".join(rng.choices(words, k=90))
        else:
            *lines, last = text.splitlines()
            own = f"    extra = {rng.randrange(99)} * {rng.choice(words)}({rng.randrange(9)})"
            answers[name] = "\n".join([*lines, own, f"{last}  # {' '.join(rng.sample(words, 8))}"])
    return answers


class _InventedBatch(Batch):
    """Stores a class as grading would, but runs only one submission."""

    def _graded(
        self, students: list[str], jobs: int, warn: Callable[[str], object]
    ) -> Generator[tuple[str, Outcome, list[Cell]], None, None]:
        ((_, outcome, cells),) = super()._graded(students[:1], 1, warn)
        for n, student in enumerate(students):
            answers = _answers(n - (n % ONE_IN == 1))
            digests = self._digests_for(student)
            yield student, replace(outcome, answers=answers, digests=digests), cells


def _course(folder: Path, size: int) -> Course:
    course, notebook = new_course(folder), solved(ASSIGNMENT, e_cache="e_cache = 4096")
    students = [f"s{n:04}" for n in range(size)]
    for student in students:
        hand_in(course, student, notebook, ASSIGNMENT)
    _InventedBatch(course, ASSIGNMENT).grade(students, warn=print)
    pairs = similar_pairs(*standings(course, ASSIGNMENT), Record())
    found = {(pair.sides[0][0].id, pair.sides[1][0].id) for pair in pairs}
    copied = set(zip(students[::ONE_IN], students[1::ONE_IN], strict=True))
    print(
        f"{size} students: {len(found & copied)} of {len(copied)} copies are listed, "
        f"and {len(found - copied)} other pairs",
        flush=True,
    )
    return course


def _seconds(course: Course) -> float:
    """Time the function alone: Python's start would flatter the ratio."""
    started = time.process_time()
    write_report(course, ASSIGNMENT)
    return time.process_time() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (_course(Path(scratch, str(size)), size) for size in (SMALL, LARGE))
        _seconds(small)  # the first run also compiles the templates
        runs = [_seconds(course) for course in [*[small] * 3, large, *[small] * 3]]
    slow, quick = runs.pop(3), sum(runs) / len(runs)
    print(
        f"CPU seconds: {quick:.2f} for {SMALL}, {slow:.2f} for {LARGE}. "
        f"The ratio is {slow / quick:.1f}, and its limit {LIMIT}."
    )
