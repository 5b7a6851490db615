"""The class report as one HTML page."""

from datetime import UTC, datetime

from mha_grader._handback.feedback.markdown import comment_html, prose_html
from mha_grader._handback.pages import mistakes, render
from mha_grader._handback.report import scores
from mha_grader._handback.report.borrowed import borrowed_answers
from mha_grader._handback.report.missed import missed_items
from mha_grader._handback.report.queue import queue
from mha_grader._handback.report.similar import similar_pairs
from mha_grader._model.master import Master
from mha_grader._model.record import Record
from mha_grader._model.standing import Standing


def report_page(
    master: Master, standings: list[Standing], record: Record, links: dict[str, str]
) -> bytes:
    """`links` holds the relative path of each student's feedback page, where there is one."""
    shared, rates = mistakes.shared_mistakes(standings), scores.part_rates(master, standings)
    return render(
        "_handback/report/templates/page.html.j2",
        assignment=master.assignment,
        now=datetime.now(UTC),
        everyone=standings,
        record=record,
        links=links,
        checked=len(scores.were_read(standings)),
        mistakes=shared,
        topics=mistakes.topics(shared),
        unexplained=mistakes.unexplained_answers(standings),
        missed=missed_items(standings),
        comment=comment_html,
        rates=rates,
        hardest=scores.hardest(rates),
        has_written=any(part.written for part in master.parts),
        final=scores.final_grades(master, standings),
        automatic=scores.automatic_points(master, standings),
        borrowed=borrowed_answers(master, standings),
        similar=similar_pairs(master, standings, record),
        prose=prose_html,
        queue=queue(standings, record),
    )
