"""`investigate`, step 7: any two layers that continue repeated sequences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import default_rng

from mha_core._validation import Array
from mha_core.checks._questions._shared import sections
from mha_core.checks._questions.detection import ALLOWED
from mha_core.checks.authoring import (
    NOT_FINITE,
    Call,
    Case,
    Fault,
    Mistake,
    Question,
    Rule,
    array,
    function,
)
from mha_core.investigation._small_model import BLOCKS, ModelRun, run_model

NO_PREVIOUS = Mistake(
    "circuit_no_previous",
    "Layer 0 does not attend to the previous token",
    "The usual circuit starts there. Print `weights[0, 0]`, and ask which feature the query at "
    "position 3 must share with the key at position 2.",
    sections.CIRCUITS,
)
SOFT = Mistake(
    "circuit_soft",
    "The attention points the right way, but is too soft",
    "The other keys together take too much of the weight. The scores are divided by √d, and a gap "
    "of 1 between them is a factor of only e in weight.",
    sections.TEMPERATURE,
    "Temperature",
)
NOT_WRITTEN = Mistake(
    "circuit_not_written",
    "Layer 0 does not write the previous token",
    "It looks at the right place, but what it adds to the stream is the same whichever token is "
    "there. W_V and W_O together choose which block is read and which is written.",
    sections.CIRCUITS,
)
SAME_TOKEN = Mistake(
    "circuit_same_token",
    "Layer 1 attends to copies of the current token",
    "The token to predict stands one place after the earlier copy. Ask what that position's "
    "stream holds, after layer 0, that the query could match.",
    sections.INDUCTION,
)
NO_MATCH = Mistake(
    "circuit_no_match",
    "Layer 1 does not find the token after the earlier copy",
    "Layer 0 does attend to the previous token, and writes it. Check which block it writes to, "
    "which block layer 1's queries read, and which its keys read.",
    sections.INDUCTION,
)
FIXED_DISTANCE = Mistake(
    "circuit_fixed_distance",
    "Layer 1 looks back a fixed distance",
    "That continues repeats of one length only. The earlier copy must be found by its content.",
    sections.INDUCTION,
)
NOT_PREDICTED = Mistake(
    "circuit_not_predicted",
    "Layer 1 finds the right token, but the votes do not show it",
    "Its attention is that of an induction head. Check which block its values read, that they "
    "reach the output block, and that nothing else writes there.",
    sections.CIRCUITS,
)
_SHARP = 0.9


@dataclass(frozen=True, eq=False, kw_only=True)
class _VocabularyCase(Case):
    sequences: Sequence[tuple[Array, int]]  # the tokens, and the length of what repeats


@cache
def vocabulary_case(V: int) -> Case:
    """Return a case with every length of repeat, both with no prefix and with the longest.

    The answer never sees the tokens, so they need not be secret. They are the same in every course,
    since a circuit that only just works would otherwise pass or fail by the draw.
    """
    rng, sequences = default_rng(V), []
    for n in range(2, V):
        r, prefix = np.split(1 + rng.permutation(V - 1), [n])
        sequences += [(np.concatenate([[0], start, r, r]), n) for start in (prefix[:0], prefix)]
    return _VocabularyCase("repeats of every length", (V,), sequences=sequences)


@cache
def _examples() -> list[Case]:
    return [vocabulary_case(V) for V in (5, 8, 12)]


@dataclass(frozen=True)
class _SequenceRun:
    tokens: Array
    n: int
    run: ModelRun

    @property
    def asked(self) -> Array:
        """The positions of the second copy that have a next token."""
        return np.arange(len(self.tokens) - self.n, len(self.tokens) - 1)

    @property
    def missed(self) -> Array:
        logits, following = self.run.logits[self.asked], self.tokens[self.asked + 1]
        return np.asarray(self.asked[~_is_largest(logits, following)])

    @property
    def second_layer(self) -> Array:
        return np.asarray(self.run.weights[1, 0, self.asked])


def _is_largest(rows: Array, columns: Array) -> Array:
    return np.asarray((rows < _at(rows, columns)[:, None]).sum(axis=-1) == rows.shape[-1] - 1)


def _at(rows: Array, columns: Array) -> Array:
    return np.asarray(rows[np.arange(len(rows)), columns])


def _examine(call: Call, case: _VocabularyCase) -> None:
    (V,) = case.args
    model = array(call(V), "The model", (2, 4, BLOCKS * V, BLOCKS * V))
    tries = [_SequenceRun(tokens, n, run_model(model, tokens, 1)) for tokens, n in case.sequences]
    if not all(np.isfinite(tried.run.streams).all() for tried in tries):
        raise Fault(f"With V = {V}, the stream is not finite.", NOT_FINITE)
    if failed := next((tried for tried in tries if tried.missed.size), None):
        i = failed.missed[0]
        mistake, credit = _diagnosis(tries)
        raise Fault(
            f"With V = {V} and the tokens {failed.tokens.tolist()}, the largest vote at position "
            f"{i} should be that of token {failed.tokens[i + 1]} alone.",
            mistake,
            credit=credit,
            yours=f"Yours there are {np.array2string(failed.run.logits[i], 999, 2, True)}.",
        )


def _diagnosis(tries: list[_SequenceRun]) -> tuple[Mistake, float]:
    """Return the first stage that the usual circuit lacks, and the credit for those before it."""
    targets = [(tried.second_layer, tried.asked - tried.n + 1) for tried in tries]
    if all(_at(*target).min() > _SHARP for target in targets):
        return NOT_PREDICTED, 0.5
    distances = {int(n) for t in tries for n in t.asked - t.second_layer.argmax(axis=-1)}
    if len(distances) == 1 and min(distances) > 0:
        return FIXED_DISTANCE, 0
    previous = [(t.run.weights[0, 0, 1:], np.arange(len(t.tokens) - 1)) for t in tries]
    if not all(_is_largest(*target).all() for target in previous):
        return NO_PREVIOUS, 0
    writes = [np.diff(tried.run.streams[:2, :3], axis=0) for tried in tries]
    if np.allclose(writes, writes[0]):
        return NOT_WRITTEN, 0.25
    if all(_is_largest(*target).all() for target in targets):
        return SOFT, 0.5
    same = (t.second_layer[t.tokens[t.asked, None] == t.tokens].sum() / len(t.asked) for t in tries)
    if min(same) > _SHARP:
        return SAME_TOKEN, 0.25
    is_sharp = all(_at(*target).min() > _SHARP for target in previous)
    return NO_MATCH if is_sharp else SOFT, 0.25


CIRCUIT = function(Rule(_examine), ..., examples=_examples, after=(), allow=ALLOWED)
QUESTION = Question(name="investigate 7", exercises=lambda sizes: {"induction_circuit": CIRCUIT})
