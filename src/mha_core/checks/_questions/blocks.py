"""`investigate`, step 5: attention block by block, and measuring memory.

The check hands over one block at a time, so only the state could hold the weights.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import sqrt
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

import mha_core
from mha_core._attention import scaled_logits
from mha_core._validation import Array
from mha_core.checks._questions._shared import inputs, sections
from mha_core.checks._questions._shared import mistakes as known
from mha_core.checks._questions.attention import ATTENTION
from mha_core.checks.authoring import (
    SLIP_CREDIT,
    Call,
    Case,
    Comparison,
    Fault,
    Mistake,
    Question,
    Rule,
    agree,
    array,
    as_array,
    explained,
    function,
    items,
)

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
    "The state must hold all that the next block needs, so that the result depends on the four "
    "arguments alone. Look for a global variable, or a default argument that is changed.",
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
CALLED_AGAIN = Mistake(
    "peak_called_again",
    "The function is called more than once",
    "A second call can need less memory than the first, or more, and it repeats whatever else the "
    "function does.",
)
UNITS = Mistake("peak_units", "The result is not in bytes", "It is in kilobytes or megabytes.")
LEFT_ON = Mistake(
    "peak_left_on",
    "The tracing is left on",
    "It slows all later code, and the next measurement would report this one's peak.",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _BlocksCase(Case):
    """A case whose arguments are the queries, and each block's keys and values."""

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
    return _BlocksCase(group, (q, blocks), tolerance=tolerance, k=k, v=v, ends=ends)


def many_keys_case(rng: Generator, T: int, d_h: int, d_v: int, *sizes: int) -> Case:
    """Draw a case with more keys than would fit into a state of the size that is allowed."""
    return replace(blocks_case(rng, UNEQUAL, T, d_h, d_v, *sizes), after=(EQUAL, UNEQUAL))


@cache
def _examples() -> list[Case]:
    rng = default_rng(9)
    return [
        blocks_case(rng, EQUAL, 3, 4, 2, 5, 5, 5),
        blocks_case(rng, UNEQUAL, 4, 3, 4, 4, 1, 6),
        blocks_case(rng, inputs.LARGE, 3, 4, 2, 2, 2, 2, 2),
        many_keys_case(rng, 2, 3, 1, 30, 45),
    ]


def _theories(case: _BlocksCase, count: int) -> Iterator[tuple[Mistake, Array]]:
    """Yield each known mistake with the output that it gives after `count` blocks."""
    q, ends = case.args[0], case.ends[:count]
    k, v, sizes = case.k[: ends[-1]], case.v[: ends[-1]], np.diff(ends, prepend=0)
    alone = np.stack([mha_core.attention(q, *block) for block in case.args[1][:count]])
    yield FORGETS, alone[-1]
    for shares in (sizes / sizes.sum(), np.full(count, 1 / count), np.ones(count)):
        yield AVERAGED, np.tensordot(shares, alone, 1)
    yield known.UNSCALED, mha_core.attention(q * sqrt(q.shape[-1]), k, v)
    yield known.SCALE_NO_ROOT, mha_core.attention(q / sqrt(q.shape[-1]), k, v)

    logits = scaled_logits(q, k)
    right = np.exp(logits - logits.max(axis=-1, keepdims=True))
    yield NOT_DIVIDED, right @ v
    own = np.maximum.reduceat(logits, ends - sizes, axis=-1)
    for shifts in (own, np.maximum.accumulate(own, axis=-1)):
        stale = np.exp(logits - np.repeat(shifts, sizes.tolist(), axis=-1))
        for above, below in ((stale, stale), (stale, right), (right, stale)):
            yield NOT_RESCALED, above @ v / below.sum(axis=-1, keepdims=True)


def _numbers_in(state: Any) -> Array:
    """Return all that a state holds, as one row of numbers."""
    if isinstance(state, dict | list | tuple):
        entries = state.values() if isinstance(state, dict) else state
        return np.concatenate([[], *map(_numbers_in, entries)])
    numbers = as_array(list(map(ord, state)) if isinstance(state, str) else state)
    return np.zeros(1) if numbers is None else numbers.ravel()


_BlockStep = tuple[Array, Array, int | None]


def _in_turn(blocks: Sequence[tuple[Array, Array]], first: int = 0) -> list[_BlockStep]:
    """Return the steps of one run over the blocks, numbered from `first`."""
    return [(k, v, first + n - 1 if n else None) for n, (k, v) in enumerate(blocks)]


def _attend(call: Call, q: Array, steps: Sequence[_BlockStep]) -> list[tuple[Array, Array]]:
    """Run the steps, and return each one's output and the numbers in its state."""
    results, changed = items(call(q, steps), "out", "state")
    call.changed |= {"`q`, `k` or `v`"} if changed is True else set()
    shape, read = (len(q), steps[0][1].shape[-1]), []
    for result in results if isinstance(results, list) else ():
        out, state = items(result, "out", "state")
        read.append((array(out, "`out`", shape), _numbers_in(state)))
    if len(read) != len(steps):
        raise Fault("It must return (out, state) for every block.", malformed=True)
    return read


