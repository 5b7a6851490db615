"""A lecturer's notebooks, and the slides made from them."""

from pathlib import Path

from bs4 import BeautifulSoup
from nbformat import NotebookNode

from mha_core._site.lesson import Lesson
from mha_core._site.prose import Prose


def rendered(source, folder=Path()):
    """One Markdown cell, in a site where b.ipynb has a page."""
    cell = NotebookNode(position=1)
    prose = Prose(Lesson(folder / "mine.ipynb", []), {"b.ipynb": "b.html"})
    return BeautifulSoup(prose.markdown(cell, source), "html.parser")
