from tests.exercises.corpus.answer import edit, edits, right
from tests.exercises.corpus.plain import (
    FILL,
    MASKS,
    MERGE,
    MHA,
    SPLIT,
)

ANSWERS = [
    right("mask adds -10000", mha=edit(MHA, "np.where(past, s, -np.inf)", "s - 1e4 * ~past")),
    right(
        "mha by einsum in float32",
        mha="""
        def mha(x, w_q, w_k, w_v, w_o, h, causal=False):
            d = x.shape[-1]
            blocks = np.float32([w_q, w_k, w_v]).reshape(3, d, h, -1)
            q, k, v = np.einsum("...td,ndhe->n...hte", np.float32(x), blocks)
            s = np.einsum("...te,...se->...ts", q, k) * np.float32(h / d) ** 0.5
            s += np.triu(np.full(s.shape[-2:], -np.inf), 1) if causal else 0
            return np.einsum("...hts,...hse,hed->...td", softmax(s), v, w_o.reshape(h, -1, d))
        """,
    ),
    right(
        "mha as a sum of writes, with a helper of its own",
        mha="""
        def block(n, d, h):
            return slice(n * mha_core.head_width(d, h), (n + 1) * d // h)
        def mha(x, w_q, w_k, w_v, w_o, h, causal=False):
            blocks = [block(n, x.shape[-1], h) for n in range(h)]
            return sum(
                attention(x @ w_q[:, b], x @ w_k[:, b], x @ w_v[:, b], causal) @ w_o[b]
                for b in blocks
            )
        """,
    ),
    right(
        "mha on torch's fused attention",
        mha="""
        def mha(x, w_q, w_k, w_v, w_o, h, causal=False):
            q, k, v = (torch.tensor(split_heads(x @ w, h)) for w in (w_q, w_k, w_v))
            heads = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
            return merge_heads(heads.numpy()) @ w_o
        """,
    ),
    *edits(
        "mha",
        MHA,
        *MASKS,
        ("split by reshape", "split_no_transpose", *SPLIT),
        ("merged by reshape", "merge_no_transpose", *MERGE),
        ("both by reshape", "split_no_transpose merge_no_transpose", *SPLIT, *MERGE),
        ("no transposes at all", "split_no_transpose", ".swapaxes(-2, -3)", ""),
        ("scaled by the model's width", "scale_sqrt_d", "d // h", "d"),
        ("softmax over heads", "softmax_axis", "(-1, keep", "(-3, keep"),
        ("no maximum", "softmax_no_max", " - s.max(-1, keepdims=True)", ""),
        ("global maximum", "softmax_global_max", "s.max(-1, keepdims=True)", "s.max()"),
        ("100 taken off", "mask_weak", FILL, "s - 100 * ~past"),
        ("one softmax over all heads", "softmax_across_heads", "(-1, keep", "((-3, -1), keep"),
        (
            "scores averaged over the heads",
            "scores_pooled",
            "    if causal",
            "    s = s.mean(-3, keepdims=True)\n    if causal",
        ),
        ("keys from w_q", "arguments_mixed_up", "in (w_q, w_k", "in (w_q, w_q"),
        (
            "fused, and cut head by head",
            "fused_qkv_order",
            "    s = q",
            "    fused = split_heads(x @ np.hstack([w_q, w_k, w_v]), h)\n"
            "    q, k, v = np.split(fused, 3, -1)\n    s = q",
        ),
        ("dropout on", "calls_differ", "@ w_o", "@ w_o * (np.random.rand(*x.shape) > 0.1) / 0.9"),
        (
            "three axes only",
            "fixed_axes",
            "*batch, T, d = x.shape",
            "B, T, d = x.shape; batch = [B]",
        ),
        (
            "three axes only, and unscaled",
            "fixed_axes scale_missing",
            "*batch, T, d = x.shape",
            "B, T, d = x.shape; batch = [B]",
            " / np.sqrt(d // h)",
            "",
        ),
        ("no W_O", "w_o_missing", " @ w_o", ""),
        ("residual added", "residual_added", " @ w_o", " @ w_o + x"),
        ("as Linear stores them", "weights_transposed", "x @ w)", "x @ w.T)", "@ w_o", "@ w_o.T"),
        ("W_O transposed", "weights_transposed", "@ w_o", "@ w_o.T"),
        ("one big head", "one_head", "    *batch", "    h = 1\n    *batch"),
        (
            "input split first",
            "input_split_first",
            "x @ w)",
            "x @ (w * np.kron(np.eye(h), np.ones((d // h,) * 2))))",
        ),
        (
            "batch flattened",
            "across_batch",
            "    *batch",
            "    shape = x.shape; x = x.reshape(-1, len(w_q))\n    *batch",
            "reshape(*batch, T, d)",
            "reshape(shape)",
        ),
        (
            "batch taken for tokens",
            "across_batch",
            "    *batch",
            "    x = x.swapaxes(0, -2)\n    *batch",
            "T, d) @",
            "T, d).swapaxes(0, -2) @",
        ),
        ("wrong scale, no W_O", "scale_sqrt_d w_o_missing", "d // h", "d", " @ w_o", ""),
        (
            "three mistakes",
            "scale_sqrt_d w_o_missing mask_added",
            "d // h",
            "d",
            " @ w_o",
            "",
            FILL,
            "s + past",
        ),
        (
            "one big head, scaled for h",
            "one_head",
            "    *batch",
            "    n, h = len(w_q) // h, 1\n    *batch",
            "d // h",
            "n",
        ),
        ("two heads only", "in_the_heads", "    *batch", "    h = min(h, 2)\n    *batch"),
        ("zeros", "argument_unused", "@ w_o", "* 0"),
        (
            "the reference's trace",
            "library",
            "    *batch",
            "    return mha_core.trace(x, w_q, w_k, w_v, w_o, h, causal).output\n    *batch",
        ),
    ),
]
