"""Judging keyed answers so that the student's own code cannot tell the verdicts."""

from typing import Any

from mha_grader._grading.running import Run
from mha_grader._grading.work import Work
from mha_grader._judging import key_of
from mha_grader._model.master import Master, Part, Role
from mha_grader._sandbox.launcher import Launcher


def keyed_answers(master: Master) -> list[str]:
    session, tests = master.session.for_student("anyone"), master.named(Role.TEST)
    keys = {p.answer: key_of(tests[p.id].source, session) for p in master.parts if not p.written}
    return [answer for answer, key in keys.items() if key and key.keyed]


class BlindRun(Run):
    """Reads every keyed answer at each look, whatever it then needs.

    A plain run reads a wrong answer more often than a right one. A notebook could count the
    reads, and show the count in how long Gradescope takes.
    """

    def __init__(self, work: Work, launcher: Launcher, secret: bytes) -> None:
        self._keyed = keyed_answers(work.master)
        super().__init__(work, launcher, secret)

    def _look(self, part: Part, checked: bool = False) -> None:
        live = self._workspace
        if part.answer in self._keyed:
            self._workspace = _Snapshot(live, self._keyed)  # type: ignore[assignment]
        try:
            super()._look(part, checked)
        finally:
            self._workspace = live


class _Snapshot:
    def __init__(self, workspace: Any, names: list[str]) -> None:
        self._workspace, self._replies = workspace, {name: workspace.read(name) for name in names}

    def read(self, name: str) -> Any:
        return self._replies[name] if name in self._replies else self._workspace.read(name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._workspace, name)
