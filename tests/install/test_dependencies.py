"""What is imported is declared, and every upper bound has its reason."""

import ast
import re
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.paths import REPOSITORY

CORE, GRADER = (
    tomllib.loads((REPOSITORY / name).read_text(encoding="utf-8"))
    for name in ("pyproject.toml", "autograder/pyproject.toml")
)
FOR_STUDENTS = CORE["project"]["dependencies"]
FOR_INSTRUCTORS = (
    FOR_STUDENTS + GRADER["tool"]["hatch"]["metadata"]["hooks"]["custom"]["dependencies"]
)
FOR_DEVELOPERS = FOR_INSTRUCTORS + CORE["project"]["optional-dependencies"]["dev"]


@pytest.fixture(scope="module")
def providers():
    ours = {"mha_core", "mha_grader", "tests", "bench", "scripts"}
    return {
        module: names for module, names in packages_distributions().items() if module not in ours
    }


def imported_in(folder):
    for path in (REPOSITORY / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folder", "requirements"),
    [
        ("src", FOR_STUDENTS),
        ("autograder/mha_grader", FOR_INSTRUCTORS),
        *((folder, FOR_DEVELOPERS) for folder in ("tests", "bench", "scripts")),
    ],
)
def test_every_imported_library_is_declared(folder, requirements, providers):
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    libraries = set(imported_in(folder)) & providers.keys()
    assert "numpy" in libraries
    assert not {m for m in libraries if declared.isdisjoint(map(canonicalize_name, providers[m]))}


@pytest.mark.parametrize("name", ["pyproject.toml", "autograder/pyproject.toml", "environment.yml"])
def test_every_upper_bound_says_why(name):
    lines = (REPOSITORY / name).read_text(encoding="utf-8").splitlines()
    bounded = [line for line in lines if re.search(r"(<|==|~=)\d", line)]
    assert bounded
    assert [line for line in bounded if "  # " not in line] == []
