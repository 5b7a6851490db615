"""The student's own copy of the course, and its keys. Nothing in it is ever overwritten."""

import filecmp
import os
from collections.abc import Container
from importlib.metadata import entry_points
from pathlib import Path

from mha_core._tools.course import KEYS_FILE, NO_KEYS, installed_course
from mha_core._validation import InputError


def copy_class_edition(name: str) -> str:
    """Copy the course without its keys, as `mha copy` does, and return what to tell the user."""
    folder = named_folder(name)
    account = copy_course(installed_course(), folder, without={KEYS_FILE}, command="mha copy")
    if (folder / KEYS_FILE).exists():
        account += f"\n{KEYS_FILE} was already there. It holds the answers: keep it from a class."
    return account


def copy_course(
    source: Path, folder: Path, without: Container[str] = (), command: str = "mha lab"
) -> str:
    """Add to `folder` each file of the course that it lacks, and return what to tell the user."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the course, new or existing.")
    if folder.exists() and folder.samefile(source):
        return f"The course is in {folder}. For a separate copy, run: {command} NEW_FOLDER"
    names = [name for name in _course_files(source) if name.name not in without]
    added = [name for name in names if not os.path.lexists(folder / name)]
    for name in added:
        _copy_new(source / name, folder / name)
    if added == names:
        return f"Put the course in {folder}"

    lines = [f"Your copy of the course is in {folder}"]
    if added:
        lines.append(f"Added: {', '.join(map(str, added))}")
    _, changed, _ = filecmp.cmpfiles(source, folder, names, shallow=False)
    if changed:
        lines.append(
            f"Kept as they are (your work, or an earlier version): {', '.join(map(str, changed))}"
        )
    lines.append(
        "For a fresh copy of a notebook, rename yours and run this again. "
        f"For a fresh copy of everything, run: {command} NEW_FOLDER"
    )
    return "\n".join(lines)


def named_folder(name: str) -> Path:
    try:
        return Path(name).expanduser().resolve()
    except RuntimeError:  # such as ~course for ~/course
        raise InputError(f"{name} leads to no folder. Give its full path.") from None


def keys_for(folder: Path) -> bytes:
    """Return the file of keys, from the instructor's package or from a self-study bundle."""
    if folder.exists() and folder.samefile(installed_course()):
        raise InputError(
            f"Students' packages are made from {folder}, so it must hold no keys. "
            "Give another folder."
        )
    for source in entry_points(group="mha_core.self_study"):
        return source.load()()
    for bundled in (installed_course() / KEYS_FILE, folder / KEYS_FILE):
        if bundled.is_file():
            return bundled.read_bytes()
    raise InputError(NO_KEYS)


def _course_files(source: Path) -> list[Path]:
    names = (path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file())
    return [name for name in names if not any(p.startswith((".", "__")) for p in name.parts)]


def _copy_new(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # Only the bytes are copied, since an installed file may be read-only.
    file = target.open("xb")
    try:
        with file:
            file.write(source.read_bytes())
    except BaseException:
        # Half a notebook would be kept for ever as the student's work.
        target.unlink()
        raise
