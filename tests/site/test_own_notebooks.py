"""What a lecturer writes is shown as JupyterLab shows it, or gets a warning that names its cell."""

import nbformat
import pytest
from bs4 import BeautifulSoup

from mha_core._tools.cli import main
from mha_core._tools.course import installed_course
from mha_core._tools.site import CoursePages
from mha_core._tools.site.lesson import Lesson
from mha_core._tools.site.pages import Site
from mha_core._tools.site.slides import lecture_of
from mha_grader._release.references import escaped
from tests.support.paths import REPOSITORY
from tests.support.slides import read_page, rendered


def glyphs(soup):
    return "".join(chr(int(path["data-c"], 16)) for path in soup.select("path[data-c]"))


def test_macros_environments_and_labels_last_from_cell_to_cell(write_notebook, tmp_path, capsys):
    path = write_notebook(
        ("markdown", r"$\newcommand{\pair}[1]{\mathbb #1 2}\DeclareMathOperator{\tr}{tr}$", None),
        ("markdown", "$$\\def\\one{1}$$\n\n## On $\\pair{R}$\n\n$\\tr \\one$", "slide"),
        ("markdown", r"\begin{align}1&=2\tag{7}\label{x}\\[4pt]3&=4\end{align}", "slide"),
        ("markdown", r"$\eqref{x}$ \begin{gather*}5\\6\end{gather*}", "slide"),
    )
    assert main(["present", str(path), "--no-browser", "-o", str(tmp_path / "s.html")]) == 0
    slides = read_page(tmp_path / "s.html").select(".slide")[1:]
    assert [glyphs(slide.select_one(".rows")) for slide in slides] == ["tr1", "1=23=4(7)", "(7)56"]
    assert glyphs(slides[0].h2) == glyphs(slides[0].footer) == "ℝ2"
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("![plot](plto.png)", "plto.png is not a readable file"),
        ('<img src="a b.png" width="9">', "a b.png is not a readable file"),
        ("![](attachment:gone.png)", "is not attached"),
        ("![far](https://example.org/q.png)", "needs a network"),
        ('<video src="//example.org/v.mp4"></video>', "needs a network"),
        ("[paper](paper.pdf)", "paper.pdf is not a readable file"),
        ("[folder](.)", "is not a readable file"),
        ("[key](master.ipynb)", "never put inside"),
        ("[key](self-study-keys.zip)", "never put inside"),
        (r"$\nosuch{x}$", r"Undefined control sequence \nosuch"),
        ("```mermaid\ngraph LR\n```", "Mermaid"),
        ('<iframe src="https://example.org"></iframe>', "<iframe> is left out"),
    ],
)
def test_what_cannot_be_shown_is_named(source, warning, tmp_path, capsys):
    for name in ("master.ipynb", "self-study-keys.zip"):
        (tmp_path / name).write_text("the answers", encoding="utf-8")
    page = rendered(source, tmp_path)
    (said,) = capsys.readouterr().err.splitlines()
    assert said.startswith("Warning: mine.ipynb, cell 1: ")
    assert warning in said
    assert not page.select("[src], [download]")


def test_files_and_attachments_travel_inside_the_page(tmp_path, capsys):
    (tmp_path / "é 1.png").write_bytes(b"png")
    source = '<img src="é 1.png" width="50%"> ![](attachment:a.png) [get](<é 1.png>)'
    page = rendered(source, tmp_path, attachments={"a.png": {"image/png": "cG5n"}})
    urls = [image["src"] for image in page.select("img")] + [page.a["href"]]
    assert urls == ["data:image/png;base64,cG5n"] * 3
    assert (page.img["width"], page.a["download"]) == ("50%", "é 1.png")
    assert capsys.readouterr().err == ""


def test_habits_from_jupyterlab_hold(tmp_path, capsys):
    (tmp_path / "p.png").write_bytes(b"png")
    assert glyphs(rendered(r"$\require{cancel}\cancel{1}$")) == "1"
    assert rendered(r"\$5, \\$6 and `\$7`").text.strip() == r"$5, $6 and \$7"
    assert rendered('<img src="p.png" height="20px">', tmp_path).img["style"] == "height:20px;"
    assert rendered("[paper](doi:10.1/x)").a["href"] == "doi:10.1/x"
    assert capsys.readouterr().err == ""


@pytest.mark.slow
def test_outputs_that_need_a_kernel_and_votes(write_notebook, tmp_path, capsys):
    bars = "print('before\\n\\r10%\\r100%\\nafter')\nw.HBox([w.HTML('spent'), w.FloatProgress()])"
    write_notebook(
        ("code", "import ipywidgets as w\nfrom mha_core.predictions import predict", None),
        ("markdown", "", None),
        ("code", "@w.interact(n=(1, 5))\ndef show(n=3): print(n * 'ab')", "slide"),
        ("code", bars, "slide"),
        ("code", "predict('memory')", "slide"),
        ("code", "print('the evidence')", "-"),
        name="00_start.ipynb",
    )
    pages = tmp_path / "pages"
    assert main(["site", str(pages), "--lessons", str(tmp_path), "--live", "../web/"]) == 0
    (said,) = capsys.readouterr().err.splitlines()
    assert said.startswith("Warning: 00_start.ipynb, cell 3: ")
    _, still, spent, vote, answer = read_page(pages / "00_start_slides.html").select(".content")
    assert still.text.split() == ["ababab"]
    assert spent.text.split() == ["before", "after"]
    assert len(vote.select("li")) == 3
    assert "evidence" not in vote.text
    assert not vote.select(".vote-answer")
    assert "256" in answer.select_one(".vote-answer").text
    assert "evidence" in answer.text
    assert [slide.select_one(".badge").text for slide in (vote, answer)] == ["Vote", "Answer"]
    page = read_page(pages / "index.html")
    assert page.select_one(".live a")["href"] == "../web/lab/index.html?path=00_start.ipynb"
    assert "predict('memory')" not in page.text


