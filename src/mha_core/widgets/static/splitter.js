// The head splitter: six words' way through the layer, stage by stage.
import { TALL, flowFor } from "./flow.js";
import { alike, clamped, range } from "./format.js";
import { attentionMaps } from "./maps.js";
import { activations, followed, paleShapes, stripeShapes, stripesOf, valueCard, weightMatrix } from "./matrices.js";
import { menu, sizeSliders, slider } from "./settings.js";
import { FAINT, INK, group, label, path, rect, shifted, short, stroke, verbatim } from "./shapes.js";

const stageOf = ({ stage, _data }) => _data.stages.indexOf(stage);

/** How far each stage has come, from 0 to 1. */
function arrivals(state) {
  const progress = state.progress ?? stageOf(state);
  const eased = (t) => t * t * (3 - 2 * t);
  const arrival = (name, i) => [name, eased(clamped(progress - i + 1, 0, 1))];
  return Object.fromEntries(state._data.stages.map(arrival));
}

/** Arrows through these corners, as one path for their lines and one for their tips. */
function wireShapes(wires) {
  let [lines, tips] = ["", ""];
  for (const wire of wires) {
    const corners = wire.map(short);
    const [fromX, fromY, x, y] = corners.slice(-4);
    const [dx, dy] = [Math.sign(x - fromX), Math.sign(y - fromY)];
    lines += `M${corners.slice(0, -2).join(" ")} ${short(x - 11 * dx)} ${short(y - 11 * dy)}`;
    tips += `M${x} ${y}l${-11 * dx - 5 * dy} ${-11 * dy - 5 * dx} ${10 * dy} ${10 * dx}z`;
  }
  return [path(lines, stroke(INK, 2)), path(tips)];
}

function layerPicture(state, flow) {
  const { d, h, pointed, _data } = state;
  const { places, side, box, textSize } = flow;
  const T = _data.words.length;
  const come = arrivals(state);
  const { project, split, attend, concatenate, mix } = come;
  const [packed, perHead] = [`${T} × ${d}`, `${h} × ${T} × ${d / h}`];

  const atRest = []; // the matrices whose stripes can be drawn together

  function layers(matrix, part) {
    if (part === 1 && matrix.split === 1) {
      atRest.push(matrix);
      return matrix.frame;
    }
    return group(
      { opacity: Math.min(4 * part, 1) },
      matrix.split > 0 && stripeShapes(state, [matrix], matrix.split),
      matrix.grey,
      paleShapes(state, [matrix]),
      matrix.frame,
    );
  }

  /** A matrix that slides out of the one that it is made from. An outline waits for it. */
  function arriving(name, shape, part, from, draw) {
    const at = places[name].map((end, axis) => end + (1 - part) * (places[from][axis] - end));
    const [centre, top] = places[name];
    const title = `${name === "heads" ? "heads, AV" : name}\u2002${shape}`;
    return [
      part < 1 && rect(centre - side / 2, top, side, TALL, FAINT),
      part > 0 && [
        label(centre, top - 10, title, { size: textSize, opacity: part }),
        layers(draw(at), part),
      ],
    ];
  }
  const entries = (name, shape, part, from, ...cut) =>
    arriving(name, shape, part, from, (at) => activations(state, flow, at, name, ...cut));
  const weights = (name, part, ...cut) =>
    arriving(name, `${d} × ${d}`, part, name, (at) => weightMatrix(state, flow, at, ...cut));
  const word = (text, i) =>
    verbatim(places.X[0] - side / 2 - 7, places.X[1] + ((i + 0.5) * TALL) / T + 6, text, {
      size: 18,
      anchor: "end",
      bold: pointed?.token === i,
    });
  const isSplit = { Q: split, K: split, V: split, heads: 1, concat: 1 }[pointed?.matrix] > 0;

  const parts = [
    _data.words.map(word),
    entries("X", packed, 1, "X"),
    ["Q", "K", "V"].map((name) => [
      weights(`W_${name}`, project, split),
      entries(name, split > 0.5 ? perHead : packed, project, "X", split, split),
    ]),
    rect(...box, { ...FAINT, rx: 8 }),
    attend > 0 &&
      group(
        { opacity: attend },
        label(...flow.title, `attention maps A\u2002${h} × ${T} × ${T}`, { size: textSize }),
        shifted(box[0], box[1], attentionMaps(state, box[2], box[3])),
      ),
    entries("heads", perHead, attend, "V", 1, 1),
    entries("concat", packed, concatenate, "heads", 1, 1 - concatenate),
    weights("W_O", mix, 1, true),
    entries("output", packed, mix, "concat"),
    pointed?.matrix && valueCard(state, flow, isSplit),
  ];
  return [
    Object.entries(flow.wires).map(([stage, wires]) =>
      group({ opacity: 0.14 + 0.86 * come[stage] }, wireShapes(wires)),
    ),
    atRest.length > 0 && [stripeShapes(state, atRest, 1), paleShapes(state, atRest)],
    parts,
  ];
}

const stageWords = ({ d, h, _data: { words } }) => ({
  input:
    `X has one row for each of T = ${words.length} words, and d = ${d} columns; stronger colour ` +
    "marks an entry further from 0. X and the weights are random, so the layer knows no English.",
  project: `Q = X W_Q, K = X W_K and V = X W_V. These three products are the same whatever h is.`,
  split:
    `Each head takes its own d_h = ${d / h} columns of Q, K and ` +
    "V. Every head has read all of X.",
  attend:
    "Each head makes its own map, A = softmax(Q Kᵀ / √d_h), with queries as rows and keys as " +
    "columns, and mixes its own values: AV. The weights are random, not trained.",
  concatenate: `The heads' outputs are laid side by side, which gives back h · d_h = ${d} columns.`,
  mix:
    "Each head has its own columns of W_Q, W_K and W_V, its own attention map, and " +
    "its own rows of W_O. The output mixes all the heads.",
});

function followWords(state) {
  const [head, width] = [followed(state), state.d / state.h];
  const many = stripesOf(state).includes(null) ? " “…” marks heads left out." : "";
  if (stageOf(state) < 2) return " Point at a matrix for its numbers; click to keep them.";
  if (head === null) return `${many} Point at a head for its numbers; click to keep them.`;
  const own =
    width === 1 ? `column ${head}` : `columns ${head * width} to ${(head + 1) * width - 1}`;
  return `${many} Head ${head} owns ${own}.`;
}

export const figure = {
  title: "Head splitter",
  tightest: 1120,
  settings: ["stage", "head"],
  fitted: ({ head, h }) => ({ head: head < h ? head : null }),
  progress: stageOf,
  picked(spot, state) {
    const head = followed({ ...state, pointed: spot });
    return { head: alike(spot, state.pinned) || spot.head === state.head ? null : head };
  },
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
    const T = state._data.words.length;
    const flow = flowFor(state.width);
    return {
      picture: layerPicture(state, flow),
      height: flow.height,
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
