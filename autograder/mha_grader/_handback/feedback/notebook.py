"""A student's feedback as a notebook of Markdown cells, since Canvas will name it .ipynb.

Like the page, it is made from the standing and the released prompts alone. Anything that a student
could have typed is put in a code block, or in HTML that Markdown and MathJax leave alone.
"""

import re
from collections.abc import Iterator
from html import escape
from itertools import groupby, pairwise

import nbformat
from nbformat import v4

from mha_core._interface.checks import line_html, message_html
from mha_grader._handback.feedback.page import shown_answer
from mha_grader._handback.pages.display import (
    Mark,
    counted,
    duration,
    full_name,
    is_final,
    mark,
    number,
)
from mha_grader._handback.pages.markdown import CommentRenderer
from mha_grader._handback.pages.mistakes import shared_mistakes
from mha_grader._model.master import Master
from mha_grader._model.outcome import Status
from mha_grader._model.standing import PartScore, Standing
from mha_grader._release.plan import lesson_of

_SECTIONS = {
    "Where you lost points": (Mark.PARTIAL, Mark.NONE, Mark.BLANK),
    "Still to be marked": (Mark.WAITING,),
    "What you got right": (Mark.FULL,),
    "Not counted": (Mark.DROPPED,),
}


class FeedbackNotebooks:
    def __init__(self, master: Master) -> None:
        self._assignment = master.assignment
        # With no kernel named, JupyterLab would ask for one.
        self._metadata = {k: v for k, v in master.released.metadata.items() if k == "kernelspec"}
        runs = [list(cells) for _, cells in groupby(master.cells, lambda cell: cell.is_prose)]
        self._prompts = {
            after[0].name: [cell.released.source for cell in before]
            for before, after in pairwise(runs)
            if before[0].is_prose
        }

    def render(self, standing: Standing, late_mark: str = "") -> bytes:
        """Return one student's notebook. `late_mark` is the LMS's name, if it calls it late."""
        sources = ["\n\n".join(_opening(self._assignment, standing, late_mark))]
        if standing.status is Status.UNREADABLE:
            sections = {"From your marker": [score for score in standing.parts if score.comment]}
        else:
            sources += ["\n\n".join(_advice(standing)), "\n".join(_table(standing))]
            sections = {
                heading: [s for s in standing.parts if _section_mark(s) in marks]
                for heading, marks in _SECTIONS.items()
            }
        for heading, scores in sections.items():
            sources += [f"## {heading}"] if scores else []
            sources += ("\n\n".join(self._part(score)) for score in scores)
        cells = [
            {"cell_type": "markdown", "id": f"feedback-{i}", "metadata": {}, "source": source}
            for i, source in enumerate(filter(None, sources))
        ]
        notebook = v4.new_notebook() | {"cells": cells, "metadata": self._metadata}
        return str(v4.writes(nbformat.from_dict(notebook))).encode(errors="replace")

    def _part(self, score: PartScore) -> Iterator[str]:
        yield f"### {score.part.title}"
        yield f"**{mark(score).value}: {_points(score)}**"
        if prompt := self._prompts.get(score.part.answer):
            yield '<details style="margin-bottom:1em"><summary>The question</summary>'
            yield from (*map(_unheaded, prompt), "</details>")
        if score.numbers:
            yield from ("**Your numbers**", score.numbers)
        if score.answer.strip():
            yield from ("**Your answer**", _answer(score))
        if score.result:
            yield from ("**What the check found**", _inert(message_html(score.result.message)))
            if score.by_hand:
                yield "A marker set this score, which replaces the check's."
        if score.rescaled_from:
            yield (
                f"This part was worth {counted(score.rescaled_from, 'point')} when it was marked. "
                "The mark was rescaled to match."
            )
        if score.comment:
            comment = _sealed(_NotebookComments(escape=True).html(score.comment))
            yield from ("**Your marker's comment**", f"<blockquote>{comment}</blockquote>")


