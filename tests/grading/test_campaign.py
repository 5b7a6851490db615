"""A short run of the campaign in bench/accidents.py."""

import subprocess
import sys

import pytest

from tests.support.paths import REPOSITORY

pytestmark = pytest.mark.slow


def test_no_grade_is_silently_wrong_and_few_go_to_a_person():
    # It forks from a process of its own, in which IPython takes over `__main__`.
    command = [sys.executable, "-m", "bench.accidents", "--notebooks=16", "--corpus-step=0"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()[1:]]
    assert sum(int(same) + int(asked) for *_, same, asked, _, _ in rows) == 2 * 16
    for _, kind, _, same, asked, _, _ in rows:
        assert kind == "wrong" or int(same) >= 3 * int(asked)
