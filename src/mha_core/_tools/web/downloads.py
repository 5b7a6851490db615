"""The pinned files of downloads.toml, fetched once into the user's cache."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import requests
from tqdm import tqdm

from mha_core._tools.files import cache_folder, sha256
from mha_core._validation import InputError

PINS = Path(__file__).with_name("downloads.toml")
NPM_REGISTRY = "https://registry.npmjs.org/"
PIP_DOWNLOAD = (
    *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
    *("--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14"),
)
Downloads = dict[str, list[Path]]  # by their table in downloads.toml


def downloaded() -> Downloads:
    """Return every pinned file, fetching those that the cache lacks or holds with a wrong hash."""
    tables, cache = tomllib.loads(PINS.read_text(encoding="utf-8")), cache_folder()
    pins = {name: digest for table in tables.values() for name, digest in table.items()}
    missing = [name for name, digest in pins.items() if not _matches(cache / name, digest)]
    if missing:
        print(f"Downloading {len(missing)} files into {cache}, where they are kept", flush=True)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            arrived = [fetch_npm(n, Path(scratch)) for n in missing if n in tables["npm"]]
            _keep(arrived, pins)
            _keep(_fetch_wheels([n for n in missing if n.endswith(".whl")], Path(scratch)), pins)
    return {table: [cache / name for name in names] for table, names in tables.items()}


def _matches(path: Path, digest: str) -> bool:
    return path.is_file() and sha256(path.read_bytes()) == digest


def _keep(arrived: list[Path], pins: dict[str, str]) -> None:
    for path in arrived:
        if not _matches(path, pins[path.name]):
            raise InputError(
                f"The download of {path.name} does not have the hash that this course pins, so it "
                "was not used. Try again, and if it recurs, check your proxy or package mirror."
            )
        path.replace(cache_folder() / path.name)


def fetch_npm(name: str, folder: Path) -> Path:
    url = f"{_npm_registry().rstrip('/')}/{name.rpartition('-')[0]}/-/{name}"
    try:
        with requests.get(url, stream=True, timeout=60) as response:
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0))
            with (
                (folder / name).open("wb") as file,
                tqdm(desc=name, total=size, unit="B", unit_scale=True) as bar,
            ):
                for chunk in response.iter_content(2**16):
                    bar.update(file.write(chunk))
    except requests.RequestException as error:
        raise _unreachable(name, "npm's registry", type(error).__name__) from None
    return folder / name


def _npm_registry() -> str:
    """Return the registry that the user's npm is set to, or else npm's own."""
    if not (npm := shutil.which("npm")):
        return NPM_REGISTRY
    asked = subprocess.run([npm, "config", "get", "registry"], capture_output=True, text=True)
    return asked.stdout.strip() or NPM_REGISTRY


def _fetch_wheels(names: list[str], folder: Path) -> list[Path]:
    """Download wheels with pip, which knows the user's index, proxy and certificates."""
    wanted = ["==".join(name.split("-")[:2]) for name in names]
    if wanted:
        command = [*PIP_DOWNLOAD, "--retries=2", f"--dest={folder}", *wanted]
        # Constraints are for this computer's packages, and would contradict the browser's.
        env = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
        done = subprocess.run(command, env=env, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise _unreachable("Python's packages", "PyPI", f"pip said: {reason}")
    return [folder / name for name in names]


def _unreachable(what: str, source: str, reason: str) -> InputError:
    return InputError(
        f"Could not download {what} from {source} ({reason}). Are you offline? The first build "
        f"needs the network, and later ones do not. Connect and run this again, or copy "
        f"{cache_folder()} from a computer that has built the site. Nothing was written."
    )
