"""One grade for several assignments: their sum, and the place in the LMS where it goes.

The sum has a status and a record like one assignment's, so every format is written as for one.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mha_core import InputError
from mha_grader._handback.export.grades import (
    WHO,
    ExportTable,
    Grades,
    final_grade,
    points_so_far,
)
from mha_grader._handback.export.tables import find_column
from mha_grader._model.course import Course
from mha_grader._model.outcome import Status
from mha_grader._model.record import CollectionRecord, GradebookColumns, Identity, same_column
from mha_grader._model.standing import Standing

# If the assignments wait for different things, the sum shows the first of these.
_WAITING = (Status.UNGRADED, Status.UNREADABLE, Status.NEEDS_PERSON, Status.UNMARKED)


@dataclass(frozen=True)
class SummedGrades(Grades):
    """The sum of several assignments. `master` is that of the one whose roster is used first."""

    each: list[Grades] = field(default_factory=list)

    @property
    def name(self) -> str:
        return _name(self.each)

    @property
    def maximum(self) -> float:
        return sum(grades.maximum for grades in self.each)

    @property
    def assignments(self) -> list[Grades]:
        return self.each

    def status_of(self, standing: Standing) -> str:
        """Return "incomplete" for a student who is absent from, or excused from, only a part."""
        statuses = {grades.standing_of(standing.id).status for grades in self.each}
        is_partly = len(statuses) > 1 and standing.id not in self.record.excused
        has_gap = standing.status in (Status.ABSENT, Status.EXCUSED)
        return "incomplete" if is_partly and has_gap else str(standing.status)

    def lateness(self, standing: Standing) -> str:
        said = {g.name: g.lateness(g.standing_of(standing.id)) for g in self.each}
        return "; ".join(f"{name}: {text}" for name, text in said.items() if text)

    def table(self) -> ExportTable:
        """Return a table for a spreadsheet, with each assignment's grade and status."""
        own = [heading for g in self.each for heading in (g.name, f"{g.name}_status")]
        sums = ["points_so_far", "late_penalty", "total", "max_points"]
        table = ExportTable([[*WHO, *own, *sums, "late", "notes"]])
        for s in self.standings:
            parts, total = [grades.standing_of(s.id) for grades in self.each], final_grade(s)
            known = [points for part in parts if (points := points_so_far(part)) is not None]
            so_far = sum(known) if known else None
            table.rows.append(
                [
                    *self.who(s),
                    *(cell for part in parts for cell in (final_grade(part), str(part.status))),
                    *(so_far, s.penalty or (None if total is None else 0), total),
                    *(self.maximum, self.lateness(s), self.notes(s)),
                ]
            )
        return table


def summed(
    course: Course, each: list[Grades], file_format: str, column: str | None, worksheet: str | None
) -> SummedGrades:
    """Return the sum of the assignments, ready to be written in this format."""
    first = _with_the_worksheet(each, worksheet) if file_format == "moodle" else each[0]
    record = _joint_record([first.record, *(g.record for g in each if g is not first)])
    if file_format not in ("csv", "moodle"):
        _choose_column(course, each, record, file_format, column)
    if file_format != "canvas":
        # A student whom Canvas excuses from the sum's column has no grade in any format.
        record.use_column("canvas", _known_column(course, each, record, "canvas"))
    students = sorted({standing.id for grades in each for standing in grades.standings})
    sums = [_sum_of(student, each, student in record.excused) for student in students]
    return SummedGrades(first.master, sums, record, each=each)


def _name(each: Sequence[Grades]) -> str:
    return "+".join(sorted(grades.name for grades in each))


def _sum_of(student: str, each: list[Grades], excused: bool) -> Standing:
    """Return the student's standing in all the assignments together.

    Each assignment keeps its own late penalty. There is a total only if each has a final grade.
    """
    own = {grades.name: grades.standing_of(student) for grades in each}
    parts = list(own.values())
    notes = {
        name: Grades.notes(part) or ("" if part.status is Status.GRADED else f"{part.status}.")
        for name, part in own.items()
    }
    who = parts[0]
    return Standing(
        *(student, who.first_name, who.last_name, who.email, who.lms_user_id),
        status=Status.EXCUSED if excused else _status(parts),
        reasons=[f"{name}: {text}" for name, text in notes.items() if text],
        parts=[score for part in parts for score in part.parts],
        penalty=sum(part.penalty for part in parts),
    )


