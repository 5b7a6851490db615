"""How each LMS names the files in its download."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from mha_grader._intake.collect import canvas
from mha_grader._intake.collect.attempt import Attempt, Named, is_work
from mha_grader._intake.collect.download import Entry, Unusable
from mha_grader._intake.roster.person import Person, named_person
from mha_grader._model.outcome import TIMESTAMP_FILE
from mha_grader._model.record import CANVAS, EXCHANGE, MOODLE
from mha_grader._model.times import plausible, read_time
from mha_grader._settings import MB

Users = Mapping[str, str]  # the names of the students whom the course knows, by LMS user id


@dataclass(frozen=True)
class System:
    name: str
    example: str
    pattern: str
    attempts: Callable[[Named, Users], list[Attempt]]


def _moodle(named: Named, _: Users) -> list[Attempt]:
    attempts: dict[tuple[str, str], Attempt] = {}
    for entry, match in named.items():
        name, user = match["name"], match["user"]
        # Under anonymous marking, everyone is called Participant.
        is_anonymous = re.fullmatch(r"Participant|Teilnehmer\W?in", name)
        sender = named_person("" if is_anonymous else name, identifier=f"Participant {user}")
        attempts.setdefault((name, user), Attempt(user, sender)).files[entry] = match["file"]
    return list(attempts.values())


def _timed(user: str, sender: Person, text: str, read: Callable[[str], datetime]) -> Attempt:
    try:
        time = read(text)
    except ValueError as error:
        problem = f"its time cannot be read: {error}. Correct that in an unzipped copy."
        return Attempt(user, sender, problem=problem)
    return Attempt(user, sender).at(time)


def _brightspace(named: Named, _: Users) -> list[Attempt]:
    attempts: dict[tuple[str, str, str], Attempt] = {}
    for entry, match in named.items():
        user, name, time = key = match["user"], match["name"], match["time"]
        if key not in attempts:
            sender = named_person(name, lms_user_id=user, label=match["student_number"] or "")
            attempts[key] = _timed(user, sender, time, read_time)
        attempts[key].files[entry] = match["file"]
    return list(attempts.values())


def _blackboard(named: Named, _: Users) -> list[Attempt]:
    senders = _blackboard_senders(named)
    attempts: dict[tuple[str, str], Attempt] = {}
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
    """Split each Title_username. Both halves may hold underscores; a receipt settles it."""
    senders, titles = {}, set()
    for entry, match in named.items():
        if not match["file"] and entry.size < MB:
            with suppress(Unusable):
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


def _exchange(named: Named, _: Users) -> list[Attempt]:
    attempts: dict[str, Attempt] = {}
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


# Canvas's pattern is the loosest, so it comes last and loses a tie.
SYSTEMS = (
    System(
        MOODLE,
        "Jane Doe_5501_assignsubmission_file/notebook.ipynb",
        r"(?P<name>[^/]*?)_(?P<user>\d+)_assignsubmission_[a-z]+(_?/|_)(?P<file>.+)",
        _moodle,
    ),
    System(
        "Blackboard",
        "Title_jdoe_attempt_2026-03-01-14-05-09_notebook.ipynb",
        # The word "attempt" is in the site's language.
        r"(?P<prefix>[^/_]*_[^/]+?)_[^/_\d]+_(?P<time>\d{4}(-\d\d){5})(\.txt|_(?P<file>.+))",
        _blackboard,
    ),
    System(
        "Brightspace",
        "1234-5678 - Jane Doe - Sep 20, 2026 110 PM/notebook.ipynb",
        r"(?P<user>\d+)-\d+ - ((?P<student_number>[A-Za-z]{0,3}\d+)( - | ))?(?P<name>[^/]+?) ?- "
        r"(?P<time>((?!- )[^/])*\d{4}((?!- )[^/])*)( - |/)(?P<file>.+)",
        _brightspace,
    ),
    System(
        EXCHANGE,
        "jdoe+selftest+2026-03-01 14:05:00.000000 UTC+code/notebook.ipynb",
        r"(?P<folder>(?P<user>[^/]+)\+(?P<assignment>[^/+]+)\+"
        r"(?P<time>\d{4}-\d\d-\d\d [\d:.]+ [+-]?\w+)(\+[^/]*)?)/(?P<file>.+)",
        _exchange,
    ),
    System(CANVAS, "doejane_1234_98765_notebook.ipynb", canvas.PATTERN, canvas.attempts),
)


def recognise(paths: dict[Entry, str]) -> tuple[System, Named] | None:
    """The system that names at least half of what looks like work, and the files it names."""
    claims = ((system, _claimed(system, paths)) for system in SYSTEMS)
    system, named = max(claims, key=lambda claim: len(claim[1]))
    ours = {paths[entry].split("/")[0] for entry in named}
    others = {path.split("/")[0] for path in paths.values() if is_work(path)} - ours
    return (system, named) if named and len(ours) >= len(others) else None


def _claimed(system: System, paths: dict[Entry, str]) -> Named:
    fits = re.compile(system.pattern).fullmatch
    return {e: match for e, path in paths.items() if len(path) < 1000 and (match := fits(path))}
