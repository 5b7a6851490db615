// The budget: four costs against h. Its states are too many to send, so the formulas are here too.
import { figures, grouped, nearest, range } from "./format.js";
import { menu, sizeSliders, slider } from "./settings.js";
import { FAINT, HEIGHT, INK, RIMMED, dot, label, line, segment, shifted, stroke } from "./shapes.js";

const BYTES = 4;
const COUNT = { base: 1000, units: ["", " k", " M", " G", " T", " P"], fine: 10 };
const MEMORY = { base: 1024, units: [" B", " KiB", " MiB", " GiB", " TiB", " PiB"], fine: 32 };

const kvWidth = ({ d, h, h_kv }) => (h_kv ?? h) * (d / h);
const parameters = (s) => 2 * s.d * s.d + 2 * s.d * kvWidth(s);

const COSTS = [
  {
    name: "parameters",
    title: "Parameters",
    scale: COUNT,
    of: parameters,
    formula: (shared) => (shared ? "2d² + 2d · h_kv · d_h" : "4d²"),
  },
  {
    name: "FLOPs",
    title: "Matrix-product FLOPs",
    scale: COUNT,
    of: (s) => 2 * s.T * parameters(s) + 4 * s.T * s.T * s.d,
    formula: (shared) => (shared ? "2T · parameters + 4T²d" : "8Td² + 4T²d"),
  },
  {
    name: "attention bytes",
    title: "Attention memory",
    scale: MEMORY,
    of: ({ h, T }) => h * T * T * BYTES,
    formula: () => "h · T² numbers",
  },
  {
    name: "cache bytes",
    title: "KV cache",
    scale: MEMORY,
    of: (s) => 2 * s.T * kvWidth(s) * BYTES,
    formula: (shared) => (shared ? "2T · h_kv · d_h numbers" : "2Td numbers"),
  },
];

function withUnit(value, { base, units }) {
  const power = units.findLastIndex((_, i) => value >= base ** i);
  const scaled = value / base ** power;
  return figures(scaled, scaled >= 999.5 ? 4 : 3) + units[power];
}

function trend(values) {
  if (values.length === 1) return "one h only";
  if (values[0] === values.at(-1)) return "flat in h";
  return values[0] < values.at(-1) ? "grows with h" : "falls with h";
}

/** The least and the most that the sliders can make of a cost. Its axis spans both, and so holds still. */
function costRange({ T, _data: { widths, lengths } }, cost) {
  const [narrow, wide] = [widths[0], widths.at(-1)];
  const least = Math.min(
    ...[1, narrow].map((h) => cost.of({ d: narrow, h, h_kv: 1, T: Math.min(lengths[0], T) })),
  );
  return [least, cost.of({ d: wide, h: wide, h_kv: null, T: lengths.at(-1) })];
}

