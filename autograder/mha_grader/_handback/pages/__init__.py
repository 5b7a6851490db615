"""What the feedback pages and the class report share. Templates escape all that they are given."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mha_grader._files import PACKAGE
from mha_grader._handback.pages import display
from mha_grader._release.plan import lesson_of

_FILTERS = (
    lesson_of,
    display.is_final,
    display.mark,
    display.counted,
    display.duration,
    display.full_name,
    display.number,
    display.paragraphs,
    display.percent,
    display.with_code,
)


def render(template: str, **context: object) -> bytes:
    """Return the page that a template makes of this context."""
    page = _environment().get_template(template).render(context)
    return page.encode(errors="replace")  # JSON lets a notebook hold half a surrogate pair


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    environment.globals["Mark"] = display.Mark
    return environment
