"""The key of self-test (d)."""

from functools import partial
from typing import Any

from numpy.random import Generator

from mha_core._interface.checks import Exercise
from mha_core._interface.questions import public_half, sections
from mha_core.checks import Case, Mistake, choice, parts

public = public_half(__name__)

OWN_STREAMS = Mistake(
    "stream_per_head",
    "Each head is given a stream of its own",
    "In y = x + MHA(LN₁(x)), y has d features at each position, whatever h is. There is no room "
    "for h streams.",
    sections.STREAM,
    "ResidualStream",
)
OWN_SLICES = Mistake(
    "stream_slices",
    "Each head is given its own features of the stream",
    "Heads have separate slices of the concatenation, but that comes before W_O. Look at which "
    "features of one head's write are not zero in your `d_writes`.",
    sections.STREAM,
    "ResidualStream",
)
SOURCE_STREAM = Mistake(
    "stream_of_the_key",
    "The write is sent to the token that was read",
    "A head's row i is the result of query i. Attention reads from other positions, and leaves "
    "them as they were.",
    sections.STREAM,
    "ResidualStream",
)
HEADS_INTERACT = Mistake(
    "heads_interact",
    "The heads of one layer are taken to affect each other",
    "They run side by side on the same input, and nothing is normalised across them. Only what "
    "comes later can read what a head wrote.",
    sections.ABLATION,
    "ResidualStream",
)
FFN_OVERLOOKED = Mistake(
    "ffn_overlooked",
    "The FFN's input is overlooked",
    "The FFN reads the stream after the heads have written to it, and it is not linear.",
    sections.STREAM,
    "ResidualStream",
)

_STREAM = choice(
    "C", options="ABCD", mistakes={OWN_STREAMS: "A", OWN_SLICES: "B", SOURCE_STREAM: "D"}
)
_change = partial(choice, options="ABC")
_ABLATION = {
    "y": _change("B"),
    "other_writes": _change("A", mistakes={HEADS_INTERACT: ["B", "C"]}),
    "ffn": _change("C", mistakes={FFN_OVERLOOKED: "A"}),
    "out": _change("C", mistakes={FFN_OVERLOOKED: "B"}),
}


def _writes(rng: Generator) -> list[Case]:
    return [public.writes_case(rng, *s) for s in [(4, 5, 3), (2, 3, 6, 4), (3, 2, 4, 1, 5)]]


def keys(sizes: Any) -> dict[str, Exercise]:
    return {
        "d_writes": public.WRITES.with_inputs(_writes),
        "d_stream": public.STREAM.with_key(_STREAM),
        "d_ablation": public.ABLATION.with_key(parts(_ABLATION)),
    }
