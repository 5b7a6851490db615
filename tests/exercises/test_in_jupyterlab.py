"""The self-test as students meet it: alone, and in a course with personal numbers."""

from contextlib import chdir

import nbformat
import pytest
from playwright.sync_api import expect

from mha_grader._cli import main
from tests.support.browser import block_network, jupyter_lab
from tests.support.courses import run
from tests.support.notebooks import answer_cells, solutions
from tests.support.paths import BIN
from tests.support.students import Notebook

pytestmark = pytest.mark.browser


def test_a_lone_student_goes_from_a_wrong_answer_to_full_marks(page, tmp_path):
    refused = block_network(page)
    with jupyter_lab(tmp_path, command=(BIN / "mha", "lab", "--self-study")) as lab:
        notebook = Notebook(page, lab, "selftest.ipynb")
        notebook.run_all()
        expect(notebook.output("progress")).to_contain_text("0 of 40 points: 20 not answered")
        expect(notebook.output("test_e_cache")).not_to_contain_text("worked solution")

        notebook.type_code("e_cache", "def e_cache(): return 2 * 80 * 4096 * 64 * 128 * 2")
        notebook.run("test_e_cache")
        card = notebook.output("test_e_cache")
        expect(card).to_contain_text("Mistake: The cache is sized by query heads.")
        expect(card.locator("pre")).to_be_hidden()
        card.get_by_text("Show the worked solution").click()
        expect(card.locator("pre")).to_be_visible()
        notebook.look("solution")

        answers = solutions("selftest") | {"e_cache": card.locator("pre").inner_text()}
        for name in ("c_explain", "d_explain"):
            del answers[name]
            notebook.type_text(name, "Each head has a softmax and adds its own write.")
        notebook.paste(answers)
        notebook.save()
        notebook.run_all()
        summary = notebook.output("progress")
        expect(summary).to_contain_text("36 of 40 points: 18 right, 2 not judged yet")
        for title in ("(c5)", "(d4)"):
            summary.get_by_text(f"{title} Explanation: open the model answer").click()
        expect(summary.get_by_text("However wide it is")).to_be_visible()
        for box in summary.get_by_role("checkbox").all():
            box.check()
        expect(summary).to_contain_text("40 of 40 points: 20 right")
        notebook.look("summary")

        notebook.run_all()
        expect(notebook.output("progress")).to_contain_text("40 of 40 points")
    assert refused == []


def test_two_students_of_a_personal_course_go_from_release_to_feedback(page, tmp_path):
    course, home = tmp_path / "course", tmp_path / "home"
    assert main(["init", str(course), "--personal"]) == 0
    with chdir(course):
        assert main(["key", "selftest", "--student=ada", "-o", "../key.ipynb"]) == 0
    key = answer_cells(nbformat.read(tmp_path / "key.ipynb", 4))
    run("nbgrader", "release_assignment", "selftest", cwd=course)
    shared = "--course=mha", f"--Exchange.root={course / 'exchange'}"
    seen = {}
    home.mkdir()
    with jupyter_lab(home) as lab:
        for student in ("ada", "bo"):
            (home / student).mkdir()
            as_student = (
                *shared,
                f"--Exchange.cache={home / student}/.cache",
                f"--student={student}",
            )
            run("nbgrader", "fetch_assignment", "selftest", *as_student[:-1], cwd=home / student)
            notebook = Notebook(page, lab, f"{student}/selftest/selftest.ipynb")
            notebook.run_all()
            expect(notebook.output("numbers_b_widths")).to_contain_text("No id yet")
            notebook.type_code("student_id", f'student_id = "{student.upper()}"')
            notebook.run("numbers_b_widths")
            expect(notebook.output("numbers_b_widths")).to_contain_text(f"For {student}:")
            notebook.look(f"numbers-{student}")

            # Both work from what their own page says. Bo also copies Ada's answer to e1.
            d, *heads = seen[student] = notebook.numbers("numbers_b_widths")
            notebook.type_code("b_widths", f"b_widths = {[d // h for h in heads]}")
            notebook.paste({"e_posed": key["e_posed"].source})
            notebook.run_all()
            expect(notebook.output("progress")).to_contain_text("2 not judged yet, 18 not answered")
            notebook.save()
            run("nbgrader", "submit", "selftest", *as_student, cwd=home / student)
    assert seen["ada"] != seen["bo"]

    run("nbgrader", "collect", "selftest", cwd=course)
    with chdir(course):
        assert main(["autograde", "selftest"]) == main(["feedback", "selftest"]) == 0
    for student, total in (("ada", "4 of 40"), ("bo", "1 of 40")):
        page.goto((course / "feedback" / student / "selftest/selftest.html").as_uri())
        expect(page.locator(".total")).to_have_text(total)
        expect(page.locator("#part-test_b_widths .numbers")).to_contain_text(str(seen[student][0]))
