"""The workspace of answers that live in this process."""

import inspect
import io
import sys
import traceback
import tracemalloc
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import FrameType
from typing import Any, TextIO

import numpy as np

from mha_core.checks._engine.deferred import import_if_wanted
from mha_core.checks._engine.workspace.callers import CALLERS, THROUGH
from mha_core.checks._engine.workspace.libraries import library_sources, watching
from mha_core.checks._engine.workspace.plain import NotPlainError, copies, plain_and_kind
from mha_core.checks._engine.workspace.protocol import (
    AS_TENSORS,
    NO_MEND,
    WITH_TORCH,
    Calls,
    Mend,
    Reply,
)
from mha_core.checks._engine.workspace.stand_ins import (
    FORWARDING,
    mended,
    result_forms,
    tensor_types,
)
from mha_core.checks._engine.workspace.tensors import ABOUT_FLOAT64, as_tensors, fingerprint

# A function that needs arguments is still its stub if this is the first name in its code.
_STUB_NAMES = ("NotImplementedError",)


class LocalWorkspace:
    """The answers in `namespace`, which came from running `cells`.

    Whatever an answer raises becomes a Reply, except for KeyboardInterrupt.
    """

    def __init__(
        self, namespace: dict[str, Any], cells: Sequence[str] = (), sink: TextIO | None = None
    ) -> None:
        """Send what the answers print to `sink`, or discard it if there is none."""
        self._sink: Any = sink or _Sink()
        self._namespace = namespace
        self._cells = cells

    def read(self, name: str) -> Reply:
        answer = self._namespace.get(name, ...)
        if answer is ...:
            return Reply(unanswered=True)
        if not callable(answer):
            reply = self._run(lambda: answer)
        elif _accepts(answer):
            reply = self._run(answer)
        else:
            stub = inspect.isfunction(answer) and answer.__code__.co_names[:1] == _STUB_NAMES
            return Reply(value="<a function that needs arguments>", unanswered=stub)
        calls = dict.fromkeys([*reply.library_calls, *library_sources(name, self._cells)])
        return replace(reply, library_calls=tuple(calls))

    def call(
        self,
        name: str,
        args: Sequence[Any],
        kwargs: Mapping[str, Any] | None = None,
        mend: Mend = NO_MEND,
    ) -> Reply:
        if WITH_TORCH in mend and not sys.modules.get("torch") and not find_spec("torch"):
            return Reply(error="ModuleNotFoundError: No module named 'torch'")
        answer = self._namespace.get(name, ...)
        if answer is ...:
            return Reply(unanswered=True)
        if not callable(answer):
            return Reply(error=f"TypeError: {name} is a {type(answer).__name__}, not a function")
        args, kwargs = list(args), dict(kwargs or {})
        if THROUGH in kwargs:
            answer = partial(CALLERS[kwargs.pop(THROUGH)], answer)
        if kwargs and not _accepts(answer, *args, **kwargs):
            args, kwargs = _without_names(answer, args, kwargs)
        if not mend:
            return self._call(answer, args, kwargs)
        if WITH_TORCH in mend:
            import_module("torch")
        elif AS_TENSORS in mend:
            import_if_wanted("torch", self._namespace, self._cells)
        types = tensor_types()
        if AS_TENSORS in mend and len(types) > 1:
            _, float64, float32 = types
            reply = self._call_mended(answer, args, kwargs, mend, float64, tensors=True)
            # Some answers cannot take float64, because they make float32 tensors of their own.
            if ABOUT_FLOAT64.search(reply.error):
                return self._call_mended(answer, args, kwargs, mend, float32, tensors=True)
            return reply
        return _first_sound(self._call_mended(answer, args, kwargs, mend, t) for t in types)

    def _call_mended(
        self,
        answer: Callable[..., Any],
        args: list[Any],
        kwargs: dict[str, Any],
        mend: Mend,
        dtype: Any,
        tensors: bool = False,
    ) -> Reply:
        """Call with stand-ins that return `dtype`. With `tensors`, the arguments have it too."""

        def with_results_as(form: str) -> Reply:
            with mended(self._namespace, mend, dtype, form, keep=answer) as (stood_in, unmended):
                reply = self._call(answer, args, kwargs, dtype if tensors else None)
            return replace(reply, stood_in=tuple(stood_in), unmended=tuple(unmended))

        return _first_sound(map(with_results_as, result_forms(mend)))

    def expect(self, name: str, calls: Calls, mend: Mend = NO_MEND) -> None:
        """Do nothing, since calls in this process gain nothing from being made together."""

    def _call(
        self, answer: Callable[..., Any], args: list[Any], kwargs: dict[str, Any], dtype: Any = None
    ) -> Reply:
        return _with_usual_settings(partial(self._call_once, answer, args, kwargs, dtype))

    def _call_once(
        self, answer: Callable[..., Any], args: list[Any], kwargs: dict[str, Any], dtype: Any
    ) -> Reply:
        given, options = (
            (copies(args), kwargs) if dtype is None else as_tensors((args, kwargs), dtype)
        )
        before = [*map(fingerprint, given)]
        reply = self._run(lambda: answer(*given, **options))
        changed = tuple(n for n, arg in enumerate(given) if not _is_unchanged(before[n], arg))
        return replace(reply, changed_arguments=changed) if changed else reply

    def _run(self, action: Callable[[], Any]) -> Reply:
        calls: list[str] = []
        try:
            # A generator does its work only as it is read, so the reading is watched too.
            with _quiet(self._sink), watching(self._namespace, calls):
                value, held_tensors = plain_and_kind(action())
            return Reply(value, library_calls=tuple(calls), held_tensors=held_tensors)
        except KeyboardInterrupt:
            raise
        except NotPlainError as error:
            return Reply(error=f"TypeError: it gave {error}", library_calls=tuple(calls))
        except BaseException as error:
            # torch raises NotImplementedError too, but with a long message.
            if isinstance(error, NotImplementedError) and len(repr(error.args)) < 40:
                return Reply(unanswered=True)
            names = {
                name for frame, _ in self._own_frames(error)[-1:] for name in frame.f_code.co_names
            }
            in_numpy = "torch" not in names and not names.isdisjoint({"np", "numpy"})
            base = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            return Reply(
                error=self._describe(error),
                error_base=base.__name__,
                library_calls=tuple(calls),
                in_numpy_code=in_numpy,
            )

    def _describe(self, error: BaseException) -> str:
        text = "".join(traceback.format_exception_only(error)).strip()[:400]
        own = self._own_frames(error)
        if not own:
            return text
        frame, line = own[-1]
        return f"{text} (in {frame.f_code.co_name}, line {line} of its cell)"

    def _own_frames(self, error: BaseException) -> list[tuple[FrameType, int]]:
        frames = traceback.walk_tb(error.__traceback__)
        return [(frame, line) for frame, line in frames if self._is_own(frame)]

    def _is_own(self, frame: FrameType) -> bool:
        return frame.f_globals is self._namespace and frame.f_code is not FORWARDING


