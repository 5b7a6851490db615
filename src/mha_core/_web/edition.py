"""What a site carries of the course: the same files and wheel as a students' bundle."""

import io
import zipfile
from importlib import metadata
from pathlib import Path

from mha_core import __version__
from mha_core._course import KEYS_FILE, Edition
from mha_core._validation import InputError

_LESSONS = "mha_core/_lessons/"


def edition(self_study: bool, verified_for: str | None) -> Edition:
    """From the instructor's package, which knows course folders, or else as it was installed."""
    for source in metadata.entry_points(group="mha_core.edition"):
        return source.load()(self_study, verified_for)
    if Path("nbgrader_config.py").is_file():
        raise InputError(
            "This is a course folder, whose exercises only the instructor's package can release. "
            "Install that package, or run this in another folder."
        )
    return _as_installed(self_study)


def _as_installed(self_study: bool) -> Edition:
    installed = {
        path.as_posix(): Path(str(path.locate()))
        for found in metadata.distributions(name="mha-core")
        for path in found.files or ()
        if path.parts[0].startswith("mha_core") and path.suffix != ".pyc"
    }
    if "mha_core/__init__.py" not in installed:
        raise InputError("In a checkout, `mha web` needs the instructor's package. Run: make env")
    if self_study and _LESSONS + KEYS_FILE not in installed:
        raise InputError(
            "This is the class edition, which holds no keys. Leave --self-study out, or ask your "
            "instructor for the self-study bundle."
        )
    # pip adds these on installing, and direct_url.json holds a path of this machine.
    left_out = {"INSTALLER", "REQUESTED", "direct_url.json", "RECORD"}
    left_out |= set() if self_study else {KEYS_FILE}
    content = {n: p.read_bytes() for n, p in installed.items() if p.name not in left_out}
    record = f"mha_core-{__version__}.dist-info/RECORD"
    content[record] = "".join(f'"{name}",,\n' for name in [*content, record]).encode()
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        for name, data in content.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    files = {n.removeprefix(_LESSONS): d for n, d in content.items() if n.startswith(_LESSONS)}
    account = ["the installed lessons and exercises", *["THE KEYS"] * self_study]
    return Edition(files, f"mha_core-{__version__}-py3-none-any.whl", wheel.getvalue(), account)
