"""The key of self-test (c)."""

from dataclasses import replace
from typing import Any

from numpy.random import Generator

from mha_core._interface.checks import Exercise
from mha_core._interface.questions import public_half, sections
from mha_core.checks import Case, Mistake, number, ordering, parts

public = public_half(__name__)

RANK_PAST_KEYS = Mistake(
    "rank_ignores_keys",
    "The rank is taken to be h whatever the keys",
    "A matrix has no more independent rows than it has columns that are not zero. Three heads "
    "that each spread their weight over two keys cannot be independent.",
    sections.MIXING_MATRIX,
    "ConvexHull",
)
RANK_OF_ALL_QUERIES = Mistake(
    "rank_of_all_queries",
    "The rank of another matrix is given",
    "A head's whole T × T matrix of weights can have rank T. The mixing matrix belongs to one "
    "query, and has one row for each head.",
    sections.MIXING_MATRIX,
    "ConvexHull",
)
VECTOR_RANK = Mistake(
    "proof_vector_rank",
    "A single vector is given rank h",
    "The output at one position is one row of d numbers, and one row has rank 1 at most. Ask "
    "which matrix has h rows.",
    sections.MIXING_MATRIX,
    "ConvexHull",
)
COLUMNS_SUM = Mistake(
    "proof_columns_sum",
    "The columns of the weights are said to sum to 1",
    "If three queries all attend to key 0, its column sums to 3.",
    sections.SOFTMAX,
)
DISJOINT_INPUTS = Mistake(
    "proof_disjoint_inputs",
    "Heads are said to read separate features of X",
    "A head's W_Q, W_K and W_V have d rows each, so it reads every feature of a token.",
    sections.PACKED,
    "HeadSplitter",
)
SAME_HULL = Mistake(
    "proof_same_hull",
    "Several heads are said to stay in one head's hull",
    "Take the values (0, 0) and (1, 1), whose hull is a line. If one head copies the first "
    "feature of one, and another the second feature of the other, they give (0, 1).",
    sections.HULL,
    "ConvexHull",
)
GAP = Mistake(
    "proof_gap",
    "The proof has a gap",
    "A true step that the argument needs is left out. For each step that draws a conclusion, "
    "find the steps that it draws it from.",
    sections.HULL,
    "ConvexHull",
)
TOO_EARLY = Mistake(
    "proof_order",
    "A step comes before one that it needs",
    "Each step may use only what is above it.",
    sections.HULL,
    "ConvexHull",
)

_RANKS = {
    "one_head": number(1, mistakes={RANK_OF_ALL_QUERIES: 10}),
    "four_heads": number(4, mistakes={RANK_OF_ALL_QUERIES: 10}),
    "few_keys": number(6, mistakes={RANK_PAST_KEYS: 8}),
    "causal": number(3, mistakes={RANK_PAST_KEYS: 8}),
}
_PROOF = ordering(
    {"F": "", "J": "", "D": "", "H": "", "B": "FJ", "K": "BD", "A": "KH"},
    options=public.PROOF.letters,
    mistakes={VECTOR_RANK: "C", COLUMNS_SUM: "E", DISJOINT_INPUTS: "G", SAME_HULL: "I"},
)


def _coefficients(rng: Generator) -> list[Case]:
    return [public.coefficients_case(rng, *s) for s in [(7, 20, 4, 5), (6, 15, 3, 0), (5, 7, 1, 3)]]


def _construction_sizes(rng: Generator) -> list[tuple[int, int, int]]:
    return [(10, 5, 7), (3, 3, 3), (4 * int(rng.integers(3, 6)), 4, int(rng.integers(7, 12)))]


def keys(sizes: Any) -> dict[str, Exercise]:
    return {
        "c_coefficients": public.COEFFICIENTS.with_inputs(_coefficients),
        "c_construction": public.CONSTRUCTION.with_inputs(_construction_sizes),
        "c_rank": public.RANK.with_key(parts(_RANKS)),
        "c_proof": replace(_PROOF, gap=GAP, too_early=TOO_EARLY),
    }
