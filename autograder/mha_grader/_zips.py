"""The zips that the grader writes.

Each is signed in its comment, so that a later run can tell it from a file that must not be
replaced.
"""

import io
import stat
import time
import zipfile
from pathlib import Path

from mha_core import InputError


def require_free(file: Path, signature: bytes, kind: str) -> None:
    """Refuse a path that is not a zip's, or that holds anything but an earlier zip of this kind."""
    if file.suffix.lower() != ".zip":
        raise InputError(f"The {kind} is a zip, so give a name that ends in .zip, not {file}.")
    if file.exists() and _signature_of(file) != signature:
        raise InputError(
            f"{file} exists and is not an earlier {kind}, so it was kept. Give another name."
        )


def _signature_of(file: Path) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.comment
    except (OSError, zipfile.BadZipFile):
        return b""


def zipped(files: dict[str, bytes], signature: bytes) -> bytes:
    """Return a signed zip of these files, in which scripts are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = signature
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            mode = 0o755 if content.startswith(b"#!") else 0o644  # zipfile's default is owner-only
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
