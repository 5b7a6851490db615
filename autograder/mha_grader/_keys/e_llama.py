"""The key of self-test (e)."""

from typing import Any

from mha_core._interface.checks import Exercise
from mha_core._interface.questions import public_half

public = public_half(__name__)


def keys(sizes: Any) -> dict[str, Exercise]:
    d, h = sizes.d, sizes.h
    return {
        "e_posed": public.block_counts(d, h, h, 4 * d, gated=False),
        "e_real": public.block_counts(d, h, sizes.h_kv, sizes.d_ff, gated=True),
        "e_cache": public.CACHE.with_key(public.cache_count(sizes)),
    }
