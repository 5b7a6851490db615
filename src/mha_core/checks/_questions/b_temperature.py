"""Self-test (b): head widths, temperatures and saturation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import isqrt, log, nan, sqrt
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from mha_core import InputError, head_width
from mha_core._validation import Array
from mha_core.checks._questions._shared import counting, inputs, sections, slips
from mha_core.checks._questions._shared.counting import formula
from mha_core.checks._questions._shared.options import listed
from mha_core.checks._questions._shared.steps import Steps
from mha_core.checks._questions.attention import ATTENTION
from mha_core.checks.authoring import (
    SLIP_CREDIT,
    Call,
    Case,
    Dice,
    Exercise,
    Fault,
    Mistake,
    Question,
    Rule,
    Slip,
    Values,
    arrays,
    block,
    choice,
    function,
    libraries,
    number,
    parts,
)

NO_ROOT = Mistake(
    "temperature_no_root",
    "d_h is given for the temperature",
    "A sum of 4 independent terms has 4 times their variance, but only twice their spread, and "
    "it is the spread that the divisor cancels.",
    sections.TEMPERATURE,
    "Temperature",
)
RECIPROCAL = Mistake(
    "temperature_reciprocal",
    "The other convention for temperature",
    "You gave the number that the logits are multiplied by. Here the temperature is the number "
    "that they are divided by, so a higher one gives a flatter softmax.",
    sections.TEMPERATURE,
    "Temperature",
)
MODEL_WIDTH = Mistake(
    "temperature_from_d",
    "The model's width is used for the head's",
    "A head's dot product runs over that head's features only, so the answer depends on h.",
    sections.TEMPERATURE,
    "Temperature",
)
VARIANCE_AS_SPREAD = Mistake(
    "variance_as_spread",
    "The variance is used as the standard deviation",
    "N(0, 1/d) names the variance, but NumPy and torch ask for the standard deviation. Asking "
    "for 1/4 gives a variance of 1/16.",
    sections.TEMPERATURE,
)
SEED_UNUSED = Mistake(
    "seed_unused",
    "The random numbers do not follow from `seed`",
    "The same seed must give the same three arrays, and another seed must give others. Pass it to "
    "the generator that you draw from, as in `np.random.default_rng(seed)`.",
)
SPREAD = Mistake(
    "spread_for_variance",
    "The standard deviation is returned for the variance",
    "Logits of ±2 have a standard deviation of 2 and a variance of 4.",
    sections.TEMPERATURE,
    "Temperature",
)
ENTROPY = Mistake(
    "entropy_units",
    "The entropy is on another scale",
    "It is in bits, has the wrong sign, or is summed or averaged over the wrong things. Uniform "
    "weights over 4 keys have an entropy of ln 4 = 1.39 nats, however many queries there are.",
    sections.TEMPERATURE,
    "Temperature",
)
FLAG_IGNORED = Mistake(
    "scaled_ignored",
    "`scaled=False` changes nothing",
    "The logits are divided by the temperature either way, so there is nothing to compare.",
    sections.TEMPERATURE,
    "Temperature",
)
VARIANCE_LATE = Mistake(
    "variance_before_scaling",
    "The variance is measured before the scaling",
    "It should describe the logits that go into the softmax.",
    sections.TEMPERATURE,
    "Temperature",
)

SCALED, UNSCALED = "with the scaling", "without the scaling"
_ALIKE = [
    f"{some} {alike}".strip()
    for some in ("", "all", "all three", "they are", "they are all", "all are", "the three are")
    for alike in ("same", "the same", "about the same", "equal", "about equal", "similar")
] + ["neither", "none of them", "no difference"]
DRAWN = "sizes and seeds"


@dataclass(frozen=True)
class TemperatureSizes:
    d: int = 4096
    heads: tuple[int, ...] = (8, 32, 128)
    variances: tuple[int, int] = (1, 1)  # of an entry of a query, and of a key, in b3
    # In a personal test, the order of b6's options: A to C stand for the heads, and D for none.
    options: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.heads, tuple) or len(self.heads) != 3:
            raise InputError(
                f"heads must be three numbers, as (8, 32, 128), but is {self.heads!r}."
            )
        widths = sorted(head_width(self.d, h) for h in self.heads)
        # Or "the most saturated" and "about the same" would have no one right answer.
        if widths[0] < 8 or any(2 * narrow > wide for narrow, wide in pairwise(widths)):
            raise InputError(
                f"These sizes give heads of width {widths}. Choose them so that each is 8 or "
                "more, and at least twice as wide as the next."
            )


def _wording(sizes: TemperatureSizes) -> dict[str, list[str]]:
    one, two, three = sizes.heads
    return {
        "b_widths": [
            f"$d = {sizes.d}$, and you try $h = {one}$, ${two}$ and ${three}$",
            f"{{{one}: ..., {two}: ..., {three}: ...}}",
        ],
        "b_conclusion": [f"`{one}`, `{two}` or `{three}`"],
    }


def head_names(sizes: TemperatureSizes) -> dict[Any, int]:
    """Return each h under the key that it has in an answer's dict."""
    names = ("h1", "h2", "h3") if sizes.options else sizes.heads
    return dict(zip(names, sizes.heads, strict=True))


