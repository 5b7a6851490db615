"""A planned course from its first week to the next year, and as a guest in another course."""

import csv
import json
import shutil
import tarfile
import zipfile
from dataclasses import replace

import nbformat
import pytest
from nbformat import v4

from mha_grader._bundle.outdated import RELEASED_CELLS, out_of_date
from mha_grader._model.course import Course
from mha_grader._model.gradebook import prepare
from mha_grader._model.master import Master
from mha_grader._model.outcome import Status, folder_digest
from mha_grader._model.rubric import RubricItem, follow_master, stored_rubrics
from mha_grader._release.personal_master import personal_master
from mha_grader._secret import course_secret
from tests.support.courses import class_by_id, hand_in
from tests.support.lms import canvas, write_zip
from tests.support.marking import mark, part_of
from tests.support.notebooks import answer_cells, master, solutions, solved
from tests.support.paths import REPOSITORY

RELEASES = REPOSITORY / "tests" / "promises" / "released"
ROSTER = """\
Student,ID,SIS User ID,SIS Login ID,Section,Week 5 (77)
    Points Possible,,,,,50
"Quill, Bo",101,s1,bo,A,
"Reed, Cy",102,s2,cy,A,
"""


@pytest.mark.slow
def test_a_week_goes_from_init_to_one_canvas_grade_with_no_edit_but_the_plans(teacher, tmp_path):
    plan = (teacher.root / "course.toml").read_text(encoding="utf-8")
    plan = plan.replace("# timezone", "timezone").replace("# due", "due")
    plan = plan.replace("leave_out = []", 'leave_out = ["gqa", "to_torch"]', 1)
    teacher.plan(plan.replace("leave_out = []", 'leave_out = ["c_explain", "d_explain"]', 1))
    assert "Warning" not in teacher.run("bundle", "week.zip")
    (tmp_path / "roster.csv").write_text(ROSTER)

    with zipfile.ZipFile(teacher.root / "week.zip") as bundle:
        names = [n.rpartition("/")[2] for n in bundle.namelist() if n.endswith(".ipynb")]
        assert [name[:2] for name in sorted(names)[:7]] == [f"0{n}" for n in range(7)]
        assert sorted(names)[7:] == ["implement.ipynb", "in_20_minutes.ipynb", "selftest.ipynb"]
        for name, skipped in ("implement", "mha"), ("selftest", "e_cache"):
            given, handed_in = bundle.read(f"mha-course/lessons/{name}.ipynb").decode(), {}
            for student, number, blank in ("quillbo", 101, ""), ("reedcy", 102, skipped):
                notebook = nbformat.reads(given, 4)
                for answer, cell in answer_cells(notebook).items():
                    cell.source = cell.source if answer == blank else solutions(name)[answer]
                handed_in[canvas(student, number, 1, f"{name}.ipynb")] = notebook
            download = write_zip(tmp_path / f"{name}.zip", handed_in)
            teacher.run("collect", name, download, "--roster", tmp_path / "roster.csv")
            teacher.run("autograde", name, "--jobs", 1, "--skip-verify")  # the bundle verified it

    options = "--format", "canvas", "--column", "Week 5", "-o", "grades.csv"
    teacher.run("export", "implement", "selftest", *options)
    with (teacher.root / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        grades = {row["ID"]: float(row["Week 5 (77)"]) for row in csv.DictReader(file) if row["ID"]}
    assert grades == {"101": 14 + 36, "102": 50 - 4 - 2}


def test_leaving_a_question_out_after_marking_loses_and_hides_nothing(teacher):
    def graded(*leave_out):
        teacher.plan(f"assignments.selftest.leave_out = {['a', 'b', 'e', *leave_out]}")
        assert class_by_id(teacher.course, "selftest")["bo"].status is Status.UNGRADED
        said = teacher.run("autograde", "selftest", "--jobs", 1, "--skip-verify")
        assert "or in course.toml" in " ".join(said.split())
        return class_by_id(teacher.course, "selftest")["bo"]

    hand_in(teacher.course, "bo", solved("selftest"), "selftest")
    graded()
    mark(teacher.course, "bo", "c_explain", 1)
    mark(teacher.course, "bo", "d_explain", 1.5, comment="Nearly.")
    # The written answer to (d) now follows that to (c), and must not be taken for more of it.
    without = graded("d")
    assert (without.status, without.total) == (Status.GRADED, 8 + 1)
    again = graded()
    assert (again.total, part_of(again, "d_explain").comment) == (8 + 1 + 5 + 1.5, "Nearly.")


def add_stock_assignment(course):
    course.folder("source", "essay").mkdir()
    notebook = v4.new_notebook(cells=[v4.new_markdown_cell("# Next month's exam")])
    nbformat.write(notebook, course.folder("source", "essay") / "part1.ipynb")


@pytest.mark.parametrize(
    ("command", "theirs"),
    [
        ("autograde", "`nbgrader autograde essay`"),
        ("export", "`nbgrader export --assignment essay`"),
        ("feedback", "`nbgrader generate_feedback essay`"),
        ("report", "Formgrader"),
        ("mark", "Formgrader"),
        ("verify", "`nbgrader validate"),
    ],
)
def test_for_another_assignment_we_name_nbgraders_command(teacher, command, theirs):
    add_stock_assignment(teacher.course)
    assert theirs in teacher.run(command, "essay", code=1)


def test_add_puts_an_assignment_into_the_plan(teacher):
    teacher.run("add", "investigate")
    assert teacher.course.planned_assignments() == ["implement", "selftest", "investigate"]


def test_next_years_course_has_the_teaching_and_nothing_of_the_class(teacher, tmp_path):
    old = teacher.root
    teacher.plan('timezone = "UTC"\n[assignments.selftest]\ndue = 2027-03-01 17:00:00\n')
    teacher.configure(f"c.CourseDirectory.root = {str(old)!r}", "c.Limits.cell_seconds = 7")
    path = teacher.course.notebook("source", "selftest")
    nbformat.write(personal_master(master("selftest"), course_secret(old)), path)
    add_stock_assignment(teacher.course)
    hand_in(teacher.course, "bo", solved("selftest"), "selftest")
    with teacher.course.gradebook() as gradebook:
        gradebook.add_student("bo")
        prepare(gradebook)
        follow_master(gradebook, Master(path))
        rubrics = stored_rubrics(gradebook, "selftest")
        kept, *_ = rubrics["c_explain"].items
        items = replace(kept, text="Names the rank"), RubricItem(9, -0.5, "Confuses d and d_h")
        replace(rubrics["c_explain"], items=items, last_id=9).save(
            gradebook, "selftest", "c_explain"
        )
        gradebook.db.commit()
    # Opening the gradebook as usual would now write this date into it.
    teacher.plan(teacher.course.plan.text.replace("03-01", "03-02"))
    (old / "lessons").mkdir()
    nbformat.write(v4.new_notebook(), old / "lessons" / "10_mine.ipynb")
    before = folder_digest(old)

    said = teacher.run("init", "../next", "--from", ".")
    assert "nbgrader generate_assignment essay" in said
    assert "edited on the marking page: c_explain of selftest." in said
    new = Course.open(tmp_path / "next")
    assert folder_digest(old) == before
    assert (new.root.name, new.config.Limits.cell_seconds) == ("next", 7)
    assert (new.planned_assignments(), new.plan.timezone) == (["selftest"], "UTC")
    assert (new.root / "lessons" / "10_mine.ipynb").is_file()
    assert not (new.root / "submitted").exists()
    with new.gradebook() as gradebook:
        assert (gradebook.students, gradebook.find_assignment("selftest").duedate) == ([], None)
        follow_master(gradebook, Master(new.notebook("source", "selftest")))  # as autograde does
        now = stored_rubrics(gradebook, "selftest")
        assert (now["c_explain"].items, now["d_explain"]) == (items, rubrics["d_explain"])
    assert course_secret(new.root) != course_secret(old)
    seed = Master(new.notebook("source", "selftest")).session.course
    assert seed not in ("", Master(path).session.course)
    assert seed in new.notebook("release", "selftest").read_text(encoding="utf-8")


def test_next_years_course_needs_no_gradebook_in_the_old_one(teacher):
    shutil.rmtree(teacher.root / "source")
    teacher.plan("lessons = [1]")
    gradebook = teacher.root / "gradebook.db"
    gradebook.write_text("not a database")
    assert "No edits of the rubrics" in teacher.run("init", "../one", "--from", ".")
    gradebook.unlink()
    assert "rubrics" not in teacher.run("init", "../two", "--from", ".")
    assert not gradebook.exists()


def test_a_copy_from_an_earlier_version_is_named_and_an_edited_one_is_not(teacher):
    path = teacher.course.notebook("source", "implement")
    path.write_bytes(path.read_bytes().replace(b"## 1. Softmax", b"## 1. My softmax"))
    assert out_of_date(teacher.course) == []
    assert "-## 1. My softmax (2 points)\n+## 1. Softmax" in teacher.run("diff", "implement")

    with tarfile.open(RELEASES / "1.1.0" / "course.tar.xz") as stored:
        (name,) = (n for n in stored.getnames() if n.endswith("source/selftest/selftest.ipynb"))
        earlier = stored.extractfile(name).read()
    teacher.course.notebook("source", "selftest").write_bytes(earlier)
    assert "earlier version: source/selftest/selftest.ipynb. " in teacher.run("diff")
    assert teacher.course.notebook("source", "selftest").read_bytes() == earlier


def test_every_release_has_its_cells_recorded():
    recorded = json.loads(RELEASED_CELLS.read_bytes())
    assert {path.name for path in RELEASES.iterdir()} <= set(recorded), "scripts/record_cells.py"
