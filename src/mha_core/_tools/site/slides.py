"""A deck of slides: which cells are in it, and how they are laid out."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from mha_core._tools.course import LECTURE_NOTEBOOK
from mha_core._tools.site.cells import cell_html, prediction_in
from mha_core._tools.site.files import render
from mha_core._tools.site.lesson import Lesson, Slide, has_tag, slide_type
from mha_core._tools.site.pages import Site, page_name
from mha_core._tools.site.prose import Prose
from mha_core._validation import InputError

HEIGHTS = {"16:9": 720, "4:3": 960}  # of a printed slide, which is 1280 wide
# Slides skip some sections, so the numbers stay in the footer and out of the titles.
_TITLE = re.compile(
    r"\s*<h(?P<level>[1-6])(?P<attributes>[^>]*)>(?:\d+\.\d+ )?(?P<text>.*?)</h(?P=level)>", re.S
)


@dataclass
class Talk:
    title: str
    slides: list[Slide]
    source: Lesson | None  # the notebook that the cover belongs to

    @property
    def lessons(self) -> list[Lesson]:
        return list(dict.fromkeys(slide.lesson for slide in self.slides))


def talk_of(lesson: Lesson) -> Talk:
    if not lesson.slides:
        raise InputError(
            f"{lesson.path} has no slides. In JupyterLab, select a cell, open the Property "
            'Inspector, and under Common Tools set Slide Type to "Slide".'
        )
    return Talk(lesson.title, lesson.slides, lesson)


def lecture_of(course: Path, lessons: list[Lesson] | None = None) -> Talk:
    """Return the lecture notebook's slides, then those tagged "lecture" in the other notebooks.

    `lessons` are notebooks that are read already, so that they need not run a second time.
    """
    own = course / LECTURE_NOTEBOOK
    read = {lesson.path: lesson for lesson in lessons or []}
    added = [
        slide
        for path in sorted(course.glob("[!.]*.ipynb"))
        if path != own and b'"lecture"' in path.read_bytes()
        for slide in _tagged(read.get(path) or Lesson.read(path))
    ]
    if not own.is_file():
        return Talk("Multi-head attention", added, None)
    lecture = talk_of(Lesson.read(own))
    return Talk(lecture.title, lecture.slides + added, lecture.source)


def _tagged(lesson: Lesson) -> list[Slide]:
    slides = [slide for slide in lesson.slides if has_tag(slide.cells[0], "lecture")]
    shown = {id(cell) for slide in slides for cell in slide.cells + slide.notes}
    for cell in lesson.cells:
        if has_tag(cell, "lecture") and id(cell) not in shown:
            lesson.warn(cell, 'The tag "lecture" counts only on a cell whose Slide Type is Slide.')
    return slides


@dataclass
class _Fragment:
    html: str
    presses: int  # how many key presses on its slide bring it in


@dataclass
class _LaidOutSlide:
    """What the template needs of a slide. Its text is HTML."""

    place: str
    notes: str = ""
    title: str = ""
    attributes: str = ""  # of its heading
    badge: str = ""  # "Vote" or "Answer"
    rows: list[list[list[_Fragment]]] = field(default_factory=list)  # of columns, of steps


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


def _show_all(talk: Talk, site: Site) -> list[_LaidOutSlide]:
    """Lay out every slide. A prediction ends its slide as a vote, and its answer opens the next."""
    deck: list[_LaidOutSlide] = []
    answer = ""
    for slide in talk.slides:
        prose = site.prose(slide.lesson)
        for cells in _split_after_votes(slide.cells):
            deck.append(_show(slide, cells, prose, answer))
            prediction = prediction_in(cells[-1])
            answer = prediction["answer"] if prediction else ""
    if answer:
        deck.append(_answer_slide(answer, deck[-1].place))
    return deck


def _answer_slide(answer: str, place: str) -> _LaidOutSlide:
    return _LaidOutSlide(place, badge="Answer", rows=[[[_Fragment(answer, 0)]]])


def _split_after_votes(cells: list[NotebookNode]) -> list[list[NotebookNode]]:
    parts: list[list[NotebookNode]] = [[]]
    for cell in cells:
        parts[-1].append(cell)
        if prediction_in(cell):
            parts.append([])
    return [part for part in parts if part]


def _show(slide: Slide, cells: list[NotebookNode], prose: Prose, answer: str) -> _LaidOutSlide:
    shown = _answer_slide(answer, "") if answer else _LaidOutSlide("")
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
        step = _Fragment(html, presses)
        if in_columns and has_tag(cell, "column"):
            shown.rows[-1].append([step])
        elif in_columns and not has_tag(cell, "wide"):
            shown.rows[-1][-1].append(step)
        else:
            shown.rows.append([[step]])
            in_columns = has_tag(cell, "column")
    # This comes after the cells, which may define macros that the headings use.
    shown.place = prose.label(" · ".join(filter(None, [slide.lesson.title, slide.section])))
    shown.notes = _notes(slide.notes, prose)
    return shown


def _notes(cells: list[NotebookNode], prose: Prose) -> str:
    return "".join(cell_html(cell, prose) for cell in cells)
