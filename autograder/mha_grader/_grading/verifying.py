"""Check that a master's own solutions earn every point, and that its blank release earns none."""

import textwrap
from collections.abc import Iterator, Sequence

from mha_core import InputError
from mha_grader._files import MASTERS
from mha_grader._grading.reading import SubmittedCell
from mha_grader._grading.running import NotebookRun
from mha_grader._grading.work import Work
from mha_grader._model.course import Course
from mha_grader._model.master import Master, Role, built_in_master
from mha_grader._model.outcome import Outcome
from mha_grader._printing import printable
from mha_grader._release.questions import PLAN_MARK
from mha_grader._sandbox.launcher import Launcher, confinement_obstacle
from mha_grader._sandbox.limits import Limits
from mha_grader._secret import course_secret


def verify(course: Course, assignment: str) -> tuple[Master, list[str]]:
    """Return the master, and a paragraph for each of its faults."""
    course.require_ours(assignment, f"`nbgrader validate source/{assignment}/*.ipynb`")
    master = Master.of(course, assignment, record=True)
    master.require_checks()
    limits = Limits.of(course.config)
    limits.confine &= not confinement_obstacle()  # only the course's own code runs
    with Launcher(limits, [course.root]) as launcher:
        faults = faults_of(master, launcher, course_secret(course.root))
    has_our_release = "exporter_class" in course.config.GenerateAssignment
    if master.session.sizes and not has_our_release:
        faults.append(
            "It calls set_sizes, but stock nbgrader would release the prompts with their old "
            "numbers. End nbgrader_config.py with `configure(c)`: see docs/reference/nbgrader.md."
        )
    if PLAN_MARK in master.released.metadata and not has_our_release:
        faults.append(
            "Stock nbgrader would release it without following course.toml. End "
            "nbgrader_config.py with `configure(c)`: see docs/reference/nbgrader.md."
        )
    return master, list(map(printable, faults))


def faults_of(master: Master, launcher: Launcher, secret: bytes) -> list[str]:
    """Grade the master's own solutions and its blank release, and return their faults."""
    solved, blank = (
        NotebookRun(Work(master, _cells(master, solutions)), launcher, secret).outcome()
        for solutions in (True, False)
    )
    return list(_faults(master, solved, blank))


def require_sound(
    course: Course, assignment: str, command: str, in_text: Sequence[str] = ()
) -> None:
    """Stop on a master that has been edited and fails `verify`.

    `in_text` are the faults of its text. They stop a handout, but it is too late for them to stop
    grading.
    """
    course.require_ours(assignment, f"`nbgrader autograde {assignment}`")
    master = Master.of(course, assignment)
    is_built_in = assignment in MASTERS and master.digest == built_in_master(assignment).digest
    if faults := [*([] if is_built_in else verify(course, assignment)[1]), *in_text]:
        raise InputError(
            "\n\n".join([f"The master of {assignment} fails `mha-grade verify`.", *faults])
            + f"\n\nNothing was changed. Correct it, or run `{command} --skip-verify` to go on."
        )


def _cells(master: Master, solutions: bool) -> list[SubmittedCell]:
    return [
        SubmittedCell(
            cell.released.cell_type,
            cell.source if solutions and cell.role is Role.ANSWER else cell.released.source,
            cell.name,
            cell.released.get("id", ""),
        )
        for cell in master.cells
    ]


def _faults(master: Master, solved: Outcome, blank: Outcome) -> Iterator[str]:
    misstated = master.misstated_sizes()
    for part in master.parts:
        if part.written or not part.points:
            continue
        name, worth = f"{part.title} ({part.id})", f"of {part.points:g} points"
        if (result := solved.results.get(part.id)) is None:
            yield f"{name}: its solution was not graded. {' '.join(solved.notes)}"
        elif result.credit < 1:
            earned = round(result.credit * part.points, 2)
            why = textwrap.indent(result.message, "    ")
            yield f"{name}: the master's own solution earns {earned:g} {worth}.\n{why}"
        if (result := blank.results.get(part.id)) and result.credit:
            yield (
                f"{name}: the blank release earns {round(result.credit * part.points, 2):g} "
                f"{worth}. Put the solution between BEGIN SOLUTION and END SOLUTION."
            )
        if part.answer in misstated:
            yield f"{name}: {misstated[part.answer]}"