def test_the_lecture_is_its_notebook_and_then_the_tagged_slides(write_notebook, tmp_path, capsys):
    def titles():
        return [slide.cells[0].source for slide in lecture_of(tmp_path).slides]

    write_notebook(("markdown", "given", "slide"), name="lecture.ipynb")
    write_notebook(("markdown", "untagged", "slide"), name="01_first.ipynb")
    write_notebook(("markdown", "extra", "slide", "lecture"), ("markdown", "x", None, "lecture"))
    assert titles() == ["given", "extra"]
    assert "mine.ipynb, cell 2: The tag" in capsys.readouterr().err

    write_notebook(("markdown", "tagged", "slide", "lecture"), name="02_second.ipynb")
    assert titles() == ["given", "tagged", "extra"]
    (tmp_path / "lecture.ipynb").unlink()
    assert titles() == ["tagged", "extra"]


def test_tex_in_a_heading_is_set_in_the_contents(write_notebook):
    lesson = Lesson.read(write_notebook(("markdown", "# In $1$ <b>\n\n## Of $2$ & x", None)))
    page = BeautifulSoup(Site([lesson]).page(lesson), "html.parser")
    assert glyphs(page.nav) == "121"  # the bar, this page's section, and the list of lessons
    assert "$" not in page.nav.text + page.title.text


def test_a_courses_title_is_written_so_that_jupyterlab_sees_no_formula_in_it():
    assert (escaped("$5"), escaped("$5 or $6")) == (r"\$5", r"\\\$5 or \\\$6")


@pytest.mark.parametrize(
    "typed", [r"\$5 or \$6", r"\\$5 or \\$6", "`$5` or `$6`", escaped("$5 or $6")]
)
def test_a_dollar_sign_in_a_heading_stays_text(write_notebook, typed):
    lesson = Lesson.read(write_notebook(("markdown", f"# {typed}\n\n## {typed}", None)))
    page = BeautifulSoup(Site([lesson]).page(lesson), "html.parser")
    assert page.title.text == page.h1.text == page.h2.text == "$5 or $6"
    assert page.nav.text.count("$5 or $6") == 3


def test_one_notebooks_macros_do_not_reach_another():
    assert glyphs(rendered(r"$\newcommand{\mine}{1}$ and $\mine$")) == "1"
    assert rendered(r"$\mine$").select(".formula-error")


def test_a_notebook_gets_a_page_only_if_it_is_numbered_linked_or_named(write_notebook, tmp_path):
    links = "[z](zebra.ipynb) [a](a%20few.ipynb#Part) [talk](lecture.ipynb) [z](./zebra.ipynb)"
    write_notebook(("markdown", links, None), name="00_start.ipynb")
    for name in ("01_first", "zebra", "a few", "lecture", "named", "exam"):
        write_notebook(("markdown", "# Title", "slide"), name=f"{name}.ipynb")
    pages = CoursePages(tmp_path, named={"named.ipynb"})
    order = [notebook.path.stem for notebook in pages.notebooks]
    assert order == ["00_start", "a few", "zebra", "named", "01_first"]
    assert not [name for name in pages.html() if "exam" in name]


def test_a_page_opens_on_its_title_and_folds_what_is_only_set_up(write_notebook):
    lesson = Lesson.read(
        write_notebook(
            ("code", "import numpy as np\nrng = np.random.default_rng(0)", None),
            ("markdown", "# 3. The title\n\nIts lede.\n\nThe rest.", None),
            ("markdown", "## Press Shift+Enter", None, "remove-cell"),
            ("code", "from x import draw\ndraw()", None),
            ("code", "import x\ny = 1\ndraw(y)", None),
            ("code", "helper = 1", None, "hide-input"),
            ("code", "%time work()", None),
            name="03_mine.ipynb",
        )
    )
    for cell in lesson.cells[3:5]:
        cell.outputs = [nbformat.v4.new_output("display_data", {"text/html": "<b>drawn</b>"})]
    page = BeautifulSoup(Site([lesson], live="..").page(lesson), "html.parser")
    opening = [tag.text.strip() for tag in page.main.select("header > :not(.live)")]
    assert page.main.find().name == "header" and opening == ["Lesson 3", "The title", "Its lede."]
    assert page.h1["id"] == "3.-The-title"  # which the notebooks' links name
    assert page.select_one(".live a")["href"] == "../lab/index.html?path=03_mine.ipynb"
    folds = [code.summary and code.summary.text for code in page.select("div.code")]
    assert folds == ["Set-up code", "Code that draws this", None, "Set-up code", None]
    assert len(page.select(".result b")) == 2 and "Shift+Enter" not in page.text


@pytest.mark.parametrize(("name", "needs_torch"), [("implement", False), ("rebuild", True)])
def test_an_exercise_that_a_browser_cannot_check_says_so_beside_its_button(name, needs_torch):
    exercise = Lesson.read(installed_course() / f"{name}.ipynb").questions()
    exercise.cells = exercise.cells[:1]
    said = BeautifulSoup(Site([exercise], live=".").page(exercise), "html.parser").header.text
    assert ("lacks torch" in said, "nothing to install" in said) == (needs_torch, not needs_torch)


def test_a_pdf_without_a_browser_says_what_to_do(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("CHROMIUM", raising=False)
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert main(["present", "-o", str(tmp_path / "handout.pdf")]) == 1
    assert "none was found" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_slide_added_after_the_lecture_is_in_no_section():
    *_, before, closing = Lesson.read(REPOSITORY / "lessons" / "lecture.ipynb").slides
    assert before.section and not closing.section
