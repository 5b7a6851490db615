"""The course's late-submission plugin, with its faults turned into messages."""

import importlib
import math
import sys
from numbers import Real

from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties

from mha_core import InputError
from mha_grader._model.course import CONFIG_FILE, Course
from mha_grader._printing import QUIET


class LatePolicy:
    def __init__(self, course: Course) -> None:
        # nbgrader's own commands import a plugin from the course folder.
        sys.path.insert(0, str(course.root))
        importlib.invalidate_caches()
        try:
            settings = AssignLatePenalties(config=course.config)
            self._plugin = settings.plugin_class(parent=settings, log=QUIET)
        except Exception as error:
            raise InputError(
                f"The late policy cannot be loaded ({_described(error.__context__ or error)}). "
                "Correct the plugin, or c.AssignLatePenalties.plugin_class or "
                f"c.LateSubmissionPlugin.penalty_method in {CONFIG_FILE}."
            ) from None
        finally:
            sys.path.remove(str(course.root))

    @property
    def penalises(self) -> bool:
        is_stock = type(self._plugin) is LateSubmissionPlugin
        return not is_stock or self._plugin.penalty_method != "none"

    def penalty(self, student: str, score: float, seconds: float) -> float | None:
        """Ask the plugin, and keep its answer between 0 and the score, as nbgrader does."""
        try:
            penalty = self._plugin.late_submission_penalty(student, score, seconds)
        except Exception as error:
            raise self._fault(f"failed for {student} ({_described(error)})") from None
        if penalty is None:
            return None
        if not isinstance(penalty, Real) or math.isnan(penalty):
            raise self._fault(f"gave {penalty!r} for {student}, and not a number or None")
        return min(max(float(penalty), 0), score)

    def _fault(self, what: str) -> InputError:
        name = type(self._plugin).__name__
        return InputError(f"The late plugin {name} {what}. Correct its late_submission_penalty.")


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
