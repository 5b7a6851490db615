"""The public surface as plain data: names, signatures, commands, flags and settings.

`python -m tests.promises.surface` prints the part that the user docs show, to be recorded with a
release in `documented.json`.
"""

import argparse
import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
from importlib.util import find_spec
from pathlib import Path
from typing import get_origin

from traitlets import HasTraits

import mha_grader
from mha_grader._settings import Settings
from tests.support.paths import REPOSITORY

MODULES = (
    *("mha_core", "mha_core.analysis", "mha_core.checks", "mha_core.experiments"),
    *("mha_core.gpt2", "mha_core.plots", "mha_core.torch_layer", "mha_core.widgets"),
    *("mha_core.diagrams", "mha_core.investigation", "mha_core.predictions", "mha_core.smollm"),
    *("mha_core.checks.authoring", "mha_grader", "mha_grader.course_config"),
)
OURS = ("mha_core", "mha_grader")


def parameters(function):
    """Each parameter as "KIND name" or "KIND name=default"."""
    return [
        f"{p.kind.name} {p.name}" + ("" if p.default is p.empty else f"={_shown(p.default)}")
        for p in inspect.signature(function).parameters.values()
    ]


def _shown(default):
    return "a function" if inspect.isfunction(default) else repr(default)


def members(cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith(OURS)]
    names = {name for base in own for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    inherited = set(dir(HasTraits)) | {"set_state"}
    return sorted(name for name in names - inherited if not name.startswith("_"))


def names():
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_error = inspect.isclass(value) and issubclass(value, Exception)
            is_called = callable(value) and not is_error and not get_origin(value)  # a type alias
            found[path] = parameters(value) if is_called else []
            for member in members(value) if inspect.isclass(value) else ():
                method = getattr(value, member, None)
                found[f"{path}.{member}"] = parameters(method) if callable(method) else []
    return found


def commands():
    found = {}
    for module in ("mha_core._tools.cli", "mha_grader._cli"):
        parser = importlib.import_module(module)._parser()
        (choice,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
        for name, command in choice.choices.items():
            found[f"{parser.prog} {name}"] = [
                f"{flag} {value}".strip()
                for action in command._actions
                for flag in action.option_strings or [action.metavar]
                for value in action.choices or [""]
            ]
    return found


def settings():
    for module in pkgutil.walk_packages(mha_grader.__path__, "mha_grader."):
        if "(Settings):" in Path(find_spec(module.name).origin).read_text(encoding="utf-8"):
            importlib.import_module(module.name)
    return {s.__name__: sorted(s.class_trait_names(config=True)) for s in Settings.__subclasses__()}


def surface():
    return {"names": names(), "commands": commands(), "settings": settings()}


def documented(whole):
    """Keep the names, flags and settings that stand in the README, the manual or the notebooks."""
    pages = [*REPOSITORY.glob("docs/**/*.md"), *REPOSITORY.glob("lessons/*.ipynb")]
    pages = [REPOSITORY / "README.md", *(page for page in pages if page.stem != "architecture")]
    words = set(re.findall(r"-*\w[\w-]*", " ".join(p.read_text(encoding="utf-8") for p in pages)))

    def shown(option):
        return not option.startswith("-") or set(option.split()) <= words

    return {
        "names": {n: call for n, call in whole["names"].items() if n.split(".")[-1] in words},
        "commands": {name: [*filter(shown, flags)] for name, flags in whole["commands"].items()},
        "settings": {name: sorted(words & set(own)) for name, own in whole["settings"].items()},
    }


if __name__ == "__main__":
    print(json.dumps(documented(surface()), indent=1, sort_keys=True, ensure_ascii=False))
