"""The right layers that a module may be."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions.cases import Slip
from mha_core.checks._engine.result import Mistake
from mha_core.checks._questions._shared.steps import Masking, Steps


@dataclass(frozen=True, eq=False)
class Wiring:
    """Which columns of the projections, laid side by side, are queries, keys and values."""

    columns: tuple[Array, ...]
    h: int
    h_kv: int
    mistakes: tuple[Mistake, ...] = ()


def wirings(width: int, concat: int, h: int) -> Iterator[Wiring]:
    """Yield the ways to cut `width` columns into h heads whose results are `concat` wide."""
    d_v, spare = divmod(concat, h)
    groups = [g for g in range(h, 0, -1) if not h % g and not (width - g * d_v) % (h + g)]
    seen = set()
    for h_kv in sorted(groups, key=lambda g: width != (h + 2 * g) * d_v):
        d_h = (width - h_kv * d_v) // (h + h_kv)
        sizes = np.array([h * d_h, h_kv * d_h, h_kv * d_v])
        for roles in _role_orders(sizes, h_kv) if d_h > 0 and not spare else ():
            if roles.tobytes() not in seen:
                seen.add(roles.tobytes())
                yield Wiring(tuple(np.flatnonzero(roles == n) for n in range(3)), h, h_kv)


def _role_orders(sizes: Array, h_kv: int) -> Iterator[Array]:
    """Yield each column's role: matrix by matrix, head by head, or column by column."""

    def turns(order: Sequence[int], count: int) -> Array:
        return np.tile(np.repeat(order, sizes[list(order)] // count), count)

    for count, order in product((1, h_kv, np.gcd.reduce(sizes)), permutations(range(3))):
        yield turns(order, count)
        yield np.concatenate([turns(order[:1], 1), turns(order[1:], count)])
        yield np.concatenate([turns(order[:2], count), turns(order[2:], 1)])


def role_named(name: str) -> int | None:
    """Return 0, 1 or 2 if a parameter's name says that it makes queries, keys or values."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    patterns = (
        rf"(w|to)?({role})(s|w|proj|lin)?" for role in ("q|query|querie", "k|key", "v|value")
    )
    roles = [n for n, p in enumerate(patterns) if any(re.fullmatch(p, word) for word in words)]
    return roles[0] if len(roles) == 1 else None


class Rotary(NamedTuple):
    """Rotary positions: the angle by which each pair of features turns from token to token."""

    angles: Array
    in_halves: bool  # feature i is paired with i + len(angles), and not with its neighbour

    def __call__(self, x: Array, mismatched: bool = False, sign: int = -1) -> Array:
        n = len(self.angles)
        features = np.arange(2 * n)
        first, second = features.reshape(2, n) if self.in_halves else features.reshape(n, 2).T
        spread = np.tile if self.in_halves != mismatched else np.repeat
        angles = np.outer(np.arange(x.shape[-2]), spread(self.angles, 2)).astype(x.dtype)
        partner = np.zeros_like(x[..., : 2 * n])
        partner[..., first], partner[..., second] = sign * x[..., second], x[..., first]
        turned = x[..., : 2 * n] * np.cos(angles) + partner * np.sin(angles)
        return np.concatenate([turned, x[..., 2 * n :]], axis=-1)


@dataclass(frozen=True, eq=False)
class Design:
    """One right layer, with the weights that were found in the module."""

    project: Callable[[Array, Array], Array]  # these columns of the tokens' projections
    write: Callable[[Array, int | None], Array]  # that many features of the output
    wiring: Wiring
    causal: bool = False
    window: int = 0  # a query sees keys that are fewer than this many places away
    rotary: Rotary | None = None
    alibi: bool = False
    unit_rms: bool = False  # of each query and key
    cap: float = 0  # of the logits, by tanh
    residual: bool = False
    habit: Slip = field(default_factory=Slip)  # an order of the heads other than the reference's
    features: int | None = None  # how many of the output's to compute, if not all

    @property
    def d_h(self) -> int:
        return len(self.wiring.columns[0]) // self.wiring.h

    def __call__(
        self,
        x: Array,
        *others: Array,
        seen: Array | bool = True,
        gain: float = 1,
        splits: Sequence[Any] = (None, None, None),
        rotate: Callable[..., Any] = lambda turn, q, k, v: (turn(q), turn(k), v),
        finish: Callable[[Array], Array] = lambda output: output,
        **replaced: Any,
    ) -> Array:
        """Return the output. `others` are the keys' and the values' tokens, if they are not x.

        `seen` is a mask that broadcasts to (B, h, T, T). The other keywords replace steps.
        """
        steps, h = Steps(**self.habit.steps | replaced), self.wiring.h
        counts = (h, self.wiring.h_kv, self.wiring.h_kv)
        q, k, v = (
            (split or steps.split)(self.project(tokens, columns), count)
            for tokens, columns, count, split in zip(
                (x, *(others or (x, x))), self.wiring.columns, counts, splits, strict=True
            )
        )
        if self.unit_rms:
            q, k = (a / np.sqrt(np.mean(a * a, axis=-1, keepdims=True)) for a in (q, k))
        if self.rotary:
            q, k, v = rotate(self.rotary, q, k, v)
        if self.wiring.h_kv != h:
            k, v = steps.share(k, h), steps.share(v, h)
        if self.cap or self.alibi or self.window or seen is not True:
            steps = replace(steps, mask=partial(self._weights, steps.mask, seen))
        heads = steps.attention(q * (gain * steps.query_gain(h)), k, v, self.causal)
        output = finish(self.write(steps.merge(heads), self.features))
        return output + x[..., : self.features] if self.residual else output

    def _weights(self, mask: Callable[[Masking], Array], seen: Any, m: Masking) -> Array:
        scores = self.cap * np.tanh(m.scores / self.cap) if self.cap else m.scores
        distance = np.abs(np.subtract.outer(*map(np.arange, scores.shape[-2:])))
        if self.alibi:
            slopes = 2 ** (-8 * np.arange(1, self.wiring.h + 1) / self.wiring.h)
            scores = scores - slopes[:, None, None] * distance
        if self.window:
            seen = seen & (distance < self.window)
        return mask(m._replace(scores=np.where(seen, scores, -np.inf)))
