"""`mha-grade collect`: take an LMS zip or a folder into submitted/, and say what was done."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from nbgrader.api import Student

from mha_core import InputError
from mha_grader._intake.collect.attempt import DownloadedAttempt
from mha_grader._intake.collect.download import Fate, Ledger, open_download
from mha_grader._intake.collect.identify import identify
from mha_grader._intake.collect.rostering import (
    apply_roster,
    for_this_download,
    match_other_ids,
    refuse_another_assignment,
    with_time,
)
from mha_grader._intake.collect.settings import Collect
from mha_grader._intake.collect.sorting import latest_attempts
from mha_grader._intake.collect.store import SubmissionChange, SubmissionStore
from mha_grader._intake.collect.taking import AttemptTaker
from mha_grader._intake.roster.reader import EXPORT_FORMATS, Roster, read_roster
from mha_grader._intake.students import enrol, known_students, remember
from mha_grader._model.arrivals import accept_time, note_arrivals, sent_to
from mha_grader._model.course import Course
from mha_grader._model.deadlines import Deadlines
from mha_grader._model.holds import open_drafts
from mha_grader._model.record import (
    CANVAS,
    EXCHANGE,
    FOLDER,
    MOODLE,
    CollectionRecord,
    NotUnderstood,
)
from mha_grader._model.times import stamp
from mha_grader._printing import listing, printable


def collect(
    course: Course,
    assignment: str,
    path: Path,
    roster: Path | None = None,
    encoding: str | None = None,
    accept_drafts: bool = False,
    accept_times: bool = False,
) -> str:
    """Collect `path`, and return a summary for the instructor."""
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
        listed = read_roster(roster, assignment, encoding) if roster else None
        record = CollectionRecord.read(course, assignment)
        store = SubmissionStore(course, assignment, record)
        with course.gradebook() as gradebook:
            deadlines = Deadlines(course, gradebook, assignment, record)
            students = known_students(course, gradebook, assignment)
            everyone = [*students.enrolled(), *(listed.people if listed else ())]
            users = {person.lms_user_id: person.name for person in everyone}
            system, attempts = latest_attempts(entries, assignment, others, users, ledger)
            refuse_another_assignment(assignment, attempts, students)
            if listed:
                listed = for_this_download(listed, attempts, ledger)
                match_other_ids(listed, attempts, students)
                apply_roster(listed, students, record, settings, ledger)
            elif not attempts:
                raise InputError(_nothing_found(path, ledger))
            store.read_clocks(settings)
            if system == EXCHANGE:
                _note_arrivals(path, assignment, attempts, record)
            identified = identify(system, attempts, students, record, ledger)
            remember(students, record)
            record.write(course, assignment)
            enrol(students, gradebook)
        if listed and system == MOODLE:
            identified = {s: with_time(a, students.by_id[s], listed) for s, a in identified.items()}
        taker = AttemptTaker(
            system, path.resolve().name, record, store, deadlines, settings, ledger
        )
        try:
            _release_accounts(system, identified, record, store, ledger)
            for student, attempt in sorted(identified.items()):
                taker.take(student, attempt)
            for student in open_drafts(record) if accept_drafts else ():
                record.taken[student].accepted = True
            _record_fates(taker)
            store.commit()
        finally:
            store.discard()
        if accept_times:
            for student in identified:
                accept_time(course, assignment, record, student)
            record.write(course, assignment)
        return summary(course, assignment, taker, identified, listed)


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


def _note_arrivals(
    path: Path, assignment: str, attempts: list[DownloadedAttempt], record: CollectionRecord
) -> None:
    """Record when the work reached the exchange.

    A zip of the exchange has lost those times, so the present time stands in for them.
    """
    if folder := next(path.rglob("*+*+*"), None):
        note_arrivals(record, sent_to(folder.parent, assignment))
    for attempt in attempts:
        record.arrivals.setdefault(attempt.account, {"": stamp(datetime.now(UTC))})


def _release_accounts(
    system: str,
    identified: dict[str, DownloadedAttempt],
    record: CollectionRecord,
    store: SubmissionStore,
    ledger: Ledger,
) -> None:
    """Take files away from a student when a corrected roster says that they are another's."""
    owners = defaultdict(list)
    for student, attempt in identified.items():
        owners[system, attempt.account].append(student)
    for student, taken in list(record.taken.items()):
        if student not in (rightful := owners.get((taken.system, taken.account), [student])):
            store.release(student)
            ledger.notices.append(
                f"What was collected for {student} belongs to {listing(rightful)}, so it was "
                f"moved. Marks made by hand do not follow it. If {student} is nobody else, run "
                f"`mha-grade remove {student}`."
            )


def _record_fates(taker: AttemptTaker) -> None:
    """Record each file's fate, and keep the open questions about earlier downloads."""
    record, ledger, name = taker.record, taker.ledger, taker.download
    settling = [SubmissionChange.NEW, SubmissionChange.REPLACED, SubmissionChange.RESTORED]
    if taker.system == FOLDER:  # the instructor chose these files, even if they are not new
        settling.append(SubmissionChange.UNCHANGED)
    settled = {student for change in settling for student in taker.changes.get(change, ())}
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


