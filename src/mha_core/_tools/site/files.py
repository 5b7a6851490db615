"""A page as a file: filling its template, checking it for solutions, and writing it safely."""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module, metadata
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined

from mha_core._tools.markdown import unmarked
from mha_core._tools.site.embedding import data_url
from mha_core._validation import InputError

SIGNATURE = '<meta name="generator" content="mha-core">'
# A comment at the very end, so a PDF that someone has since annotated is no longer ours.
PDF_SIGNATURE = b"\n%mha-core\n"
_TEMPLATES = Environment(
    loader=PackageLoader("mha_core._tools.site", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["unmarked"] = unmarked


def render(template: str, **values: object) -> str:
    """Return a template of assets/, filled in. A page carries its own styles and scripts."""
    page = _TEMPLATES.get_template(template)
    return page.render(signature=SIGNATURE, import_map=_import_map, **values)


def write_page(path: Path, html: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(html.encode(errors="replace"))  # a notebook may hold half a surrogate pair


def require_ours(path: Path) -> None:
    """Refuse a path unless it is free, or holds a page that an earlier run wrote."""
    for parent in path.parents:
        if parent.exists() and not parent.is_dir():
            raise InputError(f"{parent} is a file. Give a folder, new or existing.")
    if path.is_symlink() or (path.exists() and not _is_signed(path)):
        raise InputError(
            f"{path} is in the way, and was not written by mha. Nothing was changed. "
            "Move it, or choose another place."
        )


def linked_pages(folder: Path, names: Iterable[str]) -> set[str]:
    """Return the pages of ours in `folder` that have these names, or that links lead to from them.

    These are all the pages of an earlier site. Slides that `mha present` put there are not.
    """
    found, waiting = set(), set(names)
    while waiting:
        name = waiting.pop()
        if Path(name).name == name and _is_signed(folder / name):
            found.add(name)
            html = (folder / name).read_text(encoding="utf-8", errors="replace")
            waiting |= set(map(unquote, re.findall(r'href="([^"/]+\.html)"', html))) - found
    return found


def require_no_solutions(pages: Mapping[str, str], folder: Path, self_study: bool = False) -> None:
    """Pass pages made from the notebooks in `folder` through the instructor's gate.

    The gate is in the instructor's package. A student lacks it, and has no solutions to give away.
    """
    for source in metadata.entry_points(group="mha_core.edition"):
        contents = {name: page.encode(errors="replace") for name, page in pages.items()}
        import_module(source.module).check_pages(contents, folder, self_study)


def _is_signed(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() == ".pdf":
        return path.read_bytes().endswith(PDF_SIGNATURE)
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(500)


def _import_map(folder: str) -> dict[str, dict[str, str]]:
    """Return the map by which a folder's scripts import one another, as "folder/name.js"."""
    modules = sorted((files(__package__) / "assets" / folder).iterdir(), key=lambda file: file.name)
    urls = {f"{folder}/{m.name}": data_url("text/javascript", m.read_bytes()) for m in modules}
    return {"imports": urls}
