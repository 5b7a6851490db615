// The head browser: one head as lines between words, or densely, among all the heads.
import { ablationBars, headMap, shortToken, tokenStrip } from "./detail.js";
import { fixed, grouped, largest, range } from "./format.js";
import { panels } from "./layout.js";
import { linkedWords } from "./links.js";
import { keysOf, mapOf, overview, scoreOf, sortedHeads, tokensOf } from "./overview.js";
import { action, menu, slider } from "./settings.js";
import { headColour, shifted } from "./shapes.js";

const ROLE_WORDS = {
  "previous token": "The score is the mean weight on the token just before the query",
  induction: "The score is the mean weight on the token after an earlier copy of the query",
  sink: "The score is the mean weight on the first token",
  uniform: "The score is how much each row overlaps equal weights",
  ablation: "The score is the rise in loss when that head alone is zeroed",
};

/** Choosing a role goes to its best head, and to a query at which the role can show. */
function chooseRole(state, role) {
  if (role === null) return { role };
  const scores = state._data.roles[role].flat();
  const best = largest(scores.length, (i) => scores[i]);
  const { repeat } = state._data.texts[state.text];
  return {
    role,
    layer: Math.floor(best / state.h),
    head: best % state.h,
    ...(role === "induction" && repeat && { query: repeat }),
  };
}

function browserControls(state) {
  const {
    shape: [layers, h],
    roles,
    steps,
    texts,
  } = state._data;
  return [
    steps && slider("training step", steps, state.step, (step) => ({ step })),
    menu(
      "role",
      [...Object.keys(roles), null],
      state.role,
      (role) => chooseRole(state, role),
      (role) => role ?? "none",
    ),
    layers > 1 && slider("layer", range(layers), state.layer, (layer) => ({ layer })),
    h > 1 && slider("head", range(h), state.head, (head) => ({ head })),
    slider("query", range(tokensOf(state).length), state.query, (query) => ({ query })),
    texts.repeated && menu("text", Object.keys(texts), state.text, (text) => ({ text })),
    state.view === "simple"
      ? action("All heads", () => ({ view: "dense" }))
      : action("One head", () => ({ view: "simple" })),
  ].filter(Boolean);
}

function browserCaption({ role, view, _data: { ablation, unnormalised } }) {
  return [
    unnormalised &&
      `Take care: ${grouped(unnormalised)} of the rows do not sum to 1. ` +
        "Is the softmax over the keys, the last axis?",
    ablation && "GPT-2 small (Radford et al. 2019).",
    role && `${ROLE_WORDS[role]}${ablation ? ", measured on repeated random tokens" : ""}.`,
    view === "simple"
      ? "A thicker line is a larger weight. Point at a query to see all its lines. " +
        "Each of the others shows only its strongest."
      : "Rows are queries. The text is shaded by the framed query's " +
        "weights; point at another query to see its own.",
  ]
    .filter(Boolean)
    .join(" ");
}

function denseView(state, reading, title) {
  const { layer, head, width, _data } = state;
  const { ablation } = _data;
  const above = panels(
    width,
    [
      { least: ablation ? 440 : 600, draw: (room) => overview(state, room) },
      { least: 420, draw: (room) => headMap(reading, title, room) },
      ablation && { least: 270, draw: (room) => ablationBars(ablation, layer, head, room) },
    ].filter(Boolean),
  );
  const strip = tokenStrip(reading, width);
  return {
    picture: [above.picture, shifted(0, above.height + 10, strip.picture)],
    height: above.height + 10 + strip.height,
  };
}

export const figure = {
  title: "Head browser",
  tightest: 1060,
  settings: ["role", "text", "layer", "head", "query", "view", "step"],
  fitted: (state) => ({ query: Math.min(state.query, tokensOf(state).length - 1) }),
  picked: ({ place, layer, ...spot }, state) => {
    layer ??= state.layer;
    return { layer, head: sortedHeads(state, layer)[place] ?? state.head, ...spot };
  },
  controls: browserControls,
  draw(state) {
    const { role, layer, head, pointed } = state;
    const { ablation, shape } = state._data;
    const [tokens, keys] = [tokensOf(state), keysOf(state)];
    const query = pointed?.query < tokens.length ? pointed.query : state.query;
    const [weight, colour] = [mapOf(state, layer, head), headColour(head)];
    const key = largest(keys.length, (j) => weight(query, j));
    const reading = { tokens, keys, weight, colour, query, key };
    const title = shape[0] > 1 ? `Layer ${layer}, head ${head}` : `Head ${head}`;
    const quoted = (words, i) => `${i} “${shortToken(words[i], 14)}”`;
    return {
      ...(state.view === "simple" ? linkedWords : denseView)(state, reading, title),
      numbers: [
        role && ["score", fixed(scoreOf(state, layer, head))],
        ["query", quoted(tokens, query)],
        ["strongest key", quoted(keys, key)],
        ["its weight", fixed(weight(query, key))],
        ablation && ["loss with it zeroed", fixed(ablation.eachHead[layer][head])],
      ].filter(Boolean),
      caption: browserCaption(state),
    };
  },
};
