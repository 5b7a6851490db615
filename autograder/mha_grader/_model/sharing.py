"""`CourseDirectory.groupshared`: every marker in the course's group may change what we write."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def writing_for_the_group() -> Iterator[None]:
    before = os.umask(0o077)
    os.umask(before & ~stat.S_IRWXG)
    try:
        yield
    finally:
        os.umask(before)


def share(paths: Iterable[Path]) -> None:
    """Open files and folders to the group. Another marker's are theirs to open."""
    for path in paths:
        with suppress(OSError):
            mode = path.lstat().st_mode
            wanted = mode | (0o2770 if stat.S_ISDIR(mode) else 0o660)
            if wanted != mode and not stat.S_ISLNK(mode):
                path.chmod(stat.S_IMODE(wanted))
