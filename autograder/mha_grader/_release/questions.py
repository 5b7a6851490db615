"""Leaving questions out of a master, and keeping the points that its text states true.

A step is a second-level heading with the cells under it. A part is a cell that carries points,
and the parts of one question share a `question` in their metadata.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle

from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_solution, is_task

from mha_core._interface.checks import questions as built_in_questions
from mha_grader._release.plan import Plan, choices, spoken
from mha_grader._release.references import (
    Omissions,
    escaped,
    headings,
    in_words,
    without_mentions,
)

PLAN_MARK = "mha_plan"  # in a release's metadata: a digest of what the plan changed
_IN_HEADING = re.compile(r"\((\d+(?:\.\d+)?) points?\b")
_IN_ALL = re.compile(r"\b(?:for|worth) (\d+(?:\.\d+)?) points\b(?! each)")
_STEP_ROW = re.compile(r"^\| *(\d+) *\|.*?(?:\| *(\d+(?:\.\d+)?) *)?\|$\n?", re.MULTILINE)
_LABEL = re.compile(r"(\([a-z]\))|(\d+)\.(?= )|(\d+[a-z]|[a-z]\d+)\.")
_NUMBERS = "no one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_PRACTICE = re.compile(r'(?<=\bpractice\(")[a-z](?=")')
_ANY_LETTER = re.compile(r'any letter from `"[a-z]"` to `"[a-z]"`')
_TIME = re.compile(rf"Allow about (\d+|{'|'.join(_NUMBERS)}) (hours|minutes)")


@dataclass
class LeftOut:
    """What the plan takes out of a master."""

    cells: list[NotebookNode] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # as students know them: "(d)", "step 6", "c5"


@dataclass(frozen=True)
class StatedPoints:
    """A number of points in a master's text, and the cells that it speaks for."""

    place: int  # the index of its cell
    span: tuple[int, int]  # of the number, in that cell's source
    points: float
    covers: range


def follow_plan(notebook: NotebookNode, assignment: str, plan: Plan) -> LeftOut:
    """Cut a master to the plan, and make its text say what remains and when it is due."""
    before, left_out = _sources(notebook), LeftOut()
    if plan.of(assignment).leave_out:
        left_out = _leave_out(notebook, assignment, plan)
    Omissions(plan).fit(notebook)
    due = plan.of(assignment).due
    notice = [f"**Set by** {escaped(plan.teacher).rstrip('.')}."] if plan.teacher else []
    notice += [f"**Due** {spoken(due)}."] if due else []
    if notice:
        _add_to_opening(notebook, " ".join(notice), after=1)
    if changed := sorted(_sources(notebook) ^ before):
        notebook.metadata[PLAN_MARK] = hashlib.sha256(repr(changed).encode()).hexdigest()[:16]
    return left_out


def misstated_points(notebook: NotebookNode) -> Iterator[str]:
    """Yield a sentence for each number of points in the text that the cells do not add up to."""
    for stated in _stated_points(notebook):
        if (real := _points(notebook, stated.covers)) != stated.points:
            source, (start, end) = notebook.cells[stated.place].source, stated.span
            line = source[:start].rpartition("\n")[2][-60:] + source[start:].partition("\n")[0][:40]
            yield (
                f'The text says {source[start:end]} points, in "{line.strip("# ")}", but the '
                f"cells carry {real:g}. Correct the text or the cells' points."
            )


def _leave_out(notebook: NotebookNode, assignment: str, plan: Plan) -> LeftOut:
    cells, steps = notebook.cells, _steps(notebook)
    parts = _chosen_parts(notebook, assignment, plan)
    gone, labels = set[int](), []
    for label, step in steps.items():
        if set(filter(lambda place: carries_points(cells[place]), step)) <= set(parts):
            gone |= {place for place in step if not _is_supplied_code(cells[place])}
            labels.append(label)
    for place in parts:
        own = _cells_of_part(cells, place)
        if place not in gone:
            titles = [h["title"] for at, h in headings(notebook) if at in own]
            labels.append(_label(titles[-1]) if titles else _answer(cells[place]))
        gone |= own
    for place, cell in enumerate(cells):
        # A cell that puts an answer to work goes with it, and so do the words that lead up to it.
        uses = any(_calls(cell, _answer(cells[part])) for part in parts)
        if uses and "skip-execution" in cell.metadata.get("tags", ()):
            gone |= {place, place - 1} if _is_plain_prose(cells[place - 1]) else {place}

    for stated in reversed(list(_stated_points(notebook))):
        if stated.points == _points(notebook, stated.covers):  # `verify` must still see a wrong one
            cell, (start, end) = cells[stated.place], stated.span
            remaining = _points(notebook, [p for p in stated.covers if p not in gone])
            cell.source = f"{cell.source[:start]}{remaining:g}{cell.source[end:]}"
    left_out = LeftOut([cells[place] for place in sorted(gone)], labels)
    whole = _points(notebook, range(len(cells)))
    notebook.cells = [cell for place, cell in enumerate(cells) if place not in gone]
    share = _points(notebook, range(len(notebook.cells))) / whole if whole else 1
    _reword_opening(notebook, list(steps), labels, share)
    _fit_practice(notebook, [label for label in steps if label not in labels])
    return left_out


