"""A deck of slides, made from notebooks' cells."""

import re
from dataclasses import dataclass, field

from nbformat import NotebookNode

from mha_core._site.cells import cell_html, prediction_in
from mha_core._site.lecture import Talk
from mha_core._site.lesson import Slide, has_tag, slide_type
from mha_core._site.pages import Site, page_name
from mha_core._site.prose import Prose
from mha_core._site.templates import render

HEIGHTS = {"16:9": 720, "4:3": 960}  # of a printed slide, which is 1280 wide
# Slides skip some sections, so the numbers stay in the footer and out of the titles.
_TITLE = re.compile(
    r"\s*<h(?P<level>[1-6])(?P<attributes>[^>]*)>(?:\d+\.\d+ )?(?P<text>.*?)</h(?P=level)>", re.S
)


@dataclass
class _Step:
    html: str
    presses: int  # how many key presses on its slide bring it in


@dataclass
class _Shown:
    """What the template needs of a slide. Its text is HTML."""

    place: str
    notes: str = ""
    title: str = ""
    attributes: str = ""  # of its heading
    badge: str = ""  # "Vote" or "Answer"
    rows: list[list[list[_Step]]] = field(default_factory=list)  # of columns, of steps


def deck_html(talk: Talk, site: Site, author: str = "", aspect: str = "16:9") -> str:
    slides = _show_all(talk, site)
    source = talk.source
    prose = site.prose(source) if source else None
    home = source if source in site.notebooks else next(iter(site.notebooks), None)
    return render(
        "slides.html",
        title=talk.title,
        heading=prose.label(talk.title) if prose else talk.title,
        subtitle=f"Multi-head attention, lesson {source.number}"
        if source and source.number
        else "",
        author=author,
        cover_notes=_notes(prose.lesson.cover_notes, prose) if prose else "",
        slides=slides,
        page_height=HEIGHTS[aspect],
        home=home and page_name(home),
    )


def _show_all(talk: Talk, site: Site) -> list[_Shown]:
    """A prediction ends its slide as a vote, and its answer opens the next."""
    deck: list[_Shown] = []
    answer = ""
    for slide in talk.slides:
        prose = site.prose(slide.lesson)
        for cells in _split_after_votes(slide.cells):
            deck.append(_show(slide, cells, prose, answer))
            prediction = prediction_in(cells[-1])
            answer = prediction["answer"] if prediction else ""
    if answer:
        deck.append(_Shown(deck[-1].place, badge="Answer", rows=[[[_Step(answer, 0)]]]))
    return deck


def _split_after_votes(cells: list[NotebookNode]) -> list[list[NotebookNode]]:
    parts: list[list[NotebookNode]] = [[]]
    for cell in cells:
        parts[-1].append(cell)
        if prediction_in(cell):
            parts.append([])
    return [part for part in parts if part]


def _show(slide: Slide, cells: list[NotebookNode], prose: Prose, answer: str) -> _Shown:
    shown = _Shown("", badge="Answer", rows=[[[_Step(answer, 0)]]]) if answer else _Shown("")
    presses, in_columns = 0, False
    for cell in cells:
        prediction = prediction_in(cell)
        html = prediction["vote"] if prediction else cell_html(cell, prose, on_slide=True)
        if prediction or has_tag(cell, "vote"):
            shown.badge = "Vote"
        if cell is cells[0] and (title := _TITLE.match(html)):
            shown.title, shown.attributes = title["text"], title["attributes"]
            html = html[title.end() :]
        if not html.strip():
            continue
        presses += slide_type(cell) == "fragment" and cell is not cells[0]
        step = _Step(html, presses)
        if in_columns and has_tag(cell, "column"):
            shown.rows[-1].append([step])
        elif in_columns and not has_tag(cell, "wide"):
            shown.rows[-1][-1].append(step)
        else:
            shown.rows.append([[step]])
            in_columns = has_tag(cell, "column")
    place = [slide.lesson.title, slide.section]
    shown.place = prose.label(" · ".join(filter(None, place)))
    shown.notes = _notes(slide.notes, prose)
    return shown


def _notes(cells: list[NotebookNode], prose: Prose) -> str:
    return "".join(cell_html(cell, prose) for cell in cells)
