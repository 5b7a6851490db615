"""Joining each question to its key file, where a package of those is at hand."""

from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

from mha_core.checks._engine.exercise import Exercise
from mha_core.checks._engine.question import public_files
from mha_core.checks._engine.session import Session


def public_half(key_file: str) -> ModuleType:
    """The question's module that has the name of this key module."""
    return public_files()[key_file.rpartition(".")[2]]


def keyed_exercises(keys: ModuleType, session: Session) -> dict[str, Exercise]:
    """Every built-in exercise with its key, at this session's sizes, by the answer's name."""
    return {
        answer: exercise
        for name, file in public_files().items()
        for answer, exercise in _keys_in(
            f"{keys.__name__}.{name}", session.sizes_of(file.QUESTION.name)
        ).items()
    }


@lru_cache(maxsize=256)
def _keys_in(module: str, sizes: Any) -> Mapping[str, Exercise]:
    return import_module(module).keys(sizes)
