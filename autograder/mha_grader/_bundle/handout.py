"""What a course sends to its class: which lessons, which assignments, and which files with them.

The release, the bundle, the sites and the hub all ask here, and all pass the same gate.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path, PurePosixPath

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import find_all_files
from traitlets import List, Unicode
from traitlets.config import Config

from mha_core import InputError
from mha_core._interface.course import KEYS_FILE, installed_course, read_without_outputs
from mha_grader._bundle.start_page import Listed, StartPage
from mha_grader._files import MASTERS, Files
from mha_grader._model.course import Course
from mha_grader._model.master import Master, built_in_master
from mha_grader._release.gate import Gate
from mha_grader._release.pipeline import mentions
from mha_grader._release.plan import LESSON_NAME, PLAN_FILE, START_PAGE
from mha_grader._release.questions import PLAN_MARK
from mha_grader._release.references import Omissions, in_words, lead_on_to, title_of
from mha_grader._settings import Settings

# Data goes with its assignment even if the text only says "the file provided".
_DATA = re.compile(
    r".*\.([ct]sv|dat|jsonl?|np[yz]|pth?|safetensors|parquet|h5|mat|pkl)(\.gz)?", re.IGNORECASE
)


class Handout(Settings):
    public_solutions = List(
        Unicode(), help="The assignments whose solutions and hidden tests the class may see"
    ).tag(config=True)


def gate_of(course: Course | None, self_study: bool = False) -> Gate:
    """Return the gate that guards every master of the course, whether it is sent out or not."""
    public = list(MASTERS) if self_study else []
    if not course:
        return Gate({}, Config(), public)
    public += Handout.of(course.config).public_solutions
    public += filter(course.is_ours, course.planned_assignments()) if self_study else []
    masters = {
        path: assignment
        for assignment in course.assignments()
        for path in sorted(course.folder("source", assignment).glob("*.ipynb"))
    }
    return Gate(masters, course.config, public)


class CourseFiles:
    """The students' folder, as the course's plan shapes it."""

    def __init__(self, course: Course, gate: Gate, also: Collection[str] = ()) -> None:
        """Make the lessons and the releases afresh. `also` adds assignments that are held back."""
        self._course, self._gate = course, gate
        self.sent = list(dict.fromkeys([*course.planned_assignments(), *also]))
        self.masters: dict[str, Master] = {}  # of the assignments that use our checks
        self.account: list[str] = []  # a line on where each part came from
        self._listed: list[Listed] = []
        releases = {name: self._release(name) for name in self.sent}
        self.lessons = self._lessons()
        set_work = joined(*(release.sent for release in releases.values()))
        self.files = joined(self.lessons, set_work)

        listed = ", ".join(set_work) or "nothing"
        self.account.append(f"from this course's source/, without solutions: {listed}")
        for name, master in self.masters.items():
            if labels := master.left_out.labels:
                rest = f"so it has {master.points:g} points"
                self.account.append(f"Left out: {in_words(labels)} of {name}, {rest}")
        for name, release in releases.items():
            self.account += [
                f"Left out: {name}/{f}, since {why}" for f, why in release.kept.items()
            ]
        if others := [name for name in course.assignments() if name not in self.sent]:
            self.account.append(
                f"Left out: {', '.join(others)}. To send an assignment, name it with all the "
                f"others in {PLAN_FILE}, on a line such as [assignments.{others[0]}]"
            )

    def _release(self, assignment: str) -> "Attachments":
        """Return an assignment's files. One that stock nbgrader grades has a folder of its own."""
        course, ours = self._course, self._course.is_ours(assignment)
        found = sorted(course.folder("source", assignment).glob("*.ipynb"))
        paths = [course.notebook("source", assignment)] if ours else found
        masters = {path.name: Master(path, course.config, record=True) for path in paths}
        if ours:
            self.masters[assignment] = masters[paths[0].name]
        beside = attachments(course, assignment, self.masters.get(assignment), self._gate)
        files = {name: content for name, content in beside.sent.items() if _is_visible(name)}
        files |= {name: as_bytes(master.released) for name, master in masters.items()}
        folder = "" if ours else f"{assignment}/"
        for path in paths[:1]:
            title = title_of(masters[path.name].released)
            points = sum(master.points for master in masters.values())
            self._listed.append(Listed(assignment, folder + path.name, title, points))
        return Attachments({folder + name: files[name] for name in files}, beside.kept)

    def _lessons(self) -> Files:
        """Return the planned lessons. A copy in the course's lessons/ replaces the built-in one."""
        own_folder, plan = self._course.root / "lessons", self._course.plan
        built_in, own = _lesson_notebooks(installed_course()), _lesson_notebooks(own_folder)
        plan.require_lessons([*built_in, *own])
        notebooks = {n: book for n, book in sorted((built_in | own).items()) if not plan.omits(n)}
        taught = [Listed(n, f"{n}.ipynb", title_of(notebooks[n])) for n in notebooks]
        taught = [lesson for lesson in taught if lesson.name != START_PAGE]
        names = ", ".join(lesson.name for lesson in taught) or "none"
        self.account.append("the lessons" if plan.lessons is None else f"the lessons: {names}")
        if edited := [f"{n}.ipynb" for n in notebooks if n in own and own[n] != built_in.get(n)]:
            self.account.append(f"from this course's lessons/: {', '.join(edited)}")
        if START_PAGE in own and plan.lessons is None and (lacking := notebooks.keys() - own):
            self.account.append(
                f"built in, since lessons/ lacks them: {', '.join(sorted(lacking))}. To leave a "
                f"lesson out, list the others in {PLAN_FILE}, as lessons = [1, 2, 3]"
            )

        lost = {name: master.left_out.labels for name, master in self.masters.items()}
        resolved = replace(plan, assignments={name: plan.of(name) for name in self.sent})
        omissions = Omissions(resolved, lost)
        if START_PAGE in notebooks:
            StartPage(omissions, taught, self._listed).fit(notebooks[START_PAGE])
        numbered = [lesson for lesson in taught if lesson.name[0].isdigit()]
        for lesson, after in zip_longest(numbered, numbered[1:]) if plan.lessons else ():
            lead_on_to(notebooks[lesson.name], *((after.name, after.title) if after else ("", "")))
        for notebook in notebooks.values():
            omissions.fit(notebook)
        ours = {name: notebook for name, notebook in notebooks.items() if name not in own}
        theirs = {name: notebook for name, notebook in notebooks.items() if name in own}
        return _with_files(ours, installed_course()) | _with_files(theirs, own_folder)


