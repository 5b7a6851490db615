from tests.exercises.corpus.answer import edit, edits, right, wrong

LAYER = """
def make_layer(d, h):
    import torch
    from torch import nn

    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.q = nn.Linear(d, d, bias=False)
            self.k = nn.Linear(d, d, bias=False)
            self.v = nn.Linear(d, d, bias=False)
            self.out = nn.Linear(d, d, bias=False)

        def forward(self, x, lengths):
            B, T, _ = x.shape
            real = torch.arange(T)[None] < lengths[:, None]
            split = lambda t: t.reshape(B, T, h, d // h).permute(0, 2, 1, 3)
            q, k, v = split(self.q(x)), split(self.k(x)), split(self.v(x))
            s = q @ k.transpose(-1, -2) / (d // h) ** 0.5
            a = torch.softmax(s.masked_fill(~real[:, None, None, :], float("-inf")), -1)
            heads = a @ v
            return self.out(heads.permute(0, 2, 1, 3).reshape(B, T, d))

    return Layer()
"""
HIDE = 's.masked_fill(~real[:, None, None, :], float("-inf"))'
FUSED = "nn.functional.scaled_dot_product_attention(q, k, v, real[:, None, None])"
LOOP = """
def train_layer(layer, batches, learning_rate):
    import torch
    opt = torch.optim.Adam(layer.parameters(), lr=learning_rate)
    losses = []
    for x, lengths, targets in batches:
        opt.zero_grad()
        loss = torch.nn.functional.mse_loss(layer(x, lengths)[:, 0, :16], targets)
        loss.backward()
        opt.step()
        losses.append(loss.item())
    return losses
"""
NEW_OPTIMISER = "opt = torch.optim.Adam(layer.parameters(), lr=learning_rate); opt.zero_grad()"

ANSWERS = [
    right("a module with masked_fill", make_layer=LAYER, train_layer=LOOP),
    right(
        "a module on the fused kernel, and a loop that keeps tensors",
        make_layer=edit(LAYER, "a @ v", FUSED),
        train_layer=edit(
            LOOP, "loss.item()", "loss", "return losses", "return torch.stack(losses)"
        ),
    ),
    right(
        "a float64 module that zeroes the padding's rows, and a loop that clears last",
        make_layer=edit(
            LAYER,
            *(HIDE, "s - 1e9 * ~real[:, None, None, :]"),
            *("B, T, d))", "B, T, d)) * real[..., None]"),
            *("Layer()", "Layer().double()"),
        ),
        train_layer=edit(
            LOOP, "        opt.zero_grad()\n", "", "step()", "step(); layer.zero_grad()"
        ),
    ),
    right(
        "a module that cuts each sequence's keys off",
        make_layer=edit(
            LAYER,
            "a @ v",
            "torch.stack([s[b, ..., :n].softmax(-1) @ v[b, :, :n] for b, n in enumerate(lengths)])",
        ),
    ),
    right(
        "a module with BERT's mask of -10,000",
        make_layer=edit(LAYER, HIDE, "s - 1e4 * ~real[:, None, None]"),
    ),
    right(
        "a loop that rounds its losses",
        train_layer=edit(LOOP, "loss.item()", "round(loss.item(), 4)"),
    ),
    right(
        "a loop in float32",
        train_layer=edit(
            LOOP, "layer(x,", "layer(x.float(),", "], targets)", "], targets.float())"
        ),
    ),
    *edits(
        "make_layer",
        LAYER,
        ("no mask", "padding_read", HIDE, "s"),
        ("rows masked", "padding_read", "[:, None, None, :]", "[:, None, :, None]"),
        ("inverted", "padding_inverted", "~real", "real"),
        ("one too many", "padding_off_by_one", "< lengths", "<= lengths"),
        ("logits times the mask", "padding_zeroed", HIDE, "s * real[:, None, None]"),
        ("masked late", "padding_zeroed", HIDE, "s", "a @ v", "a * real[:, None, None] @ v"),
        ("first length", "padding_shared", "lengths[:, None]", "lengths[0]"),
        ("biases", "module_parameters", ", bias=False", ""),
        ("detached weights", "gradient_cut", "a @ v", "a.detach() @ v"),
        (
            "rows and columns masked",
            "gradient_nan",
            *("~real[:, None, None, :]", "~(real[:, None, None] & real[:, None, :, None])"),
        ),
        ("a mask of -30", "padding_leaks", HIDE, "s - 30 * ~real[:, None, None]"),
        ("a mask of -1000", "padding_leaks", HIDE, "s - 1000 * ~real[:, None, None]"),
        ("as wide as the longest", "padding_longest", "arange(T)", "arange(lengths.max())"),
        (
            "NaN at the padding",
            "padding_not_finite",
            *("B, T, d))", "B, T, d)).masked_fill(~real[..., None], torch.nan)"),
        ),
        ("the padding is zeroed in place", "input_changed", "split = ", "x[~real] = 0; split = "),
        ("scaled by d", "scale_sqrt_d", "(d // h) ** 0.5", "d**0.5"),
        ("merged by reshape", "merge_no_transpose", "heads.permute(0, 2, 1, 3)", "heads"),
        ("mask without axes", "padding_axes", "real[:, None, None, :]", "real"),
    ),
    wrong(
        "make_layer: by the library",
        "library",
        make_layer=edit(
            LAYER,
            "heads = a @ v",
            "from mha_core.torch_layer import MultiHeadAttention\n"
            "            return MultiHeadAttention(d, h)(x, mask=real[:, None])",
        ),
    ),
    *edits(
        "train_layer",
        LOOP,
        ("never cleared", "loop_not_cleared", "opt.zero_grad()", "pass"),
        ("cleared too late", "loop_no_update", "opt.step()", "opt.zero_grad(); opt.step()"),
        ("optimiser in the loop", "loop_new_optimiser", "opt.zero_grad()", NEW_OPTIMISER),
        ("default rate", "loop_default_rate", ", lr=learning_rate", ""),
        ("AdamW", "loop_settings", "Adam", "AdamW"),
        ("another epsilon", "loop_settings", "lr=", "eps=1e-7, lr="),
        ("another beta", "loop_settings", "lr=", "betas=(0.9, 0.99), lr="),
        ("AMSGrad", "loop_settings", "lr=", "amsgrad=True, lr="),
        (
            "clipped gradients",
            "",
            *("opt.step()", "torch.nn.utils.clip_grad_norm_(layer.parameters(), 1); opt.step()"),
        ),
        (
            "the batches are used up",
            "input_changed",
            "return losses",
            "batches.clear(); return losses",
        ),
        ("SGD", "loop_sgd", "Adam", "SGD"),
        ("summed", "loop_summed", "], targets)", '], targets, reduction="sum")'),
        (
            "loss after the step",
            "loop_late_loss",
            *("loss.item()", "((layer(x, lengths)[:, 0, :16] - targets) ** 2).mean().item()"),
        ),
        ("last token", "loop_last_token", "[:, 0,", "[:, -1,"),
        ("last loss only", "wrong_shape", "return losses", "return losses[-1]"),
    ),
    *edits(
        "make_layer",
        LAYER,
        ("a (batch, 1, T) mask", "padding_axes", "real[:, None, None, :]", "real[:, None]"),
        ("divided by d_h", "scale_no_root", "(d // h) ** 0.5", "(d // h)"),
        ("divided by 7", "scale_other", "(d // h) ** 0.5", "7"),
    ),
]
