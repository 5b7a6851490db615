"""Sorting a download's files into each sender's latest attempt.

A download that no LMS named is read as a plain folder, with a subfolder or a file for each student.
"""

import re
from collections import defaultdict
from contextlib import suppress

from mha_grader._intake.collect.attempt import DownloadedAttempt, Named, is_work
from mha_grader._intake.collect.download import DownloadedFile, Fate, Ledger, UnusableFile
from mha_grader._intake.collect.systems import NamingScheme, Users, recognise
from mha_grader._intake.roster.people import Person, same_name, split_name, words
from mha_grader._model.outcome import TIMESTAMP_FILE
from mha_grader._model.record import FOLDER
from mha_grader._model.times import written_time


def latest_attempts(
    entries: list[DownloadedFile], assignment: str, others: list[str], users: Users, ledger: Ledger
) -> tuple[str, list[DownloadedAttempt]]:
    """Return the name of the system that made the download, and one attempt for each sender."""
    ledger.enter((e for e in entries if e.is_clutter), Fate.IGNORED, "left by a program or system.")
    links = [entry for entry in entries if entry.is_link and not entry.is_clutter]
    ledger.not_understood(links, "it is a link or a device. Put the file itself in its place.")
    paths = _unwrapped({e: e.path for e in entries if e not in ledger.fates}, assignment)
    index = (entry for entry, path in paths.items() if path == "index.html")
    ledger.enter(index, Fate.IGNORED, "the LMS's list of the files.")
    paths = {entry: path for entry, path in paths.items() if entry not in ledger.fates}

    if recognised := recognise(paths):
        system, named = recognised
        ours = _ours(system, named, paths, assignment, ledger)
        name, attempts = system.name, system.attempts(ours, users)
    else:
        name, attempts = FOLDER, attempts_in_folder(paths, assignment, others, ledger)
    by_account = defaultdict(list)
    for attempt in attempts:
        if attempt.account:
            by_account[attempt.account].append(attempt)
        else:
            ledger.not_understood(attempt.entries, attempt.problem)
    return name, [_latest(own, ledger) for own in by_account.values()]


def _unwrapped(paths: dict[DownloadedFile, str], assignment: str) -> dict[DownloadedFile, str]:
    """Return the paths without any folders that hold the whole class, as in a zip of a download."""
    tops = {path.split("/")[0] for path in paths.values()}
    if len(tops) != 1 or not all("/" in path for path in paths.values()) or recognise(paths):
        return paths
    inner = _unwrapped({e: path.partition("/")[2] for e, path in paths.items()}, assignment)
    labels = {label_of(path.split("/")[0], assignment) for path in inner.values() if is_work(path)}
    return inner if recognise(inner) or (len(labels) > 1 and "" not in labels) else paths


def _ours(
    system: NamingScheme,
    named: Named,
    paths: dict[DownloadedFile, str],
    assignment: str,
    ledger: Ledger,
) -> Named:
    """Return the files that the system names for this assignment. The rest go in the ledger."""
    ledger.not_understood(
        [entry for entry in paths if entry not in named],
        f"it is not named as {system.name} names files ({system.example}). If it is a student's, "
        "put it in a folder of its own, named by their id, and collect the folder above that.",
    )
    ours = {e: m for e, m in named.items() if m.groupdict().get("assignment") in (None, assignment)}
    ledger.enter((e for e in named if e not in ours), Fate.IGNORED, "for another assignment.")
    return ours


