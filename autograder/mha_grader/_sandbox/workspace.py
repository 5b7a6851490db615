"""A student's notebook in a sandbox, as the Workspace that checks talk to.

When a cell or a call ends the process, the next request gets a new process in which the earlier
cells have been run again. So a hang, crash or exit costs only what caused it.
"""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

from mha_core._interface.checks import Reply
from mha_grader._sandbox.launcher import Launcher
from mha_grader._sandbox.outputs import CellRun
from mha_grader._sandbox.process import Process, Stopped, memory_limit

# Slow imports, and the words that show a notebook may want them.
_HEAVY = {"torch": re.compile("torch"), "matplotlib.pyplot": re.compile("matplotlib|plots|pylab")}
_OUT_OF_MEMORY = re.compile(r"MemoryError|can't allocate memory|Cannot allocate memory")


class OutOfTime(Exception):
    """The whole submission has used up its time."""


class RemoteWorkspace:
    def __init__(self, launcher: Launcher, code: str) -> None:
        """`code` is all that will be run; it decides which libraries are loaded ahead."""
        self._launcher, self._limits = launcher, launcher.limits
        self._libraries = tuple(name for name, words in _HEAVY.items() if words.search(code))
        self._process: Process | None = None
        self._seconds_used = 0.0
        self._stop_at: dict[int, int] = {}  # by cell: the statement that ended a process
        self._crashed: set[int] = set()  # these get one more run: the kill may come from outside
        self._cells: list[str] = []
        self.times_stopped = 0
        self.values_given = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process and not self._process.closed:
            self._process.close()

    def run(self, source: str) -> CellRun:
        self._ready()
        self._cells.append(source)
        return self._run(len(self._cells) - 1)

    def read(self, name: str) -> Reply:
        return self._ask(action="read", name=name)

    def call(
        self,
        name: str,
        args: Sequence[Any],
        kwargs: Mapping[str, Any] | None = None,
        mend: Sequence[str] = (),
    ) -> Reply:
        keywords = dict(kwargs or {})
        return self._ask(
            action="call", name=name, args=list(args), kwargs=keywords, mend=list(mend)
        )

    def _ready(self) -> None:
        while self._process is None or self._process.closed:
            self._process = self._launcher.start(self._libraries)
            for index in range(len(self._cells)):
                self._run(index)
                if self._process.closed:
                    break

    def _run(self, index: int) -> CellRun:
        run, source, stop_at = CellRun(), self._cells[index], self._stop_at.get(index)
        if stop_at == 0:
            return run
        try:
            seconds = self._limits.cell_seconds
            self._request(
                seconds, on_message=run.take, action="run", source=source, stop_at=stop_at
            )
            self._stop_if_out_of_memory(run.error)
        except Stopped as stop:
            if stop.limit or index in self._crashed:
                # Always fewer statements than last time, whatever the process claimed.
                before = run.statement if stop_at is None else min(run.statement, stop_at - 1)
                self._stop_at[index] = max(before, 0)
            self._crashed.add(index)
            run.fail("Stopped", f"This cell {stop}.", str(stop))
        return run

    def _ask(self, second_try: bool = False, **request: Any) -> Reply:
        self._ready()
        try:
            reply = _reply(self._request(self._limits.call_seconds, **request))
            self._stop_if_out_of_memory(reply.error)
        except Stopped as stop:
            if not stop.limit and not second_try:
                return self._ask(second_try=True, **request)  # the kill may have come from outside
            self.times_stopped += 1
            return Reply(error=str(stop), stopped=True)
        self.values_given += not (reply.error or reply.unanswered)
        return reply

    def _request(self, seconds: float, **request: Any) -> dict[str, Any]:
        assert self._process
        if self._seconds_used > self._limits.submission_seconds:
            raise OutOfTime
        started = time.monotonic()
        try:
            return self._process.request(seconds, **request)
        finally:
            self._seconds_used += time.monotonic() - started

    def _stop_if_out_of_memory(self, error: str) -> None:
        """The code may still hold the memory, which would starve the other answers."""
        if self._process and _OUT_OF_MEMORY.search(error):
            self._process.close()
            raise Stopped(memory_limit(self._limits))


def _reply(message: dict[str, Any]) -> Reply:
    """Give each field its declared type, whatever was sent."""

    def items(key: str, kind: type) -> tuple[Any, ...]:
        sent = message.get(key)
        return tuple(x for x in sent if type(x) is kind) if isinstance(sent, tuple) else ()

    return Reply(
        value=message.get("value"),
        unanswered=message.get("unanswered") is True,
        error=str(message.get("error", ""))[:1000],
        changed_arguments=items("changed_arguments", int),
        library_calls=items("library_calls", str),
    )
