// The head splitter: X goes right through the projections, and the heads go up through W_O.
import { hundredth, range } from "./format.js";
import { menu, sizeSliders, slider } from "./settings.js";
import {
  FAINT,
  GREY,
  INK,
  PAPER,
  arrow,
  group,
  headColour,
  hotspot,
  label,
  path,
  rect,
  segment,
  shading,
  shadings,
  stroke,
  tiles,
} from "./shapes.js";

const SIDE = 108; // the length of d
const TALL = 72; // the length of T
const ROWS = [86, 234, 382]; // the centres of the Q, K and V rows
const COLUMNS = { x: 10, weights: 212, projected: 408, heads: 728, output: 1056 };
const MAPS = { x: 590, y: 40, width: 384, height: 244 };
const OUTLINE = stroke(INK, 1.2, 0.65);

const followed = ({ pointed, head, h }) => (pointed?.head < h ? pointed.head : head);
const headStyle = (state, head) => ({
  fill: headColour(head),
  "fill-opacity": [null, head].includes(followed(state)) ? null : 0.14,
  ...hotspot({ head }),
});
const named = (left, top, text) => label(left + SIDE / 2, top - 10, text);

/** A box cut into one stripe a head. `veil` pales its entries; `apart` opens gaps between heads. */
function striped(state, x, y, height, { byRows, apart, veil }) {
  const { h } = state;
  const step = SIDE / h;
  const box = (head) =>
    byRows ? [x, y + head * step, SIDE, step] : [x + head * step, y, step, height];
  const cut = (head) =>
    byRows ? `M${x} ${y + head * step}h${SIDE}` : `M${x + head * step} ${y - 1}v${height + 2}`;
  const gap = Math.min(apart ? 7 : 1.5, step * (apart ? 0.3 : 0.15));
  return [
    range(h).map((head) => rect(...box(head), headStyle(state, head))),
    veil,
    path(range(h).slice(1).map(cut).join(""), stroke(PAPER, gap)),
    !apart && rect(x, y, SIDE, height, OUTLINE),
  ];
}

/** A T × d matrix, shaded by the size of its entries, and in head colours if `split` is given. */
function activations(state, x, centre, name, sizes, split) {
  const { d } = state;
  const { T } = state._data;
  const y = centre - TALL / 2;
  const paleness = (i, j) => 0.15 * Math.round(5 * (1 - hundredth(sizes, i * d + j)) ** 2.5);
  const veil = sizes && shading(x, y, SIDE, TALL, T, d, PAPER, paleness);
  const whole = () => [
    rect(x, y, SIDE, TALL, { fill: GREY }),
    veil,
    rect(x, y, SIDE, TALL, OUTLINE),
  ];
  return [named(x, y, name), split ? striped(state, x, y, TALL, { ...split, veil }) : whole()];
}

function weightMatrix(state, x, centre, name, split) {
  const y = centre - SIDE / 2;
  const whole = () => rect(x, y, SIDE, SIDE, { ...OUTLINE, fill: GREY, "fill-opacity": 0.6 });
  return [
    named(x, y, `${name}\u2002${state.d} × ${state.d}`),
    split ? striped(state, x, y, SIDE, split) : whole(),
  ];
}

function attentionMaps(state, maps) {
  const { h } = state;
  const { T } = state._data;
  const { side, corners } = tiles(h, MAPS.x, MAPS.y, MAPS.width, MAPS.height);
  const room = side >= 60 ? 25 : 0; // for the head's number
  const size = side - Math.max(room + 4, 0.12 * side);
  const places = corners.map(([left, top]) => [left + (side - size) / 2, top + 2]);
  const paleness = (i, j, head) => 1 - hundredth(maps, (head * T + i) * T + j) ** 0.7;
  return [
    places.map(([x, y], head) => [
      rect(x - 2, y - 2, size + 4, size + 4, headStyle(state, head)),
      room && label(x + size / 2, y + size + 19, side >= 80 ? `head ${head}` : head, { size: 18 }),
    ]),
    shadings(places, size, size, T, T, PAPER, paleness),
  ];
}

