"""Run a student's work in the sandbox, and judge each answer from outside it."""

import re
from dataclasses import replace

from mha_core._interface.checks import Result, Verdict
from mha_grader._grading.bindings import overwrites_with_result
from mha_grader._grading.work import Piece, Work, is_function
from mha_grader._judging import run_test_cell
from mha_grader._model.master import Master, Part, Role
from mha_grader._model.outcome import Outcome
from mha_grader._sandbox.launcher import Launcher
from mha_grader._sandbox.outputs import CellRun
from mha_grader._sandbox.workspace import OutOfTime, RemoteWorkspace

_MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")


class Run:
    """An answer is judged near its last definition and, if that fails, again at the end.

    Later cells may supply its helpers, or may reuse its name or theirs for something else; the
    student is owed the points either way. But a value stands once it is given, since a second
    look would be a second guess.
    """

    def __init__(self, work: Work, launcher: Launcher, secret: bytes) -> None:
        self._work, self._secret = work, secret
        self._tests = work.master.named(Role.TEST)
        answers = work.master.named(Role.ANSWER)
        self._functions = {name for name, cell in answers.items() if is_function(cell)}
        self._settled: set[str] = set()
        self._results: dict[str, Result] = {}
        self.cell_runs: dict[Piece, CellRun] = {}
        self._problems: dict[str, str] = {}

        pieces = _with_setup(work.master, [piece for piece in work.pieces if piece.is_code])
        code = "\n".join(piece.source for piece in pieces)
        with RemoteWorkspace(launcher, code) as self._workspace:
            try:
                self._run(pieces)
            except OutOfTime:
                self._keep_only_what_is_certain(launcher.limits.submission_seconds)
        self._flag_what_the_grader_lacks()

    def outcome(self) -> Outcome:
        work = self._work
        problems = work.problems | self._problems
        return Outcome(self._results, work.answers, work.blank, work.repairs, problems)

    def _run(self, pieces: list[Piece]) -> None:
        parts = [part for part in self._work.master.parts if not part.written]
        looks = {part: self._early_looks(part, pieces) for part in parts}
        for piece in pieces:
            self.cell_runs[piece] = self._workspace.run(piece.source)
            for part in parts:
                if piece in looks[part] or piece is pieces[-1]:
                    self._judge(part)
        for part in parts:
            if part.id not in self._results:
                self._judge(part)

    def _early_looks(self, part: Part, pieces: list[Piece]) -> list[Piece]:
        """After its definition, and after the student's own cells that directly follow it."""
        definition = self._work.definitions.get(part.answer)
        if definition is None:
            return []
        last = definition
        for piece in pieces[pieces.index(definition) + 1 :]:
            if piece.place != definition.place or overwrites_with_result(piece.source, part.answer):
                break
            last = piece
        return [definition, last] if part.answer in self._functions else [last]

    def _judge(self, part: Part) -> None:
        if part.id in self._settled:
            return
        stops, values = self._workspace.times_stopped, self._workspace.values_given
        test, session = self._tests[part.id].source, self._work.master.session
        result = run_test_cell(test, self._workspace, self._secret, session)
        value_given = part.answer not in self._functions and self._workspace.values_given > values
        if result.credit == 1 or value_given or self._workspace.times_stopped > stops:
            self._settled.add(part.id)
        result = self._with_cell_error(part, result)
        self._results[part.id] = max(self._results.get(part.id, result), result, key=_usefulness)

    def _with_cell_error(self, part: Part, result: Result) -> Result:
        definition = self._work.definitions.get(part.answer)
        error = self.cell_runs[definition].error if definition in self.cell_runs else ""
        if result.credit == 1 or not error or "NotImplementedError" in error:
            return result
        cause = f"The cell that defines {part.answer} {error.rstrip('.')}."
        if result.verdict is Verdict.UNANSWERED:
            return Result(Verdict.MALFORMED, 0.0, cause)
        return replace(result, message=f"{result.message}\n\n{cause}")

    def _keep_only_what_is_certain(self, seconds: float) -> None:
        self._results = {
            name: self._results[name] for name in self._results if name in self._settled
        }
        reason = (
            f"The notebook ran past the limit of {seconds:g} s for a whole submission, so some "
            "answers have no score. Raise c.Limits.submission_seconds, or mark them by hand."
        )
        self._problems[reason] = ""

    def _flag_what_the_grader_lacks(self) -> None:
        """An answer that needs a library that is missing here may well be right."""
        in_cells = " ".join(run.error for run in self.cell_runs.values())
        for part in self._work.master.parts:
            if (result := self._results.get(part.id)) and result.credit < 1:
                evidence = result.message + (in_cells if "NameError" in result.message else "")
                if missing := _MISSING_MODULE.search(evidence):
                    reason = (
                        f"Points were lost because the module {missing[1]} is not installed "
                        "here. Install it and grade with --force, or accept the score."
                    )
                    self._problems.setdefault(reason, part.answer)


def _usefulness(result: Result) -> tuple[float, bool, bool]:
    return result.credit, bool(result.mistakes), result.verdict is not Verdict.UNANSWERED


def _with_setup(master: Master, pieces: list[Piece]) -> list[Piece]:
    """Put the master's own code cells in, each before the first piece that may need it."""
    answers = [i for i, cell in enumerate(master.cells) if cell.role is Role.ANSWER]
    pieces = list(pieces)
    for place, cell in enumerate(master.cells[: max(answers, default=0)]):
        if cell.role is Role.SETUP:
            later = (
                i
                for i, piece in enumerate(pieces)
                if piece.place >= place
                or (place < answers[0] and not (piece.fills and piece.fills.role is Role.SETUP))
            )
            pieces.insert(next(later, len(pieces)), Piece(cell.released.source, True, place, cell))
    return pieces