def summary(
    course: Course,
    assignment: str,
    taker: AttemptTaker,
    attempts: dict[str, DownloadedAttempt],
    roster: Roster | None,
) -> str:
    system, ledger, record = taker.system, taker.ledger, taker.record
    sources = {FOLDER: "a folder of students", EXCHANGE: f"the {EXCHANGE}"}
    source = sources.get(system, f"a {system} download")
    lines = [f"Read as {source}. Files: {len(ledger.fates)}", *ledger.lines(), ""]
    if roster:
        lines.append(f"Roster, read as a {roster.kind}: {len(roster.people)}")
    lines += _students(course, assignment, taker.changes, record, ledger)
    if teams := {attempt.team for attempt in attempts.values()} - {""}:
        lines.append(f"Teams, with a copy for each member: {len(teams)} ({listing(sorted(teams))})")
    if extended := sorted(student for student, known in record.students.items() if known.extension):
        lines.append(f"With an extension in Moodle: {len(extended)} ({listing(extended)})")
    if late := sorted(student for student, attempt in attempts.items() if attempt.late):
        lines.append(f"Marked late by {system}: {len(late)} ({listing(late)})")
    notices = dict.fromkeys([*ledger.notices, *_advice(course, assignment, taker, attempts)])
    lines += [f"Note: {notice}" for notice in notices]
    lines.append(
        f"Every file is listed in collected/{assignment}.json. "
        f"Next: `mha-grade autograde {assignment}`."
    )
    return printable("\n".join(lines))


def _students(
    course: Course,
    assignment: str,
    changes: dict[SubmissionChange, list[str]],
    record: CollectionRecord,
    ledger: Ledger,
) -> Iterator[str]:
    for change in SubmissionChange:
        if students := changes.get(change):
            named = (
                f" ({listing(students)})"
                if change not in (SubmissionChange.NEW, SubmissionChange.UNCHANGED)
                else ""
            )
            yield f"Submissions {change}: {len(students)}{named}"
    with course.gradebook() as gradebook:
        everyone = {student for (student,) in gradebook.db.query(Student.id)}
    present = course.students_in("submitted", assignment)
    if absent := sorted(everyone.difference(present, record.excused, *ledger.owners.values())):
        yield f"Absent: {len(absent)} ({listing(absent)})"
    if record.excused:
        yield f"Excused in Canvas: {len(record.excused)} ({listing(record.excused)})"


def _advice(
    course: Course, assignment: str, taker: AttemptTaker, attempts: dict[str, DownloadedAttempt]
) -> Iterator[str]:
    system, changes, record = taker.system, taker.changes, taker.record
    if drafts := open_drafts(record):
        yield (
            f"Moodle has these as drafts, so each needs a person: {listing(drafts)}. To grade them "
            "all the same, collect again with --accept-drafts."
        )
    gradebooks = map(record.columns, EXPORT_FORMATS.values())
    if any(headings and not chosen for headings, chosen in gradebooks):
        yield (
            f"No single column of the gradebook is titled {assignment}. Name the right one when "
            "you export, with --column."
        )
    if changes.get(SubmissionChange.REPLACED) or changes.get(SubmissionChange.RESTORED):
        yield f"The attempts that were replaced are kept in collected/{assignment}/earlier/."
    if changes.get(SubmissionChange.OLDER):
        yield "To take an older attempt after all, move the student's folder out of submitted/."
    timed = [attempt.time for attempt in attempts.values() if attempt.time]
    if timed and system not in (FOLDER, EXCHANGE):
        if zone := taker.settings.timezone:
            yield f"{system}'s times were read as {zone} time."
        else:
            yield (
                f"{system} does not name the time zone of its times. Set timezone in "
                "course.toml and collect again. Until then they are shown as this "
                f"computer's ({timed[0].astimezone():%Z}), and work whose late penalty depends on "
                "the zone needs a person."
            )
    if len(timed) < len(attempts) and taker.deadlines.policy.penalises:
        yield {
            CANVAS: "Canvas gives no times, so the penalty of late work needs a person.",
            MOODLE: "Moodle's zip has no times, so work without one needs a person.",
        }.get(system, "A submission without a timestamp.txt never counts as late.")
    if system == MOODLE and not record.has_worksheet:
        yield (
            "Moodle's zip does not tell a team from a student, and has no times. Collect it again "
            "with the grading worksheet as the roster, or nothing can be sent back to Moodle."
        )
    # One download may hold several assignments, so an attempt that names this one is no stray.
    sent = [" ".join(attempt.files.values()) for attempt in attempts.values()]
    for other in set(course.assignments()) - {assignment}:
        named = sum(other in names and assignment not in names.replace(other, "") for names in sent)
        if named > max(1, len(attempts) / 2):
            yield f"Most of these files are named after {other}. Is this the right download?"
