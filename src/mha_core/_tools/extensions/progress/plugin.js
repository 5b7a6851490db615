// Shows the student's progress under the start page's title. It only reads, and needs no kernel.
import { Panel } from "./panel.js";
import { progressOf, readWork } from "./work.js";

const START_PAGE = "00_start.ipynb";
const LESSON = /^\d\d_\w+\.ipynb$/;
const LINK = /\]\((?:[^)#:/]+\/)?([^)#:/]+\.ipynb)/g; // on a hub, it leads to the fetched copy
const FIRST_STEP = /^Start with .*→$/; // a link on the start page, which Continue replaces
const PAUSE_MS = 300;

export async function makePlugin(library) {
  const [{ INotebookTracker }, { PageConfig, PathExt, URLExt }, { MessageLoop }] = await Promise.all(
    ["@jupyterlab/notebook", "@jupyterlab/coreutils", "@lumino/messaging"].map(library),
  );
  for (const name of ["progress.css", "prediction.css"]) {
    const href = new URL(name, import.meta.url).href;
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
  }

  function addressOf(path) {
    const isBrowserEdition = PageConfig.getOption("mhaCourse");
    if (isBrowserEdition) return `?${new URLSearchParams({ path })}`;
    return URLExt.join(PageConfig.getBaseUrl(), "lab/tree", URLExt.encodeParts(path));
  }

  function activate(app, notebooks) {
    const { contents } = app.serviceManager;
    const edited = new WeakMap(); // when each open notebook last changed, by its context

    function attach(page) {
      const inFolder = (name) => PathExt.join(PathExt.dirname(page.context.path), name);
      const panel = new Panel(
        (name) => addressOf(inFolder(name)),
        (name, index) => openAt(app, inFolder(name), index),
      );
      const shelf = new Shelf(contents, inFolder, (path) => {
        const context = notebooks.find((open) => open.context.path === path)?.context;
        return context?.isReady && context.model.dirty && [context.model, edited.get(context)];
      });
      let timer;
      let turn = 0;

      async function read() {
        const mine = ++turn;
        if (!page.isVisible || document.hidden) return;
        try {
          const { works, unread } = await shelf.read(page.model.sharedModel.cells);
          if (mine === turn) panel.show(progressOf(works), unread);
        } catch (error) {
          console.warn(error);
          if (mine === turn) panel.fail();
        }
      }

      function refresh(pause = 0) {
        turn += 1;
        panel.wait();
        clearTimeout(timer);
        timer = setTimeout(read, pause);
      }

      // JupyterLab draws cells late and may draw them again, so this is checked at every change.
      function place() {
        for (const line of page.content.node.querySelectorAll(".jp-RenderedMarkdown > p")) {
          if (FIRST_STEP.test(line.textContent)) line.classList.add("mha-for-newcomers");
        }
        const title = page.content.widgets[0];
        if (!title || title.isPlaceholder() || title.node.lastChild === panel.node) return;
        title.node.append(panel.node);
      }

      new MutationObserver(place).observe(page.content.node, { childList: true, subtree: true });
      // Only Lumino knows when a tab is chosen: to the browser, a hidden one may be in view.
      MessageLoop.installMessageHook(page, (_, { type }) => {
        if (type === "after-show" || type === "after-attach") refresh();
        return true;
      });
      refreshers.set(page, refresh);
      page.disposed.connect(() => refreshers.delete(page));
      place();
      refresh();
    }

    const refreshers = new Map(); // by each open start page
    const refreshAll = () => {
      for (const refresh of refreshers.values()) refresh(PAUSE_MS);
    };

    async function watch(page) {
      const { context } = page;
      await context.ready;
      if (PathExt.basename(context.path) === START_PAGE) return attach(page);
      context.model.contentChanged.connect(() => {
        edited.set(context, Date.now());
        refreshAll();
      });
      page.disposed.connect(refreshAll);
    }

    notebooks.forEach(watch);
    notebooks.widgetAdded.connect((_, page) => watch(page));
    contents.fileChanged.connect(refreshAll);
    // Work may change in another tab or program, and a guess changes no file.
    const news = new BroadcastChannel(`mha-work ${PageConfig.getBaseUrl()}`);
    news.onmessage = refreshAll;
    for (const type of ["focus", "storage", "mha-guess"]) window.addEventListener(type, refreshAll);
    document.addEventListener("visibilitychange", refreshAll);
  }

  return { id: "mha-progress:plugin", autoStart: true, requires: [INotebookTracker], activate };
}

async function openAt(app, path, index) {
  const page = await app.commands.execute("docmanager:open", { path });
  if (!page || index === undefined) return;
  await page.context.ready;
  await page.revealed;
  page.content.activeCellIndex = index;
  page.content.deselectAll();
  page.content.activate();
  holdInView(page.content, page.content.activeCell.node);
  await page.content.scrollToItem(index, "start");
  // Opening put the keyboard's focus on the first cell, from which Tab would go on.
  if (page.content.mode === "command") page.content.activeCell.node.focus({ preventScroll: true });
}

// The cells above are still being drawn, and push this one away. It is held until the student acts.
function holdInView(notebook, cell) {
  const growth = new ResizeObserver(() => cell.scrollIntoView({ block: "start" }));
  const released = new AbortController();
  released.signal.onabort = () => growth.disconnect();
  for (const { node } of notebook.widgets) growth.observe(node);
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    window.addEventListener(type, () => released.abort(), { capture: true, signal: released.signal });
  }
  notebook.activeCellChanged.connect(() => released.abort());
}

// The course's notebooks in the start page's folder: the numbered ones, and those that it links to.
class Shelf {
  #read = new Map(); // the notebook that was last read from each path, with its file's stamp

  // `unsaved` gives the model and the time of a notebook that is open with changes.
  constructor(contents, inFolder, unsaved) {
    Object.assign(this, { contents, inFolder, unsaved });
  }

  async read(startCells) {
    const files = await this.#list("");
    const text = startCells.map((cell) => cell.source).join("\n");
    const linked = [...text.matchAll(LINK)].map(([, name]) => name.replaceAll("%20", " "));
    const numbered = [...files.keys()].filter((name) => LESSON.test(name) && name !== START_PAGE);
    const names = [...new Set([...numbered.sort(), ...linked])];
    const unread = [];
    const works = await Promise.all(
      names.map((name) => this.#latest(name, files).catch(() => void unread.push(name))),
    );
    return { works: works.filter(Boolean), unread: unread.sort() };
  }

  async #list(folder) {
    const { content } = await this.contents.get(this.inFolder(folder), { content: true });
    return new Map(content.map((file) => [file.name, file]));
  }

  // nbgrader's Fetch puts a second copy of an assignment in a folder of its name.
  async #latest(name, files) {
    const folder = name.replace(/\.ipynb$/, "");
    const fetched = files.get(folder)?.type === "directory" && (await this.#list(folder)).get(name);
    const copies = files.has(name) ? [await this.#work(name, files.get(name))] : [];
    if (fetched) copies.unshift(await this.#work(`${folder}/${name}`, fetched));
    return copies.sort((a, b) => b.changed * b.isStarted - a.changed * a.isStarted)[0];
  }

  async #work(name, { path, last_modified: stamp, size }) {
    const saved = Date.parse(stamp);
    const [model, edited = saved] = this.unsaved(path) || [];
    if (model) return { ...readWork(name, model.toJSON()), changed: edited };
    if (this.#read.get(path)?.stamp !== `${stamp} ${size}`) {
      const { content } = await this.contents.get(path, { content: true, type: "notebook" });
      this.#read.set(path, { stamp: `${stamp} ${size}`, content });
    }
    return { ...readWork(name, this.#read.get(path).content), changed: saved };
  }
}
