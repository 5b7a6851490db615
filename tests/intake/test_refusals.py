"""Downloads that cannot be taken get a reason, and change nothing."""

import stat
from zipfile import ZipFile, ZipInfo

import pytest

from tests.support.lms import blackboard, canvas

GOOD = {canvas("doejane", 1, 1, "selftest.ipynb"): "work"}


def refusal(instructor, download):
    said = instructor.collect(download, code=1)
    assert not instructor.submitted() and not instructor.students()
    return said


@pytest.mark.parametrize(
    "name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "C:\\out.txt", ""]
)
def test_an_entry_that_would_land_outside(instructor, name):
    name = name or str(instructor.home / "out.txt")
    assert "would land outside" in refusal(instructor, GOOD | {name: "x"})
    assert not list(instructor.home.rglob("out.txt"))


@pytest.mark.parametrize("setting", ["download_mb", "download_files"])
def test_a_download_past_a_limit(instructor, setting):
    instructor.configure(f"c.Collect.{setting} = 1")
    assert f"c.Collect.{setting}" in refusal(instructor, GOOD | {"big": bytes(2**20)})


def test_what_is_no_download(instructor):
    cut = instructor.zip(GOOD)
    cut.write_bytes(cut.read_bytes()[:-30])
    assert "download it again" in refusal(instructor, cut)
    assert "does not exist" in refusal(instructor, instructor.home / "missing.zip")
    assert "no files" in refusal(instructor, {})
    assert "syllabus.docx" in refusal(instructor, {"syllabus.docx": ""})
    assert "overlaps" in refusal(instructor, instructor.course.root)


def test_bad_settings_and_another_run(instructor):
    with instructor.course.lock():
        assert "Another run" in refusal(instructor, GOOD)
    instructor.configure('c.Collect.timezone = "Middle/Earth"')
    assert "no time zone" in refusal(instructor, GOOD)


def test_a_bad_roster_stops_everything(instructor):
    assert "line 3" in instructor.collect(GOOD, "id,email\nann,a@x\nANN,b@x\n", code=1)
    assert not instructor.submitted() and not instructor.students()


def test_one_bad_attempt_does_not_stop_the_rest(instructor):
    instructor.configure("c.Collect.attempt_mb = 1")
    path = instructor.zip(GOOD | {canvas("big", 2, 2, "selftest.ipynb"): bytes(2**21)})
    link = ZipInfo(canvas("link", 3, 3, "selftest.ipynb"))
    link.external_attr = stat.S_IFLNK << 16
    with ZipFile(path, "a") as archive:
        archive.writestr(link, "elsewhere")
        archive.writestr(canvas("torn", 4, 4, "selftest.ipynb"), "intact")
    path.write_bytes(path.read_bytes().replace(b"intact", b"broken"))
    instructor.collect(path)
    assert list(instructor.submitted()) == ["doejane-1"]
    reasons = " ".join(item.reason for item in instructor.record().not_understood)
    assert "attempt_mb" in reasons and "link" in reasons and "damaged" in reasons
    assert instructor.export()["torn-4"]["status"] == "needs a person"

    instructor.collect({canvas("torn", 4, 4, "selftest.ipynb"): "intact"})
    assert instructor.export()["torn-4"]["status"] == "not graded"
    assert len(instructor.record().not_understood) == 2


def test_a_damaged_or_newer_record(instructor):
    instructor.collect(GOOD)
    record = instructor.course.root / "collected" / "selftest.json"
    for text, cause in [("{", "damaged"), ("[]", "damaged"), ('{"format": 99}', "Upgrade")]:
        record.write_text(text, encoding="utf-8")
        assert cause in instructor.collect(GOOD, code=1)
    record.unlink()
    instructor.collect(GOOD)
    assert list(instructor.submitted()) == ["doejane-1"]


@pytest.mark.parametrize(
    "entry",
    [
        '"maximum": {"canvas": "40"}',
        '"maximum": null',
        '"not_understood": [{"file": "a", "reason": "b", "students": null}]',
    ],
)
def test_a_record_edited_to_hold_the_wrong_type(instructor, entry):
    instructor.collect(GOOD)
    record = instructor.course.root / "collected" / "selftest.json"
    record.write_text(f"{record.read_text(encoding='utf-8')[:-1]}, {entry}}}", encoding="utf-8")
    assert "is not of the type" in instructor.run("export", "selftest", code=1)


def test_an_impossible_year_stops_only_that_attempt(instructor):
    times = {"early": "2026-03-01-14-05-09", "never": "9999-12-31-23-59-59"}
    files = {blackboard(user, time, "selftest.ipynb"): "work" for user, time in times.items()}
    assert "the year 9999" in instructor.collect(files)
    assert list(instructor.submitted()) == ["early"]


@pytest.mark.parametrize("time", ["01/03/2026 14:05", "14:05"])
def test_the_date_in_a_timestamp_is_never_guessed(instructor, time):
    folder = instructor.folder({"jdoe/selftest.ipynb": "work", "jdoe/timestamp.txt": time})
    assert "holds no time" in instructor.collect(folder)
    assert instructor.export()["jdoe"]["status"] == "needs a person"