def _examine_blocks(call: Call, case: _BlocksCase) -> None:
    q, blocks = case.args
    outs, states = zip(*_attend(call, q, _in_turn(blocks)), strict=True)
    first, most = len(states[0]), max(map(len, states))
    if most > first:
        raise Fault(f"The state holds {first} numbers at first, and then {most}.", GROWS)
    if most > _ROOM * (q.size + outs[0].size):
        raise Fault(f"For {len(q)} queries, the state holds {most} numbers.", GROWS)
    if wrong := _wrong_outputs(case, outs):
        raise _blocks_fault(call, case, wrong)
    _examine_state(call, case)


def _wrong_outputs(case: _BlocksCase, outs: Sequence[Array]) -> dict[int, Comparison]:
    """Return each output that is wrong beside the right one, by the number of blocks so far."""
    q, wrong = case.args[0], {}
    for count, (out, end) in enumerate(zip(outs, case.ends, strict=True), 1):

        def right(gain: float, end: int = end) -> Array:
            return mha_core.attention(gain * q, case.k[:end], case.v[:end])

        if not agree(out, right(1), case.tolerance):
            wrong[count] = Comparison(out, right(1), case.tolerance, (known.WRONG_SCALE, right))
    return wrong


def _blocks_fault(call: Call, case: _BlocksCase, wrong: dict[int, Comparison]) -> Fault:
    def detail(count: int) -> str:
        return f"After block {count}, `out` is not attention over all the keys so far."

    broken = [count for count, numbers in wrong.items() if not np.isfinite(numbers.actual).all()]
    if case.group == inputs.LARGE and broken:
        fits = [OUT_OF_RANGE] * _is_right_when_small(call.aside(), case)
        return Fault(detail(broken[0]), *fits, numbers=wrong[broken[0]])
    first, last = min(wrong), max(wrong)
    theories, fundamental = _theories(case, last), [FORGETS, AVERAGED]
    fault = explained(
        detail(last), wrong[last].actual, theories, case.tolerance, fundamental, numbers=wrong[last]
    )
    if fault.fits:
        return fault
    hint = " The first block alone is right, so look at how blocks are combined." * (first > 1)
    return Fault(detail(first) + hint, numbers=wrong[first])


def _is_right_when_small(call: Call, case: _BlocksCase) -> bool:
    """Return whether the same blocks come out right once their logits are small."""
    q, blocks = case.args
    small = replace(case, args=(q / inputs.LARGEST_LOGIT, blocks))
    try:
        outs = [out for out, _ in _attend(call, small.args[0], _in_turn(blocks))]
    except Fault:
        return False
    return not _wrong_outputs(small, outs)


def _examine_state(call: Call, case: _BlocksCase) -> None:
    """Test that the state holds all that the next block needs.

    It runs two blocks, then two of another text, and then the second block again.
    """
    q, blocks = case.args[0], case.args[1][:2]
    other, (k, v) = [(k / 2, v + 10) for k, v in blocks], blocks[1]
    steps = [*_in_turn(blocks), *_in_turn(other, first=2), (k, v, 0)]
    _, (out, state), _, (_, other_state), (out_again, state_again) = _attend(call, q, steps)
    if not agree(out_again, out, case.tolerance) or _count_changes(state, state_again):
        raise Fault("After a run on other keys, the same call gave another result.", OUTSIDE)
    # Every output is another now, so a state that is more than a label differs in as many places.
    if _count_changes(state, other_state) < out.size:
        raise Fault("The state holds too little of the values to continue from.", OUTSIDE)


def _count_changes(state: Array, other: Array) -> int:
    if state.shape != other.shape:
        return max(state.size, other.size)
    return int(np.sum(~np.isclose(state, other, rtol=1e-6, atol=0, equal_nan=True)))


def peak_case(size: int) -> Case:
    return Case("an array that is made and freed", (size,))


@cache
def _peak_examples() -> list[Case]:
    return [peak_case(12 * 2**20), peak_case(6 * 2**20)]


def _examine_peak(call: Call, case: Case) -> None:
    (size,) = case.args
    peak, calls, tracing = items(call(size), "peak", "calls", "tracing")
    share = array(peak, "The result", ()) / size
    calls = calls if isinstance(calls, int) else 0
    if calls > 1:
        credit = SLIP_CREDIT if 0.95 < share < 1.5 else 0
        raise Fault("`function` must be called once.", CALLED_AGAIN, credit=credit)
    if calls == 1 and 0.95 < share < 1.15:  # Python's own objects add a little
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


ATTEND_BLOCK = function(
    Rule(
        _examine_blocks,
        through="blocks",
        recipe='To try it yourself, `q, blocks = example("{name}", {number})` gives the queries, '
        "and a list with each block's `(k, v)`.",
    ),
    ...,
    examples=_examples,
    after=(),
    allow=ATTENTION.allowed,
)
PEAK_BYTES = function(
    Rule(
        _examine_peak,
        through="measuring",
        recipe="To try it yourself: `{name}(lambda: np.ones(1_000_000).sum())` must give about "
        "8,000,000.",
    ),
    ...,
    examples=_peak_examples,
    after=(),
)
QUESTION = Question(
    name="investigate 5",
    exercises=lambda sizes: {"attend_block": ATTEND_BLOCK, "peak_bytes": PEAK_BYTES},
)
