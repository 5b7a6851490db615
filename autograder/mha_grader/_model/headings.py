"""How Canvas, Blackboard and Brightspace head an assignment's column in their gradebooks."""

import re

# By export format.
_PATTERNS = {
    "canvas": r"(?P<title>.*?) ?[(（](?P<number>\d+)[)）]",  # Self test (77)
    # Self test [Total Pts: 100 Score] |4711. A calculated column has "up to" before its points.
    "blackboard": r"(?P<title>.*?) ?\[[^\[\]:]*: ?(?P<points>\d[\d.,]*) ?(?P<shown>[^\[\]]*)\] ?"
    r"\| ?(?P<number>\w+)",
    # Self test Points Grade <Numeric MaxPoints:100 Weight:10>
    "brightspace": r"(?P<title>.+) Points Grade"
    r"( ?<\w+( Max ?Points: ?(?P<points>\d[\d.,]*))?( .*)?>)?",
}


def read_heading(lms: str, heading: str) -> dict[str, str]:
    """Give its `title`, and what it says of `number`, `points` and how grades are `shown`.

    The result is empty if this is not the heading of an assignment.
    """
    match = re.fullmatch(_PATTERNS[lms], heading, re.IGNORECASE)
    return match.groupdict("") if match else {}


def title_of(lms: str, heading: str) -> str:
    return read_heading(lms, heading).get("title", heading)


def carried_over(lms: str, chosen: str, headings: list[str]) -> str:
    """Find the chosen column in a fresh gradebook. It keeps its number when it is renamed."""

    def key(heading: str) -> str:
        return read_heading(lms, heading).get("number") or title_of(lms, heading)

    return next((heading for heading in headings if key(heading) == key(chosen)), "")
