"""The summary at the end of a notebook."""

import sys
from collections import Counter
from dataclasses import dataclass

from mha_core.checks._engine.browser import NEEDS_TORCH
from mha_core.checks._engine.card import BLUE, LOOKS, Card, Look, show_card
from mha_core.checks._engine.outline import Entry, outline
from mha_core.checks._engine.recording import unpack
from mha_core.checks._engine.replies import scored
from mha_core.checks._engine.result import Verdict
from mha_core.checks._engine.rubric import Rubric
from mha_core.checks._engine.self_study import SelfStudy
from mha_core.checks._engine.session import Session
from mha_core.checks._engine.visible import Finding, finding
from mha_core.checks._engine.workspace.notebook import notebook_workspace

_NOT_JUDGED = Look("●", "not judged yet", BLUE)
_NOT_SEEN = Look("?", "not seen", BLUE)
_UNANSWERED = LOOKS[Verdict.UNANSWERED]
_ORDER = (
    *(look for look in LOOKS.values() if look != _UNANSWERED),
    _NOT_JUDGED,
    NEEDS_TORCH,
    _UNANSWERED,
    _NOT_SEEN,
)


@dataclass(frozen=True)
class _Row:
    entry: Entry
    look: Look
    credit: float = 0
    remark: str = ""


def progress() -> None:
    """Check every answer of this notebook again, and sum up."""
    namespace = sys._getframe(1).f_globals
    session, study = Session.of(namespace), SelfStudy.here()
    entries = outline(namespace, session.checked)
    if not entries:
        advice = "Restart the kernel and run all cells, so that this summary can list them."
        return show_card(Card("No check has run yet", advice, BLUE))
    session.recorded |= {e.answer: unpack(e.recorded) for e in entries if e.recorded}
    with notebook_workspace(namespace) as workspace:
        found = {
            entry: _checked(entry, finding(entry.answer, workspace, session, study))
            for entry in entries
            if not entry.written
        }
    keys = study.answers if study else {}
    rubrics = {e: Rubric(e, keys[e.answer]) for e in entries if e.text and e.answer in keys}

    def card() -> Card:
        rows = [found.get(entry) or _written(entry, rubrics.get(entry)) for entry in entries]
        return _card(rows, with_points=bool(study))

    if shown := show_card(card(), updatable=True):
        from IPython.display import display

        for rubric in rubrics.values():
            display(rubric.widget(lambda: shown.update(card())))


def _checked(entry: Entry, found: Finding) -> _Row:
    result = found.result
    if found.needs_torch:
        return _Row(entry, NEEDS_TORCH, remark="it needs torch")
    if result.verdict is Verdict.RIGHT and not found.judged:
        return _Row(entry, _NOT_JUDGED)
    mistakes = "; ".join(mistake.title for mistake in result.mistakes)
    return _Row(entry, LOOKS[result.verdict], result.credit, mistakes)


def _written(entry: Entry, rubric: Rubric | None) -> _Row:
    if entry.text is None:
        return _Row(entry, _NOT_SEEN, remark="the notebook's file was not found, so look yourself")
    if not entry.text:
        return _Row(entry, _UNANSWERED)
    if rubric is None or rubric.ticks is None:
        return _Row(entry, _NOT_JUDGED, remark="mark it below" if rubric else "a person marks it")
    return _Row(
        entry, LOOKS[scored(rubric.credit, []).verdict], rubric.credit, "by your own marking"
    )


def _card(rows: list[_Row], with_points: bool) -> Card:
    counts = Counter(row.look for row in rows)
    heading = ", ".join(f"{counts[look]} {look.words}" for look in _ORDER if counts[look])
    width = max(len(row.entry.title) for row in rows)
    lines = []
    for row in rows:
        judged = row.look not in (_NOT_JUDGED, NEEDS_TORCH)
        earned = f"{round(row.credit * row.entry.points, 2):g}" if judged else "–"
        points = f"{earned:>4} / {row.entry.points:<2g} " * with_points
        remark = row.remark and f": {row.remark}"
        lines.append(
            f"    {row.look.mark} {row.entry.title:{width}}  {points}{row.look.words}{remark}"
        )
    notes = []
    if with_points:
        total = round(sum(row.credit * row.entry.points for row in rows), 2)
        heading = f"{total:g} of {sum(row.entry.points for row in rows):g} points: {heading}"
    elif any(row.look == _NOT_JUDGED and not row.entry.written for row in rows):
        notes.append(
            "● may still be wrong: only its form was checked, since this edition has no key."
        )
    if any(row.entry.text is not None for row in rows):
        notes.append("Written answers count as last saved: save, and run this cell again.")
    return Card(heading, "\n".join(lines) + "\n\n" + "\n".join(notes), BLUE)
