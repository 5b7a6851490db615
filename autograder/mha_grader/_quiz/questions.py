"""One version of each question: its numbers, its wording on paper, and its worked answers.

Every right value, every known mistake and every list of options comes from the self-test's own
keys. Only the numbers and the wording are the quiz's.

Each d has three digits, so a calculator with eight digits is enough, and no personal self-test has
so small a model. No head's width is a multiple of 8, as it is in real models and in `practice`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import isqrt
from typing import Any

from mha_core._interface.checks import Dice
from mha_grader._keys import a_parameters, b_temperature, c_rank, d_stream, e_llama
from mha_grader._model.master import Role, built_in_master

_APART = 0.03  # the least relative gap between two rounded values that a marker must tell apart
_WIDTHS = [width for width in range(21, 60) if width % 8]


@dataclass(frozen=True)
class OfferedPart:
    """What is known about a part before it has numbers."""

    label: str  # its number in the self-test
    minutes: int
    height: int  # on paper in millimetres, with room to work
    is_default: bool = True


# By the name of the self-test's answer, whose first letter is its question.
OFFERS = {
    "a_counts": OfferedPart("a1", 3, 50),
    "a_derivation": OfferedPart("a2", 2, 50, is_default=False),
    "b_widths": OfferedPart("b1", 1, 25),
    "b_temperatures": OfferedPart("b2", 1, 32),
    "b_prediction": OfferedPart("b3", 2, 45, is_default=False),
    "b_conclusion": OfferedPart("b6", 2, 45),
    "c_rank": OfferedPart("c3", 3, 60),
    "c_proof": OfferedPart("c4", 5, 140, is_default=False),
    "c_explain": OfferedPart("c5", 5, 75, is_default=False),
    "d_stream": OfferedPart("d2", 1, 48),
    "d_ablation": OfferedPart("d3", 2, 78),
    "d_explain": OfferedPart("d4", 5, 75, is_default=False),
    "e_posed": OfferedPart("e1", 2, 65),
    "e_real": OfferedPart("e2", 3, 80),
    "e_cache": OfferedPart("e3", 2, 50),
}


@dataclass(frozen=True)
class AnswerBox:
    """A box that the student fills in, with all that its marker needs. Texts are Markdown."""

    label: str
    value: float | str
    reason: str
    arithmetic: str = ""  # which gives the value
    mistakes: dict[str, list[float | str]] = field(default_factory=dict)  # values, by title
    is_rounded: bool = False
    may_follow: bool = False  # whether a value that follows from an earlier slip earns the point
    points: int = 1

    @property
    def is_telling(self) -> bool:
        """Whether each listed value points to one mistake only, and none to the right answer."""
        gap = _APART if self.is_rounded else 0
        return not any(
            a == b if isinstance(a, str) or isinstance(b, str) else abs(a - b) <= gap * max(a, b)
            for some, others in combinations([[self.value], *self.mistakes.values()], 2)
            for a in some
            for b in others
        )


@dataclass(frozen=True)
class QuizPart:
    prompt: str
    boxes: Sequence[AnswerBox] = ()
    options: str = ""
    rubric: str = ""  # of a written answer, with its model answer

    @property
    def points(self) -> int:
        return sum(box.points for box in self.boxes) or 2


@dataclass(frozen=True)
class QuizQuestion:
    title: str
    stem: str
    sizes: Any
    signature: int | str  # what must differ between neighbours' papers
    parts: dict[str, QuizPart]  # by the name of the self-test's answer


def draw(letter: str, dice: Dice, taken: Collection[int | str]) -> QuizQuestion:
    """Return a version of the question whose signature is not yet taken."""
    return next(
        question
        for question in _DRAWS[letter](dice)
        if question.signature not in taken
        and all(box.is_telling for part in question.parts.values() for box in part.boxes)
    )


def _box(label: str, key: Any, reason: str, arithmetic: str = "") -> AnswerBox:
    """Return the box for one part of a self-test's key."""

    def plain(value: Any) -> float | str:
        return value if isinstance(value, str) else float(value)

    mistakes = defaultdict(list)
    for value, mistake in key.mistakes:
        if not callable(value):  # those depend on the student's other answers
            mistakes[mistake.title].append(plain(value))
    is_rounded, may_follow = key.tolerance > 1e-6, key.follows is not None
    return AnswerBox(
        label, plain(key.expected), reason, arithmetic, dict(mistakes), is_rounded, may_follow
    )


def _only(key: Any) -> Any:
    (part,) = key.parts.values()
    return part


def _rubric(answer: str) -> str:
    return built_in_master("selftest").named(Role.WRITTEN)[answer].rubric