def _opening(assignment: str, standing: Standing, late_mark: str) -> Iterator[str]:
    yield f"# Feedback on {assignment}"
    yield _text(f"For {full_name(standing)}. This holds feedback only: keep your own notebook.")
    if standing.numbers_of:
        yield _text(f"Graded with the numbers of the id {standing.numbers_of}.")
    yield from _grade(standing)
    if (standing.seconds_late or late_mark) and standing.status is not Status.EXCUSED:
        seconds, penalty = standing.seconds_late, standing.penalty
        late = f"Handed in {duration(seconds)} late" if seconds else f"{late_mark} marks this late"
        cost = f"The penalty is {counted(penalty, 'point')}." if penalty else ""
        yield f"**{late}.** {cost or 'No points have been taken off here.'}"
    if standing.repairs:
        yield "**Your submission needed a repair before grading.** There is no penalty for that."
        yield from map(_text, standing.repairs)


def _grade(standing: Standing) -> Iterator[str]:
    out_of = sum(score.part.points for score in standing.parts)
    if is_final(standing):
        yield f"**Your grade is {number(standing.total or 0)} of {number(out_of)}.**"
    elif standing.status is Status.UNREADABLE:
        yield "**Your submission could not be read.** This is not a zero."
        yield _text(standing.unreadable)
        yield "Tell your instructor, and have your own saved notebook ready to hand in again."
    elif standing.status is Status.EXCUSED:
        yield "**You are excused from this assignment.** The scores are only for your information."
    else:
        yield "**This is not your final grade.**"
        if standing.status is Status.NEEDS_PERSON:
            yield "A marker still has to look at your submission, so any score here may change."
        if waiting := sum(score.part.points for score in standing.parts if score.score is None):
            yield f"Still to be marked: {number(waiting)} of the {counted(out_of, 'point')}."


def _advice(standing: Standing) -> Iterator[str]:
    items = []
    for mistake in (shared.mistake for shared in shared_mistakes([standing])):
        lesson = lesson_of(mistake.section)
        reread = f"Reread {mistake.section}{lesson and f' in `{lesson}`'}." * bool(mistake.section)
        widget = f" Try the {mistake.widget} widget." * bool(mistake.widget)
        items.append(f"<li>{line_html(mistake.title)}<br>{line_html(reread + widget)}</li>")
    if items:
        yield from ("## What to go over", _inert(f"<ul>{''.join(items)}</ul>"))


def _table(standing: Standing) -> Iterator[str]:
    yield from ("## Score by part", "", "| Part | Result | Points |", "|:--|:--|--:|")
    for score in standing.parts:
        title = score.part.title.replace("|", "&#124;")
        yield f"| {title} | {mark(score).value} | {_points(score)} |"
    if is_final(standing):
        if standing.penalty:
            yield f"| Late penalty | | −{number(standing.penalty)} |"
        yield f"| **Total** | | **{number(standing.total or 0)}** |"


def _section_mark(score: PartScore) -> Mark:
    return mark(score) if score.part.points else Mark.DROPPED


def _points(score: PartScore) -> str:
    return f"{'–' if score.score is None else number(score.score)} / {number(score.part.points)}"


def _unheaded(prompt: str) -> str:
    """Turn a question's headings into bold text, to keep them out of the notebook's outline."""
    return re.sub(r"(?m)\A#+ (.*)|^##+ (.*)", r"**\1\2**", prompt)


def _answer(score: PartScore) -> str:
    text = shown_answer(score)
    # JupyterLab looks for formulas before code blocks, so these signs would mislead it.
    if score.part.written or re.search(r"[`$@]{2}|[$~\r]|\\(begin|\\)", text):
        return _inert(f'<pre style="white-space:pre-wrap;margin:0 2em 1em">{escape(text)}</pre>')
    return f"```python\n{text}\n```"


def _text(line: str) -> str:
    return _inert(f"<p>{line_html(line)}</p>")


def _inert(html: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore">{_sealed(html)}</div>'


def _sealed(html: str) -> str:
    """Return the HTML as one line with its special signs escaped, so that Markdown ignores it."""
    return re.sub(r"[\n\r$\\`~@]", lambda sign: f"&#{ord(sign[0])};", html)


class _NotebookComments(CommentRenderer):
    def formula(self, tex: str, display: bool) -> str:
        """Return the TeX for Jupyter to draw, because Jupyter strips MathML."""
        return "{0}{1}{0}".format("$$" if display else "$", escape(tex))
