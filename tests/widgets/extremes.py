"""Each widget at its limits, and a measure of how well it fits its room."""

import numpy as np

from mha_core import widgets


def extremes():
    long_text = np.full((2, 128, 128), 1 / 128), ["extraordinarily"] * 128
    return [
        *(widgets.HeadSplitter(1, 4), widgets.HeadSplitter(16, 64)),
        *(widgets.HeadSplitter(64, 1024, head=20), widgets.HeadSplitter(64, 64, stage="attend")),
        *(widgets.Budget(1, 64, 16, 1), widgets.Budget(12288, 12288, 131072)),
        *(widgets.Temperature(1, 4096, "none"), widgets.Temperature(4096, 4096, "sqrt_d")),
        *(widgets.ConvexHull(1, 2), widgets.ConvexHull(8, 8)),
        *(widgets.ResidualStream(h, d) for h, d in [(1, 4), (6, 48), (12, 48)]),
        *(widgets.HeadBrowser(role="induction", view=view) for view in ("simple", "dense")),
        widgets.HeadBrowser(*long_text),
        widgets.HeadBrowser(np.full((64, 5, 5), 1 / 5), view="dense"),
        *(widgets.QueryLookup((3, 3)), widgets.QueryLookup((-3, -3))),
    ]


_FAULTS = """(widget) => {
  const faults = [];
  const frame = widget.getBoundingClientRect();
  const texts = document.createTreeWalker(widget, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const holder = text.parentElement;
    if (!text.data.trim() || holder.matches("style, option")) continue;
    const scale = holder.ownerSVGElement?.getScreenCTM().a ?? 1;
    const size = parseFloat(getComputedStyle(holder).fontSize) * scale;
    if (size < 11) faults.push(["small", text.data]);
    const range = new Range();
    range.selectNode(text);
    const box = range.getBoundingClientRect();
    const room = holder.ownerSVGElement?.getBoundingClientRect() ?? frame;
    if (box.left < room.left - 2 || box.right > room.right + 2 || box.bottom > room.bottom + 2)
      faults.push(["cut off", text.data]);
  }
  return faults;
}"""


def text_faults(page):
    """For each widget on the page, the texts that are under 11 px or that leave it."""
    return page.locator(".mha-widget").evaluate_all(f"(widgets) => widgets.map({_FAULTS})")