def _personal(dice: Dice) -> TemperatureSizes:
    while True:
        fewest, narrowest = dice.pick((3, 5, 6, 7, 9, 10, 12)), dice.pick(range(10, 61))
        step, next_step = dice.pick((2, 3, 4)), dice.pick((2, 3, 4))
        heads = fewest, fewest * step, fewest * step * next_step
        d = heads[-1] * narrowest
        # No temperature is a whole number, so that no variant is easier than another. And no d_h
        # lies near √d, since two known mistakes would then give one number.
        no_square = all(isqrt(d // h) ** 2 != d // h for h in heads)
        if 1000 < d < 6000 and no_square and all(abs(d / h / sqrt(d) - 1) > 0.05 for h in heads):
            query, key = dice.shuffled(range(2, 8))[:2]
            return TemperatureSizes(d, dice.shuffled(heads), (query, key), dice.rearranged("ABCD"))


def _statements(s: TemperatureSizes) -> dict[str, str]:
    heads = ", ".join(f"`{name}` is $h = {h}$" for name, h in head_names(s).items())
    options = {letter: f"$h = {h}$" for letter, h in zip("ABC", s.heads, strict=True)}
    return {
        **dict.fromkeys(("b_widths", "b_temperatures"), f"Your model has $d = {s.d}$. {heads}."),
        "b_prediction": (
            f"For your prediction, $W_Q$ is drawn from $\\mathcal N(0, {s.variances[0]}/d)$ and "
            f"$W_K$ from $\\mathcal N(0, {s.variances[1]}/d)$ instead."
        ),
        "b_conclusion": listed(s.options, options | {"D": "None: the three are about the same."}),
    }


def width(d: int, h: int) -> Values:
    return number(head_width(d, h), mistakes={MODEL_WIDTH: d})


def temperature(d: int, h: int, width_part: Any) -> Values:
    """Return the key of a temperature. It may follow from the student's own d_h in `width_part`."""
    d_h = head_width(d, h)
    return number(
        sqrt(d_h),
        tolerance=counting.ROUNDED,
        mistakes={NO_ROOT: d_h, RECIPROCAL: 1 / sqrt(d_h), MODEL_WIDTH: sqrt(d)},
        follows=lambda own: sqrt(own[width_part]) if own[width_part] > 1 else nan,
    )


def _practice(rng: Generator) -> tuple[str, Values]:
    d, h, _ = counting.practice_heads(rng)
    text = (
        f"A layer has d = {d} and h = {h}. Give `d_h`, and to within 1% the `temperature`, which "
        "is the number that the logits are divided by."
    )
    key = {"d_h": width(d, h), "temperature": temperature(d, h, "d_h")}
    return text, parts(key, section=sections.TEMPERATURE)


def draw_cases(*more: tuple[int, int, int, int]) -> list[Case]:
    """Return the visible cases of the random draw, and one for each further (d, d_h, T, seed).

    The last case tests the seed, so it counts only if the distributions are right.
    """
    sizes = [(200, 64, 100, 0), (200, 64, 100, 1), (320, 40, 64, 12), *more]
    return [*(Case(DRAWN, args) for args in sizes), Case(DRAWN, sizes[0], after=(DRAWN,))]


def _examine_draw(call: Call, case: Case) -> None:
    """Test the three arrays' distributions, or in the last case their seed.

    Each array holds over 12,000 numbers, so every limit is 9 standard errors away or more.
    """
    d, d_h, T, seed = case.args

    def draw(seed: int) -> list[Array]:
        return arrays(call(d, d_h, T, seed), x=(T, d), w_q=(d, d_h), w_k=(d, d_h))

    if case.after:
        for first, again, other in zip(draw(seed), draw(seed), draw(seed + 1), strict=True):
            if not np.array_equal(first, again) or np.array_equal(first, other):
                detail = "The distributions are right, but the seed does not decide the numbers."
                raise Fault(detail, SEED_UNUSED, credit=SLIP_CREDIT)
        return
    drawn = dict(zip(("x", "w_q", "w_k"), draw(seed), strict=True))
    faults, mistakes = [], set()
    for (part, numbers), variance in zip(drawn.items(), (1, 1 / d, 1 / d), strict=True):
        if fault := _distribution_fault(numbers, variance):
            faults.append(f"{part} {fault}")
            if not _distribution_fault(numbers, variance**2):
                mistakes.add(VARIANCE_AS_SPREAD)
    if faults := faults or _shared_numbers(drawn):
        raise Fault(f"With d = {d}, d_h = {d_h} and T = {T}:\n\n{block(faults)}", *mistakes)


def _distribution_fault(array: Array, variance: float) -> str:
    standard = array / sqrt(variance)
    if not (abs(standard.mean()) < 0.1 and abs(standard.var() - 1) < 0.125):
        found = f"mean {array.mean():.2g} and variance {array.var():.2g}"
        return f"has {found}; expected 0 and {variance:.2g}"
    # With independent entries, the largest singular value is close to √rows + √columns.
    if np.linalg.norm(standard, 2) > 1.15 * standard.std() * np.sqrt(array.shape).sum():
        return "has entries that are not independent, as when rows are repeated"
    kurtosis = np.mean((standard**2) ** 2) / standard.var() ** 2  # NumPy is slow at `**4`
    return "" if abs(kurtosis - 3) < 0.7 else "is not Gaussian"


def _shared_numbers(drawn: dict[str, Array]) -> list[str]:
    count = min(array.size for array in drawn.values())
    correlation = np.corrcoef([array.ravel()[:count] for array in drawn.values()])
    names = list(drawn)
    return [
        f"{names[a]} and {names[b]} are not independent: they are made of the same random numbers"
        for a, b in ((0, 1), (0, 2), (1, 2))
        if abs(correlation[a, b]) > 0.1
    ]


def simulation_case(rng: Generator, T: int, d: int, d_h: int, scaled: bool) -> Case:
    # With this many logits, dividing by n − 1 as torch.var does is within the tolerance.
    args = (inputs.normal(rng, T, d), *inputs.weights(rng, d, d_h, d_h), scaled)
    return Case(SCALED if scaled else UNSCALED, args, tolerance=1e-3)


def _simulation_examples() -> Sequence[Case]:
    rng = default_rng(6)
    sizes = [(40, 24, 6), (48, 32, 16)]
    return [simulation_case(rng, *size, scaled) for scaled in (True, False) for size in sizes]


def _saturation(
    x: Array,
    w_q: Array,
    w_k: Array,
    scaled: bool,
    *,
    always_scaled: bool = False,
    spread: Callable[[Array], Any] = np.var,
    before_scaling: bool = False,
    unit: Callable[[int], float] = lambda T: 1,
    **steps: Any,
) -> Array:
    """Return the variance of the logits, and the mean entropy of a row of weights."""
    layer, q, k = Steps(**steps), x @ w_q, x @ w_k
    logits = layer.logits(q, k, len(w_q)) if scaled or always_scaled else q @ k.T
    weights = layer.softmax(logits)
    entropy = -float(np.vdot(weights, np.log(weights))) / len(x) / unit(len(x))
    return np.array([spread(q @ k.T if before_scaling else logits), entropy])


DRAW = function(Rule(_examine_draw), ..., examples=draw_cases, forbid=["random_weights"])
SIMULATION = function(
    _saturation,
    ...,
    examples=_simulation_examples,
    after=(),
    allow=ATTENTION.allowed_after,
    slips={
        SCALED: [
            *slips.SCALING,
            *slips.wrong_axes(-2, None),
            Slip(SPREAD, spread=np.std),
            Slip(VARIANCE_LATE, before_scaling=True),
            Slip(ENTROPY, unit=lambda T: log(2)),
            Slip(ENTROPY, unit=lambda T: -1),
            Slip(ENTROPY, unit=lambda T: 1 / T),
            Slip(ENTROPY, unit=lambda T: T),
        ],
        UNSCALED: [Slip(FLAG_IGNORED, always_scaled=True)],
    },
    slip_credit=0.5,
    returns=("variance", "entropy"),
)


def most_saturated(sizes: TemperatureSizes, expected: Any, mistakes: Any = None) -> Values:
    options = "ABCD" if sizes.options else [*sizes.heads, "none"]
    return choice(
        expected, options=options, aliases=dict.fromkeys(_ALIKE, "none"), mistakes=mistakes
    )


def _exercises(sizes: TemperatureSizes) -> dict[str, Exercise]:
    for_each_h, both = dict.fromkeys(head_names(sizes), number(...)), ("scaled", "unscaled")
    by = "" if sizes.options else "h"
    widths = parts(for_each_h, by=by, section=sections.LOOP)
    here = partial(parts, section=sections.TEMPERATURE)
    return {
        "b_widths": replace(widths, allowed=libraries.BY_HAND - libraries.calls(["head_width"])),
        "b_temperatures": here(for_each_h, by=by),
        "b_prediction": here(dict.fromkeys(both[::-1], formula(...))),
        "b_draw": DRAW,
        "b_simulation": SIMULATION,
        "b_conclusion": here(dict.fromkeys(both, most_saturated(sizes, ...))),
    }


QUESTION = Question(
    name="b",
    sizes=TemperatureSizes(),
    settable=("d", "heads"),
    personal=_personal,
    statements=_statements,
    exercises=_exercises,
    wording=_wording,
    practice=_practice,
)
