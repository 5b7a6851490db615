// The convex hull: each head's weights, the output that they make, and the mixing matrix.
import { fixed, range } from "./format.js";
import { gripAt, panels } from "./layout.js";
import {
  barycentric,
  headWrites,
  inHundredths,
  mixed,
  ontoSimplex,
  plus,
  rank,
  weightsReaching,
} from "./mixing.js";
import { action, sizeSliders } from "./settings.js";
import {
  DASHED,
  INK,
  RIMMED,
  arrow,
  dot,
  headColour,
  heading,
  hotspot,
  label,
  line,
  polygon,
  rect,
  shifted,
  stroke,
  tiles,
} from "./shapes.js";

const GRIP = 38;
const SIGHT = 1.2; // how far the output's plane goes from its origin
const UNIT_TRIANGLE = [
  [0.5, 0],
  [0, 1],
  [1, 1],
];
const knob = (point, fill) => dot(point, 13, { fill, ...RIMMED });
const geometry = ({ d, h, _data }) => _data.at[d][h];

/** New settings for a head's dot at this point of its triangle's box. */
function weightsAt({ weights }, head, point) {
  const row = inHundredths(ontoSimplex(barycentric(point, UNIT_TRIANGLE)));
  return { weights: weights.map((old, i) => (i === head ? row : old)) };
}

const outputAt = (state, point) => ({
  weights: weightsReaching(point, state.weights, geometry(state).corners),
});

/** One triangle a head: a point's nearness to each corner is its weight on that key. */
function weightPads(state, room, offered) {
  const { h, weights } = state;
  const height = room < state.width ? offered : Math.min(offered, 64 + room / 2);
  const { side, corners } = tiles(h, 0, 58, room, height - 60);
  const pads = corners.map(([left, top], head) => {
    const width = Math.min(side - 44, 270);
    const [centre, base] = [left + side / 2, top + side / 2 + 0.43 * width - 4];
    const box = [centre - width / 2, base - 0.866 * width, width, 0.866 * width];
    const triangle = UNIT_TRIANGLE.map(([x, y]) => [box[0] + x * box[2], box[1] + y * box[3]]);
    const point = mixed(weights[head], triangle);
    const offsets = [
      [0, -11],
      [-2, 30],
      [2, 30],
    ];
    return {
      picture: [
        polygon(triangle, {
          ...stroke(headColour(head), 2.5),
          fill: headColour(head),
          "fill-opacity": 0.16,
          ...hotspot({ head }),
        }),
        (h <= 4 || head === 0) &&
          triangle.map((corner, key) =>
            label(...plus(corner, offsets[key]), key, { size: 18, muted: true }),
          ),
        label(centre, base + 22, `head ${head}`, { size: 18 }),
        knob(point, headColour(head)),
      ],
      handle: {
        name: `weights of head ${head}`,
        box: gripAt(point, GRIP),
        step: 0.08 * width,
        moveTo: (x, y) => weightsAt(state, head, [(x - box[0]) / box[2], (y - box[1]) / box[3]]),
      },
    };
  });
  return {
    height,
    picture: [
      heading(4, "Weights on keys 0, 1 and 2"),
      label(4, 48, "drag a dot, or press where it should go", { anchor: "start", size: 18, muted: true }),
      pads.map((pad) => pad.picture),
    ],
    handles: pads.map((pad) => pad.handle),
  };
}

