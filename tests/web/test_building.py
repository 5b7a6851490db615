"""What `mha web` does with its downloads, its folder and an installed package. No network."""

import io
import json
import os
import re
import subprocess
import zipfile
from functools import partial
from importlib import metadata

import pytest
import requests
from nbformat import v4

from mha_core import InputError
from mha_core._tools.cli import main
from mha_core._tools.course import KEYS_FILE, START_PAGE
from mha_core._tools.files import sha256, write_files
from mha_core._tools.site import CoursePages, running
from mha_core._tools.web import building, downloads, recorded_cells
from mha_core._tools.web.building import edition, publish, require_usable
from mha_grader._bundle.wheel import student_wheel
from tests.support.browser import free_port
from tests.support.courses import as_bytes
from tests.support.paths import BIN
from tests.support.slides import save_notebook
from tests.support.web import hosted

RUNTIME, WHEEL = "runtime-1.0.tgz", "tiny-1.0-py3-none-any.whl"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that stands for both registries, with one pinned file in each."""
    folder = tmp_path / "mirror"
    (folder / "runtime" / "-").mkdir(parents=True)
    (folder / "runtime" / "-" / RUNTIME).write_bytes(b"a runtime")
    wheel = zipped(
        {
            "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
            "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        }
    )
    (folder / WHEEL).write_bytes(wheel)
    pins = tmp_path / "pins.toml"
    pins.write_text(
        f'[npm]\n"{RUNTIME}" = "{sha256(b"a runtime")}"\n[kernel]\n"{WHEEL}" = "{sha256(wheel)}"\n'
    )
    monkeypatch.setattr(downloads, "PINS", pins)
    monkeypatch.setattr(downloads, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(building, "edition", lambda *_: None)
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": folder}.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    with hosted(folder) as host:
        monkeypatch.setattr(downloads, "_npm_registry", lambda: host.base)
        yield folder


def test_files_are_fetched_once_with_progress_and_again_if_damaged(mirror, capfd, monkeypatch):
    (mirror / "constraints.txt").write_text("tiny==2.0")
    monkeypatch.setenv("PIP_CONSTRAINT", str(mirror / "constraints.txt"))
    found = downloads.downloaded()
    assert [path.name for paths in found.values() for path in paths] == [RUNTIME, WHEEL]
    shown = capfd.readouterr()
    assert "Downloading 2 files" in shown.out and "100%" in shown.err
    (mirror / WHEEL).unlink()
    assert downloads.downloaded() == found and capfd.readouterr() == ("", "")
    found["npm"][0].write_bytes(b"a run")
    assert downloads.downloaded()["npm"][0].read_bytes() == b"a runtime"


def refusal(tmp_path, capfd):
    assert main(["web", str(tmp_path / "site")]) == 1
    assert not (tmp_path / "site").exists()
    return capfd.readouterr().err


@pytest.mark.parametrize("name", [RUNTIME, WHEEL])
def test_a_file_with_another_hash_is_not_used(mirror, tmp_path, capfd, name):
    (path,) = mirror.rglob(name)
    path.write_bytes(path.read_bytes() + b" ")
    assert f"{name} does not have the hash" in refusal(tmp_path, capfd)
    assert not list((tmp_path / "cache").rglob(name))


def test_offline_it_says_so_and_what_to_do(mirror, tmp_path, capfd, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(downloads, "_npm_registry", lambda: f"http://127.0.0.1:{free_port()}")
        said = refusal(tmp_path, capfd)
    assert RUNTIME in said and "Are you offline?" in said and str(tmp_path / "cache") in said
    (mirror / WHEEL).unlink()
    said = refusal(tmp_path, capfd)
    assert "tiny==1.0" in said and "Are you offline?" in said


def made(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{folder.name}'s {name}")
    return folder


def test_a_new_site_takes_away_the_old_ones_files_and_no_others(tmp_path):
    folder = made(tmp_path / "mine", "CNAME", ".git/HEAD")
    require_usable(folder)
    publish(made(tmp_path / "old", "index.html", f"files/{KEYS_FILE}"), folder)
    require_usable(made(folder, "read/index.html"))
    publish(made(tmp_path / "new", "index.html"), folder)
    assert (folder / "index.html").read_text() == "new's index.html"
    assert {path.name for path in folder.iterdir()} == {
        *("CNAME", ".git", "read", "index.html", "mha-web.json")
    }
    with pytest.raises(InputError, match="is in the way"):
        publish(made(tmp_path / "newer", "index.html", "read/index.html"), folder)
    assert (folder / "index.html").read_text() == "new's index.html"


def test_a_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    folder = made(tmp_path, "thesis.txt", "site/index.html") / "site"
    (folder / "mha-web.json").write_text(json.dumps(["index.html", "../thesis.txt"]))
    publish(made(tmp_path / "new", "index.html"), folder)
    assert (tmp_path / "thesis.txt").exists()


@pytest.mark.parametrize(
    ("given", "problem"), [(".", "holds source"), ("source/a.txt", "is a file")]
)
def test_a_folder_with_other_things_in_it_is_refused(tmp_path, capsys, given, problem):
    assert main(["web", str(made(tmp_path, "source/a.txt") / given)]) == 1
    assert problem in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["source", "a.txt"]


def test_the_preview_gives_the_right_types_and_keeps_its_address(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    assert main(["preview", str(tmp_path)]) == 1
    assert "holds no site" in capsys.readouterr().err
    types = {"index.html": "text/html", "a.js": "text/javascript", "a.wasm": "application/wasm"}
    command = [BIN / "mha", "preview", made(tmp_path, *types)]
    addresses = []
    for _ in range(2):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                addresses += re.findall(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
                replies = {name: requests.get(addresses[-1] + name, timeout=30) for name in types}
                assert main(["preview", str(tmp_path)]) == 1
            finally:
                server.kill()
        assert {name: reply.headers["Content-Type"] for name, reply in replies.items()} == types
        assert "an earlier preview is still running" in capsys.readouterr().err
    assert addresses[0] == addresses[1]  # or the browser would not show the first visit's work
    assert main(["preview", str(tmp_path), "--port", "70000"]) == 1
    assert "Port 70000 cannot be used" in capsys.readouterr().err


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Make it seem that only a student's wheel, with these files, is installed."""

    def install(files):
        zipfile.ZipFile(io.BytesIO(student_wheel(files)[1])).extractall(tmp_path)
        monkeypatch.setattr(metadata, "entry_points", lambda **_: [])
        found = partial(metadata.distributions, path=[str(tmp_path)])
        monkeypatch.setattr(metadata, "distributions", found)
        monkeypatch.chdir(tmp_path)

    return install