def require_current_release(course: Course, assignment: str) -> None:
    """Refuse a notebook in release/ that was generated under another plan."""
    path = course.notebook("release", assignment)
    if not (course.is_ours(assignment) and path.is_file()):
        return
    master = Master.of(course, assignment)
    marks = {n.metadata.get(PLAN_MARK) for n in (master.released, read_without_outputs(path))}
    if len(marks) > 1:
        raise InputError(
            f"The release of {assignment} does not follow {PLAN_FILE} as it is now. First run "
            f"`nbgrader generate_assignment {assignment} --force`."
        )


def lessons() -> Files:
    """Return all the built-in lessons, with the files that they name."""
    return _with_files(_lesson_notebooks(installed_course()), installed_course())


def _lesson_notebooks(folder: Path) -> dict[str, NotebookNode]:
    paths = (path for path in sorted(folder.glob("*.ipynb")) if LESSON_NAME.fullmatch(path.stem))
    return {
        path.stem: notebook
        for path in paths
        if (notebook := read_without_outputs(path))
        if not any("nbgrader" in cell.metadata for cell in notebook.cells)  # a renamed exercise
    }


def _with_files(notebooks: dict[str, NotebookNode], folder: Path) -> Files:
    """Return these notebooks as files, with the files in `folder` that they name."""
    text = [cell.source for notebook in notebooks.values() for cell in notebook.cells]
    others = _files_in(folder, [".*", KEYS_FILE])
    files = {name: path.read_bytes() for name, path in others.items() if mentions(text, name)}
    return files | {f"{name}.ipynb": as_bytes(notebook) for name, notebook in notebooks.items()}


