"""Finding the design, and the fewest slips, that reproduce a module's outputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from mha_core._validation import Array
from mha_core.checks._engine.functions.cases import Case, RareSlip, Slip, Trial
from mha_core.checks._engine.functions.diagnosis import diagnose
from mha_core.checks._engine.functions.mistakes import FACTOR
from mha_core.checks._engine.functions.probes import scaled_argument
from mha_core.checks._engine.functions.specification import Evidence, Specification
from mha_core.checks._engine.result import Mistake, agree
from mha_core.checks._engine.workspace.protocol import Reply
from mha_core.checks._modules import designs, mistakes
from mha_core.checks._modules.calling import usual_angles
from mha_core.checks._modules.designs import Design, Rotary, Wiring
from mha_core.checks._modules.specimen import NORM_INSIDE, Specimen
from mha_core.checks._modules.watching import Projection, Watch
from mha_core.checks._questions._shared import mistakes as known
from mha_core.checks._questions._shared import probes, slips

TOLERANCE = 3e-4
_HALF_TOLERANCE = 2e-2  # for a rotary table that was rounded to half precision
_MOST_DESIGNS_IN_PAIRS = 4
_FEW_FEATURES = 8

Observation = tuple[Case, Array | None]  # a call, and the module's output


@dataclass(frozen=True)
class Explanation:
    """A design that gives the module's outputs, once these mistakes are made in it."""

    design: Design
    mistakes: tuple[Mistake, ...] = ()
    suspects: tuple[Mistake, ...] = ()  # each fits, and nothing tells them apart
    detail: str = ""


