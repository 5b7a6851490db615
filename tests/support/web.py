"""A site of `mha web` on a plain web server, and a notebook open in JupyterLab or JupyterLite."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import nbformat

from tests.support.browser import CHROMIUM_FLAGS, chromium_program
from tests.support.courses import run
from tests.support.paths import activated_path

SUB_PATH = "teaching/mha-2027"
PATIENCE = 180_000  # milliseconds
PANEL = "window.jupyterapp?.shell.currentWidget"
IS_SAVED = f"!{PANEL}?.context?.model.dirty && !document.querySelector('[data-state=saving]')"
RUN_ALL = """void (window.ran = false,
    jupyterapp.commands.execute('notebook:run-all-cells').finally(() => { window.ran = true }))"""


def active_cell(page):
    """Of the current notebook, found by its id: JupyterLab has several ways to hide the others."""
    return page.locator(f"#{page.evaluate(f'{PANEL}.id')} .jp-Cell.jp-mod-active")


def is_open(name):
    """A JavaScript expression: this notebook is in front."""
    return f"{PANEL}?.context?.path === {name!r} && {PANEL}.context.isReady"


def is_ready(name):
    """The same, and its Python has started."""
    return f"{is_open(name)} && {PANEL}.sessionContext.session?.kernel?.status === 'idle'"


@dataclass
class Host:
    base: str = ""
    sent: list = field(default_factory=list)  # (path, bytes) of each file
    missing: list = field(default_factory=list)


@contextmanager
def hosted(folder, types=None):
    """Serve `folder` on loopback, uncompressed. Files may be cached, and no folder is listed.

    `types` gives some endings another file type than the usual one.
    """
    host = Host()

    class Handler(SimpleHTTPRequestHandler):
        extensions_map = SimpleHTTPRequestHandler.extensions_map | (types or {})

        def send_header(self, keyword, value):
            if keyword == "Content-Length":
                host.sent.append((self.path, int(value)))
            super().send_header(keyword, value)

        def end_headers(self):
            super().send_header("Cache-Control", "max-age=3600")
            super().end_headers()

        def list_directory(self, _):
            self.send_error(404)

        def send_error(self, *reason):
            host.missing.append(self.path)
            super().send_error(*reason)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *_):
            """A page that closes drops its connections."""

    with Server(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        host.base = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            server.shutdown()


def build_site(folder, *flags, cwd):
    """Run `mha web`, and return what it printed."""
    return run("mha", "web", folder, *flags, cwd=cwd, env={"PATH": activated_path()}).stdout


@contextmanager
def old_host(root):
    """Serve the site in root/SUB_PATH, from a host that knows no newer file types."""
    with hosted(root, dict.fromkeys((".mjs", ".wasm"), "application/octet-stream")) as host:
        yield SimpleNamespace(folder=root / SUB_PATH, url=f"{host.base}/{SUB_PATH}", host=host)


class Profile:
    """A student's Chromium, which keeps its cache and storage from one start to the next.

    It can look up no name, so only loopback is in reach. Playwright's own way to block requests
    would switch the cache off.
    """

    def __init__(self, browser, folder):
        self.kind, self.folder, self.context = browser.browser_type, folder, None
        self.outside = []  # the requests that were meant for another machine

    def restart(self):
        """Returns its page."""
        self.close()
        self.context = self.kind.launch_persistent_context(
            self.folder,
            executable_path=chromium_program(),
            args=[*CHROMIUM_FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
            viewport={"width": 1280, "height": 800},
        )
        self.context.set_default_timeout(PATIENCE)
        self.context.on("request", self._note)
        return self.context.pages[0]

    def _note(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            self.outside.append(request.url)

    def close(self):
        if self.context:
            self.context.close()


class Tab:
    """A Playwright page that shows a notebook of the site at `base`."""

    def __init__(self, page, base):
        self.page, self.base = page, base

    def visit(self, name):
        """Load the page. The notebook can then be read and edited, while Python starts."""
        self.page.goto(f"{self.base}/lab/index.html?path={name}")
        return self.wait_for(name, python=False)

    def open(self, name):
        """Close the notebook in front, open another in the same page, and wait for Python."""
        if not self.page.url.startswith(self.base):
            return self.visit(name).wait_for(name)
        self.wait_until_saved()
        self.page.evaluate(
            f"""async (path) => {{
                {PANEL}?.dispose();
                await jupyterapp.commands.execute("docmanager:open", {{path}});
            }}""",
            name,
        )
        return self.wait_for(name)

    def wait_for(self, name, python=True):
        condition = is_ready(name) if python else is_open(name)
        self.page.wait_for_function(condition, timeout=PATIENCE, polling=100)
        return self

    def wait_until_saved(self):
        self.page.wait_for_function(IS_SAVED)

    def index(self, text):
        """Of the first cell that has this id, or this text in it."""
        cells = self.notebook().cells
        ids = [cell.id for cell in cells]
        return ids.index(text) if text in ids else [text in c.source for c in cells].index(True)

    def view(self, index):
        """Scroll to a cell, and return its locator."""
        self.page.evaluate(f"({PANEL}).content.activeCellIndex = {index}")
        self.page.evaluate(f"({PANEL}).content.scrollToItem({index}, 'start')")
        return active_cell(self.page)

    def fill_in(self, notebook):
        """Give each cell the source of the cell with its id in `notebook`."""
        self.page.evaluate(
            f"""(sources) => {{
                for (const cell of {PANEL}.model.sharedModel.cells) {{
                    const source = sources[cell.id] ?? cell.source;
                    if (source !== cell.source) cell.setSource(source);
                }}
            }}""",
            {cell.id: cell.source for cell in notebook.cells},
        )

    def notebook(self):
        text = self.page.evaluate(f"JSON.stringify({PANEL}.context.model.toJSON())")
        return nbformat.reads(text, as_version=4)

    def stored(self, path):
        """The text of each cell of a notebook in the browser's storage."""
        get = "(path) => jupyterapp.serviceManager.contents.get(path, {content: 1, format: 'json'})"
        cells = self.page.evaluate(get, path)["content"]["cells"]
        return ["".join(cell["source"]) for cell in cells]

    def wait_for_text(self, text):
        self.page.wait_for_function(f"(text) => {PANEL}.model?.toString().includes(text)", arg=text)

    def upload(self, name, notebook):
        """Choose a file with the file browser's upload button."""
        file = {
            "name": name,
            "mimeType": "text/plain",
            "buffer": nbformat.writes(notebook).encode(),
        }
        self.page.evaluate(
            "jupyterapp.restored.then(() => jupyterapp.shell.activateById('filebrowser'))"
        )
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Upload Files").click()
        chooser.value.set_files(file)

    def run_all(self):
        self.page.evaluate(RUN_ALL)
        self.page.wait_for_function("window.ran", timeout=PATIENCE, polling=100)
        return self.notebook()

    def run(self, index):
        """Run one cell, and return it."""
        self.page.evaluate(f"({PANEL}).content.activeCellIndex = {index}")
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
        return self.notebook().cells[index]

    def write(self, index, source):
        set_source = f"([i, text]) => {PANEL}.model.sharedModel.cells[i].setSource(text)"
        self.page.evaluate(set_source, [index, source])

    def run_new(self, source):
        """Add a cell at the end, run it, and return it."""
        add = f"(source) => {{ {PANEL}.model.sharedModel.addCell({{cell_type: 'code', source}}) }}"
        self.page.evaluate(add, source)
        return self.run(len(self.notebook().cells) - 1)

    def download(self, folder):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name="Download this notebook").click()
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path


def text_of(cell):
    """All that a cell printed, showed as text or raised."""
    return "\n".join(
        output.get("text") or output.get("evalue") or output.get("data", {}).get("text/plain", "")
        for output in cell.outputs
    )


def faults(notebook):
    """The code cells that did not run, raised or warned."""
    return [
        (cell.source, text_of(cell))
        for cell in notebook.cells
        if cell.cell_type == "code" and cell.source.strip()
        if not cell.execution_count
        or any(o.output_type == "error" or o.get("name") == "stderr" for o in cell.outputs)
    ]
