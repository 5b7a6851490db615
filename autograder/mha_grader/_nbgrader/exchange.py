"""Our steps around nbgrader's exchange: releasing an assignment, collecting, and handing back.

Each plugin does its own step, and leaves the rest to the plugin that it replaces. Every nbgrader
command imports this module, so the rest of the grader is imported only when it is needed.
"""

import os
from pathlib import Path
from typing import Any

from nbgrader.exchange import (
    ExchangeCollect,
    ExchangeError,
    ExchangeReleaseAssignment,
    ExchangeReleaseFeedback,
    default,
)
from nbgrader.utils import ignore_patterns
from traitlets import Type
from traitlets.utils.importstring import import_item

from mha_grader._model.configuration import shared_config


# The default plugin is the base only so that settings such as c.Exchange.root are recognised.
class ReleaseThroughGate(default.ExchangeReleaseAssignment):  # type: ignore[misc]
    """Passes release/ through the gate before it goes to the exchange."""

    exchange_class = Type(
        None, ExchangeReleaseAssignment, allow_none=True, help="The plugin that does the releasing"
    ).tag(config=True)

    def start(self) -> Any:
        require_clean_release(self)
        options = {"config": self.config, "force": self.force}
        stock = default.ExchangeReleaseAssignment
        return _replaced(self, "release_assignment", stock, **options).start()


def require_clean_release(plugin: Any) -> None:
    """Refuse if the gate refuses a file that is in the release's folder now.

    An earlier version or a person may have added files since it was generated. The plan may have
    changed too.
    """
    from mha_grader._bundle.handout import gate_of, require_current_release
    from mha_grader._nbgrader.plugin import course_of, refusing

    coursedir = plugin.coursedir
    remedy = f"Remove it, or run `nbgrader generate_assignment {coursedir.assignment_id} --force`."
    with refusing(plugin, ExchangeError):
        course = course_of(plugin, coursedir)
        gate, ignored = gate_of(course), ignore_patterns(exclude=coursedir.ignore)
        release = course.folder("release", coursedir.assignment_id)
        for folder, folders, files in os.walk(release, followlinks=True):  # as the exchange copies
            skipped = ignored(folder, folders + files)
            folders[:] = [name for name in folders if name not in skipped]
            for path in (Path(folder, name) for name in files if name not in skipped):
                gate.require_clean({str(path): path.read_bytes()}, remedy)
        require_current_release(course, coursedir.assignment_id)


class CollectWithArrivals(ExchangeCollect):  # type: ignore[misc]
    """Records when work reached the exchange, as it is collected."""

    exchange_class = Type(
        None, ExchangeCollect, allow_none=True, help="The plugin that does the collecting"
    ).tag(config=True)

    def start(self) -> Any:
        collector = _replaced(self, "collect", default.ExchangeCollect)
        collector.update = self.update  # Formgrader sets it on the plugin, not in the settings
        collected = collector.start()
        record_arrivals(self)
        return collected


def record_arrivals(plugin: Any) -> None:
    """Store the exchange's times now, since a student can remove their folder afterwards."""
    from mha_grader._model.arrivals import keep_arrivals
    from mha_grader._nbgrader.plugin import course_of, refusing

    assignment = plugin.coursedir.assignment_id
    with refusing(plugin, ExchangeError):
        course = course_of(plugin, plugin.coursedir)
        if course.is_ours(assignment):
            with course.lock(wait=True):
                keep_arrivals(course, assignment)


class ReleaseCurrentFeedback(ExchangeReleaseFeedback):  # type: ignore[misc]
    """Brings the feedback pages up to date before they are handed out."""

    exchange_class = Type(
        None, ExchangeReleaseFeedback, allow_none=True, help="The plugin that does the releasing"
    ).tag(config=True)

    def start(self) -> Any:
        from mha_grader._handback.feedback.folders import prepare_release
        from mha_grader._nbgrader.plugin import course_of, refusing

        assignment = self.coursedir.assignment_id
        with refusing(self, ExchangeError):
            course = course_of(self, self.coursedir)
            if course.is_ours(assignment):
                prepare_release(course, assignment, self.log.warning)
        return _replaced(self, "release_feedback", default.ExchangeReleaseFeedback).start()


def _replaced(plugin: Any, step: str, stock: type, **options: Any) -> Any:
    """Return the plugin that would do this step without ours, such as ngshare's."""
    named = plugin.exchange_class or shared_config().ExchangeFactory.get(step)
    found = import_item(named) if isinstance(named, str) else named
    return (stock if found in (None, type(plugin)) else found)(
        coursedir=plugin.coursedir,
        authenticator=plugin.authenticator,
        parent=plugin.parent,
        log=plugin.log,
        **options,
    )
