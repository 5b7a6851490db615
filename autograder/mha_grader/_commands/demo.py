"""Make a course with an invented class, and grade it."""

from argparse import ArgumentParser
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, nargs="?", help="a new folder (default: mha-demo)"
    )


def run(folder: Path | None) -> None:
    from mha_grader._demo.week import play

    play(folder or Path("mha-demo"))
