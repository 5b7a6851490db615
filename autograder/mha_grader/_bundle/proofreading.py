"""`mha-grade verify`: check all that a course gives its class, the text as well as the checks."""

from collections.abc import Iterator

import nbformat

from mha_core import InputError
from mha_grader._bundle.handout import CourseFiles, gate_of
from mha_grader._bundle.outdated import out_of_date
from mha_grader._files import Files
from mha_grader._grading.verifying import verify
from mha_grader._model.course import Course
from mha_grader._printing import printable
from mha_grader._release.questions import misstated_points
from mha_grader._release.references import dead_links


def verify_course(course: Course, assignment: str | None) -> str:
    """Return what was found sound in one assignment or in the whole course, or raise its faults."""
    names = [assignment] if assignment else [*filter(course.is_ours, course.planned_assignments())]
    sound, faults = [], []
    for name in names:
        master, found = verify(course, name)
        found += misstated_points(master.released)
        faults += [f"The master of {name} is not sound.", *found] if found else []
        sound.append(
            f"{name} is sound: its solutions earn all {master.automatic_points:g} automatic "
            "points, and its blank release earns none."
        )
    files = CourseFiles(course, gate_of(course), also=names).files
    if dead := list(dead_links_in(files, f"{assignment}.ipynb" if assignment else "")):
        faults.append("\n".join([*dead, "Correct or remove each of those links."]))
    if faults:
        raise InputError(printable("\n\n".join([*faults, *out_of_date(course)])))
    sound.append("Every link leads somewhere, and the points are those that the text states.")
    return printable("\n".join([*sound, *out_of_date(course)]))


def dead_links_in(files: Files, only: str = "") -> Iterator[str]:
    """Yield a sentence for each dead link in the students' folder, or in `only` one notebook."""
    notebooks = {
        name: nbformat.reads(content.decode(), as_version=4)
        for name, content in files.items()
        if name.endswith(".ipynb")
    }
    for name in [only] if only else notebooks:
        yield from dead_links(name, notebooks, files)
