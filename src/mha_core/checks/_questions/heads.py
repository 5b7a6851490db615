"""`implement`, steps 2 and 3: splitting into heads, and merging them."""

from math import prod

import numpy as np

import mha_core
from mha_core._validation import Array
from mha_core.checks._questions._shared import mistakes as known
from mha_core.checks._questions._shared import probes, sections, slips
from mha_core.checks._questions._shared.inputs import BATCH, BATCHES, EDGES, SINGLE
from mha_core.checks._questions._shared.steps import Steps
from mha_core.checks._questions.softmax import SOFTMAX
from mha_core.checks.authoring import Case, Mistake, Question, Slip, function

HEADS_FIRST = Mistake(
    "heads_before_batch",
    "The head axis is put before the batch axes",
    "This is right for one sequence only. Count axes from the end, since any number of batch "
    "axes may come first.",
    sections.TORCH,
    "HeadSplitter",
)
_HEAD_SHAPES = [  # (..., h, T, d_h)
    (SINGLE, (2, 3, 2)),
    (SINGLE, (3, 4, 2)),
    (BATCH, (5, 2, 3, 4)),
    (BATCHES, (2, 6, 3, 4, 5)),
    (EDGES, (1, 3, 2, 1)),
    (EDGES, (1, 1, 4)),
]


def _counting(*shape: int) -> Array:
    return np.arange(prod(shape), dtype=float).reshape(shape)


def _split_examples() -> list[Case]:
    return [
        Case(group, (_counting(*batch, T, h * d_h), h))
        for group, (*batch, h, T, d_h) in _HEAD_SHAPES
    ]


def _merge_examples() -> list[Case]:
    return [Case(group, (_counting(*shape),)) for group, shape in _HEAD_SHAPES]


def _heads_first(x: Array, h: int) -> Array:
    return np.moveaxis(mha_core.split_heads(x, h), -3, 0)


SPLIT = function(
    mha_core.split_heads,
    ...,
    examples=_split_examples,
    after=[SOFTMAX],
    model=lambda x, h, **steps: Steps(**steps).split(x, h),
    slips={
        SINGLE: [
            slips.SPLIT_BY_RESHAPE,
            Slip(known.SPLIT_RESHAPE, split=slips.split_tokens_first),
            slips.SPLIT_INTERLEAVED,
        ],
        BATCH: [Slip(HEADS_FIRST, split=_heads_first)],
    },
    batched={"x": 2},
    ready_made=["split_heads"],
    probes=probes.BY_GROUP,
)
MERGE = function(
    mha_core.merge_heads,
    ...,
    examples=_merge_examples,
    after=[SPLIT],
    model=lambda x, **steps: Steps(**steps).merge(x),
    slips={
        SINGLE: [
            slips.MERGE_BY_RESHAPE,
            Slip(known.MERGE_RESHAPE, merge=slips.merge_tokens_first),
            slips.MERGE_INTERLEAVED,
        ]
    },
    batched={"x": 3},
    ready_made=["merge_heads"],
    probes=probes.BY_GROUP,
)
QUESTION = Question(
    name="heads", exercises=lambda sizes: {"split_heads": SPLIT, "merge_heads": MERGE}
)