def built_in_exercises() -> Files:
    """Return the release of each built-in assignment."""
    return {f"{name}.ipynb": as_bytes(built_in_master(name).released) for name in MASTERS}


@dataclass
class Attachments:
    """The files that go with an assignment, and those that do not."""

    sent: Files = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)  # why each of the others stays at home


def attachments(course: Course, assignment: str, master: Master | None, gate: Gate) -> Attachments:
    """Decide which files go with an assignment. `master` is None if stock nbgrader grades it."""
    source = course.folder("source", assignment)
    paths, found = _files_in(source, course.coursedir.ignore), Attachments()
    shown = [cell.released.source for cell in master.cells] if master else []
    whole = [cell.source for cell in master.cells] if master else []
    whole += [cell.source for cell in master.left_out.cells] if master else []
    named = _named(shown, paths)
    hidden = _named(whole, paths) - named
    # Naming a folder does not send the one file in it that only a hidden test names.
    hidden |= {name for name in paths if mentions(whole, name) and not mentions(shown, name)}
    for name, path in paths.items():
        if name in hidden:
            found.kept[name] = "only hidden text or a left-out question names it"
        elif name in named:
            found.sent[name] = path.read_bytes()
            gate.require_clean(
                {str(path): found.sent[name]}, "The notebook names that file, so correct the file."
            )
        elif master and not (_DATA.fullmatch(name) and _is_visible(name)):
            found.kept[name] = "the notebook does not name it"
        elif passage := gate.hidden_in(content := path.read_bytes()):
            found.kept[name] = f"it holds {passage}"
        else:
            found.sent[name] = content
    return found


def joined(*groups: Files) -> Files:
    """Return all these files together, and refuse two different files of one name."""
    files: Files = {}
    for name, content in (item for group in groups for item in group.items()):
        if files.setdefault(name, content) != content:
            raise InputError(
                f"Two different files would be lessons/{name} in the bundle. Rename one of them."
            )
    return files


def as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def _files_in(folder: Path, ignored: list[str]) -> dict[str, Path]:
    """Return the files that are not notebooks, found as nbgrader finds them."""
    paths = map(Path, sorted(find_all_files(str(folder), [*ignored, "*.ipynb"])))
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}


def _is_visible(name: str) -> bool:
    return not any(part.startswith(".") or part == KEYS_FILE for part in name.split("/"))


def _named(texts: list[str], paths: dict[str, Path]) -> set[str]:
    """Return the files that these texts name, and those that a named Python file names in turn."""
    named: set[str] = set()
    while texts:
        new = {n for n in paths.keys() - named if _is_visible(n) and any(_namings(texts, n))}
        texts = [paths[name].read_text("utf-8", "replace") for name in new if name.endswith(".py")]
        named |= new
    return named


def _namings(texts: list[str], name: str) -> Iterator[bool]:
    """Yield whether the texts name the file by its path, by its folder, or by importing it."""
    path, text = PurePosixPath(name), "\n".join(texts)
    yield mentions(texts, name)
    for folder in map(re.escape, map(str, path.parents[:-1])):
        # Such as "data", data/ and f"data/{n}.csv", but not data/another.csv.
        yield bool(re.search(rf"""["'`]{folder}["'`]|\b{folder}/(?![\w.-]+(?![\w.{{*-]))""", text))
    if path.suffix == ".py":
        module = re.escape(path.parts[0].removesuffix(".py"))
        yield bool(re.search(rf"^\s*(from +|import +([\w., ]+, *)?){module}\b", text, re.MULTILINE))
