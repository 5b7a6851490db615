from dataclasses import replace

import pytest

from mha_core.checks._questions._shared.mistakes import MERGE_RESHAPE, SPLIT_RESHAPE
from mha_core.checks._questions.gqa import KV_TILED
from mha_grader._handback.report.scores import Distribution
from mha_grader._model.outcome import Status
from mha_grader._model.record import CollectionRecord, NotUnderstood
from mha_grader._release.plan import lesson_of
from tests.pages.invented import BLANK, KNOWN, class_of, report, student, wrong
from tests.pages.reading import select, text


def row(page, title):
    return next(row for row in select(page, ".parts tr") if row.startswith(title))


def test_it_leads_with_the_section_and_mistakes_that_reach_most_students():
    page = report(
        [
            student(
                "ann", a_counts=wrong(KV_TILED), e_real=wrong(KV_TILED), e_cache=wrong(KV_TILED)
            ),
            student("bo", d_writes=wrong(SPLIT_RESHAPE, MERGE_RESHAPE)),
            student("cy", answers={"d_writes": "mine  =  1"}, d_writes=wrong(SPLIT_RESHAPE)),
            student("di"),
            student("ed", Status.ABSENT),
        ]
    )
    assert select(page, "h2")[0] == "What to reteach"
    assert select(page, ".plan li")[0].startswith(f"{SPLIT_RESHAPE.section} 2 students · 2 kinds")
    assert select(page, ".mistake .share") == ["2 of 4 (50%)", "1 of 4 (25%)", "1 of 4 (25%)"]
    first = select(page, ".mistake")[0]
    for wanted in (
        SPLIT_RESHAPE.title,
        "02_many_heads.ipynb",
        "HeadSplitter",
        "bo · cy",
        "mine = 1",
    ):
        assert wanted in first


def test_every_mistake_is_listed_however_rare():
    page = report([student(f"s{n}", e_cache=wrong(mistake)) for n, mistake in enumerate(KNOWN)])
    assert all(mistake.title.replace("`", "") in text(page) for mistake in KNOWN)


def test_a_diagnosis_that_a_marker_overruled_is_not_counted():
    standing = student("ann", e_cache=wrong(KV_TILED))
    standing.parts[-1] = replace(standing.parts[-1], score=2, by_hand=True)
    page = report([standing])
    assert "No answer matched a known mistake" in text(page)
    assert "100%" in row(page, "(e3) KV cache")


def test_equal_wrong_answers_with_no_diagnosis_are_shown_together():
    typed = {"ann": "x = 2*3  # a guess", "bo": "x=2 * 3", "cy": "x = 7"}
    page = report([student(n, answers={"e_cache": a}, e_cache=wrong()) for n, a in typed.items()])
    assert "(e3) KV cache: 2 students wrote x = 2 * 3 ann · bo" in text(page)
    assert "x = 7" not in page


def test_the_hardest_parts_are_tagged_but_a_tie_is_not_split():
    tied = dict.fromkeys(("a_counts", "c_rank", "c_proof", "e_cache"), BLANK)
    page = report([student("ann", **tied), student("bo", e_cache=BLANK)])
    assert select(page, "th:has(.tag)") == ["(e3) KV cache among the hardest"]


def test_work_without_a_score_never_counts_as_zero():
    graded = [student("ann"), student("bo", e_cache=BLANK)]
    without = [Status.ABSENT, Status.UNREADABLE, Status.UNGRADED, Status.UNMARKED]
    page = report([*graded, *(student(status.name, status) for status in without)])
    assert row(page, "(e3) KV cache").endswith("67% 2 0 0 1")
    assert row(page, "(c5) Explanation").endswith("1 not marked yet 2 100% 2 0 0 0")
    assert select(page, "figcaption") == [
        "Automatic points of 3 students Median 36 of 36 · mean 35.3 · from 34 to 36",
        "Final grades of 2 students Median 39 of 40 · mean 39 · from 38 to 40",
    ]
    assert select(page, ".students td.figure") == ["40", "38", "–", "–", "–", "–"]


def test_the_queue_names_each_case_and_what_to_do():
    record = CollectionRecord(
        not_understood=[NotUnderstood("odd.docx", "nobody is named. Rename it.")]
    )
    page = report([student(status.name.lower(), status) for status in Status], record)
    assert "5 waiting for a person" in select(page, ".tiles a")
    files, look, unreadable, ungraded, unmarked = select(page, ".task")
    assert "odd.docx Nobody is named. Rename it." in files
    assert "why needs_person is" in look and "mha-grade mark selftest" in look
    assert "why unreadable is" in unreadable
    assert "ungraded" in ungraded and "mha-grade autograde selftest" in ungraded
    assert unmarked.startswith("Mark 2 answers in 1 submission") and unmarked.endswith("unmarked")
    assert "1 student handed nothing in" in text(page)


@pytest.mark.parametrize("status", Status)
def test_a_class_all_in_one_state_gets_a_report(status):
    assert select(report([student("ann", status)]), ".students td")[1] == status


def test_an_empty_course_is_told_what_to_run():
    assert "mha-grade collect selftest" in text(report([]))


def test_the_histogram_counts_every_final_grade_once():
    everyone = class_of(300)
    final = [s for s in everyone if s.status in (Status.GRADED, Status.REPAIRED)]
    counts = [int(bar.split()[-1]) for bar in select(report(everyone), "figure:last-child li")]
    assert counts == [sum(min(s.total // 4, 9) == tenth for s in final) for tenth in range(10)]
    assert Distribution([0, 0.7 * 3, 3, 4], out_of=3).bins == [1, 0, 0, 0, 0, 0, 0, 1, 0, 2]


def test_a_section_of_the_instructors_own_names_no_lesson():
    assert lesson_of("3.4 Temperature") == "03_what_heads_cost.ipynb"
    assert lesson_of("Week 3 handout") == lesson_of("42.1 Extras") == ""