def _status(parts: list[Standing]) -> Status:
    statuses = {part.status for part in parts}
    if len(statuses) == 1:
        return parts[0].status
    if waiting := [status for status in _WAITING if status in statuses]:
        return waiting[0]
    if blank := {part.status for part in parts if final_grade(part) is None}:
        return Status.EXCUSED if Status.EXCUSED in blank else Status.ABSENT
    return Status.REPAIRED if Status.REPAIRED in statuses else Status.GRADED


def _with_the_worksheet(each: list[Grades], named: str | None) -> Grades:
    """Return the assignment whose Moodle worksheet takes the sum.

    Moodle numbers the participants anew in each of its assignments, so the numbers tell whether
    ours were handed in to one of them or to several.
    """
    if named:
        return next(grades for grades in each if grades.name == named)
    numbers = {
        (student, identity.identifier)
        for grades in each
        for student, identity in grades.record.students.items()
        if identity.identifier
    }
    having = [grades for grades in each if grades.record.has_worksheet]
    forms = {(g.record.maximum["moodle"], g.record.moodle_scale) for g in having}
    if having and (len(dict(numbers)) < len(numbers) or len(forms) > 1):
        raise InputError(
            "These were collected from different assignments in Moodle, or with worksheets that "
            "disagree, and one worksheet must take the whole grade. Say which with "
            f"{' or '.join(f'--worksheet {grades.name}' for grades in having)}."
        )
    return max(each, key=lambda g: (g.record.has_worksheet, len(g.record.moodle_identifiers)))


def _joint_record(records: list[CollectionRecord]) -> CollectionRecord:
    """Return the first record, with the logins and the gradebook's columns that the others add."""
    joint = copy.deepcopy(records[0])
    for record in records[1:]:
        for student, other in record.students.items():
            known = joint.students.setdefault(student, Identity(other.name))
            known.login, known.org_id = known.login or other.login, known.org_id or other.org_id
            known.username = known.username or other.username
        for heading, column in record.canvas_columns.items():
            # An excuse counts whichever gradebook had it, since a blank can still be filled in.
            kept = joint.canvas_columns.get(heading, column)
            joint.canvas_columns[heading] = replace(kept, excused=kept.excused + column.excused)
        for lms, columns in record.other_columns.items():
            headings = joint.other_columns.setdefault(lms, GradebookColumns()).headings
            headings += [heading for heading in columns.headings if heading not in headings]
    return joint


def _known_column(course: Course, each: list[Grades], joint: CollectionRecord, lms: str) -> str:
    """Return the column that was named for this sum before, or else the one that all share."""
    name, headings = _name(each), joint.columns(lms)[0]
    theirs = {grades.record.columns(lms)[1] for grades in each}
    shared = theirs.pop() if len(theirs) == 1 else ""
    chosen = CollectionRecord.read(course, name).columns(lms)[1] or shared
    if not (headings and chosen):
        return chosen
    return same_column(lms, chosen, headings) or (name if chosen == name else "")


def _choose_column(
    course: Course, each: list[Grades], joint: CollectionRecord, lms: str, title: str | None
) -> None:
    """Set the column that takes the sum, and remember one that was named.

    It is kept in a record of the sum's own, so each assignment's column stays as it was.
    """
    name, known = _name(each), _known_column(course, each, joint, lms)
    chosen = find_column(lms, joint.columns(lms)[0], known, title, name)
    if title is not None:
        with course.lock():
            own = CollectionRecord.read(course, name)
            own.use_column(lms, chosen)
            own.write(course, name)
    joint.use_column(lms, chosen)
    stated = {c.points for g in each if (c := g.record.canvas_columns.get(chosen))}
    if len(stated) > 1:
        raise InputError(
            f"The gradebooks that these were collected with give {chosen!r} different points: "
            f"{' and '.join(f'{points:g}' for points in sorted(stated))}. Collect each with a "
            "fresh gradebook as the roster; an empty folder will do as the download."
        )
