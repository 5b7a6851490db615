// The head browser's first dense panel: every head, sorted by its score for a role.
import { fixed, hundredth, range } from "./format.js";
import { TARGET } from "./layout.js";
import {
  FAINT,
  INK,
  PAPER,
  WIDTH,
  headColour,
  heading,
  hotspot,
  label,
  rect,
  shading,
  stroke,
  tiles,
} from "./shapes.js";

const MOST_THUMBNAIL_CELLS = 40000;

export const tokensOf = ({ text, _data }) => _data.texts[text].tokens;
/** In cross-attention the keys are another text. */
export const keysOf = (state) => state._data.texts[state.text].keys ?? tokensOf(state);

const placeOfStep = ({ step, _data }) => _data.steps?.indexOf(step) ?? 0;

/** weight(i, j) for one head of the chosen text, at the chosen step of training. */
export function mapOf(state, layer, head) {
  const [T, S] = [tokensOf(state).length, keysOf(state).length];
  const { maps } = state._data.texts[state.text];
  const before = (placeOfStep(state) * state._data.shape[0] + layer) * state.h + head;
  return (i, j) => hundredth(maps, (before * T + i) * S + j);
}

export function scoreOf(state, layer, head) {
  const roles = state._data.rolesByStep?.[placeOfStep(state)] ?? state._data.roles;
  return roles[state.role]?.[layer][head] ?? 0;
}

export const sortedHeads = (state, layer) =>
  range(state.h).sort((a, b) => scoreOf(state, layer, b) - scoreOf(state, layer, a));

/** One layer has room for the maps themselves. */
function thumbnails(state, width) {
  const height = state.h > 24 && state.width < WIDTH ? 34 + 62 * Math.ceil(state.h / Math.floor(width / 44)) : 340;
  const { side, corners } = tiles(state.h, 0, 34, width, height - 34, 18);
  const size = side - 6;
  // A long text is shown in blocks of tokens, each as dark as its largest weight.
  const [rows, columns] = [tokensOf(state), keysOf(state)].map(({ length }) => {
    const cells = Math.min(length, Math.floor(Math.sqrt(MOST_THUMBNAIL_CELLS / state.h)));
    return range(cells).map((n) => range(length).filter((i) => Math.floor((i * cells) / length) === n));
  });
  const order = sortedHeads(state, 0);
  const box = (head) => {
    const [left, top] = corners[order.indexOf(head)];
    return [left + (side - size) / 2, top + 3, size, size];
  };
  const thumbnail = (head) => {
    const [x, y] = box(head);
    const weight = mapOf(state, 0, head);
    const pooled = (i, j) => Math.max(...rows[i].flatMap((q) => columns[j].map((k) => weight(q, k))));
    const name = side > 108 ? `head ${head}` : head;
    return [
      shading(...box(head), rows.length, columns.length, headColour(head), (i, j) => Math.sqrt(pooled(i, j))),
      rect(...box(head), { ...stroke(headColour(head), 1.5), ...hotspot({ head }) }),
      label(
        x + size / 2,
        y + size + 17,
        state.role && side > 70 ? `${name}: ${fixed(scoreOf(state, 0, head))}` : name,
        { size: 17 },
      ),
    ];
  };
  return { cells: order.map(thumbnail), boxOf: (_, head) => box(head), height };
}

function scoreGrid(state, width) {
  const [layers, h] = state._data.shape;
  const [left, top] = [28, 58];
  const across = Math.min((width - left) / h, 64);
  const down = Math.max(Math.min(282 / layers, 48), state.width < WIDTH ? TARGET : 0);
  const full = state.role === "ablation" ? Math.max(...state._data.roles.ablation.flat()) : 1;
  const box = (layer, place) => [
    left + place * across + 1,
    top + layer * down + 1,
    across - 2,
    down - 2,
  ];
  const cell = (layer) => (head, place) => {
    const shade = Math.max(scoreOf(state, layer, head) / full, 0);
    const [x, y, w, tall] = box(layer, place);
    return [
      rect(x, y, w, tall, {
        ...FAINT,
        "fill-opacity": 0.92 * shade,
        fill: INK,
      }),
      Math.min(across, down) > 18 &&
        label(x + w / 2, y + tall / 2 + 6, head, { size: 17, fill: shade > 0.56 ? PAPER : INK }),
    ];
  };
  const shade = state.role === "ablation" ? `0 to ${fixed(full)} nats` : "0 to 1";
  const cells = [
    label(4, 48, `row: layer; number: head${state.role ? `; shade: ${shade}` : ""}`, {
      anchor: "start",
      size: 17,
      muted: true,
    }),
    rect(left, top, h * across, layers * down, {
      fill: "none",
      ...hotspot({}, { rows: ["layer", layers], columns: ["place", h] }),
    }),
    range(layers).map((layer) => [
      layer % Math.ceil(18 / down) === 0 &&
        label(left - 7, top + (layer + 0.5) * down + 6, layer, {
          size: 17,
          anchor: "end",
          muted: true,
        }),
      sortedHeads(state, layer).map(cell(layer)),
    ]),
  ];
  const boxOf = (layer, head) => box(layer, sortedHeads(state, layer).indexOf(head));
  return { cells, boxOf, height: top + layers * down + 3 };
}

// Most steps only choose another head or query, and leave the panel as it was.
let lastPanel;

/** The heads, and a frame round the chosen one. */
export function overview(state, width) {
  const key = [state._data, state.role, state.text, state.step, state.width];
  if (!lastPanel?.key.every((part, i) => part === key[i])) {
    lastPanel = { key, ...(state._data.shape[0] === 1 ? thumbnails : scoreGrid)(state, width) };
  }
  const { cells, boxOf, height } = lastPanel;
  const [x, y, w, tall] = boxOf(state.layer, state.head);
  const picture = [
    [heading(4, state.role ? `Heads sorted by “${state.role}”` : "All the heads"), cells],
    rect(x - 2, y - 2, w + 4, tall + 4, stroke(headColour(state.head), 5)),
  ];
  return { picture, height };
}
