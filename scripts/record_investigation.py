"""Remake the data of `investigate`: two small models, and a GPT-2 layer's queries and keys."""

import numpy as np
from numpy.random import default_rng

from mha_core import gpt2
from mha_core.checks._questions.detection import VISIBLE_MODEL
from mha_core.investigation._gpt2 import QUERIES_AND_KEYS
from mha_core.investigation._small_model import MYSTERY
from mha_grader._keys.detection import mystery


def main() -> None:
    np.savez_compressed(MYSTERY, model=mystery(default_rng(0))[0].astype(np.float32))
    model, roles = mystery(default_rng(1))
    np.savez_compressed(VISIBLE_MODEL, model=model.astype(np.float32), roles=roles)
    recorded = gpt2.recording()
    layer = gpt2.load().run("".join(recorded.sentence.tokens[1:])).traces[recorded.block.layer]
    np.savez_compressed(
        QUERIES_AND_KEYS, q=layer.q.astype(np.float16), k=layer.k.astype(np.float16)
    )
    print(f"Wrote {MYSTERY}, {VISIBLE_MODEL} and {QUERIES_AND_KEYS}")


if __name__ == "__main__":
    main()
