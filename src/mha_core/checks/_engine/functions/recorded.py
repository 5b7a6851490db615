"""A function exercise that knows its results on the public cases, and not how they are made."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from mha_core._validation import Array
from mha_core.checks._engine.functions.authoring import built_in_step
from mha_core.checks._engine.functions.cases import Case, Slip
from mha_core.checks._engine.functions.function import Function
from mha_core.checks._engine.result import Mistake


def _withheld(*args: Any, **kwargs: Any) -> NoReturn:
    raise LookupError("A recording holds no solution.")


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedFunction(Function):
    results: Mapping[Case, Array]
    effects: Mapping[Case, Sequence[bool]]  # whether each of its nudges moves the right result

    @classmethod
    def of(
        cls,
        cases: list[dict[str, Any]],
        expected: list[Array],
        slips: list[dict[str, Any]],
        after: list[str],
        effects: list[list[bool]],
        **settings: Any,
    ) -> Self:
        """The inverse of `Function.recording`."""
        public = [Case(**case) for case in cases]
        by_group = defaultdict(list)
        for slip in slips:
            mistakes = (Mistake(**mistake) for mistake in slip["mistakes"])
            # They all replace one step, so no two are ever supposed at once.
            results = dict(zip(public, slip["results"], strict=True))
            recorded = Slip(*mistakes, fundamental=slip["fundamental"], results=results)
            by_group[slip["group"]].append(recorded)
        return cls(
            name="",
            reference=_withheld,
            model=_withheld,
            cases=lambda: public,
            slips=by_group,
            helpers={name: built_in_step(name) for name in after},
            results=dict(zip(public, expected, strict=True)),
            effects=dict(zip(public, effects, strict=True)),
            **settings,
        )

    def expected(self, case: Case) -> Array:
        return self.results[case]

    def right(self, case: Case) -> Array | None:
        return None

    def matters(self, case: Case, number: int, nudged: Case) -> bool:
        return self.effects[case][number]

    def predicted(
        self, slips: Sequence[Slip], case: Case, overflow: Any = "ignore"
    ) -> Array | None:
        (slip,) = slips
        return slip.steps["results"][case]
