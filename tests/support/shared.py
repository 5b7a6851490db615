"""Share a costly set-up between test files, whichever worker runs them."""

import os
import shutil

from filelock import FileLock


def once(tmp_path_factory, name, build):
    """The folder that `build(folder)` fills. The first test that asks builds it, and others wait.

    Every test gets the same folder, so copy it before you change it.
    """
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    folder, built = root / f"once-{name}", root / f"once-{name}.built"
    with FileLock(root / f"once-{name}.lock"):
        if not built.exists():
            shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
            folder.mkdir()
            build(folder)
            built.touch()
    return folder
