"""The commands that make a course, check it, and give it to a class."""

from pathlib import Path

from mha_core import InputError
from mha_grader._commands import ASSIGNMENT, SKIP_VERIFY, UNCONFINED, Argument, command


@command(
    Argument("folder", metavar="DIR", type=Path, nargs="?", help="a new folder (default: mha-demo)")
)
def demo_command(folder: Path | None) -> None:
    """Make a course with an invented class, and grade it."""
    from mha_grader._demo.week import play

    play(folder or Path("mha-demo"))


@command(
    Argument("folder", metavar="DIR", type=Path, help="a new or empty folder"),
    Argument(
        "--plan",
        choices=("hour", "week", "full"),
        help="one page and two questions; lessons 1 to 6 and two assignments; or all (the default)",
    ),
    Argument(
        "--personal", action="store_true", help="give each student their own numbers in selftest"
    ),
    Argument(
        "--from",
        dest="old",
        metavar="OLD",
        type=Path,
        help="copy this course's plan, masters, rubrics and lessons, but none of its students",
    ),
)
def init_command(folder: Path, plan: str | None, personal: bool, old: Path | None) -> None:
    """Make an nbgrader course with a plan and its assignments."""
    from mha_grader._model.course import Course
    from mha_grader._nbgrader.new_course import init_course, next_course

    if old and (plan or personal):
        raise InputError("--from copies the plan and the masters, so it takes no other option.")
    if old:
        made = f"from {old}, with no students and a new secret"
        notes = next_course(folder, Course.open(old))
    else:
        course = init_course(folder, personal, plan or "full")
        made = f"with {', '.join(course.planned_assignments())}"
        made += ", and personal numbers in selftest" if personal else ""
        notes = ["course.toml is its plan: the lessons, the questions and the due dates."]
    notes.append("release/ holds the notebooks for students; source/ holds the solutions.")
    print(
        "\n  ".join([f"Made a course in {folder}, {made}.", *notes]),
        "Next, inside it: edit course.toml, and run `mha-grade bundle for-students.zip`.",
        sep="\n",
    )


@command(Argument("assignment", metavar="ASSIGNMENT", help="its name, as investigate"))
def add_command(assignment: str) -> None:
    """Add a built-in assignment to a course that lacks it."""
    from mha_grader._model.course import Course
    from mha_grader._nbgrader.new_course import add_assignment

    course = Course.open()
    add_assignment(course, assignment)
    print(
        f"Added {assignment}, with its release in {course.folder('release', assignment)}\n"
        "Its checks need this version of the course, so give students a new `mha-grade bundle`."
    )
    if "exporter_class" not in course.config.Autograde:
        print(
            "To have nbgrader's own commands use this grader for it, end nbgrader_config.py with:\n"
            "  from mha_grader.course_config import configure\n  configure(c)"
        )


@command(
    Argument("assignment", metavar="ASSIGNMENT", nargs="?", help="default: the whole course"),
)
def verify_command(assignment: str | None) -> None:
    """Check the plan, the links, the stated points, and that the solutions earn full marks."""
    from mha_grader._bundle.proofreading import verify_course
    from mha_grader._model.course import Course

    print(verify_course(Course.open(), assignment))


@command(Argument("name", metavar="NAME", nargs="?", help="as selftest or 02_many_heads"))
def diff_command(name: str | None) -> None:
    """Show how the course's lessons and masters differ from this version's."""
    from mha_grader._bundle.outdated import differences
    from mha_grader._model.course import Course

    print(differences(Course.open(), name))


@command(
    ASSIGNMENT,
    Argument("--student", metavar="ID", help="whose numbers, in a personal self-test"),
    Argument(
        "-o", "--output", metavar="FILE.ipynb", type=Path, required=True, help="the file to write"
    ),
)
def key_command(assignment: str, student: str | None, output: Path) -> None:
    """Write the worked notebook of an assignment, with one student's numbers."""
    from mha_grader._handback.worked import write_worked
    from mha_grader._model.course import Course

    print(write_worked(Course.open(), assignment, student or "", output))


@command(
    Argument("notebook", metavar="NOTEBOOK", type=Path, help="any assignment"),
    Argument("--json", dest="as_json", action="store_true", help="print Gradescope's results.json"),
    UNCONFINED,
)
def score_command(notebook: Path, as_json: bool, unconfined: bool) -> None:
    """Grade one notebook, and store nothing."""
    from mha_grader._grading.commands import print_score

    print_score(notebook, as_json, unconfined)


@command(
    Argument("file", metavar="FILE.zip", type=Path, help="the zip to write"),
    Argument(
        "--self-study", action="store_true", help="include the keys, for students who study alone"
    ),
    SKIP_VERIFY,
)
def bundle_command(file: Path, skip_verify: bool, self_study: bool) -> None:
    """Write all that a student needs, and nothing else."""
    from mha_grader._bundle import write_bundle

    write_bundle(file, skip_verify, self_study)


@command(
    Argument(
        "folder", metavar="DIR", type=Path, help="where the hub will live, outside the course"
    ),
    Argument(
        "--students",
        metavar="GROUP",
        help="the students' Unix group (default: the last one given, or COURSE_ID-students)",
    ),
    Argument(
        "--markers",
        metavar="GROUP",
        help="the markers' Unix group (default: the last one given, or COURSE_ID-markers)",
    ),
)
def hub_command(folder: Path, students: str | None, markers: str | None) -> None:
    """Write a JupyterHub configuration for this course."""
    from mha_grader._model.course import Course
    from mha_grader._platforms.hub.configuring import write_hub

    print(write_hub(Course.open(), folder, students, markers))


@command(
    ASSIGNMENT,
    Argument(
        "-o", "--output", metavar="FILE.zip", type=Path, help="default: ASSIGNMENT-gradescope.zip"
    ),
    SKIP_VERIFY,
    UNCONFINED,
)
def gradescope_command(
    assignment: str, output: Path | None, skip_verify: bool, unconfined: bool
) -> None:
    """Write a Gradescope autograder for one assignment."""
    from mha_grader._model.course import Course
    from mha_grader._platforms.gradescope.packing import write_autograder

    course = Course.open()
    if unconfined:
        course.config.Limits.confine = False
    print(write_autograder(course, assignment, output, skip_verify))
