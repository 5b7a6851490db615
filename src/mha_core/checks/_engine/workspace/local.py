"""The workspace of answers that live in this process."""

import copy
import inspect
import io
import logging
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import Any, TextIO

import numpy as np

from mha_core.checks._engine.workspace.mend import mended, tensor_types
from mha_core.checks._engine.workspace.plain import NotPlainError, plain
from mha_core.checks._engine.workspace.protocol import Reply
from mha_core.checks._engine.workspace.provenance import library_sources
from mha_core.checks._engine.workspace.watch import watching

_STUB_NAMES = ("NotImplementedError",)


class LocalWorkspace:
    """Answers in `namespace`, made by running `cells`. Only KeyboardInterrupt gets out of it."""

    def __init__(
        self, namespace: dict[str, Any], cells: Sequence[str] = (), sink: TextIO | None = None
    ) -> None:
        """What the answers print goes to `sink`, or nowhere."""
        self._sink = sink or _Sink()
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
        mend: Sequence[str] = (),
    ) -> Reply:
        answer = self._namespace.get(name, ...)
        if answer is ...:
            return Reply(unanswered=True)
        if not callable(answer):
            return Reply(error=f"TypeError: {name} is a {type(answer).__name__}, not a function")
        args, kwargs = list(args), dict(kwargs or {})
        if kwargs and not _accepts(answer, *args, **kwargs):
            # The student has renamed the parameter.
            args, kwargs = [*args, *kwargs.values()], {}
        if not mend:
            return self._call(answer, args, kwargs)
        replies = []
        for dtype in tensor_types():
            with mended(self._namespace, mend, dtype):
                replies.append(self._call(answer, args, kwargs))
            if not replies[-1].error:
                return replies[-1]
        return replies[0]

    def _call(self, answer: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Reply:
        given = copy.deepcopy(args)
        reply = self._run(lambda: answer(*given, **kwargs))
        changed = (
            position
            for position, (before, after) in enumerate(zip(args, given, strict=True))
            if isinstance(before, np.ndarray)
            and (before.shape, before.tobytes()) != (after.shape, after.tobytes())
        )
        return replace(reply, changed_arguments=tuple(changed))

    def _run(self, action: Callable[[], Any]) -> Reply:
        calls: list[str] = []
        try:
            with _quiet(self._sink):
                with watching(self._namespace, calls):
                    value = action()
                return Reply(plain(value), library_calls=tuple(calls))
        except KeyboardInterrupt:
            raise
        except NotPlainError as error:
            return Reply(error=f"TypeError: it gave {error}", library_calls=tuple(calls))
        except BaseException as error:
            # torch raises NotImplementedError too, but with a long message.
            if isinstance(error, NotImplementedError) and len(repr(error.args)) < 40:
                return Reply(unanswered=True)
            return Reply(error=self._describe(error), library_calls=tuple(calls))

    def _describe(self, error: BaseException) -> str:
        text = "".join(traceback.format_exception_only(error)).strip()[:400]
        own = [
            (frame, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals is self._namespace
        ]
        if not own:
            return text
        frame, line = own[-1]
        return f"{text} (in {frame.f_code.co_name}, line {line} of its cell)"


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
    """nbgrader fails a test cell that writes anything to stderr."""
    with (
        redirect_stdout(sink),
        redirect_stderr(sink),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


@contextmanager
def notebook_workspace(namespace: dict[str, Any]) -> Iterator[LocalWorkspace]:
    """The answers of a running notebook. Logging is off meanwhile: its handlers hold stderr."""
    history = namespace.get("_ih")  # where IPython keeps the cells that it has run
    level = logging.root.manager.disable
    logging.disable()
    try:
        yield LocalWorkspace(namespace, [*map(str, history)] if isinstance(history, list) else ())
    finally:
        logging.disable(level)
