from tests.exercises.corpus.answer import edit, edits, right
from tests.exercises.corpus.plain import (
    TO_TORCH,
)

ANSWERS = [
    right("module with zero biases", to_torch=edit(TO_TORCH, "bias=False, ", "")),
    right(
        "module with dropout, in eval mode",
        to_torch=edit(TO_TORCH, "bias=False", "dropout=0.1", "return m", "return m.eval()"),
    ),
    right(
        "module with other weights that compute the same",
        to_torch=edit(TO_TORCH, "[w_q.T, w_k.T", "[2 * w_q.T, w_k.T / 2"),
    ),
    *edits(
        "to_torch",
        TO_TORCH,
        ("not transposed", "weights_transposed", ".T", ""),
        ("batch second", "across_batch", ", batch_first=True", ""),
        ("keys first", "torch_order", "w_q.T, w_k.T", "w_k.T, w_q.T"),
        ("scaled twice", "torch_scaled_twice", "[w_q.T", "[w_q.T / (len(w_q) / h) ** 0.5"),
        (
            "a bias left in",
            "torch_bias",
            "bias=False, ",
            "",
            "    return",
            "        m.out_proj.bias += 1\n    return",
        ),
        ("W_O not loaded", "torch_w_o_missing", "m.out_proj.weight.copy_", ""),
        ("two heads always", "torch_setting", "[0], h,", "[0], 2 - len(w_q) % 2,"),
        ("state returned", "torch_no_module", "return m", "return m.state_dict()"),
        ("dropout on", "torch_setting", "bias=False", "dropout=0.1"),
        (
            "a copy loaded",
            "torch_not_loaded",
            "in_proj_weight.copy_",
            "in_proj_weight.clone().copy_",
        ),
        (
            "float64 weights and float32 biases",
            "torch_module_raises",
            *("bias=False, ", ""),
            *("m.in_proj_weight.copy_", "m.in_proj_weight.data = "),
            *("m.out_proj.weight.copy_", "m.out_proj.weight.data = "),
        ),
        (
            "W_O alone in float64",
            "torch_module_raises",
            *("m.out_proj.weight.copy_", "m.out_proj.weight.data = "),
        ),
        (
            "a hook that doubles the output",
            "",
            "return m",
            "m.register_forward_hook(lambda m, x, y: (2 * y[0], y[1]))\n    return m",
        ),
    ),
]
