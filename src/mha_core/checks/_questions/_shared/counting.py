"""What the questions about sizes and counts share."""

from numpy.random import Generator

from mha_core.checks import Mistake
from mha_core.checks._questions._shared import sections

SYMBOLS = ("d", "h", "d_h")
ROUNDED = 0.01  # the tolerance of a number that is not whole

GROWS = Mistake(
    "parameters_grow_with_h",
    "The count grows with h",
    "Something of full width d is counted once for every head. But heads share the width: at "
    "d = 8, two heads are 4 wide each, and four heads are 2 wide each.",
    sections.PARAMETERS,
    "Budget",
)
NO_W_O = Mistake(
    "w_o_forgotten",
    "W_O is not counted",
    "The count stops at the queries, keys and values. At d = 8 that misses the 64 parameters "
    "that map the concatenated heads back into the model.",
    sections.PARAMETERS,
    "Budget",
)
BIASES = Mistake(
    "biases_counted", "Biases are counted", "This layer has none.", sections.PARAMETERS, "Budget"
)


def practice_heads(rng: Generator) -> tuple[int, int, int]:
    """d, h and h_kv. Neither d nor d_h is a power of 2, so no variant is the chapter's."""
    h_kv, group = int(rng.integers(2, 13)), int(rng.integers(3, 9))
    d_h = 8 * int(rng.choice([n for n in range(3, 32) if n & (n - 1)]))
    return h_kv * group * d_h, h_kv * group, h_kv
