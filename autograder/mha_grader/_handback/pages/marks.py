"""How a score reads on a page."""

from enum import Enum

from mha_core._interface.checks import Verdict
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
    return standing.status in (Status.GRADED, Status.REPAIRED)
