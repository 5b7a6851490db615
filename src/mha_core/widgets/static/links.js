// The head browser's simple view: a line from each query to the keys that it attends to.
import { cellsIn, shortToken } from "./detail.js";
import { fixed, largest, range } from "./format.js";
import { TARGET } from "./layout.js";
import {
  FAINT,
  HEIGHT,
  INK,
  OUTLINED,
  headColour,
  heading,
  hotspot,
  label,
  path,
  rect,
  segment,
  short,
  stroke,
  verbatim,
} from "./shapes.js";

const LEAST_QUOTED = 0.1;
const BEST = 5;
const LONGEST = 13;

/** The keys in a row above the queries. Of very many words, only some can be named. */
function inRows({ tokens, keys, query, key }, width, top) {
  const T = tokens.length;
  const [left, span] = [104, width - 200];
  const step = (words) => span / words.length;
  const level = [tokens, keys].every((words) =>
    words.every((word) => cellsIn(shortToken(word, LONGEST)) * 14 < step(words)),
  );
  const [keyY, queryY] = level ? [top + 60, HEIGHT - 60] : [top + 104, HEIGHT - 104];
  const x = (words, i) => left + (i + 0.5) * step(words);
  function named(words, i, chosen) {
    const stride = Math.ceil(26 / step(words));
    return i === chosen || (i % stride === 0 && Math.abs(i - chosen) >= stride);
  }
  const slant = (anchor) => (level ? { size: 24 } : { size: 22, anchor, turn: -42 });
  const role = { anchor: "start", muted: true };
  return {
    height: HEIGHT,
    atKey: (j) => [x(keys, j), keyY],
    atQuery: (i) => [x(tokens, i), queryY],
    keyName: (j) => named(keys, j, key) && [x(keys, j), keyY - 12, slant("start")],
    queryName: (i) => named(tokens, i, query) && [x(tokens, i) + 4, queryY + (level ? 30 : 22), slant("end")],
    atWeight: (j) => (j === key || step(keys) >= 38) && [x(keys, j), keyY + 28],
    frame: [
      label(4, keyY + 6, "keys", role),
      label(4, queryY + 6, "queries", role),
      rect(left, top, span, HEIGHT - top, {
        fill: "none",
        ...hotspot({}, { columns: ["query", T] }),
      }),
    ],
  };
}

/** The queries in a column to the left of the keys, with room for a finger on each. */
function inColumns({ tokens, keys }, width, top) {
  const T = tokens.length;
  const half = Math.min(width / 2 - 138, 160);
  const [queryX, keyX] = [width / 2 - half, width / 2 + half];
  const y = (i) => top + 32 + (i + 0.5) * TARGET;
  return {
    height: top + 36 + Math.max(T, keys.length) * TARGET,
    atKey: (j) => [keyX, y(j)],
    atQuery: (i) => [queryX, y(i)],
    keyName: (j) => [keyX + 10, y(j) + 7, { anchor: "start" }],
    queryName: (i) => [queryX - 10, y(i) + 7, { anchor: "end" }],
    atWeight: (j) => [keyX - 28, y(j) + 6],
    frame: [
      label(queryX - 10, top + 22, "queries", { anchor: "end", muted: true }),
      label(keyX + 10, top + 22, "keys", { anchor: "start", muted: true }),
      rect(0, top + 32, width, T * TARGET, {
        fill: "none",
        ...hotspot({}, { rows: ["query", T] }),
      }),
    ],
  };
}

function weightLines({ tokens, keys, weight, colour, query }, { atQuery, atKey }) {
  const [T, S] = [tokens.length, keys.length];
  const ends = [range(T).map(atQuery), range(S).map(atKey)].map((points) =>
    points.map((point) => point.map(short).join(" ")),
  );
  const levels = range(11).map(() => ""); // lines of one strength share a path
  for (let i = 0; i < T; i++) {
    const j = largest(S, (key) => weight(i, key));
    // Many queries rest on the first token. At full strength, that fan would hide the other lines.
    const level = j === 0 ? 0 : Math.round(10 * weight(i, j));
    if (i !== query && weight(i, j) > 0) levels[level] += `M${ends[0][i]}L${ends[1][j]}`;
  }
  const bold = (w) => ({ ...stroke(colour, 1.5 + 11 * w, 0.4 + 0.6 * w ** 0.3), "stroke-linecap": "round" });
  return [
    levels.map((d, level) => d && path(d, stroke(colour, 1 + 0.3 * level, 0.16 + 0.045 * level))),
    range(S)
      .filter((j) => weight(query, j) > 0)
      .map((j) => segment(...atQuery(query), ...atKey(j), bold(weight(query, j)))),
  ];
}

/** Buttons for the heads that score highest for the role. */
function bestHeads({ role, h, layer, head, _data }, left, top) {
  const scores = _data.roles[role].flat();
  const best = range(scores.length).sort((a, b) => scores[b] - scores[a]);
  return best.slice(0, BEST).map((index, place) => {
    const spot = { layer: Math.floor(index / h), head: index % h };
    const chosen = spot.layer === layer && spot.head === head;
    const x = left + 78 * place;
    return [
      rect(x, top, 70, TARGET + 1, {
        ...(chosen ? stroke(headColour(head), 3.5) : { ...FAINT, "stroke-opacity": 0.5 }),
        rx: 6,
        ...hotspot(spot),
      }),
      label(x + 35, top + 25, _data.shape[0] > 1 ? `${spot.layer}.${spot.head}` : spot.head, {
        bold: chosen,
      }),
    ];
  });
}

export function linkedWords(state, reading, title) {
  const { width, role } = state;
  const { tokens, keys, weight, query, key } = reading;
  const wide = width >= 1000;
  const top = wide ? 44 : role ? 104 : 34;
  const layout = (wide ? inRows : inColumns)(reading, width, top);
  function name([x, y, style], token, bold) {
    const text = shortToken(token, LONGEST);
    const size = Math.min(style.size ?? 20, Math.floor(220 / cellsIn(text)));
    return verbatim(x, y, text, { ...style, size, bold });
  }
  const quoted = range(keys.length).filter(
    (j) => (j === key || weight(query, j) >= LEAST_QUOTED) && layout.atWeight(j),
  );
  const words = `top “${role}” heads${state._data.shape[0] > 1 ? " (layer.head)" : ""}`;
  return {
    height: layout.height,
    picture: [
      heading(4, title),
      layout.frame,
      role && [
        wide
          ? label(width - 398, 27, words, { anchor: "end", muted: true })
          : label(4, 50, words, { anchor: "start", muted: true }),
        bestHeads(state, ...(wide ? [width - 386, 2] : [4, 62])),
      ],
      weightLines(reading, layout),
      keys.map((token, j) => layout.keyName(j) && name(layout.keyName(j), token, j === key)),
      tokens.map((token, i) => layout.queryName(i) && name(layout.queryName(i), token, i === query)),
      quoted.map((j) =>
        label(...layout.atWeight(j), fixed(weight(query, j)), { size: 19, bold: true, fill: INK, ...OUTLINED }),
      ),
    ],
  };
}
