"""Inputs for attention code, by group. The logits have a spread near 1 unless said."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.random import Generator

from mha_core._validation import Array
from mha_core.checks.authoring import Case

SINGLE = "one sequence"
BATCH = "one batch axis"
BATCHES = "several batch axes"
CROSS = "different numbers of queries and keys"
EDGES = "axes of length 1"
CAUSAL = "the causal mask"
CAUSAL_BATCH = "the causal mask in a batch"
LARGE = "large logits"

LARGEST_LOGIT = 1900  # the prompts allow 2000, and the other features add a little
LARGE_TOLERANCE = 2e-3  # float32 holds a logit of 1000 to four decimals only


def normal(rng: Generator, *shape: int) -> Array:
    """Draw normal numbers, rounded so that a failing case is easy to read and to type."""
    return rng.normal(size=shape).round(1)


def weights(rng: Generator, d: int, *widths: int) -> list[Array]:
    return [(rng.normal(size=(d, width)) / sqrt(d)).round(2) for width in widths]


def levels(T: int) -> Array:
    """Return 1, 0 and −1 in turn. Rows at such levels need a shift of their own each."""
    return np.resize([1.0, 0.0, -1.0], T)


def rising(T: int) -> Array:
    """Return −1 for each key but the last, and 1 for that, so the mask hides the largest logit."""
    return np.where(np.arange(T) < T - 1, -1.0, 1.0)


def gain(d_h: int) -> int:
    """Return the feature that gives a logit near LARGEST_LOGIT, if a query and a key both have it.

    Masks of −10,000, as BERT has, and of −1e9 hide such a logit. One of −1000 does not.
    """
    return round(sqrt(LARGEST_LOGIT * sqrt(d_h)))


def large_under_mask(*args: Any) -> Case:
    return Case(CAUSAL_BATCH, args, {"causal": True}, LARGE_TOLERANCE, after=(CAUSAL, LARGE))


def set_first_features(
    w_q: Array, w_k: Array, d_h: int, *, query_from: int, key_from: int, factor: float
) -> None:
    """Make each head's first query feature, and its first key feature, copy one of the token's."""
    w_q[:, ::d_h] = w_k[:, ::d_h] = 0
    w_q[query_from, ::d_h] = w_k[key_from, ::d_h] = factor


def masked_layer(rng: Generator, *shape: int, h: int, h_kv: int | None = None) -> Case:
    """Draw a layer's case that has large logits under the mask."""
    x, w_q, w_k, *rest = layer(rng, BATCH, *shape, h=h, h_kv=h_kv).args
    d_h = shape[-1] // h
    x[..., 0], x[..., 1] = rising(shape[-2]), 1
    set_first_features(w_q, w_k, d_h, query_from=1, key_from=0, factor=gain(d_h))
    return large_under_mask(x, w_q, w_k, *rest)


def layer(
    rng: Generator, group: str, *shape: int, h: int, h_kv: int | None = None, **flags: bool
) -> Case:
    """Draw a case for mha, or for gqa if `h_kv` is given. `shape` is that of x."""
    *_, T, d = shape
    d_h, sizes = d // h, (h,) if h_kv is None else (h, h_kv)
    d_kv = d_h * sizes[-1]
    x, (w_q, w_k, w_v, w_o) = normal(rng, *shape), weights(rng, d, d, d_kv, d_kv, d)
    if flags.get("causal"):
        x[..., 1, :] = 0  # A score of 0 must not be taken for a masked one.
    if group != LARGE:
        return Case(group, (x, w_q, w_k, w_v, w_o, *sizes), flags)
    # In each head, the first feature is 50 in every key, and 50, 0 or −50 in a query.
    x[..., 0], x[..., 1] = levels(T), 1
    set_first_features(w_q, w_k, d_h, query_from=0, key_from=1, factor=50)
    return Case(group, (x, w_q, w_k, w_v, w_o, *sizes), flags, LARGE_TOLERANCE)


def layer_tiebreakers(h_kv: int | None = None) -> list[Case]:
    """Return a control, and then a case whose last key overflows, which tells masks apart."""
    cases = []
    for key_weight in (0, 1e200):
        case = layer(np.random.default_rng(0), CAUSAL, 1, 3, 8, h=4, h_kv=h_kv, causal=True)
        x, w_q, w_k, w_v = case.args[:4]
        x[..., 0] = 0, 0, 1e200
        w_q[0], w_k[0], w_v[0] = 0, key_weight, 0
        cases.append(case)
    return cases
