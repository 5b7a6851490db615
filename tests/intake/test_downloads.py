"""Each system's file names, and what becomes of every file."""

import io
import tarfile
from datetime import datetime

import pytest

from mha_grader._model.outcome import PLACEHOLDER_FILE
from mha_grader._model.times import read_time
from tests.support.courses import run
from tests.support.lms import blackboard, brightspace, canvas, moodle, write_zip

NB = "selftest.ipynb"


def zipped(files):
    return write_zip(io.BytesIO(), files).getvalue()


def test_canvas(instructor):
    files = {
        canvas("doejane", 1234, 98, NB): "first",
        canvas("doejane", 1234, 100, "selftest-1.ipynb", late=True): "second",
        canvas("de_la_peñajosé", 7, 50, "2026_03_selftest.ipynb"): "josé",
        canvas("de_la_peñajosé", 7, 51, "figure-1.png"): "1",
        canvas("de_la_peñajosé", 7, 52, "figure-2.png"): "2",
        canvas("roeray", 8, 60, NB): "first",
        canvas("roeray", 8, 61, "selftest-2.ipynb"): "second",
        "poepat_9_text.html": "See my email",
        "__MACOSX/._doejane_1234_98_selftest.ipynb": "",
        "stray.ipynb": "whose?",
    }
    said = instructor.collect(files)
    assert instructor.submitted() == {
        "doejane-1234": {"selftest-1.ipynb": "second"},
        "de-la-penajose-7": {
            "2026_03_selftest.ipynb": "josé",
            "figure-1.png": "1",
            "figure-2.png": "2",
        },
        "roeray-8": {NB: "first", "selftest-2.ipynb": "second"},
        "poepat-9": {"text.html": "See my email", PLACEHOLDER_FILE: ""},
    }
    fates = ["superseded", *["taken"] * 7, "ignored"]
    assert instructor.fates() == dict(zip(files, [*fates, "not understood"], strict=True))
    record = instructor.record()
    assert [s for s in record.taken if record.late_mark(s)] == ["doejane-1234"]
    assert "Canvas download" in said and "stray.ipynb" in said


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle(instructor, joint):
    instructor.collect(
        {
            "Course-Self test-1/" + moodle("Jane Doe", 5501, NB, joint): "jane",
            "Course-Self test-1/" + moodle("李 明", 5502, "my_1_2_copy.ipynb", joint): "ming",
        }
    )
    assert instructor.submitted() == {
        "jane-doe": {NB: "jane"},
        "李-明": {"my_1_2_copy.ipynb": "ming"},
    }


@pytest.mark.parametrize("receipts", [True, False])
def test_blackboard(instructor, receipts):
    title = "Week_3 self_test"
    files = {
        blackboard("j_doe", "2026-03-01-09-05-09", NB, title): "first",
        blackboard("j_doe", "2026-03-01-09-05-09", "notes.txt", title): "only with the first",
        blackboard("j_doe", "2026-03-01-14-05-09", NB, title): "second",
        blackboard("007", "2026-07-01-14-00-00", "timestamp.txt", title): "1999-01-01",
        blackboard("007", "2026-07-01-14-00-00", NB, title): "bond",
    }
    if receipts:
        files[blackboard("j_doe", "2026-03-01-14-05-09", None, title)] = "Name: Jo Doe (j_doe)\r\n"
    instructor.collect(files)
    assert instructor.submitted() == {
        "j_doe": {NB: "second", "timestamp.txt": "2026-03-01 19:05:09.000000 UTC"},
        "007": {NB: "bond", "timestamp.txt": "2026-07-01 18:00:00.000000 UTC"},  # summer time
    }
    assert instructor.students()["j_doe"][:2] == (("Jo", "Doe") if receipts else (None, None))
    assert set(instructor.fates()) == set(files)


@pytest.mark.parametrize("joint", ["/", " - "])
def test_brightspace(instructor, joint):
    said = instructor.collect(
        {
            brightspace(1, "Ann - Marie Doe", "Sep 20, 2026 110 PM", NB, joint): "first",
            brightspace(1, "Ann - Marie Doe", "Sep 20, 2026 1005 PM", "a - b.ipynb", joint): "last",
            brightspace(2, "Ray Roe", "Sep 1, 2026 900 AM", NB, joint): "perhaps not the last",
            brightspace(2, "Ray Roe", "03-09-2026 900 AM", NB, joint): "March or September",
            "index.html": "",
        }
    )
    assert instructor.submitted() == {
        "ann-marie-doe-1": {
            "a - b.ipynb": "last",
            "timestamp.txt": "2026-09-21 02:05:00.000000 UTC",
        }
    }
    assert instructor.fates()["index.html"] == "ignored"
    assert "day or the month first" in said
    assert instructor.export()["ray-roe-2"]["status"] == "needs a person"


@pytest.mark.parametrize(
    ("text", "hour", "minute"),
    [
        ("Sep 20, 2026 110 PM", 13, 10),
        ("Sep 20, 2026 1110 PM", 23, 10),
        ("Sep 20, 2026 1205 AM", 0, 5),
        ("Sept 20, 2026 1205\u202fp.m.", 12, 5),
        ("20 September, 2026 1_10 PM", 13, 10),
        ("20 Sep 2026 1310", 13, 10),
        ("20 Sep 2026 905", 9, 5),
        ("20-09-2026 110 PM", 13, 10),
        ("2026-09-20 13:10:00", 13, 10),
        ("Sunday, 20 September 2026, 1:10 PM", 13, 10),
    ],
)
def test_times(text, hour, minute):
    assert read_time(text) == datetime(2026, 9, 20, hour, minute)


