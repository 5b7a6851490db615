"""The experiments that `diagnose` makes, in order."""

import inspect
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
import torch
from torch import nn

from mha_core._validation import InputError, size
from mha_core.checks._engine.functions import mistakes as general
from mha_core.checks._engine.functions.cases import Case
from mha_core.checks._engine.functions.probes import batch_mixed
from mha_core.checks._engine.functions.showing import block, compared
from mha_core.checks._engine.functions.specification import Evidence
from mha_core.checks._engine.result import Mistake, agree, told
from mha_core.checks._modules import calling, designs, mistakes
from mha_core.checks._modules.designs import Design
from mha_core.checks._modules.explaining import (
    Explainer,
    Explanation,
    Observation,
    is_triangle,
    specification,
    trial,
    with_slips,
)
from mha_core.checks._modules.masks import MaskExamination
from mha_core.checks._modules.report import UNEXPLAINED, DraftReport, ModuleReport
from mha_core.checks._modules.specimen import (
    LOUD,
    MANY,
    NORM_AFTER,
    NORM_BEFORE,
    ORIGINAL,
    CallFailed,
    Specimen,
)
from mha_core.checks._modules.watching import DROPOUTS, Projection
from mha_core.checks._questions import trainable
from mha_core.checks._questions._shared import mistakes as known

_GROUP = "random weights"
_LONG = (130, 32, 16, 8)  # tokens; the first that the module takes is used
_HARMLESS = "It can learn just as well, but weights from elsewhere will not work in it."
_CALL = "`call=lambda module, x: module(x, ...)`, where x has the shape (B, T, d)"


def examine(module: Any, d: int, h: int, call: Callable[..., Any] | None) -> ModuleReport:
    """Check the arguments of `diagnose`, and return its report."""
    d, h = size("d", d), size("h", h)
    _require_usable(module, call)
    module = getattr(module, "_orig_mod", module)  # what torch.compile wrapped
    examination = Examination(type(module).__name__, has_call=call is not None)
    with (
        torch.random.fork_rng(devices=[]),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
    ):
        torch.default_generator.manual_seed(0)
        try:
            examination.run(Specimen(module, d, h, call))
        except CallFailed as failure:
            examination.could_not_run(failure, module, d)
    return examination.report()


def _require_usable(module: Any, call: Any) -> None:
    if isinstance(module, type) and issubclass(module, nn.Module):
        name = module.__name__
        raise InputError(f"`{name}` is a class. Make a module from it first, as in {name}(d, h).")
    if not isinstance(module, nn.Module):
        raise InputError(
            f"diagnose needs a torch.nn.Module, but got a {type(module).__name__}. Put your "
            "weights into a module, and your code into its `forward`."
        )
    if any(nn.parameter.is_lazy(p) or p.is_meta for p in module.parameters()):
        raise InputError(
            "The module's parameters hold no numbers yet. Build it on the CPU, and call it once."
        )
    try:
        if call is not None:
            inspect.signature(call).bind_partial(module, None)
    except (TypeError, ValueError):
        raise InputError(f"`call` must take the module and the tokens, as in {_CALL}.") from None


