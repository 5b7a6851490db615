"""Right answers that use no helpers, and edits of them that several questions share."""

SOFTMAX = """
def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)
"""
ATTENTION = """
def attention(q, k, v, causal=False):
    s = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
    if causal:
        past = np.tri(s.shape[-1], dtype=bool)
        s = np.where(past, s, -np.inf)
    a = softmax(s)
    return a @ v
"""
MHA = """
def mha(x, w_q, w_k, w_v, w_o, h, causal=False):
    *batch, T, d = x.shape
    q, k, v = ((x @ w).reshape(*batch, T, h, -1).swapaxes(-2, -3) for w in (w_q, w_k, w_v))
    s = q @ k.swapaxes(-1, -2) / np.sqrt(d // h)
    if causal:
        past = np.tri(T, dtype=bool)
        s = np.where(past, s, -np.inf)
    e = np.exp(s - s.max(-1, keepdims=True))
    heads = e / e.sum(-1, keepdims=True) @ v
    return heads.swapaxes(-2, -3).reshape(*batch, T, d) @ w_o
"""
GQA = """
def gqa(x, w_q, w_k, w_v, w_o, h, h_kv, causal=False):
    q, k, v = split_heads(x @ w_q, h), split_heads(x @ w_k, h_kv), split_heads(x @ w_v, h_kv)
    owner = np.arange(h) // (h // h_kv)
    return merge_heads(attention(q, k[..., owner, :, :], v[..., owner, :, :], causal)) @ w_o
"""
TO_TORCH = """
def to_torch(w_q, w_k, w_v, w_o, h):
    m = torch.nn.MultiheadAttention(w_q.shape[0], h, bias=False, batch_first=True)
    with torch.no_grad():
        m.in_proj_weight.copy_(torch.from_numpy(np.vstack([w_q.T, w_k.T, w_v.T])))
        m.out_proj.weight.copy_(torch.from_numpy(w_o.T))
    return m
"""
DRAW = """
def b_draw(d, d_h, T, seed):
    rng = np.random.default_rng(seed)
    w_q = rng.normal(0, d**-0.5, (d, d_h))
    w_k = rng.normal(0, d**-0.5, (d, d_h))
    return rng.standard_normal((T, d)), w_q, w_k
"""
SIMULATION = """
def b_simulation(x, w_q, w_k, scaled):
    s = x @ w_q @ (x @ w_k).T / (np.sqrt(w_q.shape[1]) if scaled else 1)
    a = mha_core.softmax(s)
    return s.var(), -(a * np.log(a + 1e-12)).sum(-1).mean()
"""
COEFFICIENTS = """
def c_coefficients(x, w_q, w_k, h, i):
    q, k = mha_core.split_heads(x @ w_q, h), mha_core.split_heads(x @ w_k, h)
    return mha_core.softmax(q @ k.swapaxes(1, 2) / np.sqrt(q.shape[-1]))[:, i]
"""
WRITES = """
def d_writes(heads, w_o):
    h, _, n = heads.shape[-3:]
    return np.stack([heads[..., i, :, :] @ w_o[i * n : (i + 1) * n] for i in range(h)], -3)
"""
DERIVATION = """
a_derivation = dict(
    one_matrix="d*d_h", all_heads="3*h*d*d_h", w_o="d*d", biases="4*d", full_width="4*h*d**2"
)
"""
TENSOR_STEPS = {
    "softmax": """
        def softmax(scores, dim=-1):
            t = torch.as_tensor(scores, dtype=torch.float32)
            return (t - t.logsumexp(dim, keepdim=True)).exp()
    """,
    "split_heads": """
        def split_heads(t, n_heads):
            return torch.as_tensor(t).float().unflatten(-1, (n_heads, -1)).transpose(-2, -3)
    """,
    "merge_heads": "def merge_heads(t): return torch.cat(torch.as_tensor(t).unbind(-3), -1)",
    "attention": """
        def attention(Q, K, V, is_causal=False):
            Q, K, V = (torch.as_tensor(a).float() for a in (Q, K, V))
            s = Q @ K.mT * Q.size(-1) ** -0.5
            if is_causal:
                s = s.masked_fill(torch.ones_like(s).triu(1).bool(), float("-inf"))
            return softmax(s, dim=-1) @ V
    """,
    "mha": """
        def mha(x, w_q, w_k, w_v, w_o, h, causal=False):
            q, k, v = (split_heads(x @ w, n_heads=h) for w in (w_q, w_k, w_v))
            out = merge_heads(attention(q.contiguous(), k, v, is_causal=causal))
            return out @ torch.tensor(w_o, dtype=torch.float32, requires_grad=True)
    """,
    "gqa": """
        def gqa(x, w_q, w_k, w_v, w_o, h, h_kv, causal=False):
            k, v = (split_heads(x @ w, h_kv).repeat_interleave(h // h_kv, -3) for w in (w_k, w_v))
            out = merge_heads(attention(split_heads(x @ w_q, h), k, v, causal))
            return out @ torch.tensor(w_o).float()
    """,
}
FILL = "np.where(past, s, -np.inf)"
SPLIT = ("reshape(*batch, T, h, -1).swapaxes(-2, -3)", "reshape(*batch, h, T, -1)")
MERGE = ("heads.swapaxes(-2, -3)", "heads")
MASKS = [
    ("mask inverted", "mask_inverted", "where(past", "where(~past"),
    ("mask inverted, with -1e9", "mask_inverted", FILL, "np.where(past, -1e9, s)"),
    ("mask inverted, adding -1e9", "mask_inverted", FILL, "s - 1e9 * past"),
    ("upper triangle kept", "mask_inverted", "where(past", "where(past.T"),
    ("0/1 mask added", "mask_added", FILL, "s + past"),
    ("0/1 mask multiplied", "mask_multiplied", FILL, "s * past"),
    ("filled with -1e-9", "mask_near_zero", "-np.inf", "-1e-9"),
    ("diagonal hidden", "mask_off_by_one", ", dtype=bool", ", k=-1, dtype=bool"),
    ("flag ignored", "mask_ignored", "if causal", "if False"),
    ("always masked", "mask_always", "if causal", "if True"),
    ("filled with -3", "sees_future in_the_mask", "-np.inf", "-3"),
]