/** The parts of the picture that each stage adds. */
function stageParts(state, stage) {
  const { d, h } = state;
  const { T, at } = state._data;
  const [Q, K, V] = ROWS;
  const { x, weights, projected, heads, output } = COLUMNS;
  const split = stage >= 2;
  const [packed, perHead] = [`${T} × ${d}`, `${h} × ${T} × ${d / h}`];
  const across = (from, to, y) => arrow([from + 10, y], [to - 10, y]);
  const up = (from, to) => arrow([output + SIDE / 2, from], [output + SIDE / 2, to]);
  const fork = x + SIDE + 40;
  const projection = (name, i) => [
    arrow([fork, ROWS[i]], [weights - 10, ROWS[i]]),
    weightMatrix(state, weights, ROWS[i], `W_${name}`, split && {}),
    across(weights + SIDE, projected, ROWS[i]),
    activations(
      state,
      projected,
      ROWS[i],
      `${name}\u2002${split ? perHead : packed}`,
      at[d][name.toLowerCase()],
      split && { apart: true },
    ),
  ];
  return [
    activations(state, x, K, `X\u2002${packed}`, at[d].x),
    [
      segment(x + SIDE + 10, K, fork, K, stroke(INK, 2)),
      segment(fork, Q - 1, fork, V + 1, stroke(INK, 2)),
      ["Q", "K", "V"].map(projection),
    ],
    [],
    [
      [Q, K].map((y) => across(projected + SIDE, MAPS.x - 4, y)),
      rect(MAPS.x - 8, MAPS.y - 9, MAPS.width + 16, MAPS.height + 12, { ...FAINT, rx: 8 }),
      label(MAPS.x + MAPS.width / 2, 21, `attention maps A\u2002${h} × ${T} × ${T}`),
      attentionMaps(state, at[d][h].maps),
      arrow([heads + SIDE / 2, MAPS.y + MAPS.height + 3], [heads + SIDE / 2, V - 68]),
      across(projected + SIDE, heads, V),
      activations(state, heads, V, `heads, AV\u2002${perHead}`, at[d][h].concat, { apart: true }),
    ],
    [
      across(heads + SIDE, output, V),
      activations(state, output, V, `concat\u2002${packed}`, at[d][h].concat, {}),
    ],
    [
      up(V - 68, K + SIDE / 2 - 4),
      weightMatrix(state, output, K - 12, "W_O", { byRows: true }),
      up(K - SIDE / 2 - 44, Q + TALL / 2 - 14),
      activations(state, output, Q - 20, `output\u2002${packed}`, at[d][h].output),
    ],
  ];
}

const stageWords = ({ d, h, _data: { T } }) => ({
  input:
    `X has one row for each of T = ${T} tokens, and d = ${d} columns. X and the ` +
    "weights are random; stronger colour marks a larger entry.",
  project: `Q = X W_Q, K = X W_K and V = X W_V. These three products are the same whatever h is.`,
  split:
    `Each head takes its own d_h = ${d / h} columns of Q, K and ` +
    "V. Every head has read all of X.",
  attend:
    "Each head makes its own map, A = softmax(Q Kᵀ / √d_h), with queries as rows " +
    "and keys as columns. It then mixes its own values: AV.",
  concatenate: `The heads' outputs are laid side by side, which gives back h · d_h = ${d} columns.`,
  mix:
    "Each head has its own columns of W_Q, W_K and W_V, its own attention map, and " +
    "its own rows of W_O. The output mixes all the heads.",
});

function followWords(state) {
  const [head, width] = [followed(state), state.d / state.h];
  if (head === null)
    return state._data.stages.indexOf(state.stage) >= 2 ? " Point at a head to follow it." : "";
  const own =
    width === 1 ? `column ${head}` : `columns ${head * width} to ${(head + 1) * width - 1}`;
  return ` Head ${head} owns ${own}.`;
}

export const figure = {
  title: "Head splitter",
  settings: ["stage", "head"],
  fitted: ({ head, h }) => ({ head: head < h ? head : null }),
  picked: ({ head }, state) => ({ head: head === state.head ? null : head }),
  controls: (state) => [
    ...sizeSliders(state),
    slider("stage", state._data.stages, state.stage, (stage) => ({ stage })),
    menu(
      "follow head",
      [null, ...range(state.h)],
      state.head,
      (head) => ({ head }),
      (head) => String(head ?? "all"),
    ),
  ],
  draw(state) {
    const { d, h } = state;
    const { T, stages } = state._data;
    const stage = stages.indexOf(state.stage);
    const ghost = { opacity: 0.1 };
    return {
      picture: stageParts(state, stage).map((part, i) => (i > stage ? group(ghost, part) : part)),
      numbers: [
        ["head width d_h", d / h],
        ["one head's Q, K, V", `${T} × ${d / h}`],
        ["attention maps", `${h} × ${T} × ${T}`],
        ["output", `${T} × ${d}`],
      ],
      caption: stageWords(state)[state.stage] + followWords(state),
    };
  },
};
