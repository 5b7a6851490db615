"""`mha lab`: give the student a copy of the course, and open JupyterLab on it."""

from collections.abc import Sequence
from pathlib import Path

from mha_core._course import KEYS_FILE, START_PAGE, installed_course
from mha_core._lab.jupyter import launch, split_arguments
from mha_core._lab.self_study import keys_for
from mha_core._lab.student_copy import copy_course, named_folder


def lab(arguments: Sequence[str], self_study: bool = False) -> None:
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
