"""Putting a site in the user's folder, where only an earlier site's files are ever replaced."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from mha_core._validation import InputError

_MANIFEST = "mha-web.json"


def require_usable(folder: Path) -> None:
    """A folder with other things in it is refused, since all of it would be published."""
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
    """Replace the earlier site by this one. Returns its size in bytes."""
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
