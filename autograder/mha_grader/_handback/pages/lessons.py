"""Where a diagnosis sends its reader."""

from functools import cache

from mha_core._interface.course import installed_course, lessons_in


@cache
def lesson_of(section: str) -> str:
    """The notebook that holds a section such as "2.4 Splitting and merging", or ""."""
    prefix = f"{section.partition('.')[0]:0>2}_"
    return next((p.name for p in lessons_in(installed_course()) if p.name.startswith(prefix)), "")
