// The room that a drawing has. Its units never get smaller than LEAST_SCALE of a pixel: on a
// narrow screen it has fewer of them, and rearranges.
import { clamped, sum } from "./format.js";
import { HEIGHT, WIDTH, shifted } from "./shapes.js";

const LEAST_SCALE = 0.7; // so SMALLEST_TEXT is over 11 px
const NARROWEST = 400;
const GUTTER = 24;
export const FINGER = 24; // the least side of a target, in pixels
export const TARGET = Math.ceil(FINGER / LEAST_SCALE); // the same, in units

/** The box of a handle that is centred on a point. */
export const gripAt = ([x, y], side) => [x - side / 2, y - side / 2, side, side];

/** The width, in units, of a drawing that is this many pixels wide. A hidden one has no pixels. */
export const widthFor = (pixels) =>
  pixels ? clamped(Math.floor(pixels / LEAST_SCALE), NARROWEST, WIDTH) : WIDTH;

/**
 * Panels side by side, in as many rows as they need. A panel is `{ least, draw(width, height) }`:
 * it gets its `least` width or more, unless the whole drawing has less. It draws from (0, 0), and
 * returns `{ picture, height?, handles? }`. The height that it is offered is less when it is stacked.
 */
export function panels(width, all, stackedHeight = HEIGHT) {
  const needed = (row) => sum(row.map((panel) => panel.least + GUTTER)) - GUTTER;
  const rows = [[]];
  for (const panel of all) {
    if (rows.at(-1).length && needed([...rows.at(-1), panel]) > width) rows.push([]);
    rows.at(-1).push(panel);
  }
  const offered = rows.length > 1 ? stackedHeight : HEIGHT;
  const [picture, handles] = [[], []];
  let top = 0;
  for (const row of rows) {
    const stretch = (width - GUTTER * (row.length - 1)) / sum(row.map((panel) => panel.least));
    let [left, tallest] = [0, 0];
    for (const { least, draw } of row) {
      const room = Math.floor(least * stretch);
      const drawn = draw(room, offered);
      picture.push(shifted(left, top, drawn.picture));
      handles.push(...(drawn.handles ?? []).map(shiftedHandle(left, top)));
      left += room + GUTTER;
      tallest = Math.max(tallest, drawn.height ?? offered);
    }
    top += tallest + GUTTER;
  }
  return { picture, handles, height: top - GUTTER };
}

const shiftedHandle = (left, top) => (handle) => ({
  ...handle,
  box: [handle.box[0] + left, handle.box[1] + top, handle.box[2], handle.box[3]],
  moveTo: handle.moveTo && ((x, y) => handle.moveTo(x - left, y - top)),
});
