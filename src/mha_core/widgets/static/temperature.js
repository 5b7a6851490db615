// Temperature: the logits, one row of weights made from them, and entropy against h.
import { fixed, hundredth, range } from "./format.js";
import { panels } from "./layout.js";
import { menu, sizeSliders } from "./settings.js";
import {
  DASHED,
  FAINT,
  GREY,
  INK,
  RIMMED,
  dot,
  heading,
  label,
  line,
  rect,
  segment,
  stroke,
} from "./shapes.js";

const TOP = 72;
const FOOT = 62; // below the axis
const TICK = { size: 18, muted: true };
const SCALINGS = {
  sqrt_d_h: {
    option: "divide by √dₕ",
    curve: "÷ √d_h",
    words:
      "Dividing by √d_h keeps the variance near 1 for every h, so small " +
      "heads saturate no faster than large ones.",
  },
  sqrt_d: {
    option: "divide by √d",
    curve: "÷ √d",
    words:
      "Dividing by √d leaves a variance of 1/h: the more heads, the closer each row is to uniform.",
  },
  none: {
    option: "none",
    curve: "unscaled",
    words:
      "Unscaled, the variance is d_h: the wider the head, the more " +
      "of the weight falls on a single key.",
  },
};

const xAxis = (left, width, base, name) => [
  segment(left, base, left + width, base, stroke(INK, 1.5)),
  label(left + width / 2, base + 54, name, { muted: true }),
];
const xTick = (x, base, text, style = TICK) => [
  segment(x, base, x, base + 6, stroke(INK, 1.5)),
  label(x, base + 26, text, style),
];
const yTick = (left, width, y, text) => [
  segment(left, y, left + width, y, FAINT),
  label(left - 8, y + 6, text, { ...TICK, anchor: "end" }),
];
const subheading = (x, text) => label(x, 48, text, { anchor: "start", muted: true });

function logitHistogram({ d, h, scaling }, histogram, { divisor }, room, base) {
  const [left, width] = [24, room - 48];
  // The axis holds still while h moves, so it must fit the widest head.
  const reach = scaling === "none" ? 4 * Math.ceil(Math.sqrt(d)) : 4;
  const x = (logit) => left + (width * (logit / reach + 1)) / 2;
  const spread = Math.sqrt(d / h) / divisor;
  const edge = (bin) => x(spread * ((8 * bin) / histogram.length - 4));
  const y = (bin) => base - (base - TOP) * hundredth(histogram, bin);
  const steps = range(histogram.length).flatMap((bin) => [
    [edge(bin), y(bin)],
    [edge(bin + 1), y(bin)],
  ]);
  const outline = [[edge(0), base], ...steps, [edge(histogram.length), base]];
  return [
    heading(4, "The logits"),
    subheading(
      4,
      scaling === "none" ? `a histogram, on a ${reach / 4} times wider axis` : "a histogram",
    ),
    line(outline, { ...stroke(INK, 1.5), fill: GREY, "fill-opacity": 0.6 }),
    xAxis(left, width, base, "logit"),
    [-1, -0.5, 0, 0.5, 1].map((part) => xTick(x(part * reach), base, fixed(part * reach, 0))),
  ];
}

function softmaxRow({ row }, room, base) {
  const [left, width] = [44, room - 54];
  const step = width / row.length;
  const y = (weight) => base - (base - TOP) * weight;
  return [
    heading(4, "One softmax row"),
    subheading(4, "a typical query's weights"),
    [0, 0.5, 1].map((weight) => yTick(left, width, y(weight), weight)),
    row.map((weight, j) =>
      rect(left + j * step + 1, y(weight), step - 2, base - y(weight), { fill: INK }),
    ),
    xAxis(left, width, base, "key"),
    [0, row.length / 2, row.length - 1].map((j) => xTick(left + (j + 0.5) * step, base, j)),
  ];
}

function entropyCurves({ d, h, scaling, _data }, keys, room, base) {
  const [left, width] = [30, room - 62];
  const x = (count) => left + (width * Math.log(count)) / Math.log(d);
  const y = (entropy) => base - ((base - TOP - 20) * entropy) / Math.log(keys);
  const point = (count, name) => [x(count), y(_data.at[d][count][name].meanEntropy)];
  const heads = _data.heads[d];
  // Each name sits where its curve is clear of the others.
  const namePlaces = {
    sqrt_d: [left + width - 20, y(Math.log(keys)) - 10, "end"],
    sqrt_d_h: [left + 6, point(1, "sqrt_d_h")[1] + 28, "start"],
    none: [
      left + 6,
      Math.min(...heads.filter((n) => x(n) < left + 130).map((n) => point(n, "none")[1])) - 14,
      "start",
    ],
  };
  const curve = (name) => {
    const [nameX, nameY, anchor] = namePlaces[name];
    const chosen = name === scaling;
    return [
      line(
        heads.map((count) => point(count, name)),
        chosen ? stroke(INK, 4) : stroke(GREY, 2),
      ),
      label(nameX, nameY, SCALINGS[name].curve, { anchor, bold: chosen, muted: !chosen }),
    ];
  };
  const here = point(h, scaling);
  return [
    heading(4, "Entropy against h"),
    subheading(4, "the mean over rows, in nats"),
    range(4).map((nats) => yTick(left, width, y(nats), nats)),
    segment(left, y(Math.log(keys)), left + width, y(Math.log(keys)), DASHED),
    label(left + 6, TOP + 10, `uniform: ln ${keys} = ${fixed(Math.log(keys))}`, {
      ...TICK,
      anchor: "start",
    }),
    Object.keys(SCALINGS).map(curve),
    dot(here, 10, RIMMED),
    xAxis(left, width, base, "heads h (logarithmic)"),
    [1, d]
      .filter((count) => Math.abs(x(count) - here[0]) > 48)
      .map((count) => xTick(x(count), base, count)),
    xTick(here[0], base, h, { bold: true }),
  ];
}

export const figure = {
  title: "Temperature",
  tightest: 1068,
  settings: ["scaling"],
  controls: (state) => [
    ...sizeSliders(state),
    menu(
      "scaling",
      Object.keys(SCALINGS),
      state.scaling,
      (scaling) => ({ scaling }),
      (name) => SCALINGS[name].option,
    ),
  ],
  draw(state) {
    const { d, h, scaling, _data } = state;
    const { histogram, [scaling]: sample } = _data.at[d][h];
    const charts = [
      (...size) => logitHistogram(state, histogram, sample, ...size),
      (...size) => softmaxRow(sample, ...size),
      (...size) => entropyCurves(state, sample.row.length, ...size),
    ].map((chart) => ({
      least: 340,
      draw: (width, height) => ({ picture: chart(width, height - FOOT) }),
    }));
    return {
      ...panels(state.width, charts, 330),
      numbers: [
        ["head width d_h", d / h],
        ["temperature (the divisor)", fixed(sample.divisor)],
        [
          "logit variance",
          sample.variance < 9.95 ? sample.variance.toPrecision(2) : fixed(sample.variance, 0),
        ],
        ["row's entropy", `${fixed(sample.entropy)} nats`],
      ],
      caption:
        `${SCALINGS[scaling].words} Measured on random queries and keys with N(0, 1) ` +
        `entries, as at initialisation, and ${sample.row.length} keys.`,
    };
  },
};
