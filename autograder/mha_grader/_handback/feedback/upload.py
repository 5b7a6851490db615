"""`mha-grade feedback --format`: the class's feedback as one zip to upload to an LMS.

A student whom the LMS might not reach for certain is left out, and named to the instructor.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mha_core import InputError
from mha_grader._files import write_atomically
from mha_grader._handback.feedback.notebook import FeedbackNotebooks
from mha_grader._handback.feedback.page import FeedbackPages
from mha_grader._handback.pages.display import counted
from mha_grader._model.course import Course
from mha_grader._model.master import Master
from mha_grader._model.record import (
    CANVAS,
    FEEDBACK_ZIP,
    MOODLE,
    CollectedAttempt,
    CollectionRecord,
    Identity,
)
from mha_grader._model.standing import PartScore, Standing
from mha_grader._printing import listing, printable
from mha_grader._zips import require_free, zipped

_NEXT = {
    "canvas": "Upload it with Re-Upload Submissions, on the assignment's page. Each upload adds a "
    "comment and replaces none, so finish marking first.",
    "moodle": "First import the grades from `mha-grade export {assignment} --format moodle`, since "
    "Moodle skips the grades of students who already have feedback. Then upload this zip with "
    '"Upload multiple feedback files in a zip", on the grading page. The assignment must have '
    "feedback files switched on.",
}
_NO_CANVAS_FILE = (
    "Canvas takes feedback only on a file that it holds, and none is known. If there is one, "
    "collect Canvas's download, with the students' names in it."
)
_NO_NOTEBOOK = (
    "Canvas would give the feedback the name of the student's own file, which is no notebook or "
    "zip, so it would not open."
)
_OTHER_USER = "The file in Canvas is now known to be another student's. Collect again."
_UNEVEN_TEAM = (
    "Canvas shows a team's feedback to all of its members, and theirs differs, or one has none. "
    "Give them the same marks and comments."
)
_NO_NUMBER = (
    "No worksheet gives their participant number, and the number in a zip may be a team's. "
    "Collect again with Moodle's grading worksheet as the roster."
)


@dataclass(frozen=True)
class Recipient:
    entry: str  # the file's name in the zip
    standing: Standing  # under the team's name, if it is a team's
    students: list[str]
    is_zip: bool = False  # whether Canvas will call it a zip, as it does the student's own file


@dataclass
class Recipients:
    reached: list[Recipient] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by reason


def zip_path(course: Course, assignment: str, lms: str, output: Path | None) -> Path:
    """Return where to write the zip. Only an earlier zip of feedback may be replaced."""
    path = output or course.root / f"{assignment}-{lms}-feedback.zip"
    require_free(path, FEEDBACK_ZIP, "feedback upload")
    return path


def write_zip(course: Course, assignment: str, pages: list[Standing], lms: str, path: Path) -> str:
    """Zip the feedback of those who have a page, and return a summary for the instructor."""
    record = CollectionRecord.read(course, assignment)
    recipients = (in_canvas if lms == "canvas" else in_moodle)(pages, record, assignment)
    if not recipients.reached:
        nobody = f"{lms.title()} could deliver nobody's feedback, so no zip was written."
        raise InputError(printable("\n".join([nobody, *_left_out(recipients)])))
    content = _writer(Master.of(course, assignment), record, lms)
    files = {recipient.entry: content(recipient) for recipient in recipients.reached}
    with course.sharing():
        write_atomically(path, zipped(files, FEEDBACK_ZIP))
    students = sum(len(recipient.students) for recipient in recipients.reached)
    lines = [f"Wrote {path}, for {counted(students, 'student')}.", *_left_out(recipients)]
    if recipients.left_out:
        lines.append("Those left out have a page in feedback/, which you can send them yourself.")
    return printable("\n".join([*lines, _NEXT[lms].format(assignment=assignment)]))


def _writer(master: Master, record: CollectionRecord, lms: str) -> Callable[[Recipient], bytes]:
    writer = FeedbackNotebooks(master) if lms == "canvas" else FeedbackPages(master)

    def content(recipient: Recipient) -> bytes:
        file = writer.render(recipient.standing, record.late_mark(recipient.students[0]))
        name = f"{master.assignment}-feedback.ipynb"
        return zipped({name: file}, FEEDBACK_ZIP) if recipient.is_zip else file

    return content


def _left_out(recipients: Recipients) -> Iterator[str]:
    for reason, students in recipients.left_out.items():
        yield f"{len(students):5} left out: {listing(students)}. {reason}"


def in_canvas(pages: list[Standing], record: CollectionRecord, assignment: str) -> Recipients:
    """Return who can be reached in Canvas, and under which file names.

    Canvas attaches a file to the submission whose user id and file id are in its name.
    """
    found, by_id = Recipients(), {standing.id: standing for standing in pages}
    owners = {standing.lms_user_id: standing.id for standing in pages}
    files = {s: _canvas_file(record, s, assignment) for s in sorted({*record.taken, *by_id})}
    sharing = defaultdict(list)
    for student, file in files.items():
        # A comment on a group's file goes to the whole group, whichever user id comes with it.
        sharing[file and file.split("_")[1]].append(student)
    for members in sharing.values():
        if not (students := [student for student in members if student in by_id]):
            continue
        file = files[students[0]]
        user, number, name = file.split("_", 2) if file else ("", "", "")
        team = record.taken.get(students[0], CollectedAttempt()).team
        team = team or (" & ".join(members) if len(members) > 1 else "")
        copies = [_as_team(by_id[s], team) if team else by_id[s] for s in students]
        if not file:
            found.left_out[_NO_CANVAS_FILE] += students
        elif owners.get(user, members[0]) not in members:
            found.left_out[_OTHER_USER] += students
        elif students != members or any(copy != copies[0] for copy in copies):
            found.left_out[_UNEVEN_TEAM] += students
        elif not name.lower().endswith((".ipynb", ".zip")):
            found.left_out[_NO_NOTEBOOK] += students
        else:
            is_zip = name.lower().endswith(".zip")
            # A name of digits alone would be read as the user's id.
            label = re.sub(r"^\d*$", r"student\g<0>", re.sub(r"[\W_]", "", copies[0].id)[:60])
            entry = f"{label}_{user}_{number}_feedback.{'zip' if is_zip else 'ipynb'}"
            found.reached.append(Recipient(entry, copies[0], students, is_zip))
    return found


def _canvas_file(record: CollectionRecord, student: str, assignment: str) -> str:
    """Choose the file to answer, as <user id>_<file id>_<name>: a notebook if there is one."""
    files = record.students.get(student, Identity()).canvas_files
    taken = record.taken.get(student, CollectedAttempt())
    if not files and taken.system == CANVAS and taken.account.isdecimal() and taken.order:
        # Format 1 kept only the highest file id, and the names in the last download.
        found = _taken_files(record, rf"_({taken.account}_\d+_[^/]+)$")
        files = found or [f"{taken.account}_{taken.order}_{assignment}.ipynb"]
    return max(
        files, key=lambda f: (f.lower().endswith(".ipynb"), f.lower().endswith(".zip")), default=""
    )


def _as_team(standing: Standing, team: str) -> Standing:
    """Return the standing under the team's name, with only the fields that the notebook shows."""
    return Standing(
        team,
        status=standing.status,
        unreadable=standing.unreadable,
        repairs=standing.repairs,
        parts=[
            PartScore(
                *(s.part, s.score, s.by_hand, s.result, s.answer, s.comment),
                rescaled_from=s.rescaled_from,
                numbers=s.numbers,
            )
            for s in standing.parts
        ],
        seconds_late=standing.seconds_late,
        penalty=standing.penalty,
        numbers_of=standing.numbers_of,
    )


