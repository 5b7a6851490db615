"""The reasons for asking a person that come from collecting, such as a draft or an unclear time.

They are worked out afresh each time, so each lasts until its cause is gone.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nbgrader.api import Gradebook

from mha_grader._model.arrivals import inbound_folder, later_arrivals, sent_to
from mha_grader._model.course import Course
from mha_grader._model.deadlines import Deadlines, LatePolicy
from mha_grader._model.outcome import TIMESTAMP_FILE, files_in, same_work
from mha_grader._model.reasons import Kind, Reason
from mha_grader._model.record import EXCHANGE, MOODLE, CollectedAttempt, CollectionRecord, Identity
from mha_grader._model.times import clock_in, from_stamp, stamp_in

Reasons = Iterator[tuple[str, Reason]]  # each with its student
_SET_THE_TIME = (
    "Set the time on the marking page. You can also write it, as 2026-03-01 14:05:00 UTC, into "
    f"{TIMESTAMP_FILE} in the submission's folder, and autograde again."
)


def holds(course: Course, gradebook: Gradebook, assignment: str) -> dict[str, list[Reason]]:
    """Return the reasons why each student's grade cannot be final yet, by student."""
    record = CollectionRecord.read(course, assignment)
    deadlines = Deadlines(course, gradebook, assignment, record)
    found = [*_left_open(record), *_untimed(course, assignment, record, deadlines)]
    if deadlines.due and deadlines.policy.penalises:
        found += _unknown_zone(course, assignment, record, deadlines)
        found += _backdated(course, assignment, record, deadlines)
        found += _earlier_in_exchange(course, assignment, deadlines)
    found += _another_attempt_counts(course, assignment, record, deadlines)
    reasons = defaultdict(list)
    for student, reason in found:
        reasons[student].append(reason)
    return dict(reasons)


def penalises_lateness(course: Course) -> bool:
    return LatePolicy(course).penalises


def open_drafts(record: CollectionRecord) -> list[str]:
    """Return the students whose work is a draft in Moodle that nobody has accepted."""
    return [
        student
        for student, taken in record.taken.items()
        if record.students.get(student, Identity()).draft
        and taken.system == MOODLE
        and not taken.accepted
    ]


def _left_open(record: CollectionRecord) -> Reasons:
    for item in record.not_understood:
        for student in item.students:
            reason = f"{item.file} was not collected: {item.reason}"
            yield student, Reason(Kind.NOT_COLLECTED, reason, about=item.file)
    for student in record.arriving:
        reason = "Collecting was interrupted. Run the same `mha-grade collect` again."
        yield student, Reason(Kind.INTERRUPTED, reason)
    for student in open_drafts(record):
        reason = (
            "Moodle has this as a draft, which the student has not submitted. To grade it all the "
            "same, collect again with --accept-drafts."
        )
        yield student, Reason(Kind.DRAFT, reason)


def _untimed(
    course: Course, assignment: str, record: CollectionRecord, deadlines: Deadlines
) -> Reasons:
    """Yield a reason wherever a penalty may be due, but the time or the due date is missing."""
    for student, taken in record.taken.items() if deadlines.policy.penalises else ():
        folder = course.folder("submitted", assignment, student)
        if not folder.is_dir():
            continue
        if deadlines.due is None:
            if taken.late:
                reason = (
                    f"{taken.system} marks this late, but there is no due date to work out the "
                    f"penalty from. Set one in course.toml, as due = 2027-03-01 17:00:00 under "
                    f"[assignments.{assignment}]."
                )
                yield student, Reason(Kind.NO_DUE_DATE, reason)
        elif (folder / TIMESTAMP_FILE).is_file() or deadlines.collected_in_time(student, taken):
            continue
        elif taken.late:
            reason = (
                f"{taken.system} marks this late but gives no time, so the penalty is not known. "
                f"{_SET_THE_TIME}"
            )
            yield student, Reason(Kind.LATE_WITHOUT_TIME, reason)
        elif taken.system == MOODLE and not record.students.get(student, Identity()).draft:
            reason = (
                "No worksheet gives the time of this attempt, so it may be late. Collect Moodle's "
                "zip again with a fresh grading worksheet as the roster, and autograde again."
            )
            yield student, Reason(Kind.LATE_WITHOUT_TIME, reason)


def _unknown_zone(
    course: Course, assignment: str, record: CollectionRecord, deadlines: Deadlines
) -> Reasons:
    """Yield a reason wherever a time has no zone, and the penalty depends on the zone."""
    for student in course.students_in("submitted", assignment):
        folder = course.folder("submitted", assignment, student)
        if (clock := clock_in(folder)) and deadlines.depends_on_zone(student, "", clock):
            reason = (
                f"The late penalty depends on the zone of {clock}, and {TIMESTAMP_FILE} names "
                "none. Add one, such as UTC or Europe/London, to that file in the submission's "
                "folder, and autograde again."
            )
            yield student, Reason(Kind.UNCLEAR_TIME, reason)
        elif not deadlines.zone_is_known and _needs_lms_zone(student, folder, record, deadlines):
            reason = (
                "The late penalty depends on the time zone of the LMS, which its download does "
                'not name. Set it in course.toml, as timezone = "Europe/London", '
                "then collect and autograde again."
            )
            yield student, Reason(Kind.UNKNOWN_ZONE, reason)


