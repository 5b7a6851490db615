"""`investigate`, step 5: attention block by block, and measuring memory.

The check itself hands over one block at a time, so only the state could hold the weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import sqrt
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

import mha_core
from mha_core._attention import scaled_logits
from mha_core._validation import Array
from mha_core.checks import Case, Mistake
from mha_core.checks._engine.question import Question
from mha_core.checks._engine.replies import agree, as_array
from mha_core.checks._engine.workspace.libraries import HARMLESS
from mha_core.checks._questions._shared import inputs, sections
from mha_core.checks._questions._shared import mistakes as known
from mha_core.checks._questions._shared.examined import (
    SLIP_CREDIT,
    Call,
    Examination,
    Fault,
    array,
    explained,
    items,
)
from mha_core.checks._questions.attention import ATTENTION

EQUAL, UNEQUAL = "equal blocks", "blocks of different sizes"
_ROOM = 4  # so many copies of q and of the output are more than any running totals need
FORGETS = Mistake(
    "blocks_forgotten",
    "Only the latest block counts",
    "Your output is attention over this block alone. The earlier ones must reach it through the "
    "state.",
)
AVERAGED = Mistake(
    "blocks_averaged",
    "Each block gets a softmax of its own",
    "You add or average the blocks' outputs. But a block of small logits deserves less weight than "
    "one of large logits, and only one softmax over all the keys gives it that.",
    sections.SOFTMAX,
)
NOT_RESCALED = Mistake(
    "blocks_not_rescaled",
    "Terms with different shifts are added",
    "A shift cancels only if every term of the numerator and of the denominator has the same one. "
    "When the shift changes, what is already in the state must change with it.",
    sections.SOFTMAX,
)
NOT_DIVIDED = Mistake(
    "blocks_not_divided",
    "The output is not divided by the sum",
    "It is the softmax's numerator applied to the values, so its weights do not sum to 1.",
    sections.SOFTMAX,
)
OUT_OF_RANGE = Mistake(
    "blocks_out_of_range",
    "Large logits give inf or NaN",
    "exp overflows above about 709, and is 0 below about −745. Every exponent must be at most 0, "
    "and in each row the largest so far must be exactly 0.",
    sections.SOFTMAX,
)
GROWS = Mistake(
    "blocks_state_grows",
    "The state takes more room as there are more keys",
    "Keeping the keys, values or logits saves no memory. Keep only sums over them.",
    sections.MEMORY,
)
OUTSIDE = Mistake(
    "blocks_outside_state",
    "Something is kept outside the state",
    "The same arguments gave another result once a second run had begun. Look for a global "
    "variable, or a default argument that is changed.",
)

NOT_THE_PEAK = Mistake(
    "peak_current",
    "It measures what is left at the end",
    "A function frees most of its arrays when it returns. What counts is the most that was held at "
    "any moment.",
)
NOT_MEASURED = Mistake(
    "peak_nothing",
    "The call is not measured",
    "`function` must be called, with brackets, after the tracing starts. The figure must be read "
    "before the tracing stops, since stopping clears it.",
)
UNITS = Mistake("peak_units", "The result is not in bytes", "It is in kilobytes or megabytes.")
LEFT_ON = Mistake(
    "peak_left_on",
    "The tracing is left on",
    "It slows all later code, and the next measurement would report this one's peak.",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Blocks(Case):
    """Its arguments are the queries, and each block's keys and values."""

    k: Array
    v: Array
    ends: Array  # of each block


def blocks_case(rng: Generator, group: str, T: int, d_h: int, d_v: int, *sizes: int) -> Case:
    ends, tolerance = np.cumsum(sizes), 1e-4
    q, k, v = (inputs.normal(rng, *shape) for shape in ((T, d_h), (ends[-1], d_h), (ends[-1], d_v)))
    # Rows 0 and 1 meet their largest logit late and early, whatever the draw.
    q[:2] /= 4
    q[:2, 0], k[:, 0] = (1.5, -1.5), np.linspace(-2, 2, len(k)).round(1)
    if group == inputs.LARGE:
        # Row 0 rises from far below zero to far above, and row 1 falls. Row 2 stays at zero.
        q[:, 0], tolerance = inputs.gain(d_h) * np.resize([1, -1, 0], T), inputs.LARGE_TOLERANCE
        k[:, 0] = inputs.gain(d_h) * np.where(np.arange(len(k)) < ends[1], -1, 1)
    blocks = list(zip(np.split(k, ends[:-1]), np.split(v, ends[:-1]), strict=True))
    return _Blocks(group, (q, blocks), tolerance=tolerance, k=k, v=v, ends=ends)


@cache
def _examples() -> list[Case]:
    rng = default_rng(9)
    return [
        blocks_case(rng, EQUAL, 3, 4, 2, 5, 5, 5),
        blocks_case(rng, UNEQUAL, 4, 3, 4, 4, 1, 6),
        blocks_case(rng, inputs.LARGE, 3, 4, 2, 2, 2, 2, 2),
    ]


