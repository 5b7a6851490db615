"""How figures and plain-text messages read on a page. Each function is a template filter."""

import math
import re
from textwrap import dedent

from markupsafe import Markup, escape

from mha_grader._model.standing import Standing

_CODE = re.compile(r"`([^`\n]+)`")


def full_name(standing: Standing) -> str:
    return f"{standing.first_name} {standing.last_name}".strip() or standing.id


def number(value: float) -> str:
    return f"{round(value, 2) + 0:g}"  # adding 0 turns -0.0 into 0.0


def percent(share: float) -> str:
    """Never 0% for somebody, nor 100% for all but one."""
    rounded = round(100 * share)
    return f"{min(max(rounded, 1), 99) if 0 < share < 1 else rounded}%"


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """The two largest units, as in "2 days 3 hours". Part of a minute counts as one."""
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    units = [(days, "day"), (hours, "hour"), (minutes, "minute")]
    return " ".join(counted(*unit) for unit in (units[:2] if days else units) if unit[0])


def with_code(text: str) -> Markup:
    """The text, escaped, with what stands between backticks set as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


def paragraphs(message: str) -> Markup:
    """A check's message. An indented paragraph holds arrays, whose columns must line up."""
    return Markup("\n").join(
        Markup('<pre class="case">{}</pre>').format(dedent(paragraph))
        if paragraph.startswith("    ")
        else Markup('<p class="typed">{}</p>').format(with_code(paragraph))
        for paragraph in message.split("\n\n")
    )
