// Buttons laid over the picture. A handle has a name and a box in the picture's units, and either
// `press()` with `pressed`, or `moveTo(x, y)` with a keyboard `step`. Both return new settings.
import { element, setAttributes } from "./controls.js";
import { isSideways } from "./pointing.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function makeDraggable(button, inUnits, handle, apply) {
  let undecided;
  button.className = "mha-drag";
  button.title = "Drag, or use the arrow keys";
  button.addEventListener("pointerdown", (event) => {
    // A finger may have come to scroll. It drags a dot that it has tapped, or that it moves sideways.
    undecided = event.pointerType === "touch" && !button.matches(":focus") && event;
    button.setPointerCapture(event.pointerId);
  });
  button.addEventListener("click", () => button.focus()); // Safari does not
  button.addEventListener("pointermove", (event) => {
    if (!button.hasPointerCapture(event.pointerId)) return;
    if (undecided && !isSideways(undecided, event)) return;
    undecided = false;
    apply(handle().moveTo(...inUnits(event)));
  });
  button.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const {
      box: [x, y, width, height],
      step,
      moveTo,
    } = handle();
    const [dx, dy] = ARROWS[event.key];
    apply(moveTo(x + width / 2 + dx * step, y + height / 2 + dy * step));
  });
}

/** Returns the function that brings the handles in `layer` up to date. */
export function handleLayer(layer, apply) {
  let [current, across, down] = [];

  function inUnits({ clientX, clientY }) {
    const { left, top, width } = layer.getBoundingClientRect();
    return [clientX - left, clientY - top].map((pixels) => (pixels * across) / width);
  }

  function add(i) {
    const button = layer.appendChild(element("button", { type: "button" }));
    if (current[i].moveTo) makeDraggable(button, inUnits, () => current[i], apply);
    else button.addEventListener("click", () => apply(current[i].press()));
    return button;
  }

  return (handles, ...size) => {
    [current, across, down] = [handles, ...size];
    while (layer.children.length > handles.length) layer.lastChild.remove();
    handles.forEach(({ name, pressed, box: [x, y, width, height] }, i) => {
      const style =
        `left: ${(100 * x) / across}%; width: ${(100 * width) / across}%; ` +
        `top: ${(100 * y) / down}%; height: ${(100 * height) / down}%`;
      setAttributes(layer.children[i] ?? add(i), { "aria-label": name, "aria-pressed": pressed, style });
    });
  };
}
