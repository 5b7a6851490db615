"""Scores that say what a head does, and how far two heads' subspaces overlap.

Each score takes attention weights of shape (..., T, T) and returns one number from 0 to 1 for
each map. So (layers, h, T, T) gives (layers, h), and so do the `attentions` that transformers
returns for one text. Query 0 is left out: under a causal mask it can only attend to itself,
whatever the head has learnt.

The sink and uniformity scores also take cross-attention, (..., T, S), and then use every query.
"""

import numpy as np
from numpy.typing import ArrayLike

from mha_core._model_outputs import attention_maps, detached, token_list
from mha_core._validation import Array, InputError, real_array, require_same_axis, size

__all__ = [
    "induction_score",
    "previous_token_score",
    "principal_cosines",
    "role_scores",
    "sink_score",
    "top_heads",
    "uniformity_score",
]


def previous_token_score(weights: ArrayLike) -> Array:
    """Return the mean of A[i, i − 1]."""
    return _previous_token(_self_attention(weights))


def sink_score(weights: ArrayLike) -> Array:
    """Return the mean of A[i, 0], the weight on the first token."""
    return _sink(attention_maps(weights))


def uniformity_score(weights: ArrayLike) -> Array:
    """Return how much a row overlaps equal weights on its n visible keys, on average.

    The overlap is Σ_j min(A[i, j], 1/n). A map with nothing above its diagonal is taken to be
    causal.
    """
    return _uniformity(attention_maps(weights))


def induction_score(weights: ArrayLike, tokens: ArrayLike) -> Array:
    """Return the mean weight that a repeated token puts just after its earlier copies.

    `tokens` holds the T ids or strings. For [start, r, r] with n different tokens in r, this is
    the mean of A[i, i − n + 1] over the second copy.
    """
    maps = _self_attention(weights)
    targets = _induction_targets(tokens, maps.shape[-1])
    if not targets.any():
        raise InputError(
            "No token repeats with another in between, so induction cannot be measured. "
            "Use a text that says something twice."
        )
    return _induction(maps, targets)


def role_scores(weights: ArrayLike, tokens: ArrayLike | None = None) -> dict[str, Array]:
    """Return each score that applies, by name. "induction" needs one of `tokens` to repeat."""
    maps = attention_maps(weights)
    T, S = maps.shape[-2:]
    scores = {}
    if T == S > 1:
        scores["previous token"] = _previous_token(maps)
        if tokens is not None and (targets := _induction_targets(tokens, T)).any():
            scores["induction"] = _induction(maps, targets)
    return scores | {"sink": _sink(maps), "uniform": _uniformity(maps)}


def top_heads(scores: ArrayLike, n: int = 5) -> dict[tuple[int, int], float]:
    """Return the n highest of (layers, h) scores as {(layer, head): score}, highest first."""
    scores = real_array("scores", detached(scores))
    if scores.ndim != 2:
        raise InputError(f"scores must have shape (layers, h), but has shape {scores.shape}.")
    best = np.argsort(-scores, axis=None, kind="stable")[: size("n", n)]
    return {divmod(int(i), scores.shape[1]): float(scores.flat[i]) for i in best}


def principal_cosines(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the cosines of the principal angles between two row spaces, largest first.

    All are 0 for orthogonal subspaces. Each 1 is a direction that the two share.
    """
    a, b = real_array("a", detached(a), "rows", "d"), real_array("b", detached(b), "rows", "d")
    if a.ndim != 2 or b.ndim != 2:
        raise InputError(f"a and b must be matrices, but have shapes {a.shape} and {b.shape}.")
    require_same_axis("width d (the last axis)", -1, a=a, b=b)
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise InputError("a and b must be finite, but hold NaN or infinity. Check their source.")
    cosines = np.linalg.svd(_row_basis(a) @ _row_basis(b).T, compute_uv=False)
    return np.asarray(np.minimum(cosines, 1))


def _row_basis(matrix: Array) -> Array:
    matrix = matrix.astype(np.promote_types(matrix.dtype, np.float32))  # linalg has no float16
    _, _, directions = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(directions[: np.linalg.matrix_rank(matrix)])


def _previous_token(maps: Array) -> Array:
    return np.asarray(np.diagonal(maps, -1, axis1=-2, axis2=-1).mean(axis=-1))


def _sink(maps: Array) -> Array:
    return np.asarray(_scored_rows(maps)[..., 0].mean(axis=-1))


def _uniformity(maps: Array) -> Array:
    T, S = maps.shape[-2:]
    earlier = np.tri(T, S, max(S - T, 0), dtype=bool)  # with a cache, the queries come last
    visible = earlier | (maps * ~earlier).any(axis=(-2, -1), keepdims=True)
    uniform = visible / visible.sum(axis=-1, keepdims=True)
    return np.asarray(_scored_rows(np.minimum(maps, uniform)).sum(axis=-1).mean(axis=-1))


def _induction(maps: Array, targets: Array) -> Array:
    return np.asarray(maps[..., targets].sum(axis=-1) / targets.any(axis=-1).sum())


def _induction_targets(tokens: ArrayLike, T: int) -> Array:
    """Return a mask that is True at [i, j] when j < i and token j follows a copy of token i."""
    tokens = np.asarray(token_list("tokens", tokens, T))
    targets = np.zeros((T, T), dtype=bool)
    targets[:, 1:] = tokens[:, None] == tokens[None, :-1]
    return np.tril(targets, -1)


def _scored_rows(maps: Array) -> Array:
    T, S = maps.shape[-2:]
    return maps[..., 1:, :] if T == S > 1 else maps


def _self_attention(weights: ArrayLike) -> Array:
    maps = attention_maps(weights)
    if maps.shape[-1] != maps.shape[-2] or maps.shape[-1] < 2:
        raise InputError(
            "This score needs a text that attends to itself, so weights must have shape "
            f"(..., T, T) with T at least 2. It has shape {maps.shape}."
        )
    return maps
