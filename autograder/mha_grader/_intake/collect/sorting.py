"""From the files of a download to each sender's latest attempt."""

from collections import defaultdict

from mha_grader._intake.collect.attempt import Attempt, Named, is_work
from mha_grader._intake.collect.download import Entry
from mha_grader._intake.collect.folders import attempts_in_folder, label_of
from mha_grader._intake.collect.ledger import Fate, Ledger
from mha_grader._intake.collect.systems import System, Users, recognise
from mha_grader._intake.roster.person import same_name
from mha_grader._model.record import FOLDER


def latest_attempts(
    entries: list[Entry], assignment: str, others: list[str], users: Users, ledger: Ledger
) -> tuple[str, list[Attempt]]:
    """The system that made the download, and one attempt for each sender."""
    ledger.enter((e for e in entries if e.is_clutter), Fate.IGNORED, "left by a program or system.")
    links = [entry for entry in entries if entry.is_link and not entry.is_clutter]
    ledger.not_understood(links, "it is a link or a device. Put the file itself in its place.")
    paths = _unwrapped({e: e.path for e in entries if e not in ledger.fates}, assignment)
    index = (entry for entry, path in paths.items() if path == "index.html")
    ledger.enter(index, Fate.IGNORED, "the LMS's list of the files.")
    paths = {entry: path for entry, path in paths.items() if entry not in ledger.fates}

    if recognised := recognise(paths):
        system, named = recognised
        name, attempts = (
            system.name,
            system.attempts(_ours(system, named, paths, assignment, ledger), users),
        )
    else:
        name, attempts = FOLDER, attempts_in_folder(paths, assignment, others, ledger)
    by_account = defaultdict(list)
    for attempt in attempts:
        if attempt.account:
            by_account[attempt.account].append(attempt)
        else:
            ledger.not_understood(attempt.entries, attempt.problem)
    return name, [_latest(own, ledger) for own in by_account.values()]


def _unwrapped(paths: dict[Entry, str], assignment: str) -> dict[Entry, str]:
    """Without the folders that hold the whole class, as when a download is zipped again."""
    tops = {path.split("/")[0] for path in paths.values()}
    if len(tops) != 1 or not all("/" in path for path in paths.values()) or recognise(paths):
        return paths
    inner = _unwrapped({e: path.partition("/")[2] for e, path in paths.items()}, assignment)
    labels = {label_of(path.split("/")[0], assignment) for path in inner.values() if is_work(path)}
    return inner if recognise(inner) or (len(labels) > 1 and "" not in labels) else paths


def _ours(
    system: System, named: Named, paths: dict[Entry, str], assignment: str, ledger: Ledger
) -> Named:
    """Keep the files that the system names for this assignment, and account for the rest."""
    ledger.not_understood(
        [entry for entry in paths if entry not in named],
        f"it is not named as {system.name} names files ({system.example}). If it is a student's, "
        "put it in a folder of its own, named by their id, and collect the folder above that.",
    )
    ours = {e: m for e, m in named.items() if m.groupdict().get("assignment") in (None, assignment)}
    ledger.enter((e for e in named if e not in ours), Fate.IGNORED, "for another assignment.")
    return ours


def _latest(attempts: list[Attempt], ledger: Ledger) -> Attempt:
    """One sender's last attempt that has files; or all of them as one, if any is in doubt."""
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
        return Attempt(latest.account, latest.sender, files, problem=problems[0])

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
