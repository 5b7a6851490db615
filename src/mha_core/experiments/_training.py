"""Training on the look-ups with no torch. The library autograd finds the gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf, sqrt
from numbers import Real

import autograd.numpy as anp
import numpy as np
from autograd import value_and_grad
from autograd.misc.optimizers import adam
from autograd.tracer import getval

from mha_core._validation import Array, InputError, head_width, size
from mha_core.experiments._task import LEARNING_RATE, WIDTH, D, lookup_examples

BATCH = 64
_TEST_EXAMPLES = 2000

Error = Callable[[Sequence[Array], Array, Array], float]  # of weights, tokens and targets


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What training gave. Each error is a mean squared error."""

    weights: tuple[Array, ...]  # W_Q, W_K, W_V and, if the layer has one, W_O
    curve: Array  # the error on each step's examples, before it learned from them
    error: float  # at the end, on new examples

    def __repr__(self) -> str:
        return f"Training(steps={len(self.curve)}, error={self.error:.3f})"


def train_heads(
    h: int, *, d_k: int | None = None, d_v: int | None = None, steps: int = 400, seed: int = 0
) -> Training:
    """Train a layer of width 32 and h heads on `lookup_examples`.

    A head's queries and keys are d_k wide, and its values d_v. Both are 32/h unless given.
    Each step of Adam, at a learning rate of 0.01, sees 64 fresh examples.
    """
    h, rng = size("h", h), np.random.default_rng(seed)
    d_k = head_width(D, h) if d_k is None else size("d_k", d_k)
    d_v = head_width(D, h) if d_v is None else size("d_v", d_v)
    weights = _drawn([(D, h * d_k), (D, h * d_k), (D, h * d_v), (h * d_v, D)], rng)
    return _train(partial(_two_lookups, h=h), weights, steps, rng)


def train_temperature(d_h: int, temperature: float, *, steps: int = 200, seed: int = 0) -> Training:
    """Train one head, whose scores are divided by `temperature`, on the first look-up alone.

    Its queries and keys are d_h wide, and their entries start with variance 1. The steps are as
    in `train_heads`.
    """
    d_h, rng = size("d_h", d_h), np.random.default_rng(seed)
    if not (isinstance(temperature, Real) and 0 < float(temperature) < inf):
        raise InputError(
            f"temperature must be a positive number, but is {temperature!r}. "
            "Use d_h**0.5 for the usual scaling, or 1 for none."
        )
    weights = _drawn([(WIDTH, d_h), (2 * WIDTH, d_h), (2 * WIDTH, WIDTH)], rng)
    return _train(partial(_one_lookup, temperature=temperature), weights, steps, rng)


def _drawn(shapes: Sequence[tuple[int, int]], rng: np.random.Generator) -> list[Array]:
    return [rng.normal(0, 1 / sqrt(shape[0]), shape) for shape in shapes]


def _train(error: Error, start: Sequence[Array], steps: int, rng: np.random.Generator) -> Training:
    curve = []

    def gradient(weights: Sequence[Array], _step: int) -> Sequence[Array]:
        tokens, targets, _ = lookup_examples(BATCH, seed=rng)
        value, slopes = value_and_grad(error)(weights, tokens, targets)
        curve.append(value)
        return slopes

    weights = adam(gradient, start, num_iters=size("steps", steps), step_size=LEARNING_RATE)
    tokens, targets, _ = lookup_examples(_TEST_EXAMPLES, seed=rng)
    return Training(tuple(weights), np.array(curve), float(error(weights, tokens, targets)))


def _two_lookups(weights: Sequence[Array], tokens: Array, targets: Array, h: int) -> float:
    """Return the loss. Only the last token's output is scored, so only its query is computed.

    No key or value is made, which is quicker. As in section 9.5, W_K is applied to the one query,
    and W_V to the average of the tokens.
    """
    *w_qkv, w_o = weights
    w_q, w_k, w_v = (_swap(w.reshape(D, h, -1)) for w in w_qkv)  # (h, D, a head's width)
    q = tokens[:, -1] @ w_q / sqrt(w_q.shape[-1])  # (h, n, d_k)
    sought = _swap(q @ anp.swapaxes(w_k, 1, 2))  # (n, h, D)
    averages = softmax(sought @ tokens.swapaxes(1, 2)) @ tokens  # (n, h, D)
    heads = _swap(_swap(averages) @ w_v).reshape(len(tokens), -1)
    return anp.mean((heads @ w_o[:, : 2 * WIDTH] - targets) ** 2)


def _one_lookup(
    weights: Sequence[Array], tokens: Array, targets: Array, temperature: float
) -> float:
    """Return the loss. Multiplying W_Q by W_Kᵀ first keeps a wide head quick."""
    w_q, w_k, w_v = weights
    memories, key_a = tokens[:, :-1, : 2 * WIDTH], tokens[:, -1:, 2 * WIDTH : 3 * WIDTH]
    scores = anp.dot(key_a, w_q @ w_k.T) @ memories.swapaxes(1, 2)  # (n, 1, 8)
    average = (softmax(scores / temperature) @ memories).reshape(len(tokens), -1)
    return anp.mean((average @ w_v - targets[:, :WIDTH]) ** 2)


def _swap(array: Array) -> Array:
    return anp.swapaxes(array, 0, 1)


def softmax(logits: Array) -> Array:
    """Return the softmax of the last axis, in a form that autograd can follow."""
    exp = anp.exp(logits - getval(logits).max(axis=-1, keepdims=True))
    return exp / anp.sum(exp, axis=-1, keepdims=True)
