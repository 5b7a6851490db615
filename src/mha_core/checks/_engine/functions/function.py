"""Declaring an exercise whose answer is a function, and recording it for a visible check."""

import inspect
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache, wraps
from typing import Any, Self

import numpy as np
from numpy.random import Generator, default_rng

from mha_core._validation import Array, InputError
from mha_core.checks._engine.exercise import Exercise, Secrets
from mha_core.checks._engine.functions.cases import Case, Slip, nudges
from mha_core.checks._engine.functions.helpers import judge_with_helpers
from mha_core.checks._engine.functions.rules import Rule
from mha_core.checks._engine.functions.specification import Probe, Specification
from mha_core.checks._engine.question import public_files
from mha_core.checks._engine.result import Mistake, Result, as_array, known_mistakes
from mha_core.checks._engine.workspace.libraries import BY_HAND, HARMLESS, calls
from mha_core.checks._engine.workspace.plain import copies
from mha_core.checks._engine.workspace.protocol import Workspace
from mha_core.checks._engine.workspace.redacting import RedactingWorkspace
from mha_core.checks._engine.workspace.tensors import (
    as_arrays,
    as_tensors,
    has_tensor,
    seeded_torch,
)

_DRAWS = 6
_GROUP = "random inputs"
_Inputs = Callable[[Generator], Sequence[Case]]


