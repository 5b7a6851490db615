"""Make an nbgrader course with the built-in assignments."""

from argparse import ArgumentParser
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--personal", action="store_true", help="give each student their own numbers in selftest"
    )


def run(folder: Path, personal: bool) -> None:
    from mha_grader._files import MASTERS
    from mha_grader._nbgrader.new_course import init_course

    init_course(folder, personal)
    print(
        f"Made a course in {folder}, with {', '.join(MASTERS)}"
        f"{', and personal numbers in selftest' if personal else ''}.\n"
        "  release/  holds the notebooks for students; source/ holds the solutions.\n"
        "Next, inside it: `mha-grade collect ASSIGNMENT DOWNLOAD.zip`, "
        "or `nbgrader release_assignment ASSIGNMENT`."
    )
