// Numbers and names as text.

export const range = (n) => new Array(n).fill(0).map((_, i) => i);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const fixed = (x, digits = 2) =>
  x
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
export const grouped = (n) => String(n).replace(/\B(?=(\d{3})+$)/g, ",");
export const figures = (x, digits = 3) => String(Number(x.toPrecision(digits)));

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

/** Markup for our own notation, in which d_h has a subscript. Not for tokens. */
export const subscripted = (notation, wrap) =>
  escaped(notation).replace(/_([A-Za-z0-9ℓ]+)([^_]*)/g, (_, low, rest) => wrap(low, rest));
