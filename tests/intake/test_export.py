"""Exported files are safe in a spreadsheet, and `nbgrader export` is right too."""

import codecs
import json

import pytest
from openpyxl import load_workbook

from tests.intake.one_question import autograde, blank, solved
from tests.support import notebooks
from tests.support.courses import hand_in, run
from tests.support.lms import canvas, moodle, worksheet

pytestmark = pytest.mark.slow

NAMES = ["=1+1", "+1", "-1", "@A1", "a;=1", 'Peña, "Jr."', "李"]


def enrol(instructor):
    with instructor.course.gradebook() as gradebook:
        for number, name in enumerate(NAMES):
            gradebook.add_student(f"00{number}", last_name=name)


def test_names_survive_and_none_is_a_formula(instructor):
    enrol(instructor)
    shown = ["'=1+1", "'+1", "'-1", "'@A1", "a;'=1", 'Peña, "Jr."', "李"]
    assert [row["last_name"] for row in instructor.export().values()] == shown
    assert (instructor.home / "export.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"student_id")


def test_a_workbook_keeps_text_as_text(instructor):
    enrol(instructor)
    instructor.run("export", "selftest", "-o", "grades.xlsx")
    rows = list(load_workbook("grades.xlsx").active.iter_rows(min_row=2, max_col=2))
    assert [(a.value, b.value) for a, b in rows] == [(f"00{n}", s) for n, s in enumerate(NAMES)]
    assert {cell.data_type for row in rows for cell in row} == {"s"}


def test_a_student_whom_the_lms_could_not_match_is_left_out_and_named(instructor):
    files = {moodle("Jane Doe", 5501, "a.ipynb"): ""}
    instructor.collect(files, "name\nJane Doe\nAl Away\n")
    instructor.collect(files, worksheet((5501, "Jane Doe", "Submitted", "-")))
    assert list(instructor.export("moodle", "Identifier")) == ["Participant 5501"]
    assert "left out: al-away" in instructor.said
    assert "Canvas gradebook" in instructor.run("export", "selftest", "--format", "canvas", code=1)


def test_a_roster_alone_links_students_from_the_exchange(instructor):
    hand_in(instructor.course, "jdoe", notebooks.blank("selftest"), "selftest")
    roster = 'Student,ID,SIS Login ID,Section\n"Doe, Jane",1234,jdoe,A\n'
    instructor.collect(instructor.folder({}), roster)
    row = instructor.export()["jdoe"]
    assert (row["lms_user_id"], row["login"]) == ("1234", "jdoe")
    assert list(instructor.students()) == ["jdoe"]


def test_refusals(instructor):
    assert "no students" in instructor.run("export", "selftest", code=1)
    instructor.collect({canvas("ann", 1, 1, "a.ipynb"): ""})
    assert "left alone" in instructor.run("export", "selftest", "-o", "gradebook.db", code=1)
    assert ".csv" in instructor.run("export", "selftest", "--format=canvas", "-o", "a.xlsx", code=1)
    assert "selftest-grades.csv" in instructor.run("export", "selftest")


def test_nbgrader_export(instructor):
    course = instructor.course
    for student, notebook in {"ann": solved, "bob": blank, "cy": solved}.items():
        hand_in(course, student, notebook())
    hand_in(course, "di", [("implement.pdf", b"%PDF")])
    autograde(instructor)
    hand_in(course, "cy", blank())
    with course.gradebook() as gradebook:
        gradebook.add_student("ed", last_name="Poe, Jr.")
        gradebook.add_assignment("essay")
        gradebook.add_notebook("one", "essay")
        gradebook.add_grade_cell("q", "one", "essay", max_score=5, cell_type="markdown")
        for student in ("ann", "bob"):
            gradebook.add_submission("essay", student)
    with course.gradebook() as gradebook:
        mark = gradebook.find_grade("q", "one", "essay", "ann")
        mark.manual_score, mark.needs_manual_grade = 4, False
        gradebook.db.commit()

    run("nbgrader", "export", cwd=course.root)
    rows = {
        (r["assignment"], r["student_id"]): r for r in instructor.read(course.root / "grades.csv")
    }
    found = {key: (row["status"], row["score"]) for key, row in rows.items()}
    assert found.items() >= {
        (("implement", "ann"), ("graded", "20")),
        (("implement", "bob"), ("graded", "0")),
        (("implement", "cy"), ("not graded", "")),
        (("implement", "di"), ("unreadable", "")),
        (("implement", "ed"), ("absent", "")),
        (("essay", "ann"), ("graded", "4")),
        (("essay", "bob"), ("unmarked", "")),
        (("essay", "cy"), ("absent", "")),
    }
    assert rows["essay", "ed"]["last_name"] == "Poe, Jr."
    assert ",".join(rows["essay", "ed"]).startswith(
        "assignment,duedate,timestamp,student_id,last_name,first_name,email,raw_score,"
        "late_submission_penalty,score,max_score"
    )

    options = "--to=some.csv", "--assignment=implement", "--student=ann", "--student=ed"
    run("nbgrader", "export", *options, cwd=course.root)
    assert instructor.read(course.root / "some.csv") == [
        rows["implement", s] for s in ("ann", "ed")
    ]


GRADEBOOK = """\
Student,ID,SIS Login ID,Section,Quiz (70),Quiz (71),Homework 3: attention (77)
    Points Possible,,,,5.00,5.00,100.00
"Quill, Ada",101,ada,A,EX,,
"Marsh, Bo",102,bo,A,,,EX
"Fenn, Cy",103,cy,A,,,31.00
"""


def test_canvass_column_is_named_scaled_and_keeps_what_has_no_grade(instructor):
    files = {
        canvas("quillada", 101, 9001, "implement-1.ipynb"): solved(),
        canvas("quillada", 101, 9002, "implement.ipynb"): blank(),
        canvas("marshbo", 102, 9003, "implement.ipynb"): blank(),
    }
    assert "--column" in instructor.collect(files, GRADEBOOK, "implement")
    autograde(instructor)
    export = "export", "implement", "--format", "canvas"
    assert "'Homework 3: attention (77)'" in instructor.run(*export, code=1)
    assert "several columns" in instructor.run(*export, "--column", "quiz", code=1)
    assert "no column titled" in instructor.run(*export, "--column", "Homework 4", code=1)
    assert "--format canvas" in instructor.run("export", "implement", "--column", "Quiz", code=1)
    instructor.run(*export, "--column", "homework 3: attention")

    instructor.collect(files, GRADEBOOK.replace("Homework 3: attention", "HW3"), "implement")
    rows = instructor.export("canvas", "ID", "implement")
    assert {user: row["HW3 (77)"] for user, row in rows.items()} == {"": "100", "101": "100"}
    assert "excused: bo" in instructor.said and "absent: cy" in instructor.said
    row = instructor.export(assignment="implement")["bo"]
    assert (row["status"], row["total"]) == ("excused", "")

    lifted = GRADEBOOK.replace(",,,EX", ",,,")
    instructor.collect(files, lifted, "implement")
    assert instructor.export(assignment="implement")["bo"]["total"] == "0"


def test_a_record_of_format_1_opens_whole_and_is_written_as_format_3(instructor):
    taken = {"system": "Canvas", "account": "1", "order": 9, "time": "", "late": True}
    stored = {
        "students": {"ann": {"name": "Ann Lee", "login": "al", "identifier": "", "graded": ""}},
        "taken": {"ann": taken | {"saved": "", "digest": "d", "earlier": ["e"]}},
        "not_understood": [{"file": "a", "reason": "b", "download": "c", "students": ["ann"]}],
        "canvas_column": "Self test (77)",
        "maximum": {"canvas": 10.0},
    }
    path = instructor.course.root / "collected/selftest.json"
    path.parent.mkdir()
    path.write_text(json.dumps(stored | {"format": 1, "last_download": []}), "utf-8")
    instructor.record().write(instructor.course, "selftest")
    written = json.loads(path.read_bytes())
    assert written["format"] == 3
    for key in ("students", "taken"):
        assert stored.pop(key)["ann"].items() <= written[key]["ann"].items()
    assert stored.items() <= written.items()
