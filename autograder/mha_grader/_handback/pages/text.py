"""How figures and plain-text messages read on a page. Each function is a template filter."""

import math

from markupsafe import Markup

from mha_core._interface.checks import line_html, message_html
from mha_grader._model.standing import Standing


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
    return Markup(line_html(str(text)))


def paragraphs(message: str) -> Markup:
    return Markup(message_html(message))