def _theories(case: _Blocks, count: int) -> Iterator[tuple[Mistake, Array]]:
    """What each mistake gives after `count` blocks."""
    q, ends = case.args[0], case.ends[:count]
    k, v, sizes = case.k[: ends[-1]], case.v[: ends[-1]], np.diff(ends, prepend=0)
    alone = np.stack([mha_core.attention(q, *block) for block in case.args[1][:count]])
    yield FORGETS, alone[-1]
    for shares in (sizes / sizes.sum(), np.full(count, 1 / count), np.ones(count)):
        yield AVERAGED, np.tensordot(shares, alone, 1)
    yield known.UNSCALED, mha_core.attention(q * sqrt(q.shape[-1]), k, v)

    logits = scaled_logits(q, k)
    right = np.exp(logits - logits.max(axis=-1, keepdims=True))
    yield NOT_DIVIDED, right @ v
    own = np.maximum.reduceat(logits, ends - sizes, axis=-1)
    for shifts in (own, np.maximum.accumulate(own, axis=-1)):
        stale = np.exp(logits - np.repeat(shifts, sizes.tolist(), axis=-1))
        for above, below in ((stale, stale), (stale, right), (right, stale)):
            yield NOT_RESCALED, above @ v / below.sum(axis=-1, keepdims=True)


def _numbers_in(state: Any) -> int:
    if isinstance(state, dict | list | tuple):
        return sum(map(_numbers_in, state.values() if isinstance(state, dict) else state))
    return len(state) if isinstance(state, str) else int(np.size(state))


def _examine_blocks(call: Call, case: _Blocks) -> None:
    (q, blocks), state, sizes = case.args, None, []
    shape, wrong = (len(q), case.v.shape[-1]), []
    for count, ((k, v), end) in enumerate(zip(blocks, case.ends, strict=True), 1):
        args = q, k, v, state
        out, state = items(call(*args), "out", "state")
        out = array(out, "`out`", shape)
        sizes.append(_numbers_in(state))
        if not agree(out, mha_core.attention(q, case.k[:end], case.v[:end]), case.tolerance):
            wrong.append((count, out))
    if sizes[-1] > sizes[0]:
        raise Fault(f"The state holds {sizes[0]} numbers at first, and then {sizes[-1]}.", GROWS)
    if sizes[-1] > _ROOM * (q.size + out.size):
        raise Fault(f"For {len(q)} queries, the state holds {sizes[-1]} numbers.", GROWS)
    if wrong:
        detail = f"After block {wrong[0][0]}, `out` is not attention over all the keys so far."
        if case.group == inputs.LARGE and not all(np.isfinite(out).all() for _, out in wrong):
            raise Fault(detail, OUT_OF_RANGE)
        count, out = wrong[-1]
        raise explained(detail, out, _theories(case, count), case.tolerance, [FORGETS, AVERAGED])
    call(q, *blocks[0], None)
    if not agree(as_array(items(call(*args), "out", "state")[0]), out, case.tolerance):
        raise Fault("The last call was made twice.", OUTSIDE)


def peak_case(size: int) -> Case:
    return Case("an array that is made and freed", (size,))


@cache
def _peak_examples() -> list[Case]:
    return [peak_case(12_000_000), peak_case(6_000_000)]


def _examine_peak(call: Call, case: Case) -> None:
    """The notebook's `try_peak` holds `size` bytes for a moment, and keeps a third of them."""
    (size,) = case.args
    peak, tracing = items(call(size), "peak", "tracing")
    share = array(peak, "The result", ()) / size
    if 0.95 < share < 1.15:  # Python's own objects add a little
        if tracing is True:
            raise Fault(
                "The figure is right, but the tracing goes on.", LEFT_ON, credit=SLIP_CREDIT
            )
        return
    detail = f"The function holds {size:,} bytes at its peak."
    yours = f"You return {float(share) * size:,.10g}."
    if any(0.9 < share * unit < 1.15 for unit in (1e3, 1e6)):
        raise Fault(detail, UNITS, credit=SLIP_CREDIT, yours=yours)
    if 0.3 < share < 0.45:
        raise Fault(detail, NOT_THE_PEAK, yours=yours)
    raise Fault(detail, *[NOT_MEASURED] * bool(0 <= share < 0.1), yours=yours)


ATTEND_BLOCK = Examination(
    examine=_examine_blocks,
    examples=_examples,
    allowed=ATTENTION.allowed,
    recipe='To try it yourself, `q, blocks = example("{name}", {number})` gives the queries, and a '
    "list with each block's `(k, v)`.",
).exercise
PEAK_BYTES = Examination(
    examine=_examine_peak, examples=_peak_examples, allowed=HARMLESS, through="try_peak"
).exercise
QUESTION = Question(
    name="investigate 5",
    exercises=lambda sizes: {"attend_block": ATTEND_BLOCK, "peak_bytes": PEAK_BYTES},
)