class Explainer:
    """Makes the experiments that narrow down a module's design, and then tries what is left."""

    def __init__(self, specimen: Specimen) -> None:
        self.specimen = specimen
        self.watch, self.inputs, self.outputs = specimen.watched()
        self.x = specimen.tokens(specimen.B, specimen.T)
        self.plain = specimen.run(self.x)
        self.width = sum(p.matrix.shape[1] for p in self.inputs)
        self.concat = sum(len(p.matrix) for p in self.outputs) or self.plain.shape[-1]
        self._projected: dict[int, tuple[Array, Array]] = {}
        self._unmoved: dict[bytes, bool] = {}

        # These experiments need the biases to be zero.
        silent = self._scaled(np.zeros(self.width))
        self.residual = agree(silent, self.x, TOLERANCE)
        self.wirings = self._wirings(specimen.h, self.concat)
        self.are_values_normalised = bool(self.wirings) and self._are_values_normalised(silent)
        is_finite = bool(np.isfinite(self.plain).all())
        self.ignores_scores = is_finite and any(self._is_unmoved(w, 0, 0) for w in self.wirings[:1])
        specimen.plant_biases()
        self.watch, self.inputs, self.outputs = specimen.watched()

    @property
    def is_chain_plain(self) -> bool:
        """Whether the projections read whole tokens, and at most one other follows them."""
        widths = {p.matrix.shape[1] for p in self.outputs}
        return {len(p.matrix) for p in self.inputs} == {self.specimen.d} and len(widths) < 2

    @cached_property
    def tolerance(self) -> float:
        return _HALF_TOLERANCE if self.specimen.was_half and self._rotaries else TOLERANCE

    @cached_property
    def is_causal(self) -> bool:
        """Whether the last token leaves the outputs of the earlier ones alone."""
        return not self.reach(self.x, -1)[:-1].any()

    @cached_property
    def _is_plainly_causal(self) -> bool:
        """Whether it is causal, and not merely because no token reads another."""
        return self.is_causal and bool(self.reach(self.x, 0)[1:].any())

    @cached_property
    def has_triangle(self) -> bool:
        """Whether a triangular mask meets the scores."""
        return any(is_triangle(constant) for _, constant in self.watch.constants)

    @cached_property
    def training(self) -> Watch:
        """The record of a pass in `train()` mode."""
        self.specimen.module.train()
        self.specimen.attempt(self.x, watch=(watch := self.specimen.watch()))
        self.specimen.module.eval()
        return watch

    def reach(self, x: Array, position: int) -> Array:
        """Return which tokens' outputs move when the token at this position is changed."""
        other = x.copy()
        other[:, position] = self.specimen.tokens(len(x), 1)[:, 0]
        moved = np.abs(self.specimen.run(other) - self.specimen.run(x)) > 1e-5
        return np.asarray(moved.any(axis=(0, 2)))

    def explain(self, observed: Sequence[Observation], window: int) -> Explanation | None:
        """Return the simplest account of the outputs, or None if no known one gives them."""
        if not self.is_chain_plain or self.are_values_normalised or self.ignores_scores:
            return None
        h = self.specimen.h
        likely = list(self._designs(self.wirings, window))
        if right := self._first_right(likely, observed):
            return right
        habits = (replace(design, habit=habit) for habit in mistakes.HABITS for design in likely)
        if habitual := self._first_right(habits, observed):
            return habitual
        miswired = self._designs(list(mistakes.miswirings(self.width, self.concat, h)), window)
        # A slip that scrambles the tokens can hide which columns are the values.
        likely = likely or list(self._designs(self._wirings_by_name(), window))
        named = [d for d in likely if self.roles_by_name(d.wiring)[:2] != [1, 0]]
        return (
            self.slipped(named, observed)
            or self.slipped([design for design in likely if design not in named], observed)
            or self._first_right(miswired, observed)
            or self._with_other_heads(likely, observed, window)
            or self._with_a_factor(named, observed)
            or self.slipped(named[:_MOST_DESIGNS_IN_PAIRS], observed, in_pairs=True)
        )

    def roles_by_name(self, wiring: Wiring) -> list[int | None]:
        """Return what the parameters' names call the queries, the keys and the values."""
        by_column = np.concatenate([[_role(p)] * p.matrix.shape[1] for p in self.inputs])
        found = [set(by_column[columns].tolist()) for columns in wiring.columns]
        return [roles.pop() if len(roles) == 1 else None for roles in found]

    def names(self, columns: Array) -> list[str]:
        """Return the names of the parameters that make these columns."""
        ends = np.cumsum([p.matrix.shape[1] for p in self.inputs])
        owners = np.unique(np.searchsorted(ends, columns, side="right"))
        return sorted({name for n in owners for name in self.inputs[n].names})

    def _scaled(self, gains: Array) -> Array:
        pieces = np.split(gains, np.cumsum([p.matrix.shape[1] for p in self.inputs]))
        by_key = {p.key: piece for p, piece in zip(self.inputs, pieces, strict=False)}
        return self.specimen.run(self.x, watch=self.specimen.watch(by_key))

    def _wirings(self, h: int, concat: int) -> list[Wiring]:
        """Return the wirings that pass two experiments, the likeliest first.

        Whatever else is wrong, no score changes if all queries and keys are negated. Nor does one
        change if the queries are doubled and the keys are halved.
        """
        every = designs.wirings(self.width, concat, h) if self.is_chain_plain else iter(())
        first = next((wiring for wiring in every if self._is_unmoved(wiring, -1, -1)), None)
        fitting = [first, *(w for w in every if _has_same_values(w, first))] if first else []
        fitting = [wiring for wiring in fitting if self._is_unmoved(wiring, 2, 0.5)] or fitting
        return sorted(fitting, key=lambda wiring: self.roles_by_name(wiring)[0] == 1)

    def _is_unmoved(self, wiring: Wiring, query_gain: float, key_gain: float) -> bool:
        gains = np.ones(self.width)
        gains[wiring.columns[0]], gains[wiring.columns[1]] = query_gain, key_gain
        if (key := gains.tobytes()) not in self._unmoved:
            self._unmoved[key] = np.allclose(self._scaled(gains), self.plain, 1e-4, 1e-4, True)
        return self._unmoved[key]

    def _wirings_by_name(self) -> list[Wiring]:
        every = list(designs.wirings(self.width, self.concat, self.specimen.h))
        return [wiring for wiring in every if self.roles_by_name(wiring) == [0, 1, 2]] or every[:1]

    def _are_values_normalised(self, silent: Array) -> bool:
        specimen = self.specimen
        if NORM_INSIDE not in specimen.norms.values():
            return False
        gains = np.ones(self.width)
        gains[self.wirings[0].columns[2]] = 2
        specimen.bypassed.remove(NORM_INSIDE)
        once, twice = specimen.run(self.x), self._scaled(gains)
        specimen.bypassed.add(NORM_INSIDE)
        return not np.allclose(twice - silent, 2 * (once - silent), 1e-3, 1e-3, equal_nan=True)

    @cached_property
    def _in(self) -> tuple[Array, Array]:
        return np.hstack([p.matrix for p in self.inputs]), np.hstack([p.bias for p in self.inputs])

    @cached_property
    def _out(self) -> tuple[Array, Array]:
        bias = np.sum([p.bias for p in self.outputs], axis=0)
        return np.vstack([p.matrix for p in self.outputs]), bias

    def _project(self, x: Array, columns: Array) -> Array:
        if id(x) not in self._projected:
            self._projected[id(x)] = x, _affine(x, *self._in)
        return self._projected[id(x)][1].take(columns, axis=-1)

    def _write(self, concat: Array, features: int | None) -> Array:
        if not self.outputs:
            return concat[..., :features]
        matrix, bias = self._out
        return _affine(concat, matrix[:, :features], bias[:features])

    def _narrowed(
        self, design: Design, observed: Sequence[Observation]
    ) -> tuple[Design, list[Observation]]:
        """Return a design and the outputs, cut to a few features so that a search is quick.

        W_O is random, so each feature of the output depends on every head.
        """
        few = _FEW_FEATURES if self.outputs else None
        cut = [(case, out if out is None else out[..., :few]) for case, out in observed]
        return replace(design, features=few), cut

    @cached_property
    def _rotaries(self) -> list[Rotary]:
        """The rotations that fit the tables by which the projections were multiplied."""
        found: dict[bytes, Array] = {}
        for operation, table in self.watch.constants:
            if operation in ("mul", "bmm", "addcmul") and not is_triangle(table):
                for angles in _angles(table, (self.specimen.T, self.specimen.h)):
                    found.setdefault(angles.round(5).tobytes(), angles)
        if not found and {"cos", "polar"} & self.watch.operations:
            found[b"usual"] = usual_angles(self.concat // self.specimen.h)
        ways = list(product(found.values(), (1, -1), (True, False)))
        return [Rotary(sign * angles, in_halves) for angles, sign, in_halves in ways]

    def _designs(self, wirings: Sequence[Wiring], window: int) -> Iterator[Design]:
        operations = self.watch.operations
        by_token = [table for _, table in self.watch.constants if self.specimen.T in table.shape]
        is_sloped = any(len(np.unique(table)) > 2 for table in by_token if table.dtype.kind == "f")
        is_masked = self.is_causal or self.has_triangle
        options: dict[str, Sequence[Any]] = {
            "cap": [0, *[50, 30] * ("tanh" in operations)],
            "alibi": [False, *[True] * (is_sloped and not self._rotaries)],
            "unit_rms": [False, *[True] * bool({"rsqrt", "_fused_rms_norm"} & operations)],
            "window": sorted({0, window}),
            "rotary": [*self._rotaries, None],
            "causal": [True] if self._is_plainly_causal else [is_masked, not is_masked],
            "wiring": wirings,
        }
        for chosen in product(*options.values()):
            settings = dict(zip(options, chosen, strict=True))
            yield Design(self._project, self._write, residual=self.residual, **settings)

    def _first_right(
        self, tried: Iterable[Design], observed: Sequence[Observation]
    ) -> Explanation | None:
        for design in tried:
            if _gives(*self._narrowed(design, observed)) and _gives(design, observed):
                return Explanation(design, design.wiring.mistakes)
        return None

    def slipped(
        self, likely: Sequence[Design], observed: Sequence[Observation], in_pairs: bool = False
    ) -> Explanation | None:
        """Return the slips that give the outputs in one of these designs."""
        found = []
        for design in likely:
            pool = mistakes.slips_of(design, self.specimen.d)
            pool = [slip for slip in pool if self._ruled_out.isdisjoint(slip.mistakes)]
            if explanation := with_slips(*self._narrowed(design, observed), pool, in_pairs):
                found.append(replace(explanation, design=design))
        return self._agreed(found) if found else None

    @cached_property
    def _ruled_out(self) -> set[Mistake]:
        """The mistakes that could give the outputs, but not with the operations that were seen."""
        uses = {operation for operation, table in self.watch.constants if is_triangle(table)}
        is_seen = {
            known.MASK_NAN: bool(uses),
            known.MASK_MULTIPLIED: "mul" in uses,
            known.MASK_NEAR_ZERO: "mul" not in uses,
            known.MASK_FILLED_LATE: not self.watch.softmax_met_infinity,
        }
        return {mistake for mistake, may_be in is_seen.items() if not may_be}

    def _agreed(self, found: list[Explanation]) -> Explanation:
        """Return what all of these accounts have in common, once the unlikely ones are dropped."""
        if len(self.watch.softmax_is_last) == 1:
            # With Q and K exchanged, a softmax down the columns looks like transposed weights.
            is_astray = False in self.watch.softmax_is_last
            found = [e for e in found if (known.SOFTMAX_AXIS in e.mistakes) == is_astray] or found
        fewest = min(len(e.mistakes) + bool(e.suspects) for e in found)
        found = [e for e in found if len(e.mistakes) + bool(e.suspects) == fewest]
        every = dict.fromkeys(m for e in found for m in (*e.mistakes, *e.suspects))
        certain = tuple(m for m in every if all(m in e.mistakes for e in found))
        suspects = tuple(m for m in every if m not in certain)
        if suspects and set(suspects) <= {m for slip in slips.SCALING for m in slip.mistakes}:
            certain += (known.WRONG_SCALE,)
        return Explanation(found[0].design, certain, suspects)

    def _with_other_heads(
        self, likely: Sequence[Design], observed: Sequence[Observation], window: int
    ) -> Explanation | None:
        """Return an account with another number of heads, or with the heads summed."""
        h, concat = self.specimen.h, self.concat
        for count in (n for n in range(1, concat + 1) if n != h and not concat % n):
            every = designs.wirings(self.width, concat, count)
            even = [w for w in every if len(w.columns[0]) == concat]
            alike = [w for w in even if not likely or _has_same_values(w, likely[0].wiring)]
            tried = self._designs(alike[:2] if likely else even, window)
            if right := self._first_right(tried, observed):
                heads = f"{count} head{'s' * (count > 1)} of {concat // count}"
                detail = f"It is right for {heads}, but `h` is {h}."
                mistake = mistakes.HEAD_COUNT if count > 1 else known.ONE_HEAD
                return replace(right, mistakes=(mistake,), detail=detail)
        if concat * h == self.specimen.d and h > 1:
            apart = self._designs(list(designs.wirings(self.width, concat * h, h)), window)
            pooled = (
                replace(design, write=partial(self._write_pooled, pool))
                for design, pool in product(apart, (np.sum, np.mean))
            )
            if right := self._first_right(pooled, observed):
                return replace(right, mistakes=(mistakes.HEADS_SUMMED,))
        return None

    def _write_pooled(self, pool: Any, concat: Array, features: int | None) -> Array:
        return self._write(pool(np.split(concat, self.specimen.h, axis=-1), axis=0), features)

    def _with_a_factor(
        self, likely: Sequence[Design], observed: Sequence[Observation]
    ) -> Explanation | None:
        """Return an account in which the logits, or the heads' results, have the wrong scale."""
        for design, (scaled, probe) in product(likely, _FACTORS):
            narrow, cut = self._narrowed(design, observed)
            spec = specification(partial(scaled, narrow))
            cases = [(replace(case, args=(*case.args, 1.0)), actual) for case, actual in cut]
            trials = [trial(spec, case, actual) for case, actual in cases]
            if all(t.usable for t in trials) and not design.unit_rms:
                found = probe(Evidence(spec, trials, trials, lambda case: None))
                if found:
                    return Explanation(design, (found.mistake,), detail=found.detail)
        return None


def _with_scaled_logits(design: Design, x: Array, factor: float) -> Array:
    # The search for the factor takes very small steps, so it needs float64.
    return design(x, gain=np.float64(factor))


def _with_scaled_weights(design: Design, x: Array, factor: float) -> Array:
    return design(x, mix=lambda weights, v: np.float64(factor) * (weights @ v))


_FACTORS = (
    (_with_scaled_logits, probes.scale(1)),
    (_with_scaled_weights, scaled_argument(1, FACTOR, "attention weights")),
)


def specification(
    design: Callable[..., Array], pool: Sequence[Slip] = (), group: str = ""
) -> Specification:
    """Return a design as the judge of functions knows an exercise."""
    return Specification(
        parameters=("x",),
        reference=design,
        model=design,
        cases=tuple,
        allowed=(),
        slips={group: pool},
        batched={0: 2},
    )


def trial(spec: Specification, case: Case, actual: Array | None) -> Trial:
    """Return the module's output on a case beside the design's, as the judge has a trial."""
    expected = _right(spec, case)
    passed = agree(actual, expected, case.tolerance)
    return Trial(case, False, Reply(actual), passed, actual=actual, expected=expected)


def with_slips(
    design: Design, observed: Sequence[Observation], pool: Sequence[Slip], in_pairs: bool = False
) -> Explanation | None:
    """Return the slips that make this design give the outputs, which are all of one group."""
    if not in_pairs:
        pool = [RareSlip(*slip.mistakes, overflows=slip.overflows, **slip.steps) for slip in pool]
    spec = specification(design, pool, observed[0][0].group)
    finite = {id(case.args[0]): _finite_rows(actual) for case, actual in observed}

    def model(x: Array, **steps: Any) -> Array:
        # The judge lets a row of NaN stand for any wrong row, which would fit too much here.
        output = design(x, **steps)
        if not np.array_equal(_finite_rows(output), finite[id(x)]):
            raise ValueError("The module's NaN are elsewhere.")
        return output

    trials = [trial(spec, *each) for each in observed]
    found = diagnose(replace(spec, model=model), trials, lambda case: None)
    is_explained = found.mistakes or found.suspects
    return Explanation(design, found.mistakes, found.suspects) if is_explained else None


def is_triangle(table: Array) -> bool:
    """Return whether an array is a causal mask, in any polarity."""
    if table.ndim < 2 or not 2 < table.shape[-1] == table.shape[-2] or not table.size:
        return False
    square = table[(0,) * (table.ndim - 2)][:8, :8]
    corner = (square == square[0, -1]) | (np.isnan(square) & np.isnan(square[0, -1]))
    return any(np.array_equal(~corner, np.tri(len(square), k=k, dtype=bool)) for k in (0, -1, 1))


def _finite_rows(output: Array | None) -> Array:
    return np.empty(0) if output is None else np.asarray(np.isfinite(output).all(axis=-1))


def _gives(design: Design, observed: Sequence[Observation]) -> bool:
    spec = specification(design)
    return all(agree(actual, _right(spec, case), case.tolerance) for case, actual in observed)


def _right(spec: Specification, case: Case) -> Array:
    predicted = spec.predicted((), case)
    return np.empty(0) if predicted is None else predicted


def _affine(x: Array, matrix: Array, bias: Array) -> Array:
    return np.asarray(x.reshape(-1, x.shape[-1]) @ matrix + bias).reshape(*x.shape[:-1], -1)


def _role(projection: Projection) -> int | None:
    roles = set(map(designs.role_named, projection.names))
    return roles.pop() if len(roles) == 1 else None


def _has_same_values(one: Wiring, other: Wiring) -> bool:
    return np.array_equal(one.columns[2], other.columns[2])


def _angles(table: Array, lengths: Sequence[int]) -> Iterator[Array]:
    """Yield the angles at position 1, if this may be a table of sines or of rotations."""
    for axis in (n for n, length in enumerate(table.shape) if length in lengths and length > 1):
        start, step = (np.take(table, n, axis).ravel() for n in (0, 1))
        sines = step.imag[start == 1] if np.iscomplexobj(table) else step[start == 0] * 1.0
        sines = np.unique(np.abs(sines[sines != 0]))[::-1]
        if sines.size and sines[0] < 1:
            yield np.arcsin(sines.astype(float))
