"""Files that the grader reads from its own package, and a safe way to write the rest."""

import os
import secrets
import stat
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries solutions/, pyproject.toml, environment.yml and LICENSE; a checkout has its own.
CARRIED = PACKAGE / "_carried" if (PACKAGE / "_carried").is_dir() else PACKAGE.parent.parent
# The only list of the built-in assignments, in the order of the course.
ASSIGNMENTS = ("selftest", "implement", "investigate", "rebuild")
MASTERS = {name: CARRIED / "solutions" / f"{name}.ipynb" for name in ASSIGNMENTS}

Files = dict[str, bytes]  # each file's content, by its path with forward slashes


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replace `path` in one step, so that a kill leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.write_bytes(content)
        if mode is not None:
            partial.chmod(mode)
        if os.name == "nt" and path.exists():
            path.chmod(stat.S_IWRITE)  # nbgrader leaves files read-only, which Windows honours here
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
