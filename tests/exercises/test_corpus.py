"""Every answer of the corpus gets its verdict, whatever the course's secret."""

import pytest

from mha_core._interface.checks import LocalWorkspace, Verdict
from tests.exercises.corpus import RIGHT, WRONG
from tests.exercises.evidence import HonestCheck
from tests.exercises.running import (
    KEYS,
    graded,
    known_mistakes,
    master_cells,
    namespace_of,
    visible_result,
    workspace_of,
)
from tests.exercises.under_secrets import Notebook, personal_answers
from tests.exercises.under_secrets import secrets as first_secrets

SECRETS = first_secrets(4)  # `python -m bench.verdicts` takes 100
LONGER = ("investigate", "rebuild")


def sampled(answers):
    """`make quick` takes the answers that are values, and one in ten of the costlier functions."""
    return [
        pytest.param(a, id=a.name, marks=[pytest.mark.slow] * bool(has_function(a) and n % 10))
        for n, a in enumerate(answers)
    ]


def has_function(answer):
    return any(name in KEYS and not KEYS[name].keyed for name in answer.sources)


def secrets(answer):
    return SECRETS[:2] if answer.assignment in LONGER else SECRETS


def built_on(answer):
    """The later answers that the wrong one could spoil."""
    names = list(master_cells(answer.assignment)[1])
    later = names[names.index(answer.loses) + 1 :]
    if answer.assignment in LONGER:
        return [name for name in later if answer.loses in getattr(KEYS[name], "helpers", ())]
    return later if answer.assignment == "implement" else later[:1]


def verdict(result):
    return result.verdict, result.credit, frozenset(mistake.id for mistake in result.mistakes)


@pytest.mark.parametrize("answer", sampled(RIGHT))
def test_a_right_answer_gets_full_marks(answer):
    workspace = workspace_of(answer.assignment, **answer.sources)
    # In implement, the master's later answers must also work on top of these.
    for name in (
        master_cells("implement")[1] if answer.assignment == "implement" else answer.sources
    ):
        assert visible_result(name, workspace).verdict is Verdict.RIGHT
        for secret in secrets(answer) if name in answer.sources else SECRETS[:1]:
            result = graded(answer.assignment, name, workspace, secret)
            assert verdict(result) == (Verdict.RIGHT, 1, set()), result.message


@pytest.mark.parametrize("answer", sampled(WRONG))
def test_a_wrong_answer_loses_points_once_with_its_own_diagnosis(answer):
    namespace = namespace_of(answer.assignment, **answer.sources)
    workspace = LocalWorkspace(namespace, namespace["_ih"])
    # The self-study edition grades too, and so takes the place of a fourth secret.
    results = [graded(answer.assignment, answer.loses, workspace, s) for s in secrets(answer)[:3]]
    alone = HonestCheck(namespace, answer.loses).in_self_study()
    HonestCheck(namespace, answer.loses).in_class()
    assert len({verdict(result) for result in [*results, alone]}) == 1
    assert results[0].credit < 1
    assert verdict(results[0])[2] == set(answer.mistakes), results[0].message
    for mistake in results[0].mistakes:
        assert mistake.explanation in results[0].message
        assert mistake.section in results[0].message
    # A message that is the same in every course holds nothing secret.
    assert len({result.message for result in results}) == 1

    for name in built_on(answer):
        assert graded(answer.assignment, name, workspace).credit == 1, name


@pytest.mark.parametrize("answer", personal_answers(), ids=lambda answer: answer.name)
def test_a_personal_answer_gets_one_credit_whatever_the_secret_and_the_numbers(answer):
    notebook = Notebook(answer)
    (name,) = notebook.names
    credits = [notebook.credit(name, secret) for secret in SECRETS]
    if not KEYS[name].keyed:
        credits += [notebook.visible_credit(name, secret) for secret in SECRETS]
    assert notebook.is_as_labelled(credits), credits


def test_nearly_every_wrong_function_is_given_a_finding():
    functions = [answer for answer in WRONG if answer.assignment != "selftest"]
    assert sum(bool(answer.mistakes) for answer in functions) >= 0.95 * len(functions)


def test_the_corpus_is_large_and_shows_every_known_mistake():
    assert len(RIGHT) >= 25
    assert len(WRONG) >= 60
    ids = [mistake.id for mistake in known_mistakes()]
    assert len(ids) == len(set(ids))
    only_personal = {"biases_forgotten", "heads_off_target"}  # see test_personal.py
    assert set(ids) - only_personal <= {mistake for answer in WRONG for mistake in answer.mistakes}
