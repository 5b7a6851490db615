"""The templates in assets/. A page carries its own styles and scripts, so it can travel alone."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from mha_core._site.embedding import data_url
from mha_core._site.files import SIGNATURE

_TEMPLATES = Environment(
    loader=PackageLoader("mha_core._site", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: object) -> str:
    page = _TEMPLATES.get_template(template)
    return page.render(signature=SIGNATURE, import_map=_import_map, **values)


def _import_map(folder: str) -> dict[str, dict[str, str]]:
    """Lets the modules of a folder import one another, as "folder/name.js", inside the page."""
    modules = sorted((files(__package__) / "assets" / folder).iterdir(), key=lambda file: file.name)
    urls = {f"{folder}/{m.name}": data_url("text/javascript", m.read_bytes()) for m in modules}
    return {"imports": urls}
