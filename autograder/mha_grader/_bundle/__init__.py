"""`mha-grade bundle`: one zip with all that a student needs, and nothing else."""

import io
import stat
import time
import zipfile
from pathlib import Path

import yaml

from mha_core import InputError
from mha_grader._bundle.notebooks import exercises, lessons
from mha_grader._bundle.wheel import student_wheel
from mha_grader._files import CARRIED, write_atomically
from mha_grader._model.course import CONFIG_FILE, Course

_TOP = "mha-course"
_SIGNATURE = b"A course on multi-head attention, bundled by mha-grade."


def write_bundle(file: Path) -> None:
    _require_free(file)
    course = Course.open() if Path(CONFIG_FILE).is_file() else None
    taught, (set_work, origin) = lessons(), exercises(course)
    wheel_name, wheel = student_wheel(taught | set_work)
    guide = Path(__file__).with_name("guide.md").read_text(encoding="utf-8")
    files = {
        "README.md": guide.format(wheel=wheel_name).encode(),
        "environment.yml": _environment(wheel_name),
        wheel_name: wheel,
        **{f"lessons/{name}": content for name, content in (taught | set_work).items()},
    }
    write_atomically(file, _zipped(files))
    print(
        f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB), for students. It holds the lessons, "
        f"the package, an environment file and a guide,\nand {', '.join(set_work)}, "
        f"made without solutions from {origin}."
    )


def _require_free(file: Path) -> None:
    if file.suffix.lower() != ".zip":
        raise InputError(f"The bundle is a zip, so give a name that ends in .zip, not {file}.")
    if file.exists() and not _is_bundle(file):
        raise InputError(
            f"{file} exists and is not an earlier bundle, so it was kept. Give another name."
        )


def _is_bundle(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.comment == _SIGNATURE
    except (OSError, zipfile.BadZipFile):
        return False


def _environment(wheel_name: str) -> bytes:
    """The project's environment, plus the wheel by its path: its name on an index is not ours."""
    environment = yaml.safe_load((CARRIED / "environment.yml").read_text(encoding="utf-8"))
    environment["dependencies"].append({"pip": [f"./{wheel_name}"]})
    return str(yaml.safe_dump(environment, sort_keys=False)).encode()


def _zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = _SIGNATURE
        for name, content in files.items():
            entry = zipfile.ZipInfo(f"{_TOP}/{name}", time.localtime()[:6])
            entry.external_attr = (stat.S_IFREG | 0o644) << 16  # zipfile's default is owner-only
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
