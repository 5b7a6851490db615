"""Write all that a student needs, and nothing else."""

from argparse import ArgumentParser
from pathlib import Path

from mha_grader._commands import add_skip_verify


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.zip", type=Path, help="the zip to write")
    parser.add_argument(
        "--self-study", action="store_true", help="include the keys, for students who study alone"
    )
    add_skip_verify(parser)


def run(file: Path, skip_verify: bool, self_study: bool) -> None:
    from mha_grader._bundle import write_bundle

    write_bundle(file, skip_verify, self_study)
