"""The SVG that a notebook shows: its data, read back from the shapes, against matplotlib's."""

import io
import pickle
import re
import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from mha_core import gpt2, plots, softmax
from mha_core.plots._panels import PAPER
from mha_core.plots._svg import SvgFigure

RNG = np.random.default_rng(0)
TOKENS = ["<|endoftext|>", "The", "keeper", "climbed", "the", "$a_b$", "stairs", "&", "WWW"]
TRIANGLE = np.array([[0, 0], [1, 0], [0.2, 1]])
WEIGHTS, NOISE = softmax(2 * RNG.normal(size=(3, 9, 9))), RNG.normal(size=(40, 30))

GRIDS = {
    "signed": lambda: plots.matrices({"Q": NOISE[:3, :2] * 4, "A": WEIGHTS[0, :3]}),
    "masked": lambda: plots.matrices({"z": np.where(np.tri(3), 2, -np.inf)}, axes=("query", "key")),
    "large": lambda: plots.matrices({"noise": NOISE}),
    "heads": lambda: plots.heads(WEIGHTS, TOKENS, TOKENS),
    "scores": lambda: gpt2.plot_scores(gpt2.recording().scores),
}
CHARTS = {
    "heads": lambda: plots.against_heads({"Error on new examples": {1: 0.5, 2: 0.001, 32: 0.67}}),
    "log": lambda: plots.curves(
        {"a": {"none": {4: 0.1, 64: 1e-4, 512: 3e-7}, "some": {4: 0.2, 512: 0.3}}},
        axes=("width", "gradient"),
        log="xy",
    ),
    "series": lambda: plots.curves({"a": {"one": NOISE[0]}, "b": {"two": NOISE[1] * 9}}),
    "losses": lambda: gpt2.plot_losses(gpt2.recording().ablation.curves),
}


def hull():
    return plots.hull(TRIANGLE, {"in": softmax(NOISE[:, :3]) @ TRIANGLE, "out": NOISE[:, :2]})


EVERY_KIND = [*GRIDS.values(), *CHARTS.values(), hull]


def sources(figure):
    return [b64decode(code) for code in re.findall(r'base64,([^"]*)', figure.svg._repr_html_())]


def both(figure):
    """Each panel as SVG, with matplotlib's axes for it. Colour bars come last, and are left out."""
    panels = [ElementTree.fromstring(source) for source in sources(figure)]
    assert len(panels) == sum(bool(ax.get_title()) for ax in figure.axes)
    return zip(panels, figure.axes, strict=False)


def texts(svg):
    return ["".join(text.itertext()) for text in svg.findall(".//{*}text")]


def points(path):
    return np.array(re.findall(r"[ML](-?[\d.]+) (-?[\d.]+)", path.get("d")), float)


def painted(svg, shape):
    """The colour of each cell, in the light theme."""
    colours = dict(re.findall(r"\.(c\d+){color:(#\w+)}", svg.find("{*}style").text.split("@")[0]))
    cells = np.ones((*shape, 3))
    for path in svg.findall(".//{*}path[@transform]"):
        if path.get("transform").startswith("translate(0 0)"):
            columns, rows = points(path).astype(int).T
            colour = np.array(to_rgb(colours[path.get("class")]))
            cells[rows, columns] += float(path.get("opacity")) * (colour - 1)
    return cells


def off_the_axes(svg, pixels, log=(False, False)):
    """The values at these points, as a reader gets them from the numbers along the axes."""
    digits = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")
    values = []
    for axis, (name, anchor) in enumerate([("x", "middle"), ("y", "end")]):
        ticks = svg.findall(f".//{{*}}text[@font-size='13'][@text-anchor='{anchor}']")
        if name == "x":  # the numbers written by the points come later, and higher up
            ticks = [tick for tick in ticks if tick.get("y") == ticks[0].get("y")]
        at = [float(tick.get(name)) - axis * 0.35 * 13 for tick in ticks]
        read = [float(re.sub("^10(?=⁻)", "1e", tick.text).translate(digits)) for tick in ticks]
        assert len(read) >= 2
        line = np.polyfit(at, np.log(read) if log[axis] else read, 1)
        values.append(np.polyval(line, pixels[:, axis]))
    return np.transpose(values)


@pytest.mark.parametrize("name", GRIDS)
def test_a_matrix_has_the_same_colours_entries_and_words_in_both(name):
    for svg, ax in both(GRIDS[name]()):
        (image,) = ax.images
        colours = image.to_rgba(image.get_array())[..., :3]
        assert painted(svg, colours.shape[:2]) == pytest.approx(colours, abs=0.015)
        entries = [text.get_text() for text in ax.texts]
        assert texts(svg)[: len(entries)] == entries
        words = {*ax.get_title().split("\n"), ax.get_xlabel(), ax.get_ylabel()} - {""}
        assert words <= set(texts(svg))


@pytest.mark.parametrize("name", CHARTS)
def test_a_curve_goes_through_the_same_points_in_both(name):
    for svg, ax in both(CHARTS[name]()):
        log = ax.get_xscale() == "log", ax.get_yscale() == "log"
        strokes = svg.findall(".//{*}path[@stroke-width='2']")
        for stroke, line in zip(strokes[: len(ax.lines)], ax.lines, strict=True):
            wanted = line.get_xydata().copy()
            wanted[:, log] = np.log(wanted[:, log])
            error = abs(off_the_axes(svg, points(stroke), log) - wanted)
            assert (error < 0.03 * np.maximum(np.ptp(wanted, axis=0), 0.1)).all()
        legend = ax.get_legend().get_texts() if ax.get_legend() else []
        assert {text.get_text() for text in [*ax.texts, *legend, ax.title]} <= set(texts(svg))


