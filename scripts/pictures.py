"""Remake docs/images/ from the product itself, in Chromium. Run by `make pictures`."""

import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page

from mha_core.widgets import HeadSplitter
from mha_grader._model.course import Course
from tests.support.browser import chromium, jupyter_lab
from tests.support.courses import run
from tests.support.marker import AtThePage, marking_server
from tests.support.notebooks import solutions
from tests.support.paths import BIN, REPOSITORY
from tests.support.students import Notebook
from tests.support.widgets import open_static

IMAGES = REPOSITORY / "docs" / "images"
SCALED_BY_D_H = """def attention(q, k, v, causal=False):
    logits = q @ k.swapaxes(-1, -2) / q.shape[-1]
    if causal:
        logits = np.where(np.tri(q.shape[-2], dtype=bool), logits, -np.inf)
    return softmax(logits) @ v"""


def head_splitter(browser: Browser, folder: Path) -> None:
    page = browser.new_page(viewport={"width": 1240, "height": 640}, device_scale_factor=1.5)
    (view,) = open_static(page, folder / "splitter.html", HeadSplitter())
    page.add_style_tag(content="main { padding: 12px }")
    view.locator("[data-cells*=token][data-spot='{}']").hover(position={"x": 100, "y": 80})
    page.locator("main").screenshot(path=IMAGES / "head-splitter.png")
    page.close()


def named_mistake(page: Page, folder: Path) -> None:
    with jupyter_lab(folder, command=(BIN / "mha", "lab")) as lab:
        notebook = Notebook(page, lab, "implement.ipynb")
        notebook.paste({"softmax": solutions("implement")["softmax"], "attention": SCALED_BY_D_H})
        notebook.run_all()
        notebook.output("test_attention").get_by_text("Mistake:").wait_for()
        answer, check = notebook.cell("attention"), notebook.cell("test_attention")
        top, bottom = answer.bounding_box(), check.bounding_box()
        assert top and bottom
        top["height"] = bottom["y"] + bottom["height"] - top["y"]
        page.screenshot(path=IMAGES / "named-mistake.png", clip=top)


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
        page = browser.new_page(viewport={"width": 1200, "height": 1100})
        page.set_default_timeout(120_000)
        head_splitter(browser, folder)
        named_mistake(page, folder)
        run("mha-grade", "demo", "course", cwd=folder)
        marking_page(browser, folder / "course", folder)
        class_report(page, folder / "course")


if __name__ == "__main__":
    main()
