"""How each LMS names the files in its download."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from mha_grader._intake.collect.attempt import DownloadedAttempt, Named, is_work
from mha_grader._intake.collect.download import DownloadedFile, UnusableFile
from mha_grader._intake.roster.people import Person, named_person, same_name
from mha_grader._model.outcome import TIMESTAMP_FILE
from mha_grader._model.record import CANVAS, EXCHANGE, MOODLE
from mha_grader._model.times import plausible, read_time
from mha_grader._settings import MB

Users = Mapping[str, str]  # the names of the students whom the course knows, by LMS user id


@dataclass(frozen=True)
class NamingScheme:
    """The pattern of one system's file names, and the function that reads attempts from them."""

    name: str
    example: str
    pattern: str
    attempts: Callable[[Named, Users], list[DownloadedAttempt]]


def recognise(paths: dict[DownloadedFile, str]) -> tuple[NamingScheme, Named] | None:
    """Return the system that names at least half of the work, and the files that it names."""
    claims = ((system, _claimed(system, paths)) for system in SYSTEMS)
    system, named = max(claims, key=lambda claim: len(claim[1]))
    ours = {paths[entry].split("/")[0] for entry in named}
    others = {path.split("/")[0] for path in paths.values() if is_work(path)} - ours
    return (system, named) if named and len(ours) >= len(others) else None


def _claimed(system: NamingScheme, paths: dict[DownloadedFile, str]) -> Named:
    fits = re.compile(system.pattern).fullmatch
    return {e: match for e, path in paths.items() if len(path) < 1000 and (match := fits(path))}


def _moodle(named: Named, _: Users) -> list[DownloadedAttempt]:
    attempts: dict[tuple[str, str], DownloadedAttempt] = {}
    for entry, match in named.items():
        name, user = match["name"], match["user"]
        # Under anonymous marking, everyone is called Participant.
        is_anonymous = re.fullmatch(r"Participant|Teilnehmer\W?in", name)
        sender = named_person("" if is_anonymous else name, identifier=f"Participant {user}")
        attempt = attempts.setdefault((name, user), DownloadedAttempt(user, sender))
        attempt.files[entry] = match["file"]
    return list(attempts.values())


def _timed(
    user: str, sender: Person, text: str, read: Callable[[str], datetime]
) -> DownloadedAttempt:
    try:
        time = read(text)
    except ValueError as error:
        problem = f"its time cannot be read: {error}. Correct that in an unzipped copy."
        return DownloadedAttempt(user, sender, problem=problem)
    return DownloadedAttempt(user, sender).at(time)


def _brightspace(named: Named, _: Users) -> list[DownloadedAttempt]:
    attempts: dict[tuple[str, str, str], DownloadedAttempt] = {}
    for entry, match in named.items():
        user, name, time = key = match["user"], match["name"], match["time"]
        if key not in attempts:
            sender = named_person(name, lms_user_id=user, label=match["student_number"] or "")
            attempts[key] = _timed(user, sender, time, read_time)
        attempts[key].files[entry] = match["file"]
    return list(attempts.values())


def _blackboard(named: Named, _: Users) -> list[DownloadedAttempt]:
    senders = _blackboard_senders(named)
    attempts: dict[tuple[str, str], DownloadedAttempt] = {}
    for entry, match in named.items():
        prefix, time = key = match["prefix"], match["time"]
        if key not in attempts:
            attempts[key] = _timed(senders[prefix].login, senders[prefix], time, _blackboard_time)
        if match["file"]:
            attempts[key].files[entry] = match["file"]
        else:
            attempts[key].receipts.append(entry)
    titles = Counter(sender.login for sender in senders.values())
    for attempt in attempts.values():
        if titles[attempt.account] > 1:
            attempt.problem = "this student's files carry two titles. Download one assignment."
    return list(attempts.values())


def _blackboard_time(text: str) -> datetime:
    return plausible(datetime.strptime(text, "%Y-%m-%d-%H-%M-%S"))


def _blackboard_senders(named: Named) -> dict[str, Person]:
    """Return the sender of each prefix, which has the form Title_username.

    Both halves may hold underscores, so the username is taken from a receipt where there is one.
    """
    senders, titles = {}, set()
    for entry, match in named.items():
        if not match["file"] and entry.size < MB:
            with suppress(UnusableFile):
                line = re.match(r"[^:\n]+: *(.+) \((.+)\)", entry.read().decode(errors="replace"))
                if line and match["prefix"].endswith(f"_{line[2]}"):
                    senders[match["prefix"]] = named_person(line[1], login=line[2], label=line[2])
                    titles.add(match["prefix"].removesuffix(line[2]))
    prefixes = sorted({match["prefix"] for match in named.values()})
    shared = os.path.commonprefix(prefixes)  # noqa: RUF071
    titles = titles or {shared[: shared.rfind("_") + 1]} - {""}
    for prefix in set(prefixes) - set(senders):
        title = max(filter(prefix.startswith, titles), key=len, default=prefix.split("_")[0] + "_")
        user = prefix.removeprefix(title) or prefix
        senders[prefix] = Person(login=user, label=user)
    return senders


