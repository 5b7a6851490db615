// The residual stream as a column sum, and the same sum as arrows in two of its features.
import { fixed, range, sum } from "./format.js";
import { action, sizeSliders } from "./settings.js";
import {
  DASHED,
  FAINT,
  GREY,
  INK,
  PAPER,
  arrow,
  dot,
  group,
  headColour,
  heading,
  label,
  line,
  path,
  rect,
  segment,
  short,
  stroke,
} from "./shapes.js";

const TABLE = { left: 176, width: 620, top: 36, height: 400 };
const PLANE = { left: 868, top: 70, side: 324 };

const added = (vectors, d) => range(d).map((j) => sum(vectors.map((vector) => vector[j])));
const length = (vector) => fixed(Math.hypot(...vector));

function featureBars(vector, middle, scale, fill) {
  const step = TABLE.width / vector.length;
  const width = short(Math.min(0.76 * step, 44));
  const left = (j) => short(TABLE.left + (j + 0.5) * step - width / 2);
  const bar = (value, j) => `M${left(j)} ${middle}h${width}v${short(-scale * value)}h${-width}z`;
  return [
    segment(TABLE.left, middle, TABLE.left + TABLE.width, middle, stroke(INK, 1, 0.4)),
    path(vector.map(bar).join(""), { fill }),
  ];
}

function tickBox(middle, colour, on) {
  return [
    rect(32, middle - 9, 18, 18, { ...stroke(colour, 2.5), rx: 4, fill: on ? colour : "none" }),
    on &&
      line(
        [
          [36, middle],
          [40, middle + 4],
          [46, middle - 5],
        ],
        stroke(PAPER, 2.5),
      ),
  ];
}

/** Rows share one scale, and each is as tall as its bars can get, so a switch moves nothing. */
function columnSum(x, writes, off) {
  const on = writes.filter((_, head) => !off.includes(head));
  const peak = (vectors) => Math.max(...vectors.flat().map(Math.abs));
  const extreme = (pick) =>
    added([x, ...writes.map((write) => write.map((v) => pick(v, 0)))], x.length);
  const peaks = [
    peak([x]),
    ...writes.map(() => peak(writes)),
    peak([extreme(Math.max), extreme(Math.min)]),
  ];
  const heightsAt = (scale) => peaks.map((value) => Math.max(2 * scale * value + 4, 23));
  const scale = range(400)
    .map((i) => (i + 1) / 4)
    .findLast((s) => sum(heightsAt(s)) <= TABLE.height - 8);
  const heights = heightsAt(scale);
  const middles = heights.map((height, i) =>
    Math.round(TABLE.top + sum(heights.slice(0, i)) + height / 2),
  );
  const name = (row, text, style) =>
    label(60, middles[row] + 7, text, { anchor: "start", ...style });
  const rule = middles.at(-1) - heights.at(-1) / 2 + 2;
  const writeRow = (write, head) => {
    const [middle, live] = [middles[head + 1], !off.includes(head)];
    return [
      label(12, middle + 7, "+"),
      tickBox(middle, headColour(head), live),
      name(head + 1, `head ${head}`, {
        muted: !live,
        "text-decoration": live ? null : "line-through",
      }),
      group({ opacity: live ? null : 0.14 }, featureBars(write, middle, scale, headColour(head))),
    ];
  };
  return {
    rows: [
      heading(4, `One token's stream: all ${x.length} features`),
      name(0, "x"),
      featureBars(x, middles[0], scale, GREY),
      writes.map(writeRow),
      segment(4, rule, TABLE.left + TABLE.width, rule, stroke(INK, 2)),
      label(12, middles.at(-1) + 11, "="),
      label(32, middles.at(-1) + 11, off.length ? "x + heads on" : "x + MHA(x)", {
        anchor: "start",
        bold: true,
      }),
      featureBars(added([x, ...on], x.length), middles.at(-1) + 4, scale, INK),
    ],
    switches: writes.map((_, head) => ({
      name: `head ${head}`,
      box: [
        26,
        middles[head + 1] - heights[head + 1] / 2,
        TABLE.left + TABLE.width - 22,
        heights[head + 1],
      ],
      pressed: !off.includes(head),
      press: () => ({ off: range(writes.length).filter((i) => off.includes(i) !== (i === head)) }),
    })),
  };
}

/** Dropping features keeps sums true, so the arrows add exactly as the rows do. */
function tipToTail(writes, off) {
  const pairs = writes.map((write) => write.slice(0, 2));
  const bounds = [0, 1].map((axis) =>
    [Math.min, Math.max].map((pick) => sum(pairs.map((p) => pick(p[axis], 0)))),
  );
  const unit = (PLANE.side - 40) / Math.max(...bounds.map(([low, high]) => high - low));
  const [midX, midY] = bounds.map(([low, high]) => (low + high) / 2);
  const { left, top, side } = PLANE;
  const place = ([a, b]) => [
    left + side / 2 + unit * (a - midX),
    top + side / 2 - unit * (b - midY),
  ];
  const heads = range(writes.length).filter((head) => !off.includes(head));
  const path = range(heads.length + 1).map((n) =>
    place(
      added(
        heads.slice(0, n).map((head) => pairs[head]),
        2,
      ),
    ),
  );
  const startMark = (point) => dot(point, 9, { fill: GREY });
  const fullMark = (point) => dot(point, 13, { ...DASHED, "stroke-dasharray": "4 3" });
  return [
    heading(left - 26, "The same sum, in 2 features"),
    startMark([left + 9, 46]),
    label(left + 26, 52, "x", { anchor: "start" }),
    fullMark([left + 90, 46]),
    label(left + 111, 52, "x + MHA(x)", { anchor: "start" }),
    rect(left, top, side, side, FAINT),
    label(left + side / 2, top + side + 26, "feature 0", { muted: true }),
    label(left - 12, top + side / 2, "feature 1", { muted: true, turn: -90 }),
    fullMark(place(added(pairs, 2))),
    startMark(path[0]),
    dot(path.at(-1), 8),
    heads.map((head, i) => arrow(path[i], path[i + 1], headColour(head), 4)),
  ];
}

export const figure = {
  title: "Residual stream",
  settings: ["off"],
  fitted: ({ off, h }) => ({ off: off.filter((head) => head < h) }),
  controls: (state) => [
    ...sizeSliders(state),
    action("All on", () => ({ off: [] })),
    action("All off", () => ({ off: range(state.h) })),
  ],
  draw({ d, h, off, _data }) {
    const { x, [h]: writes } = _data.at[d];
    const total = (keep) =>
      added(
        writes.filter((_, head) => keep(head)),
        d,
      );
    const { rows, switches } = columnSum(x, writes, off);
    return {
      picture: [rows, tipToTail(writes, off)],
      handles: switches,
      numbers: [
        ["heads on", `${h - off.length} of ${h}`],
        ["length of their sum", length(total((head) => !off.includes(head)))],
        ["length of MHA(x)", length(total(() => true))],
        ["distance between the two", length(total((head) => off.includes(head)))],
      ],
      caption:
        "A head's write is its output times its own rows of W_O. Every head " +
        "writes to all the features of the same stream, " +
        "and MHA(x) is the sum. Click a head to switch it off. The " +
        "weights are random, and there is no layer norm.",
    };
  },
};
