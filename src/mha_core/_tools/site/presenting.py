"""`mha present`: slides as one web page, or as a PDF that this computer's browser prints."""

import os
import shutil
import subprocess
import tempfile
import webbrowser
from pathlib import Path

from mha_core._tools.course import find_lesson, installed_course
from mha_core._tools.site.files import PDF_SIGNATURE, require_no_solutions, require_ours, write_page
from mha_core._tools.site.lesson import Lesson
from mha_core._tools.site.pages import LECTURE, Site, slides_name
from mha_core._tools.site.running import Runner
from mha_core._tools.site.slides import Talk, deck_html, lecture_of, talk_of
from mha_core._validation import InputError

BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
    # macOS and Windows keep browsers off the PATH.
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
SECONDS = 300
_BY_HAND = "Or write an .html file, open it in any browser, and print it to a PDF."


def present(
    wanted: str | None,
    output: Path | None,
    open_browser: bool,
    author: str = "",
    aspect: str = "16:9",
) -> None:
    """Write the slides of one notebook, or the lecture of a course folder, and open them."""
    if output:
        if output.suffix.lower() not in (".html", ".htm", ".pdf"):
            raise InputError(
                f"The slides are a web page or a PDF, so end {output} in .html or .pdf"
            )
        require_ours(output)
    printer = find_browser() if output and output.suffix.lower() == ".pdf" else None
    name, talk = _find_talk(wanted)
    with Runner() as runner:
        for lesson in talk.lessons:
            runner.run(lesson, lesson.cells_behind(talk.slides))
    html = deck_html(talk, Site(), author, aspect)
    require_no_solutions({name: html}, talk.lessons[0].path.parent)
    path = (output or Path(tempfile.mkdtemp(prefix="mha-")) / name).resolve()
    if printer:
        write_pdf(path, html, printer)
    else:
        write_page(path, html)
    print(f"The slides are in {path}", flush=True)
    if open_browser and not printer and not webbrowser.open(path.as_uri()):
        print("No browser could be opened from here. Open that file in one.")


def _find_talk(wanted: str | None) -> tuple[str, Talk]:
    """Return a name for the slides' file, and the talk that goes in it."""
    if wanted and not Path(wanted).is_dir():
        lesson = Lesson.read(find_lesson(wanted))
        return slides_name(lesson), talk_of(lesson)
    course = Path(wanted) if wanted else installed_course()
    lecture = lecture_of(course)
    if not lecture.slides:
        raise InputError(
            f'{course} has no lecture.ipynb, and no slide with the tag "lecture" on its first '
            f"cell. For the course's own lecture, run: mha copy {course}"
        )
    return LECTURE, lecture


def find_browser() -> str:
    named = os.environ.get("CHROMIUM")
    if found := next(filter(None, map(shutil.which, [named] if named else BROWSERS)), None):
        return found
    problem = f"CHROMIUM names {named}, which is no program" if named else "none was found"
    raise InputError(
        f"A PDF needs Chromium, Chrome or Edge, and {problem}. Install one, or set the "
        f"environment variable CHROMIUM to its path. {_BY_HAND}"
    )


def write_pdf(path: Path, html: str, browser: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Beside the PDF, since a browser in a snap cannot read the system's temporary folder.
    with tempfile.TemporaryDirectory(
        prefix="mha-", dir=path.parent, ignore_cleanup_errors=True
    ) as name:
        page, printed = Path(name, "slides.html"), Path(name, "slides.pdf")
        write_page(page, html)
        command = [
            browser,
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            f"--user-data-dir={Path(name, 'profile')}",
            "--window-size=1280,800",
            "--virtual-time-budget=10000",  # lets the widgets draw first
            "--no-pdf-header-footer",
            f"--print-to-pdf={printed}",
            page.as_uri(),
        ]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.insert(1, "--no-sandbox")  # Chromium refuses root otherwise
        try:
            said = subprocess.run(command, capture_output=True, timeout=SECONDS).stderr
        except subprocess.TimeoutExpired:
            said = f"It was stopped after {SECONDS} seconds.".encode()
        if not printed.is_file():
            last = said.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"{browser} wrote no PDF. {last}\nSet CHROMIUM to another. {_BY_HAND}")
        with printed.open("ab") as file:
            file.write(PDF_SIGNATURE)
        printed.replace(path)
