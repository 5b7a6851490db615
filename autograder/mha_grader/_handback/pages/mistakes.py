"""What the class got wrong: the diagnosed mistakes, and shared answers that none explains."""

import ast
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from mha_core._interface.checks import Mistake, Verdict
from mha_grader._model.master import Part
from mha_grader._model.standing import PartScore, Standing

_LONGEST_COMPARED = 4000  # characters


@dataclass
class SharedMistake:
    mistake: Mistake
    students: dict[str, Standing] = field(default_factory=dict)  # by id: each counts once
    scores: list[PartScore] = field(default_factory=list)

    @property
    def parts(self) -> list[Part]:
        """The parts in which the mistake was made, the most frequent first."""
        return [part for part, _ in Counter(score.part for score in self.scores).most_common()]

    @property
    def clearest(self) -> PartScore:
        """An answer with this mistake, as free of other mistakes and as short as can be found."""
        return min(self.scores, key=lambda s: (len(_mistakes_in(s)), len(s.answer)))

    @property
    def example(self) -> str:
        return _without_layout(self.clearest.answer)


@dataclass
class Topic:
    """A lesson section, and the mistakes that it treats."""

    section: str
    mistakes: list[SharedMistake]

    @property
    def students(self) -> set[str]:
        return {student for shared in self.mistakes for student in shared.students}

    @property
    def widgets(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (m.mistake.widget for m in self.mistakes))))


@dataclass
class SharedAnswer:
    part: Part
    answer: str
    students: list[Standing] = field(default_factory=list)


def shared_mistakes(standings: list[Standing]) -> list[SharedMistake]:
    """Return every diagnosed mistake, the most common first."""
    found: dict[str, SharedMistake] = {}
    for standing in standings:
        for score in standing.parts:
            for mistake in _mistakes_in(score):
                shared = found.setdefault(mistake.id, SharedMistake(mistake))
                shared.students[standing.id] = standing
                shared.scores.append(score)
    return sorted(found.values(), key=lambda m: (-len(m.students), m.mistake.section, m.mistake.id))


def topics(mistakes: list[SharedMistake]) -> list[Topic]:
    """Return the lessons' sections, starting with the one that would help the most students."""
    by_section = defaultdict(list)
    for shared in mistakes:
        if shared.mistake.section:
            by_section[shared.mistake.section].append(shared)
    return sorted((Topic(*item) for item in by_section.items()), key=lambda t: -len(t.students))


def unexplained_answers(standings: list[Standing]) -> list[SharedAnswer]:
    """Return the undiagnosed wrong answers that several students gave, the most common first."""
    found: dict[tuple[str, str], SharedAnswer] = {}
    for standing in standings:
        for score in standing.parts:
            result = score.result
            if not result or result.mistakes or result.verdict is Verdict.UNANSWERED:
                continue
            # With personal numbers, equal answers are answers to different questions.
            if _stands(score) and not score.numbers and (answer := _without_layout(score.answer)):
                shared = found.setdefault((score.part.id, answer), SharedAnswer(score.part, answer))
                shared.students.append(standing)
    repeated = (shared for shared in found.values() if len(shared.students) > 1)
    return sorted(repeated, key=lambda shared: -len(shared.students))


def _mistakes_in(score: PartScore) -> tuple[Mistake, ...]:
    return score.result.mistakes if score.result and _stands(score) else ()


def _stands(score: PartScore) -> bool:
    """Return whether the check took points off, and no marker gave them back."""
    overruled = score.by_hand and (score.score or 0) >= score.part.points
    return score.result is not None and score.result.credit < 1 and not overruled


def _without_layout(source: str) -> str:
    """Return the code without comments and with uniform spacing, so that it can be compared."""
    if len(source) > _LONGEST_COMPARED:
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.unparse(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return source.strip()