class Examination(DraftReport):
    """Makes the experiments on one module, and gathers what they find."""

    specimen: Specimen
    explainer: Explainer

    def __init__(self, name: str, has_call: bool) -> None:
        super().__init__(name)
        self.has_call = has_call
        self.is_sound = False  # whether a right design gives its output, with no mask

    def could_not_run(self, failure: CallFailed, module: nn.Module, d: int) -> None:
        self.find("unknown", None, f"It could not be checked:\n\n{_quoted(failure)}")
        widths = sorted({n for p in module.parameters() if p.ndim > 1 for n in p.shape if n > 1})
        if widths and d not in widths:
            remedy = f"None of its matrices has a side of d = {d}. Their sides are {widths}."
        else:
            remedy = f"If it must be called in another way, say how with {_CALL}."
        self.findings.append(remedy)

    def run(self, specimen: Specimen) -> None:
        self.specimen = specimen
        if ORIGINAL in specimen.watched()[0].used:
            self.find(
                "unknown",
                None,
                "The experiments are made on a copy, but the copy reached the original's weights. "
                "`call` must use the module that it is handed, and the module must keep no lambda "
                "that refers to itself.",
            )
            return
        specimen.plant_weights()
        if self._is_repeatable():
            self.explainer = Explainer(specimen)
            self._compare()
        if specimen.changes_input:
            self.find("wrong", general.IN_PLACE)
        self._check_gradients()

    def _is_repeatable(self) -> bool:
        specimen = self.specimen
        x, watch = specimen.tokens(specimen.B, specimen.T), specimen.watch()
        first, second = specimen.run(x, watch=watch), specimen.run(x)
        if DROPOUTS & watch.operations:
            self.find("wrong", mistakes.DROPOUT_IN_EVAL)
        elif first.shape != second.shape or not np.allclose(first, second, 1e-4, 1e-4, True):
            self.find("wrong", general.UNREPEATABLE)
        else:
            return True
        self.facts.append("Its output was not compared with the reference. Mend this first.")
        return False

    def _observe(self, B: int, T: int) -> Observation:
        x = self.specimen.tokens(B, T)
        return Case(_GROUP, (x,), tolerance=self.explainer.tolerance), self.specimen.attempt(x)

    def _compare(self) -> None:
        specimen, explainer = self.specimen, self.explainer
        B, T = specimen.B, specimen.T
        main = self._observe(B, T)
        shorter = self._observe(2, T - 1)
        observed = [main, shorter] if shorter[1] is not None else [main]
        tried = (self._observe(1, n) for n in _LONG)
        long = next((each for each in tried if each[1] is not None), main)
        # The first token reaches as many tokens as a window holds.
        window = int(np.flatnonzero([True, *explainer.reach(long[0].args[0], 0)])[-1])
        window = window if 1 < window < long[0].args[0].shape[1] else 0
        found = explainer.explain(observed, window)
        if found is None:
            self._say_what_is_known(observed)
            return
        design = found.design
        self.is_sound = not (found.mistakes or found.suspects)
        if self.is_sound and window and not trial(specification(design), *long).passed:
            design = replace(design, window=window)
        self.description = self._describe(design)
        self._say_where_the_weights_are(design)
        self._check_design(design)
        if shorter[1] is None:
            self.find(
                "partial",
                mistakes.FIXED_LENGTH,
                f"It works for {T} tokens, but raises for {T - 1}.",
            )
        if not self.is_sound:
            self._say_which_mistakes(found, observed)
        elif self._check_other_inputs(design, long, is_fixed=shorter[1] is None):
            self._check_flags(design)
            self._check_sources(design)
            for name in specimen.calling.masks:
                MaskExamination(name, explainer, self).run(design)

    def _say_which_mistakes(self, found: Explanation, observed: Sequence[Observation]) -> None:
        """Report the mistakes that account for the outputs, with the smallest case."""
        self.verdict = "wrong"
        for mistake in self._that_apply(found.mistakes):
            self.find("wrong", mistake, found.detail)
        if known.SCALE_NO_ROOT in (*found.mistakes, *found.suspects):
            self.findings.append(
                "Dividing by √d_h twice does the same. `scaled_dot_product_attention` divides once "
                "by itself."
            )
        if found.suspects:
            self.findings.append("At these sizes, each of the following gives the same outputs.")
            self.findings += [told(mistake, "Possibly") for mistake in found.suspects]
        self._show(found.design, [self._observe(1, 2), self._observe(1, 3), *observed[::-1]])

    def _show(self, design: Design, observed: Iterable[Observation]) -> None:
        spec = specification(design)
        trials = (trial(spec, *each) for each in observed)
        if shown := next((t for t in trials if t.usable and not t.passed), None):
            assert shown.actual is not None
            shape, tolerance = shown.case.args[0].shape, shown.case.tolerance
            self.findings += [
                f"The smallest case that shows it has (B, T, d) = {shape}, and {shown.case.group}:",
                compared(shown.actual, shown.expected, tolerance),
            ]

    def _describe(self, design: Design) -> str:
        wiring, explainer, way = design.wiring, self.explainer, self.specimen.calling
        d_v = len(wiring.columns[2]) // wiring.h_kv
        biased = [any(p.biases for p in some) for some in (explainer.inputs, explainer.outputs)]
        rotated = design.rotary and 2 * len(design.rotary.angles)
        features = [
            "Causal"
            if design.causal
            else "Not causal" + " by itself" * bool(way.masks or way.flags),
            f"{wiring.h} head{'s' * (wiring.h > 1)} of {design.d_h}",
            d_v != design.d_h and f"values of {d_v}",
            wiring.h_kv < wiring.h and f"{wiring.h_kv} KV head{'s' * (wiring.h_kv > 1)}",
            design.window and f"a window of {design.window}",
            rotated and "rotary positions" + f" on {rotated} features" * (rotated < design.d_h),
            design.alibi and "ALiBi",
            design.cap and f"logits capped at {design.cap}",
            design.unit_rms and "QK-norm",
            *dict.fromkeys(self.specimen.norms.values()),
            design.residual and "a residual connection",
            "biases" if biased[0] else "an output bias" if biased[1] else "no biases",
            not explainer.outputs and "no output projection",
            DROPOUTS & explainer.training.operations and "dropout in training",
            way.layout != calling.BATCH_FIRST and f"for x of shape {way.layout}",
        ]
        return ", ".join(str(feature) for feature in features if feature)

    def _say_where_the_weights_are(self, design: Design) -> None:
        explainer = self.explainer
        places: dict[str, list[str]] = {}
        sources = [*map(explainer.names, design.wiring.columns), _names(explainer.outputs)]
        for letter, names in zip("QKVO", sources, strict=True):
            if names:
                places.setdefault(_listed(names), []).append(f"W_{letter}")
        where = "; ".join(f"{', '.join(roles)} in {names}" for names, roles in places.items())
        self.facts.append(f"Weights: {where}.")

    def _that_apply(self, found: Iterable[Mistake]) -> list[Mistake]:
        """Leave out the order of the columns if the weights are stored head by head."""
        names = _names(self.explainer.inputs)
        is_by_head = any(self.specimen.parameters[name].squeeze().ndim > 2 for name in names)
        return [mistake for mistake in found if mistake != known.INTERLEAVED or not is_by_head]

    def _check_design(self, design: Design) -> None:
        """Report a design that is attention, but not the one that the module's author meant."""
        explainer, specimen = self.explainer, self.specimen
        for mistake in self._that_apply(design.habit.mistakes):
            self.find("partial", mistake, _HARMLESS)
        roles = explainer.roles_by_name(design.wiring)
        if set(roles) == {0, 1, 2} and roles != [0, 1, 2]:
            mistake = known.QK_SWAPPED if roles == [1, 0, 2] else general.MIXED_UP
            self.find("partial", mistake, f"The parameters' names show this. {_HARMLESS}")
        if design.residual and not {NORM_BEFORE, NORM_AFTER} & set(specimen.norms.values()):
            self.find("partial", known.RESIDUAL, "Unless you meant it, it is now added twice.")
        if NORM_AFTER in specimen.norms.values() and not design.residual:
            self.find("partial", mistakes.AFTER_W_O)
        if not (design.causal or design.window) and self._means_to_be_causal():
            # A name or a stored triangle shows less surely what was meant than one that is used.
            self.find("wrong" if explainer.has_triangle else "partial", mistakes.MASK_IGNORED)
            if self.is_sound:
                self._show(replace(design, causal=True), [self._observe(1, 2)])
        used = _names([*explainer.inputs, *explainer.outputs])
        spare = [name for name in specimen.registered if name not in used]
        shape = sorted((explainer.concat, specimen.d))
        idle = [name for name in spare if sorted(specimen.registered[name].shape) == shape]
        if idle and not explainer.outputs and not design.wiring.mistakes:
            self.find("wrong", known.NO_OUTPUT_MATRIX, f"The output does not use {_listed(idle)}.")
        if any(
            np.array_equal(a.matrix, b.matrix)
            for a, b in product(explainer.inputs, explainer.outputs)
        ):
            self.find("wrong", mistakes.PROJECTION_REUSED)
        T = specimen.T
        if (T, T) in explainer.training.dropped_early and design.d_h != T:
            self.find("wrong", mistakes.DROPOUT_ON_SCORES)
        if specimen.calling.layout == calling.SEQUENCE_FIRST:
            self._check_first_axis()

    def _check_first_axis(self) -> None:
        """Judge attention along the first axis, which is right only for (T, B, d)."""
        module = self.specimen.module
        is_batch_first = getattr(module, "batch_first", None)
        if is_batch_first is None:
            is_batch_first = calling.names_the_batch_first(module.forward)
        wraps_torch = any(isinstance(m, nn.MultiheadAttention) for m in module.modules())
        remedy = " `nn.MultiheadAttention` needs `batch_first=True` for (B, T, d)." * wraps_torch
        if is_batch_first:
            self.find(
                "wrong", known.ACROSS_BATCH, f"It takes the first axis for the tokens.{remedy}"
            )
        elif is_batch_first is None and (wraps_torch or self.has_call):
            self.find(
                "unknown",
                None,
                "It takes the first axis of x for the tokens. If you mean that, say so with "
                "`call=lambda module, x: module(x.transpose(0, 1)).transpose(0, 1)`, with `[0]` "
                f"before the last transpose if it returns a tuple.{remedy}",
            )
            self.findings.append(told(known.ACROSS_BATCH, "Possibly"))

    def _means_to_be_causal(self) -> bool:
        if self.explainer.has_triangle:
            return True
        module, way = self.specimen.module, self.specimen.calling
        settings = [
            value for m in module.modules() for n, value in vars(m).items() if "causal" in n
        ]
        if way.masks or way.flags or self.has_call or any(value is False for value in settings):
            return False
        is_named = re.search(r"(?<!Non)Causal", self.name) or any(v is True for v in settings)
        own = (vars(m) for m in module.modules() if not type(m).__module__.startswith("torch."))
        is_switchable = any(v is False for each in own for n, v in each.items() if n != "training")
        stored = (b[..., :8, :8].numpy(force=True) for b in module.buffers() if b.ndim > 1)
        return not is_switchable and bool(is_named or any(map(is_triangle, stored)))

    def _check_other_inputs(self, design: Design, long: Observation, is_fixed: bool) -> bool:
        """Try long, short and large inputs, and return whether the design holds for long ones."""
        specimen, spec = self.specimen, specification(design)
        is_rounded = self.explainer.tolerance > 1e-3
        longest = specimen.T if is_rounded else long[0].args[0].shape[1]
        if not is_rounded and not trial(spec, *long).passed:
            detail = f"It equals the reference on {specimen.T} tokens, but not on {longest}."
            self.find("unknown", None, f"{detail} No known design or mistake accounts for that.")
            self._show(design, [long])
            return False
        for B, T in [(1, specimen.T), *[(2, 1)] * (not is_fixed)]:
            if not trial(spec, *(edge := self._observe(B, T))).passed:
                self.find("wrong", known.IN_LENGTH_ONE, f"It fails for B = {B} and T = {T}.")
                self._show(design, [edge])
        x = specimen.tokens(MANY, specimen.T)
        x[1:] *= LOUD
        large = Case("large logits", (x,), tolerance=0.05), specimen.attempt(x)
        if not is_rounded and not trial(spec, *large).passed:
            found = with_slips(design, [large], mistakes.LARGE_SLIPS)
            for mistake in found.mistakes if found and found.mistakes else [known.IN_LARGE_LOGITS]:
                self.find("partial", mistake, "With logits of ordinary size it is right.")
            self._show(design, [large])
        self.facts.append(f"It was compared on up to {longest} tokens, with random weights.")
        return True

    def _check_flags(self, design: Design) -> None:
        """Try each argument such as `causal=`, both ways."""
        for name in self.specimen.calling.flags:
            case = self._observe(self.specimen.B, self.specimen.T)[0]
            off, on = (
                self.specimen.attempt(*case.args, **{name: value}) for value in (False, True)
            )
            if on is None or off is None or not re.search("causal|^mask(ed)?$|use_mask", name):
                continue
            causal, plain = replace(design, causal=True), replace(design, causal=False)
            when = f"This shows with `{name}=True`."
            if agree(on, causal(*case.args), case.tolerance):
                if agree(off, plain(*case.args), case.tolerance):
                    self.facts.append(f"`{name}=True` makes it causal.")
            elif agree(on, plain(*case.args), case.tolerance):
                self.find("wrong", mistakes.MASK_IGNORED, when)
            elif found := self.explainer.slipped([causal], [(case, on)]):
                for mistake in found.mistakes or [mistakes.IN_THE_MASK]:
                    self.find("wrong", mistake, when)
                self._show(causal, [(case, on)])
            else:
                self.find("unknown", None, f"With `{name}=True`, it is not causal attention.")

    def _check_sources(self, design: Design) -> None:
        """Give `forward(query, key, value)` other tokens for each of its arguments."""
        specimen, way = self.specimen, self.specimen.calling
        names = [*way.tokens, *way.optional]
        if not 1 < len(names) <= 3 or specimen.norms:
            return
        inputs = [specimen.tokens(specimen.B, specimen.T) for _ in names]
        if (actual := specimen.attempt(*inputs)) is None:
            return
        for order in product(range(len(names)), repeat=3):
            if agree(actual, design(*(inputs[n] for n in order)), self.explainer.tolerance):
                q, k, v = (f"`{names[n]}`" for n in order)
                used = f"Queries come from {q}, keys from {k}, and values from {v}."
                called = [designs.role_named(names[n]) for n in order]
                is_parted = (
                    order[1] != order[2] and len(names) == 2 and calling.is_context(names[1])
                )
                if not set(order) >= set(range(len(way.tokens))):
                    self.find("wrong", general.UNUSED, used)
                elif is_parted or (set(called) == {0, 1, 2} and called != [0, 1, 2]):
                    self.find("wrong", general.MIXED_UP, used)
                elif len(set(order)) > 1:
                    self.facts.append(used)
                    inputs[order[0]] = inputs[order[0]][:, :-1]
                    if order[0] == 0 and 0 not in order[1:] and specimen.attempt(*inputs) is None:
                        self.facts.append("It raises if there are fewer queries than keys.")
                return
        if way.optional:  # They may be joined to x, as a memory is.
            self.facts.append(f"What it does with {_listed(way.optional)} was not confirmed.")
        else:
            self.find("unknown", None, f"It differs from the reference if {_listed(names)} differ.")

    def _check_gradients(self) -> None:
        specimen = self.specimen
        watch, *projections = specimen.watched()
        weights = _names([p for some in projections for p in some])
        try:
            gradients = specimen.gradients()
        except CallFailed as failure:
            self.find("wrong", None, f"It cannot be trained:\n\n{_quoted(failure)}")
            return
        if loose := [name for name in weights if name not in specimen.registered]:
            self.find(
                "wrong",
                mistakes.UNREGISTERED,
                f"{len(loose)} of its matrices are missing from `parameters()`.",
            )
        if (frozen := specimen.frozen & set(weights)) and frozen != set(weights):
            self.find("partial", mistakes.NO_GRADIENT, f"{_listed(frozen)} has no `requires_grad`.")
        trained = {
            n: g
            for n, g in gradients.items()
            if n in specimen.registered.keys() - specimen.frozen or n in weights
        }
        # A fused matrix may lose the gradient of just its queries, keys or values. But other
        # mistakes leave zeros too, so these count only if the output is right.
        cut = [
            name
            for name, gradient in trained.items()
            if gradient is None
            or (self.is_sound and name in weights and np.mean(gradient == 0) > 0.05)
        ]
        if known.NO_OUTPUT_MATRIX in self.mistakes:
            return
        used = [name for name in cut if name in watch.used]
        if any(trained[name] is not None or specimen.affects_output(name) for name in used):
            self.find("wrong", mistakes.NO_GRADIENT, f"None reaches {_listed(used)}.")
        elif used:
            self.find(
                "wrong", mistakes.RESULT_DROPPED, f"The output does not depend on {_listed(used)}."
            )
        elif cut:
            self.find(
                "partial", mistakes.UNUSED_PARAMETER, f"`forward` does not use {_listed(cut)}."
            )
        elif self.verdict == "right" and not all(np.isfinite(g).all() for g in trained.values()):  # type: ignore[arg-type]
            self.find("wrong", trainable.NAN_GRADIENT)

    def _say_what_is_known(self, observed: Sequence[Observation]) -> None:
        """Report on a module that no design and no known mistake accounts for."""
        specimen, explainer = self.specimen, self.explainer
        case, actual = observed[0]
        assert actual is not None
        read = {len(p.matrix) * specimen.h for p in explainer.inputs}
        spec = specification(lambda x: actual)
        trials = [trial(spec, case, actual)]
        mixed = batch_mixed(Evidence(spec, trials, trials, lambda c: specimen.attempt(*c.args)))
        if read == {specimen.d} and specimen.h > 1:
            self.find("wrong", known.INPUT_SPLIT)
        elif explainer.ignores_scores:
            self.find("wrong", mistakes.WEIGHTS_UNUSED)
        elif not np.isfinite(actual).all():
            self.find("wrong", general.NOT_FINITE)
        elif mixed:
            self.find("wrong", mixed.mistake, mixed.detail)
        elif explainer.has_triangle and not explainer.is_causal:
            self.find("wrong", general.SEES_FUTURE, "It applies a triangular mask.")
        else:
            self.find("unknown", None, UNEXPLAINED)
        first, last = _names(explainer.inputs), _names(explainer.outputs)
        self.facts += [
            "What was established:",
            f"It turns x of shape {case.args[0].shape} into {actual.shape}, the same each time.",
            f"The tokens are projected by {_listed(first)}, to {explainer.width} columns in all."
            if first
            else "No trainable matrix is applied to the tokens.",
            *[f"After that comes {_listed(last)}."] * bool(last),
        ]
        if explainer.are_values_normalised:
            self.facts.append("A norm acts on the values, or on the heads' results.")
        if np.isfinite(actual).all():
            reads = "No earlier token reads" if explainer.is_causal else "Earlier tokens read"
            self.facts.append(f"{reads} the last one.")
            self.facts += ["The sequences of a batch do not affect each other."] * (not mixed)


def _quoted(failure: CallFailed) -> str:
    return block([fill(line, 80) for line in str(failure).splitlines()])


def _names(projections: Iterable[Projection]) -> list[str]:
    return sorted({name for projection in projections for name in projection.names})


def _listed(names: Iterable[str]) -> str:
    """Return names as code, with those of a list of heads as one."""
    names = sorted(names)
    kinds = dict.fromkeys(re.sub(r"\d+", "*", name) if len(names) > 3 else name for name in names)
    *first, last = [f"`{name}`" for name in kinds][:4] + ["more"] * (len(kinds) > 4) or ["nothing"]
    return f"{', '.join(first)} and {last}" if first else last
