"""The guides' first lines work whether conda or pip built the environment."""

import os
import re
import subprocess

import pytest

from tests.support.paths import BIN, REPOSITORY


@pytest.mark.skipif(os.name == "nt", reason="Windows has its own steps")
@pytest.mark.parametrize("guide", ["instructors", "lecturers"])
def test_the_line_after_make_env_finds_the_commands_from_any_folder(guide, tmp_path):
    text = (REPOSITORY / "docs" / f"{guide}.md").read_text(encoding="utf-8")
    (line,) = re.findall(r"```sh\nmake env\n(.*)", text)
    commands = tmp_path / "my clone/.venv/bin"  # with no `activate`, since conda writes none
    commands.mkdir(parents=True)
    (commands / "mha").symlink_to(BIN / "mha")
    found = subprocess.check_output(
        ["sh", "-ec", f"cd 'my clone'; {line}; cd /; command -v mha"],
        cwd=tmp_path,
        env={"PATH": os.defpath},
        text=True,
    )
    assert found.strip().endswith("my clone/.venv/bin/mha")
