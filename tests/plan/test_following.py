"""What a class gets follows the plan: the notebooks, their links and their stated points."""

import nbformat
import pytest
from nbformat import v4
from nbgrader.apps import NbGraderAPI

from mha_core._interface.checks import Session
from mha_core.checks._engine import visible
from mha_core.checks._engine.visible import check_outcome
from mha_grader._bundle import site_files
from mha_grader._bundle.handout import (
    CourseFiles,
    attachments,
    built_in_exercises,
    gate_of,
    lessons,
)
from mha_grader._bundle.proofreading import dead_links_in
from mha_grader._files import ASSIGNMENTS
from mha_grader._handback.feedback.notebook import FeedbackNotebooks
from mha_grader._handback.feedback.page import FeedbackPages
from mha_grader._handback.gradescope import held_back_results, shown_results
from mha_grader._handback.report.class_report import report_page
from mha_grader._model.master import Master
from mha_grader._model.outcome import Outcome
from mha_grader._model.record import CollectionRecord
from mha_grader._model.standing import standings
from mha_grader._platforms.gradescope.packing import _require_same, pack
from mha_grader._platforms.hub.configuring import _lessons
from mha_grader._release.personal_master import personal_master
from mha_grader._release.plan import Plan, PlannedAssignment
from mha_grader._release.questions import follow_plan, misstated_points
from mha_grader._release.references import Omissions
from tests.exercises.running import workspace_of
from tests.support.courses import cell_of, hand_in
from tests.support.marking import editing_master, generate, set_points
from tests.support.notebooks import master, solved

CUT = """\
title = "Heads & *tails*"
teacher = "Ada Quill"
timezone = "Europe/London"
lessons = [1, 2, 4]
[assignments.selftest]
leave_out = ["c", "e"]
due = 2027-03-01 17:00:00
"""


def text(notebook):
    if isinstance(notebook, bytes):
        notebook = nbformat.reads(notebook.decode(), 4)
    return "\n".join(cell.source for cell in notebook.cells)


def cut(notebook, assignment, *leave_out):
    planned = dict.fromkeys(ASSIGNMENTS, PlannedAssignment())
    plan = Plan(assignments=planned | {assignment: PlannedAssignment(leave_out)})
    return follow_plan(notebook, assignment, plan)


def test_the_whole_course_has_no_dead_link_and_states_its_points_rightly():
    assert list(dead_links_in(lessons() | built_in_exercises())) == []
    for name in ASSIGNMENTS:
        assert list(misstated_points(master(name))) == []


def test_a_cut_course_holds_and_says_only_what_the_plan_names(teacher):
    teacher.plan(CUT)
    files = CourseFiles(teacher.course, gate_of(teacher.course)).files
    assert sorted(name[:2] for name in files) == ["00", "01", "02", "04", "se"]
    assert list(dead_links_in(files)) == []

    start, selftest = text(files["00_start.ipynb"]), text(files["selftest.ipynb"])
    assert start.startswith("# Heads \\& \\*tails\\*\n")
    assert "| (c) and (e) | 22 | Monday 1 March 2027, 17:00 (Europe/London) |" in start
    assert "not in this course" not in start
    assert "afternoon" not in start
    assert "Three questions, (a), (b) and (d), for 22 points. Allow about 70 minutes" in selftest
    assert "**Set by** Ada Quill. **Due** Monday 1 March 2027, 17:00" in selftest
    assert "## (c)" not in selftest
    assert "**Next.** [4. " in text(files["02_many_heads.ipynb"])
    last = text(files["04_one_big_head.ipynb"])
    assert "That completes the lessons" in last
    assert "selftest.ipynb" not in last  # it sets only (c)


def test_the_site_the_hub_and_gradescope_follow_the_plan_too(teacher, monkeypatch):
    teacher.plan(CUT)
    monkeypatch.chdir(teacher.root)
    course, (files, name) = teacher.course, site_files()
    assert (len(files), name, "lecture.ipynb" in files) == (6, "Ada Quill", True)
    on_the_hub = _lessons(course)
    assert len(on_the_hub) == 4
    assert b"(selftest/selftest.ipynb)" in on_the_hub["00_start.ipynb"]
    ours = Master(course.notebook("source", "selftest"), course.config)
    assert ours.points == 22
    _require_same(ours, pack(course, ours, verified=True))


@pytest.mark.parametrize(
    ("given", "fitted"),
    [
        ("As [lesson 7](07_a.ipynb) shows.", "As lesson 7 (not in this course) shows."),
        ("It works. [Lesson 7](07_a.ipynb) says how.", "It works."),
        ("**Practise.** Step 2 of [it](investigate.ipynb). Then step 3.", ""),
        ("**Practise.** Question (d) of [it](selftest.ipynb).", ""),
        (
            "**Practise.** (c) and (d) of [it](selftest.ipynb).",
            "**Practise.** (c) and (d) of [it](selftest.ipynb). This course leaves out (d).",
        ),
        ("Done.\n\n**Practise.**\n\n- (d) of [it](selftest.ipynb)\n- [x](rebuild.ipynb)", "Done."),
        ("- [Ours](01_a.ipynb)\n- The [other](07_a.ipynb) one", "- [Ours](01_a.ipynb)"),
        ("[Theirs](https://example.org/07_a.ipynb)", "[Theirs](https://example.org/07_a.ipynb)"),
    ],
)
def test_a_reference_to_what_is_left_out_goes_or_becomes_plain(given, fitted):
    notebook = v4.new_notebook(cells=[v4.new_markdown_cell(given)])
    plan = Plan(lessons=(1,), assignments={"selftest": PlannedAssignment()})
    Omissions(plan, {"selftest": ["(d)"]}).fit(notebook)
    assert text(notebook) == fitted


