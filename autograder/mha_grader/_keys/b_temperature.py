"""The key of self-test (b)."""

from functools import partial
from typing import Any

from numpy.random import Generator

from mha_core._interface.checks import Exercise
from mha_core._interface.questions import counting, public_half, sections
from mha_core.checks import Case, Mistake, choice, expression, parts
from mha_grader._keys._shared import unrelated_sizes

public = public_half(__name__)

SPREAD_PREDICTED = Mistake(
    "spread_predicted",
    "A standard deviation is given for a variance",
    "Variances of independent terms add. Standard deviations do not.",
    sections.TEMPERATURE,
    "Temperature",
)
VARIANCE_SCALED_ONCE = Mistake(
    "variance_scaled_once",
    "The variance is divided by the temperature",
    "Halving a random number divides its variance by 4, not by 2.",
    sections.TEMPERATURE,
    "Temperature",
)
SCALING_OVERLOOKED = Mistake(
    "saturation_scaling_overlooked",
    "The width of a head is counted without its scaling",
    "A wider head has larger dot products, but also a larger divisor. Compare the variances in "
    "the scaled rows of your simulation.",
    sections.TEMPERATURE,
    "Temperature",
)
TEMPERATURE_ALONE = Mistake(
    "saturation_by_temperature",
    "The temperature is judged without the logits that it divides",
    "A narrower head has a smaller divisor, but also smaller dot products. Compare the variances "
    "in the scaled rows of your simulation.",
    sections.TEMPERATURE,
    "Temperature",
)
WIDTH_OVERLOOKED = Mistake(
    "saturation_width_overlooked",
    "The effect of a head's width on its logits is missed",
    "A dot product sums one term for each of a head's features, and a saturated softmax has a "
    "low entropy. Compare the entropies in the unscaled rows of your simulation.",
    sections.TEMPERATURE,
    "Temperature",
)

_variance = partial(expression, symbols=counting.SYMBOLS, at=unrelated_sizes)
_PREDICTION = {
    "unscaled": _variance("d_h", mistakes={SPREAD_PREDICTED: "√d_h"}),
    "scaled": _variance(
        1, mistakes={VARIANCE_SCALED_ONCE: "√d_h"}, follows=lambda own: own["unscaled"] / own["d_h"]
    ),
}


def _draw_sizes(rng: Generator) -> list[Any]:
    return [rng.integers([250, 50, 50, 2], [300, 60, 60, 2**31]).tolist()]  # d, d_h, T, seed


def _simulation(rng: Generator) -> list[Case]:
    sizes = [(44, 30, 5), (50, 36, 12)]
    return [
        public.simulation_case(rng, *size, scaled) for scaled in (True, False) for size in sizes
    ]


def keys(sizes: Any) -> dict[str, Exercise]:
    forms, d, heads = public.QUESTION.exercises(sizes), sizes.d, sizes.heads
    widths = forms["b_widths"].with_key(parts({h: public.width(d, h) for h in heads}))
    temperatures = {h: public.temperature(d, h, ("b_widths", h)) for h in heads}
    widest, narrowest = min(heads), max(heads)
    most_saturated = partial(choice, options=[*heads, "none"])
    conclusion = {
        "scaled": most_saturated(
            "none", mistakes={SCALING_OVERLOOKED: widest, TEMPERATURE_ALONE: narrowest}
        ),
        "unscaled": most_saturated(widest, mistakes={WIDTH_OVERLOOKED: [narrowest, "none"]}),
    }
    return {
        "b_widths": widths,
        "b_temperatures": forms["b_temperatures"].with_key(
            parts(temperatures, after={"b_widths": widths})
        ),
        "b_prediction": forms["b_prediction"].with_key(parts(_PREDICTION)),
        "b_draw": public.DRAW.with_inputs(_draw_sizes),
        "b_simulation": public.SIMULATION.with_inputs(_simulation),
        "b_conclusion": forms["b_conclusion"].with_key(parts(conclusion)),
    }
