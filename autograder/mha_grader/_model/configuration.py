"""Read a course's nbgrader configuration from the files that nbgrader itself reads."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config, JSONFileConfigLoader, PyFileConfigLoader

from mha_core import InputError

CONFIG_FILE = "nbgrader_config.py"
_LOADERS = {CONFIG_FILE: PyFileConfigLoader, "nbgrader_config.json": JSONFileConfigLoader}


def shared_config() -> Config:
    """What the system and the user set for every course."""
    return load_config(map(Path, reversed(jupyter_config_path())))


def load_config(folders: Iterable[Path]) -> Config:
    """A later folder's settings win."""
    config = Config()
    for folder in folders:
        for name, loader in _LOADERS.items():
            if (path := folder / name).is_file():
                try:
                    with importable(folder):
                        config.merge(loader(str(path)).load_config())
                except Exception as error:
                    raise InputError(f"{path} cannot be run: {error}. Correct that file.") from None
    return config


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Let settings name the modules in `folder`, as nbgrader does for the folder it runs in."""
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def forget_modules(folder: Path) -> None:
    """Have the course's own plugins imported afresh, since they may have been edited."""
    for path in folder.glob("*.py"):
        if Path(getattr(sys.modules.get(path.stem), "__file__", None) or "").resolve() == path:
            del sys.modules[path.stem]
