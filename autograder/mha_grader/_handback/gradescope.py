"""Gradescope's results.json, for its autograder and for `mha-grade score`.

Gradescope wants a score for every submission, and has no status for a doubt. So a score that a
person must still check says NOT FINAL wherever it is shown.
"""

from typing import Any

from mha_grader._model.gradebook import auto_score
from mha_grader._model.master import Master, Part
from mha_grader._model.outcome import NOT_STARTED, Outcome
from mha_grader._model.reasons import Reason
from mha_grader._printing import printable

Results = dict[str, Any]
NOT_FINAL = "NOT FINAL"
_PROVISIONAL = f"{NOT_FINAL}: the score is provisional until a person checks it"


def not_graded(*reasons: str) -> Results:
    """Return results that give the reasons, and a 0 that cannot pass for a grade."""
    opening = f"{NOT_FINAL}: this submission was not graded, so its 0 is not a grade."
    closing = "Correct it and submit again, or ask the course's staff to look at it."
    entry = _entry(f"{NOT_FINAL}: not graded", 0, 0, list(reasons), "visible")
    return _results([opening, *reasons, closing], [entry | {"status": "failed"}]) | {"score": 0}


def doubts_of(master: Master, problems: list[Reason]) -> list[Reason]:
    """Return the problems that concern the automatic points.

    The others can be left out, since a person reads the written answers anyway.
    """
    written = {part.answer for part in master.parts if part.written}
    return [reason for reason in problems if reason.answer not in written]


def shown_results(master: Master, outcome: Outcome) -> Results:
    """Return results that show every score and diagnosis at once."""
    tests = _tests(master, outcome, "visible")
    total, most = (
        round(sum(test.get(key, 0) for test in tests), 6) for key in ("score", "max_score")
    )
    text = [f"{_PROVISIONAL}."] if _is_provisional(master, outcome) else []
    text.append(f"{master.assignment}: {total:g} of {most:g} automatic points ({outcome.status}).")
    return _results([*text, *_on_writing(master), *_notes(master, outcome)], tests) | {
        "score": total
    }


def held_back_results(master: Master, outcome: Outcome) -> Results:
    """Return results that look the same, whatever the answers were, until grades are published.

    Doubts are hidden too, because most arise only when points were lost. The results carry no
    total, which a student would see. Gradescope adds up the hidden tests' scores instead.
    """
    if any(auto_score(part, outcome) is None for part in _automatic(master)):
        return not_graded("The time ran out, or the notebook lacks a question added since.")
    tests, doubted = _tests(master, outcome, "after_published"), _is_provisional(master, outcome)
    if said := _notes(master, outcome):
        notes = _entry(_PROVISIONAL if doubted else "Notes", 0, 0, said, "after_published")
        tests.insert(0, notes | {"status": "failed" if doubted else "passed"})
    read = "Your notebook was read. Its scores are shown when the grades are published."
    return _results([read, *_on_writing(master)], tests)


def _notes(master: Master, outcome: Outcome) -> list[str]:
    not_started = outcome.is_untouched and not _is_provisional(master, outcome)
    return [NOT_STARTED, *outcome.notes] if not_started else outcome.notes


def _automatic(master: Master) -> list[Part]:
    return [part for part in master.parts if not part.written]


def _is_provisional(master: Master, outcome: Outcome) -> bool:
    ungraded = any(auto_score(part, outcome) is None for part in _automatic(master))
    return ungraded or bool(doubts_of(master, outcome.problems))


def _on_writing(master: Master) -> list[str]:
    points = master.points - master.automatic_points
    return [f"The written answers carry {points:g} points, which a person marks."] if points else []


def _tests(master: Master, outcome: Outcome, visibility: str) -> list[Results]:
    tests, doubts = [], doubts_of(master, outcome.problems)
    for part in _automatic(master):
        result, score = outcome.results.get(part.id), auto_score(part, outcome)
        doubted = score is None or any(reason.answer in (part.answer, "") for reason in doubts)
        name = f"{NOT_FINAL}: {part.title}" if doubted else part.title
        message = master.plan.fitted(result).message if result else "This answer was not graded."
        tests.append(_entry(name, score, part.points, [message], visibility))
    return tests


def _entry(
    name: str, score: float | None, most: float, text: list[str], visibility: str
) -> Results:
    scored = {} if score is None else {"score": score}  # a missing score never reads as a 0
    return {"name": name, **scored, "max_score": most, "visibility": visibility} | _text(text)


def _results(text: list[str], tests: list[Results]) -> Results:
    # Messages quote students' code, which must never be read as HTML.
    formats = dict.fromkeys(("output_format", "test_output_format"), "text")
    return _text(text) | formats | {"stdout_visibility": "hidden", "tests": tests}


def _text(paragraphs: list[str]) -> Results:
    return {"output": printable("\n\n".join(paragraphs))}
