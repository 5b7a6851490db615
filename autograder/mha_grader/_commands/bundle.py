"""Write all that a student needs, and nothing else."""

from argparse import ArgumentParser
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.zip", type=Path, help="the zip to write")


def run(file: Path) -> None:
    from mha_grader._bundle import write_bundle

    write_bundle(file)
