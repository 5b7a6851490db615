"""The counts of one step of a layer, and the search for the most heads."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from numpy.random import Generator, default_rng

from mha_core._interface.questions import sections
from mha_core.checks.authoring import Case, Exercise, Mistake, Slip, function, libraries

PLAIN = "an empty cache, and h_kv = h"
SHARED = "shared key/value heads"
CACHED = "tokens in the cache"
LONG = "many new tokens, so that the weights take most"
SHORT = "few new tokens, so that the cache takes most"
_ROUNDING = 1e-12  # A float's last digit passes, and a count that is off by one does not.

MULTIPLY_ADDS = Mistake(
    "flops_halved",
    "A multiply and an add are counted as one",
    "They are two FLOPs, so a product of an m × n and an n × p matrix takes 2mnp.",
    sections.FLOPS,
)
PRODUCT_MISSING = Mistake(
    "flops_product_missing",
    "One of the six products is left out",
    "There are four projections, then the logits, and then the mixing of the values.",
    sections.FLOPS,
)
HEAD_WIDTH = Mistake(
    "flops_head_width",
    "The heads are miscounted",
    "There are h query heads, shared keys or not, and each one's products run over its own d_h "
    "features.",
    sections.FLOPS,
    "Budget",
)
NOT_SHARED = Mistake(
    "budget_not_shared",
    "Keys and values are counted for all h heads",
    "There are only h_kv key heads and h_kv value heads, each d_h wide.",
    sections.SHARING,
    "Budget",
)
NEW_ONLY = Mistake(
    "budget_new_only",
    "The cached tokens are left out",
    "They are not projected again, but they stay in the cache, and every new query is compared "
    "with their keys.",
    sections.CACHE,
)
CACHED_ONLY = Mistake(
    "budget_cached_only",
    "The new tokens are left out of the cache",
    "The step adds their keys and values to those that were there.",
    sections.CACHE,
)
REDONE = Mistake(
    "budget_redone",
    "Work is counted again for the cached tokens",
    "Only the T new tokens are projected, and only they have queries. The cache saves the rest.",
    sections.CACHE,
)
NUMBERS = Mistake(
    "budget_numbers",
    "Numbers are counted, or bytes of another size",
    "Every number here takes 2 bytes.",
    sections.MEMORY,
)
KEYS_ONLY = Mistake(
    "budget_keys_only",
    "The cache is half its size",
    "Each token leaves a key and a value, and each of their numbers takes 2 bytes.",
    sections.CACHE,
)
MAPS = Mistake(
    "budget_maps",
    "The attention weights are not counted for every query head",
    "Each of the h query heads has weights of its own, even where heads share their keys.",
    sections.MEMORY,
    "Budget",
)
NOT_A_DIVISOR = Mistake(
    "most_not_a_divisor",
    "The h that is returned cannot be built",
    "h must divide d, and h_kv must divide h.",
    sections.SHARING,
)
SKIPPED = Mistake(
    "most_doubling",
    "Some numbers of heads are never tried",
    "With d = 768 and h_kv = 2, h can be 6 or 12 as well as a power of two, and as large as 768.",
)
STRICT = Mistake(
    "most_strict", "An exact fit is refused", "A step that takes exactly `memory` bytes fits."
)
STOPS_EARLY = Mistake(
    "most_stops_early",
    "The search stops at the first h that does not fit",
    "With h_kv fixed, more heads are narrower, and so the cache shrinks. A larger h can fit where "
    "a smaller one does not.",
    sections.SHARING,
    "Budget",
)
ONE_PART = Mistake(
    "most_one_part",
    "Part of the step's memory is left out",
    "The attention weights and the cache must fit together.",
    sections.MEMORY,
)
FEWEST = Mistake(
    "most_fewest", "The smallest h that fits is returned", "The question asks for the largest."
)


def _counter(slipped: dict[str, Any], **sizes: int) -> Callable[[str, int], Any]:
    """Return `count(name, right)`, which gives the right count unless a slip replaces it."""
    return lambda name, right: slipped[name](**sizes) if name in slipped else right


def step_flops(d: int, h: int, h_kv: int, T: int, n: int, **slipped: Any) -> float:
    count = _counter(slipped, d=d, h=h, h_kv=h_kv, T=T, n=n)
    wide = count("projected", T) * count("square", 2) * d
    narrow = count("kv_projected", count("projected", T)) * 2 * count("kv_heads", h_kv) * (d // h)
    pairs = count("queries", T) * count("keys", n + T)
    attending = count("products", 2) * pairs * count("width", d)
    return count("each", 2) * ((wide + narrow) * d + attending)


def step_bytes(d: int, h: int, h_kv: int, T: int, n: int, **slipped: Any) -> tuple[int, int]:
    count = _counter(slipped, d=d, h=h, h_kv=h_kv, T=T, n=n)
    weights = count("maps", h) * count("queries", T) * count("keys", n + T)
    cache = count("kinds", 2) * count("kept", n + T) * count("kv_heads", h_kv) * (d // h)
    return count("each", 2) * weights, count("each", 2) * cache


def _buildable(d: int, h_kv: int) -> list[int]:
    return [h for h in range(h_kv, d + 1, h_kv) if d % h == 0]


def _doublings_that_divide(d: int, h_kv: int) -> list[int]:
    return [h for h in _buildable(d, h_kv) if (h // h_kv).bit_count() == 1]


def most_heads(
    d: int,
    h_kv: int,
    T: int,
    n: int,
    memory: int,
    tried: Callable[[int, int], Iterable[int]] = _buildable,
    total: Callable[[tuple[int, int]], int] = sum,
    choose: Callable[..., int] = max,
    stops: bool = False,
) -> int:
    fitting = []
    for h in tried(d, h_kv):
        if total(step_bytes(d, h, h_kv, T, n)) <= memory:
            fitting.append(h)
        elif stops:
            break
    return choose(fitting, default=0)


def _step(rng: Generator, group: str, h: int, h_kv: int, T: int = 0) -> Case:
    """Return a step with these heads. An odd T is never equal to d_h, which could hide a slip."""
    d_h, new, n = (int(rng.integers(*span)) for span in ((3, 9), (10, 30), (100, 900)))
    # Every count stays below 2³¹, where NumPy's integers wrap round in a browser.
    sizes = 8 * d_h * h, h, h_kv, T or 2 * new + 1, n * (group == CACHED)
    return Case(group, sizes, tolerance=_ROUNDING)


def _visible_steps() -> list[Case]:
    step = partial(_step, default_rng(12))
    return [
        *(step(PLAIN, h, h) for h in (3, 8)),
        *(step(SHARED, h, h_kv) for h, h_kv in ((12, 4), (10, 2), (7, 1))),
        *(step(CACHED, h, h_kv) for h, h_kv in ((6, 6), (20, 4))),
        step(CACHED, 16, 8, T=1),
    ]


def _secret_steps(rng: Generator) -> list[Case]:
    """Return steps in which h / h_kv is a power of two, so that no secret makes a float inexact."""

    def step(group: str, ratio: int, among: Sequence[int] = (3, 5), T: int = 0) -> Case:
        h_kv = int(rng.choice(among))
        return _step(rng, group, ratio * h_kv, h_kv, T)

    return [
        *(step(PLAIN, 1, among) for among in ((5, 7, 9), (4, 6))),
        *(step(SHARED, 4), step(SHARED, 2, (3, 5, 7)), step(SHARED, 8, (1,))),
        *(step(CACHED, 1, (3, 5, 7)), step(CACHED, 4), step(CACHED, 2, (3, 5, 7), T=1)),
    ]


def _search(group: str, d: int, h_kv: int, T: int, n: int, h: int, spare: int) -> Case:
    """Return a search whose memory is what `h` heads take, and `spare` bytes more."""
    return Case(group, (d, h_kv, T, n, sum(step_bytes(d, h, h_kv, T, n)) + spare), tolerance=0)


def _visible_searches() -> list[Case]:
    return [
        _search(LONG, 768, 2, 64, 590, h=24, spare=1),
        _search(LONG, 768, 2, 64, 300, h=32, spare=-1),
        _search(LONG, 960, 4, 50, 875, h=40, spare=-1),
        _search(LONG, 512, 4, 40, 857, h=32, spare=0),
        _search(LONG, 768, 8, 90, 0, h=12, spare=1),
        _search(LONG, 512, 8, 90, 150, h=8, spare=1),
        _search(SHORT, 768, 4, 2, 251, h=768, spare=1),
        _search(SHORT, 768, 4, 2, 261, h=96, spare=1),
        _search(SHORT, 1024, 8, 3, 243, h=256, spare=-1),
        _search(SHORT, 512, 2, 2, 565, h=32, spare=-1),
        _search(SHORT, 576, 1, 1, 899, h=48, spare=1),
    ]


# Each row is a group, d, h_kv, the values that T may take, h and the spare bytes. A secret scales
# d, h_kv and h alike, and draws n. Either multiplies the bytes of every h by one factor, so the
# same searches fail under every secret. A test tries each T against each known slip.
SCALES = (3, 5)
SEARCHES = [
    (LONG, 192, 1, range(40, 91), 24, 1),
    (LONG, 180, 2, range(40, 91), 30, -1),
    (LONG, 168, 2, range(40, 91), 24, -1),
    (LONG, 200, 1, range(40, 91), 20, 0),
    (LONG, 144, 2, range(75, 91), 2, 1),
    (SHORT, 160, 1, (2,), 160, 1),
    (SHORT, 180, 2, (1,), 60, 1),
    (SHORT, 192, 2, (3,), 64, -1),
    (SHORT, 128, 1, (1,), 16, -1),
]


def scaled_search(row: tuple[Any, ...], scale: int, T: int, n: int) -> Case:
    group, d, h_kv, _, h, spare = row
    return _search(group, scale * d, scale * h_kv, T, n, scale * h, spare)


def _secret_searches(rng: Generator) -> list[Case]:
    cached = [0, *rng.integers(100, 900, len(SEARCHES) - 1).tolist()]
    return [
        scaled_search(row, int(rng.choice(SCALES)), int(rng.choice(row[3])), n)
        for row, n in zip(SEARCHES, cached, strict=True)
    ]


def _slip(mistake: Mistake, **counts: Any) -> Slip:
    """Return a slip that sets each count to a number, a size's name or a function of sizes."""

    def of_sizes(count: Any) -> Any:
        return count if callable(count) else lambda **sizes: sizes.get(count, count)

    return Slip(mistake, **{k: of_sizes(n) for k, n in counts.items()})


