// The residual stream's main panel: x, each head's write and their sum, feature by feature.
import { range, sum } from "./format.js";
import { TARGET } from "./layout.js";
import {
  GREY,
  INK,
  PAPER,
  group,
  headColour,
  heading,
  label,
  path,
  rect,
  segment,
  short,
  stroke,
} from "./shapes.js";

const MOST_ROWS = 6; // more rows leave no height for their bars
const FIRST_ROW = 36;

export function added(vectors, d) {
  const total = new Array(d).fill(0);
  for (const vector of vectors) for (let j = 0; j < d; j++) total[j] += vector[j];
  return total;
}

const sumName = (off) => (off.length ? "x + heads on" : "x + MHA(x)");
export const switchedOn = (writes, off) => writes.filter((_, head) => !off.includes(head));

/** The tallest that the vectors' sum can get above and below 0, whichever of them are left out. */
const extents = (vectors) =>
  [1, -1].map((sign) => {
    const oneWay = vectors.map((vector) => vector.map((value) => Math.max(sign * value, 0)));
    return Math.max(...added(oneWay, vectors[0].length));
  });

/** A bar for each feature, from `base(j)` up by `rise(j)`. */
function featureBars(d, left, width, base, rise, fill, share = 0.76) {
  const step = width / d;
  const wide = short(Math.min(share * step, 58 * share));
  const bar = (j) =>
    `M${short(left + (j + 0.5) * step - wide / 2)} ${short(base(j))}h${wide}v${short(-rise(j))}h${-wide}z`;
  return path(range(d).map(bar).join(""), { fill });
}

function headSwitch(head, { h, off }, x, middle, box) {
  const [on, colour] = [!off.includes(head), headColour(head)];
  return {
    picture: [
      rect(x, middle - 9, 18, 18, { ...stroke(colour, 2.5), rx: 4, fill: on ? colour : "none" }),
      label(x + 26, middle + 7, `head ${head}`, {
        anchor: "start",
        muted: !on,
        "text-decoration": on ? null : "line-through",
      }),
    ],
    tick: on ? `M${short(x + 4)} ${short(middle)}l4 4l6 -9` : "",
    handle: {
      name: `head ${head}`,
      box,
      pressed: on,
      press: () => ({ off: range(h).filter((i) => off.includes(i) !== (i === head)) }),
    },
  };
}

/** Rows share one scale, and each is as tall as its bars can get, so a switch moves nothing. */
function columnSum(state, x, writes, width, height) {
  const { d, off } = state;
  const left = 156;
  const peak = (vector) => Math.max(...vector.map(Math.abs));
  const writePeak = Math.max(...writes.map(peak));
  const peaks = [peak(x), ...writes.map(() => writePeak), Math.max(...extents([x, ...writes]))];
  const heightsAt = (scale) => peaks.map((value) => Math.max(2 * scale * value + 4, TARGET));
  let scale = 100;
  while (sum(heightsAt(scale)) > height - FIRST_ROW - 8) scale *= 0.98;
  const heights = heightsAt(scale);
  const middles = heights.map((tall, i) =>
    Math.round(FIRST_ROW + sum(heights.slice(0, i)) + tall / 2),
  );
  const row = (vector, middle, fill) => [
    segment(left, middle, width, middle, stroke(INK, 1, 0.4)),
    featureBars(d, left, width - left, () => middle, (j) => scale * vector[j], fill),
  ];
  const switches = writes.map((_, head) => {
    const [middle, tall] = [middles[head + 1], heights[head + 1]];
    return headSwitch(head, state, 30, middle, [24, middle - tall / 2, width - 24, tall]);
  });
  const [last, rule] = [middles.at(-1) + 4, middles.at(-1) - heights.at(-1) / 2 + 2];
  return {
    switches,
    bars: [
      label(56, middles[0] + 7, "x", { anchor: "start" }),
      row(x, middles[0], GREY),
      segment(4, rule, width, rule, stroke(INK, 2)),
      label(12, last + 7, "="),
      label(28, last + 7, sumName(off), { anchor: "start", bold: true }),
      row(added([x, ...switchedOn(writes, off)], d), last, INK),
      writes.map((write, head) => [
        label(12, middles[head + 1] + 7, "+"),
        group({ opacity: off.includes(head) ? 0.14 : 1 }, row(write, middles[head + 1], headColour(head))),
      ]),
    ],
  };
}

/** The same sum in one chart: each feature's gains are piled above the axis, its losses below. */
function pileUp(state, x, writes, width, height) {
  const { d, h, off } = state;
  const rows = Math.ceil(h / Math.floor(width / 112));
  const columns = Math.ceil(h / rows);
  const switches = writes.map((_, head) => {
    const left = ((head % columns) * width) / columns;
    const top = FIRST_ROW - 4 + Math.floor(head / columns) * TARGET;
    return headSwitch(head, state, left + 6, top + TARGET / 2, [left, top, width / columns, TARGET]);
  });
  const top = FIRST_ROW + rows * TARGET;
  const bottom = Math.max(height - 30, top + 290);
  const [above, below] = extents([x, ...writes]);
  const scale = (bottom - top) / (above + below);
  const axis = top + scale * above;
  const [gains, losses] = [range(d).fill(0), range(d).fill(0)];
  const pile = (vector, fill) => {
    const piles = vector.map((value) => (value < 0 ? losses : gains));
    const bars = featureBars(d, 0, width, (j) => axis - scale * piles[j][j], (j) => scale * vector[j], fill, 0.7);
    for (const j of range(d)) piles[j][j] += vector[j];
    return bars;
  };
  const total = added([x, ...switchedOn(writes, off)], d);
  return {
    switches,
    height: bottom + 30,
    bars: [
      pile(x, GREY),
      writes.map((write, head) => !off.includes(head) && pile(write, headColour(head))),
      segment(0, axis, width, axis, stroke(INK, 1, 0.6)),
      featureBars(d, 0, width, (j) => axis - scale * total[j] + 2, () => 4, INK, 0.98),
      rect(6, bottom + 8, 18, 18, { fill: GREY }),
      label(32, bottom + 24, "x", { anchor: "start" }),
      rect(64, bottom + 15, 24, 4),
      label(96, bottom + 24, sumName(off), { anchor: "start", bold: true }),
    ],
  };
}

export const isPiled = ({ h }) => h > MOST_ROWS;

export function writesPanel(state, x, writes, width, offered) {
  const { switches, bars, height } = (isPiled(state) ? pileUp : columnSum)(state, x, writes, width, offered);
  return {
    height,
    picture: [
      heading(4, `One token's stream: all ${x.length} features`),
      switches.map(({ picture }) => picture),
      path(switches.map(({ tick }) => tick).join(""), stroke(PAPER, 2.5)),
      bars,
    ],
    handles: switches.map(({ handle }) => handle),
  };
}
