"""course.toml, the plan of a course: reading it, and saying where it is wrong.

docs/reference/plan.md describes the file. Every setting is optional, so a course with no plan has
`Plan()`.
"""

import difflib
import re
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from mha_core import InputError
from mha_core._interface.checks import Result
from mha_core._interface.course import installed_course, lessons_in
from mha_grader._files import ASSIGNMENTS
from mha_grader._printing import listing, printable

PLAN_FILE = "course.toml"
START_PAGE = "00_start"
# This leaves out copies such as "01_one_head-Copy1" and "01_one_head (2)".
LESSON_NAME = re.compile(r"\d\d_[0-9a-z_]+|in_20_minutes")
_COURSE_SETTINGS = "title", "teacher", "timezone", "lessons", "assignments"
_ASSIGNMENT_SETTINGS = "leave_out", "due"
_MOST_BYTES = 20_000
_DUE = "due = 2027-03-01 17:00:00"
_EXAMPLES = {
    "title": 'title = "Attention"',
    "teacher": 'teacher = "Ada Quill"',
    "timezone": 'timezone = "Europe/London"',
    "lessons": 'lessons = [1, 2, 3, "in_20_minutes"]',
    "assignments": "[assignments.selftest], on a line of its own for each assignment",
    "leave_out": 'leave_out = ["d", "e"]',
    "due": _DUE,
}


@dataclass(frozen=True)
class PlannedAssignment:
    leave_out: tuple[str, ...] = ()  # the names of questions, or of their last parts
    due: datetime | None = None  # always with its zone


@dataclass(frozen=True)
class Plan:
    title: str = ""
    teacher: str = ""
    timezone: str = ""
    lessons: tuple[int | str, ...] | None = None  # numbers and names; None means all of them
    # In the file's order. None means those in source/ that use our checks.
    assignments: Mapping[str, PlannedAssignment] | None = None
    text: str = field(default="", compare=False, repr=False)  # the file, for messages

    def of(self, assignment: str) -> PlannedAssignment:
        return (self.assignments or {}).get(assignment, PlannedAssignment())

    def omits(self, name: str) -> bool:
        """Return whether this names a lesson or a built-in assignment that is left out."""
        if name in ASSIGNMENTS:
            return self.assignments is not None and name not in self.assignments
        if self.lessons is None or name == START_PAGE or not LESSON_NAME.fullmatch(name):
            return False
        return not any(_names(lesson, name) for lesson in self.lessons)

    def fitted(self, result: Result) -> Result:
        """Return a check's result without its pointers to lessons that are left out."""
        return result.within(lambda n: not self.omits(lesson_of(str(n)).removesuffix(".ipynb")))

    def require_lessons(self, present: Collection[str]) -> None:
        """Refuse a lesson that is none of those present."""
        for lesson in self.lessons or ():
            if not any(_names(lesson, name) for name in present):
                raise self.mistake(
                    f"There is no lesson {lesson!r}. Give a lesson's number, or its name in "
                    f"quotes: {', '.join(sorted(set(present) - {START_PAGE}))}.",
                    "lessons",
                )

    def require_assignments(self, present: Collection[str]) -> None:
        """Refuse an assignment that is none of those present, and is not built in."""
        known = [*dict.fromkeys([*present, *ASSIGNMENTS])]
        for name in self.assignments or ():
            if name not in known:
                problem = f"There is no assignment {name!r} in source/. {choices(name, known)}"
                raise self.mistake(problem, "assignments", name)

    def mistake(self, problem: str, *keys: str) -> InputError:
        """Return an error that quotes the line on which these nested keys are set."""
        return _mistake(self.text, _line_of(self.text, keys), problem)


def read_plan(root: Path) -> Plan:
    """Return the plan of the course in this folder."""
    path = root / PLAN_FILE
    if not path.is_file():
        return Plan()
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is over {_MOST_BYTES:,} bytes, which is too long for a plan.")
    try:
        # A plan that is pasted from a web page often has no-break spaces.
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8. Save it again with that encoding.") from None
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(text, str(error)) from None
    return _PlanReader(text).plan(settings)


@cache
def lesson_of(section: str) -> str:
    """Return the notebook that holds a section such as "2.4 Splitting and merging", or ""."""
    prefix = f"{section.partition('.')[0]:0>2}_"
    return next((p.name for p in lessons_in(installed_course()) if p.name.startswith(prefix)), "")


def spoken(due: datetime) -> str:
    """Return a due date as students read it, such as "Monday 1 March 2027, 17:00 (UTC)"."""
    clock = f"{due:%H:%M:%S}".removesuffix(":00")
    return f"{due:%A} {due.day} {due:%B %Y}, {clock} ({str(due.tzinfo).replace('_', ' ')})"


def choices(wrong: str, known: Collection[str]) -> str:
    """Return a sentence that suggests the nearest known name, or else lists them all."""
    if near := difflib.get_close_matches(wrong.lower(), known, n=1, cutoff=0.75):
        return f"Did you mean {near[0]}?"
    return f"Choose from {listing(list(known), 40)}."


