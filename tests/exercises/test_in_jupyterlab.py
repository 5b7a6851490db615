"""The self-test as students meet it: alone, and in a course with personal numbers."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import block_network, jupyter_lab
from tests.support.notebooks import solutions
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
