"""A site of `mha web` on a plain web server, and a notebook open in JupyterLab or JupyterLite."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nbformat

PANEL = "window.jupyterapp?.shell.currentWidget"
RUN_ALL = "jupyterapp.commands.execute('notebook:run-all-cells')"


def is_ready(name):
    """A JavaScript expression: this notebook is in front, and its Python has started."""
    return (
        f"{PANEL}?.context?.path === {name!r} "
        f"&& {PANEL}.sessionContext.session?.kernel?.status === 'idle'"
    )


@dataclass
class Host:
    base: str = ""
    sent: list = field(default_factory=list)  # (path, bytes) of each file
    missing: list = field(default_factory=list)


@contextmanager
def hosted(folder):
    """Serve `folder` on loopback, uncompressed and with no special header."""
    host = Host()

    class Handler(SimpleHTTPRequestHandler):
        def send_header(self, keyword, value):
            if keyword == "Content-Length":
                host.sent.append((self.path, int(value)))
            super().send_header(keyword, value)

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


class Tab:
    """A Playwright page that shows a notebook of the site at `base`."""

    def __init__(self, page, base):
        self.page, self.base = page, base

    def open(self, name):
        self.page.goto(f"{self.base}/lab/index.html?path={name}")
        return self.wait_for(name)

    def wait_for(self, name):
        self.page.wait_for_function(is_ready(name), timeout=300_000, polling=100)
        return self

    def notebook(self):
        text = self.page.evaluate(f"JSON.stringify({PANEL}.context.model.toJSON())")
        return nbformat.reads(text, as_version=4)

    def run_all(self):
        self.page.evaluate(RUN_ALL)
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
