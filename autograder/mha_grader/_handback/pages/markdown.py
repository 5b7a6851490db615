"""Questions and comments, from Jupyter's Markdown to HTML that needs no script or network."""

import re
from functools import lru_cache
from html import escape
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from mha_core._interface.markdown import Renderer
from mha_grader._model.master import Master


def released_prompts(master: Master) -> dict[str, Markup]:
    """Return the run of text cells that leads up to each answer or test, by its grade_id."""
    graded = {name for part in master.parts for name in (part.answer, part.id)}
    prompts, text, running = {}, "", False
    for cell in master.cells:
        if cell.is_prose:
            text = f"{text}\n\n{cell.released.source}" if running else cell.released.source
        running = cell.is_prose
        if cell.name in graded:
            prompts[cell.name], text = prose_html(text), ""
    return prompts


@lru_cache(maxsize=1024)
def prose_html(text: str) -> Markup:
    """Return the HTML of Markdown from a master, which is trusted."""
    return Markup(_OfflineRenderer(escape=False).html(text))


@lru_cache(maxsize=1024)  # markers paste the same comment
def comment_html(comment: str) -> Markup:
    """Return the HTML of a marker's comment, in which Formgrader allows Markdown and formulas.

    Tags in it stay text, because a marker may quote a student.
    """
    return Markup(CommentRenderer(escape=True).html(comment))


def answer_html(answer: str) -> Markup:
    """Return the HTML of a student's written answer. Tags and links in it stay text."""
    try:
        return Markup(_AnswerRenderer(escape=True).html(answer))
    except RecursionError:
        return Markup("<pre>{}</pre>").format(answer)


@lru_cache(maxsize=4096)  # a class writes the same few formulas
def _mathml(tex: str, display: bool) -> str:
    try:
        math = convert_to_element(tex, display="block" if display else "inline")
    except Exception:  # latex2mathml's errors have no common base
        return ""
    for element in math.iter():
        element.attrib.pop("href", None)
    # Its own serialiser undoes all escaping, so \text{<b>} would become a tag.
    return tostring(math, encoding="unicode").replace("&amp;#x", "&#x")


class _OfflineRenderer(Renderer):
    def formula(self, tex: str, display: bool) -> str:
        """Return MathML, since the site's SVG would make each page eight times as large."""
        return _mathml(tex, display) or super().formula(tex, display)

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return f"<p><b>{text}</b></p>"  # the page has its own outline

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if url.startswith(("https://", "http://")):
            return f'<a href="{escape(url)}">{text}</a>'
        return text  # the lessons are not beside the page

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[{text or 'picture'}]"


class CommentRenderer(_OfflineRenderer):
    # Markers quote arithmetic and Python without backticks.
    literal = re.compile(
        r"(?<=[\w)\]}.@])\*+(?=[\w(\[{@√]|\.\d)"  # 2*3*4, (a+b)*d**2; @ ends a formula's place
        r"|\b__\w+__\b"  # __init__
        r"|(?<=\w)\["  # heads[0](x)
    )

    def softbreak(self) -> str:
        return "<br>"  # a comment's lines are meant; a cell's are not


class _AnswerRenderer(CommentRenderer):
    def link(self, text: str, url: str, title: str | None = None) -> str:
        return text if text == escape(url) else f"{text} ({escape(url)})"
