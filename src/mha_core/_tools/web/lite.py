"""JupyterLab and Python for the browser, with the course in them."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from mha_core._tools.course import START_PAGE, Edition
from mha_core._tools.extensions import PROGRESS, extension_files, progress_extension
from mha_core._tools.files import sha256, write_files
from mha_core._tools.web.downloads import Downloads
from mha_core._validation import InputError

STATIC = Path(__file__).with_name("static")
_EXTENSION = "mha-course"
_VERSION = "mha_web"  # in a notebook's metadata: a digest of the cells that the site gave out
_PYODIDE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
_KERNEL_WHEELS = "extensions/@jupyterlite/pyodide-kernel-extension/static/pypi"
# Every start unpacks every file. These are never imported: tests, stubs, headers and front ends.
_UNUSED = re.compile(r"/tests/|_tests\.cpython|\.(pyi|pxd|h|a)$|\.data/|/(lab|nb)extension/|/f2py/")


def write_application(
    scratch: Path, course: Edition, downloads: Downloads, pages: Collection[str]
) -> Path:
    """Run JupyterLite's builder under `scratch`, and return the site's folder."""
    builder, project, site = scratch / "builder", scratch / "project", scratch / "site"
    for wheel in downloads["builder"]:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(builder)
    versions = _write_course(project / "files", course)
    own = extension_files(_EXTENSION, (STATIC / "extension").iterdir()) | progress_extension()
    write_files(project, own)
    extensions = [*downloads["extensions"], project / _EXTENSION, project / PROGRESS]
    build = {
        "output_dir": str(site),
        "apps": ["lab"],
        "contents": ["files"],
        "ignore_contents": [r"\.pyc$"],  # its own list drops folders such as lib/
        "federated_extensions": list(map(str, extensions)),
        "ignore_sys_prefix": True,
        "no_sourcemaps": True,
        "no_unused_shared_packages": True,
    }
    _write_json(project / "jupyter_lite_config.json", {"LiteBuildConfig": build})
    _write_json(
        project / "jupyter-lite.json", {"jupyter-config-data": _settings(course, versions, pages)}
    )
    search_path = os.pathsep.join(filter(None, [str(builder), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "jupyterlite_core", "build"],
        cwd=project,
        env=os.environ | {"PYTHONPATH": search_path, "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise InputError(f"JupyterLite could not write the site. It said:\n{done.stderr[-1500:]}")
    (site / ".nojekyll").touch()  # or GitHub Pages leaves out files that begin with _
    _add_trouble_script(site / "lab" / "index.html")
    return site


def _add_trouble_script(page: Path) -> None:
    script = (STATIC / "trouble.js").read_text(encoding="utf-8")
    addition = f"<script>\n{script}</script>\n</head>"
    page.write_text(page.read_text(encoding="utf-8").replace("</head>", addition), encoding="utf-8")


def _settings(course: Edition, versions: dict[str, str], pages: Collection[str]) -> dict[str, Any]:
    folders = sorted({folder for name in course.files for folder in PurePosixPath(name).parents})
    contents = [str("api/contents" / folder / "all.json") for folder in folders]
    contents += [f"files/{name}" for name in course.files]
    start = sha256((STATIC / "start.js").read_bytes())[:16]  # or a browser keeps an earlier site's
    return {
        "appName": "Multi-head attention",
        "exposeAppInBrowser": True,
        "showLoadingIndicator": True,
        # plugin.js opens the notebook. This would add the file browser, which fills a phone.
        "disabledExtensions": ["@jupyterlite/application-extension:opener"],
        # Each open notebook starts a Python of its own, so a reload opens only the current one.
        "enableMemoryStorage": True,
        "contentsStorageDrivers": ["asyncStorage", "localStorageWrapper"],
        "workspacesStorageDrivers": ["memoryStorageDriver"],
        "litePluginSettings": {
            "@jupyterlite/pyodide-kernel-extension:kernel": {
                "pyodideUrl": f"./runtime/start.js?{start}",
                "disablePyPIFallback": True,
                # The kernel installs none of those that it finds here. start.js has done so.
                "loadPyodideOptions": {
                    "packages": [
                        *("micropip", "piplite", "ipykernel", "comm"),
                        *("pyodide-kernel", "jedi", "ipython"),
                    ]
                },
            }
        },
        "settingsOverrides": {
            "@jupyterlab/notebook-extension:tracker": {
                "kernelShutdown": True,
                "autoStartDefaultKernel": True,  # whatever kernel a notebook names
            },
            "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
            "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
        },
        "mhaCourse": {
            "start": START_PAGE,
            "pages": sorted(pages),
            "versionKey": _VERSION,
            "versions": versions,
            "edition": sha256(course.wheel)[:16],
            "contents": [quote(path) for path in contents],
        },
    }


def _write_course(folder: Path, course: Edition) -> dict[str, str]:
    """Write the course's files, and return each notebook's version.

    A browser compares these with its own copies, to learn that the site has a newer notebook.
    """
    write_files(folder, course.files)
    versions = {}
    for name, content in course.files.items():
        if name.endswith(".ipynb"):
            notebook = json.loads(content)
            cells = [cell["source"] for cell in notebook["cells"]]
            digest = sha256(json.dumps(cells).encode())
            versions[name] = notebook["metadata"][_VERSION] = digest[:16]
            _write_json(folder / name, notebook)
    return versions


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def write_runtime(site: Path, course: Edition, downloads: Downloads, recorded: object) -> None:
    """Add Pyodide to the site, with a lock file that names only this site's wheels.

    Browsers keep files, so all but start.js and plan.json have names that change with the content.
    """
    runtime, (tarball,) = site / "runtime", downloads["npm"]
    with tarfile.open(tarball) as archive:
        for name in _PYODIDE:
            # Many hosts send .mjs with a type that a browser will not run.
            renamed = name.replace(".mjs", ".js")
            write_files(runtime / tarball.stem, {renamed: _member(archive, name)})
        info = json.loads(_member(archive, "pyodide-lock.json"))["info"]
    own = [p for p in (site / _KERNEL_WHEELS).glob("*.whl") if "widgetsnb" not in p.name]
    wheels = {path.name: _slimmed(path) for path in [*downloads["kernel"], *sorted(own)]}
    wheels[course.wheel_name] = course.wheel
    packages = [_add_package(runtime, name, content) for name, content in wheels.items()]
    lock = {"info": info, "packages": {package["name"]: package for package in packages}}
    plan = {
        "pyodide": tarball.stem,
        "lock": lock,
        "recorded": _add(runtime, "recorded.json", json.dumps(recorded, sort_keys=True).encode()),
        "outputs": _add(runtime, "outputs.js", (STATIC / "outputs.js").read_bytes()),
    }
    write_files(runtime, {"plan.json": json.dumps(plan).encode()})
    shutil.copyfile(STATIC / "start.js", runtime / "start.js")
    _offer_to_pip(site / "wheel", course)


def _offer_to_pip(folder: Path, course: Edition) -> None:
    """Offer the wheel to `pip --find-links`, as in Colab, on a page: few hosts list a folder."""
    name = course.wheel_name
    link = f'<a href="{name}#sha256={sha256(course.wheel)}">{name}</a>'
    page = f"<!doctype html><title>The course</title>{link}\n"
    write_files(folder, {name: course.wheel, "index.html": page.encode()})


def _slimmed(wheel: Path) -> bytes:
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(buffer := io.BytesIO(), "w") as slim:
        for entry in whole.infolist():
            if ".dist-info/" in entry.filename or not _UNUSED.search(entry.filename):
                slim.writestr(entry, whole.read(entry))
    return buffer.getvalue()


def _add_package(runtime: Path, file_name: str, content: bytes) -> dict[str, Any]:
    name, version = file_name.split("-")[:2]
    return {
        "name": name.lower().replace("_", "-"),
        "version": version,
        "file_name": _add(runtime, file_name, content),
        "sha256": sha256(content),
        "install_dir": "site",
        "package_type": "package",
        "imports": [],
        "depends": [],
    }


def _add(runtime: Path, file_name: str, content: bytes) -> str:
    """Write a file in a folder that is named after its content, and return its path."""
    name = f"{sha256(content)[:16]}/{file_name}"
    write_files(runtime, {name: content})
    return name


def _member(archive: tarfile.TarFile, name: str) -> bytes:
    file = archive.extractfile(f"package/{name}")
    assert file
    return file.read()
