"""The rubric items that the class missed."""

from dataclasses import dataclass, field

from mha_grader._model.master import Part
from mha_grader._model.rubric import Item
from mha_grader._model.standing import Standing


@dataclass
class MissedItem:
    part: Part
    item: Item
    marked: int = 0  # answers that were marked by the rubric
    students: list[Standing] = field(default_factory=list)


def missed_items(standings: list[Standing]) -> list[MissedItem]:
    """Each item that cost someone points, the most often missed first."""
    found: dict[tuple[Part, Item], MissedItem] = {}
    for standing in standings:
        for score in standing.parts:
            for item, was_missed in score.missed.items():
                counted = found.setdefault((score.part, item), MissedItem(score.part, item))
                counted.marked += 1
                counted.students += [standing] if was_missed else []
    return sorted((m for m in found.values() if m.students), key=lambda m: -len(m.students))