def test_a_step_goes_with_its_row_its_points_and_the_cells_that_use_it():
    notebook = master("investigate")
    assert cut(notebook, "investigate", "3", "peak_bytes").labels == ["step 3", "5b"]
    ids, opening = {cell.id for cell in notebook.cells}, notebook.cells[0].source
    assert not ids & {"step_torch", "make_layer", "show_training", "see_blocks", "show_blocks"}
    assert {"step_blocks", "attend_block", "progress"} <= ids
    assert "| 3 |" not in opening
    assert "six steps" in opening
    assert "Only step 3" not in opening
    assert list(misstated_points(notebook)) == []


def test_a_personal_test_loses_a_questions_numbers_with_it():
    notebook = personal_master(master("selftest"), b"secret")
    cut(notebook, "selftest", "e", "c_explain", "d_explain")
    assert 'show_numbers("e_' not in text(notebook)
    assert "marked by a person)" not in text(notebook)
    assert cell_of(notebook, "student_id")
    assert list(misstated_points(notebook)) == []


def test_no_check_feedback_or_report_points_to_a_lesson_that_is_left_out(teacher, monkeypatch):
    slip = "a_counts = lambda d, h: dict(one_head=3*d*d // h, qkv=3*d*d, total=3*d*d)"
    workspace = workspace_of("selftest", a_counts=slip)
    whole = check_outcome("a_counts", workspace, Session(), None, []).result
    assert "Reread section 3." in whole.message

    monkeypatch.setattr(visible, "installed_course", lambda: teacher.root)  # it has no lessons
    shown = check_outcome("a_counts", workspace, Session(), None, []).result.message
    assert "Reread" not in shown
    assert whole.mistakes[0].explanation in shown

    teacher.plan('assignments.selftest.leave_out = ["b", "c", "d", "e"]')
    hand_in(teacher.course, "bo", solved("selftest", a_counts=slip), "selftest")
    teacher.run("autograde", "selftest", "--jobs", 1, "--skip-verify")
    outcome = Outcome.read(teacher.course.notebook("autograded", "selftest", "bo"))
    section, cut_plan = whole.mistakes[0].section, teacher.course.plan.text
    for lessons_kept, is_named in ([1, 2], False), ([3], True):  # with no regrade
        teacher.plan(f"lessons = {lessons_kept}\n{cut_plan}")
        ours, (bo,) = standings(teacher.course, "selftest")
        for page in (
            FeedbackPages(ours).render(bo).decode(),
            FeedbackNotebooks(ours).render(bo).decode(),
            report_page(ours, [bo], CollectionRecord(), {}).decode(),
            str(shown_results(ours, outcome)),
            str(held_back_results(ours, outcome)),
        ):
            assert whole.mistakes[0].title.partition("`")[0] in page
            assert (section in page) is is_named


def test_verify_fails_on_a_dead_link_and_on_misstated_points(teacher):
    teacher.plan('assignments.selftest.leave_out = ["b", "c", "d"]')
    set_points(teacher.course, test_a_counts=10)
    with editing_master(teacher.course) as notebook:
        cell_of(notebook, "prompt_e_cache").source += " [Notes](notes.pdf), $[a](b)$, [x](#Gone)"
    said = teacher.run("verify", code=1)
    assert 'says 3 points, in "a1. Count (3 points)", but the cells carry 10' in said
    assert "says 40 points" in said
    assert said.count("links to") == 2
    assert "notes.pdf, which students do not get" in said
    assert "#Gone, and there is no such heading" in said
    assert "the cells carry 10" in teacher.run("bundle", "out.zip", code=1)


def test_a_release_made_under_another_plan_stays_out_of_the_exchange(teacher):
    def released():
        course = teacher.course
        return NbGraderAPI(course.coursedir, config=course.config).release_assignment("selftest")

    teacher.plan(CUT)
    assert "does not follow course.toml" in released()["log"]
    generate(teacher.course)
    assert released()["success"]
    (sent,) = teacher.root.glob("exchange/*/outbound/selftest/selftest.ipynb")
    assert "for 22 points" in text(sent.read_bytes())


def test_a_file_that_only_a_left_out_question_names_stays_at_home(teacher):
    path = teacher.course.notebook("source", "implement")
    master = nbformat.read(path, 4)
    test = next(c for c in master.cells if c.metadata.get("mha", {}).get("question") == "gqa")
    test.source = test.source.replace("### END HIDDEN", "# expected.csv\n### END HIDDEN")
    nbformat.write(master, path)
    for name in ("expected.csv", "provided.csv"):
        path.with_name(name).write_text("1,2\n")
    teacher.plan('[assignments.implement]\nleave_out = ["gqa"]\n')
    course = teacher.course
    found = attachments(course, "implement", Master(path, course.config), gate_of(course))
    assert [*found.sent] == ["provided.csv"] and [*found.kept] == ["expected.csv"]
