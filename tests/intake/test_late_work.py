"""Due dates, extensions and penalties are nbgrader's, and need no regrade when they change."""

from datetime import UTC, datetime

import pytest
from nbgrader.utils import parse_utc

from mha_grader._model.times import read_stamp
from tests.intake.one_question import autograde, solved
from tests.support.courses import run
from tests.support.lms import blackboard, canvas, moodle, worksheet

pytestmark = pytest.mark.slow

NAME, FILE = "implement", "implement.ipynb"
ZERO = 'c.LateSubmissionPlugin.penalty_method = "zero"'
A_POINT_AN_HOUR = """
from nbgrader.plugins import BasePlugin
class Hourly(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return total_seconds_late / 3600
c.AssignLatePenalties.plugin_class = Hourly
"""


def grade(instructor, student):
    row = instructor.export(assignment=NAME)[student]
    return row["total"], row["late_penalty"]


def test_penalties_follow_every_change(instructor):
    files = {blackboard("jdoe", "2026-03-01-14-00-00", FILE): solved()}  # 19:00 UTC
    instructor.collect(files, assignment=NAME)
    autograde(instructor)
    due = "--duedate=2026-03-01 16:00:00 UTC"
    run("nbgrader", "db", "assignment", "add", NAME, due, cwd=instructor.course.root)
    assert grade(instructor, "jdoe") == ("20", "0")
    assert "Late, with no penalty taken off: jdoe" in instructor.said

    instructor.configure(ZERO)
    assert grade(instructor, "jdoe") == ("0", "20")
    instructor.configure(A_POINT_AN_HOUR)
    assert grade(instructor, "jdoe") == ("17", "3")
    with instructor.course.gradebook() as gradebook:
        gradebook.grant_extension(NAME, "jdoe", hours=2)
    assert grade(instructor, "jdoe") == ("19", "1")
    autograde(instructor, "--force")
    assert grade(instructor, "jdoe") == ("19", "1")
    instructor.set_due("2026-02-01 00:00:00 UTC", NAME)
    assert grade(instructor, "jdoe") == ("0", "20")
    instructor.set_due("2026-03-01 17:00:00 UTC", NAME)
    assert grade(instructor, "jdoe") == ("20", "0")
    instructor.set_due(None, NAME)
    assert grade(instructor, "jdoe") == ("20", "0")


def test_canvass_late_mark_waits_for_a_time_once_there_is_a_penalty(instructor):
    download = instructor.zip({canvas("ann", 1, 1, FILE, late=True): solved()})
    instructor.collect(download, assignment=NAME)
    autograde(instructor)
    assert grade(instructor, "ann-1") == ("20", "0")

    instructor.configure(A_POINT_AN_HOUR)
    assert "no due date" in instructor.export(assignment=NAME)["ann-1"]["notes"]
    instructor.set_due("2026-03-01 16:00:00 UTC", NAME)
    row = instructor.export(assignment=NAME)["ann-1"]
    assert (row["status"], row["total"], row["points_so_far"]) == ("needs a person", "", "20")
    assert "1" not in instructor.export("canvas", "ID", NAME)

    folder = instructor.course.folder("submitted", NAME, "ann-1")
    (folder / "timestamp.txt").write_text("2026-03-01 18:00:00 UTC\n", encoding="utf-8")
    instructor.collect(download, assignment=NAME)
    autograde(instructor)
    assert grade(instructor, "ann-1") == ("18", "2")


def test_extensions_before_and_after_submission_and_from_moodle(instructor):
    instructor.configure(A_POINT_AN_HOUR)
    instructor.set_due("2026-03-01 17:00:00 UTC", NAME)
    sent, until = "Tuesday, 3 March 2026, 2:00 PM", "Friday, 6 March 2026, 5:00 PM"
    sheet = worksheet(
        (11, "Ada Quill", f"Submitted for grading - Extension granted until: {until}", sent),
        (12, "Bo Marsh", "Draft (not submitted)", "Sunday, 1 March 2026, 9:00 AM"),
        (13, "Cy Fenn", "Submitted for grading - 2 days late", sent),
    )
    instructor.collect(instructor.folder({}), sheet, NAME)
    said = instructor.run("extend", NAME, "CY", "--until", "2026-03-03 1:40 PM")
    assert "cy has until 2026-03-03 13:40 EST (2026-03-03 18:40 UTC)" in said
    names = {"Ada Quill": 11, "Bo Marsh": 12, "Cy Fenn": 13}
    download = instructor.zip({moodle(*who, FILE): solved() for who in names.items()})
    assert "drafts, so each needs a person: bo" in instructor.collect(download, sheet, NAME)
    autograde(instructor)
    assert grade(instructor, "ada") == ("20", "0")
    assert grade(instructor, "cy") == ("19.67", "0.33")  # as the page has it
    instructor.run("feedback", NAME)
    page = instructor.course.folder("feedback", NAME, "cy") / f"{NAME}.html"
    assert "<b>19.67</b>" in page.read_text("utf-8")
    assert instructor.export(assignment=NAME)["bo"]["status"] == "needs a person"

    instructor.collect(download, sheet, NAME, options=["--accept-drafts"])
    instructor.collect(download, sheet, NAME)
    assert grade(instructor, "bo") == ("20", "0")

    instructor.run("extend", NAME, "cy", "--until", "2026-03-04 00:00 Europe/London")
    assert grade(instructor, "cy") == ("20", "0") and "<b>20</b>" in page.read_text("utf-8")
    instructor.run("extend", NAME, "cy", "--until", "2026-03-01 17:00 UTC")
    assert grade(instructor, "cy") == ("0", "20")
    with instructor.course.gradebook() as gradebook:
        gradebook.grant_extension(NAME, "cy", days=3)
    assert "runs longer" in instructor.run("extend", NAME, "cy", "--until", "2026-03-02 12:00")
    assert grade(instructor, "cy") == ("20", "0")

    instructor.set_due("2026-02-01 00:00:00 UTC", NAME)
    before = (instructor.course.root / "gradebook.db").read_bytes()
    with instructor.course.lock():
        assert grade(instructor, "bo") == ("0", "20")
    assert (instructor.course.root / "gradebook.db").read_bytes() == before


