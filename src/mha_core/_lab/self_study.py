"""Turning a student's folder into the self-study edition."""

from importlib.metadata import entry_points
from pathlib import Path

from mha_core._course import KEYS_FILE, installed_course
from mha_core._validation import InputError


def keys_for(folder: Path) -> bytes:
    """The file of keys: from the instructor's package, or from a self-study bundle."""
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
    raise InputError(
        "This is the class edition, which holds no keys. Leave --self-study out, or ask your "
        "instructor for the self-study bundle."
    )