def _needs_lms_zone(
    student: str, folder: Path, record: CollectionRecord, deadlines: Deadlines
) -> bool:
    """Return whether the LMS's zone bears on this student's penalty, or on which attempt counts."""
    if student not in record.taken and student not in record.students:
        return False
    current, time = record.taken.get(student, CollectedAttempt()), stamp_in(folder)
    if current.time != time:  # it was set by hand
        current = CollectedAttempt(time=time)
    others = record.other_attempts.get(student, [])
    if not deadlines.forfeits(student, current):  # then no earlier attempt can count
        others = [other for other in others if _is_later(other, current)]
    return any(
        deadlines.depends_on_zone(student, a.time, a.clock if a.has_lms_clock else "")
        for a in (current, *others)
        if a.time
    )


def _backdated(
    course: Course, assignment: str, record: CollectionRecord, deadlines: Deadlines
) -> Reasons:
    """Yield a reason wherever work reached the exchange later than it says, and would cost more."""
    for student, stated, arrived in later_arrivals(course, assignment, record):
        if deadlines.cost(student, arrived) != (deadlines.cost(student, stated) if stated else 0):
            claim = f"is dated {stated:%Y-%m-%d %H:%M:%S} UTC" if stated else "has no date"
            reason = (
                f"This work {claim}, but its files in the {EXCHANGE} were last changed at "
                f"{arrived:%Y-%m-%d %H:%M:%S} UTC, after the deadline. {_SET_THE_TIME} If you have "
                "copied the exchange or changed its permissions, which has the same effect, "
                "collect its inbound folder with `mha-grade collect --accept-times`."
            )
            yield student, Reason(Kind.BACKDATED, reason)


def _another_attempt_counts(
    course: Course, assignment: str, record: CollectionRecord, deadlines: Deadlines
) -> Reasons:
    """Yield a reason wherever another attempt should now count in place of the collected one.

    The due date, an extension or the policy may have changed since collecting chose.
    """
    for student, others in record.other_attempts.items():
        folder = course.folder("submitted", assignment, student)
        if not folder.is_dir():
            continue
        current = replace(record.taken.get(student, CollectedAttempt()), time=stamp_in(folder))
        counting = [other for other in others if not deadlines.forfeits(student, other)]
        if later := [other for other in counting if _is_later(other, current)]:
            reason = (
                "A later attempt was passed over as too late, and it no longer is. "
                f"Collect {later[-1].download or 'that one'} again."
            )
            yield student, Reason(Kind.OTHER_ATTEMPT, reason)
        elif counting and deadlines.forfeits(student, current):
            reason = (
                "This attempt is too late to earn anything, but an earlier one may count. Collect "
                f"{counting[-1].download or 'that one'} again, or put the attempt that should "
                f"count in a folder named {student}, and collect the folder above that."
            )
            yield student, Reason(Kind.OTHER_ATTEMPT, reason)


def _is_later(other: CollectedAttempt, current: CollectedAttempt) -> bool:
    if other.time and current.time:
        return other.time > current.time
    return other.system == current.system and other.order > current.order > 0


def _earlier_in_exchange(course: Course, assignment: str, deadlines: Deadlines) -> Reasons:
    """Yield a reason wherever the exchange holds an earlier attempt that should count.

    `nbgrader collect` takes the latest attempt, whatever its penalty.
    """
    inbound = inbound_folder(course)
    for student, attempts in sent_to(inbound, assignment).items():
        folder = course.folder("submitted", assignment, student)
        if len(attempts) > 1 and _earlier_counts(student, folder, attempts, deadlines):
            reason = (
                f"This attempt is late, and the {EXCHANGE} holds an earlier one that counts in its "
                f"place. Run `mha-grade collect {assignment} {inbound}`."
            )
            yield student, Reason(Kind.OTHER_ATTEMPT, reason)


def _earlier_counts(student: str, folder: Path, attempts: list[Path], deadlines: Deadlines) -> bool:
    time = stamp_in(folder)
    if not (time and deadlines.seconds_late(student, from_stamp(time))):
        return False
    earlier = {when: path for path in attempts if "" < (when := stamp_in(path)) < time}
    if deadlines.forfeits(student, CollectedAttempt(time=time)):
        return not all(deadlines.forfeits(student, CollectedAttempt(time=when)) for when in earlier)
    return bool(earlier) and same_work(files_in(earlier[max(earlier)]), files_in(folder))
