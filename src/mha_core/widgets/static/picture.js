// A figure as an SVG file of its own, with its settings, numbers and caption written below.
import { INK, PAPER, WIDTH, group, notation, rect, tag } from "./shapes.js";

export const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";
const LIGHT = { ink: "#1a1a1a", paper: "#ffffff" };
const MARGIN = 20;
const LINE_LENGTH = 122;

function wrapped(parts, asText) {
  const lines = [[]];
  for (const part of parts) {
    if ([...lines.at(-1), part].map(asText).join(" ").length > LINE_LENGTH) lines.push([]);
    lines.at(-1).push(part);
  }
  return lines;
}

export function stillPicture(figure, state, { ink, paper } = LIGHT) {
  const { picture, numbers, caption, height: bottom } = figure.draw({ ...state, width: WIDTH });
  const chosen = figure
    .controls(state)
    .filter((c) => c.stops)
    .map((c) => [c.name, c.text(c.value)]);
  const plain = ([name, value]) => `${name}: ${value}`;
  const fact = ([name, value], i) => [
    i > 0 && "\u2003\u2002",
    notation(name),
    " ",
    tag("tspan", { "font-weight": 700 }, String(value)),
  ];
  const lines = [
    ...[chosen, numbers].flatMap((facts) => wrapped(facts, plain).map((row) => row.map(fact))),
    ...wrapped(caption.split(" "), String).map((words) => notation(words.join(" "))),
  ];
  const [width, height] = [WIDTH + 2 * MARGIN, bottom + 2 * MARGIN + 28 * lines.length + 12];
  const svg = tag(
    "svg",
    { xmlns: "http://www.w3.org/2000/svg", width, height, viewBox: `0 0 ${width} ${height}` },
    tag("title", {}, figure.title),
    rect(0, 0, width, height, { fill: PAPER }),
    group(
      { transform: `translate(${MARGIN} ${MARGIN})`, fill: INK, "font-family": FONT },
      picture,
      lines.map((text, i) => tag("text", { y: bottom + 34 + 28 * i, "font-size": 20 }, text)),
    ),
  );
  return {
    // Other programs know no CSS variables. Quotes in text are escaped, so only attributes match.
    svg: String(svg)
      .replaceAll(`"${PAPER}"`, `"${paper}"`)
      .replaceAll(`"${INK}"`, `"${ink}"`)
      .replace(/ data-(spot|cells)="[^"]*"/g, ""),
    description: `${figure.title}. ${[...chosen, ...numbers].map(plain).join("; ")}. ${caption}`,
  };
}
