from tests.exercises.corpus.answer import edit, edits, right, wrong

DECODE = """
def decode_step(x, keys, values, n, w_q, w_k, w_v, w_o, h):
    T, d = x.shape
    keys[:, n : n + T] = mha_core.split_heads(x @ w_k, h)
    values[:, n : n + T] = mha_core.split_heads(x @ w_v, h)
    k, v = keys[:, : n + T], values[:, : n + T]
    s = mha_core.split_heads(x @ w_q, h) @ k.transpose(0, 2, 1) / np.sqrt(d // h)
    seen = np.tri(T, s.shape[-1], n, dtype=bool)
    heads = mha_core.softmax(np.where(seen, s, -np.inf)) @ v
    return mha_core.merge_heads(heads) @ w_o, keys, values
"""
USED = "keys[:, : n + T], values[:, : n + T]"

ANSWERS = [
    right("decoding over the slots in use", decode_step=DECODE),
    right(
        "decoding on copies, with a mask over every slot",
        decode_step=edit(
            DECODE, USED, "keys, values", "x.shape", "x.shape; keys, values = +keys, +values"
        ),
    ),
    right(
        "decoding one token and one head at a time",
        decode_step="""
        def decode_step(x, keys, values, n, w_q, w_k, w_v, w_o, h):
            rows = []
            for at, token in enumerate(x, n):
                q, keys[:, at], values[:, at] = (token @ [w_q, w_k, w_v]).reshape(3, h, -1)
                row = []
                for head in range(h):
                    e = np.exp(keys[head, : at + 1] @ q[head] / len(q[head]) ** 0.5)
                    row.extend(e @ values[head, : at + 1] / e.sum())
                rows.append(np.array(row) @ w_o)
            return rows, keys, values
        """,
    ),
    right(
        "decoding with a mask of -10,000 over every slot",
        decode_step=edit(
            DECODE, USED, "keys, values", "np.where(seen, s, -np.inf)", "s - 1e4 * ~seen"
        ),
    ),
    *edits(
        "decode_step",
        DECODE,
        ("square mask", "cache_mask_from_zero", ", n, dtype", ", dtype"),
        ("no mask", "cache_no_mask", "np.where(seen, s, -np.inf)", "s"),
        ("every slot", "cache_stale", USED, "keys, values", "np.where(seen, s, -np.inf)", "s"),
        ("not itself", "cache_not_itself", ", n, dtype", ", n - 1, dtype"),
        (
            "new tokens only",
            "cache_unread",
            "[:, : n + T]",
            "[:, n : n + T]",
            ", n, dtype",
            ", dtype",
        ),
        (
            "old cache returned",
            "cache_not_stored",
            *("x.shape", "x.shape; old = +keys, +values"),
            *("w_o, keys, values", "w_o, *old"),
        ),
        ("trimmed cache returned", "cache_resized", "w_o, keys, values", "w_o, k, v"),
        ("added in", "cache_added", "n + T] = ", "n + T] += "),
        ("a mask of -30", "cache_leaks", "np.where(seen, s, -np.inf)", "s - 30 * ~seen"),
        (
            "only the leftovers are weakly masked",
            "cache_leaks",
            *(USED, "keys, values"),
            *("s, -np.inf)", "s, np.where(np.arange(s.shape[-1]) < n + T, -np.inf, s - 1000))"),
        ),
        ("x is overwritten", "input_changed", "    return", "    x[:] = 0\n    return"),
        ("no W_O", "w_o_missing", " @ w_o", ""),
        ("unscaled", "scale_missing", " / np.sqrt(d // h)", ""),
    ),
    wrong(
        "decode_step: by the library",
        "library",
        decode_step="""
        def decode_step(x, keys, values, n, w_q, w_k, w_v, w_o, h):
            cache = mha_core.KVCache(w_q, w_k, w_v, w_o, h)
            cache.k, cache.v = keys[:, :n], values[:, :n]
            out = cache.step(x)
            keys[:, : n + len(x)], values[:, : n + len(x)] = cache.k, cache.v
            return out, keys, values
        """,
    ),
    *edits(
        "decode_step",
        DECODE,
        ("divided by d_h", "scale_no_root", "np.sqrt(d // h)", "(d // h)"),
        ("divided by 7", "scale_other", "np.sqrt(d // h)", "7"),
        ("a mean of the heads", "constant_factor", "@ w_o,", "@ w_o / 2,"),
    ),
]