class _PlanReader:
    """Checks the type and value of each setting."""

    def __init__(self, text: str) -> None:
        self._text, self._mistake = text, Plan(text=text).mistake

    def plan(self, settings: dict[str, Any]) -> Plan:
        self._require_known(settings, _COURSE_SETTINGS)
        title, teacher, zone = (self._words(settings, k) for k in ("title", "teacher", "timezone"))
        if zone and not _is_place(zone):
            raise self._mistake(
                f"{zone!r} is not the name of a time zone. Name a place, so that summer time is "
                f"known too: {_EXAMPLES['timezone']}",
                "timezone",
            )
        lessons = None
        if "lessons" in settings:
            lessons = tuple(map(_lesson, self._list(settings["lessons"], (int, str), "lessons")))
        tables, assignments = settings.get("assignments"), None
        if tables is not None:
            if not isinstance(tables, dict):
                raise self._wrong_form("assignments")
            assignments = {name: self._assignment(name, tables[name], zone) for name in tables}
        return Plan(title, teacher, zone, lessons, assignments, self._text)

    def _assignment(self, name: str, settings: Any, zone: str) -> PlannedAssignment:
        keys = "assignments", name
        if not isinstance(settings, dict):
            raise self._mistake(f"Write it as {_EXAMPLES['assignments']}.", *keys)
        self._require_known(settings, _ASSIGNMENT_SETTINGS, *keys)
        leave_out = self._list(settings.get("leave_out", []), (int, str), *keys, "leave_out")
        due = self._due(settings["due"], zone, *keys, "due") if "due" in settings else None
        return PlannedAssignment(tuple(str(question).strip() for question in leave_out), due)

    def _due(self, due: Any, zone: str, *keys: str) -> datetime:
        if isinstance(due, str) and ":" in due:
            with suppress(ValueError):
                due = datetime.fromisoformat(due.strip())
        if not isinstance(due, datetime):
            missing = isinstance(due, date | time)
            problem = "It needs both the day and the time" if missing else "This is not a date"
            raise self._mistake(f"{problem}. Write it with the year first, as {_DUE}", *keys)
        if not 2000 <= due.year < 3000:
            raise self._mistake(f"The year {due.year} must be a slip. Correct it.", *keys)
        if due.tzinfo:
            return due.astimezone(ZoneInfo(zone)) if zone else due
        if not zone:
            raise self._mistake(
                "A due date needs a time zone. Above the first [assignments] line, set yours: "
                f"{_EXAMPLES['timezone']}",
                *keys,
            )
        due = due.replace(tzinfo=ZoneInfo(zone))
        if due.utcoffset() != due.replace(fold=1).utcoffset():
            raise self._mistake(
                f"The clocks change then in {zone}, so that time comes twice or not at all. "
                "Choose another.",
                *keys,
            )
        return due

    def _require_known(self, settings: dict[str, Any], known: tuple[str, ...], *keys: str) -> None:
        for name in settings:
            if name in known:
                continue
            if name in _COURSE_SETTINGS:
                remedy = "Move it above the first [assignments] line."
            elif name in _ASSIGNMENT_SETTINGS:
                remedy = "Move it below its assignment's line, such as [assignments.selftest]."
            else:
                remedy = choices(name, known)
            owner = "An assignment" if keys else "The course"
            raise self._mistake(f"{owner} has no setting {name!r}. {remedy}", *keys, name)

    def _words(self, settings: dict[str, Any], key: str) -> str:
        if not isinstance(value := settings.get(key, ""), str):
            raise self._wrong_form(key)
        return " ".join(value.split())

    def _list(self, value: Any, kinds: tuple[type, ...], *keys: str) -> list[Any]:
        if not isinstance(value, list) or any(type(item) not in kinds for item in value):
            raise self._wrong_form(*keys)
        return value

    def _wrong_form(self, *keys: str) -> InputError:
        return self._mistake(f"Write it as {_EXAMPLES[keys[-1]]}", *keys)


def _lesson(written: int | str) -> int | str:
    name = str(written).strip().removesuffix(".ipynb")
    return int(name) if name.isdecimal() else name


def _names(lesson: int | str, name: str) -> bool:
    return name.startswith(f"{lesson:02}_") if isinstance(lesson, int) else name == lesson


def _is_place(zone: str) -> bool:
    """Return whether this names a zone with its summer time, which "EST" and "Etc/GMT+5" do not."""
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        return False
    return zone in ("UTC", "Etc/UTC") or ("/" in zone and not zone.startswith("Etc/"))


def _not_toml(text: str, error: str) -> InputError:
    lines = text.rstrip("\n").split("\n")
    place = re.search(r" \(at (?:line (\d+)|end)[^)]*\)$", error)
    number = min(int(place[1]), len(lines)) if place and place[1] else len(lines)
    line, remedy = lines[number - 1], "docs/reference/plan.md has an example."
    if set(line) & set("“”‘’„"):
        remedy = 'Use straight quotes, as in "this".'
    elif line.startswith("```"):
        remedy = "Remove the lines of backticks."
    elif "twice" in error or "overwrite" in error:
        remedy = "It is set twice, so remove one."
    elif key := next((key for key in _EXAMPLES if line.lstrip("[ \t").startswith(key)), ""):
        remedy = f"Write it as {_EXAMPLES[key]}"
    cause = error[: place.start()] if place else error
    return _mistake(text, number, f"This is not TOML ({cause}). {remedy}")


def _line_of(text: str, keys: tuple[str, ...]) -> int:
    """Return the number of the line on which these nested keys are set.

    tomllib gives no places, so longer and longer beginnings of the file are parsed.
    """
    lines, without = text.split("\n"), 0
    for count in range(1, len(lines) + 1):
        try:
            found = tomllib.loads("\n".join(lines[:count]))
            for key in keys:
                found = found[key]
        except tomllib.TOMLDecodeError:  # in the middle of a long list
            continue
        except KeyError:
            without = count
        else:
            break
    return min(without + 1, len(lines))


def _mistake(text: str, number: int, problem: str) -> InputError:
    line = text.split("\n")[number - 1].strip()[:100]
    return InputError(printable(f"{PLAN_FILE}, line {number}: {line}\n{problem}"))
