"""What `mha-grade hub` writes and refuses. None of this needs root."""

import json
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from nbgrader.exchange import ExchangeError, ExchangeFactory
from traitlets import import_item

from mha_core import InputError
from mha_core._lab.saving import KeepingContents
from mha_core._tools.course import KEYS_FILE, installed_course
from mha_grader._grading.copies import read_work
from mha_grader._model.course import Course
from mha_grader._model.master import built_in_master
from mha_grader._platforms.hub.configuring import write_hub
from mha_grader._sandbox.limits import Limits
from tests.support.courses import new_course

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="no hub there")]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """Its lessons/ is a self-study folder, and its path needs quoting."""
    course = new_course(tmp_path_factory.mktemp("hub") / "Ada's $course")
    shutil.copytree(installed_course(), course.root / "lessons")
    (course.root / "lessons" / KEYS_FILE).write_bytes(b"keys")
    write_hub(course, course.root.with_name("the hub"), "class", None)
    return Course.open(course.root)


@pytest.fixture
def hub(course):
    return course.root.with_name("the hub")


def test_the_students_package_has_the_lessons_but_no_exercise_and_no_key(hub):
    names = zipfile.ZipFile(next(hub.glob("students/*.whl"))).namelist()
    lessons = {name.rpartition("/")[2] for name in names if "/_lessons/" in name}
    numbered = {path.name for path in installed_course().glob("[0-9]*.ipynb")}
    assert lessons == numbered | {"in_20_minutes.ipynb"}
    assert not any("mha_grader" in name or KEYS_FILE in name for name in names)
    assert (hub / "markers").stat().st_mode & 0o077 == 0


def test_a_students_server_keeps_overwritten_versions_and_never_runs_as_root(hub):
    server = json.loads((hub / "students/config/jupyter_server_config.json").read_text())
    assert import_item(server["ServerApp"]["contents_manager_class"]) is KeepingContents
    assert "allow_root" not in server["ServerApp"]


def test_paths_stay_text_in_the_scripts(course, hub):
    settings = next(line for line in (hub / "install.sh").open() if line.startswith("hub="))
    shown = subprocess.check_output(["sh", "-c", f'{settings}printf %s "$course"'], text=True)
    assert shown == str(course.root)


def test_a_second_run_keeps_the_groups_and_the_admins_edits(course, hub):
    settings = (course.root / "nbgrader_config.py").read_text()
    (hub / "jupyterhub_config.py").write_text("# mine")
    write_hub(course, hub, None, None)
    assert (hub / "jupyterhub_config.py").read_text() == "# mine"
    assert (course.root / "nbgrader_config.py").read_text() == settings
    groups = json.loads((hub / "hub.json").read_text())
    assert (groups["students"], groups["markers"]) == ("class", "mha-markers")
    assert course.coursedir.groupshared and course.config.Exchange.root == str(hub / "exchange")


def test_a_released_exercise_links_to_the_lessons_above_it_and_counts_as_untouched(course, hub):
    course.coursedir.assignment_id = "implement"
    factory = ExchangeFactory(config=course.config)
    factory.ReleaseAssignment(coursedir=course.coursedir, config=course.config).start()
    path = hub / "exchange/mha/outbound/implement/implement.ipynb"
    text = "".join(cell.source for cell in nbformat.read(path, 4).cells)
    assert "](../01_one_head.ipynb)" in text and "](01_" not in text
    work = read_work(path, built_in_master("implement"), Limits())
    assert (work.repairs, work.problems, work.unread) == ([], [], {})


def test_a_backup_of_a_master_in_the_release_stays_out_of_the_exchange(course, hub):
    course.coursedir.assignment_id = "selftest"
    shutil.copy(course.notebook("source", "selftest"), course.folder("release", "selftest") / "old")
    factory = ExchangeFactory(config=course.config)
    with pytest.raises(ExchangeError, match="old holds hidden text"):
        factory.ReleaseAssignment(coursedir=course.coursedir, config=course.config).start()
    assert not (hub / "exchange/mha/outbound/selftest").exists()


def test_markers_get_no_tab_that_the_hub_would_leave_blank(hub):
    page = json.loads((hub / "markers/config/labconfig/page_config.json").read_bytes())
    assert page["disabledExtensions"]["@jupyter/nbgrader:formgrader"]


@pytest.mark.parametrize(
    ("name", "groups", "cause"),
    [
        ("Ada's $course/hub", (None, None), "neither can lie in the other"),
        (".", (None, None), "neither can lie in the other"),
        ("the hub/students", (None, None), "neither empty nor an earlier hub"),
        ("a:b", (None, None), "colon"),
        ("new", ("staff", "staff"), "another group"),
        ("new", ("a; b", None), "cannot name a Unix group"),
    ],
)
def test_refusals(course, name, groups, cause):
    with pytest.raises(InputError, match=cause):
        write_hub(course, course.root.parent / name, *groups)
    assert not course.root.with_name("new").exists()


def test_another_courses_hub_is_left_alone(hub, tmp_path):
    with pytest.raises(InputError, match="is the hub of the course in"):
        write_hub(new_course(tmp_path), hub, None, None)