def _parameters(dice: Dice) -> Iterator[QuizQuestion]:
    public = a_parameters.public
    while True:
        h, d_h = dice.pick(range(12, 20)), dice.pick(_WIDTHS)
        if not 500 < (d := h * d_h) < 1000 or d % 10 == 0:
            continue
        counts = public.counts(d, h).parts
        derivation: Any = a_parameters.keys(public.ParameterSizes())["a_derivation"]
        more = derivation.at(d=d, h=h, d_h=d_h).parts
        stem = (
            f"A multi-head attention layer has width $d = {d}$ and $h = {h}$ heads, which share "
            "it equally. It has no biases."
        )
        three = rf"$d_h = d/h = {d_h}$, and each of the three is $d \times d_h$"
        count = QuizPart(
            "Count the parameters in each of these.",
            [
                _box(
                    "One head's $W_Q$, $W_K$ and $W_V$",
                    counts["one_head"],
                    three,
                    f"3 × {d} × {d_h}",
                ),
                _box(
                    "Those of all the heads",
                    counts["qkv"],
                    "$h$ cancels, leaving $3d^2$",
                    f"3 × {d}²",
                ),
                _box("The whole layer", counts["total"], "$W_O$ adds $d^2$", f"4 × {d}²"),
            ],
        )
        vary = QuizPart(
            "Consider two changes to the layer, one at a time. In the first, every head's queries, "
            "keys and values get a bias, and so does the output. In the second, each head is $d$ "
            "wide, and $W_O$ maps the concatenated heads back to $d$ features.",
            [
                _box(
                    "The parameters that the first adds",
                    more["biases"],
                    "One for each column",
                    f"4 × {d}",
                ),
                _box(
                    "The layer's total after the second",
                    more["full_width"],
                    "Each head has $4d^2$",
                    f"4 × {h} × {d}²",
                ),
            ],
        )
        parts = {"a_counts": count, "a_derivation": vary}
        yield QuizQuestion("The parameter count", stem, (d, h), d, parts)


