"""The address of a gradebook that lies in the course folder."""

from pathlib import Path

from sqlalchemy import URL, make_url

from mha_core import InputError

_SQLITE = "sqlite:///"


def gradebook_url(written: str, root: Path) -> str:
    """`written`, made to name the same file from any folder and whatever is in the course's path.

    nbgrader pastes the path into a URL, where a ? ends it and %20 is a space.
    """
    path = written.removeprefix(_SQLITE)
    if path == written or path.startswith((":memory:", "file:")):
        return written
    if Path(path).is_absolute() and not Path(path).is_relative_to(root):
        return written
    inside, mark, options = str(root / path).removeprefix(str(root)).partition("?")
    url = URL.create("sqlite", database=f"{root}{inside}").render_as_string()
    if make_url(url).database != f"{root}{inside}":
        raise InputError(
            f"This version of SQLAlchemy cannot open a gradebook under {root}, because of the ? in "
            "that path. Rename the folder."
        )
    # A path that needs no quoting stays as nbgrader would have it.
    plain = f"{_SQLITE}{root}{inside}"
    return f"{plain if make_url(plain) == make_url(url) else url}{mark}{options}"
