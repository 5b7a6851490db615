"""`mha-grade hub`: write the hub's folder, and point the course at its exchange."""

import json
import os
import re
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from mha_core import InputError
from mha_core._interface.course import KEYS_FILE, LAB_CONFIG, progress_extension
from mha_grader._bundle.handout import CourseFiles, gate_of
from mha_grader._bundle.outdated import out_of_date
from mha_grader._bundle.wheel import grader_requirements, grader_wheel, student_wheel
from mha_grader._files import CARRIED, PACKAGE, Files, write_atomically
from mha_grader._model.course import CONFIG_FILE, Course
from mha_grader._printing import printable

_FILES = Path(__file__).with_name("files")
_SETTINGS = "hub.json"
_HUB_CONFIG = "jupyterhub_config.py"
_GROUP = re.compile(r"[A-Za-z_][\w.-]{0,31}", re.ASCII)
_ADDED = re.compile(r"\n# Begin: mha-grade hub.*?# End: mha-grade hub\n", re.DOTALL)
_ADDITION = """
# Begin: mha-grade hub, which rewrites these lines.
c.Exchange.root = {exchange!r}
c.CourseDirectory.groupshared = True
c.CourseDirectory.ignore.append({keys!r})
c.ExchangeFactory.collect = "mha_grader._platforms.hub.exchange.CollectOwnWork"
c.ExchangeFactory.release_assignment = "mha_grader._platforms.hub.exchange.ReleaseBelowLessons"
# End: mha-grade hub
"""
# Over TCP, any account on the machine could listen to a kernel's output.
_PRIVATE_KERNELS = {"KernelManager": {"transport": "ipc"}}
# Where the grader that writes the hub keeps its own answers, which students must not reach either.
_ANSWERS = {"keys": str(PACKAGE / "_keys"), "masters": str(CARRIED / "solutions")}
_FOR_STAFF = ("formgrader", "course_list")


def write_hub(course: Course, folder: Path, students: str | None, markers: str | None) -> str:
    """Write the files, and return what to do next."""
    folder = folder.resolve()
    _require_usable(course, folder)
    settings = {"course": str(course.root), "course_id": course.coursedir.course_id}
    settings |= _groups(course, folder, {"students": students, "markers": markers})
    taught = _lessons(course)
    student_name, student = student_wheel(taught, gate_of(course))
    grader_name, grader = grader_wheel(taught)
    words = settings | {"hub": str(folder), "student": student_name, "grader": grader_name}
    words |= _ANSWERS
    files = {
        _SETTINGS: _json(settings),
        "install.sh": _script("install.sh", words),
        "requirements.txt": "\n".join(["jupyterhub>=5", *grader_requirements(), ""]).encode(),
        f"students/{student_name}": student,
        "students/start": _script("start-student.sh", words),
        **_student_config(course, folder),
        f"markers/{grader_name}": grader,
        "markers/start": _script("start-marker.sh", words),
        **_marker_config(course),
    }
    if not (folder / _HUB_CONFIG).exists():
        files[_HUB_CONFIG] = (_FILES / "jupyterhub_config.template").read_bytes()

    (folder / "markers").mkdir(0o700, parents=True, exist_ok=True)  # before any key is in it
    for name, content in files.items():
        write_atomically(folder / name, content, 0o755 if content.startswith(b"#!") else 0o644)
    _share_course(course, folder / "exchange")
    return printable("\n".join([*_next_steps(course, folder, settings), *out_of_date(course)]))


def _require_usable(course: Course, folder: Path) -> None:
    if os.name == "nt":
        raise InputError("JupyterHub does not run on Windows. Run this on the hub's server.")
    if not course.coursedir.course_id:
        raise InputError(
            f"The exchange needs c.CourseDirectory.course_id. Set it in {CONFIG_FILE}."
        )
    if folder.is_relative_to(course.root) or course.root.is_relative_to(folder):
        raise InputError(
            f"Students must be able to enter {folder} but never the course, so neither can lie in "
            "the other. Name a folder such as /srv/mha-hub."
        )
    if os.pathsep in str(folder):
        raise InputError(f"PATH cannot hold {folder}, because of its colon. Name another folder.")
    earlier = (folder / _SETTINGS).is_file()
    if folder.exists() and not earlier and (folder.is_file() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is neither empty nor an earlier hub, so nothing was changed. "
            "Name a new folder."
        )


