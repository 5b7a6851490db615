"""`investigate`, step 4: a step of decoding with a cache, held to the full causal pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

import mha_core
from mha_core._validation import Array
from mha_core.checks._questions._shared import inputs, sections
from mha_core.checks._questions._shared import mistakes as known
from mha_core.checks._questions.attention import ATTENTION
from mha_core.checks.authoring import (
    NOT_FINITE,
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
    close,
    explained,
    function,
    items,
)

PROMPT = "a prompt, with an empty cache"
ONE_TOKEN = "one new token"
SEVERAL = "several new tokens after cached ones"
STALE = Mistake(
    "cache_stale",
    "Slots that are not in use are read",
    "Beyond the new tokens, the cache still holds another text's keys and values.",
    sections.CACHE,
)
MASK_FROM_ZERO = Mistake(
    "cache_mask_from_zero",
    "The mask takes the first new token for token 0",
    "Row 0 of your logits belongs to the token at position n, which may see every cached token. "
    "The logits are not square, so the diagonal does not start in the corner.",
    sections.CACHE,
)
NO_MASK = Mistake(
    "cache_no_mask",
    "New tokens see the new tokens after them",
    "One token alone needs no mask, since all of the cache is its past. Several at once do.",
    sections.MASKS,
)
NOT_ITSELF = Mistake(
    "cache_not_itself",
    "A new token does not see itself",
    "In the full pass, each token attends to its own key as well as to the earlier ones.",
    sections.MASKS,
)
UNREAD = Mistake(
    "cache_unread",
    "The cached tokens are not read",
    "Your new tokens attend only to each other, as if the text began with them.",
    sections.CACHE,
)
NOT_STORED = Mistake(
    "cache_not_stored",
    "The cache that is returned does not hold the text so far",
    "The next step reads it. It needs the n tokens that were there, and after them each new "
    "token's projected key and value.",
    sections.CACHE,
)
RESIZED = Mistake(
    "cache_resized",
    "The cache that is returned has another number of slots",
    "This cache neither grows nor shrinks. Write the new tokens into their slots, and return all "
    "of it.",
)
ADDED = Mistake(
    "cache_added",
    "The new keys and values are added to the leftovers",
    "The slots that they go into are not empty, so they must replace what is there.",
)
LEAKS = Mistake(
    "cache_leaks",
    "Large logits get through the mask",
    "A leftover or a later token can give a logit of up to 2000. Subtracting a modest number does "
    "not hide that, and nor does anything that is done after exp or after taking the row's "
    "maximum. Set those logits to −inf before the softmax.",
    sections.MASKS,
)
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False, kw_only=True)
class _DecodingCase(Case):
    text: Array  # the cached tokens, the new ones, and those that the unused slots were made from


def step_case(
    rng: Generator, group: str, n: int, T: int, slots: int, d: int, h: int, loud: bool = False
) -> Case:
    """Draw a step with n cached tokens and T new ones.

    If it is `loud`, the last new token and the unused slots give the other new tokens huge logits.
    """
    text, weights = inputs.normal(rng, slots, d), inputs.weights(rng, d, d, d, d, d)
    w_q, w_k, w_v, w_o = weights
    if loud:
        # No logit that may be seen is large, so this tests the mask and not the softmax.
        is_hidden, d_h = np.arange(slots) >= n + T - 1, d // h
        text[:, 0], text[:, 1] = is_hidden, ~is_hidden
        inputs.set_first_features(w_q, w_k, d_h, query_from=1, key_from=0, factor=inputs.gain(d_h))
    before = text.copy()
    before[n : n + T] = inputs.normal(rng, T, d)
    held = mha_core.trace(before, w_q, w_k, w_v, w_o, h)
    args = text[n : n + T], held.k.copy(), held.v.copy(), n, *weights, h
    return _DecodingCase(group, args, after=(PROMPT, ONE_TOKEN, SEVERAL) if loud else (), text=text)


@cache
def _examples() -> list[Case]:
    rng = default_rng(8)
    return [
        step_case(rng, PROMPT, n=0, T=3, slots=5, d=8, h=2),
        step_case(rng, ONE_TOKEN, n=3, T=1, slots=6, d=8, h=2),
        step_case(rng, SEVERAL, n=4, T=2, slots=7, d=15, h=3),
        step_case(rng, SEVERAL, n=2, T=4, slots=6, d=6, h=2),
        step_case(rng, ONE_TOKEN, n=2, T=1, slots=3, d=4, h=1),
        step_case(rng, SEVERAL, n=2, T=3, slots=7, d=8, h=2, loud=True),
    ]


def _theories(case: _DecodingCase) -> Iterator[tuple[Mistake, Array]]:
    x, keys, values, n, w_q, w_k, w_v, w_o, h = case.args
    new, key = n + np.arange(len(x))[:, None], np.arange(len(case.text))

    def reading(seen: Array, w_q: Array = w_q, w_o: Any = w_o) -> Array:
        return mha_core.mha(x, w_q, w_k, w_v, w_o, h, context=case.text, mask=seen)

    yield STALE, reading(key >= 0)
    yield STALE, reading((key <= new) | (key > new.max()))
    yield STALE, reading(key <= new - new.max() + key.max())
    yield MASK_FROM_ZERO, reading(key <= new - n)
    yield NO_MASK, reading(key <= new.max())
    yield NOT_ITSELF, reading(key < new)
    yield NOT_ITSELF, reading(key < n)
    yield UNREAD, reading((key >= n) & (key <= new))
    yield known.UNSCALED, reading(key <= new, w_q=w_q * np.sqrt(len(w_q) // h))
    yield known.SCALE_NO_ROOT, reading(key <= new, w_q=w_q / np.sqrt(len(w_q) // h))
    yield known.SCALE_D, reading(key <= new, w_q=w_q / np.sqrt(h))
    yield known.NO_OUTPUT_MATRIX, reading(key <= new, w_o=np.eye(len(w_o)))
    own, is_new = mha_core.trace(case.text, w_q, w_k, w_v, w_o, h), (key >= n)[:, None]
    k, v = own.k + is_new * keys, own.v + is_new * values
    heads = mha_core.attention(own.q[:, new[:, 0]], k, v, mask=key <= new)
    yield ADDED, mha_core.merge_heads(heads) @ w_o


def _examine(call: Call, case: _DecodingCase) -> None:
    x, before, _, n, w_q, w_k, w_v, w_o, h = case.args
    out, keys, values = items(call(*case.args), "out", "keys", "values")
    used, sizes = n + len(x), f"With n = {n} and T = {len(x)}"
    full = mha_core.trace(case.text[:used], w_q, w_k, w_v, w_o, h, causal=True)
    out = array(out, "`out`", x.shape)

    def scaled(gain: float) -> Array:
        return mha_core.mha(case.text[:used], gain * w_q, w_k, w_v, w_o, h, causal=True)[n:]

    numbers = Comparison(out, full.output[n:], _TOLERANCE, (known.WRONG_SCALE, scaled))
    if case.after and not agree(out, full.output[n:], _TOLERANCE):
        raise Fault(f"{sizes}, `out` depends on keys that must be hidden.", LEAKS, numbers=numbers)
    if not np.isfinite(out).all():
        # With nothing before it, a token that does not see itself has no key at all.
        raise Fault(
            f"{sizes}, `out` is not finite.", NOT_FINITE, *[NOT_ITSELF] * (n == 0), numbers=numbers
        )
    if not agree(out, full.output[n:], _TOLERANCE):
        row = int(close(out, full.output[n:], _TOLERANCE).all(axis=-1).argmin())
        detail = f"{sizes}, row {row} of `out` differs from row {n + row} of the full causal pass."
        raise explained(detail, out, _theories(case), _TOLERANCE, [UNREAD], numbers=numbers)
    for name, given, right in (("keys", keys, full.k), ("values", values, full.v)):
        shape = getattr(as_array(given), "shape", ())
        if len(shape) == 3 and shape[::2] == before.shape[::2] and shape != before.shape:
            detail = f"{sizes}, `out` is right, but `{name}` must keep its shape {before.shape}."
            raise Fault(detail, RESIZED, credit=SLIP_CREDIT)
        if not agree(kept := array(given, f"`{name}`", before.shape)[:, :used], right, _TOLERANCE):
            detail = f"{sizes}, `out` is right, but the first {used} slots of `{name}` are not."
            numbers = Comparison(kept, right, _TOLERANCE)
            raise Fault(detail, NOT_STORED, credit=SLIP_CREDIT, numbers=numbers)


DECODE_STEP = function(
    Rule(_examine, read_only={0: "x", 4: "w_q", 5: "w_k", 6: "w_v", 7: "w_o"}),
    ...,
    examples=_examples,
    after=(),
    allow=ATTENTION.allowed,
)
QUESTION = Question(name="investigate 4", exercises=lambda sizes: {"decode_step": DECODE_STEP})
