"""Write this environment's versions to .ci/constraints/, for the route that built it."""

import json
import sys
from importlib.metadata import distributions
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / ".ci" / "constraints"
HEADER = "# Written by `make constraints`.\n"


def python_packages() -> list[str]:
    # A local suffix, such as torch's +cpu, names a build and not a version.
    found = {f"{d.name.lower()}=={d.version.partition('+')[0]}" for d in distributions()}
    return sorted(line for line in found if not line.startswith("mha-"))


def conda_packages() -> list[str]:
    """Python and its libraries. The C libraries below them differ between processors."""
    records = [json.loads(p.read_bytes()) for p in Path(sys.prefix).glob("conda-meta/*.json")]
    return sorted(
        f"{record['name']} =={record['version']}"
        for record in records
        if "python" in {record["name"], *(need.split()[0] for need in record["depends"])}
    )


def main() -> None:
    pins = conda_packages()
    route = "conda" if pins else "pip"
    FOLDER.mkdir(exist_ok=True)
    lines = "".join(f"{line}\n" for line in python_packages())
    (FOLDER / f"{route}.txt").write_text(HEADER + lines, encoding="utf-8")
    if pins:
        lines = "".join(f"  - {pin}\n" for pin in pins)
        (FOLDER / "condarc.yml").write_text(f"{HEADER}pinned_packages:\n{lines}", encoding="utf-8")


if __name__ == "__main__":
    main()
