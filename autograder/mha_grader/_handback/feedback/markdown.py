"""Questions and comments, from Jupyter's Markdown to HTML that needs no script or network."""

from functools import lru_cache
from html import escape
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from mha_grader._model.master import Master, Role


def released_prompts(master: Master) -> dict[str, Markup]:
    """By the grade_id of an answer or a test, the run of text cells that leads up to it."""
    markdown = MarkdownWithMath(renderer=_OfflineRenderer(escape=False))
    graded = {name for part in master.parts for name in (part.answer, part.id)}
    prompts, text, running = {}, "", False
    for cell in master.cells:
        is_text = cell.role is Role.TEXT and cell.released.cell_type == "markdown"
        if is_text:
            text = f"{text}\n\n{cell.released.source}" if running else cell.released.source
        running = is_text
        if cell.name in graded:
            prompts[cell.name], text = Markup(markdown.render(text)), ""
    return prompts


@lru_cache(maxsize=1024)  # markers paste the same comment
def comment_html(comment: str) -> Markup:
    """Formgrader offers Markdown and formulas. HTML stays text: a marker may quote a student."""
    return Markup(MarkdownWithMath(renderer=_OfflineRenderer(escape=True)).render(comment))


class _OfflineRenderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(f"\\begin{{{name}}}{body}\\end{{{name}}}", "block")

    def softbreak(self) -> str:
        return "<br>" if self._escape else "\n"  # a comment's lines are meant; a cell's are not

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return f"<p><b>{text}</b></p>"  # the page has its own outline

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if url.startswith(("https://", "http://")):
            return f'<a href="{escape(url)}">{text}</a>'
        return text  # the lessons are not beside the page

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[{text or 'picture'}]"


def _mathml(latex: str, display: str) -> str:
    try:
        formula = convert_to_element(latex, display=display)
    except Exception:  # latex2mathml's errors have no common base
        return f"<code>{escape(latex)}</code>"
    for element in formula.iter():
        element.attrib.pop("href", None)
    # Its own serialiser undoes all escaping, so \text{<b>} would become a tag.
    return tostring(formula, encoding="unicode").replace("&amp;#x", "&#x")
