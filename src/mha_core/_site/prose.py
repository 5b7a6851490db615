"""A notebook's Markdown and code as HTML."""

import re
from collections.abc import Mapping
from html import escape

from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

from mha_core._markdown.renderer import Renderer
from mha_core._markdown.tex import find_formulas
from mha_core._site.embedding import Embedder
from mha_core._site.formulas import TexError, Typesetter
from mha_core._site.lesson import Lesson

_DEFINES = re.compile(r"\\((re)?new(command|environment)|def|let|Declare|label)")


def code_html(source: str, language: str = "python") -> str:
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        lexer = TextLexer()
    tokens = highlight(source, lexer, HtmlFormatter(nowrap=True)).rstrip()
    columns = max(map(len, source.split("\n")))
    return f'<pre class="code" style="--columns:{columns}"><code>{tokens}</code></pre>'


def anchor(heading: str) -> str:
    """The id that JupyterLab gives a heading, so that the lessons' links work here too."""
    return heading.replace(" ", "-")


class Prose:
    """The text of one notebook. Links to other notebooks go to their `pages`."""

    def __init__(self, lesson: Lesson, pages: Mapping[str, str]) -> None:
        self.lesson, self._pages = lesson, pages
        self._typesetter = Typesetter()
        self._rendered: dict[tuple[int, str], tuple[str, list[str]]] = {}

    def markdown(self, cell: NotebookNode, source: str) -> str:
        """The cell's own Markdown, or some that it printed."""
        for earlier in self.lesson.cells:
            is_text = earlier.cell_type == "markdown"
            if earlier.position < cell.position and is_text and _DEFINES.search(earlier.source):
                self._render(earlier, earlier.source)  # for its macros, even if it is on no slide
        html, problems = self._render(cell, source)
        for problem in problems:
            self.lesson.warn(cell, problem)
        return html

    def output(self, cell: NotebookNode, html: str) -> str:
        """HTML that the cell's code made."""
        embedder = Embedder(self.lesson.path.parent, self._pages, {})
        html = embedder.output(html)
        for problem in embedder.problems:
            self.lesson.warn(cell, problem)
        return html

    def label(self, heading: str) -> str:
        """A heading's plain text, with its formulas set."""
        html, position = "", 0
        for formula in find_formulas(heading):
            try:
                drawn = self._typesetter.html(formula.tex, display=False)
            except TexError:  # said where the heading itself is shown
                continue
            html, position = html + escape(heading[position : formula.start]) + drawn, formula.end
        return html + escape(heading[position:])

    def _render(self, cell: NotebookNode, source: str) -> tuple[str, list[str]]:
        # Only once, since TeX refuses a second \label of one name.
        if (key := (cell.position, source)) not in self._rendered:
            renderer = _LessonRenderer(self._typesetter)
            embedder = Embedder(self.lesson.path.parent, self._pages, cell.get("attachments", {}))
            html = embedder.markdown(renderer.html(source))
            self._rendered[key] = html, renderer.problems + embedder.problems
        return self._rendered[key]


class _LessonRenderer(Renderer):
    def __init__(self, typesetter: Typesetter) -> None:
        # The notebook is the lecturer's own. mistune would drop "attachment:" and other schemes.
        super().__init__(escape=False, allow_harmful_protocols=True)
        self._typesetter = typesetter
        self.problems: list[str] = []

    def formula(self, tex: str, display: bool) -> str:
        try:
            return self._typesetter.html(tex, display)
        except TexError as error:
            self.problems.append(
                f"A formula could not be set ({error}), and is shown as typed: {tex}"
            )
            return f'<code class="formula-error">{escape(tex)}</code>'

    def heading(self, text: str, level: int, **_: object) -> str:
        return f'<h{level} id="{escape(anchor(self.plain(text)))}">{text}</h{level}>\n'

    def block_code(self, code: str, info: str | None = None) -> str:
        if info == "mermaid":
            self.problems.append("A Mermaid diagram is shown as its text. Save it as a picture.")
        return code_html(code, info or "text")
