import subprocess
import sys
from base64 import b64decode

import numpy as np
import pytest
from matplotlib.colors import to_hex

from mha_core import InputError, plots
from mha_core._palette import head_colour


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_matrix_is_drawn_with_rows_down_and_its_entries_written_in():
    figure = plots.matrices(
        {"M": [[0.5, -np.inf, -2], [-0.001, 1, 3]]}, ["a", "b"], axes=("query", "key")
    )
    (ax,) = figure.axes
    assert texts(ax.texts) == ["0.50", "−∞", "−2.00", "0.00", "1.00", "3.00"]
    assert ax.texts[2].get_position() == (2, 0)
    assert texts(ax.get_yticklabels()) == ["a", "b"]
    assert (ax.get_title(), ax.get_ylabel(), ax.get_xlabel()) == ("M", "query", "key")


def test_matrices_share_a_scale_unless_they_are_weights():
    figure = plots.matrices({"small": [[0, 2]], "large": [[0, 8]], "weights": [[0.4, 0.6]]})
    assert [ax.images[0].get_clim() for ax in figure.axes] == [(0, 8), (0, 8), (0, 1)]


def test_a_large_matrix_gets_a_colour_bar_in_place_of_entries():
    grid, _colour_bar = plots.matrices({"M": np.full((20, 20), 0.05)}).axes
    assert not grid.texts


def test_heads_have_the_colours_that_the_widgets_use():
    figure = plots.heads(np.full((6, 2, 2), 0.5))
    colours = [to_hex(ax.images[0].cmap(1.0)) for ax in figure.axes]
    assert colours == [head_colour(head) for head in range(6)]


def test_a_figure_shows_as_a_described_png_and_tokens_stay_text():
    data, metadata = plots.heads(np.eye(2)[None], ["$\\oops$", "b"])._repr_mimebundle_()
    assert b64decode(data["image/png"]).startswith(b"\x89PNG")
    assert metadata["image/png"]["alt"] == "Attention weights: head 0"


def test_a_curve_is_drawn_in_order_of_h():
    (ax,) = plots.against_heads({"error": {8: 0.125, 1: 0.5, 2: 0.00104}}).axes
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.5], [2, 0.00104], [8, 0.125]]
    assert texts(ax.texts) == ["0.500", "0.001", "0.125"]


def test_the_panels_of_curves_share_their_y_axis():
    low, high = plots.curves({"a": {"x": [1, 2]}, "b": {"x": {4: 50, 2: 9}}}, log="y").axes
    assert low.get_ylim() == high.get_ylim()
    assert high.lines[0].get_xydata().tolist() == [[2, 9], [4, 50]]


@pytest.mark.parametrize(("point", "inside"), [((0.9, 0.8), True), ((1.1, 0.5), False)])
def test_the_shading_is_the_hull_whatever_the_order_of_the_values(point, inside):
    (ax,) = plots.hull([[0, 0], [1, 1], [0.5, 0.4], [1, 0], [0, 1]], {"out": [point]}).axes
    assert any(patch.get_path().contains_point(point) for patch in ax.patches) == inside


def test_a_table_formats_numbers_and_escapes_text():
    table = plots.table(
        {"<b>": {"n": np.int64(1048576), "x": np.float32(5.0512)}, 2: {"x": 511.4}}, "h"
    )
    assert repr(table).split() == ["h", "n", "x", "<b>", "1,048,576", "5.05", "2", "511"]
    assert "&lt;b&gt;" in table._repr_html_()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.matrices(np.eye(2)), "must be a dictionary"),
        (lambda: plots.matrices({"M": np.ones((2, 2, 2))}), r"has \(2, 2, 2\)"),
        (lambda: plots.matrices({"M": np.eye(2)}, ["a"]), "2 rows but 1 labels"),
        (lambda: plots.heads(np.eye(2)), "h, T, S"),
        (lambda: plots.heads(np.ones((17, 2, 2))), "At most 16 heads"),
        (lambda: plots.against_heads({1: 0.5}), "must be a dictionary"),
        (lambda: plots.against_heads({"error": {0: 0.5}}), "positive integer"),
        (lambda: plots.matrices({"M": np.eye(2)}, axes="qk"), "two names"),
        (lambda: plots.curves({"a": [1, 2]}), "The panel 'a' must be a dictionary"),
        (lambda: plots.curves({"a": {"b": np.eye(2)}}), "one number for each x"),
        (lambda: plots.curves({"a": {"b": {"one": 1}}}), "real numbers"),
        (lambda: plots.curves({"a": {"b": [1, 0]}}, log="y"), "y = 0, which a logarithmic"),
        (lambda: plots.curves({"a": {"b": [1]}}, log=True), "log must be"),
        (lambda: plots.curves({"a": {"b": {np.nan: 1}}}), "x that is nan"),
        (lambda: plots.hull([[0, np.nan]], {"out": [[0, 0]]}), "must be finite"),
        (lambda: plots.hull(np.eye(3), {"out": [[0, 0]]}), "Pick two columns"),
        (lambda: plots.table({1: 2}), "Row 1 must be a dictionary"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(InputError, match=message):
        draw()


def test_plotting_loads_neither_pyplot_nor_torch():
    loaded = "{'torch', 'matplotlib.pyplot'} & set(sys.modules)"
    subprocess.run(
        [sys.executable, "-c", f"import sys, mha_core.plots; assert not {loaded}"], check=True
    )
