"""`mha-grade autograde` against stock `nbgrader autograde`, and how it scales."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from mha_grader._model.course import CONFIG_FILE, Course
from mha_grader._model.gradebook import stored_scores
from tests.support.courses import hand_in, new_course, with_cell
from tests.support.notebooks import solved
from tests.support.paths import BIN, activated_path

ASSIGNMENT = "implement"
# Student n makes the slips named by the bits of n, so a class has every mixture of them.
SLIPS = {
    "softmax": "def softmax(x):\n    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)",
    "merge_heads": "def merge_heads(x):\n    return x.reshape(*x.shape[:-3], x.shape[-2], -1)",
    "gqa": "def gqa(*args, **kwargs):\n    raise NotImplementedError()",
}


@dataclass
class Timing:
    seconds: float
    own_cpu: float  # of the command's own process, without those that it starts
    peak_mb: float


def _class_of(size: int, folder: Path) -> Course:
    course: Course = new_course(folder)
    for n in range(size):
        slips = {name: code for bit, (name, code) in enumerate(SLIPS.items()) if n >> bit & 1}
        notebook = with_cell(solved(ASSIGNMENT, **slips), f"print('student', {n})", "end")
        hand_in(course, f"student{n:03}", notebook)
    return course


def _autograde(program: str, course: Course) -> Timing:
    started, cpu, peak = time.perf_counter(), 0.0, 0
    command = psutil.Popen(
        [str(BIN / program), "autograde", ASSIGNMENT],
        cwd=course.root,
        env=os.environ | {"PATH": activated_path()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while command.poll() is None:
        with suppress(psutil.Error):
            cpu, peak = sum(command.cpu_times()[:2]), max(peak, command.memory_info().rss)
        time.sleep(0.03)
    if command.wait():
        raise SystemExit(f"{program} autograde failed")
    return Timing(time.perf_counter() - started, cpu, peak / 2**20)


def _scores(course: Course) -> dict[tuple[str, str], float]:
    with course.gradebook() as gradebook:
        scores = stored_scores(gradebook, ASSIGNMENT)
    return {(s, name): round(x or 0, 4) for s, row in scores.items() for name, x in row.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"one": 1, "small": 50, "stock": 50, "large": 500}
        courses = {name: _class_of(size, Path(scratch, name)) for name, size in sizes.items()}
        config = courses["stock"].root / CONFIG_FILE
        config.write_text("c.CourseDirectory.course_id = 'mha'\n", encoding="utf-8")

        one, small, large, rerun = (
            _autograde("mha-grade", courses[name]) for name in ("one", "small", "large", "large")
        )
        stock = _autograde("nbgrader", courses["stock"])
        ours, theirs = _scores(courses["small"]), _scores(courses["stock"])

    equal = sum(theirs.get(key) == score for key, score in ours.items())
    each, own = (large.seconds - one.seconds) / 499, (large.own_cpu - one.own_cpu) / 499
    for label, timing, remark in (
        ("stock nbgrader, 50", stock, f"{equal} of {len(theirs)} scores equal to ours"),
        ("mha-grade, 50", small, f"{stock.seconds / small.seconds:.1f} times as fast (goal: 20)"),
        ("mha-grade, 500", large, f"{large.seconds / small.seconds:.1f} times 50's (at most 11)"),
        ("the 500 again", rerun, f"{rerun.seconds / large.seconds:.3f} of the first (at most 0.1)"),
        ("mha-grade, 1", one, "the fixed cost: importing nbgrader, then torch"),
    ):
        print(f"{label:<20}{timing.seconds:7.1f} s {timing.peak_mb:5.0f} MB  {remark}")
    print(f"Each further submission: {each * 1000:.0f} ms; grader's own CPU {own * 1000:.0f} ms.")
