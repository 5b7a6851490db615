"""Writing, hashing and caching the files that the commands make."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_cache_path


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write each file under its path in `folder`."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def cache_folder() -> Path:
    """Return the folder that keeps downloads and lessons' outputs from one build to the next."""
    return user_cache_path("mha", appauthor=False) / "web"
