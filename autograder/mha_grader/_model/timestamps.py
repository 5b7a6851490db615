"""The text of nbgrader's timestamp.txt."""

import re
from datetime import UTC, datetime

from nbgrader.utils import parse_utc

from mha_grader._model.times import is_ambiguous


def stamp(time: datetime) -> str:
    """As nbgrader writes a time. Text in this form sorts by time."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"


def read_stamp(content: bytes) -> datetime | None:
    """None if there is no time in it, or if nbgrader's parser would have to guess the date."""
    try:
        text = content.decode("utf-8-sig").strip()
        if is_ambiguous(text) or not re.search(r"\d{4}", text):
            return None
        time: datetime = parse_utc(text)
    except (ValueError, OverflowError):
        return None
    return time.replace(tzinfo=UTC)
