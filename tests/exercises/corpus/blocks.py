from tests.exercises.corpus.answer import edit, edits, right, wrong

ONLINE = """
def attend_block(q, k, v, state):
    if state is None:
        zeros = np.zeros((len(q), 1))
        state = {"m": np.full_like(zeros, -np.inf), "l": zeros, "o": zeros * v[0]}
    s = q @ k.T / np.sqrt(q.shape[1])
    m = np.maximum(state["m"], s.max(1)[:, None])
    c, p = np.exp(state["m"] - m), np.exp(s - m)
    state["l"] = c * state["l"] + p.sum(1)[:, None]
    state["o"] = c * state["o"] + p @ v
    state["m"] = m
    return state["o"] / state["l"], state
"""
PEAK = """
def peak_bytes(function):
    tracemalloc.start()
    function()
    current, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
"""
IN_TORCH = """
def attend_block(q, k, v, state):
    import torch
    Q, K, V = (torch.tensor(z).float() for z in (q, k, v))
    if state is None:
        top, total = torch.full((len(Q),), -torch.inf), torch.zeros(len(Q))
        acc = torch.zeros(len(Q), V.shape[1])
    else:
        top, total, acc = (torch.tensor(z) for z in state)
    s = Q @ K.T / Q.shape[1] ** 0.5
    higher = torch.maximum(top, s.max(dim=-1).values)
    decay, p = torch.exp(top - higher), torch.exp(s - higher[:, None])
    total, acc = decay * total + p.sum(-1), decay[:, None] * acc + p @ V
    return (acc / total[:, None]).numpy(), (higher.numpy(), total.numpy(), acc.numpy())
"""
LOOKED_UP = """
SEEN = {}
def attend_block(q, k, v, state):
    ks, vs = ([], []) if state is None else SEEN[state[0]]
    label = len(SEEN)
    SEEN[label] = ks + [k], vs + [v]
    K, V = map(np.concatenate, SEEN[label])
    out = mha_core.softmax(q @ K.T / np.sqrt(q.shape[-1])) @ V
    return out, (label,)
"""

