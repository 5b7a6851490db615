"""The mistakes that a module can make, and how each is made in a design."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations, product
from math import sqrt
from typing import Any

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions.cases import RareSlip, Slip
from mha_core.checks._engine.result import Mistake
from mha_core.checks._modules.designs import Design, Rotary, Wiring
from mha_core.checks._questions import gqa, trainable
from mha_core.checks._questions._shared import mistakes as known
from mha_core.checks._questions._shared import sections, slips
from mha_core.checks._questions._shared.inputs import SINGLE
from mha_core.checks._questions._shared.steps import Masking, Steps, along, hide, masking

DROPOUT_IN_EVAL = Mistake(
    "dropout_in_eval",
    "Dropout stays on in `eval()`",
    "`eval()` reaches only an `nn.Dropout` that is an attribute of the module. `F.dropout` needs "
    "`training=self.training`, and `scaled_dot_product_attention` needs a `dropout_p` of 0 when "
    "the module is not training.",
    sections.TORCH,
)
DROPOUT_ON_SCORES = Mistake(
    "dropout_on_scores",
    "Dropout comes before the softmax",
    "In training, it sets scores to 0. That does not drop their keys, since exp(0) = 1. Apply it "
    "to the weights, after the softmax.",
    sections.TORCH,
)
RESULT_DROPPED = Mistake(
    "result_dropped",
    "A result is computed and then not used",
    "Look for a later line with another name typed in the place of that result.",
    sections.SCORES,
)
MASKS_JOINED = Mistake(
    "masks_joined",
    "A key is hidden only if both masks hide it",
    "The causal mask and the given one must each be enough to hide a key. Join them with `&` if "
    "True means visible, and with `|` if True means hidden.",
    sections.MASKS,
)
UNREGISTERED = Mistake(
    "parameters_unregistered",
    "Some weights are not among the module's parameters",
    "An optimiser will not train them, and `state_dict()` will not save them. Keep layers in an "
    "`nn.ModuleList`, not in a plain list, and wrap a finished tensor in `nn.Parameter`.",
    sections.AUTOGRAD,
)
PROJECTION_REUSED = Mistake(
    "projection_reused",
    "One projection does the work of two",
    "Queries, keys, values and the output each have a matrix of their own. Look for a line that "
    "was copied and not changed.",
    sections.SCORES,
)
HEADS_ALIKE = Mistake(
    "heads_alike",
    "Every head has the same weights",
    "The heads are then one head, repeated. `[Head()] * h` lists one object h times.",
    sections.LOOP,
)
HEADS_SUMMED = Mistake(
    "heads_summed",
    "The heads are summed or averaged, not concatenated",
    "Each head's result has its own place in the concatenation, and so its own rows of W_O.",
    sections.PROJECT,
)
HEAD_COUNT = Mistake(
    "head_count",
    "The number of heads is not h",
    "Either the `h` that you gave is not the module's, or a reshape has its sizes in the wrong "
    "order.",
    sections.SPLITTING,
)
FIXED_LENGTH = Mistake(
    "fixed_length",
    "It takes one number of tokens only",
    "A stored mask or table must be cut to the length of the input.",
    sections.MASKS,
)
KEYS_RESHAPED = Mistake(
    "keys_reshaped",
    "K is reshaped where it should be transposed",
    "A reshape gives Kᵀ's shape but leaves the numbers in their order, so a column is no longer "
    "one token's key.",
    sections.SPLITTING,
)
SPLIT_UNLIKE = Mistake(
    "split_unlike",
    "Queries, keys and values are not split alike",
    "One is reshaped to (d_h, h) and another to (h, d_h), so a head takes other columns of each.",
    sections.SPLITTING,
)
WEIGHTS_AVERAGED = Mistake(
    "weights_averaged",
    "The heads' attention weights are averaged",
    "Each head mixes its values with its own weights. Average them only to look at them.",
    sections.MIXING,
)
SOFTMAX_TWICE = Mistake(
    "softmax_twice",
    "The softmax is applied twice",
    "The second one sees numbers between 0 and 1, so its weights are nearly equal.",
    sections.SOFTMAX,
)
WEIGHTS_UNUSED = Mistake(
    "weights_unused",
    "The queries and keys have no effect",
    "The output stays the same when both are set to zero. Look for an `einsum` whose letters do "
    "not tie the weights to the values, or for a softmax over an axis of length 1.",
    sections.MIXING,
)
ACTIVATED = Mistake(
    "projections_activated",
    "An activation follows the projections",
    "Queries, keys and values are linear in the tokens. The softmax is the only step that is not.",
    sections.SCORES,
)
ROTARY_SIGN = Mistake(
    "rotary_sign",
    "The rotation lacks its minus sign",
    "A pair (a, b) must become (a cos − b sin, a sin + b cos). Otherwise its length changes.",
    sections.ROTARY,
)
ROTARY_ONE_SIDE = Mistake(
    "rotary_one_side",
    "Only the queries or only the keys are rotated",
    "A score depends on the distance between two tokens only if both are rotated.",
    sections.ROTARY,
)
ROTARY_VALUES = Mistake(
    "rotary_values",
    "The values are rotated too",
    "Rotary positions belong to the queries and keys, where they cancel to a distance. In the "
    "values nothing cancels them.",
    sections.ROTARY,
)
ROTARY_AXIS = Mistake(
    "rotary_axis",
    "The rotation runs along the wrong axis",
    "Rotate after the split into heads, and by the token's position, so that every head is turned "
    "by the same angles.",
    sections.ROTARY,
)
ROTARY_PAIRS = Mistake(
    "rotary_pairs",
    "The two features of a pair are turned by different angles",
    "Features are paired either as neighbours or across the two halves of a head. Your table of "
    "angles follows one of these layouts, and your rotation the other.",
    sections.ROTARY,
)

# The checks' own mistakes, in words that fit a module whose arguments we did not choose.
MASK_IGNORED = replace(
    known.MASK_IGNORED,
    title="The causal mask changes nothing",
    explanation="Every token reads the tokens after it. The masked scores may not be used: "
    "`masked_fill` returns a new tensor, and only `masked_fill_` changes its own.",
)
FILLED_UPWARD = replace(
    known.MASK_INVERTED,
    title="The mask's fill has the wrong sign",
    explanation="The hidden keys get a huge positive score, so they take all of the weight.",
)
NO_GRADIENT = replace(
    trainable.NO_GRADIENT,
    title="A parameter gets no gradient",
    explanation="So it cannot learn. `.detach()`, `.data`, `torch.no_grad()`, `torch.tensor(...)` "
    "and a trip through NumPy all cut the path back to a parameter.",
    section=sections.AUTOGRAD,
)
UNUSED_PARAMETER = replace(
    NO_GRADIENT, explanation="So it never learns. Use it where it belongs, or remove it."
)
AFTER_W_O = replace(
    known.AFTER_W_O, explanation="The layer ends with that product, with no activation or norm."
)
MASK_MISNAMED = replace(
    known.MASK_INVERTED,
    title="The mask may be inverted",
    explanation="Given the mask that its name suggests, the module reads only the keys that should "
    "be hidden. Check which one you give it.",
)
PADDING_LEAKS = replace(
    trainable.PADDING_LEAKS,
    explanation="A modest number does not hide a key when logits are in the hundreds, and nor does "
    "anything that is done after the softmax. Set the hidden logits to −inf.",
)
MERGE_ORDER = replace(
    known.MERGE_RESHAPE,
    title="Heads merged with the axes in the wrong order",
    explanation="The axes must be (B, T, h, d_h) before the last two are joined. A `permute` is "
    "not always undone by the same `permute`.",
)
PADDING_READ = replace(
    trainable.PADDING_READ,
    explanation="A mask must hide keys, which are the columns of the scores, and the masked scores "
    "must be the ones that go into the softmax.",
)
IN_THE_MASK = replace(
    known.IN_THE_MASK,
    title="It goes wrong when it is given a mask",
    explanation="Print the weights for three tokens. A hidden key must get 0, and each row must "
    "sum to 1.",
)


def miswirings(width: int, concat: int, h: int) -> Iterator[Wiring]:
    """Yield the ways in which columns may serve twice."""
    count, spare = divmod(width, concat)
    if not spare and count <= 3 and not concat % h:
        for turns in {1, h}:
            parts = np.arange(width).reshape(turns, count, -1).swapaxes(0, 1).reshape(count, -1)
            for roles in product(range(count), repeat=3):
                if len(set(roles)) < 3:
                    yield Wiring(tuple(parts[list(roles)]), h, h, (PROJECTION_REUSED,))
    if width * h == 3 * concat and h > 1:
        for order in permutations(np.split(np.arange(width), 3)):
            yield Wiring(tuple(np.tile(part, h) for part in order), h, h, (HEADS_ALIKE,))


def _normalised(mistake: Mistake, by: Callable[[Array, Any], Array]) -> Slip:
    return RareSlip(mistake, normalise=by)


def _emptying(mistake: Mistake, seen: Callable[[Masking], Array]) -> list[Slip]:
    """Return the ways in which a wrong mask can leave a row with no key, and yet no NaN."""
    return [
        Slip(mistake, mask=masking(lambda m: np.where(seen(m), m.scores, -1e9))),
        RareSlip(mistake, mask=masking(lambda m: m.scores - 1e4 * ~seen(m))),
        RareSlip(mistake, mask=lambda m: np.nan_to_num(m.softmax(hide(m, seen(m))))),
    ]


def _across_heads(turn: Rotary, x: Array) -> Array:
    return turn(x.swapaxes(-2, -3)).swapaxes(-2, -3)


def _before_the_split(turn: Rotary, x: Array) -> Array:
    return Steps().split(turn(Steps().merge(x)), x.shape[-3])


def _rotating(mistake: Mistake, way: Callable[[Rotary, Array], Array]) -> Slip:
    return Slip(mistake, rotate=lambda turn, q, k, v: (way(turn, q), way(turn, k), v))


def _merged(axes: Sequence[int], x: Array) -> Array:
    return x.transpose(axes).reshape(len(x), x.shape[2], -1)


_SOFTMAX = along(-1)
_SHARED = [*slips.LAYER[SINGLE], gqa.TILING]
# A module that has one of these learns just as well, but cannot load the reference's weights.
HABITS = [slip for slip in _SHARED if {known.INTERLEAVED, gqa.KV_TILED} & set(slip.mistakes)]
# These steps are the module's own choice, or are settled when its projections are found.
_SETTLED = {"stored", "unpack", "project", "write", "residual"}
# These are found by other experiments, or cannot be told from a right design by its outputs.
_UNSEEN = {known.QK_SWAPPED, known.MASK_ALWAYS, known.MASK_IGNORED, known.MASK_BY_VALUE}
_SLIPS = [
    *(slip for slip in _SHARED if not _SETTLED & set(slip.steps)),
    *(
        RareSlip(mistake, splits=[split if n else None for n in some])
        for mistake, split in {
            known.SPLIT_RESHAPE: slips.split_by_reshape,
            SPLIT_UNLIKE: slips.split_interleaved,
        }.items()
        for some in product((False, True), repeat=3)
        if 0 < sum(some) < 3
    ),
    RareSlip(KEYS_RESHAPED, compare=lambda q, k: q @ k.reshape(k.swapaxes(-1, -2).shape)),
    *(
        RareSlip(MERGE_ORDER, merge=partial(_merged, axes))
        for axes in [(1, 0, 2, 3), (0, 1, 3, 2), (0, 3, 1, 2), (0, 3, 2, 1)]
    ),
    RareSlip(WEIGHTS_AVERAGED, mix=lambda a, v: a.mean(axis=-3, keepdims=True) @ v),
    RareSlip(known.SCALE_OTHER_AXIS, temperature=lambda n: sqrt(n.d_v)),
    RareSlip(ACTIVATED, split=lambda x, h: Steps().split(np.maximum(x, 0), h)),
    RareSlip(HEADS_ALIKE, split=lambda x, h: Steps().split(x, h)[:, [0] * h]),
    _normalised(known.SOFTMAX_AXIS, along((0, 1))),
    _normalised(SOFTMAX_TWICE, lambda x, shift: _SOFTMAX(_SOFTMAX(x, shift), shift)),
    _normalised(known.NOT_WEIGHTS, lambda x, shift: 1 / (1 + np.exp(-x))),
    _normalised(known.NOT_WEIGHTS, lambda x, shift: np.maximum(x, 0)),
    _normalised(known.NOT_WEIGHTS, lambda x, shift: x / x.sum(axis=-1, keepdims=True)),
    _normalised(known.NOT_WEIGHTS, lambda x, shift: np.exp(x)),
    _normalised(known.NOT_WEIGHTS, lambda x, shift: np.exp(x - shift(x, -1))),
    _normalised(known.NOT_WEIGHTS, lambda x, shift: np.log(_SOFTMAX(x, shift))),
    RareSlip(known.NO_SOFTMAX, temperature=lambda n: 1, normalise=lambda x, shift: x),
    *(RareSlip(AFTER_W_O, finish=f) for f in (np.tanh, lambda output: np.maximum(output, 0))),
]
_CAUSAL_SLIPS = [
    *slips.MASKING,
    *_emptying(known.MASK_INVERTED, lambda m: ~m.past()),
    *_emptying(known.MASK_DIAGONAL, lambda m: m.past(-1)),
    RareSlip(FILLED_UPWARD, mask=masking(lambda m: np.where(m.past(), m.scores, 1e9))),
    RareSlip(FILLED_UPWARD, mask=masking(lambda m: np.where(m.past(), m.scores, np.inf))),
    RareSlip(known.MASK_ADDED, mask=masking(lambda m: m.scores - ~m.past())),
]
_ROTARY_SLIPS = [
    Slip(ROTARY_ONE_SIDE, rotate=lambda turn, q, k, v: (turn(q), k, v)),
    Slip(ROTARY_ONE_SIDE, rotate=lambda turn, q, k, v: (q, turn(k), v)),
    Slip(ROTARY_VALUES, rotate=lambda turn, *parts: map(turn, parts)),
    _rotating(ROTARY_PAIRS, lambda turn, x: turn(x, mismatched=True)),
    _rotating(ROTARY_SIGN, lambda turn, x: turn(x, sign=1)),
    _rotating(ROTARY_AXIS, _across_heads),
    _rotating(ROTARY_AXIS, _before_the_split),
]
# The checks clip at 500, where float32 has long overflowed.
LARGE_SLIPS = [s for s in slips.SHIFTING + slips.WEAK_MASKING if known.CLIPPED not in s.mistakes]


def slips_of(design: Design, d: int) -> list[Slip]:
    """Return the slips that a module of this design can make."""
    pool = [*_SLIPS, *_CAUSAL_SLIPS * design.causal, *_ROTARY_SLIPS * bool(design.rotary)]
    if d != design.wiring.h * design.d_h:
        pool.append(Slip(known.SCALE_D, temperature=lambda n: sqrt(d)))
    pool.append(
        RareSlip(known.SCALE_LATE, temperature=lambda n: 1, mix=lambda a, v: a @ v / sqrt(d))
    )
    if (h := design.wiring.h) > design.wiring.h_kv:

        def tiled(x: Array, h_kv: int) -> Array:
            return gqa.TILING.steps["share"](Steps().split(x, h_kv), h)

        ways = ([None, tiled, None], [None, None, tiled])
        pool += [RareSlip(gqa.KV_MISMATCHED, splits=splits) for splits in ways]
    return [slip for slip in pool if not _UNSEEN & set(slip.mistakes)]


def mask_slips(seen: Array, h: int) -> Iterator[tuple[Mistake, dict[str, Any]]]:
    """Yield the ways to misuse a mask of shape (B, 1, T, T), as keywords for a design."""
    plain = Steps().mask

    def scored(change: Callable[[Masking], Array]) -> dict[str, Any]:
        return {"mask": lambda m: plain(m._replace(scores=change(m)))}

    late = "The hidden keys have taken their share of the weight by then, so a row sums to under 1."
    zero = (
        "A score of 0 is not a weight of 0, since exp(0) = 1. The hidden keys are still read. Look "
        "for a product with the mask, or for -1e-9 in place of -1e9."
    )
    yield replace(known.MASK_LATE, explanation=late), {"mask": lambda m: plain(m) * seen}
    yield (
        replace(trainable.PADDING_ZEROED, title="Hidden scores are set to 0", explanation=zero),
        scored(lambda m: np.where(seen | np.isinf(m.scores), m.scores, 0)),
    )
    yield known.MASK_FILLED_LATE, {"mask": lambda m: np.where(seen, plain(m), -1e9)}
    yield FILLED_UPWARD, scored(lambda m: np.where(seen, m.scores, 1e9))
    yield MASKS_JOINED, {"mask": lambda m: m.softmax(hide(m, seen | m.past()))}
    slight = "A difference of 1 in a score changes its weight by a factor of e, and no more."
    yield replace(known.MASK_ADDED, explanation=slight), scored(lambda m: m.scores + seen)
    mixed = replace(
        trainable.PADDING_SHARED,
        title="A sequence gets another sequence's mask",
        explanation="Follow the mask's batch axis. Where batch and heads share an axis, `repeat` "
        "and `repeat_interleave` give different orders.",
    )
    yield mixed, {"seen": seen[:1]}
    yield mixed, {"seen": np.tile(seen, (h, 1, 1, 1)).reshape(len(seen), h, *seen.shape[2:])}