def function(
    reference: Callable[..., Any] | Rule,
    inputs: Any,
    *,
    tolerance: float = 1e-4,
    tensors: bool = False,
    mistakes: Mapping[Mistake, Callable[..., Any]] | None = None,
    allow: Collection[str] = (),
    forbid: Collection[str] = (),
    after: Sequence[Any] | None = None,
    examples: Callable[[], Sequence[Case]] | None = None,
    model: Callable[..., Any] | None = None,
    slips: Mapping[str, Sequence[Slip]] | None = None,
    slip_credit: float = 0.0,
    returns: Sequence[str] = (),
    boolean: bool = False,
    batched: Mapping[str, int] | None = None,
    causal: str | bool = False,
    probes: Sequence[Probe] = (),
    tiebreakers: Callable[[], Sequence[Case]] = tuple,
    remark: Callable[[Array], str] = lambda actual: "",
    ready_made: Collection[str] = (),
    stand_in: Callable[..., Any] | None = None,
) -> "Function":
    """Declare an exercise whose answer is a function.

    The answer is held to `reference`, which returns the right number or array. Where there is no
    one right result, give a Rule in its place.

    `inputs(rng)` draws one tuple of arguments, or a list of Cases; `...` withholds the secret ones.
    The visible cases are `examples()`, or else a fixed draw. `allow` names functions of mha_core
    that the answer may call, and `forbid` names calls that would otherwise be allowed.

    If tensors are drawn, then the reference, the mistakes and the answer all get tensors. With
    `tensors`, the answer gets them although arrays are drawn. Otherwise it may take either.

    `after` lists the steps that the answer builds on: built-in ones by name, or others as declared
    here, each with its reference named as its answer is. The answer may call ready-made versions
    of those and of no others, and a wrong one of the student's own costs it nothing.

    The other keywords need a reference. `mistakes` gives a function that makes each known mistake.
    `slips` lists, for each group of cases, mistakes that can be found together: each gives keywords
    for `model`, which is the reference unless given. `tiebreakers()` gives cases that tell
    look-alike slips apart. `returns` names the result's entries, and `boolean` asks for Booleans.

    Four keywords help to describe an unknown mistake. `batched` names the arguments that share
    leading batch axes with the result, each with its number of other axes. `causal` is True, or the
    name of a flag, if no row of the result may depend on a later row of those arguments. `probes`
    are tried beside the general ones, and `remark(result)` opens the account of a failing case.

    A built-in step that others come `after` has two more. `ready_made` names the library calls that
    do it, and `stand_in` takes the reference's place when a later answer calls it.
    """
    known = known_mistakes(mistakes)
    needed = [examples if inputs is ... else inputs, *known.values()]
    if not all(map(callable, needed)) or not (callable(reference) or isinstance(reference, Rule)):
        raise InputError("function() needs functions for the reference, inputs and each mistake.")

    as_given = reference  # which may be wrapped below

    def draw(rng: Generator) -> Sequence[Case]:
        # A copy gives the seed, so that the draws from `rng` are as they would be without torch.
        with seeded_torch(int(deepcopy(rng).integers(2**62))):
            return _cases(inputs, rng, as_given, tolerance)

    drawn = cache(examples or (lambda: draw(default_rng(0))))
    public, helpers = cache(lambda: _without_tensors(drawn())), _helpers(after or ())
    # A rule's examples can be slow to make, and it is given arrays in any case.
    if not (examples and isinstance(reference, Rule)) and any(map(_has_tensor, drawn())):
        tensors = True
        if not isinstance(reference, Rule):
            reference, model = _on_tensors(reference), model and _on_tensors(model)
            known = {mistake: _on_tensors(wrong) for mistake, wrong in known.items()}
    earlier = frozenset().union(*(helper.ready_made for helper in helpers.values()))
    allowed = (BY_HAND if after is None else HARMLESS | earlier) | calls(allow)
    declared = Function(
        cases=public,
        inputs=None if inputs is ... else lambda rng: _without_tensors(draw(rng)),
        tensors=tensors,
        allowed=allowed - calls(forbid) - set(forbid),
        helpers=helpers,
    )
    if isinstance(reference, Rule):
        if known or slips or slip_credit or returns or boolean or batched or causal or probes:
            raise InputError(
                "A Rule names its own mistakes and credit, in each Fault that it raises. Give "
                "function() only `examples`, `tolerance`, `tensors`, `allow`, `forbid` and `after`."
            )
        return replace(declared, rule=reference)

    def on_copies(*args: Any, **kwargs: Any) -> Any:
        return reference(*copies(args), **kwargs)

    def with_steps(*args: Any, _whole: Callable[..., Any] | None = None, **steps: Any) -> Any:
        if _whole:  # one of `mistakes`, which replaces the whole function and not a step of it
            return _whole(*copies(args), **{k: steps[k] for k in steps.keys() & options})
        return (model or reference)(*copies(args), **steps)

    options = {option for case in public() for option in case.keywords}
    by_group = {group: list(some) for group, some in (slips or {}).items()}
    if strays := by_group.keys() - {case.group for case in public()}:
        raise InputError(f"`slips` names the group {min(strays)!r}, which no case has.")
    by_group.setdefault(public()[0].group, []).extend(Slip(m, _whole=f) for m, f in known.items())

    parameters = _parameters(reference, len(public()[0].args))
    return replace(
        declared,
        name=getattr(reference, "__name__", ""),
        parameters=parameters,
        reference=on_copies,
        model=with_steps,
        slips=by_group,
        returns=returns,
        boolean=boolean,
        slip_credit=slip_credit,
        batched=_batched(batched or {}, causal, parameters, public()),
        causal=causal,
        probes=probes,
        tiebreakers=tiebreakers,
        remark=remark,
        ready_made=calls(ready_made),
        stand_in=stand_in,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Function(Specification, Exercise):
    """An exercise whose answer is a function. Declare one with `function`."""

    @property
    def has_key(self) -> bool:
        return self.inputs is not None

    @property
    def can_be_recorded(self) -> bool:
        return not self.rule

    def with_inputs(self, inputs: _Inputs) -> Self:
        """Return the same exercise with these secret cases, as a key file gives them."""
        return replace(self, inputs=inputs)

    def examples(self) -> Sequence[Case]:
        return self.cases()

    def check(self, name: str, workspace: Workspace) -> Result:
        return judge_with_helpers(self, name, workspace, lambda answer: ())

    def grade(self, name: str, workspace: Workspace, secrets: Secrets) -> Result:
        def secret_cases(answer: str) -> Sequence[Case]:
            keyed: object = self if answer == name else self.helpers[answer]
            if isinstance(keyed, Function) and not keyed.has_key:
                keyed = secrets.keys[answer]
            assert isinstance(keyed, Function) and keyed.inputs
            return _drawn(keyed.inputs, secrets.rng)

        return judge_with_helpers(self, name, RedactingWorkspace(workspace), secret_cases)

    def recording(self) -> dict[str, Any]:
        """Return the public cases, with what the reference and each single slip give on them."""
        cases, names = self.cases(), list(self.parameters)
        return {
            "kind": "function",
            "parameters": names,
            "cases": [vars(case) | {"kwargs": dict(case.kwargs)} for case in cases],
            "expected": [self.expected(case) for case in cases],
            "slips": [
                {
                    "group": group,
                    "mistakes": [asdict(mistake) for mistake in slip.mistakes],
                    "fundamental": slip.fundamental,
                    "results": [self.predicted([slip], case) for case in cases],
                }
                for group, slips in self.slips.items()
                for slip in slips
            ],
            "allowed": sorted(self.allowed),
            "after": [name for name, helper in self.helpers.items() if helper.is_public],
            "tensors": self.tensors,
            "boolean": self.boolean,
            "returns": list(self.returns),
            "slip_credit": self.slip_credit,
            "batched": dict(self.batched),
            "causal": self.causal,
            "effects": [
                [self.matters(case, n, nudge.case) for n, nudge in enumerate(nudges(names, case))]
                for case in cases
            ],
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedFunction(Function):
    """A function exercise that knows its results on the public cases, but not how they are made."""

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
        """Rebuild the exercise from what `Function.recording` returned."""
        public = [Case(**case) for case in cases]
        by_group = defaultdict(list)
        for slip in slips:
            mistakes = (Mistake(**mistake) for mistake in slip["mistakes"])
            # They all replace one step, so no two are ever supposed at once.
            results = dict(zip(public, slip["results"], strict=True))
            recorded = Slip(*mistakes, fundamental=slip["fundamental"], results=results)
            by_group[slip["group"]].append(recorded)
        return cls(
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


@cache
def built_in_step(name: str) -> Function:
    """Return the step of `implement` that has this name."""
    # A recorded question has no such step, and may be the one that is asking.
    public = (file.QUESTION for file in public_files().values() if not hasattr(file, "RECORDED"))
    declared = {n: e for question in public for n, e in question.exercises(question.sizes).items()}
    steps = {n: e for n, e in declared.items() if isinstance(e, Function) and e.is_public}
    if name not in steps:
        raise InputError(f"`after` may name {', '.join(steps)}, but not {name!r}.")
    return steps[name]


def _batched(
    batched: Mapping[str, int], causal: str | bool, parameters: list[str], cases: Sequence[Case]
) -> dict[int, int]:
    """Return `batched` by position, once it and `causal` are known to fit the cases."""
    if not isinstance(batched, Mapping) or not batched.keys() <= set(parameters):
        raise InputError(f"`batched` must be a dict whose keys are among {', '.join(parameters)}.")
    if causal and min(batched.values(), default=0) < 2:
        raise InputError('`causal` needs arguments with a row for each token: batched={"x": 2}.')
    if isinstance(causal, str) and not any(causal in case.kwargs for case in cases):
        raise InputError(f"`causal` names the flag {causal!r}, which no case has in its kwargs.")
    by_position = {parameters.index(name): own for name, own in batched.items()}
    for case in cases:
        shapes = [(getattr(case.args[n], "shape", ()), own) for n, own in by_position.items()]
        batches = {shape[: len(shape) - own] for shape, own in shapes}
        if len(batches) > 1 or not all(shape and len(shape) >= own for shape, own in shapes):
            raise InputError("The `batched` arguments must be arrays with the same batch axes.")
    return by_position


def _helpers(after: Sequence[Any]) -> dict[str, Specification]:
    """Return these steps and all that they build on, earliest first."""
    helpers: dict[str, Specification] = {}
    for item in [after] if isinstance(after, str) else after:
        step = item if isinstance(item, Function) else built_in_step(item)
        if step.rule:
            raise InputError("A step in `after` needs a reference to stand in, and not a Rule.")
        if not step.name.isidentifier():
            raise InputError("A step in `after` needs a reference that has its answer's name.")
        helpers |= {**step.helpers, step.name: step}
    return helpers


def _cases(
    inputs: Callable[[Generator], Any],
    rng: Generator,
    reference: Callable[..., Any] | Rule,
    tolerance: float,
) -> Sequence[Case]:
    """Return the Cases that `inputs` gives, or make several from the arguments that it draws."""
    cases = []
    for _ in range(_DRAWS):
        drawn = inputs(rng)
        if not isinstance(drawn, tuple | list):
            raise InputError("inputs(rng) must return a tuple of arguments, such as `(x,)`.")
        if drawn and all(isinstance(item, Case) for item in drawn):
            return drawn
        args = tuple(
            x.item() if isinstance(x, np.generic | np.ndarray) and not x.ndim else x for x in drawn
        )
        expected = 0.0 if isinstance(reference, Rule) else as_arrays(reference(*copies(args)))
        if as_array(expected) is None:
            raise InputError("The reference must return a number or an array of numbers.")
        exact = np.asarray(expected).dtype.kind in "iu"
        cases.append(Case(_GROUP, args, tolerance=0 if exact else tolerance))
    return cases


def _has_tensor(case: Case) -> bool:
    return has_tensor((case.args, dict(case.kwargs)))


def _without_tensors(cases: Sequence[Case]) -> Sequence[Case]:
    """Return the cases as plain data, which can be stored and sent to another process."""
    return [
        replace(case, args=as_arrays(case.args), kwargs=as_arrays(dict(case.kwargs)))
        if _has_tensor(case)
        else case
        for case in cases
    ]


def _on_tensors(written: Callable[..., Any]) -> Callable[..., Any]:
    """Return a version for arrays of a function that was written for tensors."""

    @wraps(written)
    def on_arrays(*args: Any, **kwargs: Any) -> Any:
        return as_arrays(written(*as_tensors(args), **as_tensors(kwargs)))

    return on_arrays


def _parameters(reference: Callable[..., Any], count: int) -> list[str]:
    """Return the arguments' names for messages. A function written in C may not tell them."""
    with suppress(ValueError):
        if len(names := list(inspect.signature(reference).parameters)) >= count:
            return names[:count]
    return [f"argument {position}" for position in range(1, count + 1)]


def _drawn(inputs: _Inputs, rng: Generator) -> Sequence[Case]:
    """Return `inputs(rng)`, from a cache, since the generator starts alike for a whole class."""
    cases, rng.bit_generator.state = _draw(inputs, json.dumps(rng.bit_generator.state))
    return cases


@lru_cache(maxsize=64)
def _draw(inputs: _Inputs, state: str) -> tuple[Sequence[Case], Mapping[str, Any]]:
    rng = default_rng(0)
    rng.bit_generator.state = json.loads(state)
    return inputs(rng), rng.bit_generator.state
