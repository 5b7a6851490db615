"""What was written against a release keeps working."""

import json
from pathlib import Path

import pytest

from tests.promises.surface import surface

RECORDS = sorted(Path(__file__).parent.glob("released/*/surface.json"))
each_release = pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.parent.name)


@pytest.fixture(scope="module")
def now():
    return surface()


def takes_the_same_calls(before, after):
    def by_position(parameters):
        return [p for p in parameters if p.startswith("POSITIONAL")]

    added = set(after) - set(before)
    return (
        set(before) <= set(after)
        and by_position(after)[: len(by_position(before))] == by_position(before)
        and all("=" in p or p.startswith("VAR_") for p in added)
    )


@each_release
def test_every_name_takes_the_calls_that_it_took(record, now):
    before = json.loads(record.read_bytes())["names"]
    assert len(before) > 100
    assert not before.keys() - now["names"].keys()
    assert [n for n in before if not takes_the_same_calls(before[n], now["names"][n])] == []


@each_release
@pytest.mark.parametrize("kind", ["commands", "settings"])
def test_every_command_flag_and_setting_is_still_there(record, kind, now):
    for name, options in json.loads(record.read_bytes())[kind].items():
        assert set(options) <= set(now[kind][name]), name


@pytest.mark.parametrize(
    ("after", "fits"),
    [
        (["POSITIONAL a", "POSITIONAL b=1", "KEYWORD_ONLY c=2"], True),
        (["POSITIONAL a", "POSITIONAL c=2", "POSITIONAL b=1"], False),
        (["POSITIONAL a", "POSITIONAL b=2"], False),
        (["POSITIONAL a", "POSITIONAL b=1", "KEYWORD_ONLY c"], False),
    ],
)
def test_the_comparison_sees_a_break(after, fits):
    assert takes_the_same_calls(["POSITIONAL a", "POSITIONAL b=1"], after) == fits
