// The course's additions to JupyterLab: the start page, saving, and the bar that tells of it.
import { Bar } from "./bar.js";
import { latestCourse } from "./latest.js";
import { Work } from "./work.js";

export async function makePlugin(library) {
  const [{ Widget }, { INotebookTracker }, { PageConfig }] = await Promise.all(
    ["@lumino/widgets", "@jupyterlab/notebook", "@jupyterlab/coreutils"].map(library),
  );
  const loaded = JSON.parse(PageConfig.getOption("mhaCourse"));
  const course = await latestCourse(PageConfig.getBaseUrl()).catch(() => loaded);
  const asked = new URLSearchParams(location.search).get("path");

  function activate(app, notebooks) {
    const works = new WeakMap();
    const bar = new Bar();
    const widget = new Widget();
    widget.id = "mha-header";
    widget.node.append(bar.node);
    app.shell.add(widget, "header");
    new ResizeObserver(([{ target }]) => {
      // Lumino places the panels itself, and must be told when the bar wraps.
      widget.node.style.minHeight = `${target.offsetHeight}px`;
      widget.parent.fit();
    }).observe(bar.node);

    function refresh() {
      const work = works.get(notebooks.currentWidget);
      bar.show(work);
      if (work) keepInAddress(work.path);
    }

    notebooks.widgetAdded.connect(async (_, panel) => {
      tellKernelThePath(panel);
      await panel.context.ready;
      works.set(panel, new Work(app, panel, course, refresh));
      refresh();
    });
    notebooks.currentChanged.connect(refresh);
    app.restored.then(() => open(app, asked ?? course.start, course.start));
  }

  return { id: "mha-course:plugin", autoStart: true, requires: [INotebookTracker], activate };
}

async function open(app, path, start) {
  app.shell.collapseLeft();
  const exists = await app.serviceManager.contents.get(path, { content: false }).catch(() => null);
  await app.commands.execute("docmanager:open", { path: exists ? path : start });
  for (const widget of [...app.shell.widgets("main")]) {
    if (widget.id.startsWith("launcher")) widget.close();
  }
}

// A reload or a bookmark then opens the same notebook.
function keepInAddress(path) {
  const address = new URL(location.href);
  address.searchParams.set("path", path);
  history.replaceState(history.state, "", address);
}

function tellKernelThePath({ context, sessionContext }) {
  function tell() {
    const kernel = sessionContext.session?.kernel;
    if (kernel?.connectionStatus !== "connected") return;
    kernel.createComm("mha-notebook").open({ path: context.path });
  }
  sessionContext.connectionStatusChanged.connect(tell);
  context.pathChanged.connect(tell);
}
