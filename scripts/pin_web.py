"""Remake the hashes in downloads.toml, after a file's name there was changed or added."""

import re
import subprocess
import tempfile
from pathlib import Path

from mha_core._tools.files import sha256
from mha_core._tools.web.downloads import PINS, PIP_DOWNLOAD, fetch_npm

PIN = re.compile(r'^"(.+)" = ".*"$', re.MULTILINE)

with tempfile.TemporaryDirectory() as scratch:
    folder, text = Path(scratch), PINS.read_text(encoding="utf-8")
    names = PIN.findall(text)
    wheels = ["==".join(name.split("-")[:2]) for name in names if name.endswith(".whl")]
    subprocess.run([*PIP_DOWNLOAD, f"--dest={folder}", *wheels], check=True)
    for name in names:
        if name.endswith(".tgz"):
            fetch_npm(name, folder)
    pinned = PIN.sub(lambda pin: f'"{pin[1]}" = "{sha256((folder / pin[1]).read_bytes())}"', text)
    PINS.write_text(pinned, encoding="utf-8")
