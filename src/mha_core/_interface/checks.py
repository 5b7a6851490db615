"""The checks' engine."""

from mha_core.checks._local import LocalWorkspace
from mha_core.checks._result import Mistake, Result, Verdict
from mha_core.checks._workspace import Reply, Workspace

__all__ = ["LocalWorkspace", "Mistake", "Reply", "Result", "Verdict", "Workspace"]