def _chosen_parts(notebook: NotebookNode, assignment: str, plan: Plan) -> list[int]:
    """Return the places of the parts that the plan leaves out, unless what remains needs them."""
    cells, keys = notebook.cells, ("assignments", assignment, "leave_out")
    parts = [place for place, cell in enumerate(cells) if carries_points(cell)]
    named: dict[str, list[int]] = {}
    for place in parts:
        named.setdefault(_question(cells[place]), []).append(place)
    questions = list(named)
    named = {_answer(cells[place]): [place] for place in parts} | named
    for label, step in _steps(notebook).items():
        named.setdefault(label.removeprefix("step "), [place for place in parts if place in step])
    for name in plan.of(assignment).leave_out:
        if name not in named:
            problem = f"{assignment} has no question {name!r}. {choices(name, questions)}"
            raise plan.mistake(problem, *keys)
    chosen = sorted({place for name in plan.of(assignment).leave_out for place in named[name]})
    if chosen == parts:
        problem = f"That leaves nothing of {assignment}. Remove the whole assignment from the plan."
        raise plan.mistake(problem, *keys)
    for kept in (place for place in parts if place not in chosen):
        answer = _answer(cells[kept])
        for lost in (cells[place] for place in chosen if place < kept):
            solution = (cell for cell in cells if grade_id(cell) == answer)
            calls = any(_calls(cell, _answer(lost)) for cell in solution)
            if calls or _question(lost) == _question(cells[kept]):
                raise plan.mistake(
                    f"{answer} builds on {_answer(lost)}. Leave out both, or keep both. To let "
                    f"{_answer(lost)} count for nothing, give it 0 points in the master.",
                    *keys,
                )
    return chosen


def _cells_of_part(cells: list[NotebookNode], part: int) -> set[int]:
    """Return the places of a part's test, answer and prompt, and of its personal numbers."""
    answer = _answer(cells[part])
    names = answer, f"prompt_{answer}", f"numbers_{answer}"
    own = {part, *(place for place, cell in enumerate(cells) if grade_id(cell) in names)}
    first = cells[min(own)]
    if is_solution(first) and min(own) and _is_prose(cells[min(own) - 1]):
        own.add(min(own) - 1)  # an instructor's prompt, which needs no id
    return own


def _reword_opening(
    notebook: NotebookNode, steps: list[str], labels: list[str], share: float
) -> None:
    """Make the first cell count and list only the steps that remain, and name those that do not.

    `share` is the fraction of the points that remains, which stands for that of the time too.
    """
    if not (opening := _opening(notebook)):
        return
    kept, text = [label for label in steps if label not in labels], opening.source

    def recounted(count: re.Match[str]) -> str:
        words = f"{_NUMBERS[len(kept)]} {count[1]}{'s' * (len(kept) != 1)}"
        return words.capitalize() if count[0][0].isupper() else words

    def shortened(time: re.Match[str]) -> str:
        count = int(time[1]) if time[1].isdigit() else _NUMBERS.index(time[1])
        minutes = count * (60 if time[2] == "hours" else 1) * share
        return f"Allow about {max(10, 10 * round(minutes / 10))} minutes"

    if kept != steps and len(steps) < len(_NUMBERS):
        text = re.sub(rf"(?i)\b{_NUMBERS[len(steps)]} (question|step)s\b", recounted, text)
        text = text.replace(f"{steps[0]} to {steps[-1]}", in_words(kept))
    text = _STEP_ROW.sub(lambda row: "" if f"step {row[1]}" in labels else row[0], text)
    text, is_timed = _TIME.subn(shortened, text)
    opening.source = without_mentions(text, labels)
    ending = "." if is_timed else ", so you will need less time."
    _add_to_opening(notebook, f"This course leaves out {in_words(labels)}{ending}", after=2)