def _temperature(dice: Dice) -> Iterator[QuizQuestion]:
    while True:
        fewest, step, next_step = dice.pick(range(2, 8)), dice.pick((2, 3)), dice.pick((2, 3))
        heads = fewest, fewest * step, fewest * step * next_step
        d = heads[-1] * dice.pick(range(10, 46))
        widths = [d // h for h in heads]
        # No temperature is a whole number, so that no version is easier than another.
        if not 500 < d < 1000 or any(w % 8 == 0 or isqrt(w) ** 2 == w for w in widths):
            continue
        if set(widths) & set(heads):  # a marker could not tell a width from a copied h
            continue
        query, key = dice.shuffled((8, 9, 11, 12))[:2]
        sizes = b_temperature.public.TemperatureSizes(
            d, heads, (query, key), dice.rearranged("ABCD")
        )
        stem = "A Transformer has $d = {}$, and you try $h = {}$, ${}$ and ${}$.".format(d, *heads)
        yield QuizQuestion("Temperature and saturation", stem, sizes, d, _temperature_parts(sizes))


def _temperature_parts(sizes: Any) -> dict[str, QuizPart]:
    keys: dict[str, Any] = b_temperature.keys(sizes)
    d, heads, (query, key) = sizes.d, sizes.heads, sizes.variances
    widths, temperatures = (keys[name].parts.values() for name in ("b_widths", "b_temperatures"))
    d_h, saturated = d // heads[-1], keys["b_conclusion"].parts
    variances = keys["b_prediction"].at(d=d, h=heads[-1], d_h=d_h).parts
    return {
        "b_widths": QuizPart(
            "Give the width $d_h$ of a head in each case.",
            [
                _box(f"$h = {h}$", k, "$d/h$", f"{d} ÷ {h}")
                for h, k in zip(heads, widths, strict=True)
            ],
        ),
        "b_temperatures": QuizPart(
            r"The *temperature* is the number $\tau$ that the dot products are **divided by** in "
            r"$\operatorname{softmax}(QK^\top / \tau)$. Give the usual one in each case.",
            [
                _box(f"$h = {h}$", k, "The root of $d_h$", f"√{d // h}")
                for h, k in zip(heads, temperatures, strict=True)
            ],
        ),
        "b_prediction": QuizPart(
            f"For this part only, take $h = {heads[-1]}$. The entries of a query have variance "
            f"{query}, and those of a key have variance {key}. All are independent, with mean 0. "
            "Give the variance of one logit.",
            [
                _box(
                    "Without the scaling",
                    variances["unscaled"],
                    "A sum of $d_h$ products",
                    f"{d_h} × {query} × {key}",
                ),
                _box(
                    "With the scaling",
                    variances["scaled"],
                    "The variance is divided by $d_h$",
                    f"{query} × {key}",
                ),
            ],
        ),
        "b_conclusion": QuizPart(
            "At initialisation, the entries of queries and keys are independent, with mean 0 and "
            "variance 1. Which $h$ gives the most *saturated* softmax, with its weight most nearly "
            "all on one key? Answer with a letter.",
            [
                _box(
                    "With the scaling",
                    saturated["scaled"],
                    "The logits have variance 1 for every $h$",
                ),
                _box(
                    "Without the scaling",
                    saturated["unscaled"],
                    f"The variance is $d_h$, which is largest at $h = {heads[0]}$",
                ),
            ],
            b_temperature.public.QUESTION.statements(sizes)["b_conclusion"],
        ),
    }


def _rank(dice: Dice) -> Iterator[QuizQuestion]:
    public = c_rank.public
    stem = (
        "The *mixing matrix* of a query has one row for each head, which holds the coefficients "
        "with which that head combines the values of the $T$ tokens at the query's position."
    )
    explain = (
        "In three to five sentences: why can $h$ heads give a higher rank than one head with as "
        "many parameters, and what can the layer then do at one position that one head cannot?"
    )
    while True:
        several, few_keys, visible = dice.shuffled(range(11, 24))[:3]
        T, many = dice.pick(range(33, 60)), dice.pick(range(24, 32))
        steps = dice.rearranged(public.RankSizes.steps)
        sizes = public.RankSizes(T, several, many, few_keys, visible - 1, steps)
        keys: dict[str, Any] = c_rank.keys(sizes)
        masked = f"with the causal mask, at position {visible - 1}, counting from 0"
        cases = [
            (1, T, "with no mask", T),
            (several, T, "with no mask", T),
            (many, few_keys, "with no mask", few_keys),
            (many, T, masked, visible),
        ]
        boxes = [
            _box(
                f"$h = {h}$ and $T = {n}$, {mask}",
                key,
                f"The smaller of $h$ and the {seen} keys that it sees",
            )
            for (h, n, mask, seen), key in zip(cases, keys["c_rank"].parts.values(), strict=True)
        ]
        parts = {
            "c_rank": QuizPart(
                "Each head is 64 wide. Give the highest rank that one query's mixing matrix can "
                "have in each case.",
                dice.shuffled(boxes),
            ),
            "c_proof": _proof(keys["c_proof"], public.QUESTION.statements(sizes)["c_proof"]),
            "c_explain": QuizPart(explain, rubric=_rubric("c_explain")),
        }
        yield QuizQuestion("One combination, or several", stem, sizes, several, parts)


def _proof(key: Any, steps: str) -> QuizPart:
    prompt = (
        r"**Claim.** For $h \le T$, the layer's output at position $i$ is a sum of $h$ projected "
        "convex combinations, whose coefficients form a matrix of rank up to $h$. Some of these "
        "steps are false. List all the true ones, each after the steps that it uses. "
        r"$A^\ell$ is head $\ell$'s $T \times T$ matrix of attention weights."
    )
    order = "; ".join(
        f"{step} after {' and '.join(needs)}" for step, needs in key.needs.items() if needs
    )
    reason = (
        f"Any order with {order}. Give three points: one for all true steps, one for no "
        "false step, and one for such an order"
    )
    false: dict[str, list[float | str]] = {m.title: [step] for step, m in key.mistakes.items()}
    box = AnswerBox("The proof", " ".join(key.solution()), reason, mistakes=false, points=3)
    return QuizPart(prompt, [box], steps)


def _stream(dice: Dice) -> Iterator[QuizQuestion]:
    stem = (
        r"A block computes $y = x + \operatorname{MHA}(\operatorname{LN}_1(x))$, and then "
        r"$\text{out} = y + \operatorname{FFN}(\operatorname{LN}_2(y))$, where LN is a layer norm. "
        "A head's *write* is its share of the output of MHA, after $W_O$."
    )
    explain = (
        "In three to five sentences: given where the heads write, how can different heads do "
        "different things? Say what makes them differ, and why their results are not lost."
    )
    changes = {
        "y": ("The stream after attention, $y$", "It is a plain sum of $x$ and the writes"),
        "other_writes": ("The writes of the block's other heads", "They read only $x$"),
        "ffn": ("What the FFN adds", "It reads $y$, and is not linear"),
        "out": ("The block's output", "It holds the changes to both $y$ and the FFN"),
    }
    while True:
        sizes = d_stream.public.QUESTION.personal(dice)
        keys: dict[str, Any] = d_stream.keys(sizes)
        options = d_stream.public.QUESTION.statements(sizes)
        shared = "A position has one stream, and every head adds into all of it"
        boxes = [
            _box(label, keys["d_ablation"].parts[name], reason)
            for name, (label, reason) in changes.items()
        ]
        parts = {
            "d_stream": QuizPart(
                r"Where does the write of head $\ell$ for query position $i$ go?",
                [_box("Your letter", _only(keys["d_stream"]), shared)],
                options["d_stream"],
            ),
            "d_ablation": QuizPart(
                "The block has typical weights. One head's output is set to zero before $W_O$, and "
                "$x$ stays the same. What happens to each thing below? Answer each with a letter.",
                dice.shuffled(boxes),
                options["d_ablation"],
            ),
            "d_explain": QuizPart(explain, rubric=_rubric("d_explain")),
        }
        yield QuizQuestion("The residual stream", stem, sizes, sizes.places, parts)


def _block(dice: Dice) -> Iterator[QuizQuestion]:
    while True:
        h_kv, group, d_h = dice.pick(range(3, 8)), dice.pick(range(3, 7)), dice.pick(_WIDTHS)
        if not 660 < (d := h_kv * group * d_h) < 1000 or d % 10 == 0 or h_kv == group:
            continue
        d_ff = 10 * dice.pick(range(d * 28 // 100, d * 37 // 100))
        layers, tokens = dice.pick((11, 13, 14, 15, 17, 19)), dice.pick((150, 250, 350, 450))
        sizes = e_llama.public.LlamaSizes(d, h_kv * group, h_kv, d_ff, layers, tokens)
        stem = (
            f"A model has $d = {d}$, and $h = {sizes.h}$ query heads of width $d_h = {d_h}$. "
            "It has no biases."
        )
        yield QuizQuestion("A whole block", stem, sizes, d, _block_parts(sizes))


def _block_parts(sizes: Any) -> dict[str, QuizPart]:
    keys: dict[str, Any] = e_llama.keys(sizes)
    d, d_h, h_kv, d_ff = sizes.d, sizes.d // sizes.h, sizes.h_kv, sizes.d_ff

    def counts(answer: str, mha: tuple[str, str], ffn: tuple[str, str]) -> list[AnswerBox]:
        key = keys[answer].parts
        ratio = f"{key['ffn'].expected:,} ÷ {key['mha'].expected:,}"
        return [
            _box("Parameters in one MHA layer", key["mha"], *mha),
            _box("Parameters in one FFN", key["ffn"], *ffn),
            _box("FFN ÷ MHA", key["ratio"], "The second count over the first", ratio),
        ]

    narrow = rf"$W_Q$ and $W_O$ are $d \times d$, while $W_K$ and $W_V$ are $d \times {h_kv} d_h$"
    cached = "Keys and values, for each layer, token, key/value head and feature, at 2 bytes"
    product = f"2 × {sizes.layers} × {sizes.tokens} × {h_kv} × {d_h} × 2"
    return {
        "e_posed": QuizPart(
            "Let every head have its own keys and values. The FFN is plain: it maps $d$ features "
            r"to $d_\text{ff} = 4d$, applies a non-linearity, and maps them back.",
            counts(
                "e_posed",
                (r"Four matrices of $d \times d$", f"4 × {d}²"),
                (r"Two matrices of $d \times 4d$", f"2 × {d} × {4 * d}"),
            ),
        ),
        "e_real": QuizPart(
            f"Let the query heads share {h_kv} key/value heads. The FFN is gated, with "
            rf"$d_\text{{ff}} = {d_ff}$: it computes $(\operatorname{{SiLU}}(y W_\text{{gate}}) "
            r"\odot y W_\text{up}) W_\text{down}$, where $\odot$ multiplies entry by entry.",
            counts(
                "e_real",
                (narrow, f"2 × {d}² + 2 × {d} × {h_kv} × {d_h}"),
                (r"Three matrices of $d \times d_\text{ff}$", f"3 × {d} × {d_ff}"),
            ),
        ),
        "e_cache": QuizPart(
            f"With {h_kv} key/value heads and {sizes.layers} layers, how large is the KV cache for "
            f"one sequence of {sizes.tokens} tokens, at 2 bytes a number?",
            [_box("Bytes", _only(keys["e_cache"]), cached, product)],
        ),
    }


_DRAWS: dict[str, Callable[[Dice], Iterator[QuizQuestion]]] = {
    "a": _parameters,
    "b": _temperature,
    "c": _rank,
    "d": _stream,
    "e": _block,
}
