"""What differs in the browser's kernel. IPython loads this as an extension when it starts."""

import json
import shutil
from html import escape
from pathlib import Path
from types import TracebackType
from typing import Any

import mha_site  # made by start.js
from comm import get_comm_manager
from IPython.display import display

from mha_core._course import installed_course
from mha_core._web.bytecode import Bytecode

_LEFT_OUT = {"torch", "matplotlib", "tokenizers", "safetensors", "huggingface_hub", "transformers"}
_ELSEWHERE = "To run it, download this notebook and open it on a computer that has the course."
_recordings: list[dict[str, Any]] = []


def load_ipython_extension(shell: Any) -> None:
    shell.Completer.use_jedi = False  # it is left out, being slow to load
    recorded = json.loads(mha_site.recorded)
    _recordings[:] = recorded.values()
    numbers = {source: number for number, source in enumerate(recorded)}

    def replace_recorded(lines: list[str]) -> list[str]:
        number = numbers.get("".join(lines).strip())
        call = f"__import__('sys').modules[{__name__!r}].replay({number})\n"
        return lines if number is None else [call]

    def note_path(comm: Any, message: dict[str, Any]) -> None:
        # As Jupyter's server does. The summary finds the written answers by it.
        shell.user_ns["__session__"] = message["content"]["data"]["path"]

    shell.input_transformers_cleanup.insert(0, replace_recorded)
    shell.set_custom_exc((ModuleNotFoundError,), _explain_absence)
    shell.events.register("post_run_cell", Bytecode(mha_site).keep)
    get_comm_manager().register_target("mha-notebook", note_path)
    if not Path("/drive").is_dir():
        # Over plain http, or after a forced reload, Python cannot see the browser's files.
        notebooks = shutil.ignore_patterns("*.ipynb")
        shutil.copytree(installed_course(), Path.cwd(), ignore=notebooks, dirs_exist_ok=True)


def replay(number: int) -> None:
    needs, outputs = _recordings[number]["needs"], _recordings[number]["outputs"]
    if outputs is None:
        return _tell("Not run", f"This cell needs {needs}, which this site lacks. {_ELSEWHERE}")
    origin = "it was run when the site was built" if outputs else "it prints nothing"
    _tell("Recorded result", f"This cell needs {needs}, which a browser lacks, so {origin}.")
    for output in filter(None, outputs):
        display(output, raw=True)


def _explain_absence(
    shell: Any, kind: type, error: ModuleNotFoundError, trace: TracebackType, **_: object
) -> None:
    package = str(error.name).partition(".")[0]
    if package in _LEFT_OUT:
        _tell("Stopped", f"This cell needs {package}, which this site lacks. {_ELSEWHERE}")
    else:
        shell.showtraceback((kind, error, trace))


def _tell(heading: str, text: str) -> None:
    style = "border-left:4px solid #0072b2;padding:2px 12px;max-width:60em"
    html = f'<div style="{style}"><strong>{heading}.</strong> {escape(text)}</div>'
    display({"text/html": html, "text/plain": f"{heading}. {text}"}, raw=True)
