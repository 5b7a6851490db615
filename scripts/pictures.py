"""Remake docs/images/ from the product itself, in Chromium. Run by `make pictures`."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from playwright.sync_api import Browser, Page

from mha_core._tools.course import installed_course
from mha_core._tools.student_copy import copy_course
from mha_core.checks import diagnose
from mha_core.widgets import HeadSplitter
from mha_grader._model.course import Course
from tests.support.browser import chromium, jupyter_lab
from tests.support.courses import run
from tests.support.marker import AtThePage, marking_server
from tests.support.paths import BIN, REPOSITORY
from tests.support.returning import panel_of, saved_work
from tests.support.students import Notebook
from tests.support.widgets import command, open_static

IMAGES = REPOSITORY / "docs" / "images"
SCALED_BY_D_H = """def attention(q, k, v, causal=False):
    logits = q @ k.swapaxes(-1, -2) / q.shape[-1]
    if causal:
        seen = np.tri(q.shape[-2], dtype=bool)
        logits = np.where(seen, logits, -np.inf)
    return softmax(logits) @ v"""


def head_splitter(browser: Browser, folder: Path) -> None:
    page = browser.new_page(viewport={"width": 1240, "height": 640}, device_scale_factor=1.5)
    (view,) = open_static(page, folder / "splitter.html", HeadSplitter())
    page.add_style_tag(content="main { padding: 12px }")
    view.locator("[data-cells*=token][data-spot='{}']").hover(position={"x": 100, "y": 80})
    page.locator("main").screenshot(path=IMAGES / "head-splitter.png")
    page.close()


def start_page_and_named_mistake(page: Page, folder: Path) -> None:
    """Picture the start page of a student who has begun, and then one of their checks."""
    copy_course(installed_course(), folder)
    for age, (name, saved) in enumerate(reversed(saved_work().items())):
        nbformat.write(saved, folder / name)
        os.utime(folder / name, (1e9 - age, 1e9 - age))
    with jupyter_lab(folder, command=(BIN / "mha", "lab", "--self-study")) as lab:
        page.goto(lab.url(""))
        panel = panel_of(page)
        if page.locator("#filebrowser").is_visible():
            command(page, "application:toggle-left-area")
        box = panel.bounding_box()
        assert box
        bottom = box["y"] + box["height"] + 12
        page.screenshot(
            path=IMAGES / "start-page.png", clip={"x": 0, "y": 0, "width": 1000, "height": bottom}
        )

        notebook = Notebook(page, lab, "implement.ipynb")
        notebook.paste({"attention": SCALED_BY_D_H})
        notebook.run_all()
        notebook.output("test_attention").get_by_text("Mistake:").first.wait_for()
        answer, check = notebook.cell("attention"), notebook.cell("test_attention")
        top, below = answer.bounding_box(), check.bounding_box()
        assert top and below
        top["height"] = below["y"] + below["height"] - top["y"]
        page.screenshot(path=IMAGES / "named-mistake.png", clip=top)


def diagnosis(page: Page) -> None:
    """Picture the card that the guide's first example gives."""
    guide = (IMAGES.parent / "check-your-own-attention.md").read_text(encoding="utf-8")
    example: dict[str, Any] = {"__name__": "__main__"}
    exec(re.findall(r"```python\n(.*?)```", guide, re.S)[0], example)
    card = diagnose(example["layer"], 96, 4)._repr_html_()
    page.set_content(
        f'<main style="font: 14px system-ui; width: 860px; padding: 8px">{card}</main>'
    )
    page.locator("main").screenshot(path=IMAGES / "diagnose.png")


def quiz(page: Page, course: Path) -> None:
    run("mha-grade", "quiz", "--versions", "1", cwd=course)
    page.goto((course / "quiz.html").as_uri())
    page.add_style_tag(content="article.page { box-sizing: content-box; padding: 24px }")
    sheet = page.locator("article.page").first.bounding_box()
    assert sheet
    sheet["height"] = 475
    page.screenshot(path=IMAGES / "quiz.png", clip=sheet)


def marking_page(browser: Browser, course: Path, home: Path) -> None:
    with marking_server(Course.open(course), home) as server:
        marker = AtThePage(browser, server, "Marker 1", width=1200, height=700)
        marker.press("1", "2")
        marker.page.screenshot(path=IMAGES / "marking-page.png")


def class_report(page: Page, course: Path) -> None:
    page.set_viewport_size({"width": 1000, "height": 760})
    page.goto((course / "reports" / "implement.html").as_uri())
    page.screenshot(path=IMAGES / "class-report.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        page = browser.new_page(viewport={"width": 1000, "height": 1100})
        page.set_default_timeout(120_000)
        head_splitter(browser, folder)
        start_page_and_named_mistake(page, folder / "student")
        diagnosis(page)
        run("mha-grade", "demo", "course", cwd=folder)
        quiz(page, folder / "course")
        marking_page(browser, folder / "course", folder)
        class_report(page, folder / "course")


if __name__ == "__main__":
    main()
