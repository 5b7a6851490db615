"""A folder of lessons that a release copied still gives its lecture."""

import tarfile
from pathlib import Path

import pytest

from mha_core._cli import main
from tests.support.slides import read_page


@pytest.mark.slow
def test_the_tagged_lessons_of_the_first_release_still_present(tmp_path, capsys):
    course, slides = tmp_path / "course", tmp_path / "slides.html"
    with tarfile.open(Path(__file__).parent / "released/1.0.0/lessons.tar.xz") as archive:
        archive.extractall(course, filter="data")
    assert main(["copy", str(course)]) == 0  # adds today's lecture.ipynb, which must not take over
    assert (course / "lecture.ipynb").is_file()

    assert main(["present", str(course), "-o", str(slides), "--no-browser"]) == 0
    assert "Warning" not in capsys.readouterr().err
    deck = read_page(slides)
    assert (len(deck.select(".slide")), len(deck.select(".widget"))) == (33, 6)
    assert deck.select(".title")[-1].text == "What to carry forward"
