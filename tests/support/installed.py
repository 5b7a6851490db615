"""Both packages as wheels, and environments outside the checkout that hold one of them.

The environments borrow this one's third-party libraries, and never ask an index.
"""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.paths import REPOSITORY
from tests.support.shared import once

PIP = (sys.executable, "-m", "pip")
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")


def output_of(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout


def git_repository(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""

    def build(folder):
        for name in ("src", "autograder", "lessons", "solutions"):
            shutil.copytree(REPOSITORY / name, folder / name)
        for name in ("pyproject.toml", "environment.yml", "LICENSE", ".gitignore"):
            shutil.copy(REPOSITORY / name, folder)
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
            output_of("git", *identity, *step, cwd=folder)

    return once(tmp_path_factory, "repository", build)


def built_wheels(tmp_path_factory):
    """The student's comes from its sdist; the instructor's from the git URL."""

    def build(folder):
        repository = git_repository(tmp_path_factory)
        output_of(sys.executable, "-m", "build", "--no-isolation", "-o", folder, cwd=repository)
        url = f"git+{repository.as_uri()}#subdirectory=autograder"
        output_of(*PIP, "wheel", *OFFLINE, url, cwd=folder)

    folder = once(tmp_path_factory, "wheels", build)
    return {wheel.name.split("-")[0]: wheel for wheel in folder.glob("*.whl")}


def install(folder, what):
    """Make an environment with `what` in it, and return the folder of its commands."""
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    (site,) = (folder / "env/lib").glob("python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    (folder / "env/share").symlink_to(Path(sys.prefix, "share"))  # Jupyter's templates
    output_of(*PIP, "--python", python, "install", *OFFLINE, "--ignore-installed", what, cwd=folder)
    return python.parent
