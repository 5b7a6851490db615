// The head splitter's matrices, each drawn around the middle of its top edge, and their numbers.
// A matrix is `{ band, split, picture }`: its stripes, how far they have faded in, and what lies on them.
import { TALL } from "./flow.js";
import { fixed, range, signed } from "./format.js";
import {
  GREY,
  INK,
  PAPER,
  headColour,
  hotspot,
  label,
  path,
  rect,
  shadings,
  shifted,
  short,
  stroke,
  verbatim,
} from "./shapes.js";

const OUTLINE = stroke(INK, 1.2, 0.65);
const MOST_STRIPES = 16;
const MOST_SHADED = 64; // more columns are too thin to see
const MOST_QUOTED = 5;

/** The head in each stripe. Of many heads, the first few, the chosen and the last stand for all. */
export function stripesOf({ h, head }) {
  if (h <= MOST_STRIPES) return range(h);
  const stripes = [0, 1, 2, 3, 4, null, null, null, null, null, h - 1];
  if (head > 4 && head < h - 1) stripes[head === 5 ? 5 : head === h - 2 ? 9 : 7] = head;
  return stripes;
}

/** The head that is pointed at, or else the chosen one, or null. */
export const followed = (state) =>
  (state.pointed?.head < state.h ? state.pointed.head : null) ??
  stripesOf(state)[state.pointed?.stripe] ??
  state.head;

export const strength = (head, chosen) => (chosen === null || chosen === head ? 1 : 0.26);

function entriesOf({ d, h, _data }, name) {
  const encoded = _data.at[d][name] ?? _data.at[d][h][name === "heads" ? "concat" : name];
  return (token, column) => signed(encoded, token * d + column);
}

/** The middle of each run of stripes that are left out. */
function omissions(stripes) {
  const starts = range(stripes.length).filter((i) => stripes[i] === null && stripes[i - 1] !== null);
  return starts.map((i) => (i + stripes.findIndex((head, j) => j > i && head !== null) - 1) / 2);
}

/**
 * The heads' colours in some matrices. A band is `{ x, y, boxAt(stripe), turn? }`. All of a head's
 * boxes share a path, because the number of nodes sets the cost of a step.
 */
export function stripeShapes(state, bands, opacity) {
  const [stripes, chosen] = [stripesOf(state), followed(state)];
  const outline = (i) => (band) => {
    const box = band.boxAt(i);
    const wide = short(box[2]);
    return `M${short(band.x + box[0])} ${short(band.y + box[1])}h${wide}v${short(box[3])}h${-wide}z`;
  };
  const ellipsis = (i) => (band) => {
    const { turn, x, y } = band;
    const [left, top, width, height] = band.boxAt(i);
    const [across, down] = turn ? [x - 2, y] : [x, y + 2];
    return label(left + width / 2 + across, top + height / 2 + down, "…", { size: 18, turn, opacity });
  };
  return [
    stripes.map(
      (head, i) =>
        head !== null &&
        path(bands.map(outline(i)).join(""), {
          fill: headColour(head),
          "fill-opacity": opacity * strength(head, chosen),
        }),
    ),
    omissions(stripes).map((i) => bands.map(ellipsis(i))),
  ];
}

/**
 * A T × d matrix, in which stronger colour marks a larger magnitude. As `split` goes from 0 to 1
 * it takes the heads' colours, and as `apart` does, gaps open between them.
 */
export function activations(state, { side, spread }, name, split = 0, apart = 0) {
  const { d, h, pointed, _data } = state;
  const T = _data.words.length;
  const stripes = split ? stripesOf(state) : [0];
  const [count, columns] = [stripes.length, split ? d / h : d];
  const gap = count > 1 ? apart * Math.min(spread / (count - 1), 14) : 0;
  const [step, width] = [side / count, side + gap * (count - 1)];
  const boxAt = (i) => [i * (step + gap) - width / 2, 0, step, TALL];
  const shown = range(count).filter((i) => stripes[i] !== null);
  const entry = entriesOf(state, name);
  const sizeStep = name in _data.at[d] ? 0.5 : 0.3; // averaging makes the later entries smaller
  const paleness = (i, j, n) =>
    0.2 * Math.max(3 - Math.floor(Math.abs(entry(i, stripes[shown[n]] * columns + j)) / sizeStep), 0);
  const row = TALL / T;
  const cells = { rows: ["token", T], columns: split ? ["stripe", count] : null };
  const picture = [
    split < 1 && rect(-width / 2, 0, width, TALL, { fill: GREY, "fill-opacity": 1 - split }),
    count * columns <= MOST_SHADED &&
      shadings(shown.map(boxAt), step, TALL, T, columns, PAPER, paleness),
    rect(-width / 2, 0, width, TALL, {
      ...stroke(INK, 1.2, count > 1 ? 0.65 * (1 - apart) : 0.65),
      ...hotspot({ matrix: name }, cells),
    }),
    pointed?.token < T && rect(-width / 2 - 2, pointed.token * row, width + 4, row, stroke(INK, 2)),
  ];
  return { band: { boxAt }, split, picture };
}

/** A d × d matrix, of which a head owns some columns, or some rows. */
export function weightMatrix(state, { side }, split, byRows) {
  const count = stripesOf(state).length;
  const [step, top] = [side / count, (TALL - side) / 2];
  const filled = step - Math.min(1.5, 0.15 * step);
  const boxAt = (i) =>
    byRows ? [-side / 2, top + i * step, side, filled] : [i * step - side / 2, top, filled, side];
  const cells = { [byRows ? "rows" : "columns"]: ["stripe", count] };
  const picture = [
    split < 1 && rect(-side / 2, top, side, side, { fill: GREY, "fill-opacity": 0.6 * (1 - split) }),
    rect(-side / 2, top, side, side, { ...OUTLINE, ...(split > 0 && hotspot({}, cells)) }),
  ];
  return { band: { boxAt, turn: byRows ? 90 : 0 }, split, picture };
}

/** The numbers of the row that is pointed at, or of every row if a finger chose the whole matrix. */
export function valueCard(state, flow, isSplit) {
  const { d, h, pointed, width, _data } = state;
  const { matrix, token } = pointed;
  const head = isSplit ? (followed(state) ?? 0) : null;
  const [first, owned] = isSplit ? [(head * d) / h, d / h] : [0, d];
  const count = Math.min(owned, MOST_QUOTED);
  const columns = count > 1 ? `columns ${first} to ${first + count - 1}` : `column ${first}`;
  const title = [matrix, isSplit && `head ${head}`, columns].filter(Boolean).join(", ");
  const tokens = token === undefined ? range(_data.words.length) : [token];
  const entry = entriesOf(state, matrix);
  const [wide, high] = [Math.max(88 + 56 * count, 9.6 * title.length + 16), 38 + 24 * tokens.length];
  const [x, top] = flow.places[matrix];
  const below = top + TALL + 6;
  const style = { size: 18, anchor: "start" };
  return shifted(
    Math.min(Math.max(x - wide / 2, 2), width - wide - 2),
    below + high < flow.height ? below : top - 30 - high,
    rect(0, 0, wide, high, { ...stroke(isSplit ? headColour(head) : INK, 2), fill: PAPER, rx: 6 }),
    label(10, 24, title, { ...style, bold: true }),
    tokens.map((i, line) => [
      verbatim(10, 50 + 24 * line, _data.words[i], style),
      range(count).map((j) =>
        label(108 + 56 * j, 50 + 24 * line, fixed(entry(i, first + j)), { size: 18, anchor: "end" }),
      ),
      owned > count && label(60 + 56 * count, 50 + 24 * line, "…", style),
    ]),
  );
}
