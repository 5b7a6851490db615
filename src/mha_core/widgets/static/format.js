// Small helpers for numbers, and numbers and names as text.

export function range(n) {
  const numbers = [];
  for (let i = 0; i < n; i++) numbers.push(i);
  return numbers;
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const clamped = (value, low, high) => Math.min(Math.max(value, low), high);
export const alike = (a, b) => JSON.stringify(a) === JSON.stringify(b);
export const fixed = (x, digits = 2) =>
  x
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
export const grouped = (n) => String(n).replace(/\B(?=(\d{3})+$)/g, ",");
export const figures = (x, digits = 3) => String(Number(x.toPrecision(digits)));

/** The index below `count` whose value is largest. The first wins a tie. */
export const largest = (count, value) =>
  range(count).reduce((best, i) => (value(i) > value(best) ? i : best));

/** The choice closest to the target. The choices rise, so the smaller wins a tie. */
export const nearest = (choices, target) =>
  choices.reduce((best, c) => (Math.abs(c - target) < Math.abs(best - target) ? c : best));

/** One number from a string that `hundredths` in _encoding.py made. */
export function hundredth(encoded, index) {
  const code = encoded.charCodeAt(index);
  return (code - (code < 127 ? 40 : 105)) / 100;
}

/** One number from a string that `signed` in _encoding.py made. */
export const signed = (encoded, index) =>
  100 * hundredth(encoded, 2 * index) + hundredth(encoded, 2 * index + 1) - 50;

export const escaped = (value) => String(value).replace(/[&<>"]/g, (c) => `&#${c.charCodeAt(0)};`);

/** Our own notation, with `wrap(low, rest)` for each subscript, as in d_h. Not for tokens. */
export function subscripted(notation, wrap) {
  const text = String(notation);
  if (!text.includes("_")) return text;
  const [first, ...parts] = text.split(/_([A-Za-z0-9ℓ]+)/);
  return [first, range(parts.length / 2).map((i) => wrap(parts[2 * i], parts[2 * i + 1]))];
}
