// One open notebook, which is saved in the browser at every change.
const PAUSE_MS = 200;
// The kernel has another name here, which JupyterLab on a computer would not find.
const KERNEL = { name: "python3", display_name: "Python 3", language: "python" };

export class Work {
  state = ""; // or "saving", "saved" or "failed"
  #isDue = false;
  #saved; // the cells, as last saved or as opened
  #saves = Promise.resolve();

  constructor(app, panel, course, onChange) {
    Object.assign(this, { app, panel, course, onChange });
    const { model } = panel.context;
    // Opening changes only metadata. An untouched notebook is not kept, so a new site replaces it.
    this.#saved = this.#cells();
    model.sharedModel.changed.connect(() => this.#soon(), this);
    model.contentChanged.connect(() => this.#soon(), this);
    this.#soon();
    panel.context.pathChanged.connect(onChange);
    panel.sessionContext.statusChanged.connect(onChange);
  }

  get path() {
    return this.panel.context.path;
  }

  get isStarting() {
    const status = this.panel.sessionContext.session?.kernel?.status;
    return !this.panel.sessionContext.hasNoKernel && !["idle", "busy"].includes(status);
  }

  get isOutdated() {
    const current = this.course.versions[this.path];
    const own = this.panel.context.model.getMetadata(this.course.versionKey);
    return Boolean(current && own) && own !== current;
  }

  #cells() {
    return JSON.stringify(this.panel.context.model.sharedModel.cells.map((cell) => cell.toJSON()));
  }

  #soon() {
    if (this.#isDue) return;
    this.#isDue = true;
    setTimeout(() => {
      this.#isDue = false;
      this.save();
    }, PAUSE_MS);
  }

  save() {
    this.#saves = this.#saves.then(() => this.#save());
    return this.#saves;
  }

  async #save() {
    const { context } = this.panel;
    if (context.isDisposed) return;
    const cells = this.#cells();
    if (cells === this.#saved) {
      context.model.dirty = false;
      return;
    }
    this.#become("saving");
    try {
      await context.save();
      this.#saved = cells;
      this.#become(cells === this.#cells() ? "saved" : "saving");
    } catch {
      this.#become("failed");
    }
  }

  #become(state) {
    this.state = state;
    this.onChange();
  }

  // From the page and not from storage, so that it works when saving does not.
  download() {
    const notebook = this.panel.context.model.toJSON();
    notebook.metadata = { ...notebook.metadata, kernelspec: KERNEL };
    const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
    const href = URL.createObjectURL(file);
    const download = this.path.split("/").pop();
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // Under another name, the student's copy no longer hides the site's.
  async openNewVersion() {
    const { path, app } = this;
    const { contents } = app.serviceManager;
    const named = (n) => path.replace(/\.ipynb$/, `-earlier-${n}.ipynb`);
    let n = 1;
    while (await contents.get(named(n), { content: false }).catch(() => null)) n += 1;
    await this.save();
    await this.panel.context.rename(named(n).split("/").pop());
    await app.commands.execute("docmanager:open", { path });
  }
}
