// The bar above JupyterLab: where the work lives, and the button that downloads it.
const STATES = { saving: "Saving…", saved: "Saved", failed: "Not saved: download it now" };
const PATIENCE_MS = 60_000;

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

export class Bar {
  #work;
  #state = element("span", { className: "mha-state" });
  #download = this.#button("Download this notebook", (work) => work.download());
  #update = element(
    "p",
    { hidden: true },
    element("span", {}, "The course has a newer version of this notebook. Yours will be kept."),
    this.#button("Open the new version", (work) => work.openNewVersion()),
  );
  #waiting;
  #stuck = element(
    "p",
    { hidden: true },
    "Python has not started yet. If nothing changes, check your connection and reload the page.",
  );
  node = element(
    "aside",
    { id: "mha-bar", ariaLabel: "Your work" },
    element(
      "p",
      {},
      element("span", {}, "Your work is kept in this browser only. Download it to keep it safe."),
      this.#state,
      this.#download,
    ),
    this.#update,
    this.#stuck,
  );

  constructor() {
    const href = new URL("bar.css", import.meta.url).href;
    document.head.append(element("link", { rel: "stylesheet", href }));
    this.show();
  }

  #button(label, action) {
    return element("button", { type: "button", onclick: () => action(this.#work) }, label);
  }

  show(work) {
    this.#work = work;
    this.#state.textContent = work?.isStarting ? "Starting Python…" : (STATES[work?.state] ?? "");
    this.#state.dataset.state = work?.state ?? "";
    this.#download.disabled = !work;
    this.#update.hidden = !work?.isOutdated;
    this.#watchStart(work?.isStarting);
  }

  // A Python that could not be fetched reports nothing: it only stays "starting".
  #watchStart(isStarting) {
    if (isStarting) {
      this.#waiting ??= setTimeout(() => this.#stuck.removeAttribute("hidden"), PATIENCE_MS);
    } else {
      clearTimeout(this.#waiting);
      this.#waiting = undefined;
      this.#stuck.hidden = true;
    }
  }
}
