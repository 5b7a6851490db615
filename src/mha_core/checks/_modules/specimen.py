"""A copy of a module, on which experiments are made with NumPy arrays of shape (B, T, d)."""

import copy
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from math import sqrt
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mha_core._validation import Array
from mha_core.checks._engine.result import agree, short
from mha_core.checks._modules import calling
from mha_core.checks._modules.watching import (
    HALF_PRECISION,
    TOKENS,
    Projection,
    Watch,
    as_numpy,
    tensors_in,
)

ORIGINAL = "the original module"
NORM_BEFORE, NORM_INSIDE, NORM_AFTER = "a norm before it", "QK-norm", "a norm after it"
LOUD = 18  # times the tokens, which gives logits of about 1000
MANY = 12  # loud sequences, so that in some row every visible logit is far below 0
_LONGEST_FIXED = 256  # tokens, for a module that takes one length only


class CallFailed(Exception):
    """The module raised, or returned no tensor with a row for each token."""


class _DetachedCopies(TorchFunctionMode):
    """Lets a module be copied although it has kept a tensor from its last forward pass."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone().requires_grad_()
        return func(*args, **(kwargs or {}))


class Specimen:
    """The copy, in `eval()` mode and in float32 at least. Making one finds a way to call it."""

    def __init__(self, module: nn.Module, d: int, h: int, call: Callable[..., Any] | None) -> None:
        self.d, self.h, self.rng = d, h, np.random.default_rng(0)
        self._original = [(ORIGINAL, parameter) for parameter in module.parameters()]
        copied: dict[int, Any] = {}
        try:
            with _DetachedCopies():
                self.module = copy.deepcopy(module, copied)
        except Exception as error:
            raise CallFailed(f"copy.deepcopy raised {_described(error)}") from None
        self.module.eval()
        tensors = [t for t in copied.values() if isinstance(t, Tensor) and t.is_floating_point()]
        self.was_half = any(tensor.dtype in HALF_PRECISION for tensor in tensors)
        for tensor in tensors:
            tensor.data = tensor.data.to(torch.promote_types(tensor.dtype, torch.float32))
        self.registered = dict(self.module.named_parameters())
        known = set(map(id, self.registered.values()))
        loose = [t for t in tensors if id(t) not in known and t.requires_grad]
        self.parameters = self.registered | {f"loose {n}": t for n, t in enumerate(loose)}
        self.frozen = {name for name, p in self.parameters.items() if not p.requires_grad}
        self._like = next(iter([*self.parameters.values(), torch.zeros(1)])).detach()
        self.norms: dict[nn.Module, str] = {}
        self.bypassed = {NORM_BEFORE, NORM_INSIDE, NORM_AFTER}
        self._is_always_watched = self.was_half
        self.changes_input = False

        # The sizes differ, so that a mask or a softmax along the wrong axis cannot pass.
        self.B = 2 if h == 3 else 3
        forward = partial(call, self.module) if call else self.module
        signed = forward if call else self.module.forward
        widths = (getattr(module, n, None) for n in ("rotary_ndims", "rotary_dim", "head_dim"))
        width = next((width for width in widths if isinstance(width, int) and width), d // h)
        self._ways = calling.callings(forward, signed, h, width)
        self.calling, self.T = self._first_that_runs()

    def tokens(self, B: int, T: int) -> Array:
        return self.rng.normal(size=(B, T, self.d)).astype(as_numpy(self._like).dtype)

    def run(self, *inputs: Array, watch: Watch | None = None, **given: Any) -> Array:
        """Return the output for these tokens. `given` are further arguments of `forward`."""
        return as_numpy(self._output(inputs, watch, given))

    def attempt(self, *inputs: Array, **given: Any) -> Array | None:
        """Return the output, or None if the module does not take these arguments."""
        with suppress(CallFailed):
            return self.run(*inputs, **given)
        return None

    def watch(self, gains: Mapping[Hashable, Array] | None = None) -> Watch:
        return Watch([*self._original, *self.parameters.items()], gains)

    def watched(self) -> tuple[Watch, list[Projection], list[Projection]]:
        """Return the record of a pass, the projections of the tokens, and those that follow."""
        watch = self.watch()
        output = self._output([self.tokens(self.B, self.T)], watch, {})
        first = [p for p in watch.projections.values() if p.reads_tokens]
        return watch, first, [p for p in watch.behind(output) if not p.reads_tokens]

    def plant_weights(self) -> None:
        """Give the projections random weights and no biases, so that logits have a spread of 1.

        A module's own weights may be zero, or so small that any scale gives the same output.
        """
        for parameter in self.parameters.values():
            parameter.requires_grad_(parameter.is_floating_point())
        watch = self._set_norms_aside()
        spreads = {n: 1 / sqrt(len(p.matrix)) for p in watch.projections.values() for n in p.names}
        self._plant(spreads)
        # A matrix may be a multiple of its parameters, or be made from several, as in weight_norm.
        for _ in range(8):
            made = self.watched()[0].projections.values()
            actual = {p: float(np.linalg.norm(p.matrix)) / sqrt(p.matrix.shape[1]) for p in made}
            off = {n: s ** (1 / len(p.names)) for p, s in actual.items() for n in p.names if s > 0}
            if all(0.8 < factor < 1.25 for factor in off.values()):
                break
            for name in off.keys() & self.parameters.keys():
                self.parameters[name].data /= off[name]
        self._plant(dict.fromkeys(self._biases() - set(spreads), 0))
        self._settle_calling()

    def plant_biases(self) -> None:
        self._plant(dict.fromkeys(self._biases(), 0.3))

    def gradients(self) -> dict[str, Array | None]:
        """Return each parameter's gradient for a random loss, with the norms in place."""
        bypassed, self.bypassed = self.bypassed, set()
        output = self._output([self.tokens(self.B, self.T)], None, {})
        self.bypassed = bypassed
        wanted = {name: p for name, p in self.parameters.items() if p.requires_grad}
        if not output.requires_grad or not wanted:
            return dict.fromkeys(wanted)
        try:
            loss = (output * torch.randn_like(output)).sum()
            found = torch.autograd.grad(loss, list(wanted.values()), allow_unused=True)
        except RuntimeError as error:
            raise CallFailed(f"backward() raised {_described(error)}") from None
        return {n: g if g is None else as_numpy(g) for n, g in zip(wanted, found, strict=True)}

    def affects_output(self, name: str) -> bool:
        """Return whether the output changes with this parameter."""
        x, parameter = self.tokens(self.B, self.T), self.parameters[name]
        before, kept = self.run(x), parameter.data
        parameter.data = 2 * kept + 1
        after, parameter.data = self.run(x), kept
        return not np.array_equal(before, after, equal_nan=True)

    def _output(self, inputs: Any, watch: Watch | None, given: Mapping[str, Any]) -> Tensor:
        layout, (B, T, _) = self.calling.layout, inputs[0].shape
        if layout == calling.UNBATCHED and B > 1:
            each = [self._output([x[n : n + 1] for x in inputs], watch, given) for n in range(B)]
            with watch or nullcontext():
                return torch.cat(each)
        there, back = _ARRANGEMENTS[layout]
        tensors = [there(torch.tensor(x).to(self._like)).contiguous() for x in inputs]
        watch = watch or (self.watch() if self._is_always_watched else None)
        for tensor in tensors if watch else ():
            watch.label(tensor, frozenset({TOKENS}))  # type: ignore[union-attr]
        try:
            with watch or nullcontext():
                result = self.calling(tensors, given)
        except Exception as error:
            raise CallFailed(f"raised {_described(error)}") from None
        self.changes_input |= not np.array_equal(as_numpy(back(tensors[0])), inputs[0])
        outputs = [t for t in tensors_in(result) if t.is_floating_point()]
        fitting = [back(t) for t in outputs if t.ndim == tensors[0].ndim]
        fitting = [t for t in fitting if t.shape[:2] == (B, T)]
        if not fitting:
            got = f"shape {tuple(outputs[0].shape)}" if outputs else short(repr(result), 60)
            raise CallFailed(f"returned {got} for x of shape {tuple(tensors[0].shape)}")
        # Attention weights may stand before the output in a tuple.
        return min(fitting, key=lambda t: (t.shape[-1] != self.d, t.shape[-1] == T))

    def _first_that_runs(self) -> tuple[calling.Calling, int]:
        """Return a way to call the module, and a number of tokens that it takes."""
        stored = {n for buffer in self.module.buffers() for n in buffer.shape[-2:]}
        lengths = [
            7 if self.h == 5 else 5,
            4,
            *sorted(n for n in stored if 2 < n <= _LONGEST_FIXED),
        ]
        failures = []
        for T in dict.fromkeys(lengths):
            for way in self._ways:
                self.calling = way
                try:
                    self.run(self.tokens(self.B, T), watch=(watch := self.watch()))
                except CallFailed as failure:
                    failures.append((bool(watch.projections), failure))
                else:
                    self._is_always_watched |= "_to_copy" in watch.operations
                    return self.calling, T
        raise next((failure for got_far, failure in failures if got_far), failures[0][1])

    def _settle_calling(self) -> None:
        """Choose a required mask that hides nothing, the rotary tables, and the tokens' axis."""
        x = self.tokens(self.B, self.T)
        if (first := self.calling).blanks:
            # Where every key is hidden, the output is NaN, or is linear in x.
            for way in (w for w in self._ways if w.blanks and w.layout == first.layout):
                self.calling = way
                once, twice = self.attempt(x), self.attempt(2 * x)
                if (
                    once is not None
                    and np.isfinite(once).all()
                    and not agree(twice, 2 * once, 1e-3)
                ):
                    break
            else:
                self.calling = first
        if (first := self.calling).takes_tables:
            ways = (replace(first, table=table) for table in calling.TABLES)
            self.calling = next((way for way in ways if self._sees_only_distances(way, x)), first)
        if self.calling.layout == calling.BATCH_FIRST:
            other = x.copy()
            other[0, 0] = self.tokens(1, 1)
            moved = (np.abs(self.run(other) - self.run(x)) > 1e-4).any(axis=-1)
            if moved[1:, 0].any() and not moved[:, 1:].any():
                self.calling = replace(self.calling, layout=calling.SEQUENCE_FIRST)

    def _sees_only_distances(self, way: calling.Calling, x: Array) -> bool:
        """Return whether moving every position changes nothing, as with tables that suit it."""
        self.calling = way
        here = self.attempt(x)
        self.calling = replace(way, start=3)
        return here is not None and agree(self.attempt(x), here, 1e-3)

    def _biases(self) -> set[str]:
        projections = self.watched()[0].projections.values()
        return {name for p in projections for names in p.biases for name in names}

    def _plant(self, spreads: Mapping[str, float]) -> None:
        for name, parameter in self.parameters.items():
            if name in spreads:
                parameter.data = torch.randn_like(parameter) * spreads[name]

    def _set_norms_aside(self) -> Watch:
        """Find the sub-modules that normalise each token, and make them pass it on unchanged."""
        watch = self.watch()
        seen: dict[nn.Module, Tensor] = {}

        def hook(module: nn.Module, args: Any, output: Any) -> Any:
            if len(args) != 1 or not isinstance(args[0], Tensor):
                return None
            seen.setdefault(module, args[0])
            return args[0] if self.norms.get(module) in self.bypassed else None

        for module in self._small_modules():
            module.register_forward_hook(hook)
        self.run(self.tokens(self.B, self.T), watch=watch)
        for module, x in list(seen.items()):
            if _is_norm(module, x):
                behind = [projection.reads_tokens for projection in watch.behind(x)]
                place = NORM_BEFORE if not behind else NORM_INSIDE if all(behind) else NORM_AFTER
                self.norms[module] = place
        return watch

    def _small_modules(self) -> Iterator[nn.Module]:
        for module in self.module.modules():
            is_plain = not isinstance(module, torch.jit.ScriptModule) and module is not self.module
            if is_plain and all(p.squeeze().ndim < 2 for p in module.parameters()):
                yield module


