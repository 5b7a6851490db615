"""Names of students, files and commands, fit for a terminal."""

import logging
import os
import re
import shlex
import subprocess
import sys

# nbgrader's own classes take a logger; what they would say, our commands say better.
QUIET = logging.Logger("mha_grader.quiet", logging.CRITICAL)


def listing(names: list[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def jupyter_lab() -> str:
    """The command that starts this environment's JupyterLab, whatever is on the PATH."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([sys.executable, "-m", "jupyterlab"])


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
