"""A student's feedback page.

It never renders the autograded notebook, which holds the rubric and the hidden tests.
"""

from functools import lru_cache
from itertools import groupby

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from mha_grader._handback.pages import render
from mha_grader._handback.pages.markdown import comment_html, prose_html, released_prompts
from mha_grader._handback.pages.mistakes import shared_mistakes
from mha_grader._model.master import Master
from mha_grader._model.outcome import Status
from mha_grader._model.standing import PartScore, Standing

_LONGEST_ANSWER = 20_000  # characters
_LEXER, _FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


class FeedbackPages:
    def __init__(self, master: Master) -> None:
        self._assignment, self._prompts = master.assignment, released_prompts(master)

    def render(self, standing: Standing, late_mark: str = "") -> bytes:
        """Return one student's page. `late_mark` is the LMS's name, if it calls the work late."""
        scores = standing.parts
        return render(
            "_handback/feedback/page.html.j2",
            assignment=self._assignment,
            student=standing,
            late_mark=late_mark,
            earned=sum(score.score or 0 for score in scores),
            out_of=sum(score.part.points for score in scores),
            waiting=sum(score.part.points for score in scores if score.score is None),
            questions=[list(parts) for _, parts in groupby(scores, lambda s: s.part.question)],
            mistakes=shared_mistakes([standing]),
            prompts=self._prompts,
            answer=_answer,
            comment=comment_html,
            prose=prose_html,
            Status=Status,
        )


def shown_answer(score: PartScore) -> str:
    """Return the student's answer, or the start of a very long one."""
    text = score.answer.strip("\n")
    if len(text) <= _LONGEST_ANSWER:
        return text
    return f"{text[:_LONGEST_ANSWER]}\n[Only the start of this long answer is shown.]"


def _answer(score: PartScore) -> str:
    text = shown_answer(score)
    # A cut answer ends in a note, which is not code.
    return text if score.part.written or len(text) > _LONGEST_ANSWER else _highlighted(text)


@lru_cache(maxsize=1024)  # a class gives many equal answers
def _highlighted(code: str) -> Markup:
    return Markup(highlight(code, _LEXER, _FORMATTER).rstrip())  # Pygments escapes the code
