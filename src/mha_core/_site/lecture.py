"""Which slides make up a deck."""

from dataclasses import dataclass
from pathlib import Path

from mha_core._course import lessons_in
from mha_core._site.lesson import Lesson, Slide, has_tag
from mha_core._validation import InputError

LECTURE_NOTEBOOK = "lecture.ipynb"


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
    """The lecture notebook, then the other notebooks' slides that are tagged "lecture".

    A course whose lessons are tagged has chosen its lecture from them, and the notebook stays out.
    """
    own = course / LECTURE_NOTEBOOK
    numbered = sorted(course.glob("[0-9][0-9]_*.ipynb")) if own.is_file() else lessons_in(course)
    lessons = lessons or [Lesson.read(path) for path in numbered]
    others = [
        Lesson.read(path)
        for path in sorted(course.glob("[!.]*.ipynb"))
        if path not in (own, *numbered) and b'"lecture"' in path.read_bytes()
    ]
    chosen = [slide for lesson in lessons for slide in _tagged(lesson)]
    added = [slide for lesson in others for slide in _tagged(lesson)]
    if own.is_file() and not chosen:
        lecture = talk_of(Lesson.read(own))
        return Talk(lecture.title, lecture.slides + added, lecture.source)
    if own.is_file():
        print(f'The lecture is the slides tagged "lecture". For the other, run: mha present {own}')
    return Talk("Multi-head attention", chosen + added, None)


def _tagged(lesson: Lesson) -> list[Slide]:
    slides = [slide for slide in lesson.slides if has_tag(slide.cells[0], "lecture")]
    shown = {id(cell) for slide in slides for cell in slide.cells + slide.notes}
    for cell in lesson.cells:
        if has_tag(cell, "lecture") and id(cell) not in shown:
            lesson.warn(cell, 'The tag "lecture" counts only on a cell whose Slide Type is Slide.')
    return slides
