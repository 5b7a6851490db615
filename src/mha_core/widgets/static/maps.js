// The head splitter's attention maps: one large, with its words and weights, and the rest small.
import { fixed, hundredth, range } from "./format.js";
import { followed, strength, stripesOf } from "./matrices.js";
import {
  INK,
  PAPER,
  headColour,
  hotspot,
  label,
  rect,
  shading,
  shadings,
  shifted,
  stroke,
  tiles,
  verbatim,
} from "./shapes.js";

const LARGE = { left: 48, top: 48, width: 264, height: 250 };

function weightsOf({ d, h, _data }) {
  const [{ maps }, T] = [_data.at[d][h], _data.words.length];
  return (i, j, head) => hundredth(maps, (head * T + i) * T + j);
}

function largeMap(state) {
  const { pointed, _data } = state;
  const [head, weight, T] = [followed(state) ?? 0, weightsOf(state), _data.words.length];
  const [across, down] = [35, 32.5];
  const box = [0, 0, T * across, T * down];
  const token = pointed?.token < T ? pointed.token : null;
  const quoted = (i, j) => fixed(weight(i, j, head)).replace("0.", ".").replace("1.00", "1");
  const word = (i) => ({ size: 18, bold: i === token });
  return shifted(
    LARGE.left,
    LARGE.top,
    label(box[2] / 2, -28, `head ${head}`, { size: 18, bold: true }),
    shading(...box, T, T, headColour(head), (i, j) => 0.9 * weight(i, j, head) ** 0.6),
    rect(...box, { ...stroke(headColour(head), 2), ...hotspot({}, { rows: ["token", T] }) }),
    _data.words.map((text, i) => [
      verbatim(-7, (i + 0.5) * down + 6, text, { ...word(i), anchor: "end" }),
      verbatim((i + 0.5) * across, -7, text, { size: 18 }),
    ]),
    // A finger cannot choose a row, and gets them all.
    (token === null ? (pointed ? range(T) : []) : [token]).map((i) =>
      range(T).map((j) =>
        label((j + 0.5) * across, (i + 0.5) * down + 6, quoted(i, j), { size: 17 }),
      ),
    ),
    token !== null && rect(0, token * down, box[2], down, stroke(INK, 2)),
  );
}

function smallMaps(state, ...room) {
  const [weight, T] = [weightsOf(state), state._data.words.length];
  const heads = stripesOf(state).filter((head, i, all) => head !== null || all[i - 1] !== null);
  const { side, corners } = tiles(heads.length, ...room, 18);
  const size = Math.min(side - 8, 96);
  const places = corners.map(([x, y]) => [x + (side - size) / 2, y + (side - size) / 2]);
  const shown = range(heads.length).filter((n) => heads[n] !== null);
  const paleness = (i, j, n) => 0.1 * Math.round(10 * (1 - weight(i, j, heads[shown[n]]) ** 0.7));
  return [
    places.map(([x, y], n) => {
      const head = heads[n];
      if (head === null) return label(x + size / 2, y + size / 2, "…", { size: 26 });
      return [
        rect(x - 1.5, y - 1.5, size + 3, size + 3, {
          fill: headColour(head),
          "fill-opacity": strength(head, followed(state)),
          ...hotspot({ head }),
        }),
        label(x + size / 2, y + size + 18, size >= 64 ? `head ${head}` : head, { size: 17 }),
      ];
    }),
    shadings(shown.map((n) => places[n]), size, size, T, T, PAPER, paleness),
  ];
}

/** The maps, in a box of this size. The small ones go beside the large one, or below it. */
export function attentionMaps(state, width, height) {
  const stacked = height > LARGE.height + 60;
  const beside = Math.min(width - LARGE.width - 4, 300);
  const left = (width - LARGE.width - (stacked || state.h === 1 ? 0 : beside)) / 2;
  const room = stacked
    ? [4, LARGE.height + 2, width - 8, height - LARGE.height - 4]
    : [left + LARGE.width, 2, beside, height - 4];
  return [shifted(left, 0, largeMap(state)), state.h > 1 && smallMaps(state, ...room)];
}
