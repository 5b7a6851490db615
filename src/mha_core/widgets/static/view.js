// A figure on the page. A figure is an object with:
//   title, settings       its name, and the traits that it reads besides h and d
//   tightest              the least width that keeps its panels in one row. A 4:3 slide enlarges it so
//   controls(state)       its sliders, menus and buttons (settings.js)
//   draw(state)           { picture, height, numbers, caption, handles? }: see shapes.js, layout.js
//                         and handles.js
//   fitted?(state)        the settings that depend on others, made valid
//   picked?(spot, state, at)  new settings for a click or a tap on a hotspot: see pointing.js
//   progress?(state)      a number to animate
// Besides the traits, a state has:
//   width                 of the drawing, in its units
//   pointed, pinned       the hotspot under the mouse, or else the pinned one; the last one picked
//   progress              that number on its way to its value. A still picture has none
import { controlBar, element } from "./controls.js";
import { alike, subscripted } from "./format.js";
import { handleLayer } from "./handles.js";
import { widthFor } from "./layout.js";
import { glider } from "./motion.js";
import { patcher } from "./patch.js";
import { FONT, stillPicture } from "./picture.js";
import { watchPointer } from "./pointing.js";
import { saveButtons } from "./saving.js";
import { INK, tag } from "./shapes.js";
import { makeStore } from "./store.js";

const htmlNotation = (text) => subscripted(text, (low, rest) => [tag("sub", {}, low), rest]);
const keyNumber = ([name, value]) =>
  tag("span", {}, tag("span", {}, htmlNotation(`${name} `)), tag("b", { "data-number": name }, String(value)));

/** Plain keys belong to the focused control, not to JupyterLab or the slides around it. */
function keepKeys(root, signal) {
  const forHost = (e) =>
    e.ctrlKey || e.metaKey || e.key === "Escape" || (e.shiftKey && e.key === "Enter");
  // JupyterLab listens on the document while capturing, so only the window comes earlier.
  const claim = (event) =>
    root.contains(event.target) &&
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !forHost(event));
  window.addEventListener("keydown", claim, { capture: true, signal });
  root.addEventListener("keydown", (event) => {
    const plainButton = event.target.matches("button:not(.mha-drag)");
    if ((plainButton ? /^( |Enter)$/ : /^(Arrow|Page|Home|End| $)/).test(event.key))
      event.stopPropagation();
  });
}

function scaffold(title, stillClass, save) {
  const part = (name, attributes) => element("div", { class: `mha-${name}`, ...attributes });
  const [bar, frame, overlay, words] = ["controls", "picture", "handles", "caption"].map((name) =>
    part(name),
  );
  const readout = part("numbers", { role: "status" });
  const style = { fill: INK, "font-family": FONT };
  frame.innerHTML = tag("svg", { ...style, role: "img", "aria-label": `${title}: picture` });
  frame.append(overlay);
  // For hosts other than JupyterLab, where widget.css cannot find the still picture by its place.
  const hideStill = element("style", {}, `.${stillClass}:not(.jp-OutputArea *) { display: none }`);
  const root = part("widget", { role: "group", "aria-label": title });
  root.append(hideStill, element("div", {}, bar, frame, readout, words, save));
  return { root, bar, svg: frame.firstChild, overlay, readout, words };
}

function setSize(svg, width, height) {
  if (svg.getAttribute("viewBox") === `0 0 ${width} ${height}`) return;
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.style.aspectRatio = `${width} / ${height}`;
}

export function render(figure, { model, el }) {
  const { root, bar, svg, overlay, readout, words } = scaffold(
    figure.title,
    model.get("_still_class"),
    saveButtons(figure.title, currentSvg),
  );
  const { read, apply } = makeStore(figure, model, schedule);
  const [showControls, showHandles] = [controlBar(bar, apply), handleLayer(overlay, apply)];
  const [showPicture, showNumbers, showCaption] = [svg, readout, words].map(patcher);
  const glide = glider(schedule);
  const settingsNow = () => JSON.stringify({ ...read(), _data: null });
  let [width, hovered, pin, told, heard, drawn, due] = [];

  function stateNow() {
    if (pin && pin.settings !== settingsNow()) pin = undefined; // a pin lasts until a setting changes
    return { ...read(), width, pinned: pin?.spot, pointed: hovered ?? pin?.spot ?? heard };
  }

  // With these two events, the speaker's window and the hall's share what is pointed at.
  function tellPointed(detail) {
    if (detail !== told) el.dispatchEvent(new CustomEvent("mha-pointed", { detail }));
    told = detail;
  }
  el.addEventListener("mha-point", ({ detail }) => {
    heard = detail ?? undefined;
    schedule();
  });

  function redraw() {
    due = false;
    const state = stateNow();
    tellPointed(hovered ?? pin?.spot);
    state.progress = glide.towards(figure.progress?.(state));
    if (drawn && Object.keys(state).every((name) => state[name] === drawn[name])) return;
    drawn = state;
    const { picture, height, numbers, caption, handles = [] } = figure.draw(state);
    showControls(figure.controls(state));
    setSize(svg, width, height);
    showPicture(picture);
    showNumbers(numbers.map(keyNumber));
    showCaption([htmlNotation(caption)]);
    showHandles(handles, width, height);
  }

  // Settings that change together are drawn once, before the browser paints.
  function schedule() {
    if (!due) queueMicrotask(redraw);
    due = true;
  }

  function hover(spot) {
    if (alike(spot, hovered)) return;
    hovered = spot;
    schedule();
  }

  function pick(spot, at) {
    if (spot) apply(figure.picked?.(spot, stateNow(), at));
    pin = alike(spot, pin?.spot) ? undefined : { spot, settings: settingsNow() };
    schedule();
  }

  function measure() {
    const enlarged = getComputedStyle(root).getPropertyValue("--mha-enlarged");
    if (enlarged) width = figure.tightest;
    else if (root.clientWidth || !width) width = widthFor(root.clientWidth);
    schedule();
  }

  function currentSvg() {
    const { color: ink, backgroundColor: paper } = getComputedStyle(root);
    return stillPicture(figure, stateNow(), { ink, paper }).svg;
  }

  watchPointer(svg, hover, pick);
  bar.addEventListener("input", () => hover(undefined));
  const removal = new AbortController();
  keepKeys(root, removal.signal);
  // Firefox takes its copy of the page before a scheduled drawing is made.
  function drawForPaper() {
    redraw();
    glide.finish();
    redraw();
  }
  window.addEventListener("beforeprint", drawForPaper, { signal: removal.signal });
  // A frame later, since a new height inside the observer's call is reported as an error.
  const resizes = new ResizeObserver(() => requestAnimationFrame(measure));
  resizes.observe(root);

  el.append(root);
  measure();
  redraw();
  return () => {
    removal.abort();
    resizes.disconnect();
  };
}
