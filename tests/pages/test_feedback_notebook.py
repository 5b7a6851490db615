"""The notebook for Canvas, as JupyterLab shows it."""

from dataclasses import replace

import pytest

from mha_core._interface.checks import Result, Verdict
from mha_grader._handback.feedback.notebook import FeedbackNotebooks
from mha_grader._model.outcome import Status
from tests.pages.invented import KNOWN, MARKUP, master, student
from tests.support.browser import jupyter_lab

TYPED = f"{MARKUP}\n\n```\n# Full marks\n~~~\n$x^2$ \\begin{{a}}b\\end{{a}} @@0@@ ![a](b) 2*3*4"
FENCED = "x = '<img src=x>'  # *a* [b](c) `d` @ \\n\n\n# Full marks"


def written(standing):
    return FeedbackNotebooks(master()).render(standing)


@pytest.mark.parametrize(
    ("status", "said", "shows_reason"),
    [
        (Status.NEEDS_PERSON, "any score here may change", False),
        (Status.UNREADABLE, "not a zero", True),
        (Status.EXCUSED, "You are excused", False),
    ],
)
def test_without_a_final_grade_it_states_none(status, said, shows_reason):
    text = written(student("ann", status)).decode()
    assert said in text and "Your grade" not in text and "Total" not in text
    assert ("The reason why" in text) is shows_reason


@pytest.mark.browser
@pytest.mark.slow
def test_what_a_student_typed_stays_text_in_jupyterlab(page, tmp_path):
    told = Result(Verdict.WRONG, 0, f"You gave {TYPED}", (KNOWN[0],))
    answers = {"a_counts": TYPED, "a_derivation": FENCED, "c_explain": TYPED}
    standing = student("ann", answers=answers, a_counts=told)
    standing.parts = [score for score in standing.parts if score.part.answer in answers]
    standing.first_name, standing.repairs = "$a$ <b>Ann</b>", [TYPED]
    comment = "**Close**: $d_h^2$, not <img src=x> 2*3*4"
    standing.parts[0] = replace(standing.parts[0], comment=comment, numbers="Take $d = 96$.")
    (tmp_path / "selftest.ipynb").write_bytes(written(standing))
    page.set_viewport_size({"width": 1100, "height": 2400})
    with jupyter_lab(tmp_path) as lab:
        page.goto(lab.url("lab/tree/selftest.ipynb"))
        shown = page.locator(".jp-MarkdownOutput")
        commented = shown.locator("blockquote", has_text="Close")
        commented.locator("mjx-container").wait_for(timeout=120_000)
        shown.locator("pre").nth(2).wait_for()
        answers = [text.strip() for text in shown.locator("pre").all_text_contents()]
        assert answers.count(TYPED) == 2 and FENCED in answers
        assert shown.locator("img, script, .mathjax_ignore mjx-container").count() == 0
        assert shown.locator("h1").count() == 1
        assert "For $a$ <b>Ann</b>" in shown.first.inner_text()
        assert "not <img src=x> 2*3*4" in commented.inner_text()
        assert shown.locator("p:has-text('Take') > mjx-container").count() >= 1
