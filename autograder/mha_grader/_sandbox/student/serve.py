"""Answer the grader's requests: run a cell, read an answer, call an answer."""

import importlib
import random
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TextIO, cast

import numpy as np

from mha_core._interface.checks import LocalWorkspace, built_ins
from mha_grader._sandbox.student.shell import Printing, Shell
from mha_grader._sandbox.wire import BrokenChannel, Channel


def prepare(libraries: Sequence[str]) -> Shell:
    """Do the slow imports, before the student's clock starts."""
    shell = Shell.create()
    for library in libraries:
        importlib.import_module(library)
    built_ins()
    shell.transform_cell("pass")
    return shell


def serve(shell: Shell, channel: Channel, most_output: float) -> None:
    shell.channel = channel
    printing = Printing(channel, most_output)
    warnings.filterwarnings("ignore", "To exit: use")  # IPython's advice after exit()
    _fix_randomness()
    cells: list[str] = []
    workspace = LocalWorkspace(shell.user_ns, cells, sink=cast(TextIO, printing))
    with suppress(BrokenChannel):
        channel.send(kind="done")
        while True:
            request = channel.receive()
            action = request.pop("action")
            sys.stdout = sys.stderr = printing
            printing.begin(keep=action == "run")
            reply: dict[str, Any] = {}
            if action == "run":
                cells.append(request["source"])
                shell.run(**request)
            else:
                reply = vars(getattr(workspace, action)(**request))
            try:
                channel.send(kind="done", **reply)
            except (TypeError, ValueError, RecursionError):
                channel.send(kind="done", error="Its value is not made of numbers, text or arrays.")


def _fix_randomness() -> None:
    """An answer that draws random numbers must get the same score on a regrade."""
    random.seed(0)
    np.random.seed(0)
    np.random.bit_generator.randbits = random.Random(0).getrandbits  # type: ignore  # default_rng()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(0)
