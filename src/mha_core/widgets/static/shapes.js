// SVG as plain objects. Nothing here needs a browser, so Python can draw the still picture with it.
// palette.js is made from plots/_palette.py by _javascript.py.
import { escaped, range, subscripted } from "./format.js";
import { HEAD_COLOURS } from "./palette.js";

export const WIDTH = 1200; // with HEIGHT, the size of a drawing that has all the room it wants
export const HEIGHT = 440;
export const SMALLEST_TEXT = 16;
const LEVELS = 20; // of opacity
export const INK = "currentColor";
export const GREY = "#808a94"; // for what belongs to no one head
export const PAPER = "var(--mha-paper)";
export const headColour = (head) => HEAD_COLOURS[head % HEAD_COLOURS.length];

export const short = (value) => Math.round(value * 100) / 100;

class Shape {
  constructor(name, attributes, children) {
    this.name = name;
    this.keys = [];
    this.values = [];
    this.children = children;
    for (const key in attributes) {
      const value = attributes[key];
      if (value == null) continue;
      this.keys.push(key);
      this.values.push(typeof value === "number" ? short(value) : value);
    }
  }

  toString() {
    const pairs = this.keys.map((key, i) => ` ${key}="${escaped(this.values[i])}"`);
    return `<${this.name}${pairs.join("")}>${markupOf(this.children)}</${this.name}>`;
  }
}

function markupOf(part) {
  if (Array.isArray(part)) return part.map(markupOf).join("");
  return typeof part === "string" ? escaped(part) : String(part || "");
}

/**
 * One element. `children`, like a whole picture, is shapes and strings of plain text, in arrays of
 * any depth. False and null are left out.
 */
export const tag = (name, attributes, ...children) => new Shape(name, attributes, children);
export const group = (attributes, ...children) => new Shape("g", attributes, children);
export const shifted = (x, y, ...children) =>
  new Shape("g", { transform: `translate(${short(x)} ${short(y)})` }, children);
export const path = (d, style) => tag("path", { d, ...style });
export const rect = (x, y, width, height, style) => tag("rect", { x, y, width, height, ...style });
export const dot = ([cx, cy], r, style) => tag("circle", { cx, cy, r, ...style });
export const stroke = (colour, width, opacity) => ({
  fill: "none",
  stroke: colour,
  "stroke-width": width,
  "stroke-opacity": opacity,
});
export const FAINT = stroke(INK, 1, 0.22);
// Keeps a text legible over lines.
export const OUTLINED = { stroke: PAPER, "stroke-width": 5, "stroke-linejoin": "round", "paint-order": "stroke" };
// Sets a marker off from what lies under it.
export const RIMMED = { stroke: PAPER, "stroke-width": 3 };
export const DASHED = { ...stroke(INK, 2, 0.7), "stroke-dasharray": "7 6" };

const joined = (points) => points.map((point) => point.map(short)).join(" ");
export const line = (points, style) => tag("polyline", { points: joined(points), ...style });
export const segment = (x1, y1, x2, y2, style) => tag("line", { x1, y1, x2, y2, ...style });
export const polygon = (points, style) =>
  tag("polygon", { points: joined(points), "stroke-linejoin": "round", ...style });

/**
 * Lets the pointer find a shape. `spot` is a JSON object that says what the shape stands for.
 * With `rows: ["query", 6]`, the spot also gets the `query` under the pointer; so too `columns`.
 * A finger gets it only if the rows are large enough to aim at.
 */
export const hotspot = (spot, { columns, rows } = {}) => ({
  "data-spot": JSON.stringify(spot),
  "data-cells": columns || rows ? JSON.stringify([columns, rows]) : null,
});

export function arrow([x0, y0], [x1, y1], colour = INK, width = 2) {
  const length = Math.hypot(x1 - x0, y1 - y0);
  if (length < 1) return [];
  const tip = Math.min(6 + 2.5 * width, length);
  const [dx, dy] = [(x1 - x0) / length, (y1 - y0) / length];
  const at = (back, aside) => [x1 - back * dx - aside * dy, y1 - back * dy + aside * dx];
  const side = (sign) => [at(tip, sign * 0.42 * tip), at(tip, (sign * width) / 2), at(length, (sign * width) / 2)];
  return polygon([[x1, y1], ...side(1), ...side(-1).reverse()], { fill: colour });
}

function textTag(x, y, content, { size = 20, anchor = "middle", bold, muted, turn, ...rest }) {
  const style = {
    "font-size": size,
    "font-weight": bold ? 700 : 400,
    "text-anchor": anchor,
    "fill-opacity": muted ? 0.74 : null,
    transform: turn ? `rotate(${turn} ${short(x)} ${short(y)})` : null,
  };
  return tag("text", { x, y, ...style, ...rest }, content);
}

export function notation(text, size = 20) {
  const drop = 0.22 * size;
  // A shift needs a character to act on, hence the zero-width space.
  const lowered = (low, rest) => [
    tag("tspan", { dy: drop, "font-size": Math.max(0.75 * size, SMALLEST_TEXT) }, low),
    tag("tspan", { dy: -drop }, rest || "\u200b"),
  ];
  return subscripted(text, lowered);
}

/** Our own words and notation. `y` is the baseline. */
export const label = (x, y, text, style = {}) => textTag(x, y, notation(text, style.size), style);

/** Somebody else's text, shown as it is. */
export const verbatim = (x, y, text, style = {}) => textTag(x, y, String(text), style);

export const heading = (x, text) => label(x, 22, text, { anchor: "start", size: 22, bold: true });

/**
 * Matrices of opacities, all of one size, with their top-left corners at `corners`.
 * A run of equal cells down a column is one stroke, and strokes of one opacity share a path,
 * which keeps large matrices quick.
 */
export function shadings(corners, width, height, rows, columns, colour, opacityAt) {
  const [across, down] = [width / columns, height / rows];
  const paths = new Array(LEVELS + 1).fill("");
  corners.forEach(([x, y], matrix) => {
    const ys = range(rows).map((i) => `${short(y / down + i)}v`);
    for (let j = 0; j < columns; j++) {
      const move = `M${short(x / across + j + 0.5)} `;
      let start = 0;
      let level = 0;
      for (let i = 0; i <= rows; i++) {
        const next = i < rows ? Math.round(LEVELS * opacityAt(i, j, matrix)) : 0;
        if (next === level) continue;
        if (level) paths[level] += move + ys[start] + (i - start);
        start = i;
        level = next;
      }
    }
  });
  return group(
    { transform: `scale(${across} ${down})`, ...stroke(colour, 1), "shape-rendering": "crispEdges" },
    paths.map((d, level) => d && path(d, { "stroke-opacity": level / LEVELS })),
  );
}

export const shading = (x, y, ...rest) => shadings([[x, y]], ...rest);

/** The top-left corners and the side of the largest `count` squares that fit a box, each with `below` free under it. */
export function tiles(count, x, y, width, height, below = 0) {
  const rowsWith = (columns) => Math.ceil(count / columns);
  const sideWith = (columns) => Math.min(width / columns, height / rowsWith(columns) - below);
  const merit = (columns) => sideWith(columns) * (count % columns ? 1 : 1.1); // full rows look best
  const columns = range(count).reduce((best, i) => (merit(i + 1) >= merit(best) ? i + 1 : best), 1);
  const side = sideWith(columns);
  const left = x + (width - columns * side) / 2;
  const top = y + (height - rowsWith(columns) * (side + below)) / 2;
  const corner = (i) => [left + (i % columns) * side, top + Math.floor(i / columns) * (side + below)];
  return { side, corners: range(count).map(corner) };
}
