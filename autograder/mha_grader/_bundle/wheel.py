"""The student's wheel, built from the installed `mha_core` with no network."""

import shutil
import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import mha_core
from mha_grader._files import CARRIED


def student_wheel(notebooks: dict[str, bytes]) -> tuple[str, bytes]:
    """The name and content of a wheel whose lessons are `notebooks` and no others."""
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        for name in ("pyproject.toml", "LICENSE"):
            shutil.copyfile(CARRIED / name, project / name)
        shutil.copytree(
            Path(mha_core.__file__).parent,
            project / "src" / "mha_core",
            ignore=shutil.ignore_patterns(".*", "__pycache__", "_lessons", "*.ipynb"),
        )
        for name, content in notebooks.items():
            (project / "lessons" / name).parent.mkdir(parents=True, exist_ok=True)
            (project / "lessons" / name).write_bytes(content)
        # With a .git here, hatchling does not look higher up for files to ignore.
        (project / ".git").mkdir()
        (built,) = WheelBuilder(folder).build(directory=folder, versions=["standard"])
        return Path(built).name, Path(built).read_bytes()