function outputPlane(state, writes, width) {
  const { corners } = state._data;
  const [origin, unit] = [[width / 2, 228], 154];
  const onPage = ([x, y]) => [origin[0] + unit * x, origin[1] - unit * y];
  const left = width / 2 - 196;
  const tips = range(state.h + 1).map((count) =>
    onPage(writes.slice(0, count).reduce(plus, [0, 0])),
  );
  const hull = { ...stroke(INK, 2.5), fill: INK, "fill-opacity": 0.13 };
  const nameOffsets = [
    [0, -16],
    [-36, 24],
    [36, 24],
  ];
  const key = (x, style, text) => [
    rect(x, 417, 26, 17, style),
    label(x + 34, 433, text, { anchor: "start", size: 18 }),
  ];
  const picture = [
    heading(4, "The output"),
    rect(...onPage([-SIGHT, SIGHT]), 2 * SIGHT * unit, 2 * SIGHT * unit, { fill: "none", ...hotspot({}) }),
    state.h > 1 && [
      polygon(geometry(state).reach.map(onPage), { ...DASHED, fill: INK, "fill-opacity": 0.04 }),
      key(left + 218, { ...DASHED, "stroke-dasharray": "5 3" }, `${state.h} heads, this W_O`),
    ],
    polygon(corners.map(onPage), hull),
    key(left, hull, "hull: 1 head, this W_O"),
    corners.map(onPage).map((corner, j) => [
      dot(corner, 6),
      label(...plus(corner, nameOffsets[j]), `v_${j}\u200aW_O`),
    ]),
    dot(origin, 3.5),
    knob(tips.at(-1), INK),
    writes.map((_, head) => arrow(tips[head], tips[head + 1], headColour(head), 4)),
  ];
  const handle = {
    name: "output",
    box: gripAt(tips.at(-1), GRIP),
    step: 12,
    moveTo: (x, y) => outputAt(state, [(x - origin[0]) / unit, (origin[1] - y) / unit]),
  };
  return { picture, handles: [handle], height: 440 };
}

function mixingMatrix({ h, weights }, room) {
  const [left, width] = [(room - 310) / 2 + 74, 76];
  const height = Math.min(50, 296 / h);
  const top = 80;
  const bottom = top + h * height;
  const bracket = (x, dx) =>
    line(
      [
        [x + dx, top - 4],
        [x, top - 4],
        [x, bottom + 4],
        [x + dx, bottom + 4],
      ],
      stroke(INK, 2),
    );
  const cell = (head) => (weight, key) => [
    rect(left + key * width + 2, 2 - height / 2, width - 4, height - 4, {
      fill: headColour(head),
      "fill-opacity": 0.06 + 0.54 * weight,
    }),
    label(left + (key + 0.5) * width, 8, fixed(weight), { size: 22 }),
  ];
  const picture = [
    heading(4, "The mixing matrix"),
    range(3).map((key) =>
      label(left + (key + 0.5) * width, top - 14, `key ${key}`, { muted: true }),
    ),
    // A row that is shifted as a whole needs no new layout of its text.
    weights.map((row, head) =>
      shifted(
        0,
        top + (head + 0.5) * height,
        label(left - 14, 7, `head ${head}`, { anchor: "end" }),
        row.map(cell(head)),
      ),
    ),
    bracket(left - 5, 8),
    bracket(left + 3 * width + 5, -8),
    label(left + 1.5 * width, bottom + 42, `rank ${rank(weights)}`, { size: 30, bold: true }),
  ];
  return { picture, height: bottom + 54 };
}

export const figure = {
  title: "Convex hull",
  tightest: 1094,
  settings: ["weights"],
  fitted: (state) => (state.weights.length === state.h ? {} : { weights: geometry(state).start }),
  picked: ({ head }, state, [x, y]) =>
    head === undefined
      ? outputAt(state, [SIGHT * (2 * x - 1), SIGHT * (1 - 2 * y)])
      : weightsAt(state, head, [x, y]),
  controls: (state) => [
    ...sizeSliders(state),
    action("Same weights", () => ({ weights: state.weights.map(() => state.weights[0]) })),
    action("Reset", () => ({ weights: geometry(state).start })),
  ],
  draw(state) {
    const { h, weights, _data } = state;
    const { corners } = geometry(state);
    const writes = headWrites(weights, corners);
    const output = writes.reduce(plus);
    const inside = barycentric(output, _data.corners).every((weight) => weight > -1e-6);
    return {
      ...panels(state.width, [
        { least: 340, draw: (...size) => weightPads(state, ...size) },
        { least: 396, draw: (width) => outputPlane(state, writes, width) },
        { least: 310, draw: (width) => mixingMatrix(state, width) },
      ]),
      numbers: [
        ["output", `(${output.map((value) => fixed(value)).join(", ")})`],
        ["inside the hull", inside ? "yes" : "no"],
        ["rank of the mixing matrix", rank(weights)],
        ["largest possible, min(h, T)", Math.min(h, 3)],
      ],
      caption:
        (h === 1
          ? "One head's output cannot leave the hull of the values. Try dragging it. "
          : "The heads' writes (arrows) add up, so the output can leave the hull. ") +
        "In this plane, one head with a larger W_O could cover as much. " +
        "The real gain is that each head adds up to two directions.",
    };
  },
};
