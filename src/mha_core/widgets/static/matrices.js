// The head splitter's matrices, each placed by the middle of its top edge, and their numbers.
// From the bottom up, a matrix has:
//   boxAt(stripe), turn?  its stripes, which fade in as its `split` goes from 0 to 1
//   grey                  the colour that fades out meanwhile
//   blocks?               the entries in each stripe
//   frame                 its outline, and what is pointed at
import { TALL } from "./flow.js";
import { clamped, fixed, range, signed } from "./format.js";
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
 * The heads' colours in some matrices. All of a head's boxes share a path, because the number of
 * nodes sets the cost of a step.
 */
export function stripeShapes(state, matrices, opacity) {
  const [stripes, chosen] = [stripesOf(state), followed(state)];
  const outline = (i) => (matrix) => {
    const box = matrix.boxAt(i).map(short);
    return `M${box[0]} ${box[1]}h${box[2]}v${box[3]}h${-box[2]}z`;
  };
  const ellipsis = (i) => ({ boxAt, turn }) => {
    const [left, top, width, height] = boxAt(i);
    const [across, down] = turn ? [-2, 0] : [0, 2];
    return label(left + width / 2 + across, top + height / 2 + down, "…", { size: 18, turn, opacity });
  };
  return [
    stripes.map(
      (head, i) =>
        head !== null &&
        path(matrices.map(outline(i)).join(""), {
          fill: headColour(head),
          "fill-opacity": opacity * strength(head, chosen),
        }),
    ),
    omissions(stripes).map((i) => matrices.map(ellipsis(i))),
  ];
}

/** Paper laid over the small entries of some matrices that are cut alike. These share paths too. */
export function paleShapes({ _data }, matrices) {
  const blocks = matrices.flatMap((matrix) => matrix.blocks ?? []);
  if (!blocks.length) return null;
  const { box, columns } = blocks[0];
  const paleness = (i, j, n) => {
    const { entry, first, sizeStep } = blocks[n];
    return 0.2 * Math.max(3 - Math.floor(Math.abs(entry(i, first + j)) / sizeStep), 0);
  };
  const corners = blocks.map((block) => block.box);
  return shadings(corners, box[2], box[3], _data.words.length, columns, PAPER, paleness);
}

/**
 * A T × d matrix, in which stronger colour marks a larger magnitude. As `split` goes from 0 to 1
 * it takes the heads' colours, and as `apart` does, gaps open between them.
 */
export function activations(state, { side, spread }, [x, top], name, split = 0, apart = 0) {
  const { d, h, pointed, _data } = state;
  const T = _data.words.length;
  const stripes = split ? stripesOf(state) : [0];
  const [count, columns] = [stripes.length, split ? d / h : d];
  const gap = count > 1 ? apart * Math.min(spread / (count - 1), 14) : 0;
  const [step, width] = [side / count, side + gap * (count - 1)];
  const left = x - width / 2;
  const boxAt = (i) => [left + i * (step + gap), top, step, TALL];
  const entry = entriesOf(state, name);
  const sizeStep = name in _data.at[d] ? 0.5 : 0.3; // averaging makes the later entries smaller
  const block = (i) => ({ box: boxAt(i), first: stripes[i] * columns, columns, entry, sizeStep });
  const shaded = count * columns <= MOST_SHADED ? range(count).filter((i) => stripes[i] !== null) : [];
  const row = TALL / T;
  const cells = { rows: ["token", T], columns: split ? ["stripe", count] : null };
  return {
    split,
    boxAt,
    blocks: shaded.map(block),
    grey: split < 1 && rect(left, top, width, TALL, { fill: GREY, "fill-opacity": 1 - split }),
    frame: [
      rect(left, top, width, TALL, {
        ...stroke(INK, 1.2, count > 1 ? 0.65 * (1 - apart) : 0.65),
        ...hotspot({ matrix: name }, cells),
      }),
      pointed?.token < T && rect(left - 2, top + pointed.token * row, width + 4, row, stroke(INK, 2)),
    ],
  };
}

/** A d × d matrix, of which a head owns some columns, or some rows. */
export function weightMatrix(state, { side }, [x, y], split, byRows) {
  const count = stripesOf(state).length;
  const [step, left, top] = [side / count, x - side / 2, y + (TALL - side) / 2];
  const filled = step - Math.min(1.5, 0.15 * step);
  const cells = { [byRows ? "rows" : "columns"]: ["stripe", count] };
  return {
    split,
    boxAt: (i) => (byRows ? [left, top + i * step, side, filled] : [left + i * step, top, filled, side]),
    turn: byRows ? 90 : 0,
    grey: split < 1 && rect(left, top, side, side, { fill: GREY, "fill-opacity": 0.6 * (1 - split) }),
    frame: rect(left, top, side, side, { ...OUTLINE, ...(split > 0 && hotspot({}, cells)) }),
  };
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
    clamped(x - wide / 2, 2, width - wide - 2),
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
