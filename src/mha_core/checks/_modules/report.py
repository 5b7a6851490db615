"""What `diagnose` returns, and the draft in which the experiments gather it."""

from dataclasses import dataclass, replace
from typing import Literal

from mha_core.checks._engine.card import BADGES, BLUE, Badge, Card
from mha_core.checks._engine.result import Mistake, Verdict, folded, joined, told

ModuleVerdict = Literal["right", "partial", "wrong", "unknown"]
_BEST_TO_WORST: tuple[ModuleVerdict, ...] = ("right", "partial", "unknown", "wrong")
UNEXPLAINED = (
    "It matches no design of attention that is known here, and no known mistake. It may be wrong, "
    "or it may be right in a design of its own."
)

_BADGES = {
    "right": BADGES[Verdict.RIGHT],
    "partial": BADGES[Verdict.PARTIAL],
    "wrong": BADGES[Verdict.WRONG],
    "unknown": Badge("?", "not confirmed", BLUE),
}


@dataclass(frozen=True, repr=False)
class ModuleReport:
    """The verdict on a module, the mistakes that were singled out, and the words of its card.

    "partial" is sound attention that departs from the reference in a way that may be meant.
    "unknown" is neither approved nor found wrong. The report is true only if the module is right.
    """

    name: str
    verdict: ModuleVerdict
    mistakes: tuple[Mistake, ...]
    message: str

    def __bool__(self) -> bool:
        return self.verdict == "right"

    def __repr__(self) -> str:
        return repr(self._card())

    def _repr_html_(self) -> str:
        return self._card()._repr_html_()

    def _card(self) -> Card:
        badge = _BADGES[self.verdict]
        return Card(f"{badge.mark} {self.name}: {badge.words}", self.message, badge.colour)


class DraftReport:
    """What has been found about one module so far. The verdict is that of the worst finding."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.verdict: ModuleVerdict = "right"
        self.mistakes: list[Mistake] = []
        self.findings: list[str] = []  # paragraphs about what is wrong, or was not confirmed
        self.facts: list[str] = []  # lines about what was established
        self.description = ""  # of its design, if that was found

    def find(self, verdict: ModuleVerdict, mistake: Mistake | None, detail: str = "") -> None:
        """Add a finding. A mistake is told only once, with `detail` before its explanation."""
        self.verdict = max(self.verdict, verdict, key=_BEST_TO_WORST.index)
        if mistake is None:
            self.findings.append(detail)
        elif mistake.id not in {named.id for named in self.mistakes}:
            self.mistakes.append(mistake)
            explanation = f"{detail} {mistake.explanation}".lstrip()
            self.findings.append(told(replace(mistake, explanation=explanation)))

    def report(self) -> ModuleReport:
        facts = "\n".join(self.facts)
        findings = [f for f in self.findings if f != UNEXPLAINED or self.verdict != "wrong"]
        if self.verdict == "right":
            message = joined(f"{self.description}; equal to the reference.", facts)
        elif self.description:
            message = joined(
                *findings, folded("What it is otherwise", f"{self.description}.", facts)
            )
        else:
            message = joined(*findings, facts)
        return ModuleReport(self.name, self.verdict, tuple(self.mistakes), message)
