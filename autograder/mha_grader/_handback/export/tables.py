"""The table that each LMS imports, and choosing the column of its gradebook to fill."""

import re

from mha_core import InputError
from mha_grader._handback.export.grades import Cell, ExportTable, Grades, final_grade
from mha_grader._model.course import Course
from mha_grader._model.record import CollectionRecord, read_heading, title_of
from mha_grader._model.standing import Standing
from mha_grader._model.times import read_time
from mha_grader._printing import listing, printable


def canvas(grades: Grades) -> ExportTable:
    """Return the table that Canvas's gradebook imports."""
    column = grades.record.canvas_column or grades.name
    maximum = grades.record.maximum.get("canvas") or grades.maximum
    table = ExportTable(
        [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", column],
            ["Points Possible", "", "", "", "", maximum],
        ],
        notes=_scaling_notes("Canvas", grades, maximum),
        without_grade="left as they are in Canvas",
    )
    for s in grades.standings:
        identity = grades.identity(s)
        user = s.lms_user_id if s.lms_user_id.isdecimal() else ""  # Canvas reads 12ab as 12
        if not (user or identity.login):
            table.left_out.append(s.id)
        # A blank would clear an earlier grade, or an EX.
        elif (grade := _scaled(grades, s, maximum)) is not None:
            # If no id matches, Canvas takes the first student of that name. With the id, none is.
            name = ", ".join(filter(None, (s.last_name, s.first_name)))
            table.rows.append([f"{name} ({s.id})".strip(), user, "", identity.login, "", grade])
    _require_someone(table, grades, "Canvas ID or login", "Canvas gradebook")
    if by_login := [str(row[3]) for row in table.rows[2:] if not row[1]]:
        table.notes.append(
            f"These have no Canvas ID, so Canvas asks who each is unless it is their login there: "
            f"{listing(by_login)}. The Canvas gradebook, as a roster, gives the IDs."
        )
    if grades.record.maximum.get("canvas"):
        table.notes.append(f"The grades go into Canvas's column {column!r}.")
    else:
        table.notes.append(
            f"Canvas asks which assignment {column!r} is, unless it has one of that title. "
            f"The grades are out of {maximum:g}: check that it has as many points."
        )
    return table


def moodle(grades: Grades) -> ExportTable:
    """Return Moodle's grading worksheet, with the grades filled in."""
    record, assignment = grades.record, grades.master.assignment
    if not record.has_worksheet:
        raise InputError(
            "Moodle's grading worksheet is needed, since the number in a zip may be a team's, and "
            "its grade would then go to another person. Download the worksheet from the grading "
            f"page, and run `mha-grade collect {assignment} DOWNLOAD --roster WORKSHEET`."
        )
    if record.moodle_scale:
        raise InputError(
            f"Moodle grades this assignment on a scale ({record.moodle_scale}), so it cannot "
            "import points. Set the grade's type to Point in Moodle and collect with a fresh "
            "worksheet, or export without --format and choose each step yourself."
        )
    maximum = record.maximum["moodle"] or grades.maximum
    # There is no column of feedback comments: an empty one would erase those in Moodle.
    who = ["Identifier", "Full name", "Email address", "Status"]
    english = [*who, "Grade", "Maximum Grade", "Last modified (grade)"]
    table = ExportTable([[*(record.moodle_headings or english)]])
    table.notes, zeros = _scaling_notes("Moodle", grades, maximum), []
    for s in grades.standings:
        identity, grade = grades.identity(s), _scaled(grades, s, maximum)
        if not record.confirmed_identifier(s.id):
            table.left_out.append(s.id)
            continue
        modified = _in_figures(identity.graded) if record.moodle_headings else identity.graded
        row: list[Cell] = [identity.identifier, identity.name, s.email, grades.status_of(s)]
        table.rows.append([*row, grade, maximum, modified])
        if grade is not None and round(grade, 2) == 0:
            zeros.append(s.id)
    _require_someone(table, grades, "Moodle participant number", "Moodle grading worksheet")
    if not record.maximum["moodle"]:
        table.notes.append(
            f"The grades are out of {maximum:g}: check that this is the maximum grade in Moodle."
        )
    if zeros:  # Moodle turns the text into a number before it tests it, so 0.00 is no better
        table.notes.append(
            "Some releases of Moodle skip a grade of 0. After the import, enter any of these that "
            f"is missing: {', '.join(zeros)}."
        )
    table.notes.append(
        "Import this file before you upload any feedback files. Moodle skips the grade of a "
        "student whose feedback or grade has changed since the worksheet was downloaded. If that "
        "has happened, tick the box that allows updating records modified more recently."
    )
    return table


def _in_figures(time: str) -> str:
    """Rewrite a German date, since Moodle's import cannot read it and would skip the row."""
    try:
        return f"{read_time(time):%Y-%m-%d %H:%M}"
    except ValueError:
        return time


def blackboard(grades: Grades) -> ExportTable:
    """Return the table that Blackboard's Grade Center imports."""
    column = grades.record.columns("blackboard")[1] or grades.name
    table = _by_username(grades, "blackboard", column)
    table.rows = [["Username", column], *(row[1:] for row in table.rows)]
    table.quote_all = True
    if not read_heading("blackboard", column):
        table.notes.append(
            f"Blackboard will make {column!r} a new column of text, worth 0 points. To fill one "
            "that exists, collect with a Grade Center download as the roster, or give that "
            "column's whole heading with --column."
        )
    return table


