"""`mha-grade bundle`: one zip with all that a student needs, and nothing else."""

from collections.abc import Iterable
from pathlib import Path

import yaml

from mha_core._interface.course import KEYS_FILE, Edition, installed_course, read_without_outputs
from mha_grader._bundle.handout import (
    CourseFiles,
    as_bytes,
    built_in_exercises,
    gate_of,
    lessons,
)
from mha_grader._bundle.outdated import out_of_date
from mha_grader._bundle.proofreading import dead_links_in
from mha_grader._bundle.self_study import keys_file
from mha_grader._bundle.wheel import student_wheel
from mha_grader._files import CARRIED, MASTERS, Files, write_atomically
from mha_grader._grading.verifying import require_sound
from mha_grader._model.course import CONFIG_FILE, Course
from mha_grader._model.master import Master
from mha_grader._printing import printable
from mha_grader._release.questions import misstated_points
from mha_grader._release.references import Omissions
from mha_grader._zips import require_free, zipped

_LECTURE = "lecture.ipynb"
_TOP = "mha-course"
_SIGNATURE = b"A course on multi-head attention, bundled by mha-grade."


def write_bundle(file: Path, skip_verify: bool = False, self_study: bool = False) -> None:
    """Write the students' zip, and print what went into it."""
    require_free(file, _SIGNATURE, "bundle")
    made = edition(self_study, None if skip_verify else f"mha-grade bundle {file}")
    guide = Path(__file__).with_name("guide.md").read_text(encoding="utf-8")
    files = {
        "README.md": guide.format(wheel=made.wheel_name).encode(),
        "environment.yml": _environment(made.wheel_name),
        made.wheel_name: made.wheel,
        **{f"lessons/{name}": data for name, data in made.files.items()},
    }
    write_atomically(
        file, zipped({f"{_TOP}/{name}": data for name, data in files.items()}, _SIGNATURE)
    )
    size = f"{file.stat().st_size / 1e6:.1f} MB"
    opening = f"Wrote {file} ({size}), for students: the package, an environment file, a guide, and"
    print(printable("\n  ".join([opening, *made.account])))


def edition(self_study: bool, verified_for: str | None) -> Edition:
    """Return the students' edition of the course in this folder, or else of the built-in one.

    `mha web` calls this entry point. If `verified_for` names a command, the masters are verified
    first, and a refusal tells how to repeat that command with --skip-verify.
    """
    course = Course.open() if Path(CONFIG_FILE).is_file() else None
    gate = gate_of(course, self_study)
    masters: Iterable[Master] | None = None
    if course and (course.assignments() or course.plan.text):
        made = CourseFiles(course, gate)
        if verified_for:
            _require_fit(course, made, verified_for)
        content, account, masters = made.files, made.account, made.masters.values()
        account += [f"Warning: {link}" for link in dead_links_in(content)] + out_of_date(course)
    else:
        content = lessons() | built_in_exercises()
        exercises = f"{', '.join(MASTERS)}, without solutions, from mha-grade's own masters"
        account = ["the lessons", exercises]
    if self_study:
        content[KEYS_FILE] = keys_file(masters)
        account.append(
            "THE KEYS, the worked solutions and the rubrics: this edition is not for credit"
        )
    teacher = course.plan.teacher if course else ""
    return Edition(content, *student_wheel(content, gate), [*map(printable, account)], teacher)


def check_pages(pages: Files, folder: Path, self_study: bool = False) -> None:
    """Refuse pages made from the notebooks in `folder` if they hold a master's hidden text.

    The masters are those of any course around the folder. The `mha` command finds this function
    beside the entry point.
    """
    folder = folder.resolve()
    # Opening a course runs its configuration, so a stranger's file further up is passed over.
    roots = {
        place
        for place in (folder, *folder.parents)
        if (file := place / CONFIG_FILE).is_file() and file.stat().st_uid == folder.stat().st_uid
    }
    roots |= {Path.cwd().resolve()} if Path(CONFIG_FILE).is_file() else set()
    courses: list[Course | None] = [Course.open(root) for root in sorted(roots)]
    for course in courses or [None]:
        remedy = "Remove that text, or the link to the file that holds it."
        gate_of(course, self_study).require_clean(pages, remedy)


def site_files() -> tuple[Files, str]:
    """Return the notebooks of which `mha site` makes this course's pages, and its teacher."""
    course = Course.open()
    own, built_in = (folder / _LECTURE for folder in (course.root / "lessons", installed_course()))
    lecture = read_without_outputs(own if own.is_file() else built_in)
    Omissions(course.plan).fit(lecture)
    files = CourseFiles(course, gate_of(course)).files
    return files | {_LECTURE: as_bytes(lecture)}, course.plan.teacher


def _require_fit(course: Course, made: CourseFiles, command: str) -> None:
    """Stop on a master that fails `verify`."""
    for name, master in made.masters.items():
        require_sound(course, name, command, list(misstated_points(master.released)))


def _environment(wheel_name: str) -> bytes:
    """Return the project's environment, with the students' wheel in place of the clone."""
    environment = yaml.safe_load((CARRIED / "environment.yml").read_text(encoding="utf-8"))
    environment["dependencies"][-1] = {"pip": [f"./{wheel_name}"]}  # its name online is not ours
    return str(yaml.safe_dump(environment, sort_keys=False)).encode()