def _all(T: int, n: int, **_: int) -> int:
    return n + T


_counting = partial(function, inputs=_secret_steps, examples=_visible_steps, slip_credit=0.5)
FLOPS = _counting(
    step_flops,
    slips={
        PLAIN: [
            _slip(MULTIPLY_ADDS, each=1),
            _slip(PRODUCT_MISSING, square=1),
            _slip(PRODUCT_MISSING, products=1),
            _slip(HEAD_WIDTH, width=lambda d, h, **_: d // h),
            _slip(HEAD_WIDTH, width=lambda d, h, **_: d * h),
        ],
        SHARED: [
            _slip(NOT_SHARED, kv_heads="h"),
            _slip(HEAD_WIDTH, width=lambda d, h, h_kv, **_: d // h * h_kv),
        ],
        CACHED: [
            _slip(NEW_ONLY, keys="T"),
            _slip(REDONE, projected=_all),
            _slip(REDONE, kv_projected=_all),
            _slip(REDONE, queries=_all),
            _slip(REDONE, projected=_all, queries=_all),
        ],
    },
)
BYTES = _counting(
    step_bytes,
    returns=("weights", "cache"),
    slips={
        PLAIN: [
            _slip(NUMBERS, each=1),
            _slip(NUMBERS, each=4),
            _slip(KEYS_ONLY, kinds=1),
            _slip(MAPS, maps=1),
            _slip(CACHED_ONLY, kept="n"),
        ],
        SHARED: [_slip(NOT_SHARED, kv_heads="h"), _slip(MAPS, maps="h_kv")],
        CACHED: [
            _slip(NEW_ONLY, keys="T"),
            _slip(NEW_ONLY, kept="T"),
            _slip(NEW_ONLY, keys="T", kept="T"),
            _slip(REDONE, queries=_all),
        ],
    },
)
HEADS = function(
    most_heads,
    _secret_searches,
    examples=_visible_searches,
    after=[BYTES],
    allow=libraries.READY_MADE,
    slips={
        LONG: [
            Slip(NOT_A_DIVISOR, tried=lambda d, h_kv: range(h_kv, d + 1, h_kv)),
            Slip(NOT_A_DIVISOR, tried=lambda d, h_kv: _buildable(d, 1)),
            Slip(NOT_A_DIVISOR, tried=lambda d, h_kv: range(1, d + 1)),
            Slip(SKIPPED, tried=lambda d, h_kv: [h_kv << n for n in range(7)]),
            Slip(SKIPPED, tried=_doublings_that_divide),
            Slip(STRICT, total=lambda parts: sum(parts) + 1),
            Slip(ONE_PART, total=lambda parts: parts[0]),
            Slip(ONE_PART, total=lambda parts: parts[1], fundamental=True),
            Slip(FEWEST, choose=min, fundamental=True),
        ],
        SHORT: [
            Slip(STOPS_EARLY, stops=True),
            Slip(SKIPPED, tried=lambda d, h_kv: _buildable(d, h_kv)[:-1]),
        ],
    },
    slip_credit=0.5,
)


def keys(sizes: Any) -> dict[str, Exercise]:
    return {"step_flops": FLOPS, "step_bytes": BYTES, "most_heads": HEADS}