ANSWERS = [
    right("blocks with a running maximum", attend_block=ONLINE, peak_bytes=PEAK),
    right(
        "blocks merged by their log-sum-exp",
        attend_block="""
        def attend_block(q, k, v, state):
            s = q @ k.T / q.shape[1] ** 0.5
            out, total = mha_core.softmax(s) @ v, np.logaddexp.reduce(s, 1, keepdims=True)
            if state:
                both = np.logaddexp(total, state[1])
                out, total = np.exp(total - both) * out + np.exp(state[1] - both) * state[0], both
            return out, [out, total]
        """,
        peak_bytes=edit(
            PEAK,
            *("    function()", "    before = tracemalloc.get_traced_memory()[0]\n    function()"),
            *("return peak", "return float(peak - before)"),
        ),
    ),
    right(
        "blocks one key at a time, in one array",
        attend_block="""
        def attend_block(q, k, v, state):
            if state is None:
                state = np.zeros((len(q), 2 + v.shape[1]))
                state[:, 0] = -1e30
            for row, query in zip(state, q):
                for key, value in zip(k, v):
                    s = query @ key / len(key) ** 0.5
                    if s > row[0]:
                        row[1:] *= np.exp(row[0] - s)
                        row[0] = s
                    row[1:] += np.exp(s - row[0]) * np.append(1, value)
            return state[:, 2:] / state[:, 1:2], state
        """,
        peak_bytes=edit(
            PEAK, "    function()", "    tracemalloc.reset_peak()\n    kept = function()"
        ),
    ),
    right(
        "blocks with a float32 state",
        attend_block=IN_TORCH,
    ),
    right(
        "blocks with tensors in a named tuple",
        attend_block=edit(
            IN_TORCH,
            *(
                "def attend",
                "import collections\nS = collections.namedtuple('S', 'm l o')\ndef attend",
            ),
            *("(torch.tensor(z) for z in state)", "state.m, state.l, state.o"),
            *("(higher.numpy(), total.numpy(), acc.numpy())", "S(higher, total, acc)"),
        ),
    ),
    right(
        "blocks in a dict whose keys are numbers",
        attend_block=edit(ONLINE, '"m"', "0", '"l"', "1", '"o"', "2"),
    ),
    *edits(
        "attend_block",
        LOOKED_UP,
        ("the state is a place in a global list", "blocks_outside_state"),
        ("such a place, beside the output", "blocks_outside_state", "(label,)", "(label, out)"),
        (
            "a global list by the number of the block",
            "blocks_outside_state",
            *("label = len(SEEN)", "label = len(ks)"),
            *("(label,)", "(label, out)"),
        ),
        (
            "the state is a checksum",
            "blocks_outside_state",
            *("label = len(SEEN)", "label = sum(a.sum() for a in [*ks, *vs, k, v])"),
            *("(label,)", "(label, 0 * out)"),
        ),
    ),
    *edits(
        "attend_block",
        ONLINE,
        ("the maximum starts at -1000", "blocks_out_of_range", "-np.inf", "-1000.0"),
        (
            "q scaled in place",
            "input_changed",
            *("s = q @ k.T / np.sqrt(q.shape[1])", "q /= np.sqrt(q.shape[1]); s = q @ k.T"),
        ),
        (
            "the last block is kept",
            "blocks_state_grows",
            'state["m"] = m',
            "state.update(m=m, k=k)",
        ),
    ),
    *edits(
        "attend_block",
        ONLINE,
        ("state ignored", "blocks_forgotten", "if state is None", "if True"),
        ("nothing rescaled", "blocks_not_rescaled", "c * ", ""),
        ("only the sum rescaled", "blocks_not_rescaled", 'c * state["o"]', 'state["o"]'),
        ("not divided", "blocks_not_divided", ' / state["l"]', ""),
        ("no shift", "blocks_out_of_range", "c * ", "", "s - m", "s"),
        ("maximum starts at 0", "blocks_out_of_range", "-np.inf", "0.0"),
        ("the block's own maximum", "blocks_out_of_range", 'np.maximum(state["m"], ', "("),
        ("unscaled", "scale_missing", " / np.sqrt(q.shape[1])", ""),
        (
            "totals in a global",
            "blocks_outside_state",
            *("    if state is None:", "    global kept\n    if state is None:"),
            *("        state = {", "        kept = {"),
            *('state["', 'kept["'),
            *('"], state', '"], 0'),
        ),
    ),
    wrong(
        "attend_block: outputs averaged",
        "blocks_averaged",
        attend_block="""
        def attend_block(q, k, v, state):
            total, count = state or (0, 0)
            total = total + mha_core.softmax(q @ k.T / q.shape[1] ** 0.5) @ v
            return total / (count + 1), (total, count + 1)
        """,
    ),
    wrong(
        "attend_block: keeps every key",
        "blocks_state_grows",
        attend_block="""
        def attend_block(q, k, v, state):
            if state:
                k, v = np.vstack([state[0], k]), np.vstack([state[1], v])
            return mha_core.softmax(q @ k.T / q.shape[1] ** 0.5) @ v, (k, v)
        """,
    ),
    wrong(
        "attend_block: keeps every key in an array of fixed size",
        "blocks_state_grows",
        attend_block="""
        def attend_block(q, k, v, state):
            n, ks, vs = state or (0, np.zeros((50, k.shape[1])), np.zeros((50, v.shape[1])))
            ks[n : n + len(k)], vs[n : n + len(k)], n = k, v, n + len(k)
            return mha_core.softmax(q @ ks[:n].T / q.shape[1] ** 0.5) @ vs[:n], (n, ks, vs)
        """,
    ),
    *edits(
        "peak_bytes",
        PEAK,
        ("current", "peak_current", "return peak", "return current"),
        ("not called", "peak_nothing", "    function()", "    function"),
        (
            "read after stopping",
            "peak_nothing",
            "    function()",
            "    function(); tracemalloc.stop()",
        ),
        ("MiB", "peak_units", "return peak", "return peak / 2**20"),
        ("whole MiB", "peak_units", "return peak", "return peak // 2**20"),
        (
            "a warm-up",
            "peak_called_again",
            "tracemalloc.start()",
            "function(); tracemalloc.start()",
        ),
        ("left on", "peak_left_on", "tracemalloc.stop()", "pass"),
        ("both figures", "wrong_shape", "return peak", "return current, peak"),
    ),
    *edits(
        "attend_block",
        ONLINE,
        ("divided by d_h", "scale_no_root", "np.sqrt(q.shape[1])", "q.shape[1]"),
        ("divided by 7", "scale_other", "np.sqrt(q.shape[1])", "7"),
        ("the block's sum left out", "not_finite", " + p.sum(1)[:, None]", ""),
        ("a flipped sign", "not_finite", 'state["m"] - m', 'm - state["m"]'),
        (
            "a flipped sign after the first block",
            "",
            'state["m"] - m',
            'np.where(state["l"], m - state["m"], 0)',
        ),
    ),
]