@pytest.mark.parametrize(
    ("student", "until", "cause"),
    [
        ("jdeo", "2026-03-06 17:00", "Did you mean jdoe?"),
        ("jdoe", "2026-03-06", "the time of day"),
        ("jdoe", "06/03/2026 17:00", "day or the month first"),
        ("jdoe", "2026-03-06 17:00 XYZ", "unclear time zone"),
        ("jdoe", "2025-03-06 17:00", "before the due date"),
    ],
)
def test_an_unclear_extension_is_refused(instructor, student, until, cause):
    instructor.collect({"jdoe/a.ipynb": ""})
    instructor.set_due("2026-03-01 17:00:00 UTC")
    assert cause in instructor.run("extend", "selftest", student, "--until", until, code=1)
    assert not instructor.record().extensions and list(instructor.students()) == ["jdoe"]


def test_work_collected_during_an_extension_needs_no_time(instructor):
    instructor.configure(ZERO)
    instructor.set_due("2020-03-01 17:00:00 UTC")
    instructor.collect({canvas("ann", 1, 1, FILE, late=True): ""})
    instructor.run("extend", "selftest", "ann-1", "--until", "2020-03-02 17:00")
    assert "gives no time" in instructor.holds()["ann-1"]
    instructor.run("extend", "selftest", "ann-1", "--until", "2999-03-02 17:00")
    assert not instructor.holds()


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("2026-03-01 6:05 PM", "18:05"),
        ("2026-03-01 12:05:00 -0800", "20:05"),
        ("2026-03-01 12:05:00 +01:00", "11:05"),
        ("2026-03-01 12:05:00 GMT+2", "10:05"),
        ("2026-03-01 12:05:00 America/Los_Angeles", "20:05"),
        ("2026-03-01T12:05:00Z", "12:05"),
        ("\ufeff2026-03-01 12:05:00.000000 UTC\r\n", "12:05"),
        ("2026-03-01 12:05:00 XDT", None),
        ("2026-03-01", None),
    ],
)
def test_a_timestamp_is_read_right_by_us_and_by_nbgrader_or_refused(instructor, text, right):
    expected = right and datetime.fromisoformat(f"2026-03-01 {right}")
    if in_place := read_stamp(text.encode()):
        assert in_place == expected.replace(tzinfo=UTC)
        assert parse_utc(text.strip("\ufeff\r\n")) == expected
    instructor.collect({"jdoe/a.ipynb": "", "jdoe/timestamp.txt": text})
    folder = instructor.course.folder("submitted", "selftest", "jdoe")
    assert instructor.course.coursedir.get_existing_timestamp(str(folder)) == expected
    assert bool(instructor.holds()) is (right is None)


PLUGIN = """
from nbgrader.plugins import BasePlugin
class SubMarks(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return {}
"""


def test_a_late_plugin_in_the_course_folder(instructor):
    instructor.set_due("2026-03-01 16:00:00 UTC", NAME)
    instructor.collect({blackboard("jdoe", "2026-03-01-14-00-00", FILE): solved()}, None, NAME)
    autograde(instructor)
    faults = {
        "1 / 0": "failed for jdoe (ZeroDivisionError",
        "'3'": "gave '3' for jdoe",
        "float('nan')": "gave nan",
        "(": "SyntaxError",
        "0\nimport not_installed": "not_installed",
    }
    for number, body in enumerate([*faults, "3"]):
        (instructor.course.root / f"late{number}.py").write_text(PLUGIN.format(body), "utf-8")
        instructor.configure(f'c.AssignLatePenalties.plugin_class = "late{number}.SubMarks"')
        if body in faults:
            assert faults[body] in instructor.run("export", NAME, code=1)
    assert grade(instructor, "jdoe") == ("17", "3")
    instructor.configure('c.AssignLatePenalties.plugin_class = "late5.Missing"')
    assert "late policy cannot be loaded" in instructor.run("export", NAME, code=1)