function costChart(state, cost, width, height) {
  const { d, h, h_kv, _data } = state;
  const heads = _data.heads[d].filter((count) => count % (h_kv ?? 1) === 0);
  const values = heads.map((count) => cost.of({ ...state, h: count }));
  const size = width < 250 ? 16 : 20;
  const [left, right, top, bottom] = [size * 3.9, width - 24, 7.2 * size + 10, height - 56];
  const [least, most] = costRange(state, cost);
  const x = (count) => left + ((right - left) * Math.log(count)) / Math.log(_data.widths.at(-1));
  const y = (value) =>
    bottom - 10 - ((bottom - 10 - top) * Math.log(value / least)) / Math.log(most / least);
  const { base, fine } = cost.scale;
  const step = most / least > 1e9 ? base : fine;
  const grid = range(16)
    .map((power) => step ** power)
    .filter((value) => y(value) >= top - 10 && y(value) <= bottom);
  const points = heads.map((count, i) => [x(count), y(values[i])]);
  const here = points[heads.indexOf(h)];
  const tick = { size: Math.min(size, 18), muted: true };
  const centre = width / 2;
  return [
    label(centre, 1.1 * size, cost.title, { size: size + 2, bold: true }),
    label(centre, 2.5 * size, cost.formula(h_kv !== null), { size, muted: true }),
    label(centre, 4.8 * size, withUnit(cost.of(state), cost.scale), { size: 2 * size, bold: true }),
    label(centre, 6.3 * size, trend(values) + (h_kv ? " (h_kv fixed)" : ""), {
      size: size + 1,
      "font-style": "italic",
    }),
    grid.map((value) => [
      segment(left, y(value), right, y(value), FAINT),
      label(left - 12, y(value) + 6, withUnit(value, cost.scale), { ...tick, anchor: "end" }),
    ]),
    segment(left, bottom, right, bottom, stroke(INK, 1.5)),
    line([here, [here[0], bottom + 6]], { ...stroke(INK, 1.5), "stroke-dasharray": "3 4" }),
    line(points, { ...stroke(INK, 4, 0.6), "stroke-linecap": "round" }),
    dot(here, 10, RIMMED),
    [1, 64, 4096].map(
      (count) => Math.abs(x(count) - here[0]) > 6 * `${count}${h}`.length + 10 && label(x(count), bottom + 25, count, tick),
    ),
    label(Math.min(here[0], width - 30), bottom + 25, h, { size, bold: true }),
    label((left + right) / 2, bottom + 50, "heads h", { size, muted: true }),
  ];
}

/** Four charts in a row, or two rows of two. */
function costCharts(state) {
  const [columns, height] = state.width >= 800 ? [4, HEIGHT] : [2, 350];
  const width = state.width / columns;
  const top = (i) => Math.floor(i / columns) * (height + 20);
  return {
    picture: COSTS.map((cost, i) =>
      shifted((i % columns) * width, top(i), costChart(state, cost, width, height)),
    ),
    height: top(COSTS.length - 1) + height,
  };
}

const kvChoices = ({ d, h, _data }) => _data.heads[d].filter((count) => h % count === 0);

function budgetControls(state) {
  const { h, T, h_kv } = state;
  const { lengths, models } = state._data;
  const kv = h_kv === h ? null : h_kv;
  const matches = (name) =>
    models[name].d === state.d && models[name].h === h && models[name].h_kv === kv;
  const names = Object.keys(models);
  return [
    // A small h may have forced h_kv down. It goes back to what was asked for as soon as it can.
    ...sizeSliders(state).map((control) => ({
      ...control,
      change: (stop) => ({ ...control.change(stop), h_kv: state._kv_asked }),
    })),
    slider(
      "tokens T",
      [...new Set([...lengths, T])].sort((a, b) => a - b),
      T,
      (T) => ({ T }),
    ),
    slider(
      "KV heads",
      [...kvChoices(state).slice(0, -1), null],
      kv,
      (h_kv) => ({ h_kv, _kv_asked: h_kv }),
      (n) => (h_kv === null ? `${h} = h` : String(n ?? h)),
    ),
    menu(
      "model",
      [...names, "custom"],
      names.find(matches) ?? "custom",
      (name) => (name in models ? { ...models[name], _kv_asked: models[name].h_kv } : {}),
    ),
  ];
}

export const figure = {
  title: "Budget",
  tightest: 1080,
  settings: ["T", "h_kv", "_kv_asked"],
  fitted: (state) => ({ h_kv: state.h_kv && nearest(kvChoices(state), state.h_kv) }),
  controls: budgetControls,
  draw: (state) => ({
    ...costCharts(state),
    numbers: COSTS.map((cost) => [cost.name, grouped(cost.of(state))]),
    caption:
      `One layer and one sequence, in float32, without biases; d_h\u00a0=\u00a0${state.d / state.h}. ` +
      (state.h_kv
        ? `The charts hold h_kv at ${state.h_kv}. `
        : "Every head has its own keys and values. ") +
      "The axes are logarithmic, and fixed. Fused kernels never store the " +
      "attention weights, and so avoid that memory.",
  }),
};
