"""Both packages, from a wheel and from a git URL, in environments outside the checkout.

The instructor's package runs the demo in tests/pages/test_demo.py.
"""

import email
import tarfile
import zipfile

import pytest

from mha_grader._files import MASTERS
from tests.support.installed import built_wheels, git_repository, install, output_of
from tests.support.paths import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture
def wheels(tmp_path_factory):
    return built_wheels(tmp_path_factory)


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
def test_the_students_package_carries_the_course(tmp_path, tmp_path_factory, wheels, source):
    repository = git_repository(tmp_path_factory)
    what = wheels["mha_core"] if source == "wheel" else f"git+{repository.as_uri()}"
    scripts = install(tmp_path, what)
    check = (
        "import importlib.util, mha_core.widgets as widgets\n"
        "assert importlib.util.find_spec('mha_grader') is None\n"
        "widgets.HeadBrowser()\n"
        "print(widgets.__file__)"
    )
    assert str(tmp_path) in output_of(scripts / "python", "-c", check, cwd=tmp_path)
    output_of(scripts / "mha", "lab", "course", "--show-config", cwd=tmp_path)
    expected = {path.name for path in (REPOSITORY / "lessons").glob("*.ipynb")}
    assert {path.name for path in (tmp_path / "course").glob("*.ipynb")} == expected
