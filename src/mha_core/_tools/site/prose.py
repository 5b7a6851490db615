"""A notebook's Markdown, formulas and code as HTML."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from html import escape
from importlib.resources import files

import dukpy
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

from mha_core._tools.markdown import Renderer, find_formulas
from mha_core._tools.site.embedding import Embedder
from mha_core._tools.site.lesson import Lesson

_DEFINES = re.compile(r"\\((re)?new|New|def|let|Declare|label|usetagform|mathtoolsset)")
EX = 8  # MathJax's pixels to an ex
LINE = 56  # in ex: the width of a formula that fills its line, such as one with a \tag


class Prose:
    """Renders the text of one notebook. A link to another notebook goes to its entry in `pages`."""

    def __init__(self, lesson: Lesson, pages: Mapping[str, str]) -> None:
        self.lesson, self._pages = lesson, pages
        self._typesetter = Typesetter()
        self._rendered: dict[tuple[int, str], tuple[str, list[str]]] = {}

    def markdown(self, cell: NotebookNode, source: str) -> str:
        """Return as HTML the cell's own Markdown, or Markdown that the cell displayed."""
        for earlier in self.lesson.cells:
            is_text = earlier.cell_type == "markdown"
            if earlier.position < cell.position and is_text and _DEFINES.search(earlier.source):
                self._render(earlier, earlier.source)  # for its macros, even if it is on no slide
        html, problems = self._render(cell, source)
        for problem in problems:
            self.lesson.warn(cell, problem)
        return html

    def output(self, cell: NotebookNode, html: str) -> str:
        """Return HTML that the cell's code made, with the files that it names put inside."""
        embedder = Embedder(self.lesson.path.parent, self._pages, {})
        html = embedder.output(html)
        for problem in embedder.problems:
            self.lesson.warn(cell, problem)
        return html

    def label(self, heading: str) -> str:
        """Return a heading as HTML, with its formulas typeset."""
        html, position = "", 0
        for formula in find_formulas(heading):
            try:
                drawn = self._typesetter.html(formula.tex, display=False)
            except TexError:  # said where the heading itself is shown
                continue
            html, position = html + _text(heading[position : formula.start]) + drawn, formula.end
        return html + _text(heading[position:])

    def _render(self, cell: NotebookNode, source: str) -> tuple[str, list[str]]:
        # A cell is rendered only once, since TeX refuses a second \label of one name.
        if (key := (cell.position, source)) not in self._rendered:
            renderer = _LessonRenderer(self._typesetter)
            embedder = Embedder(self.lesson.path.parent, self._pages, cell.get("attachments", {}))
            html = embedder.markdown(renderer.html(source))
            self._rendered[key] = html, renderer.problems + embedder.problems
        return self._rendered[key]


class _LessonRenderer(Renderer):
    def __init__(self, typesetter: "Typesetter") -> None:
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


class Typesetter:
    """Sets TeX as inline SVG with MathJax, so that a page needs neither a script nor a font.

    Each notebook has its own, since macros and labels last from one formula to the next. MathJax
    is slow, so until a notebook defines something, it shares one MathJax and its results.
    """

    def __init__(self) -> None:
        self._own: _MathJax | None = None

    def html(self, tex: str, display: bool) -> str:
        if not self._own and _DEFINES.search(tex):
            self._own = _MathJax()
        result = self._own.typeset(tex, display) if self._own else _shared()(tex, display)
        if "error" in result:
            raise TexError(result["error"])
        opening, drawing = result["svg"].split(">", 1)
        if "<g" not in drawing.partition('data-mml-node="math"')[2]:
            return ""  # it only defines macros
        svg = (
            f'<svg class="formula" role="img" aria-label="{escape(tex)}" {_size(opening)}>{drawing}'
        )
        return f'<span class="display-formula">{svg}</span>' if display else svg


class _MathJax:
    def __init__(self) -> None:
        self._interpreter = dukpy.JSInterpreter()
        self._interpreter.export_function("read", _mathjax_file)
        setup = (files(__package__) / "mathjax.js").read_text(encoding="utf-8")
        self._interpreter.evaljs([setup, _mathjax_file("startup.js"), "null"])

    def typeset(self, tex: str, display: bool) -> dict[str, str]:
        """Return the formula's "svg", or else an "error"."""
        options = {"display": display, "ex": EX, "containerWidth": LINE * EX}
        call = "typeset(dukpy.tex, dukpy.options)"
        return dict(self._interpreter.evaljs(call, tex=tex, options=options))


@cache
def _shared() -> Callable[[str, bool], dict[str, str]]:
    return cache(_MathJax().typeset)


class TexError(Exception):
    pass


def code_html(source: str, language: str = "python") -> str:
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        lexer = TextLexer()
    tokens = highlight(source, lexer, HtmlFormatter(nowrap=True)).rstrip()
    columns = max(map(len, source.split("\n")))
    return f'<pre class="code" style="--columns:{columns}"><code>{tokens}</code></pre>'


def anchor(heading: str) -> str:
    """Return the id that JupyterLab gives a heading, so that the lessons' links work here too."""
    return heading.replace(" ", "-").replace(r"\$", "$")


def _text(heading: str) -> str:
    return escape(heading).replace(r"\$", "$")


def _mathjax_file(name: str) -> str:
    return (files("mathjax") / "static/mathjax/es5" / name).read_text(encoding="utf-8")


def _size(opening: str) -> str:
    """Return the attributes that let a formula grow with the text, and shrink to fit its line."""
    ex = {name: float(n) for name, n in re.findall(r'([\w-]+)(?:="|: )(-?[\d.]+)ex', opening)}
    if found := re.search(r'viewBox="([^"]*)"', opening):
        width, box = ex.get("width", 0), found[1]
    else:  # it fills its line, and is drawn in pixels
        width = max(ex.get("min-width", 0), LINE)
        box = f"0 0 {width * EX} {ex['height'] * EX}"
    return (
        f'viewBox="{box}" style="--width:{width}ex;vertical-align:{ex.get("vertical-align", 0)}ex"'
    )
