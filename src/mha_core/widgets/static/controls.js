// Native form controls. Each is made once and then updated, so it keeps the focus.
import { patcher } from "./patch.js";
import { isSideways } from "./pointing.js";
import { tag } from "./shapes.js";

/** Writes only the attributes that differ, since even an equal value has the browser restyle a node. */
export function setAttributes(node, attributes) {
  for (const key in attributes) {
    const value = attributes[key];
    if (value !== undefined && node.getAttribute(key) !== String(value)) node.setAttribute(key, value);
  }
}

export function element(name, attributes, ...children) {
  const node = document.createElement(name);
  setAttributes(node, attributes);
  node.append(...children);
  return node;
}

/** A slider jumps to a finger as it lands. That counts only once the finger lifts or goes sideways. */
function watchSlider(input, choose) {
  let landing;
  function settle() {
    const moved = landing?.value !== input.value;
    landing = undefined;
    if (moved) choose(input.valueAsNumber);
  }
  input.addEventListener("pointerdown", (event) => {
    landing = event.pointerType === "touch" ? { event, value: input.value } : undefined;
  });
  input.addEventListener("input", () => landing || settle());
  input.addEventListener("pointermove", (event) => {
    if (landing && isSideways(landing.event, event)) settle();
  });
  input.addEventListener("pointerup", () => landing && settle());
  input.addEventListener("pointercancel", () => {
    if (landing) input.value = landing.value; // the page scrolls instead
    landing = undefined;
  });
}

function sliderControl({ name, stops, text }, choose) {
  const characters = name.length + Math.max(...stops.map((stop) => text(stop).length));
  const input = element("input", { type: "range", min: 0, step: 1, "aria-label": name });
  const shown = element("b", {}, "");
  watchSlider(input, choose);
  return {
    node: element("label", { class: "mha-slider", style: `--characters: ${characters}` }, element("span", {}, `${name} `, shown), input),
    show({ stops, value, text }) {
      setAttributes(input, { max: stops.length - 1, "aria-valuetext": text(value) });
      // Writing even an unchanged value makes the browser lay the control out again.
      if (input.valueAsNumber !== stops.indexOf(value)) input.value = stops.indexOf(value);
      if (shown.firstChild.data !== text(value)) shown.firstChild.data = text(value);
    },
  };
}

function menuControl({ name }, choose) {
  const select = element("select", { "aria-label": name });
  const showOptions = patcher(select);
  select.addEventListener("change", () => choose(select.selectedIndex));
  return {
    node: element("label", {}, element("span", {}, name), select),
    show({ stops, value, text }) {
      showOptions(stops.map((stop) => tag("option", {}, text(stop))));
      const index = stops.indexOf(value);
      if (select.selectedIndex !== index) select.selectedIndex = index;
    },
  };
}

function actionControl({ name }, choose) {
  const node = element("button", { type: "button" }, name);
  node.addEventListener("click", () => choose());
  return {
    node,
    show({ name }) {
      if (node.textContent !== name) node.textContent = name;
    },
  };
}

/** Returns the function that brings the controls in `parent` up to date. */
export function controlBar(parent, apply) {
  const makers = { slider: sliderControl, menu: menuControl, action: actionControl };
  const made = [];
  let current;
  return (controls) => {
    current = controls;
    controls.forEach((control, i) => {
      if (!made[i]) {
        const choose = (index) => apply(current[i].change(current[i].stops?.[index]));
        made[i] = makers[control.kind](control, choose);
        parent.append(made[i].node);
      }
      made[i].show(control);
    });
  };
}
