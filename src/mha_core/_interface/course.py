"""Finding and reading the course's notebooks."""

from mha_core._course import clear_outputs, installed_course, lessons_in, read_without_outputs

__all__ = ["clear_outputs", "installed_course", "lessons_in", "read_without_outputs"]
