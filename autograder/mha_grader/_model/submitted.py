"""Comparing the files of two attempts."""

from pathlib import Path

from mha_grader._model.outcome import EXCHANGE_SECRET_FILE, PLACEHOLDER_FILE, TIMESTAMP_FILE

Files = dict[str, bytes]


def files_in(folder: Path) -> Files:
    """Read a submission's files, without those that collecting added."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    ours = TIMESTAMP_FILE, PLACEHOLDER_FILE
    return {name: path.read_bytes() for name, path in named.items() if name not in ours}


def same_work(one: Files, other: Files) -> bool:
    """Whether the contents are the same. Names do not count: Canvas renames a file sent twice."""
    first, second = (
        sorted(content for name, content in files.items() if name != EXCHANGE_SECRET_FILE)
        for files in (one, other)
    )
    return first == second
