"""What a course's nbgrader_config.py calls, to plug this grader into nbgrader."""

from pathlib import Path

from traitlets.config import Config

from mha_grader._database import gradebook_url

__all__ = ["configure"]

_RELEASE = "mha_grader._nbgrader.release_feedback.ReleaseCurrentFeedback"


def configure(c: Config) -> None:
    """Send nbgrader's release, grading, feedback and export through mha_grader."""
    c.GenerateAssignment.exporter_class = "mha_grader._nbgrader.release.ReleaseExporter"
    c.Autograde.exporter_class = "mha_grader._nbgrader.autograde.AutogradeExporter"
    c.GenerateFeedback.exporter_class = "mha_grader._nbgrader.feedback.FeedbackExporter"
    c.ExportApp.plugin_class = "mha_grader._nbgrader.export.CsvExport"

    if (releaser := c.ExchangeFactory.get("release_feedback", _RELEASE)) != _RELEASE:
        c.ReleaseCurrentFeedback.exchange_class = releaser
    c.ExchangeFactory.release_feedback = _RELEASE

    root = Path(c.CourseDirectory.get("root", ""))
    if root.is_absolute():
        written = c.CourseDirectory.get("db_url", f"sqlite:///{root / 'gradebook.db'}")
        if (url := gradebook_url(written, root)) != written:
            c.CourseDirectory.db_url = url
