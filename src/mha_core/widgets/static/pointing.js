// What a mouse is over, and what was clicked or tapped. A finger that scrolls does neither.
import { clamped } from "./format.js";
import { FINGER } from "./layout.js";

/** Whether a finger, between two of its events, has gone across the page and so is not scrolling. */
export const isSideways = (from, to) =>
  Math.abs(to.clientX - from.clientX) > Math.abs(to.clientY - from.clientY) + 4;

/** The hotspot under a pointer, and how far across and down its shape the pointer is, from 0 to 1. */
function located({ target, clientX, clientY }, byFinger) {
  if (!target.dataset.spot) return [];
  const { left, top, width, height } = target.getBoundingClientRect();
  const at = [(clientX - left) / width, (clientY - top) / height];
  const spot = JSON.parse(target.dataset.spot);
  JSON.parse(target.dataset.cells ?? "[]").forEach((axis, i) => {
    if (!axis) return;
    const [name, count] = axis;
    if (!byFinger || [width, height][i] / count >= FINGER)
      spot[name] = clamped(Math.floor(at[i] * count), 0, count - 1);
  });
  return [spot, at];
}

/** Calls `hover(spot)` and `pick(spot, at)`. Away from every hotspot, the spot is undefined. */
export function watchPointer(svg, hover, pick) {
  let byFinger = false;
  svg.addEventListener("pointerdown", (event) => {
    byFinger = event.pointerType === "touch";
  });
  svg.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") hover(located(event)[0]);
  });
  svg.addEventListener("pointerleave", () => hover(undefined));
  svg.addEventListener("click", (event) => pick(...located(event, byFinger)));
}
