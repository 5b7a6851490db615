from tests.exercises.corpus.answer import edits, right, wrong

ANSWERS = [
    right(
        "heads by split and concatenate",
        split_heads="split_heads = lambda x, h: np.stack(np.split(x, h, -1), -3)",
        merge_heads="def merge_heads(x): return np.concatenate(np.moveaxis(x, -3, 0), -1)",
    ),
    *edits(
        "split_heads",
        "def split_heads(x, h): return x.reshape(*x.shape[:-1], h, -1).swapaxes(-2, -3)",
        (
            "reshape only",
            "split_no_transpose",
            "[:-1], h, -1).swapaxes(-2, -3)",
            "[:-2], h, x.shape[-2], -1)",
        ),
        ("head axis left behind", "split_no_transpose", ".swapaxes(-2, -3)", ""),
        ("interleaved", "heads_interleaved", "h, -1)", "-1, h).swapaxes(-1, -2)"),
        ("one sequence only", "fixed_axes", "swapaxes(-2, -3)", "transpose(1, 0, 2)"),
        ("one batch axis only", "fixed_axes", "swapaxes(-2, -3)", "transpose(0, 2, 1, 3)"),
        ("squeezed", "wrong_shape in_length_one", "-3)", "-3).squeeze()"),
    ),
    wrong(
        "split_heads: stacked in front",
        "heads_before_batch",
        split_heads="def split_heads(x, h): return np.stack(np.split(x, h, -1))",
    ),
    wrong(
        "merge_heads: reshape only",
        "merge_no_transpose",
        merge_heads="def merge_heads(x): return x.reshape(*x.shape[:-3], x.shape[-2], -1)",
    ),
    wrong(
        "merge_heads: heads reversed",
        "rearranged",
        merge_heads="def merge_heads(x): return np.concatenate(np.moveaxis(x, -3, 0)[::-1], -1)",
    ),
]
