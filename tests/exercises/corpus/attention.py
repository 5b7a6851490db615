from tests.exercises.corpus.answer import edit, edits, right, wrong
from tests.exercises.corpus.plain import (
    ATTENTION,
    FILL,
    MASKS,
)

ANSWERS = [
    right("mask filled with -1e9", attention=edit(ATTENTION, "-np.inf", "-1e9")),
    right("mask filled with -1e4", attention=edit(ATTENTION, "-np.inf", "-1e4")),
    right(
        "mask adds float32's least number",
        attention=edit(ATTENTION, FILL, "s + ~past * np.finfo(np.float32).min"),
    ),
    right(
        "attention one query at a time",
        attention="""
        def attention(q, k, v, causal=False):
            out = np.zeros(q.shape[:-1] + v.shape[-1:])
            for *batch, i in np.ndindex(q.shape[:-1]):
                seen = (*batch, slice(i + 1 if causal else None))
                out[(*batch, i)] = softmax(k[seen] @ q[(*batch, i)] / len(q.T) ** 0.5) @ v[seen]
            return out
        """,
    ),
    right(
        "ready-made softmax under another name",
        attention="from torch.nn.functional import softmax as sm\n"
        + edit(ATTENTION, "softmax(s)", "sm(torch.tensor(s), -1).numpy()"),
    ),
    right(
        "the reference for an earlier step",
        attention=edit(ATTENTION, "softmax(", "mha_core.softmax("),
    ),
    *edits(
        "attention",
        ATTENTION,
        *MASKS,
        ("mask after softmax", "mask_after_softmax", f"s = {FILL}", "return softmax(s) * past @ v"),
        ("filled with -20", "sees_future in_the_mask", "-np.inf", "-20"),
        ("filled with -1000", "mask_weak", "-np.inf", "-1000"),
        ("100 taken off", "mask_weak", FILL, "s - 100 * ~past"),
        ("1000 taken off", "mask_weak", FILL, "s - 1000 * ~past"),
        (
            "mask after the softmax, renormalised",
            "mask_renormalised",
            f"s = {FILL}",
            "a = softmax(s) * past\n        return a / a.sum(-1, keepdims=True) @ v",
        ),
        ("zero scores masked too", "mask_by_value", FILL, "np.where(s * past == 0, -np.inf, s)"),
        ("mask times inf", "mask_nan", FILL, "s + ~past * -np.inf"),
        ("mask added early", "mask_added", FILL, "s + past / np.sqrt(q.shape[-1])"),
        ("unscaled", "scale_missing", " / np.sqrt(q.shape[-1])", ""),
        ("no root", "scale_no_root", "np.sqrt", ""),
        ("multiplied by the root", "scale_inverted", "/ np.sqrt", "* np.sqrt"),
        ("scaled by the values' width", "scale_other_axis", "q.shape[-1]", "v.shape[-1]"),
        ("scaled by the number of keys", "scale_other_axis", "q.shape[-1]", "k.shape[-2]"),
        ("scale nearly right", "scale_other", "q.shape[-1]", "q.shape[-1] + 0.1"),
        (
            "softmax over queries",
            "softmax_axis",
            "softmax(s)",
            "softmax(s.swapaxes(-1, -2)).swapaxes(-1, -2)",
        ),
        ("weights transposed", "attention_transposed", "a @ v", "a.swapaxes(-1, -2) @ v"),
        ("keys times queries", "query_key_swapped", "q @ k.", "k @ q."),
        ("no softmax", "softmax_missing", "softmax(s)", "s"),
        (".T on a batch", "fixed_axes", "k.swapaxes(-1, -2)", "k.T"),
        (
            "queries scaled in place",
            "input_changed",
            "s = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])",
            "q /= np.sqrt(q.shape[-1]); s = q @ k.swapaxes(-1, -2)",
        ),
        (
            "unscaled, and mask added",
            "scale_missing mask_added",
            " / np.sqrt(q.shape[-1])",
            "",
            FILL,
            "s + past",
        ),
        (
            "scaled after the softmax",
            "scale_after_softmax",
            " / np.sqrt(q.shape[-1])",
            "",
            "a @ v",
            "a / q.shape[-1] ** 0.5 @ v",
        ),
        (
            "-inf after the softmax",
            "mask_filled_after_softmax",
            f"s = {FILL}",
            "return np.where(past, softmax(s), -np.inf) @ v",
        ),
        (
            "-1e9 after the softmax",
            "mask_filled_after_softmax",
            f"s = {FILL}",
            "return np.where(past, softmax(s), -1e9) @ v",
        ),
        ("zero scores given -1e9", "mask_by_value", FILL, "np.where(np.tril(s) == 0, -1e9, s)"),
        (
            "as many keys as queries",
            "in_cross_attention",
            "    a = ",
            "    assert q.shape == k.shape\n    a = ",
        ),
        (
            "a mask in place of the flag",
            "mask_ignored",
            *("causal=False", "mask=None"),
            *("if causal", "if mask is not None"),
            *("np.tri(s.shape[-1], dtype=bool)", "mask"),
        ),
        ("weights returned too", "extra_results", "a @ v", "a @ v, a"),
        ("an array taken for a tensor", "numpy_and_torch", "a @ v", "a.numpy() @ v"),
        ("values returned", "argument_unused", "a @ v", "v"),
        ("all NaN", "not_finite", "a @ v", "a @ v * np.nan"),
        ("mask not written", "in_the_mask", f"s = {FILL}", "raise NotImplementedError()"),
        ("the reference", "library", "a @ v", "mha_core.attention(q, k, v, causal)"),
    ),
    wrong(
        "attention: torch's own, renamed",
        "library",
        attention="""
        from torch.nn.functional import scaled_dot_product_attention as fast
        def attention(q, k, v, causal=False):
            return fast(*map(torch.tensor, (q, k, v)), is_causal=causal).numpy()
        """,
    ),
]
