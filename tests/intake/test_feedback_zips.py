"""Feedback goes back in one zip, and reaches only the student whose it is."""

import json
import re
from io import BytesIO
from zipfile import ZipFile

import nbformat
import pytest

from mha_grader._handback.feedback.upload import in_canvas, in_moodle
from mha_grader._model.record import CollectionRecord
from mha_grader._model.standing import Standing
from tests.support.lms import canvas, moodle, worksheet, write_zip
from tests.support.notebooks import solutions, solved

pytestmark = pytest.mark.slow
NB, SENT = "selftest.ipynb", ("Submitted for grading", "Sunday, 1 March 2026, 2:05 PM")
GROUPS = "name,canvas_user_id,login_id,group_name\nAda Quill,101,ada,Owls\nBo Marsh,102,bo,Owls\n"


def work(name):
    return solved("selftest", c_explain=f"Written by {name}.", d_explain="", e_cache="")


def upload(instructor, lms):
    path = instructor.home / "feedback.zip"
    instructor.said = instructor.run("feedback", "selftest", "--format", lms, "-o", path)
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def canvas_ids(name):
    """The user and the file, as Canvas reads them."""
    return tuple(int(piece) for piece in name.split("_") if re.fullmatch(r"\d+", piece))[:2]


def entries(instructor, choose):
    pages = [Standing(s, lms_user_id=known[3] or "") for s, known in instructor.students().items()]
    found = choose(pages, instructor.record(), "selftest")
    return {student: r.entry for r in found.reached for student in r.students}


def test_canvas(instructor):
    archive = write_zip(instructor.home / "own.zip", {NB: work("Di")}).read_bytes()
    files = {
        canvas("owls", 102, 9001, NB): work("the Owls"),
        canvas("fenncy", 103, 9002, "mine.ipynb", late=True): work("Cy"),
        canvas("fenncy", 103, 9003, "sketch.png", late=True): "",
        canvas("vossdi", 104, 9004, "work.zip"): archive,
        canvas("poeed", 105, 9005, "work.pdf"): "%PDF",
    }
    instructor.collect(files, GROUPS + "Cy Fenn,103,007,\nAl Away,106,al,\n")
    instructor.run("autograde", "selftest")
    instructor.mark("007")
    sent = {canvas_ids(name): content for name, content in upload(instructor, "canvas").items()}
    assert set(sent) == {(102, 9001), (103, 9002), (104, 9004)}
    assert "left out: poeed-105" in instructor.said and "No final grade yet" in instructor.said
    sent[104, 9004] = ZipFile(BytesIO(sent[104, 9004])).read("selftest-feedback.ipynb")
    texts = {}
    for (user, _), content in sent.items():
        nbformat.validate(notebook := nbformat.reads(content.decode(), as_version=4))
        assert {cell.cell_type for cell in notebook.cells} == {"markdown"}
        texts[user] = text = "\n".join(cell.source for cell in notebook.cells)
        author = {102: "the Owls", 103: "Cy", 104: "Di"}[user]
        assert re.findall(r"Written by (.*?)\.", text) == [author]
        withheld = "MARK SCHEME", "HIDDEN", "grade(", "overwrites nothing", "e.tokens * e.h_kv"
        assert not [secret for secret in withheld if secret in text]
    assert all(s in str(solutions("selftest")) for s in withheld[3:])
    assert "For Owls" in texts[102] and "not your final grade" in texts[102]
    total = instructor.export()["007"]["total"]
    assert f"Your grade is {total} of" in texts[103] and "Canvas marks this late" in texts[103]

    instructor.mark("ada")
    assert (102, 9001) not in map(canvas_ids, upload(instructor, "canvas"))
    assert "left out: ada, bo" in instructor.said
    instructor.mark("bo")
    assert (102, 9001) in map(canvas_ids, upload(instructor, "canvas"))

    assert "it is the feedback" in instructor.collect(instructor.home / "feedback.zip", code=1)
    command = "feedback", "selftest", "-o"
    assert "it was kept" in instructor.run(*command, instructor.zip({}), "--format=canvas", code=1)
    assert "ends in .zip" in instructor.run(*command, "a.csv", "--format=canvas", code=1)
    assert "add --format" in instructor.run(*command, "a.zip", code=1)
    assert "nobody's feedback" in instructor.run(*command, "a.zip", "--format=moodle", code=1)


