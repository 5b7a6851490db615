"""Make an nbgrader course with both assignments."""

from argparse import ArgumentParser
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")


def run(folder: Path) -> None:
    from mha_grader._files import MASTERS
    from mha_grader._nbgrader.new_course import init_course

    init_course(folder)
    print(
        f"Made a course in {folder}, with {' and '.join(MASTERS)}.\n"
        "  release/  holds the notebooks for students; source/ holds the solutions.\n"
        "Next, inside it: `mha-grade collect ASSIGNMENT DOWNLOAD.zip`, "
        "or `nbgrader release_assignment ASSIGNMENT`."
    )
