"""What a course's nbgrader_config.py calls, to plug this grader into nbgrader."""

from traitlets.config import Config

__all__ = ["configure"]


def configure(c: Config) -> None:
    """Send nbgrader's release, grading, feedback and export through mha_grader."""
    c.GenerateAssignment.exporter_class = "mha_grader._nbgrader.release.ReleaseExporter"
    c.Autograde.exporter_class = "mha_grader._nbgrader.autograde.AutogradeExporter"
    c.GenerateFeedback.exporter_class = "mha_grader._nbgrader.feedback.FeedbackExporter"
    c.ExportApp.plugin_class = "mha_grader._nbgrader.export.CsvExport"
