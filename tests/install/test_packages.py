"""Both packages, from a wheel and from a git URL, in environments outside the checkout.

The environments borrow this one's third-party libraries, and never ask an index.
"""

import email
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

from mha_grader._files import MASTERS
from tests.support.paths import REPOSITORY

pytestmark = pytest.mark.slow

PIP = (sys.executable, "-m", "pip")
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "autograder", "lessons", "solutions"):
        shutil.copytree(REPOSITORY / name, folder / name)
    for name in ("pyproject.toml", "environment.yml", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run("git", *identity, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheels(repository, tmp_path_factory):
    """The student's comes from its sdist; the instructor's from the git URL."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "-o", folder, cwd=repository)
    run(*PIP, "wheel", *OFFLINE, f"git+{repository.as_uri()}#subdirectory=autograder", cwd=folder)
    return {wheel.name.split("-")[0]: wheel for wheel in folder.glob("*.whl")}


def install(folder, what):
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    (site,) = (folder / "env/lib").glob("python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    (folder / "env/share").symlink_to(Path(sys.prefix, "share"))  # Jupyter's templates
    run(*PIP, "--python", python, "install", *OFFLINE, "--ignore-installed", what, cwd=folder)
    return python.parent


def test_the_students_files_hold_nothing_of_the_instructors(wheels):
    with zipfile.ZipFile(wheels["mha_core"]) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    with tarfile.open(next(wheels["mha_core"].parent.glob("*.tar.gz"))) as sdist:
        files |= {member.name: sdist.extractfile(member).read() for member in sdist}
    assert {f"mha_core/_lessons/{master.name}" for master in MASTERS.values()} <= set(files)
    for name, content in files.items():
        assert "mha_grader" not in name
        assert b"BEGIN SOLUTION" not in content, name
        assert b"BEGIN HIDDEN TESTS" not in content, name


def test_neither_package_asks_an_index_for_one_of_our_names(wheels):
    assert set(wheels) == {"mha_core", "mha_grader"}
    for path in wheels.values():
        with zipfile.ZipFile(path) as wheel:
            (name,) = (name for name in wheel.namelist() if name.endswith("METADATA"))
            needs = email.message_from_bytes(wheel.read(name)).get_all("Requires-Dist")
        assert any(need.startswith("nbgrader") for need in needs)
        assert not any(need.startswith("mha") for need in needs)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_students_package_carries_the_course(tmp_path, wheels, repository, source):
    what = wheels["mha_core"] if source == "wheel" else f"git+{repository.as_uri()}"
    scripts = install(tmp_path, what)
    check = (
        "import importlib.util, mha_core.widgets as widgets\n"
        "assert importlib.util.find_spec('mha_grader') is None\n"
        "widgets.HeadBrowser()\n"
        "print(widgets.__file__)"
    )
    assert str(tmp_path) in run(scripts / "python", "-c", check, cwd=tmp_path)
    run(scripts / "mha", "lab", "course", "--show-config", cwd=tmp_path)
    expected = {path.name for path in (REPOSITORY / "lessons").glob("*.ipynb")}
    assert {path.name for path in (tmp_path / "course").glob("*.ipynb")} == expected


def test_the_instructors_package_alone_runs_the_demo(tmp_path, wheels):
    scripts = install(tmp_path, wheels["mha_grader"])
    run(scripts / "mha-grade", "demo", cwd=tmp_path, env={"PATH": "/usr/bin:/bin"})
    grades = (tmp_path / "mha-demo/investigate-grades.csv").read_text(encoding="utf-8")
    assert "graded after repair" in grades
    assert (tmp_path / "mha-demo/reports/implement.html").is_file()
