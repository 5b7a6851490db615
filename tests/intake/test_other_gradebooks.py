"""Blackboard's and Brightspace's gradebooks come in as rosters, and go back with grades."""

import stat
from dataclasses import replace

import pytest

from mha_core import InputError
from mha_grader._handback.export import tables
from mha_grader._handback.export.grades import Grades
from mha_grader._handback.export.tables import points_in
from mha_grader._model.outcome import Status
from mha_grader._model.standing import Standing
from tests.intake.one_question import autograde, solved
from tests.support.lms import blackboard, brightspace

pytestmark = pytest.mark.slow
NB, HEADING = "implement.ipynb", "Homework 3 [Total Pts: 50 Score] |4711"
BLACKBOARD = f"""\
"Last Name","First Name","Username","Student ID","Availability",\
"Total [Total Pts: up to 60 Score] |1","{HEADING}","Quiz [Total Pts: 10 Letter] |4712"
"Quill","Ada","aquill","007","Yes","","Needs Grading",""
"Marsh","Bo","bmarsh","008","Yes","","12.00",""
"Teacher_PreviewUser","Tu","tu_previewuser","","Yes","","",""
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,Email,\
Implement Points Grade <Numeric MaxPoints:7.5 Weight:10>,Implement Scheme Symbol,\
Quiz Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator
#007,#aquill,Quill,Ada,a@example.edu,,,,#
#008,#bmarsh,Marsh,Bo,b@example.edu,3,,,#
"""


def exported(instructor, lms, *options):
    path = instructor.home / "export.csv"
    instructor.said = instructor.run("export", "implement", "--format", lms, "-o", path, *options)
    return path.read_text("utf-8-sig").splitlines()


def test_blackboard(instructor):
    files = {blackboard("aquill", "2026-03-01-14-05-09", NB): solved()}
    instructor.collect(files, assignment="implement")
    autograde(instructor)
    assert exported(instructor, "blackboard")[0] == '"Username","implement"'
    assert "new column of text" in instructor.said
    pasted = "Old [Total Pts: 8 Score] |99"
    assert exported(instructor, "blackboard", "--column", pasted)[1] == '"aquill","8"'

    said = instructor.collect(files, BLACKBOARD, "implement")
    assert "Blackboard gradebook: 2" in said and "--column" in said
    export = "export", "implement", "--format=blackboard"
    refusal = instructor.run(*export, code=1)
    assert HEADING in refusal and "up to" not in refusal
    assert "primary display" in instructor.run(*export, "--column", "quiz", code=1)
    rows = exported(instructor, "blackboard", "--column", "homework 3")
    assert rows == [f'"Username","{HEADING}"', '"aquill","50"']
    assert "absent: bmarsh" in instructor.said

    instructor.collect(
        files, BLACKBOARD.replace("Homework 3", "HW").replace("50", "40"), "implement"
    )
    rows = exported(instructor, "blackboard")
    assert rows == ['"Username","HW [Total Pts: 40 Score] |4711"', '"aquill","40"']


def test_brightspace(instructor):
    senders = {4101: "Ada Quill", 4103: "Cy Stray"}
    files = {
        brightspace(user, name, "Mar 1, 2026 205 PM", NB): solved()
        for user, name in senders.items()
    }
    instructor.collect(files, assignment="implement")
    autograde(instructor)
    refusal = instructor.run("export", "implement", "--format=brightspace", code=1)
    assert "Brightspace gradebook" in refusal

    instructor.collect(files, BRIGHTSPACE, "implement")
    assert exported(instructor, "brightspace") == [
        "OrgDefinedId,Username,Implement Points Grade,End-of-Line Indicator",
        "007,aquill,7.5,#",
    ]
    assert "left out: cy-stray-4103" in instructor.said
    assert exported(instructor, "brightspace", "--column", "quiz")[1] == "007,aquill,10,#"


def test_a_student_number_is_never_sent_as_a_username(instructor):
    rows = (line.split(",") for line in BRIGHTSPACE.splitlines())
    roster = "\n".join(",".join([row[0], *row[2:]]) for row in rows)
    instructor.collect(instructor.folder({}), roster, "implement")
    grades = Grades.of(instructor.course, "implement")
    ada = grades.standings[0]
    ada.status, ada.parts = Status.GRADED, [replace(s, score=s.part.points) for s in ada.parts]
    assert tables.brightspace(grades).rows == [
        ["OrgDefinedId", "Implement Points Grade", "End-of-Line Indicator"],
        ["007", 7.5, "#"],
    ]


def test_a_brightspace_gradebook_needs_names(instructor):
    said = instructor.collect(instructor.folder({}), "Username,End-of-Line Indicator\n#ada,#\n")
    assert "Last Name and First Name" in said


def test_the_points_in_a_heading():
    assert points_in("blackboard", "A [x] [Totaal aantal punten: 12,5 Score] |_47_1") == 12.5
    assert points_in("brightspace", "A Points Grade <Numeric MaxPoints:1000 Weight:5>") == 1000
    assert points_in("brightspace", "A Points Grade <Numeric Max Points: 7.5>") == 7.5
    assert points_in("brightspace", "A") == 0
    with pytest.raises(InputError, match="thousands"):
        points_in("blackboard", "A [Total Pts: 1,000 Score] |47")


def test_the_notes_carry_remarks():
    standing = Standing("ada", repairs=["Repaired."], remarks=["Rescaled."])
    assert Grades.notes(standing) == "Repaired. Rescaled."


def test_an_export_is_open_to_the_group_of_a_shared_course(instructor):
    instructor.configure("c.CourseDirectory.groupshared = True")
    instructor.collect({"ada/selftest.ipynb": "", "bo/selftest.ipynb": ""})
    instructor.export()
    assert (instructor.home / "export.csv").stat().st_mode & stat.S_IWGRP
