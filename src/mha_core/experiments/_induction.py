"""Training a tiny language model on text that repeats itself, with no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

import autograd.numpy as anp
import numpy as np
from autograd import value_and_grad
from autograd.misc.optimizers import adam

from mha_core._validation import Array, head_width, size
from mha_core.experiments._training import softmax

WORDS = (
    *("cup", "owl", "jam", "sock", "pen", "fig", "bus", "key"),
    *("hat", "map", "egg", "van", "rug", "ink", "toy", "net"),
)
D, T = 32, 20
PERIODS = range(4, 11)  # the period varies, so that no fixed distance finds the answer
BATCH, LEARNING_RATE = 32, 0.01
SHOWN = np.arange(T) % 8  # the text whose attention is kept
STEPS_BETWEEN_PATTERNS = 5


@dataclass(frozen=True, eq=False, repr=False)
class InductionTraining:
    """What training on repeated text gave."""

    curve: Array  # the loss in nats on each step's repeated words, before it learned from them
    tokens: tuple[str, ...]  # one text that repeats
    patterns: Mapping[int, Array]  # step → the attention weights (layers, h, T, T) on that text

    def __repr__(self) -> str:
        return f"InductionTraining(steps={len(self.curve)}, loss={self.curve[-1]:.2f})"


def train_induction(
    layers: int = 2, h: int = 1, *, steps: int = 120, seed: int = 0
) -> InductionTraining:
    """Train a model of causal attention layers to predict the next word of texts that repeat.

    Each text is 4 to 10 different words out of 16, repeated until it is 20 long. The model is 32
    wide and has learnt positions, but no norm and no feed-forward network. Each step of Adam, at
    a learning rate of 0.01, sees 32 fresh texts.
    """
    head_width(D, h)
    layers, steps, rng = size("layers", layers), size("steps", steps), np.random.default_rng(seed)
    start = [rng.normal(size=(len(WORDS), D)), rng.normal(size=(T, D))]
    start += [rng.normal(0, 0.5 / sqrt(D), (D, n)) for n in [len(WORDS), *[D] * 4 * layers]]
    curve, patterns = [], {}

    def keep_patterns(weights: Sequence[Array], step: int) -> None:
        patterns[step] = np.concatenate(_run(weights, SHOWN[None], h)[1])

    def gradient(weights: Sequence[Array], step: int) -> Sequence[Array]:
        if step % STEPS_BETWEEN_PATTERNS == 0:
            keep_patterns(weights, step)
        loss, slopes = value_and_grad(_loss)(weights, *_texts(rng), h)
        curve.append(loss)
        return slopes

    keep_patterns(adam(gradient, start, num_iters=steps, step_size=LEARNING_RATE, b2=0.99), steps)
    return InductionTraining(np.array(curve), tuple(WORDS[i] for i in SHOWN), patterns)


def _texts(rng: np.random.Generator) -> tuple[Array, Array]:
    """Return ids (BATCH, T + 1), and which of the first T have appeared before."""
    period = rng.integers(PERIODS.start, PERIODS.stop, (BATCH, 1))
    shuffled = rng.random((BATCH, len(WORDS))).argsort(axis=-1)
    return np.take_along_axis(shuffled, np.arange(T + 1) % period, axis=1), np.arange(T) >= period


def _run(weights: Sequence[Array], ids: Array, h: int) -> tuple[Array, list[Array]]:
    """Return a score (n, T, words) for each next word, and each layer's attention (n, h, T, T)."""
    embedding, positions, unembedding, *matrices = weights
    n, mask, patterns = len(ids), np.where(np.tri(T), 0, -np.inf), []
    # One tall product is faster than n small ones.
    x = (embedding[ids] + positions).reshape(n * T, D)
    for first in range(0, len(matrices), 4):
        *w_qkv, w_o = matrices[first : first + 4]
        q, k, v = (anp.swapaxes((x @ w).reshape(n, T, h, -1), 1, 2) for w in w_qkv)
        patterns.append(softmax(q @ anp.swapaxes(k, -1, -2) / sqrt(D // h) + mask))
        x = x + anp.swapaxes(patterns[-1] @ v, 1, 2).reshape(n * T, D) @ w_o
    return (x @ unembedding).reshape(n, T, -1), patterns


def _loss(weights: Sequence[Array], ids: Array, seen_before: Array, h: int) -> float:
    """Return the mean loss after repeated words, since only those say what comes next."""
    scores, _ = _run(weights, ids[:, :-1], h)
    p = anp.sum(softmax(scores) * np.eye(len(WORDS))[ids[:, 1:]], axis=-1)
    return -anp.sum(anp.log(p) * seen_before) / seen_before.sum()
