"""`mha web`: choose the edition, build the site, and put it in the user's folder."""

import io
import json
import shutil
import tempfile
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from mha_core import __version__
from mha_core._tools.course import KEYS_FILE, NO_KEYS, Edition
from mha_core._tools.files import write_files
from mha_core._tools.site import CoursePages
from mha_core._tools.site.files import require_no_solutions, write_page
from mha_core._tools.web.downloads import downloaded
from mha_core._tools.web.lite import write_application, write_runtime
from mha_core._tools.web.recorded_cells import Recordings, run_and_record
from mha_core._validation import InputError

_LESSONS = "mha_core/_lessons/"
_MANIFEST = "mha-web.json"


def web(
    folder: Path, self_study: bool = False, skip_verify: bool = False, author: str = ""
) -> None:
    """Write the reading pages, and under lab/ the notebooks that run in the browser."""
    require_usable(folder)
    course = edition(self_study, None if skip_verify else f"mha web {folder}")
    downloads = downloaded()
    pages, recorded = _pages_and_recordings(course, self_study, author or course.teacher)
    print("Writing the site", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        site = write_application(Path(scratch), course, downloads, pages.keys())
        write_runtime(site, course, downloads, recorded)
        for name, html in pages.items():
            write_page(site / name, html)
        size = publish(site, folder)
    opening = f"Wrote {folder} ({size / 1e6:.0f} MB), for any web host: "
    print(
        "\n  ".join([f"{opening}pages to read, slides, Python, JupyterLab, and", *course.account])
    )
    print(f'Python cannot start from the disk. To try the site, run: mha preview "{folder}"')


def _pages_and_recordings(
    course: Edition, self_study: bool, author: str
) -> tuple[dict[str, str], Recordings]:
    """Run the edition's lessons, and return their pages and the results that a browser replays."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Without the keys, the outputs that are kept for later builds suit a class edition too.
        write_files(folder, {n: data for n, data in course.files.items() if n != KEYS_FILE})
        pages = CoursePages(folder, named=course.files)
        recorded = run_and_record(folder, pages.cells_to_run())
        made = pages.html(author, live=".")
        require_no_solutions(made, folder, self_study)
    return made, recorded


def edition(self_study: bool, verified_for: str | None) -> Edition:
    """Return the files and the wheel that the site carries, as in a students' bundle.

    The instructor's package makes them from a course folder. Without it, they are those installed.
    """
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
        raise InputError(NO_KEYS)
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


def require_usable(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier site, since all of it is published."""
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Give a folder for the site, new or empty.")
    others = sorted(p.name for p in folder.glob("[!.]*") if p.name != "CNAME")
    if others and not _earlier_files(folder):
        raise InputError(
            f"{folder} holds {others[0]}, and no site that `mha web` wrote. Nothing was changed. "
            "Give a new or empty folder."
        )


def publish(site: Path, folder: Path) -> int:
    """Replace the earlier site in `folder` by this one, and return its size in bytes."""
    names = {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}
    earlier = _earlier_files(folder)
    for name in sorted(names - earlier - {".nojekyll"}):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} is in the way, and was not written by `mha web`. "
                "Nothing was changed. Move it, or give another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    _note(folder, names | earlier)  # so that the next run can finish an interrupted one
    for name in earlier:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(site / name, folder / name)
    _note(folder, names)
    return sum((folder / name).stat().st_size for name in names)


def _note(folder: Path, names: set[str]) -> None:
    (folder / _MANIFEST).write_text(json.dumps(sorted(names), indent=0), encoding="utf-8")


def _earlier_files(folder: Path) -> set[str]:
    try:
        names = json.loads((folder / _MANIFEST).read_bytes())
        return {n for n in names if (folder / n).resolve().is_relative_to(folder.resolve())}
    except (OSError, ValueError, TypeError):
        return set()
