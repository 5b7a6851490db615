"""Self-test (d): the residual stream."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator, default_rng

import mha_core
from mha_core._validation import Array
from mha_core.checks import (
    Case,
    Mistake,
    Slip,
    choice,
    function,
    parts,
)
from mha_core.checks._engine.question import Question
from mha_core.checks._questions._shared import inputs, sections
from mha_core.checks._questions._shared.inputs import (
    BATCH,
    SINGLE,
)
from mha_core.checks._questions.heads import MERGE

W_O_COLUMNS = Mistake(
    "w_o_columns",
    "W_O is cut by columns",
    "In Concat(...) W_O, feature n of the concatenation meets row n of W_O. A column of W_O "
    "belongs to one output feature, to which all heads add.",
    sections.PROJECT,
    "ResidualStream",
)
WRITES_SUMMED = Mistake(
    "writes_summed",
    "The writes are added up already",
    "That is the layer's output. Keep the head axis, so that each head's share can be seen.",
    sections.STREAM,
    "ResidualStream",
)


def writes_case(rng: Generator, *shape: int) -> Case:
    d = shape[-3] * shape[-1]
    args = (inputs.normal(rng, *shape), inputs.normal(rng, d, d))
    return Case(SINGLE if len(shape) == 3 else BATCH, args)


def _writes_examples() -> Sequence[Case]:
    rng = default_rng(8)
    return [writes_case(rng, *shape) for shape in [(2, 1, 2), (3, 4, 2), (5, 2, 4, 3)]]


def _writes(heads: Array, w_o: Array, *, by_columns: bool = False, summed: bool = False) -> Array:
    unused = dict.fromkeys(("q", "k", "v", "logits", "weights", "concat", "output"), np.empty(0))
    writes = mha_core.Trace(**unused, heads=heads, _w_o=w_o.T if by_columns else w_o).writes
    return writes.sum(axis=-3) if summed else writes


WRITES = function(
    _writes,
    ...,
    examples=_writes_examples,
    after=(),
    allow=MERGE.allowed_after,
    slips={SINGLE: [Slip(W_O_COLUMNS, by_columns=True), Slip(WRITES_SUMMED, summed=True)]},
)
STREAM = choice(..., options="ABCD", section=sections.STREAM)
ABLATION = parts(
    dict.fromkeys(("y", "other_writes", "ffn", "out"), choice(..., options="ABC")),
    section=sections.STREAM,
)
QUESTION = Question(
    name="d",
    exercises=lambda sizes: {"d_writes": WRITES, "d_stream": STREAM, "d_ablation": ABLATION},
)