def brightspace(grades: Grades) -> ExportTable:
    """Return the table that Brightspace's gradebook imports."""
    column = grades.record.columns("brightspace")[1] or grades.name
    table = _by_username(grades, "brightspace", column)
    item = f"{title_of('brightspace', column)} Points Grade"
    rows: list[list[Cell]] = [["OrgDefinedId", "Username", item, "End-of-Line Indicator"]]
    rows += ([*row, "#"] for row in table.rows)
    unused = [i for i in (0, 1) if table.rows and not any(row[i] for row in table.rows)]
    table.rows = [[cell for i, cell in enumerate(row) if i not in unused] for row in rows]
    table.notes.append("Importing can show these grades to the students at once.")
    return table


def _by_username(grades: Grades, lms: str, column: str) -> ExportTable:
    """Return a row for each grade: the student's OrgDefinedId, their username and the grade."""
    name, stated = lms.title(), points_in(lms, column)
    maximum = stated or grades.maximum
    table = ExportTable([], notes=_scaling_notes(name, grades, maximum))
    table.without_grade = f"left as they are in {name}"
    identities = {s.id: grades.identity(s) for s in grades.standings}
    has_gradebook = any(known.username or known.org_id for known in identities.values())
    for s in grades.standings:
        identity = identities[s.id]
        username = identity.username
        # A login may be a student number. In Blackboard's downloads it is the username.
        if not username and (lms == "blackboard" or not has_gradebook):
            username = identity.login
        if not (username or (identity.org_id and lms == "brightspace")):
            table.left_out.append(s.id)
        elif (grade := _scaled(grades, s, maximum)) is not None:
            table.rows.append([identity.org_id, username, grade])
    _require_someone(table, grades, f"{name} username", f"{name} gradebook")
    table.notes.append(f"The grades go into {name}'s column {title_of(lms, column)!r}.")
    if not stated:
        table.notes.append(f"They are out of {maximum:g}: check that it has as many points.")
    return table


def _scaled(grades: Grades, standing: Standing, maximum: float) -> float | None:
    grade = final_grade(standing)
    if grade is None or maximum == grades.maximum or not grades.maximum:
        return grade
    return round(grade * maximum / grades.maximum, 2)


def _scaling_notes(lms: str, grades: Grades, maximum: float) -> list[str]:
    """Return the notes on grades that were scaled to the LMS's maximum, or that exceed it."""
    notes = []
    if maximum != grades.maximum:
        notes.append(
            f"The grades are scaled from {grades.maximum:g} points to the {maximum:g} that "
            f"this assignment has in {lms}."
        )
    above = [s.id for s in grades.standings if (final_grade(s) or 0) > grades.maximum]
    if above and lms == "Moodle":
        notes.append(f"Moodle skips a grade above the maximum: {', '.join(above)}.")
    return notes


def _require_someone(table: ExportTable, grades: Grades, key: str, roster: str) -> None:
    """Refuse a table in which the LMS could match nobody, and add a note if it misses some."""
    remedy = f"`mha-grade collect {grades.master.assignment} DOWNLOAD --roster FILE`"
    if len(table.left_out) == len(grades.standings):
        raise InputError(
            f"No student has a {key}, so the import could match nobody. Run {remedy} with the "
            f"{roster}; an empty folder will do as the download."
        )
    if table.left_out:
        table.notes.append(f"Those left out have no {key}. The {roster}, as a roster, gives it.")


def choose_column(course: Course, assignment: str, lms: str, title: str | None) -> None:
    """Remember the gradebook's column of this title as the one to fill.

    With no title, refuse to go on unless the right column is already known.
    """
    course.require_assignment(assignment)
    if title is None:
        find_column(lms, *CollectionRecord.read(course, assignment).columns(lms), None, assignment)
        return
    with course.lock():
        record = CollectionRecord.read(course, assignment)
        headings, chosen = record.columns(lms)
        if (found := find_column(lms, headings, chosen, title, assignment)) != chosen:
            record.use_column(lms, found)
            record.write(course, assignment)


def find_column(lms: str, headings: list[str], chosen: str, title: str | None, name: str) -> str:
    """Return the heading of the column with this title or, with no title, the chosen one.

    The title `name`, which is the assignment's, may make a new column.
    """
    if title is None:
        if headings and not chosen:
            raise _refusal(lms, f"no single column titled {name!r}", headings, name)
        return chosen
    found = [
        heading
        for heading in headings or filter(None, [chosen])
        if _plain(title) in (_plain(heading), _plain(title_of(lms, heading)))
    ]
    if len(found) > 1:
        raise _refusal(lms, f"several columns titled {title!r}", headings, name)
    if not _plain(title) or (headings and not found and title != name):
        raise _refusal(lms, f"no column titled {title!r}", headings, name)
    return found[0] if found else title.strip()


def points_in(lms: str, heading: str) -> float:
    """Return the maximum in a heading of Blackboard or Brightspace, or 0 if it states none."""
    stated = read_heading(lms, heading)
    if re.match("percent|letter|text|complete", stated.get("shown", ""), re.IGNORECASE):
        raise InputError(
            f"The column {heading!r} shows no scores, so {lms.title()} could misread points. Set "
            "its primary display to Score, and collect with a fresh gradebook as the roster."
        )
    points = stated.get("points") or "0"
    if not re.fullmatch(r"(?![1-9]\d{0,2}[.,]\d{3}$)\d+([.,]\d+)?", points):
        raise InputError(
            f"The maximum {points} in the column {heading!r} may be thousands or a decimal. "
            "Write it plainly in the gradebook, and collect with that as the roster."
        )
    return float(points.replace(",", "."))


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.casefold()).strip()


def _refusal(lms: str, problem: str, headings: list[str], assignment: str) -> InputError:
    known = listing([repr(heading) for heading in headings], 40) or "none"
    return InputError(
        printable(
            f"The {lms.title()} gradebook has {problem}. Name one of its columns with --column: "
            f"{known}. If the right one is missing, collect with a fresh gradebook as the roster, "
            f"or give --column {assignment} to make a new one."
        )
    )
