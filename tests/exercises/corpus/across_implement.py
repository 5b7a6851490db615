"""Answers that span several questions."""

from tests.exercises.corpus.answer import edit, right, wrong
from tests.exercises.corpus.plain import (
    ATTENTION,
    GQA,
    MHA,
    SOFTMAX,
    TENSOR_STEPS,
    TO_TORCH,
)

ANSWERS = [
    right("no helpers", softmax=SOFTMAX, attention=ATTENTION, mha=MHA, gqa=GQA, to_torch=TO_TORCH),
    right("float32 tensors throughout, with other parameter names", **TENSOR_STEPS),
    right(
        "keyword-only causal",
        attention=edit(ATTENTION, "v, causal", "v, *, causal"),
        mha=MHA,
        gqa=edit(GQA, ", causal))", ", causal=causal))"),
    ),
    *(
        wrong(
            f"tensors: {name} wrong",
            mistake,
            **{name: ""} | TENSOR_STEPS | {name: edit(TENSOR_STEPS[name], old, new)},
        )
        for name, mistake, old, new in [
            ("softmax", "softmax_axis", "logsumexp(dim", "logsumexp(0"),
            ("split_heads", "split_no_transpose", ".transpose(-2, -3)", ""),
            ("attention", "mask_near_zero", 'float("-inf")', "1e-9"),
        ]
    ),
]
