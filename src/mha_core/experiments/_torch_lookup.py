"""The two look-ups in torch."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from math import sqrt

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, normalize
from tqdm import trange

from mha_core._validation import InputError, size
from mha_core.experiments._task import LEARNING_RATE, MEMORIES, WIDTH, D
from mha_core.torch_layer import MultiHeadAttention

_BATCH = 128
_TEST_EXAMPLES = 4096


def lookup_task(n: int, *, seed: int = 0) -> tuple[Tensor, Tensor, Tensor]:
    """Examples like those of `lookup_examples`, as tensors from torch's own random numbers."""
    return _draw(size("n", n), torch.Generator().manual_seed(seed))


def train_lookup(layer: MultiHeadAttention, *, steps: int = 1000, seed: int = 0) -> float:
    """Train `layer` in place on `lookup_task`, and return its mean squared error on new examples.

    Each step of Adam, at a learning rate of 0.01, sees 128 fresh examples.
    """
    if not isinstance(layer, MultiHeadAttention) or layer.d != D:
        raise InputError(f"The task's tokens have d = {D}. Pass MultiHeadAttention({D}, h).")
    steps = size("steps", steps)
    generator = torch.Generator().manual_seed(seed)
    optimiser = torch.optim.Adam(layer.parameters(), lr=LEARNING_RATE)
    # A text bar on stdout shows in every editor and in a saved page; stderr would look an error.
    bar = "{desc} |{bar:24}| step {n_fmt} of {total_fmt}, {elapsed}"
    with _one_thread():
        for _ in trange(steps, desc=f"h = {layer.h:2}:", file=sys.stdout, bar_format=bar):
            optimiser.zero_grad()
            _error(layer, _BATCH, generator).backward()
            optimiser.step()
    with torch.no_grad():
        return _error(layer, _TEST_EXAMPLES, generator).item()


@contextmanager
def _one_thread() -> Iterator[None]:
    """With tensors this small, threads on a busy machine mostly wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _draw(n: int, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    keys, values = torch.randn(2, n, MEMORIES, WIDTH, generator=generator)
    keys = sqrt(WIDTH) * normalize(keys, dim=-1)
    asked = torch.rand(n, MEMORIES, generator=generator).argsort(-1)[:, :2]
    example = torch.arange(n)[:, None]

    tokens = torch.zeros(n, MEMORIES + 1, D)
    tokens[:, :-1, : 2 * WIDTH] = torch.cat([keys, values], dim=-1)
    tokens[:, -1, 2 * WIDTH :] = keys[example, asked].flatten(1)
    return tokens, values[example, asked].flatten(1), asked


def _error(layer: MultiHeadAttention, n: int, generator: torch.Generator) -> Tensor:
    tokens, targets, _ = _draw(n, generator)
    tokens, targets = tokens.to(layer.w_q), targets.to(layer.w_q)
    # Only the last token's output is scored, so only its query is computed.
    output = layer(tokens[:, -1:], context=tokens)
    return mse_loss(output[:, 0, : 2 * WIDTH], targets)