def _latest(attempts: list[DownloadedAttempt], ledger: Ledger) -> DownloadedAttempt:
    """Return one sender's last attempt that has files.

    If any of their attempts is in doubt, return one that holds all their files and the problem.
    """
    latest = max(attempts, key=lambda attempt: (bool(attempt.files), attempt.order))
    problems = [attempt.problem for attempt in attempts if attempt.problem]
    names = sorted({attempt.sender.name for attempt in attempts})
    if not all(same_name(name, names[0]) for name in names[1:]):
        problems.append(
            f"the id {latest.account} comes with the names {' and '.join(names)}. Put each "
            "student's files in a folder named by their id, and collect the folder above those."
        )
    if not latest.files:
        problems.append("the attempt holds no file. Look at it in the LMS.")
    if problems:
        files = {entry: "" for attempt in attempts for entry in attempt.entries}
        return DownloadedAttempt(latest.account, latest.sender, files, problem=problems[0])

    for attempt in attempts:
        ledger.enter(attempt.receipts, Fate.IGNORED, "a receipt, and not the student's work.")
    earlier = (attempt for attempt in attempts if attempt.files and attempt is not latest)
    latest.earlier = sorted(earlier, key=lambda attempt: -attempt.order)
    if any(attempt.order > latest.order for attempt in attempts):
        ledger.notices.append(f"{latest.sender}: a later attempt holds no file, and was not taken.")
    with_work = [attempt for attempt in attempts if any(map(is_work, attempt.files.values()))]
    if with_work and latest not in with_work:
        ledger.notices.append(
            f"{latest.sender}: the latest attempt seems to hold no notebook, but an earlier one "
            "does. To grade that one, collect it from a folder named by the student's id."
        )
    return latest


def label_of(name: str, assignment: str) -> str:
    """Return the part that names the student in `jdoe.ipynb` or `selftest_jdoe (1).ipynb`."""
    stem = re.sub(r"(\.ipynb.*|(\.tar)?\.\w+)$", "", name, flags=re.IGNORECASE)
    stem = re.sub(r" ?\(\d+\)$", "", stem)
    title = "[ _-]?".join(map(re.escape, assignment))
    if re.fullmatch(rf"{title}(-\d)?|untitled\d*", stem, re.IGNORECASE):
        return ""
    return re.sub(rf"^{title}[ _.-]+|[ _.-]+{title}$", "", stem, flags=re.IGNORECASE).strip()


def names_a_student(label: str) -> bool:
    """Return whether a folder's name reads as an id, an address or a name, and not as a code."""
    pieces = re.split(r"[ _]+", label)
    numbered = sum(any(map(str.isdigit, piece)) for piece in pieces)
    if numbered > 1 or (numbered and len(pieces) > 3):
        return False
    return not re.search(r"[()\[\]=#]| - |\d{4}-\d\d-\d\d|submission|attempt", label, re.IGNORECASE)


def attempts_in_folder(
    paths: dict[DownloadedFile, str], assignment: str, others: list[str], ledger: Ledger
) -> list[DownloadedAttempt]:
    """Return an attempt for each student in a folder. `others` are the other assignments."""
    attempts: dict[str, DownloadedAttempt] = {}
    # Notebooks come first, so that other loose files can join the student whom they name.
    for entry, path in sorted(paths.items(), key=lambda item: not is_work(item[1])):
        top, _, inner = path.partition("/")
        label = top if inner else label_of(top, assignment)
        if inner.split("/")[0] in others and "/" in inner:
            ledger.enter([entry], Fate.IGNORED, "in the folder of another assignment.")
        elif not words(label) or label in (assignment, *others) or label.startswith("."):
            ledger.not_understood(
                [entry], "its name does not say whose it is. Name it by their id."
            )
        elif inner or is_work(top) or top.lower().endswith(".pdf") or label in attempts:
            attempt = attempts.setdefault(label, DownloadedAttempt(label, _sender(label)))
            name = inner.removeprefix(f"{assignment}/") or top
            if name == TIMESTAMP_FILE:
                _read_timestamp(attempt, entry)
            else:
                attempt.files[entry] = name
        else:
            ledger.not_understood(
                [entry], "it is not a notebook. If it is a student's, put it in their subfolder."
            )
    return list(attempts.values())


def _sender(label: str) -> Person:
    first, last = split_name(label) if " " in label else ("", "")
    return Person(name=label, first_name=first, last_name=last, label=label)


def _read_timestamp(attempt: DownloadedAttempt, entry: DownloadedFile) -> None:
    attempt.receipts.append(entry)
    with suppress(UnusableFile):
        if entry.size < 100:
            attempt.time = written_time(entry.read())
    if attempt.time is None:
        attempt.problem = (
            f"its {TIMESTAMP_FILE} holds no time such as 2026-03-01 14:05:00 UTC. "
            "Correct or remove that file."
        )
