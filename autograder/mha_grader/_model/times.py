"""Dates and times as an LMS writes them for people."""

import re
from datetime import datetime

from dateutil import parser

# Brightspace drops the colon and does not pad the hour: "110 PM" is 13:10.
_CLOCK = re.compile(r"(?<=\s)(\d{1,2})[_.h]?(\d\d)(?=\s*([ap]m)?$)")
_YEAR_LAST = re.compile(r"\b(\d{1,2})[/._-](\d{1,2})[/._-]\d{2,4}\b")


def read_time(text: str) -> datetime:
    """The time that `text` states. A ValueError says why there is none."""
    tidy = re.sub(r"([ap])\.\s?m\.?", r"\1m", " ".join(text.lower().split()))
    if is_ambiguous(tidy):
        raise ValueError(f"{text!r} may have the day or the month first")
    if ":" not in tidy:
        tidy = _CLOCK.sub(r"\1:\2", tidy)
    try:
        # The parser fills in what is missing from a default, so two defaults show any gap.
        one, other = (
            parser.parse(tidy.upper(), default=default)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 3))
        )
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date and time in English") from None
    if one != other:
        raise ValueError(f"{text!r} does not give the whole date and the time of day")
    return plausible(one)


def is_ambiguous(text: str) -> bool:
    """Whether the day and the month could be swapped, as in 01/02/2026."""
    numbers = _YEAR_LAST.search(text)
    both = set(map(int, numbers.groups())) if numbers else set()
    return len(both) == 2 and max(both) <= 12


def plausible(time: datetime) -> datetime:
    """`time`, unless its year is a slip. Not every system can put such a year in a time zone."""
    if not 1970 <= time.year < 3000:
        raise ValueError(f"the year {time.year} is not one in which work is handed in")
    return time