def _first_sound(replies: Iterable[Reply]) -> Reply:
    """Return the first reply that has no error, or else the very first."""
    failed = []
    for reply in replies:
        if not reply.error:
            return reply
        failed.append(reply)
    return failed[0]


def _is_unchanged(before: list[Any], argument: Any) -> bool:
    try:
        return fingerprint(argument) == before
    except Exception:  # the answer may have put anything into a list, even the list itself
        return False


def _without_names(
    answer: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Return the arguments by position, for an answer whose parameters have other names."""
    if not _accepts(answer, *args):
        by_position = _accepts(answer, *args, *kwargs.values())
        if not by_position or kwargs.keys() & inspect.signature(answer).parameters.keys():
            return args, kwargs
    elif all(value is False for value in kwargs.values()):
        # In a flag's place there may be a `mask=None`, to which False would hide everything.
        parameters = list(inspect.signature(answer).parameters.values())[len(args) :]
        if all(parameter.default is None for parameter in parameters):
            return args, {}
    return [*args, *kwargs.values()], {}


def _accepts(function: Any, /, *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    return True


class _Sink(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def _quiet(sink: Any) -> Iterator[None]:
    """Silence prints and warnings, since nbgrader fails a test cell that writes to stderr."""
    with (
        redirect_stdout(sink),
        redirect_stderr(sink),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


def _with_usual_settings(call: Callable[[], Reply]) -> Reply:
    """Make a call free of the process-wide settings that other cells have left behind.

    A cell that switches gradients off, for example, must not make a right layer look wrong. An
    answer that then raises may rely on the notebook's settings, so it is tried with those too.
    """
    with ExitStack() as undo:
        changed = _reset(undo)
        reply = call()
    if changed and reply.error and not reply.stopped:
        as_left = call()
        return reply if as_left.error else as_left
    return reply


def _reset(undo: ExitStack) -> bool:
    """Reset each unusual setting until `undo` closes, and return whether torch had any."""
    if tracemalloc.is_tracing():  # its peak would include what earlier cells allocated
        undo.callback(tracemalloc.start, tracemalloc.get_traceback_limit())
        tracemalloc.stop()
    if not (torch := sys.modules.get("torch")):
        return False
    contexts = []
    if torch.is_inference_mode_enabled():
        contexts.append(lambda: torch.inference_mode(False))
    if not torch.is_grad_enabled():
        contexts.append(torch.enable_grad)
    if torch.is_anomaly_enabled():
        contexts.append(lambda: torch.autograd.set_detect_anomaly(False))
    if torch.is_autocast_enabled("cpu"):
        contexts.append(lambda: torch.autocast("cpu", enabled=False))
    for context in contexts:
        undo.enter_context(context())
    # float64 is left as it is: it harms no answer, and some rely on its precision.
    if is_coarse := torch.get_default_dtype().itemsize < 4:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
    return bool(contexts or is_coarse)
