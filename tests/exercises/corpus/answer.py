from dataclasses import dataclass, replace
from textwrap import dedent

from tests.support.notebooks import ASSIGNMENTS, answer_cells, blank


@dataclass(frozen=True)
class Answer:
    name: str
    assignment: str
    sources: dict[str, str]  # the answer cells that differ from the master's
    loses: str = ""  # the one answer that must lose points; all others must keep theirs
    mistakes: tuple[str, ...] = ()  # the ids that it must be given, and no others


_ASSIGNMENT = {name: a for a in ASSIGNMENTS for name in answer_cells(blank(a))}


def right(name, **sources):
    cells = {key: dedent(text).strip() for key, text in sources.items()}
    return Answer(name, _ASSIGNMENT[next(iter(cells))], cells)


def wrong(name, mistakes="", **sources):
    """The first of the sources is the wrong one. `mistakes` holds ids, parted by spaces."""
    answer = right(name, **sources)
    return replace(answer, loses=next(iter(sources)), mistakes=tuple(mistakes.split()))


def edit(source, *changes):
    """`source` with each (old, new) in turn replaced."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return source


def edits(name, source, *rows):
    """One wrong answer for each row of (title, mistake ids, old, new, old, new, ...)."""
    return [
        wrong(f"{name}: {title}", mistakes, **{name: edit(source, *changes)})
        for title, mistakes, *changes in rows
    ]


def values(name, *rows):
    """One wrong answer for each row of (title, mistake ids, value)."""
    return [
        wrong(f"{name}: {title}", ids, **{name: f"{name} = {value}"}) for title, ids, value in rows
    ]
