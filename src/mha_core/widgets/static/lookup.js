// The look-up: a query among the keys, each word's score and weight, and the output among the values.
import { clamped, fixed, nearest, range, sum } from "./format.js";
import { TARGET, gripAt, panels } from "./layout.js";
import { inner, mixed } from "./mixing.js";
import { action, slider } from "./settings.js";
import {
  FAINT,
  INK,
  OUTLINED,
  RIMMED,
  dot,
  headColour,
  heading,
  hotspot,
  label,
  polygon,
  rect,
  segment,
  stroke,
} from "./shapes.js";

const ACCENT = headColour(0);
const MARKER = { fill: ACCENT, ...RIMMED };
const GRIP = TARGET + 9;
const RIM = 1.15; // a plane is this much wider than the reach of its points
const NOTCHES = 20; // in a unit of the query
const KEY_STEP = 0.25;
const PLANE_TOP = 58;
const VISIBLE = 0.005; // a smaller weight reads 0.00, yet a printer would give it a hairline

const pair = (vector, digits) => `(${vector.map((x) => fixed(x, digits)).join(", ")})`;
const hint = (text) => label(0, 47, text, { anchor: "start", size: 18, muted: true });

function attend({ query, _data: { keys, values } }) {
  const scores = keys.map((key) => inner(key, query));
  const logits = scores.map((score) => score / Math.sqrt(query.length));
  const powers = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
  const weights = powers.map((power) => power / sum(powers));
  return { scores, logits, weights, output: mixed(weights, values) };
}

const notched = (point, reach) =>
  point.map((x) => Math.round(clamped(x, -reach, reach) * NOTCHES) / NOTCHES + 0);

/** A square of squared paper, with the meaning of each direction written at its edge. */
function wordPlane(width, height, reach, [west, east, south, north]) {
  const side = Math.min(width - 52, height - PLANE_TOP - 50);
  const [left, top] = [(width - side) / 2, PLANE_TOP + 24];
  const [x0, y0, unit] = [left + side / 2, top + side / 2, side / (2 * RIM * reach)];
  const edge = { size: 18, muted: true };
  const whole = range(2 * Math.floor(reach) + 1).map((i) => i - Math.floor(reach));
  const ruled = (n) => stroke(INK, 1, n ? 0.12 : 0.4);
  return {
    unit,
    box: [left, top, side, side],
    on: ([x, y]) => [x0 + unit * x, y0 - unit * y],
    off: (x, y) => [(x - x0) / unit, (y0 - y) / unit],
    paper: [
      rect(left, top, side, side, FAINT),
      whole.map((n) => [
        segment(x0 + n * unit, top, x0 + n * unit, top + side, ruled(n)),
        segment(left, y0 + n * unit, left + side, y0 + n * unit, ruled(n)),
      ]),
      label(left - 9, y0, west, { ...edge, turn: -90 }),
      label(left + side + 9, y0, east, { ...edge, turn: 90 }),
      label(x0, top + side + 20, south, edge),
      label(x0, top - 8, north, edge),
    ],
  };
}

/** The area of a word's halo is its weight. */
const halos = (points, weights) =>
  points.map((point, j) =>
    dot(point, 30 * Math.sqrt(weights[j]), { fill: ACCENT, "fill-opacity": 0.3 }),
  );

const wordDots = (points, words) =>
  points.map(([x, y], j) => [dot([x, y], 5), label(x, y - 16, words[j], OUTLINED)]);

const diamond = ([x, y], r) => [
  [x - r, y],
  [x, y - r],
  [x + r, y],
  [x, y + r],
];

function keyPanel({ query, _data: { words, keys, reach } }, { weights }, width, height) {
  const plane = wordPlane(width, height, reach, ["early", "late", "adjective", "noun"]);
  const [points, [x, y]] = [keys.map(plane.on), plane.on(query)];
  const handle = {
    name: "query",
    box: gripAt([x, y], GRIP),
    step: KEY_STEP * plane.unit,
    moveTo: (...to) => ({ query: notched(plane.off(...to), reach) }),
  };
  return {
    picture: [
      heading(0, "The query among the keys"),
      hint("drag q, or tap a place"),
      plane.paper,
      halos(points, weights),
      segment(...plane.on([0, 0]), x, y, stroke(ACCENT, 4)),
      wordDots(points, words),
      dot([x, y], 15, MARKER),
      label(x, y + 4, "q", { size: 18, bold: true, fill: "#ffffff" }),
      rect(...plane.box, { fill: "none", ...hotspot({ plane: "keys" }) }),
    ],
    handles: [handle],
  };
}

