"""A lesson's Markdown and code as HTML, with its links and pictures made to work from disk."""

import base64
import mimetypes
from collections.abc import Mapping
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

from mha_core._markdown.renderer import Renderer
from mha_core._site.formulas import formula


def code_html(source: str, language: str = "python") -> str:
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        lexer = TextLexer()
    tokens = highlight(source, lexer, HtmlFormatter(nowrap=True)).rstrip()
    columns = max(map(len, source.split("\n")))
    return f'<pre class="code" style="--columns:{columns}"><code>{tokens}</code></pre>'


def data_url(mime: str, data: bytes) -> str:
    return f"data:{mime};base64,{base64.b64encode(data).decode()}"


def prose_html(
    source: str,
    folder: Path,
    pages: Mapping[str, str],
    attachments: Mapping[str, Mapping[str, str]],
) -> str:
    """Links to notebooks go to their `pages`. Pictures in `folder` or `attachments` are inlined."""
    return _LessonRenderer(folder, pages, attachments).html(source)


def anchor(heading: str) -> str:
    """The id that JupyterLab gives a heading, so that the lessons' links work here too."""
    return heading.replace(" ", "-")


class _LessonRenderer(Renderer):
    def __init__(
        self, folder: Path, pages: Mapping[str, str], attachments: Mapping[str, Mapping[str, str]]
    ) -> None:
        super().__init__(escape=False)
        self._folder, self._pages, self._attachments = folder, pages, attachments

    def formula(self, tex: str, display: bool) -> str:
        return formula(tex, display)

    def heading(self, text: str, level: int, **_: object) -> str:
        return f'<h{level} id="{escape(anchor(self.plain(text)))}">{text}</h{level}>\n'

    def block_code(self, code: str, info: str | None = None) -> str:
        return code_html(code, info or "text")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        parts = urlsplit(url)
        if parts.scheme or not parts.path:
            return str(super().link(text, url, title))
        page = self._pages.get(unquote(parts.path).removeprefix("./"))
        if page is None:
            return text
        return str(super().link(text, f"{quote(page)}#{parts.fragment}".rstrip("#"), title))

    def image(self, text: str, url: str, title: str | None = None) -> str:
        name = unquote(url)
        alt = escape(self.plain(text))
        for mime, data in self._attachments.get(name.removeprefix("attachment:"), {}).items():
            return f'<img alt="{alt}" src="{escape(f"data:{mime};base64,{data}")}">'
        mime = mimetypes.guess_type(name)[0] or ""
        if mime.startswith("image/") and (self._folder / name).is_file():
            return f'<img alt="{alt}" src="{data_url(mime, (self._folder / name).read_bytes())}">'
        # A picture on the web becomes a link, so that opening the page makes no request.
        return self.link(alt or escape(url), url)
