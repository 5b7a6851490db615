// Where the head splitter's parts go. A matrix's place is the middle of its top edge, and `wires`
// holds the arrows that each stage adds, as the corners that they pass. They run level or upright.
import { HEIGHT, WIDTH } from "./shapes.js";

export const TALL = 108; // the length of T

/** X goes right through the projections, and the heads go up through W_O. */
function acrossFlow(width) {
  const roomy = width >= 1120; // for the small maps beside the large one, not below it
  const [side, spread, height] = roomy ? [112, 28, HEIGHT] : [88, 20, 630];
  const [x, w, qkv, out] = roomy
    ? [104, 272, 440, 1110].map((at) => (at * width) / WIDTH)
    : [88, 220, 352, width - 74];
  const tops = [30, height / 2 - 42, height - 114];
  const [Q, K, V] = tops.map((top) => top + TALL / 2);
  const [half, open] = [side / 2 + 6, (side + spread) / 2 + 6];
  const [fork, loop] = [x + half + 12, out + half + 20];
  const box = [qkv + open + 26, 30, out - half - qkv - open - 46, height - 190];
  const heads = box[0] + box[2] / 2;
  return {
    ...{ side, spread, box, height, textSize: roomy ? 20 : 17, title: [heads, 21] },
    places: {
      ...{ X: [x, tops[1]], heads: [heads, tops[2]], concat: [out, tops[2]] },
      ...{ W_Q: [w, tops[0]], W_K: [w, tops[1]], W_V: [w, tops[2]], W_O: [out, tops[1]] },
      ...{ Q: [qkv, tops[0]], K: [qkv, tops[1]], V: [qkv, tops[2]], output: [out, tops[0]] },
    },
    wires: {
      project: [Q, K, V].flatMap((y) => [
        [x + half, K, fork, K, fork, y, w - half, y],
        [w + half, y, qkv - open, y],
      ]),
      attend: [
        ...[Q, K].map((y) => [qkv + open, y, box[0] - 2, y]),
        [heads, height - 160, heads, height - 141],
        [qkv + open, V, heads - open, V],
      ],
      concatenate: [[heads + open, V, out - half, V]],
      mix: [
        [out + half, V, loop, V, loop, K + 20, out + half, K + 20],
        [out + half, K - 20, loop, K - 20, loop, Q, out + half, Q],
      ],
    },
  };
}

/** Everything goes down, and V passes the attention maps on their right. */
function downFlow(width) {
  const used = Math.min(width, 720);
  const [left, right] = [(width - used) / 2, (width + used) / 2 - 8];
  const columns = [1, 3, 5].map((sixths) => left + (sixths * used) / 6);
  const [Q, K, V] = columns;
  const [side, spread] = used < 480 ? [96, 24] : [112, 28];
  const [half, open] = [side / 2 + 6, (side + spread) / 2 + 6];
  const box = [left + 1, 544, used - 24, used < 480 ? 400 : 260];
  const heads = box[1] + box[3] + 52;
  const last = heads + TALL + 44;
  const [headsRow, lastRow] = [heads + TALL / 2, last + TALL / 2];
  return {
    ...{ side, spread, box, height: last + 116, textSize: used < 480 ? 16 : 18 },
    title: [K, box[1] - 9],
    places: {
      ...{ X: [K, 30], heads: [K, heads], concat: [Q, last], output: [V, last] },
      ...{ W_Q: [Q, 208], W_K: [K, 208], W_V: [V, 208], W_O: [K, last] },
      ...{ Q: [Q, 376], K: [K, 376], V: [V, 376] },
    },
    wires: {
      project: columns.flatMap((x) => [
        [K, 142, K, 156, x, 156, x, 180],
        [x, 324, x, 348],
      ]),
      attend: [
        [Q - 24, 490, Q - 24, box[1] - 2],
        [K, 490, K, 514],
        [K, heads - 52, K, heads - 28],
        [V, 490, V, 506, right, 506, right, headsRow, K + open, headsRow],
      ],
      concatenate: [[K - open, headsRow, Q, headsRow, Q, last - 28]],
      mix: [
        [Q + half, lastRow, K - half, lastRow],
        [K + half, lastRow, V - half, lastRow],
      ],
    },
  };
}

export const flowFor = (width) => (width >= 860 ? acrossFlow : downFlow)(width);