def _fit_practice(notebook: NotebookNode, remaining: list[str]) -> None:
    """Make the Practice section offer only the lettered questions that remain."""
    letters = [name for name, question in built_in_questions().items() if question.practice]
    kept = [letter for letter in letters if f"({letter})" in remaining]
    if not kept or kept == letters:
        return
    offered = {letter for cell in notebook.cells for letter in _PRACTICE.findall(cell.source)}
    others = cycle([letter for letter in kept if letter not in offered] or kept)
    choice = " or ".join(f'`"{letter}"`' for letter in kept)
    for cell in notebook.cells:
        text = _ANY_LETTER.sub(choice, cell.source)
        cell.source = _PRACTICE.sub(lambda old: old[0] if old[0] in kept else next(others), text)


def _add_to_opening(notebook: NotebookNode, paragraph: str, after: int) -> None:
    if opening := _opening(notebook):
        paragraphs = opening.source.split("\n\n")
        opening.source = "\n\n".join([*paragraphs[:after], paragraph, *paragraphs[after:]])


def _opening(notebook: NotebookNode) -> NotebookNode | None:
    return next(filter(_is_prose, notebook.cells), None)


def _stated_points(notebook: NotebookNode) -> Iterator[StatedPoints]:
    """Yield the points that the headings and the first cell state, in the order of the text."""
    found = [
        StatedPoints(place, span, float(number[1]), covers)
        for place, heading, covers in _sections(notebook)
        if (number := _IN_HEADING.search(heading.string, *heading.span()))
        if (span := number.span(1)) and any(carries_points(notebook.cells[p]) for p in covers)
    ]
    if opening := _opening(notebook):
        place, steps = notebook.cells.index(opening), _steps(notebook)
        introduction, everything = opening.source.partition("\n##")[0], range(len(notebook.cells))
        if total := _IN_ALL.search(introduction):
            found.append(StatedPoints(place, total.span(1), float(total[1]), everything))
        for row in _STEP_ROW.finditer(introduction) if "| Points |\n" in introduction else ():
            if row[2] and (step := steps.get(f"step {row[1]}")):
                found.append(StatedPoints(place, row.span(2), float(row[2]), step))
    yield from sorted(found, key=lambda stated: (stated.place, stated.span))


def _sections(notebook: NotebookNode) -> Iterator[tuple[int, re.Match[str], range]]:
    """Yield each heading of a prompt, with the places of its cell and of the cells under it."""
    found = [(at, h) for at, h in headings(notebook) if not is_solution(notebook.cells[at])]
    for number, (place, heading) in enumerate(found):
        ends = (at for at, later in found[number + 1 :] if later["level"] <= heading["level"])
        yield place, heading, range(place, next(ends, len(notebook.cells)))


def _steps(notebook: NotebookNode) -> dict[str, range]:
    """Return the places of the cells of each step that carries points, by its label."""
    return {
        _label(heading["title"]): covers
        for _, heading, covers in _sections(notebook)
        if heading["level"] == "##" and any(carries_points(notebook.cells[p]) for p in covers)
    }


def _label(heading: str) -> str:
    if label := _LABEL.match(heading):
        return label[1] or label[3] or f"step {label[2]}"
    return f'"{_IN_HEADING.split(heading)[0].strip()}"'


def _points(notebook: NotebookNode, places: range | list[int]) -> float:
    parts = filter(carries_points, (notebook.cells[place] for place in places))
    return round(sum(float(cell.metadata.nbgrader.points) for cell in parts), 6)


def _sources(notebook: NotebookNode) -> set[str]:
    return {cell.source for cell in notebook.cells}


def grade_id(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def _answer(part: NotebookNode) -> str:
    return grade_id(part).removeprefix("test_")


def _question(part: NotebookNode) -> str:
    return str(part.metadata.get("mha", {}).get("question", _answer(part)))


def _calls(cell: NotebookNode, name: str) -> bool:
    call = rf"(?m)^[^#\n]*(?<![\w.])(?<!def ){re.escape(name)}\("
    return cell.cell_type == "code" and bool(re.search(call, cell.source))


def carries_points(cell: NotebookNode) -> bool:
    return bool(is_grade(cell) or is_task(cell))


def _is_prose(cell: NotebookNode) -> bool:
    return cell.cell_type == "markdown" and not (is_solution(cell) or carries_points(cell))


def _is_plain_prose(cell: NotebookNode) -> bool:
    return _is_prose(cell) and not cell.source.startswith("#")


def _is_supplied_code(cell: NotebookNode) -> bool:
    """Return whether later steps may need this code, which grading runs and no student writes."""
    is_shown_only = "skip-execution" in cell.metadata.get("tags", ())
    is_own = is_solution(cell) or is_grade(cell) or grade_id(cell).startswith("numbers_")
    return cell.cell_type == "code" and not (is_shown_only or is_own)
