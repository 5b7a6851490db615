"""Keeping what Python compiled in the browser, so that its next start compiles nothing.

Building the site cannot do it, since that runs another version of Python. Each file holds a hash
of its source, so one that a new site has made stale is passed over.
"""

import io
import marshal
import sys
import zipfile
from importlib.util import MAGIC_NUMBER, source_from_cache, source_hash
from pathlib import Path
from typing import Any
from zipimport import zipimporter

_CHECKED_HASH = (0b11).to_bytes(4, "little")  # as in PEP 552
_HEADER_BYTES = 16


class Bytecode:
    """Gives start.js a new archive whenever Python has had to compile something."""

    def __init__(self, store: Any) -> None:
        self._store = store
        self._seen: set[str] = set()
        self._library = io.BytesIO(Path(store.stdlib).read_bytes())

    def keep(self, *_: object) -> None:
        names = sys.modules.keys() - self._seen
        self._seen |= names
        specs = [spec for name in names if (spec := getattr(sys.modules[name], "__spec__", None))]
        zipped = {spec.origin for spec in specs if isinstance(spec.loader, zipimporter)}
        if self._add_to_library(zipped):
            self._store.keep("stdlib", self._library.getvalue())
        site = Path(self._store.site).resolve()  # Pyodide gives it as //lib/…
        cached = [Path(spec.cached) for spec in specs if spec.cached]
        if any(path.is_relative_to(site) and _is_dated(path) for path in cached):
            self._store.keep("packages", _packed(site))

    def _add_to_library(self, files: set[str]) -> bool:
        """Python imports its standard library from a zip, to which it writes nothing itself."""
        prefix = f"{self._store.stdlib}/"
        names = {f.removeprefix(prefix) for f in files if f.startswith(prefix) and f.endswith("py")}
        if names:
            with zipfile.ZipFile(self._library, "a") as archive:
                for name in names - {held[:-1] for held in archive.namelist()}:
                    source = archive.read(name)
                    code = compile(source, prefix + name, "exec", dont_inherit=True)
                    archive.writestr(f"{name}c", _header(source) + marshal.dumps(code))
        return bool(names)


def _packed(site: Path) -> bytes:
    """Python dates what it compiles, but the sources are unpacked afresh at each start."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path in site.glob("**/__pycache__/*.pyc"):
            source, content = Path(source_from_cache(str(path))), path.read_bytes()
            if _is_dated(path):
                content = _header(source.read_bytes()) + content[_HEADER_BYTES:]
            archive.writestr(path.relative_to(site).as_posix(), content)
    return buffer.getvalue()


def _is_dated(path: Path) -> bool:
    return path.is_file() and path.read_bytes()[4:8] != _CHECKED_HASH


def _header(source: bytes) -> bytes:
    return MAGIC_NUMBER + _CHECKED_HASH + source_hash(source)
