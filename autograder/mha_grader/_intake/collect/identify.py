"""Bringing a roster and a download's senders together with the course's students."""

from mha_core import InputError
from mha_grader._intake.collect.attempt import Attempt
from mha_grader._intake.collect.ledger import Ledger
from mha_grader._intake.roster.matching import Students
from mha_grader._intake.roster.person import Person, same_name
from mha_grader._intake.roster.reader import CANVAS, MOODLE, Roster
from mha_grader._model.record import Identity, Record
from mha_grader._printing import listing


def apply_roster(
    roster: Roster, attempts: list[Attempt], students: Students, record: Record, ledger: Ledger
) -> None:
    ledger.notices += roster.notices
    if roster.kind == MOODLE and _agreement(roster.people, attempts) < 0:
        ledger.notices.append(
            "The worksheet's participant numbers are not this download's, so it belongs to another "
            "assignment. Only its names and addresses were used. Run this again with the right one."
        )
        for person in roster.people:
            person.identifier = ""
        roster = Roster(roster.kind, roster.people)
    for attempt in attempts:
        if participant := attempt.sender.participant:
            attempt.time = roster.submitted.get(participant)
            attempt.late = participant in roster.late
    if roster.kind == CANVAS:
        record.canvas_column = roster.column
    if roster.kind in (CANVAS, MOODLE):
        record.maximum[roster.kind.split()[0].lower()] = roster.maximum or 0

    matches = students.match(roster.people, from_roster=True)
    for person, student in matches.found.items():
        if person.participant:
            graded = roster.graded.get(person.participant, "")
            record.students.setdefault(student.id, Identity()).graded = graded
    if students.aliases:
        kept = listing([f"{login} is {student}" for login, student in students.aliases.items()], 5)
        ledger.notices.append(
            f"Whoever was collected before the roster came keeps that id: {kept}."
        )
    for person, candidates in matches.doubts.items():
        ledger.notices.append(
            f"The roster's {person} may be {' or '.join(c.id for c in candidates)}, so that row "
            "was not used. An email address or lms_user_id in both places would settle it."
        )


def _agreement(people: list[Person], attempts: list[Attempt]) -> int:
    """Moodle senders who have the number known for their name, less those who have another."""
    numbered, balance = [person for person in people if person.participant], 0
    for sender in (attempt.sender for attempt in attempts if attempt.sender.participant):
        if numbers := {p.participant for p in numbered if same_name(p.name, sender.name)}:
            balance += 1 if sender.participant in numbers else -1
    return balance


def refuse_another_assignment(assignment: str, attempts: list[Attempt], students: Students) -> None:
    if _agreement(list(students.by_id.values()), attempts) < -1:  # one may be a namesake
        raise InputError(
            f"Moodle's participant numbers in this download are not those collected before for "
            f"{assignment}, so it is another assignment's, and nothing was changed. If the earlier "
            f"one was wrong, remove collected/{assignment}.json and what it put in submitted/."
        )


def identify(attempts: list[Attempt], students: Students, ledger: Ledger) -> dict[str, Attempt]:
    """Each attempt that can be taken, by its student's id. The rest are not understood."""
    has_roster = any(person.listed for person in students.by_id.values())
    matches = students.match([attempt.sender for attempt in attempts], from_roster=False)
    ledger.notices += students.notices
    if has_roster and matches.added:
        ledger.notices.append(
            "Not on the roster, so taken under a new id: "
            f"{listing([person.id for person in matches.added])}."
        )
    identified = {}
    for attempt in attempts:
        if candidates := matches.doubts.get(attempt.sender):
            ids = [person.id for person in candidates]
            ledger.not_understood(attempt.entries, _doubt(attempt, ids), ids)
        elif attempt.problem:
            student = matches.found[attempt.sender].id
            ledger.not_understood(attempt.entries, attempt.problem, [student])
        else:
            identified[matches.found[attempt.sender].id] = attempt
    return identified


def _doubt(attempt: Attempt, ids: list[str]) -> str:
    if attempt.sender.participant:
        remedy = "Give Moodle's worksheet as the roster, after a list that has the same emails"
    elif attempt.sender.lms_user_id:
        remedy = f"Put {attempt.account} in the right student's lms_user_id in the roster"
    else:
        remedy = "Keep one folder for each student, named by their id"
    doubt = f"may be {' or '.join(ids)}" if len(ids) > 1 else f"may or may not be {ids[0]}"
    return f"the sender, {attempt.sender}, {doubt}. {remedy}, and collect again."
