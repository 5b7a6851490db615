"""How scores, figures and messages read on a page. Each function is also a template filter."""

import math
from enum import Enum

from markupsafe import Markup

from mha_core._interface.checks import Verdict, line_html, message_html
from mha_grader._model.outcome import Status
from mha_grader._model.standing import PartScore, Standing


class Mark(Enum):
    FULL = "Full marks"
    PARTIAL = "Some marks"
    NONE = "No marks"
    BLANK = "Not answered"
    WAITING = "Not marked yet"
    DROPPED = "Not counted"


def mark(score: PartScore) -> Mark:
    """Return the label that a score gets on a page."""
    if score.score is None:
        return Mark.WAITING
    if score.result and not score.by_hand:
        # The check's own share still says something about a part that is worth no points.
        share, blank = score.result.credit, score.result.verdict is Verdict.UNANSWERED
    elif score.part.points:
        share, blank = score.score / score.part.points, not score.by_hand
    else:
        return Mark.DROPPED
    if share > 0:
        return Mark.FULL if share >= 1 else Mark.PARTIAL
    return Mark.BLANK if blank else Mark.NONE


def is_final(standing: Standing) -> bool:
    """Return whether nothing is left for a person to do about this grade."""
    return standing.status in (Status.GRADED, Status.REPAIRED)


def full_name(standing: Standing) -> str:
    return f"{standing.first_name} {standing.last_name}".strip() or standing.id


def number(value: float) -> str:
    return f"{round(value, 2) + 0:g}"  # adding 0 turns -0.0 into 0.0


def percent(share: float) -> str:
    """Return a share as a percentage, which is 0% only for nobody and 100% only for everybody."""
    rounded = round(100 * share)
    return f"{min(max(rounded, 1), 99) if 0 < share < 1 else rounded}%"


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """Return a time in its two largest units, as in "2 days 3 hours". Minutes are rounded up."""
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    units = [(days, "day"), (hours, "hour"), (minutes, "minute")]
    return " ".join(counted(*unit) for unit in (units[:2] if days else units) if unit[0])


def with_code(text: str) -> Markup:
    return Markup(line_html(str(text)))


def paragraphs(message: str) -> Markup:
    return Markup(message_html(message))
