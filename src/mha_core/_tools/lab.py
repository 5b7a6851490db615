"""`mha lab`: give the student a copy of the course, and open JupyterLab on it."""

import json
import os
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from jupyter_server import serverapp
from jupyterlab.labapp import LabApp
from traitlets.config import Application

from mha_core._tools.course import KEYS_FILE, LAB_CONFIG, START_PAGE, installed_course
from mha_core._tools.extensions import progress_extension
from mha_core._tools.files import write_files
from mha_core._tools.student_copy import copy_course, keys_for, named_folder
from mha_core._validation import InputError

_FOR_INSTRUCTORS = ("create-assignment", "formgrader", "course-list")
_FOR_A_CLASS = ("menu", "assignment-list", "validate-assignment")


def lab(arguments: Sequence[str], self_study: bool = False) -> None:
    """Copy the course to the folder that `arguments` name, and run JupyterLab there."""
    named, options = split_arguments([word for word in arguments if word != "--self-study"])
    default = "." if Path(START_PAGE).is_file() else "mha-course"
    folder = named_folder(named or default)
    keys = keys_for(folder) if self_study else b""
    print(copy_course(installed_course(), folder))
    if keys:
        (folder / KEYS_FILE).write_bytes(keys)
    if (folder / KEYS_FILE).is_file():
        print(f"This is the self-study edition: {KEYS_FILE} holds the answers.")
    print("Starting JupyterLab. To stop it, press Ctrl+C twice here.", flush=True)
    launch(folder, options)


def split_arguments(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the course folder, if one is named, and the options that are for JupyterLab."""
    flags = {*serverapp.flags, *LabApp.flags, "help-all"}
    folders, options = [], []
    wants_value = False
    for word in arguments:
        if word.startswith("-"):
            options.append(word)
            wants_value = "=" not in word and word.lstrip("-") not in flags
        elif wants_value:
            options.append(word)
            wants_value = False
        else:
            folders.append(word)
    if len(folders) > 1:
        raise InputError(f"Give one folder, not {folders}. Put quotes round a name with spaces.")
    if any(option.startswith(("--notebook-dir", "--ServerApp.root_dir")) for option in options):
        raise InputError("JupyterLab opens on the course folder. Give it as: mha lab DIR")
    return (folders[0] if folders else None), options


def launch(folder: Path, options: Sequence[str]) -> None:
    """Run JupyterLab in this process until it is stopped."""
    _prepend("PATH", sysconfig.get_path("scripts"), str(Path(sys.executable).parent))
    _prepend("JUPYTER_CONFIG_PATH", str(LAB_CONFIG))
    guard_submitting()
    # Otherwise a "python3" kernel of the user's own, without this package, would win over ours.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    os.chdir(folder)
    with tempfile.TemporaryDirectory(prefix="mha-lab-") as scratch:
        hidden = {f"@jupyter/nbgrader:{name}": True for name in hidden_tools(folder)}
        page = json.dumps({"disabledExtensions": hidden}).encode()
        write_files(Path(scratch), progress_extension() | {"labconfig/page_config.json": page})
        _prepend("JUPYTER_CONFIG_PATH", scratch)
        own = [f"--ServerApp.root_dir={folder}", f"--LabApp.extra_labextensions_path={scratch}"]
        LabApp.launch_instance([*own, *options])


def hidden_tools(folder: Path) -> tuple[str, ...]:
    """Return the names of nbgrader's tools that the owner of this folder has no use for."""
    if (folder / "nbgrader_config.py").is_file() and (folder / "source").is_dir():
        return ()  # an instructor's course folder
    is_alone = (folder / KEYS_FILE).is_file()
    return _FOR_INSTRUCTORS + _FOR_A_CLASS if is_alone else _FOR_INSTRUCTORS


def guard_submitting() -> None:
    """Make nbgrader warn of an untouched copy, unless it is set up with another exchange."""
    site = Application()
    site.load_config_file("nbgrader_config", path=jupyter_config_path())
    if "submit" not in site.config.ExchangeFactory:
        _prepend("JUPYTER_CONFIG_PATH", str(LAB_CONFIG.with_name("exchange_config")))


def _prepend(variable: str, *folders: str) -> None:
    entries = dict.fromkeys([*folders, os.environ.get(variable, "")])
    os.environ[variable] = os.pathsep.join(filter(None, entries))
