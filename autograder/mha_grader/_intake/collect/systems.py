"""How each LMS names the files in its download."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from mha_grader._intake.collect.attempt import Attempt, is_work
from mha_grader._intake.collect.download import Entry, Unusable
from mha_grader._intake.roster.person import Person, split_name
from mha_grader._model.times import plausible, read_time
from mha_grader._settings import MB

Named = dict[Entry, re.Match[str]]


@dataclass(frozen=True)
class System:
    name: str
    example: str
    pattern: str
    attempts: Callable[[Named], list[Attempt]]


def _person(name: str, **known: str) -> Person:
    first, last = split_name(name)
    return Person(name=name, first_name=first, last_name=last, **known)


def _canvas(named: Named) -> list[Attempt]:
    """File ids grow. Going back, an attempt ends where the late mark or a notebook repeats."""
    attempts: list[Attempt] = []
    seen: set[str] = set()
    latest_first = sorted(named, key=lambda e: (named[e]["user"], -int(named[e]["number"] or 0)))
    previous = None
    for entry in latest_first:
        match = named[entry]
        name, user, late = key = match["name"], match["user"], bool(match["late"])
        original = re.sub(r"-\d+(?=\.\w+$)", "", match["file"]).casefold()  # Canvas adds -1, -2
        if key != previous or (original in seen and is_work(original)):
            sender, order = _person(name, lms_user_id=user), int(match["number"] or 0)
            attempts.append(Attempt(user, sender, order=order, late=late))
            previous, seen = key, set()
        seen.add(original)
        attempts[-1].files[entry] = match["file"]
    return attempts


def _moodle(named: Named) -> list[Attempt]:
    attempts: dict[tuple[str, str], Attempt] = {}
    for entry, match in named.items():
        name, user = match["name"], match["user"]
        # Under anonymous marking, everyone is called Participant.
        sender = _person("" if name == "Participant" else name, identifier=f"Participant {user}")
        attempts.setdefault((name, user), Attempt(user, sender)).files[entry] = match["file"]
    return list(attempts.values())


def _timed(user: str, sender: Person, text: str, read: Callable[[str], datetime]) -> Attempt:
    try:
        time = read(text)
    except ValueError as error:
        problem = f"its time cannot be read: {error}. Correct that in an unzipped copy."
        return Attempt(user, sender, problem=problem)
    return Attempt(user, sender, order=int(f"{time:%Y%m%d%H%M%S}"), time=time)


def _brightspace(named: Named) -> list[Attempt]:
    attempts: dict[tuple[str, str, str], Attempt] = {}
    for entry, match in named.items():
        user, name, time = key = match["user"], match["name"], match["time"]
        if key not in attempts:
            attempts[key] = _timed(user, _person(name, lms_user_id=user), time, read_time)
        attempts[key].files[entry] = match["file"]
    return list(attempts.values())


def _blackboard(named: Named) -> list[Attempt]:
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
    for (prefix, _), attempt in attempts.items():
        if any(p != prefix and sender.login == attempt.account for p, sender in senders.items()):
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
                    senders[match["prefix"]] = _person(line[1], login=line[2], label=line[2])
                    titles.add(match["prefix"].removesuffix(line[2]))
    prefixes = sorted({match["prefix"] for match in named.values()})
    shared = os.path.commonprefix(prefixes)  # noqa: RUF071
    titles = titles or {shared[: shared.rfind("_") + 1]} - {""}
    for prefix in set(prefixes) - set(senders):
        title = max(filter(prefix.startswith, titles), key=len, default=prefix.split("_")[0] + "_")
        user = prefix.removeprefix(title) or prefix
        senders[prefix] = Person(login=user, label=user)
    return senders


# Canvas's pattern is the loosest, so it is tried last.
SYSTEMS = (
    System(
        "Moodle",
        "Jane Doe_5501_assignsubmission_file/notebook.ipynb",
        r"(?P<name>[^/]*?)_(?P<user>\d+)_assignsubmission_[a-z]+(_?/|_)(?P<file>.+)",
        _moodle,
    ),
    System(
        "Blackboard",
        "Title_jdoe_attempt_2026-03-01-14-05-09_notebook.ipynb",
        r"(?P<prefix>[^/_]*_[^/]+?)_attempt_(?P<time>\d{4}(-\d\d){5})(\.txt|_(?P<file>.+))",
        _blackboard,
    ),
    System(
        "Brightspace",
        "1234-5678 - Jane Doe - Sep 20, 2026 110 PM/notebook.ipynb",
        r"(?P<user>\d+)-\d+ - (?P<name>[^/]+?) - "
        r"(?P<time>((?! - )[^/])*\d{4}((?! - )[^/])*)( - |/)(?P<file>.+)",
        _brightspace,
    ),
    System(
        "Canvas",
        "doejane_1234_98765_notebook.ipynb",
        r"(?P<name>[^/]+?)_(?P<late>LATE_|late_)?(?P<user>\d+)_"
        r"((?P<number>\d+)_|(?=(text|link)\.html$))(?P<file>[^/]+)",
        _canvas,
    ),
)


def recognise(paths: dict[Entry, str]) -> tuple[System, Named] | None:
    """The system that names at least half of what looks like work, and the files it names."""
    claimed: dict[System, Named] = defaultdict(dict)
    for entry, path in paths.items():
        for system in SYSTEMS:
            if len(path) < 1000 and (match := re.fullmatch(system.pattern, path)):
                claimed[system][entry] = match
                break
    if not claimed:
        return None
    system = max(claimed, key=lambda system: len(claimed[system]))
    ours = {paths[entry].split("/")[0] for entry in claimed[system]}
    others = {path.split("/")[0] for path in paths.values() if is_work(path)} - ours
    return (system, claimed[system]) if len(ours) >= len(others) else None
