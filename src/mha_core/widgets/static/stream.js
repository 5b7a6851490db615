// The residual stream as a column sum, and the same sum as arrows in two of its features.
import { fixed, range, sum } from "./format.js";
import { panels } from "./layout.js";
import { action, sizeSliders } from "./settings.js";
import { DASHED, FAINT, GREY, arrow, dot, headColour, heading, label, rect } from "./shapes.js";
import { added, isPiled, switchedOn, writesPanel } from "./writes.js";

/** Dropping features keeps sums true, so the arrows add exactly as the rows do. */
function tipToTail(writes, off, width, height) {
  const [top, side] = [70, Math.min(width - 32, height - 104)];
  const left = 30 + (width - 32 - side) / 2;
  const pairs = writes.map((write) => write.slice(0, 2));
  const bounds = [0, 1].map((axis) =>
    [Math.min, Math.max].map((pick) => sum(pairs.map((p) => pick(p[axis], 0)))),
  );
  const unit = (side - 40) / Math.max(...bounds.map(([low, high]) => high - low));
  const [midX, midY] = bounds.map(([low, high]) => (low + high) / 2);
  const place = ([a, b]) => [
    left + side / 2 + unit * (a - midX),
    top + side / 2 - unit * (b - midY),
  ];
  const heads = switchedOn(range(writes.length), off);
  const tips = range(heads.length + 1).map((n) => place(added(switchedOn(pairs, off).slice(0, n), 2)));
  const startMark = (point) => dot(point, 9, { fill: GREY });
  const fullMark = (point) => dot(point, 13, { ...DASHED, "stroke-dasharray": "4 3" });
  return [
    heading(4, "The same sum, in 2 features"),
    startMark([left + 9, 46]),
    label(left + 26, 52, "x", { anchor: "start" }),
    fullMark([left + 90, 46]),
    label(left + 111, 52, "x + MHA(x)", { anchor: "start" }),
    rect(left, top, side, side, FAINT),
    label(left + side / 2, top + side + 26, "feature 0", { muted: true }),
    label(left - 12, top + side / 2, "feature 1", { muted: true, turn: -90 }),
    fullMark(place(added(pairs, 2))),
    startMark(tips[0]),
    dot(tips.at(-1), 8),
    heads.map((head, i) => arrow(tips[i], tips[i + 1], headColour(head), 4)),
  ];
}

export const figure = {
  title: "Residual stream",
  tightest: 1060,
  settings: ["off"],
  fitted: ({ off, h }) => ({ off: off.filter((head) => head < h) }),
  controls: (state) => [
    ...sizeSliders(state),
    action("All on", () => ({ off: [] })),
    action("All off", () => ({ off: range(state.h) })),
  ],
  draw(state) {
    const { d, h, off, _data } = state;
    const { x, [h]: writes } = _data.at[d];
    const lengthOfSum = (vectors) => fixed(Math.hypot(...added(vectors, d)));
    const sums = { least: 620, draw: (...size) => writesPanel(state, x, writes, ...size) };
    const arrows = { least: 310, draw: (...size) => ({ picture: tipToTail(writes, off, ...size) }) };
    return {
      ...panels(state.width, [sums, arrows], 420),
      numbers: [
        ["heads on", `${h - off.length} of ${h}`],
        ["length of their sum", lengthOfSum(switchedOn(writes, off))],
        ["length of MHA(x)", lengthOfSum(writes)],
        ["distance between the two", lengthOfSum(off.map((head) => writes[head]))],
      ],
      caption:
        "A head's write is its output times its own rows of W_O. Every head writes to all the " +
        `features, and MHA(x) is the sum${isPiled(state) ? ": gains pile up, and losses down" : ""}. ` +
        "Press a head to switch it off. The weights are random, and there is no layer norm.",
    };
  },
};
