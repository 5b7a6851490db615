"""Remake the data of mha_core.investigation: the mystery model, and a layer's queries and keys."""

from math import pi, sqrt

import numpy as np

from mha_core import gpt2
from mha_core._validation import Array
from mha_core.investigation import stream_blocks
from mha_core.investigation._gpt2 import QUERIES_AND_KEYS
from mha_core.investigation._small_model import MYSTERY

V, H = 8, 4
D, D_H = 5 * V, 5 * V // H
RNG = np.random.default_rng(0)
TOKEN, SCRATCH, OUTPUT, POSITION = (np.eye(D)[:, block] for block in stream_blocks(V))
ALWAYS, FIRST = TOKEN.sum(axis=1, keepdims=True), POSITION[:, :1]


def head(q: Array, k: Array, v: Array, o: Array) -> Array:
    """(4, d, d_h), with W_O transposed. Random rotations hide its parts, and change nothing."""
    padded = [np.pad(w, ((0, 0), (0, D_H - w.shape[1]))) for w in (q * sqrt(D_H), k, v, o)]
    for_scores, for_values = np.linalg.qr(RNG.normal(size=(2, D_H, D_H))).Q
    return np.stack(padded) @ np.stack([for_scores, for_scores, for_values, for_values])


def circle(shift: int) -> Array:
    angles = (np.arange(2 * V) - shift) * pi / V
    return 9 * POSITION @ np.column_stack([np.cos(angles), np.sin(angles)])


def mystery() -> tuple[Array, list[list[str]]]:
    """Each real head has a look-alike, and two heads that cancel make ablation alone mislead."""
    back = circle(1), circle(0)
    # With no earlier copy, a query rests on the first token, whose value is zero.
    match = np.hstack([12 * TOKEN, 6 * ALWAYS]), np.hstack([SCRATCH, FIRST])
    earliest = -POSITION @ np.arange(2.0 * V)[:, None]
    same = np.hstack([12 * TOKEN, 0.4 * ALWAYS]), np.hstack([TOKEN, earliest])
    sink, tilt = (6 * ALWAYS, FIRST), 5 * OUTPUT @ np.resize([[1.0], [-1.0]], (V, 1))

    def faint() -> tuple[Array, Array]:
        return TOKEN, 0.05 * OUTPUT @ RNG.normal(size=(V, V))

    layers = [
        [
            ("cancels", head(*sink, ALWAYS, tilt)),
            ("looks like previous", head(*back, *faint())),
            ("same token", head(*same, *faint())),
            ("previous", head(*back, TOKEN, SCRATCH)),
        ],
        [
            ("looks like induction", head(*match, *faint())),
            ("cancels", head(*sink, ALWAYS, -tilt)),
            ("induction", head(*match, TOKEN[:, 1:], 7 * OUTPUT[:, 1:])),
            ("looks like previous", head(*back, *faint())),
        ],
    ]
    model = np.stack([np.concatenate([w for _, w in layer], axis=-1) for layer in layers])
    model[:, 3] = model[:, 3].swapaxes(-1, -2).copy()
    return model, [[role for role, _ in layer] for layer in layers]


def main() -> None:
    model, roles = mystery()
    np.savez_compressed(MYSTERY, model=model.astype(np.float32), roles=roles)
    recorded = gpt2.recording()
    layer = gpt2.load().run("".join(recorded.sentence.tokens[1:])).traces[recorded.block.layer]
    np.savez_compressed(
        QUERIES_AND_KEYS, q=layer.q.astype(np.float16), k=layer.k.astype(np.float16)
    )
    print(f"Wrote {MYSTERY} and {QUERIES_AND_KEYS}")


if __name__ == "__main__":
    main()
