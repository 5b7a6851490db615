"""The one renderer of check messages, for notebooks, pages and terminals.

A message is plain text. Indented paragraphs, and words in backticks, are code.
"""

import re
from html import escape
from textwrap import dedent, fill

_WIDTH = 96


def message_text(message: str) -> str:
    return "\n\n".join(
        text if _is_code(text) else "\n".join(fill(line, _WIDTH) for line in text.splitlines())
        for text in _paragraphs(message)
    )


def message_html(message: str) -> str:
    return "\n".join(map(_paragraph_html, _paragraphs(message)))


def line_html(text: str) -> str:
    """The text, escaped, with what stands between backticks set as code."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text))


def _paragraphs(message: str) -> list[str]:
    return [text for text in message.split("\n\n") if text.strip()]


def _is_code(paragraph: str) -> bool:
    return paragraph.startswith("    ")


def _paragraph_html(paragraph: str) -> str:
    # The styles are inline because a notebook has no style sheet of ours.
    if _is_code(paragraph):
        style = "margin:6px 0;white-space:pre;overflow-x:auto"
        return f'<pre class="case" style="{style}">{escape(dedent(paragraph))}</pre>'
    text = re.sub(r"(?m)^(Mistake|Possibly): .*", r"<strong>\g<0></strong>", line_html(paragraph))
    style = "margin:6px 0;text-align:left;white-space:pre-line"
    return f'<p class="typed" style="{style}">{text}</p>'
