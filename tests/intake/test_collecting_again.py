"""A newer download replaces, an older one does not, and no attempt is lost."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mha_grader._model.outcome import folder_digest
from tests.support.courses import hand_in
from tests.support.lms import blackboard, brightspace, canvas, moodle

NB = "selftest.ipynb"
NAMES = {
    "canvas": lambda day: canvas("doejane", 1, 95 + day * 2, NB),
    "moodle": lambda day: moodle("Jane Doe", 1, NB),
    "blackboard": lambda day: blackboard("jdoe", f"2026-03-0{day}-10-00-00", NB),
    "brightspace": lambda day: brightspace(1, "Jane Doe", f"Mar {day}, 2026 110 PM", NB),
    "folder": lambda day: f"jdoe/{NB}",
}


def work(instructor):
    (files,) = instructor.submitted().values()
    return files[NB]


@pytest.mark.parametrize("system", NAMES)
def test_downloads_in_any_order(instructor, system):
    def download(day):
        return instructor.zip({NAMES[system](day): f"day {day}"}, saved=(2026, 3, day, 23, 0, 0))

    instructor.collect(download(1))
    assert "replaced" in instructor.collect(download(3))
    before = folder_digest(instructor.course.root / "submitted")
    assert "older" in instructor.collect(download(1))
    assert "older" in instructor.collect(download(2))
    assert "unchanged" in instructor.collect(download(3))
    assert work(instructor) == "day 3"
    assert folder_digest(instructor.course.root / "submitted") == before
    earlier = (instructor.course.root / "collected").rglob(NB)
    assert [path.read_text("utf-8") for path in earlier] == ["day 1"]


def test_without_dates_an_attempt_seen_before_is_older(instructor):
    for text in ("first", "second", "first"):
        instructor.collect({moodle("Jane Doe", 1, NB): text})
    assert work(instructor) == "second"


def test_an_attempt_is_replaced_whole(instructor):
    instructor.collect({canvas("ann", 1, 1, NB): "old", canvas("ann", 1, 2, "helper.py"): "old"})
    instructor.collect({canvas("ann", 1, 3, "new.ipynb", late=True): "new"})
    assert instructor.submitted() == {"ann-1": {"new.ipynb": "new"}}
    assert instructor.record().late_mark("ann-1") == "Canvas"


def test_the_same_files_may_bring_a_new_time_or_lose_a_late_mark(instructor):
    instructor.collect({canvas("ann", 1, 1, NB, late=True): "same"})
    instructor.collect({canvas("ann", 1, 1, NB): "same"})
    assert not instructor.record().late_mark("ann-1")

    for day in (1, 3, 2):
        instructor.collect({NAMES["blackboard"](day): "same"})
    assert instructor.submitted()["jdoe"]["timestamp.txt"].startswith("2026-03-01 15:00")
    instructor.configure('c.Collect.timezone = "Asia/Tokyo"')
    instructor.collect({NAMES["blackboard"](1): "same"})
    assert instructor.submitted()["jdoe"]["timestamp.txt"].startswith("2026-03-01 01:00")


def test_the_instructors_own_changes_stand(instructor):
    download = {canvas("ann", 1, 1, NB): "torn"}
    instructor.collect(download)
    instructor.course.notebook("submitted", "selftest", "ann-1").write_text("mended", "utf-8")
    instructor.collect(download)
    assert work(instructor) == "mended"
    instructor.collect(instructor.folder({f"ann-1/{NB}": "sent by email"}))
    instructor.collect(download)
    assert work(instructor) == "sent by email"


def test_a_later_submission_through_the_exchange_stands(instructor):
    files = [(NB, b"exchange"), ("timestamp.txt", b"2026-03-02 12:00:00.123456 UTC")]
    hand_in(instructor.course, "jdoe", files, "selftest")
    instructor.collect({NAMES["blackboard"](1): "before"})
    assert work(instructor) == "exchange"
    instructor.collect({NAMES["blackboard"](3): "after"})
    assert work(instructor) == "after"


def test_an_interrupted_run_leaves_a_whole_attempt_and_the_next_carries_on(instructor, monkeypatch):
    instructor.collect({canvas("ann", 1, 1, NB): "old"})
    newer = instructor.zip({canvas("ann", 1, 2, NB): "new", canvas("ann", 1, 3, "a.txt"): "new"})
    write = Path.write_bytes

    def interrupted(path, content):
        if path.name == NB:
            raise KeyboardInterrupt
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", interrupted)
        instructor.collect(newer, code=130)
    assert instructor.submitted() == {"ann-1": {NB: "old"}}
    instructor.collect(newer)
    assert instructor.submitted() == {"ann-1": {NB: "new", "a.txt": "new"}}


KILLED = """
import os, pathlib, signal
from mha_grader._cli import main

rename = pathlib.Path.rename
def rename_and_die(path, to):
    rename(path, to)
    os.kill(os.getpid(), signal.SIGHUP)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
pathlib.Path.rename = rename_and_die
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGHUP")
def test_a_killed_run_keeps_the_late_mark_and_any_next_run_finishes_it(instructor):
    instructor.collect({canvas("bob", 2, 1, NB): "old"})
    files = {canvas("ann", 1, 2, NB, late=True): "ann", canvas("bob", 2, 3, NB, late=True): "new"}
    command = [sys.executable, "-c", KILLED, "collect", "selftest", instructor.zip(files)]
    assert subprocess.run(command).returncode == -signal.SIGHUP
    assert instructor.submitted() == {"ann-1": {NB: "ann"}, "bob-2": {NB: "old"}}
    rows = instructor.export()
    assert rows["ann-1"]["late"] == "marked late by Canvas"
    assert "interrupted" in rows["bob-2"]["notes"]

    instructor.collect({canvas("cy", 3, 4, NB): "cy"})
    assert instructor.submitted()["bob-2"] == {NB: "new"}
    assert instructor.record().late_mark("bob-2") and not instructor.holds()
