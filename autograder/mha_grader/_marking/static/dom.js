// Building the page. Strings become text; only `html`, which the server has made safe, is markup.

export const byId = (id) => document.getElementById(id);

/** `h("p.small", {title}, ...children)`. Children that are null, false or "" are left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(properties)) {
    if (name === "html") element.innerHTML = value;
    else if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...present(children));
  return element;
}

export const present = (children) => children.flat(3).filter(Boolean);

export const button = (selector, onclick, ...children) =>
  h(`button${selector}`, { type: "button", onclick }, ...children);

export const key = (name) => h("kbd", {}, name);

export const fold = (title, ...children) => h("details", {}, h("summary", {}, title), ...children);

export const figure = (value) => String(Number(value.toFixed(2))).replace("-", "−");

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The number in a box, or null if it is empty. A decimal comma is a point. */
export function typedNumber(text) {
  const tidy = text.trim().replace(",", ".").replace("−", "-");
  if (!tidy) return null;
  if (!/^[-+]?(\d+\.?\d*|\.\d+)$/.test(tidy)) {
    throw new Error(`“${text}” is not a number. Type one such as 1.5.`);
  }
  return Number(tidy);
}

export const numberBox = (properties) =>
  h("input.number", { inputMode: "decimal", autocomplete: "off", ...properties });
