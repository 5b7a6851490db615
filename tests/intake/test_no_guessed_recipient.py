"""A grade goes into an LMS only under an id, and only in a form that the LMS can take."""

from types import SimpleNamespace

import pytest

from mha_grader._handback.export import tables
from mha_grader._handback.export.grades import Grades
from mha_grader._model.outcome import Status
from mha_grader._model.record import CollectionRecord
from mha_grader._model.standing import PartScore, Standing
from tests.support.lms import blackboard, moodle

NB = "selftest.ipynb"
ENGLISH_SCALE = """\
Identifier,"Full name","Email address",Status,Grade,Scale,"Last modified (submission)",\
"Last modified (grade)"
Participant 101,"Ann Oak",ann@example.edu,"Submitted for grading",,"Fail
Pass","Tuesday, 2 December 2025, 10:37 AM",-
"""
GERMAN_SCALE = """\
ID,"Vollständiger Name",E-Mail-Adresse,Status,Bewertung,Skala,"Zuletzt geändert (Abgabe)",\
"Zuletzt geändert (Bewertung)"
Teilnehmer/in101,"Ann Oak",ann@example.edu,"Zur Bewertung abgegeben - Verlängertes Abgabeende \
bis: Mittwoch, 26. November 2025, 23:59 -  - ",,"nicht bestanden    bestanden",\
"Dienstag, 2. Dezember 2025, 10:37","Mittwoch, 3. Dezember 2025, 09:05"
"""
GERMAN_POINTS = GERMAN_SCALE.replace("Skala", "Bestwertung").replace(
    "nicht bestanden    bestanden", "20,00"
)


def graded(record, score, *students):
    """Return grades in which each (id, last name, first name, LMS id) has this score of 20."""
    parts = [PartScore(None, score)]
    standings = [
        Standing(student, first, last, "", user, Status.GRADED, parts=parts)
        for student, last, first, user in students
    ]
    return Grades(SimpleNamespace(assignment="selftest", points=20), standings, record)


def test_a_row_for_canvas_can_match_only_by_id():
    namesakes = [(f"s00{n}", "Wang", "Wei", user) for n, user in enumerate(["", "12ab", "7"])]
    table = tables.canvas(graded(CollectionRecord(), 20, *namesakes, ("wang", "", "", "")))
    assert [row[:4] for row in table.rows[2:]] == [
        ["Wang, Wei (s000)", "", "", "s000"],
        ["Wang, Wei (s001)", "", "", "s001"],
        ["Wang, Wei (s002)", "7", "", "s002"],
        ["(wang)", "", "", "wang"],
    ]
    assert "s000, s001, wang" in table.notes[0]


@pytest.mark.parametrize(
    ("sheet", "steps"), [(ENGLISH_SCALE, "Fail Pass"), (GERMAN_SCALE, "nicht bestanden bestanden")]
)
def test_a_worksheet_with_a_scale_is_read_and_the_export_names_the_scale(instructor, sheet, steps):
    files, export = {moodle("Ann Oak", 101, NB): "work"}, ("export", "selftest", "--format=moodle")
    instructor.collect(files, sheet)
    assert instructor.submitted()["ann"]["timestamp.txt"].startswith("2025-12-02 15:37")
    assert f"on a scale ({steps})" in instructor.run(*export, code=1)
    instructor.collect(files, GERMAN_POINTS)
    assert "before you upload any feedback" in instructor.run(*export)


@pytest.mark.parametrize("score", [0, 3])
def test_moodle_gets_a_date_that_it_can_read_and_its_zeros_are_named(instructor, score):
    instructor.collect(instructor.folder({}), GERMAN_POINTS)
    table = tables.moodle(graded(instructor.record(), score, ("ann", "Oak", "Ann", "")))
    assert table.rows[1][4:] == [score, 20, "2025-12-03 09:05"]
    assert any(note.endswith("missing: ann.") for note in table.notes) is (score == 0)


ROWS = "Ann,Oak,A16000001,aoak,aoak@example.edu\nBen,Elm,a16000002,belm,belm@example.edu\n"
FOLDERS = {f"A16000001/{NB}": "ann", f"A16000002/{NB}": "ben"}


@pytest.mark.parametrize(
    ("headings", "ids"),
    [
        ("SID,section_name", ["A16000001", "a16000002"]),
        ("SID,Username", ["aoak", "belm"]),
        ("Student number,id", ["aoak", "belm"]),
    ],
)
def test_any_id_on_the_roster_may_name_a_submission(instructor, headings, ids):
    roster = f"First Name,Last Name,{headings},Email\n{ROWS}"
    instructor.collect(FOLDERS, roster)
    assert instructor.work() == dict(zip(ids, ["ann", "ben"], strict=True))
    late = {blackboard("a16000001", "2026-03-01-14-00-00", NB): "ann"}
    instructor.collect(late, roster, "implement")
    assert instructor.work("implement") == {ids[0]: "ann"} and sorted(instructor.students()) == ids


def test_folders_named_by_an_unknown_column_enrol_nobody(instructor):
    roster = f"First Name,Last Name,Card,section_name,Email\n{ROWS}"
    assert "column 'Card'" in instructor.collect(FOLDERS, roster, code=1)
    assert not instructor.students() and not instructor.submitted()
