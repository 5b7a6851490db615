// The geometry of attention weights over three keys. Dragging is continuous, so it is done here.
import { range, sum } from "./format.js";

export const plus = (a, b) => a.map((value, i) => value + b[i]);
const minus = (a, b) => a.map((value, i) => value - b[i]);
export const inner = (a, b) => sum(a.map((value, i) => value * b[i]));

/** The weighted sum of some points. */
export const mixed = (weights, points) =>
  [0, 1].map((axis) =>
    inner(
      weights,
      points.map((p) => p[axis]),
    ),
  );

/** The weights that mix a triangle's corners to a point. Outside it, some are negative. */
export function barycentric(point, corners) {
  const spokes = corners.map((corner) => minus(corner, point));
  const areas = range(3).map((i) => {
    const [a, b] = [spokes[(i + 1) % 3], spokes[(i + 2) % 3]];
    return a[0] * b[1] - a[1] * b[0];
  });
  return areas.map((area) => area / sum(areas));
}

/** The closest row that sums to 1 with no negative entry. */
export function ontoSimplex(row) {
  const sorted = [...row].sort((a, b) => b - a);
  const shift = Math.max(...sorted.map((_, i) => (sum(sorted.slice(0, i + 1)) - 1) / (i + 1)));
  return row.map((value) => Math.max(value - shift, 0));
}

/** Whole hundredths that still sum to 1, so that the matrix shown is exactly the one used. */
export function inHundredths(row) {
  const counts = row.map((weight) => Math.round(100 * weight));
  counts[counts.indexOf(Math.max(...counts))] += 100 - sum(counts);
  return counts.map((count) => count / 100);
}

export const headWrites = (weights, corners) =>
  weights.map((row, head) => mixed(row, corners[head]));

/** Weights whose output is as near to the target as it can be, by projected gradient descent. */
export function weightsReaching(target, weights, corners) {
  const rate = 1 / sum(corners.flat().map((point) => inner(point, point)));
  let rows = weights;
  for (let step = 0; step < 150; step++) {
    const miss = minus(headWrites(rows, corners).reduce(plus), target);
    rows = rows.map((row, head) =>
      ontoSimplex(row.map((w, key) => w - rate * inner(miss, corners[head][key]))),
    );
  }
  return rows.map(inHundredths);
}

export function rank(matrix) {
  const basis = [];
  for (const row of matrix) {
    const rest = basis.reduce(
      (left, unit) =>
        minus(
          left,
          unit.map((u) => u * inner(left, unit)),
        ),
      row,
    );
    const length = Math.hypot(...rest);
    if (length > 1e-9) basis.push(rest.map((value) => value / length));
  }
  return basis.length;
}
