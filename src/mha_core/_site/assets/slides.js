const stage = document.querySelector(".stage");
const slides = [...stage.querySelectorAll(".slide")];
const byId = (id) => document.getElementById(id);
const stepsOf = (index) => [...slides[index].querySelectorAll(".step")];

let current = 0;
let step = 0;
let typed = "";

function show(index, lastStep = 0) {
  current = Math.min(Math.max(index, 0), slides.length - 1);
  step = Math.max(Math.min(lastStep, stepsOf(current).length - 1), 0);
  for (const [i, slide] of slides.entries()) slide.classList.toggle("current", i === current);
  for (const [i, part] of stepsOf(current).entries()) part.inert = i > step;
  byId("place").textContent = slides[current].dataset.place;
  byId("counter").textContent = `${current + 1} / ${slides.length}`;
  byId("progress").style.width = `${(100 * current) / Math.max(slides.length - 1, 1)}%`;
  history.replaceState(null, "", `#${current + 1}`);
  fit(slides[current]);
}

function forward() {
  if (step < stepsOf(current).length - 1) show(current, step + 1);
  else if (current < slides.length - 1) show(current + 1);
}

function back() {
  if (step > 0) show(current, step - 1);
  else show(current - 1, Infinity);
}

// Content that is too large is shrunk, never cut off.
function fit(slide) {
  const content = slide.firstElementChild;
  if (!slide.clientHeight) return;
  const room = Math.min(
    slide.clientHeight / content.scrollHeight,
    slide.clientWidth / content.scrollWidth,
  );
  content.style.scale = Math.min(room, 1);
}

function fillWindow() {
  stage.style.scale = Math.min(innerWidth / stage.offsetWidth, innerHeight / stage.offsetHeight);
}

function followAddress() {
  const number = Number(location.hash.slice(1));
  show(Number.isInteger(number) ? number - 1 : current);
}

const ALWAYS = {
  PageDown: forward,
  PageUp: back,
  Escape: () => document.activeElement.blur(),
};

const OUTSIDE_CONTROLS = {
  ArrowRight: forward,
  ArrowDown: forward,
  " ": forward,
  ArrowLeft: back,
  ArrowUp: back,
  Home: () => show(0),
  End: () => show(slides.length - 1),
  Enter: () => typed && show(Number(typed) - 1),
  f: () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : document.documentElement.requestFullscreen(),
  t: window.switchTheme,
  "?": () => byId("keys").showModal(),
};

function controlWants(event) {
  const { key, target } = event;
  if (event.defaultPrevented || target.closest("select, textarea")) return true;
  if (target.closest("input:not([type=checkbox])")) return !/^[ft?]$/i.test(key);
  return [" ", "Enter"].includes(key) && target.closest("a, button, input, summary");
}

function act(actions, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  const action = actions[event.key] ?? actions[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

// A clicker's keys are caught on the way down, before a focused slider can take them.
addEventListener("keydown", (event) => act(ALWAYS, event), { capture: true });
addEventListener("keydown", (event) => {
  if (controlWants(event)) return;
  act(OUTSIDE_CONTROLS, event);
  typed = /^\d$/.test(event.key) ? typed + event.key : "";
});
addEventListener("resize", fillWindow);
addEventListener("hashchange", followAddress);
byId("back").onclick = back;
byId("forward").onclick = forward;

const resized = new ResizeObserver(() => fit(slides[current]));
for (const slide of slides) resized.observe(slide.firstElementChild);
fillWindow();
followAddress();
