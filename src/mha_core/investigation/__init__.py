"""What the assignment `investigate` gives its students: a task, a small model, and GPT-2."""

from mha_core.investigation._gpt2 import gpt2_layer, gpt2_writes
from mha_core.investigation._lookups import padded_lookups
from mha_core.investigation._small_model import mystery_model, run_model, stream_blocks

__all__ = [
    "gpt2_layer",
    "gpt2_writes",
    "mystery_model",
    "padded_lookups",
    "run_model",
    "stream_blocks",
]
