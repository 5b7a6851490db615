"""The pool of judges, in a new interpreter: it forks only where no other thread runs."""

import subprocess
import sys
import threading

import pytest

from mha_grader._grading.workers import results

KILLED = """
import os, pathlib
from mha_grader._grading.workers import results

def job(student):
    first_time = not pathlib.Path(student).exists()
    pathlib.Path(student).touch()
    if student == "always" or (student == "once" and first_time):
        os.kill(os.getpid(), 9)
    return student

students = ["a", "always", "b", "once", "c"]
print(*sorted(results(job, students, 2, may_fork=True, if_killed=str.upper)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_killed_judge_is_replaced_and_its_student_gets_a_second_try(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", KILLED], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.stderr) == ("ALWAYS a b c once\n", "")


def test_where_there_is_no_fork_jobs_still_run_at_once():
    both = threading.Barrier(2)

    def job(student):
        both.wait(60)
        return student

    assert sorted(results(job, "abcdef", 2, may_fork=False, if_killed=str)) == list("abcdef")
