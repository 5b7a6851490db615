"""Grade each notebook with and without its saved outputs, and count how the grades came out."""

import copy
import tempfile
from collections import Counter
from pathlib import Path

from mha_grader._demo.students import invented_class
from mha_grader._grading.copies import choose_work
from mha_grader._grading.running import NotebookRun
from mha_grader._model.master import built_in_master
from mha_grader._sandbox.launcher import Launcher
from mha_grader._sandbox.limits import Limits
from tests.grading.campaign.notebooks import ASSIGNMENTS, WRONG, Draft, drawn
from tests.grading.campaign.plain import SECRET, plain_run


def with_accidents(seeds):
    return lambda home: ((f"seed {seed}", drawn(seed, home)) for seed in seeds)


def plainly_wrong(step=1):
    def drafts(home):
        for answer in WRONG[::step]:
            draft = Draft(answer.assignment, answer.sources, home)
            draft.judged = {answer.loses}
            yield answer.name, draft

    return drafts


def ordinary_demo():
    students = [student for student in invented_class() if student.mishap == "none"]

    def drafts(home):
        for assignment in ASSIGNMENTS:
            names = Draft(assignment, {}).names
            for student in students:
                slips = {name: code for name, code in student.slips.items() if name in names}
                yield student.name, Draft(assignment, slips, home)

    return drafts


def compare(drafts, report=lambda line: None):
    """Counts by (outputs saved?, right for the student?, how it came out)."""
    counts = Counter()
    with tempfile.TemporaryDirectory() as root, Launcher(Limits()) as launcher:
        folder = Path(root, "submitted")
        folder.mkdir()
        for done, (label, draft) in enumerate(drafts(str(Path(root, "home")))):
            if done and not done % 50:
                report(f"{done} done: {dict(counts)}")
            expected, outputs = plain_run(draft)
            is_right = all(credit == 1 for credit in expected.values())
            for saved in (outputs, None):
                (folder / f"{draft.assignment}.ipynb").write_bytes(draft.file(saved))
                outcome = _grade(folder, draft, launcher)
                (folder / f"{draft.assignment}.ipynb").unlink()
                how, detail = _how(expected, outcome)
                counts[bool(saved), is_right, how] += 1
                if how.startswith("silently") or (how == "asked" and not draft.accidents):
                    report(f"{label}, outputs {bool(saved)}: {how}: {detail} {draft.accidents}")
                elif how == "asked" and is_right:
                    report(f"{label}, outputs {bool(saved)}: right but {how}: {detail}")
    return counts


def _grade(folder, draft, launcher):
    master = copy.copy(built_in_master(draft.assignment))
    master.parts = [part for part in master.parts if part.answer in draft.judged]
    work = choose_work(folder, master, launcher.limits)
    return NotebookRun(work, launcher, SECRET).outcome()


def _how(expected, outcome):
    """A difference is silent unless a person is asked about that very answer."""
    given = {name: outcome.results[f"test_{name}"].credit for name in expected}
    off = {
        name: (given[name], credit)
        for name, credit in expected.items()
        if abs(given[name] - credit) > 1e-9 and all(r.answer != name for r in outcome.problems)
    }
    if off:
        return ("silently low" if any(a < b for a, b in off.values()) else "silently high"), off
    return ("asked" if outcome.problems else "same"), [r.text for r in outcome.problems]
