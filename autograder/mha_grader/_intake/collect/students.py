"""The course's students, kept in nbgrader's gradebook and in each assignment's record."""

from nbgrader.api import Gradebook, Student

from mha_grader._intake.roster.matching import Students
from mha_grader._intake.roster.person import Person, same_name
from mha_grader._model.course import Course
from mha_grader._model.record import Identity, Record

_IN_GRADEBOOK = ("first_name", "last_name", "email", "lms_user_id")


def known_students(course: Course, gradebook: Gradebook, assignment: str) -> Students:
    records = {name: Record.read(course, name) for name in (assignment, *course.assignments())}
    people = {
        student: Person(student)
        for name in records
        for student in course.students_in("submitted", name)
    }
    columns = [getattr(Student, name) for name in _IN_GRADEBOOK]
    for student, *values in gradebook.db.query(Student.id, *columns):
        details = {name: value or "" for name, value in zip(_IN_GRADEBOOK, values, strict=True)}
        people[student] = Person(student, **details)
    for student, person in people.items():
        met = [
            record.students[student] for record in records.values() if student in record.students
        ]
        # Someone whom collecting never met came through the exchange, under their login.
        person.login = next((i.login for i in met if i.login), "") if met else student
        person.identifier = records[assignment].students.get(student, Identity()).identifier
        entered = f"{person.first_name} {person.last_name}".strip()
        spelt = (i.name for i in met if i.name and (not entered or same_name(i.name, entered)))
        person.name = next(spelt, entered)
    return Students(people[student] for student in sorted(people))


def remember(students: Students, record: Record) -> None:
    for student, person in students.by_id.items():
        graded = record.students.get(student, Identity()).graded
        record.students[student] = Identity(person.name, person.login, person.identifier, graded)


def enrol(students: Students, gradebook: Gradebook) -> None:
    """Write everyone to the gradebook, in one transaction."""
    stored = {student for (student,) in gradebook.db.query(Student.id)}
    rows = [
        {"id": student, **{name: getattr(person, name) or None for name in _IN_GRADEBOOK}}
        for student, person in students.by_id.items()
    ]
    gradebook.db.bulk_update_mappings(Student, [row for row in rows if row["id"] in stored])
    gradebook.db.bulk_insert_mappings(Student, [row for row in rows if row["id"] not in stored])
    gradebook.db.commit()
