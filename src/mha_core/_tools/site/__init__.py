"""`mha site`: a course's notebooks become pages that need no Python and no network."""

import tempfile
from collections.abc import Collection
from importlib import import_module, metadata
from pathlib import Path
from urllib.parse import quote

from nbformat import NotebookNode

from mha_core._tools.course import LECTURE_NOTEBOOK, installed_course, lessons_in
from mha_core._tools.files import write_files
from mha_core._tools.site.files import linked_pages, require_no_solutions, require_ours, write_page
from mha_core._tools.site.lesson import Lesson
from mha_core._tools.site.pages import LECTURE, Site, page_name, slides_name
from mha_core._tools.site.running import Runner
from mha_core._tools.site.slides import deck_html, lecture_of, talk_of

_PLANNED_COURSE = Path("course.toml"), Path("nbgrader_config.py")


def site(
    folder: Path, course: Path | None = None, author: str = "", live: str | None = None
) -> None:
    """Write a page for every notebook, slides for every lesson, and the lecture.

    In a course folder with a plan, they are that course's, which the instructor's package makes.
    """
    makers = metadata.entry_points(group="mha_core.edition")
    if course:  # its notebooks may read any file, so they always run
        return _write_site(folder, course, author, live, Runner())
    if not (makers and all(map(Path.is_file, _PLANNED_COURSE))):
        course = installed_course()
        return _write_site(folder, course, author, live, Runner(closed_folder=course))
    files, teacher = import_module(next(iter(makers)).module).site_files()
    with tempfile.TemporaryDirectory() as scratch:
        write_files(course := Path(scratch), files)
        return _write_site(folder, course, author or teacher, live, Runner(closed_folder=course))


def _write_site(folder: Path, course: Path, author: str, live: str | None, runner: Runner) -> None:
    pages = CoursePages(course, named={path.name for path in installed_course().iterdir()})
    for name in [*map(page_name, pages.notebooks), *pages.talks]:
        require_ours(folder / name)
    # Running the lessons takes minutes, so their own text is checked before as well as after.
    texts = {str(n.path): "\n".join(cell.source for cell in n.cells) for n in pages.notebooks}
    require_no_solutions(texts, course)
    folder.mkdir(parents=True, exist_ok=True)

    with runner:
        for lesson, cells in pages.cells_to_run().items():
            runner.run(lesson, cells)
    made = pages.html(author, live)
    require_no_solutions(made, course)
    for name in linked_pages(folder, made) - made.keys():
        (folder / name).unlink(missing_ok=True)  # the earlier site had it, and this one does not
    for name, html in made.items():
        write_page(folder / name, html)
    print(f"Wrote the pages. Open {(folder / page_name(pages.notebooks[0])).resolve()}")


class CoursePages:
    """The pages and slides of the notebooks in a folder. Run `cells_to_run`, then call `html`.

    A notebook gets a page if it is numbered, the first notebook links to it, or it is `named`.
    Any other may be a draft or an exam, so it is left out.
    """

    def __init__(self, folder: Path, named: Collection[str]) -> None:
        numbered = [Lesson.read(path) for path in lessons_in(folder)]
        start = "\n".join(cell.source for cell in numbered[0].cells)
        taken = {LECTURE_NOTEBOOK, *(lesson.path.name for lesson in numbered)}
        # A start page ends with its full lists, so the last link to each notebook gives the order.
        last_link = {
            path: max(start.rfind(f"]({quote(path.name)}"), start.rfind(f"](./{quote(path.name)}"))
            for path in sorted(folder.glob("[!.]*.ipynb"))
            if path.name not in taken
        }
        paths = [path for path, place in last_link.items() if place >= 0 or path.name in named]
        paths.sort(key=lambda path: (last_link[path] < 0, last_link[path]))
        found = [numbered[0], *map(Lesson.read, paths), *numbered[1:]]

        self.lessons = [notebook for notebook in found if not notebook.is_exercise]
        self.notebooks = self.lessons + [n.questions() for n in found if n.is_exercise]
        self.talks = {slides_name(n): talk_of(n) for n in self.lessons if n.slides}
        self._lecture = lecture_of(folder, self.lessons)
        if self._lecture.slides:
            self.talks[LECTURE] = self._lecture

    def cells_to_run(self) -> dict[Lesson, list[NotebookNode]]:
        """Return the cells whose outputs the pages and slides show, for each notebook."""
        cells = {lesson: lesson.cells for lesson in self.lessons}
        for lesson in self._lecture.lessons:
            cells.setdefault(lesson, lesson.cells_behind(self._lecture.slides))
        return cells

    def html(self, author: str = "", live: str | None = None) -> dict[str, str]:
        """Return every page by its file name. `live` is the address of a site of `mha web`."""
        linked = Site(self.notebooks, live, has_lecture=LECTURE in self.talks)
        made = {page_name(notebook): linked.page(notebook) for notebook in self.notebooks}
        return made | {name: deck_html(talk, linked, author) for name, talk in self.talks.items()}