def test_moodle(instructor):
    rows = [(11, "Ada Quill", "Owls"), (12, "Bo_7 Marsh", "Otters"), (13, "Cy Fenn", "Owls")]
    files = {moodle("Owls", 12, NB): work("Owls"), moodle("Otters", 13, NB): work("Otters")}
    instructor.collect(files, worksheet(*((n, name, *SENT, team) for n, name, team in rows)))
    instructor.run("autograde", "selftest")
    sent = upload(instructor, "moodle")
    assert "First import the grades" in instructor.said
    assert {name: re.findall(rb"Written by (\w+)", page) for name, page in sent.items()} == {
        "Ada Quill_11_assignsubmission_file_/selftest-feedback.html": [b"Owls"],
        "Bo 7 Marsh_12_assignsubmission_file_/selftest-feedback.html": [b"Otters"],
        "Cy Fenn_13_assignsubmission_file_/selftest-feedback.html": [b"Owls"],
    }


def test_canvas_is_answered_on_its_current_file_whichever_attempt_is_graded(instructor):
    first = {canvas("ada", 101, 9001, NB): "same"}
    instructor.collect(first)
    instructor.collect({canvas("ada", 101, 9007, NB, late=True): "same"})
    instructor.collect(first)
    instructor.collect({f"ada-101/{NB}": "by email", f"bo/{NB}": "by email"})
    assert entries(instructor, in_canvas) == {"ada-101": "ada101_101_9007_feedback.ipynb"}


def test_a_corrected_roster_redirects_the_feedback(instructor):
    files = {canvas("x", 101, 9001, NB): "work"}
    instructor.collect(files, "id,lms_user_id\nada,101\nbo,102\n")
    instructor.collect(instructor.folder({}), "id,lms_user_id\nada,102\nbo,101\n")
    assert entries(instructor, in_canvas) == {}
    instructor.collect(files)
    assert entries(instructor, in_canvas) == {"bo": "bo_101_9001_feedback.ipynb"}


def test_a_moodle_number_that_no_worksheet_lists_gets_nothing(instructor):
    files = {moodle("Sea Otters", 11, NB): "", moodle("Ada Quill", 12, NB): ""}
    instructor.collect(files, "id,name\nada,Ada Quill\n")
    assert entries(instructor, in_moodle) == {}
    instructor.collect(files, worksheet((12, "Ada Quill", *SENT)))
    assert list(entries(instructor, in_moodle)) == ["ada"]


def test_a_canvas_group_that_is_graded_individually_is_a_team(instructor):
    senders = {"ada": (101, 9001), "bo": (102, 9001), "cy": (103, 9002)}
    files = {canvas(name, *ids, NB): "work" for name, ids in senders.items()}
    said = instructor.collect(files, "id,lms_user_id\nada,101\nbo,102\ncy,103\n")
    assert "1 (ada & bo)" in said
    record, earlier = instructor.record(), instructor.record()
    for taken in earlier.taken.values():  # as format 2 has it
        taken.team = ""
    for stored in (record, earlier):
        pages = [Standing(name, first_name=name) for name in senders]
        reached = in_canvas(pages, stored, "selftest").reached
        assert [(r.students, r.standing.first_name) for r in reached] == [
            (["ada", "bo"], ""),
            (["cy"], "cy"),
        ]
        pages[1].penalty = 2
        found = in_canvas(pages, stored, "selftest")
        assert [r.students for r in found.reached] == [["cy"]]
        assert list(found.left_out.values()) == [["ada", "bo"]]


def test_records_of_format_1(instructor):
    def read(stored):
        path = instructor.course.root / "collected/selftest.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(stored | {"format": 1}), "utf-8")
        return [Standing("ada"), Standing("bo")], CollectionRecord.read(
            instructor.course, "selftest"
        )

    stored = {
        "taken": {
            "ada": {"system": "Canvas", "account": "101", "order": 9002},
            "bo": {"system": "Canvas", "account": "102", "order": 8000},
        },
        "last_download": [
            [canvas("ada", 101, 9001, NB), "taken", ""],
            [canvas("ada", 101, 9002, "a.pdf"), "taken", ""],
        ],
    }
    reached = in_canvas(*read(stored), "selftest").reached
    assert [canvas_ids(recipient.entry) for recipient in reached] == [(101, 9001), (102, 8000)]

    people = {"ada": ("Ada Quill", "Ada Quill", 11), "bo": ("Bo Marsh", "Otters", 12)}
    stored = {"maximum": {"moodle": 10}, "students": {}, "taken": {}, "last_download": []}
    for student, (name, sender, number) in people.items():
        stored["students"][student] = {"name": name, "identifier": f"Participant {number}"}
        stored["taken"][student] = {"system": "Moodle", "account": str(number)}
        stored["last_download"].append([moodle(sender, number, NB), "taken", ""])
    assert [r.students for r in in_moodle(*read(stored), "selftest").reached] == [["ada"]]
