"""The course's JupyterLab extensions, as the files of prebuilt ones. They need no bundler."""

import json
from collections.abc import Iterable
from pathlib import Path

from mha_core import predictions
from mha_core._tools.files import sha256

_HERE = Path(__file__).parent
PROGRESS = "mha-progress"


def progress_extension() -> dict[str, bytes]:
    """Return the extension that shows a student's progress on the start page, in every edition."""
    shared = Path(predictions.__file__).parent.glob("prediction.*")
    return extension_files(PROGRESS, [*(_HERE / "progress").iterdir(), *shared])


def extension_files(name: str, scripts: Iterable[Path]) -> dict[str, bytes]:
    """Return an extension's files, by their paths in a folder of extensions.

    One of the `scripts` is plugin.js, which exports `makePlugin`.
    """
    contents = {path.name: path.read_bytes() for path in sorted(scripts)}
    contents["entry.js"] = (_HERE / "entry.js").read_bytes().replace(b"@name@", name.encode())
    # Browsers keep scripts, so the folder's name changes with its content.
    digest = sha256(b"".join(contents.values()))[:16]
    build = {"load": f"static/{digest}/entry.js", "extension": "./extension"}
    package = {"name": name, "version": f"0.0.0+{digest}", "jupyterlab": {"_build": build}}
    files = {f"{name}/static/{digest}/{file}": content for file, content in contents.items()}
    return files | {f"{name}/package.json": json.dumps(package).encode()}