def _exchange(named: Named, _: Users) -> list[DownloadedAttempt]:
    attempts: dict[str, DownloadedAttempt] = {}
    for entry, match in named.items():
        user, folder = match["user"], match["folder"]
        if folder not in attempts:
            attempts[folder] = _timed(
                user, Person(login=user, label=user), match["time"], read_time
            )
        if match["file"] == TIMESTAMP_FILE:
            attempts[folder].receipts.append(entry)
        else:
            attempts[folder].files[entry] = match["file"]
    return list(attempts.values())


# Canvas writes <name>_[LATE_]<user id>_<file id>_<the student's own name for the file>.
_AFTER_NAME = (
    r"_(?P<late>LATE_|late_)?(?P<user>\d+)_"
    r"((?P<number>\d+)_|(?=(text|link)\.html$))(?P<file>[^/]+)"
)
_CANVAS_NAME = rf"(?P<anonymous>(LATE_)?anon_[A-Za-z0-9]+_)[^/]+|(?P<name>[^/]+?){_AFTER_NAME}"


class _CanvasName(NamedTuple):
    name: str
    user: str
    late: bool
    number: str
    file: str


def _canvas(named: Named, users: Users) -> list[DownloadedAttempt]:
    """Return one attempt for each user, since Canvas's zip holds only current submissions."""
    readings = {entry: _readings(match) for entry, match in named.items()}
    certain = {(only[0].name, only[0].user) for only in readings.values() if len(only) == 1}
    found: dict[tuple[str, str, bool], DownloadedAttempt] = {}
    unclear = []
    for entry, possible in readings.items():
        likely = _likely(possible, users, certain)
        if len(likely) != 1:
            unclear.append(
                DownloadedAttempt("", Person(), {entry: ""}, problem=_why_unclear(likely))
            )
            continue
        name, user, late, number, file = likely[0]
        attempt = DownloadedAttempt(user, named_person(name, lms_user_id=user), late=late)
        attempt = found.setdefault((name, user, late), attempt)
        attempt.files[entry] = file
        attempt.order = max(attempt.order, int(number or 0))  # file ids grow
        attempt.canvas_files += [f"{user}_{number}_{file}"] if number else []
    return [*found.values(), *unclear]


def _readings(match: re.Match[str]) -> list[_CanvasName]:
    """Return each way to read a file's name.

    There may be two, because a group's name may end in a number and a student's file may start with
    one.
    """
    if match["anonymous"]:
        return []
    longer = re.fullmatch(rf"(?P<name>.{{{len(match['name'])}}}_\d+){_AFTER_NAME}", match.string)
    return [
        _CanvasName(m["name"], m["user"], bool(m["late"]), m["number"] or "", m["file"])
        for m in (match, longer)
        if m and not (m is longer and (m["number"] or "").startswith("0"))
    ]


def _likely(
    readings: list[_CanvasName], users: Users, certain: set[tuple[str, str]]
) -> list[_CanvasName]:
    """Narrow the readings down by the other files, the roster or the name, in that order."""
    if len(readings) < 2:
        return readings
    student = readings[0]
    for fitting in (
        [reading for reading in readings if (reading.name, reading.user) in certain],
        [reading for reading in readings if reading.user in users],
        [student] if same_name(student.name, users.get(student.user, "")) else [],
    ):
        if len(fitting) == 1:
            return fitting
    return readings


def _why_unclear(readings: list[_CanvasName]) -> str:
    if not readings:
        return (
            "Canvas's anonymous names do not say whose work it is. Download the submissions again "
            "once Canvas shows the students' names."
        )
    return (
        f"it may be from Canvas's user {' or '.join(reading.user for reading in readings)}. "
        "Collect again with the Canvas gradebook as the roster, or put it in a folder named by "
        "the student's id, and collect the folder above that."
    )


# Canvas's pattern is the loosest, so it comes last and loses a tie.
SYSTEMS = (
    NamingScheme(
        MOODLE,
        "Jane Doe_5501_assignsubmission_file/notebook.ipynb",
        r"(?P<name>[^/]*?)_(?P<user>\d+)_assignsubmission_[a-z]+(_?/|_)(?P<file>.+)",
        _moodle,
    ),
    NamingScheme(
        "Blackboard",
        "Title_jdoe_attempt_2026-03-01-14-05-09_notebook.ipynb",
        # The word "attempt" is in the site's language.
        r"(?P<prefix>[^/_]*_[^/]+?)_[^/_\d]+_(?P<time>\d{4}(-\d\d){5})(\.txt|_(?P<file>.+))",
        _blackboard,
    ),
    NamingScheme(
        "Brightspace",
        "1234-5678 - Jane Doe - Sep 20, 2026 110 PM/notebook.ipynb",
        r"(?P<user>\d+)-\d+ - ((?P<student_number>[A-Za-z]{0,3}\d+)( - | ))?(?P<name>[^/]+?) ?- "
        r"(?P<time>((?!- )[^/])*\d{4}((?!- )[^/])*)( - |/)(?P<file>.+)",
        _brightspace,
    ),
    NamingScheme(
        EXCHANGE,
        "jdoe+selftest+2026-03-01 14:05:00.000000 UTC+code/notebook.ipynb",
        r"(?P<folder>(?P<user>[^/]+)\+(?P<assignment>[^/+]+)\+"
        r"(?P<time>\d{4}-\d\d-\d\d [\d:.]+ [+-]?\w+)(\+[^/]*)?)/(?P<file>.+)",
        _exchange,
    ),
    NamingScheme(CANVAS, "doejane_1234_98765_notebook.ipynb", _CANVAS_NAME, _canvas),
)
