"""What the feedback pages and the class report share. Templates escape all that they are given."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mha_grader._files import PACKAGE
from mha_grader._handback.pages import lessons, marks, text

_FILTERS = (
    lessons.lesson_of,
    marks.is_final,
    marks.mark,
    text.counted,
    text.duration,
    text.full_name,
    text.number,
    text.paragraphs,
    text.percent,
    text.with_code,
)


def render(template: str, **context: object) -> bytes:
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
    environment.globals["Mark"] = marks.Mark
    return environment
