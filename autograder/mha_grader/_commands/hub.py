"""Write a JupyterHub configuration for this course."""

from argparse import ArgumentParser
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="where the hub will live, outside the course"
    )
    for role in ("students", "markers"):
        parser.add_argument(
            f"--{role}",
            metavar="GROUP",
            help=f"the {role}' Unix group (default: the last one given, or COURSE_ID-{role})",
        )


def run(folder: Path, students: str | None, markers: str | None) -> None:
    from mha_grader._model.course import Course
    from mha_grader._platforms.hub.writing import write_hub

    print(write_hub(Course.open(), folder, students, markers))
