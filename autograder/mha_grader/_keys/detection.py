"""The detector and the ablation, and the secret order of the mystery model's heads."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

import mha_core
from mha_core._interface.checks import Exercise, Workspace
from mha_core._interface.questions import BuiltOn, public_half, sections
from mha_core.checks import Case, Mistake, Slip, function
from mha_core.investigation import run_model

public = public_half(__name__)
Array = NDArray[Any]

TWICE, UNEVEN = "a sequence said twice", "repeats at different distances"
MODELS = "small random models"
MEAN_WEIGHT = Mistake(
    "hits_mean_weight",
    "The weight on the target is averaged",
    "That is the lesson's score. A hit rate counts the queries whose largest weight is there.",
    sections.FINDING,
)
ALL_QUERIES = Mistake(
    "hits_all_queries",
    "Queries that have no target are counted",
    "Query 0 has no previous token, and a token that is new has no earlier copy. A perfect head "
    "must score 1.",
    sections.FINDING,
)
COUNTS = Mistake(
    "hits_counted", "Hits are counted, not divided", "A rate is a share of the queries, 0 to 1."
)
THE_COPY = Mistake(
    "hits_the_copy",
    "The induction target is the earlier copy itself",
    "It is the position after that copy, which holds the token to predict.",
    sections.FINDING,
    "HeadBrowser",
)
FIXED_PERIOD = Mistake(
    "hits_fixed_period",
    "The earlier copy is taken to be a fixed distance back",
    "That holds only for one sequence said twice. Find each token's copy in `tokens`.",
    sections.FINDING,
)
COLUMNS = Mistake(
    "ablation_columns",
    "Columns of W_O are zeroed",
    "A column of W_O is one feature of the stream, which every head writes to. A head's output "
    "meets its own rows.",
    sections.PROJECT,
    "ResidualStream",
)
UNIFORM = Mistake(
    "ablation_uniform",
    "The head is made uniform, not removed",
    "With its queries or keys zeroed, a head still writes the mean of its values.",
    sections.ABLATION,
)
PILED_UP = Mistake(
    "ablation_piled_up",
    "Heads that were removed are not put back",
    "Each loss is for a model that lacks one head only. Start from a fresh copy every time.",
    sections.ABLATION,
)
EVERY_LAYER = Mistake(
    "ablation_every_layer",
    "The head is removed from every layer",
    "Head 2 of layer 0 and head 2 of layer 1 have nothing in common.",
    sections.ABLATION,
)
OWN_TOKEN = Mistake(
    "ablation_own_token",
    "Each position is scored on its own token",
    "Row i of the logits predicts token i + 1, and the last row has nothing to predict.",
    sections.ABLATION,
)
NOT_A_LOSS = Mistake(
    "ablation_not_a_loss",
    "The logits are used as log-probabilities",
    "They become probabilities only through a softmax over the V tokens.",
    sections.ABLATION,
)


def _by_content(tokens: Array) -> dict[int, int]:
    """For each query that has one, the position of its earlier copy."""
    firsts = {i: tokens.tolist().index(token) for i, token in enumerate(tokens.tolist())}
    return {i: first for i, first in firsts.items() if first < i}


def _by_period(tokens: Array) -> dict[int, int]:
    half = len(tokens) // 2
    return {i: i - half for i in range(len(tokens) - half, len(tokens))}


def hit_rates(
    weights: Array,
    tokens: Array,
    hits: Callable[[Array], Array] = lambda w: w == w.max(axis=-1, keepdims=True),
    copies: Callable[[Array], dict[int, int]] = _by_content,
    after: int = 1,
    counted: Callable[[int, int, int], tuple[int, int]] = lambda T, later, again: (later, again),
) -> tuple[Array, Array]:
    T, marks, earlier = len(tokens), hits(weights), copies(tokens)
    for_previous, for_induction = counted(T, T - 1, len(earlier))
    previous = sum(marks[..., i, i - 1].astype(float) for i in range(1, T))
    induction = sum(marks[..., i, j + after].astype(float) for i, j in earlier.items())
    return np.asarray(previous / for_previous), np.asarray(induction / for_induction)


def ablation_losses(
    model: Array,
    tokens: Array,
    h: int,
    zeroed: Callable[[int, slice], Any] = lambda layer, own: np.s_[layer, 3, own],
    fresh: bool = True,
    scored: tuple[slice, slice] = np.s_[:-1, 1:],
    log_p: Callable[[Array], Array] = lambda logits: np.log(mha_core.softmax(logits)),
) -> Array:
    losses, d_h, changed = np.zeros((len(model), h)), model.shape[-1] // h, model.copy()
    for layer, head in np.ndindex(losses.shape):
        changed = model.copy() if fresh else changed
        changed[zeroed(layer, slice(head * d_h, (head + 1) * d_h))] = 0
        rows = log_p(run_model(changed, tokens, h).logits)[scored[0]]
        losses[layer, head] = -rows[np.arange(len(rows)), tokens[scored[1]]].mean()
    return losses


def _detector_cases(rng: Generator, more: int = 2) -> list[Case]:
    def case(group: str, pattern: list[int], layers: int, h: int) -> Case:
        """The first three heads always hit the previous token, the copy, and the one after it."""
        tokens, T = rng.permutation(20)[pattern], len(pattern)
        earlier, logits = _by_content(tokens), rng.normal(size=(layers, h, T, T))
        for i in range(1, T):
            targets = [i - 1, earlier.get(i, 0), earlier.get(i, -1) + 1]
            for n, head in enumerate(np.ndindex(layers, h)):
                logits[*head, i, targets[n if n < 3 else rng.integers(3)]] = (
                    logits[*head, i].max() + 1
                )
        return Case(group, (mha_core.softmax(np.where(np.tri(T), logits, -np.inf)), tokens))

    r = list(range(1, 4 + more))
    return [
        case(TWICE, [0, *r, *r], 2, 3),
        case(UNEVEN, [0, *r, 2, 9, 1, 3], 1, 4 + more),
        case(UNEVEN, [1, 2, 1, *r[2:], 8, 9, 3, 2], 3, 2),
    ]


def _ablation_cases(rng: Generator, *shapes: tuple[int, int, int]) -> list[Case]:
    def case(layers: int, V: int, h: int) -> Case:
        model = (1.5 * rng.normal(size=(layers, 4, 5 * V, 5 * V)) / np.sqrt(5 * V)).round(1)
        return Case(MODELS, (model, np.resize(rng.permutation(V), 2 * V - 1), h))

    return [case(*shape) for shape in shapes or ((2, 4, 2), (3, 3, 5))]


def _follows(name: str, workspace: Workspace, rng: Generator) -> bool:
    """Whether it chooses as the question says, from the student's own rates and losses."""
    choices = set()
    for case in public.shuffled_cases(rng):
        for (model, tokens, h), _ in public.both_orders(case):
            weights = run_model(model, tokens, h).weights
            try:
                rates = np.array(workspace.call("hit_rates", (weights, tokens)).value, float)
                losses = np.array(
                    workspace.call("ablation_losses", (model, tokens, h)).value, float
                )
                found = np.array(workspace.call(name, (model, tokens, h)).value, int).reshape(2, 2)
                # A role whose pattern no head shows, by their detector, has no right choice.
                judged = [(r >= 0.9, tuple(head)) for r, head in zip(rates, found, strict=True)]
                for shown, head in judged:
                    if shown.any() and not (shown[head] and losses[head] == losses[shown].max()):
                        return False
            except (TypeError, ValueError, IndexError, OverflowError):
                return False
            choices.add(tuple(head for shown, head in judged if shown.any()))
    return len(choices) > 1


