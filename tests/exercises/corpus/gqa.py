from tests.exercises.corpus.answer import edits, right
from tests.exercises.corpus.plain import (
    GQA,
)

ANSWERS = [
    right(
        "gqa by tying weights",
        gqa="""
        def gqa(x, w_q, w_k, w_v, w_o, h, h_kv, causal=False):
            d = len(w_q)
            tied = (w.reshape(d, h_kv, -1).repeat(h // h_kv, 1).reshape(d, d) for w in (w_k, w_v))
            return mha(x, w_q, *tied, w_o, h, causal)
        """,
    ),
    *edits(
        "gqa",
        GQA,
        ("tiled", "kv_tiled", "// (h // h_kv)", "% h_kv"),
        ("first key/value head for all", "part_unused kv_mismatched", "// (h // h_kv)", "* 0"),
        ("group size taken for h_kv", "kv_mismatched", "// (h // h_kv)", "// h_kv % h_kv"),
        ("flag not passed on", "mask_ignored", ", causal))", "))"),
        ("tiled, no W_O", "kv_tiled w_o_missing", "// (h // h_kv)", "% h_kv", " @ w_o", ""),
    ),
]