_ARRANGEMENTS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]] = {
    calling.BATCH_FIRST: (lambda x: x, lambda y: y),
    calling.SEQUENCE_FIRST: (lambda x: x.transpose(0, 1), lambda y: y.transpose(0, 1)),
    calling.UNBATCHED: (lambda x: x[0], lambda y: y[None]),
    calling.CHANNELS_FIRST: (lambda x: x.mT, lambda y: y.mT),
}


def _is_norm(module: nn.Module, like: Tensor) -> bool:
    """Return whether each feature of the output follows that of a LayerNorm or an RMSNorm."""
    if not like.is_floating_point() or like.ndim < 2:
        return False
    x = torch.randn_like(like) * (1 + 9 * torch.rand_like(like[..., :1]))
    try:
        y = as_numpy(module.forward(x.clone()).reshape(-1, x.shape[-1]))
    except Exception:  # It is then no norm, whatever the reason.
        return False
    rows = as_numpy(x).reshape(-1, x.shape[-1])
    for centred in (rows, rows - rows.mean(axis=-1, keepdims=True)):
        unit = centred / np.linalg.norm(centred, axis=-1, keepdims=True)
        if y.shape == unit.shape and y.std(axis=0).any():
            a, b = unit - unit.mean(axis=0), y - y.mean(axis=0)
            if agree(a * (a * b).sum(axis=0) / (a * a).sum(axis=0), b, 1e-3):
                return True
    return False


def _described(error: Exception) -> str:
    """Return an error's words, and the last line of the user's own code that led to it."""
    libraries = (str(Path(torch.__file__).parent), str(Path(__file__).parent), copy.__file__)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame.line for frame in frames if not frame.filename.startswith(libraries)]
    where = f"\nat: {short(own[-1], 120)}" if own and own[-1] else ""
    return f"{type(error).__name__}: {short(error, 300)}{where}"