def in_moodle(pages: list[Standing], record: CollectionRecord, assignment: str) -> Recipients:
    """Return who can be reached in Moodle, and under which file names.

    Moodle goes by the participant number alone, so each member of a team has a folder.
    """
    found = Recipients()
    identities = {s.id: record.students.get(s.id, Identity()) for s in pages}
    numbers = {s: re.sub(r"\D", "", record.confirmed_identifier(s)) for s in identities}
    claims = Counter(numbers.values())
    for standing in pages:
        number = numbers[standing.id]
        if number and claims[number] == 1 and not _has_work_of_a_team(standing.id, record):
            name = " ".join(re.findall(r"[^\W_]+", identities[standing.id].name)) or "Participant"
            entry = f"{name}_{number}_assignsubmission_file_/{assignment}-feedback.html"
            found.reached.append(Recipient(entry, standing, [standing.id]))
        else:
            found.left_out[_NO_NUMBER].append(standing.id)
    return found


def _has_work_of_a_team(student: str, record: CollectionRecord) -> bool:
    """Return whether a record of format 1 gave this student a team's work by mistake.

    That happened when the team's number in Moodle equalled the student's.
    """
    taken = record.taken.get(student, CollectedAttempt())
    if taken.system != MOODLE or taken.download:
        return False
    names = _taken_files(record, rf"([^/]*)_{taken.account}_assignsubmission_")
    own = {"participant", *re.findall(r"\w+", record.students[student].name.casefold())}
    return any(own.isdisjoint(re.findall(r"\w+", name.casefold())) for name in names)


def _taken_files(record: CollectionRecord, pattern: str) -> list[str]:
    search = re.compile(pattern).search
    taken = (file for file, fate, *_ in record.last_download if fate == "taken")
    return [match[1] for file in taken if (match := search(file))]