@pytest.mark.parametrize("text", ["Sep 20, 2026", "1/2/2026 1:10", "Sep 20 1:10 PM", "soon"])
def test_a_time_is_never_completed_by_guessing(text):
    with pytest.raises(ValueError, match=text):
        read_time(text)


def test_folder(instructor):
    files = {
        f"ann/{NB}": "ann",
        "ann/.ipynb_checkpoints/selftest-checkpoint.ipynb": "",
        f"bob/selftest/{NB}": "bob",
        "bob/selftest/timestamp.txt": "2026-03-01 14:00:00 UTC",
        "bob/implement/implement.ipynb": "",
        "cy.ipynb": "cy",
        "selftest_di (1).ipynb": "di",
        "Ed Poe.pdf": "ed",
        NB: "whose?",
        "notes.txt": "",
    }
    folder = instructor.folder(files)
    instructor.collect(folder)
    assert instructor.submitted() == {
        "ann": {NB: "ann"},
        "bob": {NB: "bob", "timestamp.txt": "2026-03-01 14:00:00.000000 UTC"},
        "cy": {"cy.ipynb": "cy"},
        "di": {"selftest_di (1).ipynb": "di"},
        "Ed-Poe": {"Ed Poe.pdf": "ed", PLACEHOLDER_FILE: ""},
    }
    assert {item.file for item in instructor.record().not_understood} == {NB, "notes.txt"}
    assert set(instructor.fates()) == set(files)
    assert {name: (folder / name).read_text("utf-8") for name in files} == files


@pytest.mark.parametrize(
    ("names", "students"),
    [
        ([f"class/ann/{NB}", f"class/bob/{NB}"], {"ann", "bob"}),
        (["class/ann.ipynb", "class/bob.ipynb"], {"ann", "bob"}),
        ([f"ann/{NB}", "ann/scratch.ipynb"], {"ann"}),
        ([moodle("Ann Doe", 1, NB)], {"ann-doe"}),
    ],
)
def test_a_folder_round_the_class_is_not_a_student(instructor, names, students):
    instructor.collect(dict.fromkeys(names, "work"))
    assert set(instructor.submitted()) == students


def test_a_students_own_zip(instructor):
    instructor.configure("c.Collect.attempt_mb = 2")
    own = {
        f"work/{NB}": "ann",
        "work/data/x.txt": "x",
        "work/timestamp.txt": "1999",
        "__MACOSX/a": "",
    }
    said = instructor.collect(
        {
            canvas("ann", 1, 1, "work.zip"): zipped(own),
            canvas("bob", 2, 2, "work.zip"): zipped({"../../out.txt": "", NB: "bob"}),
            canvas("cy", 3, 3, "work.zip"): zipped({NB: bytes(3 * 2**20)}),
            canvas("di", 4, 4, "work.zip"): "not a zip",
        }
    )
    submitted = instructor.submitted()
    assert submitted.pop("ann-1") == {NB: "ann", "data/x.txt": "x"}
    assert [sorted(files) for files in submitted.values()] == [[PLACEHOLDER_FILE, "work.zip"]] * 3
    assert said.count("taken but not unpacked") == 3


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(saved := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content or b"")
            if content is None:
                member.type, member.linkname = tarfile.SYMTYPE, "elsewhere"
            archive.addfile(member, io.BytesIO(content or b""))
    return saved.getvalue()


def test_a_students_tar_file_is_unpacked_or_named(instructor):
    instructor.configure("c.Collect.attempt_mb = 2")
    own = {f"./work/{NB}": b"work", "./work/link": None, "./work/._a": b""}
    said = instructor.collect(
        {
            canvas("ann", 1, 1, "work.tar.gz"): tarred(own),
            canvas("bob", 2, 2, "work.tar"): tarred(own, "w"),
            canvas("cy", 3, 3, "work.tgz"): tarred({"../out.txt": b"", NB: b"cy"}),
            canvas("di", 4, 4, "work.tgz"): tarred({NB: bytes(3 * 2**20)}),
            canvas("ed", 5, 5, "work.tgz"): tarred(own)[:-20],
            canvas("flo", 6, 6, "work.7z"): "7z",
        }
    )
    submitted = instructor.submitted()
    assert submitted["ann-1"] == submitted["bob-2"] == {NB: "work"}
    assert said.count("taken but not unpacked") == 4
    instructor.collect(instructor.folder({"gus.tar.gz": tarred(own)}))
    assert instructor.submitted()["gus"] == {NB: "work"}


def test_names_that_a_file_system_would_refuse_or_confuse(instructor):
    names = ["a.ipynb", "A.ipynb", "what?.ipynb", "con.txt", "b", "b/c", "x" * 300 + ".ipynb"]
    instructor.collect({moodle("Ann Doe", 1, name): name for name in names})
    files = instructor.submitted()["ann-doe"]
    assert sorted(files.values()) == sorted(names)
    assert len({name.casefold() for name in files}) == len(names)
    assert {"what_.ipynb", "_con.txt"} < set(files)


def test_any_name_under_a_legacy_locale(instructor):
    download = instructor.zip({moodle("李 明", 1, "résumé.ipynb"): "ming"})
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run("mha-grade", "collect", "selftest", download, cwd=instructor.course.root, env=locale)
    assert [list(files.values()) for files in instructor.submitted().values()] == [["ming"]]
    assert [row["last_name"] for row in instructor.export().values()] == ["明"]