def test_the_hull_and_its_points_are_the_same_in_both():
    for svg, ax in both(hull()):
        outline, dots = [path for path in svg.findall(".//{*}path") if not path.get("fill")]
        assert off_the_axes(svg, points(outline)) == pytest.approx(ax.patches[0].xy, abs=0.01)
        scattered = ax.collections[0].get_offsets().data
        assert off_the_axes(svg, points(dots)) == pytest.approx(scattered, abs=0.01)


def test_labels_stay_text_and_the_description_holds_the_entries():
    figure = plots.matrices({'"><b>': [[1, 2], [3, 4]]}, ["a_b", "<i>\x00"], ["&", "$"])
    ((svg, _),) = both(figure)
    assert {'"><b>', "a_b", "<i>·", "&", "$"} <= set(texts(svg))
    assert 'alt="&quot;&gt;&lt;b&gt; (columns &amp;, $). row a_b: 1, 2;' in figure.svg._repr_html_()


def test_without_matplotlib_a_notebook_gets_the_same_picture():
    code = """
import sys; sys.modules["matplotlib"] = None
from mha_core import InputError, plots
figure = plots.heads([[[0.25, 0.75]]])
print(figure._repr_html_())
try: figure.savefig("a.png")
except InputError as error: print(error)"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    html, refusal = run.stdout.splitlines()
    assert html == plots.heads([[[0.25, 0.75]]])._repr_mimebundle_()[0]["text/html"]
    assert "needs matplotlib" in refusal


@pytest.mark.parametrize(
    "change",
    [
        lambda figure: figure.axes[0].set_title("mine"),
        lambda figure: figure.axes[0].plot([1, 2], [0, 1]),
        lambda figure: figure.axes[0].set_ylim(0, 9),
        lambda figure: figure.suptitle("mine"),
    ],
)
def test_a_changed_figure_shows_as_matplotlib_draws_it(change):
    figure = CHARTS["heads"]()
    figure.savefig(io.BytesIO(), dpi=10)
    assert "text/html" in figure._repr_mimebundle_()[0]
    change(figure)
    assert set(figure._repr_mimebundle_()[0]) == {"image/png", "text/plain"}


def test_a_figure_keeps_what_its_array_held_and_can_be_pickled():
    matrix = np.eye(2)
    figure = plots.matrices({"M": matrix})
    matrix *= 5
    assert "row 0: 1, 0" in pickle.loads(pickle.dumps(figure)).svg._repr_html_()


NUMBERS = st.floats(-1e30, 1e30) | st.sampled_from([np.nan, np.inf, -np.inf, 0, 1, 1e-200])


@pytest.mark.filterwarnings("error")
@given(st.lists(NUMBERS, min_size=1, max_size=12))
def test_any_numbers_give_shapes_with_finite_places(values):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib", None)
        figures = [
            plots.matrices({"M": [values]}),
            plots.curves({"a": {"b": values}}),
            plots.curves({"a": {"b": np.abs(values) + 1e-30}}, log="y"),
            plots.against_heads({"a": dict(enumerate(values, 1))}),
            plots.hull([[0, 0]], {"a": np.c_[values, values]}),
        ]
    for figure in figures:
        assert isinstance(figure, SvgFigure)
        (code,) = re.findall(r'base64,([^"]*)', figure._repr_html_())
        for shape in ElementTree.fromstring(b64decode(code)).iter():
            assert not re.search("nan|inf", " ".join(shape.attrib.values()))


def show(page, width, scheme="light"):
    page.set_viewport_size({"width": width, "height": 800})
    figures = "".join(draw().svg._repr_html_() for draw in EVERY_KIND)
    page.set_content(f'<body style="margin:16px;font-size:14px;color-scheme:{scheme}">{figures}')


@pytest.mark.browser
@pytest.mark.parametrize(
    ("system", "scheme", "media", "paper"),
    [
        ("dark", "light", "screen", PAPER.light),
        ("light", "dark", "screen", PAPER.dark),
        ("dark", "dark", "print", PAPER.light),
    ],
)
def test_a_figure_follows_the_page_and_prints_light(page, system, scheme, media, paper):
    page.emulate_media(color_scheme=system, media=media)
    show(page, 1000, scheme)
    pixels = imread(io.BytesIO(page.locator(".mha-panel").first.screenshot()))
    assert pixels[3, 3, :3] == pytest.approx(to_rgb(paper), abs=0.01)


@pytest.mark.browser
def test_on_a_phone_all_text_is_whole_and_11_px_or_more(page):
    show(page, 390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    panels = page.locator(".mha-panel").evaluate_all("""images => images.map((image) => {
        const holder = document.body.appendChild(document.createElement("div"));
        const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (c) => c.charCodeAt(0));
        holder.innerHTML = new TextDecoder().decode(bytes);
        const frame = holder.querySelector("svg").getBoundingClientRect();
        const texts = [...holder.querySelectorAll("text, tspan")].filter((t) => t.textContent);
        const isCut = ({ left, right, top, bottom }) =>
            left < frame.left || right > frame.right || top < frame.top || bottom > frame.bottom;
        const least = Math.min(...texts.map((t) => parseFloat(getComputedStyle(t).fontSize)));
        const cut = texts.filter((t) => isCut(t.getBoundingClientRect())).map((t) => t.textContent);
        return [least * image.width / frame.width, cut];
    })""")
    assert len(panels) > len(EVERY_KIND)
    assert min(size for size, _ in panels) >= 11
    assert not [text for _, cut in panels for text in cut]