@pytest.mark.parametrize("self_study", [False, True])
def test_a_students_install_gives_its_keys_only_when_asked(install, self_study):
    install({START_PAGE: b"{}", KEYS_FILE: b"keys"})
    course = edition(self_study, None)
    assert set(course.files) == {START_PAGE, *[KEYS_FILE] * self_study}
    names = zipfile.ZipFile(io.BytesIO(course.wheel)).namelist()
    assert "mha_core/_tools/web/browser_kernel.py" in names
    assert any(KEYS_FILE in name for name in names) == self_study


def test_a_class_install_has_no_keys_to_give_and_cannot_release_a_course(install, tmp_path):
    install({START_PAGE: b"{}"})
    with pytest.raises(InputError, match="holds no keys"):
        edition(True, None)
    (tmp_path / "nbgrader_config.py").touch()
    with pytest.raises(InputError, match="only the instructor's package"):
        edition(False, None)


@pytest.mark.slow
def test_a_lesson_is_recorded_again_only_if_it_changed_and_an_exercise_never(
    tmp_path, monkeypatch, capsys
):
    def cell(source, *tags, **more):
        return v4.new_code_cell(source, metadata={"tags": list(tags), **more})

    def recorded(n, *others):
        lesson = [cell(f"n = {n}"), cell("1 / 0", "needs-network"), cell("n * 7", "needs-torch")]
        exercise = [cell("print('answer')", "needs-torch", nbgrader={"solution": True}), *others]
        notebooks = {"01_a.ipynb": [*lesson, cell("too_late")], "b.ipynb": exercise}
        files = {name: as_bytes(v4.new_notebook(cells=cells)) for name, cells in notebooks.items()}
        write_files(tmp_path / "course", files)
        found = recorded_cells.run_and_record(tmp_path / "course", {})
        ran = "Running" in capsys.readouterr().out
        return ran, {source: entry["outputs"] for source, entry in found.items()}

    monkeypatch.setattr(running, "cache_folder", lambda: tmp_path / "cache")
    results = {"1 / 0": None, "n * 7": [{"text/plain": "42"}], "print('answer')": None}
    assert recorded(6) == (True, results)
    assert recorded(6, cell("more")) == (False, results)
    assert recorded(7) == (True, results | {"n * 7": [{"text/plain": "49"}]})
    (tmp_path / "course" / "data.csv").touch()  # which the lesson may read
    assert recorded(7)[0]


@pytest.mark.slow
def test_a_cell_that_fails_is_shown_unless_a_browser_needs_its_result(
    tmp_path, monkeypatch, capsys
):
    def page(*cells):
        save_notebook(tmp_path / START_PAGE, *cells)
        pages = CoursePages(tmp_path, named=())
        recorded_cells.run_and_record(tmp_path, pages.cells_to_run())
        return pages.html()["index.html"]

    monkeypatch.setattr(running, "cache_folder", lambda: tmp_path / "cache")
    shown = page(("code", "your_turn", None), ("code", "print('la' * 3)", None))
    assert "NameError" in shown and "lalala" in shown
    assert "00_start.ipynb, cell 1: It failed with NameError" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"Cell 1 of 00_start\.ipynb failed with NameError"):
        page(("code", "your_turn", None, "needs-torch"))