HIT_RATES = function(
    hit_rates,
    _detector_cases,
    examples=lambda: _detector_cases(default_rng(15), more=0),
    returns=("previous", "induction"),
    slips={
        TWICE: [
            Slip(MEAN_WEIGHT, fundamental=True, hits=np.asarray),
            Slip(ALL_QUERIES, counted=lambda T, later, again: (T, again)),
            Slip(ALL_QUERIES, counted=lambda T, later, again: (later, later)),
            Slip(ALL_QUERIES, counted=lambda T, later, again: (later, T)),
            Slip(ALL_QUERIES, counted=lambda T, later, again: (T, T)),
            Slip(COUNTS, counted=lambda T, later, again: (1, 1)),
            Slip(THE_COPY, after=0),
        ],
        UNEVEN: [Slip(FIXED_PERIOD, copies=_by_period)],
    },
    slip_credit=0.5,
)
ABLATION_LOSSES = replace(
    function(
        ablation_losses,
        _ablation_cases,
        examples=lambda: _ablation_cases(default_rng(16), (2, 3, 3), (1, 4, 4)),
        slips={
            MODELS: [
                Slip(COLUMNS, zeroed=lambda layer, own: np.s_[layer, 3, :, own]),
                Slip(UNIFORM, zeroed=lambda layer, own: np.s_[layer, 0, :, own]),
                Slip(EVERY_LAYER, zeroed=lambda layer, own: np.s_[:, 3, own]),
                Slip(PILED_UP, fresh=False),
                Slip(OWN_TOKEN, scored=np.s_[:, :]),
                Slip(OWN_TOKEN, scored=np.s_[1:, 1:]),
                Slip(OWN_TOKEN, scored=np.s_[:-1, :-1]),
                Slip(NOT_A_LOSS, log_p=np.asarray),
            ]
        },
        slip_credit=0.5,
    ),
    allowed=public.ALLOWED,
)


def keys(sizes: Any) -> dict[str, Exercise]:
    helpers: dict[str, Exercise] = {"hit_rates": HIT_RATES, "ablation_losses": ABLATION_LOSSES}
    finding = public.FIND_HEADS.with_inputs(public.shuffled_cases)
    return helpers | {"find_heads": BuiltOn(finding, helpers, _follows)}
