"""Slider step to new picture in JupyterLab: each widget against `interact` with matplotlib.

The clock runs in the page, from the key press to the end of the first frame that holds the new
picture. Each slider is swept up and down, so the heaviest states are among the steps. The peer
draws eight attention maps and nothing else.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.browser import chromium, jupyter_lab
from tests.support.widgets import command, open_notebook, write_notebook

STEPS, PEER_STEPS = 60, 20
# One visit's 95th percentile rests on three steps. Each visit starts cold, as a lecture does.
VISITS = 3
LIMIT_MS = 16  # one frame, at the 95th percentile
PEER = """\
import matplotlib.pyplot as plt
import numpy as np
from ipywidgets import SelectionSlider, interact
from mha_core import random_weights, trace

@interact(d=SelectionSlider(options=[8, 16, 24, 32, 48, 64]))
def show(d):
    x = np.random.default_rng(0).normal(size=(6, d))
    maps = trace(x, *random_weights(d, seed=0), 8).weights
    _, axes = plt.subplots(2, 4, figsize=(10, 5))
    for head, ax in enumerate(axes.flat):
        ax.imshow(maps[head], vmin=0, vmax=1)
        ax.set_title(f"head {head}")
    plt.show()
"""
SETUP = """\
from mha_core import experiments, smollm
from mha_core.widgets import *

grown = experiments.train_induction()  # as in lesson 8
today = smollm.recording().sentence  # as in lesson 9
"""
# The call, and the slider to move.
WIDGETS = {
    "HeadSplitter(d=48)": "heads h",
    "Budget(d=12288)": "heads h",
    "Temperature(d=4096)": "heads h",
    "ConvexHull()": "heads h",
    "ResidualStream(d=48)": "heads h",
    "HeadBrowser()": "head",
    "HeadBrowser(view='dense')": "head",
    "HeadBrowser(grown.patterns, grown.tokens)": "training step",
    "HeadBrowser(grown.patterns, grown.tokens, view='dense')": "training step",
    "HeadBrowser(today.weights, today.tokens, view='dense')": "layer",
    "QueryLookup()": "early…late",
}
_START_CLOCK = """(cell) => {
  const picture = () => cell.querySelector(".mha-picture svg, .jp-RenderedImage img");
  const before = picture();
  const isNew = (record) => before.contains(record.target) || (picture() ?? before) !== before;
  let pressed;
  addEventListener("keydown", (e) => (pressed = e.timeStamp), { once: true, capture: true });
  window.elapsed = new Promise((resolve, reject) => {
    setTimeout(reject, 60000, new Error("The picture did not change."));
    const observer = new MutationObserver(async (records) => {
      if (!records.some(isNew)) return;
      observer.disconnect();
      await picture().decode?.();
      // A task that is queued during a frame runs once the frame has been painted.
      const painted = () => resolve(performance.now() - pressed);
      requestAnimationFrame(() => scheduler.postTask(painted, { priority: "user-blocking" }));
    });
    observer.observe(cell, { childList: true, attributes: true, subtree: true });
  });
}"""


def _sweep(cell: Any, slider: Any, stops: int, steps: int) -> list[float]:
    """Milliseconds for each step of a slider that starts at its first stop."""
    slider.focus()
    times = []
    for step in range(steps):
        cell.evaluate(_START_CLOCK)
        rising = step // (stops - 1) % 2 == 0
        cell.page.keyboard.press("ArrowRight" if rising else "ArrowLeft")
        times.append(cell.page.evaluate("window.elapsed"))
        cell.page.wait_for_timeout(100)
    return times


def _measure(page: Any) -> dict[str, list[float]]:
    def cell(index: int) -> Any:
        page.evaluate("i => jupyterapp.shell.currentWidget.content.scrollToItem(i, 'start')", index)
        return page.locator(".jp-CodeCell").nth(index)

    peer = cell(len(WIDGETS) + 1)
    peer.locator(".jp-RenderedImage img").wait_for()
    times = {"interact, 8 matplotlib maps": _sweep(peer, peer.get_by_role("slider"), 6, PEER_STEPS)}
    for index, (call, name) in enumerate(WIDGETS.items(), 1):
        shown = cell(index)
        slider = shown.get_by_role("slider", name=name, exact=True)
        slider.press("Home")
        shown.locator(".mha-widget").evaluate("widget => widget.scrollIntoView()")
        page.wait_for_timeout(1000)
        # Choosing a cell animates every editor for 1.2 s, and a step would wait for those frames.
        page.wait_for_function("document.getAnimations().length === 0", polling=100)
        times[call] = _sweep(shown, slider, int(slider.get_attribute("max")) + 1, STEPS)
    return times


def _visit() -> dict[str, list[float]]:
    """Measure every slider in a new JupyterLab and a new browser."""
    with tempfile.TemporaryDirectory() as folder:
        write_notebook(Path(folder) / "bench.ipynb", [SETUP, *WIDGETS, PEER])
        with jupyter_lab(folder) as lab, chromium() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.set_default_timeout(120_000)
            open_notebook(page, lab, "bench.ipynb")
            command(page, "notebook:run-all-cells")
            return _measure(page)


def main() -> None:
    visits = [_visit() for _ in range(VISITS)]
    times = {name: [ms for visit in visits for ms in visit[name]] for name in visits[0]}
    peer = np.percentile(next(iter(times.values())), 95)
    print(f"{'slider step to new picture':<56}{'steps':>6}{'median':>10}{'95th':>10}{'faster':>8}")
    for name, steps in times.items():
        median, slow = np.percentile(steps, [50, 95])
        print(f"{name:<56}{len(steps):>6}{median:>7.1f} ms{slow:>7.1f} ms{peer / slow:>7.0f}×")
    missed = [call for call in WIDGETS if np.percentile(times[call], 95) > LIMIT_MS]
    print(f"Over {LIMIT_MS} ms at the 95th percentile: {', '.join(missed) or 'none'}")
