"""`mha-grade collect`: take an LMS zip or a folder into submitted/."""

from collections import defaultdict
from datetime import UTC
from pathlib import Path

from mha_core import InputError
from mha_grader._intake.collect.attempt import Attempt
from mha_grader._intake.collect.contents import contents, digest_of
from mha_grader._intake.collect.download import Unusable, open_download
from mha_grader._intake.collect.identify import apply_roster, identify, refuse_another_assignment
from mha_grader._intake.collect.ledger import Fate, Ledger
from mha_grader._intake.collect.settings import Collect
from mha_grader._intake.collect.sorting import latest_attempts
from mha_grader._intake.collect.store import Change, Store
from mha_grader._intake.collect.students import enrol, known_students, remember
from mha_grader._intake.collect.summary import summary
from mha_grader._intake.roster.reader import read_roster
from mha_grader._model.course import Course
from mha_grader._model.record import FOLDER, NotUnderstood, Record, Taken
from mha_grader._model.timestamps import stamp
from mha_grader._printing import printable


def collect(
    course: Course,
    assignment: str,
    path: Path,
    roster: Path | None = None,
    encoding: str | None = None,
) -> str:
    """Collect `path`, and return the account of it."""
    course.require_assignment(assignment)
    if encoding and not roster:
        raise InputError("--encoding says how the roster was saved, so give --roster too.")
    _refuse_own_folders(course, assignment, path)
    settings, ledger = Collect.of(course.config), Ledger()
    others = [name for name in course.assignments() if name != assignment]
    with open_download(path, settings) as entries, course.lock():
        if roster and roster.resolve().is_relative_to(path.resolve()):
            inside = roster.resolve().relative_to(path.resolve()).as_posix()
            ledger.enter((e for e in entries if e.path == inside), Fate.IGNORED, "the roster.")
        system, attempts = latest_attempts(entries, assignment, others, ledger)
        if not attempts and not roster:
            raise InputError(_nothing_found(path, ledger))
        listed = read_roster(roster, assignment, encoding) if roster else None
        record = Record.read(course, assignment)
        with course.gradebook() as gradebook:
            students = known_students(course, gradebook, assignment)
            refuse_another_assignment(assignment, attempts, students)
            if listed:
                apply_roster(listed, attempts, students, record, ledger)
            identified = identify(attempts, students, ledger)
            remember(students, record)
            record.write(course, assignment)
            enrol(students, gradebook)
        try:
            store = Store(course, assignment, record)
            _release_accounts(system, identified, record, store, ledger)
            changes = _take(system, identified, store, settings, ledger)
            # A folder is the instructor's own word on what to grade, even where it is nothing new.
            confirmed = changes[Change.UNCHANGED] if system == FOLDER else []
            settled = {*changes[Change.NEW], *changes[Change.REPLACED], *confirmed}
            _account(record, ledger, path.resolve().name, settled)
        finally:
            record.write(course, assignment)
        return summary(course, assignment, system, identified, changes, ledger, listed)


def _refuse_own_folders(course: Course, assignment: str, path: Path) -> None:
    given = path.resolve()
    submitted = (course.root / course.coursedir.submitted_directory).resolve()
    if submitted.is_relative_to(given) or given.is_relative_to(submitted):
        raise InputError(
            f"{path} overlaps the course's submitted/ folder, and collecting never changes its "
            f"source. What is there already needs no collecting: run `mha-grade autograde "
            f"{assignment}`. Keep downloads in another folder."
        )


def _nothing_found(path: Path, ledger: Ledger) -> str:
    files = "\n".join(map(printable, ledger.lines()[:30])) if ledger.fates else "It holds no files."
    return (
        f"{path} holds no submission, so nothing was changed. Give a Canvas, Moodle, Blackboard "
        f"or Brightspace zip, or a folder with a subfolder or a notebook for each student.\n{files}"
    )


def _release_accounts(
    system: str, identified: dict[str, Attempt], record: Record, store: Store, ledger: Ledger
) -> None:
    """Take files away from a student when a corrected roster says that they are another's."""
    owners = {(system, attempt.account): student for student, attempt in identified.items()}
    for student, taken in list(record.taken.items()):
        if (owner := owners.get((taken.system, taken.account), student)) != student:
            store.set_aside(student)
            ledger.notices.append(
                f"What was collected for {student} is {owner}'s, so it was moved. Marks made by "
                f"hand do not follow it. If {student} is nobody else, run "
                f"`nbgrader db student remove {student} --force`."
            )


def _take(
    system: str, identified: dict[str, Attempt], store: Store, settings: Collect, ledger: Ledger
) -> dict[Change, list[str]]:
    changes = defaultdict(list)
    for student, attempt in sorted(identified.items()):
        try:
            files = contents(attempt, settings, ledger)
        except Unusable as error:
            ledger.not_understood(list(attempt.files), str(error), [student])
            continue
        saved = max((entry.saved for entry in attempt.files if entry.saved), default=None)
        new = Taken(
            system,
            attempt.account,
            attempt.order,
            time=stamp(settings.utc(attempt.time)) if attempt.time else "",
            late=attempt.late,
            saved=stamp(saved.astimezone(UTC)) if saved else "",
            digest=digest_of(files),
        )
        change = store.put(student, new, files)
        changes[change].append(student)
        if change is Change.OLDER:
            ledger.enter(attempt.files, Fate.SUPERSEDED, "a later attempt was collected before.")
        else:
            ledger.enter(attempt.files, Fate.TAKEN, f"for {student}.")
    return changes


def _account(record: Record, ledger: Ledger, name: str, settled: set[str]) -> None:
    """Record each file's fate, and keep what earlier downloads left open."""
    record.last_download = sorted(
        [e.path, str(fate), why] for e, (fate, why) in ledger.fates.items()
    )
    again = {entry.path for entry in ledger.fates}
    still_open = []
    for item in record.not_understood:
        waiting = [student for student in item.students if student not in settled]
        if item.download != name and item.file not in again and (waiting or not item.students):
            still_open.append(NotUnderstood(item.file, item.reason, item.download, waiting))
    record.not_understood = still_open + [
        NotUnderstood(entry.path, ledger.fates[entry][1], name, students)
        for entry, students in ledger.owners.items()
    ]