function weightPanel({ _data: { words, keys } }, { scores, logits, weights }, width, height) {
  const rowHeight = height < 400 ? 32 : 58;
  const top = height < 400 ? 88 : 112;
  const [key, score, logit, bar] = [0.35, 0.53, 0.7, 0.74].map((share) => share * width);
  const right = (x, y, text, style) => label(x, y, text, { anchor: "end", size: 18, ...style });
  const row = (word, j) => {
    const y = top + (j + 0.5) * rowHeight;
    return [
      segment(0, y - rowHeight / 2, width, y - rowHeight / 2, FAINT),
      label(0, y + 7, word, { anchor: "start" }),
      right(key, y + 7, pair(keys[j], 0), { muted: true }),
      right(score, y + 7, fixed(scores[j])),
      right(logit, y + 7, fixed(logits[j])),
      weights[j] >= VISIBLE &&
        rect(bar, y - 13, (width - bar) * weights[j], 26, { fill: ACCENT, "fill-opacity": 0.55 }),
      right(width - 3, y + 7, fixed(weights[j]), { size: 20, bold: true }),
    ];
  };
  const columns = { "key k": key, score, logit, weight: width - 3 };
  return {
    picture: [
      heading(0, "From scores to weights"),
      hint("score = q · k, then ÷ √2, then softmax"),
      Object.entries(columns).map(([name, x]) => right(x, top - 9, name, { muted: true })),
      words.map(row),
    ],
    height: top + words.length * rowHeight,
  };
}

function valuePanel({ _data: { words, values } }, { weights, output }, width, height) {
  const plane = wordPlane(width, height, 1.3, ["light", "dark", "one", "many"]);
  const [points, at] = [values.map(plane.on), plane.on(output)];
  return {
    picture: [
      heading(0, "The output among the values"),
      hint("the diamond is their weighted average"),
      plane.paper,
      halos(points, weights),
      points.map(
        (point, j) =>
          weights[j] >= VISIBLE && segment(...point, ...at, stroke(ACCENT, 9 * weights[j], 0.7)),
      ),
      wordDots(points, words),
      points.map(([x, y], j) => label(x, y + 29, pair(values[j], 0), { size: 18, muted: true })),
      polygon(diamond(at, 15), MARKER),
    ],
  };
}

/** A dragged query may lie between two stops. The nearer one then stands for it. */
function querySlider({ query, _data: { reach } }, name, axis) {
  const stops = range((2 * reach) / KEY_STEP + 1).map((i) => i * KEY_STEP - reach);
  const change = (stop) => ({ query: query.map((x, i) => (i === axis ? stop : x)) });
  return slider(name, stops, nearest(stops, query[axis]), change, () => fixed(query[axis]));
}

/** Twice as long, or as long as fits. */
function longer({ query, _data: { reach } }) {
  const factor = Math.min(2, reach / Math.max(...query.map(Math.abs)));
  return { query: query.map((x) => Math.round(100 * factor * x) / 100) };
}

export const figure = {
  title: "Query look-up",
  tightest: 1128,
  settings: ["query"],
  controls: (state) => [
    ...["early…late", "adjective…noun"].map((name, axis) => querySlider(state, name, axis)),
    action("Longer", () => longer(state)),
    action("Zero", () => ({ query: [0, 0] })),
    action("Reset", () => ({ query: state._data.start })),
  ],
  picked(_spot, { _data: { reach } }, [across, down]) {
    const point = [2 * across - 1, 1 - 2 * down].map((share) => share * RIM * reach);
    return { query: notched(point, reach) };
  },
  draw(state) {
    const { words } = state._data;
    const result = attend(state);
    const panel = (least, draw) => ({ least, draw: (...room) => draw(state, result, ...room) });
    const all = [panel(350, keyPanel), panel(400, weightPanel), panel(330, valuePanel)];
    const favourites = words.filter((_, j) => result.scores[j] > Math.max(...result.scores) - 1e-9);
    return {
      ...panels(state.width, all, 390),
      numbers: [
        ["query q", pair(state.query)],
        ["output", pair(result.output)],
        ["most weight", favourites.length === words.length ? "all equal" : favourites.join(", ")],
      ],
      caption:
        `“${words.join(" ")}”. The query's direction chooses the words, and its length how ` +
        "sharply. We set these keys and values by hand; a real model learns its own.",
    };
  },
};