def _groups(course: Course, folder: Path, given: dict[str, str | None]) -> dict[str, str]:
    """Return the Unix group of each role: the one given, else the last one, else a default."""
    path = folder / _SETTINGS
    try:
        earlier = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise InputError(f"{path} is damaged. Put {{}} in it, and give both groups.") from None
    if earlier.get("course", str(course.root)) != str(course.root):
        raise InputError(
            f"{folder} is the hub of the course in {earlier['course']}. Name a new folder or, if "
            f"the course has moved, correct its path in {path}."
        )
    groups = {
        role: name or earlier.get(role) or f"{course.coursedir.course_id}-{role}"
        for role, name in given.items()
    }
    for role, name in groups.items():
        if not _GROUP.fullmatch(name):
            raise InputError(f"{name!r} cannot name a Unix group. Give another with --{role}.")
    if groups["students"] == groups["markers"]:
        raise InputError("Markers can read the solutions, so students need another group.")
    return groups


def _lessons(course: Course) -> Files:
    """Return the lessons, with their links leading to where the exchange puts each exercise."""
    taught = CourseFiles(course, gate_of(course)).lessons
    for name in (name for name in taught if name.endswith(".ipynb")):
        for assignment in course.assignments():
            link, fetched = f"]({assignment}.ipynb", f"]({assignment}/{assignment}.ipynb"
            taught[name] = taught[name].replace(link.encode(), fetched.encode())
    return taught


def _script(name: str, words: dict[str, str]) -> bytes:
    """Return a script from files/, with each @name@ in it filled in and quoted."""
    text = (_FILES / name).read_text(encoding="utf-8")
    return re.sub(r"@(\w+)@", lambda found: shlex.quote(words[found[1]]), text).encode()


def _student_config(course: Course, folder: Path) -> Files:
    server = json.loads((LAB_CONFIG / "jupyter_server_config.json").read_bytes())
    off = {f"nbgrader.server_extensions.{name}": False for name in _FOR_STAFF}
    start = server["LabApp"]["default_url"]  # a hub heeds only the server's own
    app = {"jpserver_extensions": off, "default_url": start}
    app["contents_manager_class"] = server["ServerApp"]["contents_manager_class"]
    server |= _PRIVATE_KERNELS | {"ServerApp": app}
    server["LabApp"]["extra_labextensions_path"] = [str(folder / "students" / "extensions")]
    nbgrader = (
        "c = get_config()\n"
        f"c.CourseDirectory.course_id = {course.coursedir.course_id!r}\n"
        "c.CourseDirectory.groupshared = True  # or the exchange must be writable by all\n"
        f"c.Exchange.root = {str(folder / 'exchange')!r}\n"
        "c.ExchangeFactory.submit = 'mha_core._lab.submitting.CarefulSubmit'\n"
        "c.Exchange.assignment_dir = str(Path.home() / 'mha-course')\n"
    )
    return {
        f"students/config/{CONFIG_FILE}": f"from pathlib import Path\n\n{nbgrader}".encode(),
        **{f"students/extensions/{name}": file for name, file in progress_extension().items()},
        "students/config/jupyter_server_config.json": _json(server),
        "students/config/labconfig/page_config.json": _without_tabs(
            "formgrader", "course-list", "create-assignment"
        ),
    }


def _marker_config(course: Course) -> Files:
    marking = {"ServerApp": {"jpserver_extensions": {"mha_grader._marking": True}}}
    nbgrader = f"load_subconfig({CONFIG_FILE!r}, {str(course.root)!r})\n"
    # A hub lets no page be framed, so Formgrader's tab would be blank. Its address still works.
    return {
        f"markers/config/{CONFIG_FILE}": nbgrader.encode(),
        "markers/config/jupyter_server_config.json": _json(_PRIVATE_KERNELS | marking),
        "markers/config/labconfig/page_config.json": _without_tabs(
            "assignment-list", "formgrader", "course-list"
        ),
    }


def _without_tabs(*names: str) -> bytes:
    page = json.loads((LAB_CONFIG / "labconfig" / "page_config.json").read_bytes())
    page["disabledExtensions"] |= {f"@jupyter/nbgrader:{name}": True for name in names}
    return _json(page)


def _json(content: object) -> bytes:
    return f"{json.dumps(content, indent=2)}\n".encode()


def _share_course(course: Course, exchange: Path) -> None:
    """Point the course's configuration at the hub's exchange, in place of any earlier lines."""
    path = course.root / CONFIG_FILE
    before = path.read_text(encoding="utf-8") if path.exists() else ""
    after = _ADDED.sub("", before) + _ADDITION.format(exchange=str(exchange), keys=KEYS_FILE)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    write_atomically(path, after.encode(), mode)


def _next_steps(course: Course, folder: Path, settings: dict[str, str]) -> Iterator[str]:
    yield f"Wrote a hub in {folder}, and set its exchange and groupshared in {CONFIG_FILE}."
    yield f"Next, as root: sh {shlex.quote(str(folder / 'install.sh'))}"
    yield f"  It installs the packages, and closes {course.root} to all but {settings['markers']}."
    yield f"Then put each account in the group {settings['students']} or {settings['markers']}."
    yield f"Before you open it to a class, set subdomain_host in {_HUB_CONFIG}, which says why."
