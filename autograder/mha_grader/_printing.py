"""Names of students and files, fit for a terminal."""

import logging
import re

# nbgrader's own classes take a logger; what they would say, our commands say better.
QUIET = logging.Logger("mha_grader.quiet", logging.CRITICAL)


def listing(names: list[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
