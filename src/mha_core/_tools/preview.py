"""`mha preview`: serve a built site to this computer alone, with the file types that it needs."""

import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

from platformdirs import user_state_path

from mha_core._tools.files import sha256
from mha_core._validation import InputError


class _PreviewHandler(SimpleHTTPRequestHandler):
    # Python would ask the system, and Windows may answer that a script is plain text.
    extensions_map: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        ".css": "text/css",
        ".html": "text/html",
        ".js": "text/javascript",
        ".json": "application/json",
        ".mjs": "text/javascript",
        ".svg": "image/svg+xml",
        ".wasm": "application/wasm",
    }

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # so that a new build shows at once
        super().end_headers()

    def log_message(self, *_: object) -> None:
        """Say nothing, since one visit asks for hundreds of files."""


class _PreviewServer(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_: object) -> None:
        """Say nothing when a page closes and drops its connections."""


def preview(folder: Path, port: int = 0) -> None:
    """Serve the site until Ctrl+C.

    A browser keeps work by address, so a folder gets the port that it had last time unless `port`
    names another. The first time, the system picks a free one.
    """
    if not (folder / "index.html").is_file():
        raise InputError(
            f"{folder} holds no site: it has no index.html. Give the folder that `mha web` or "
            "`mha site` wrote."
        )
    note = _port_note(folder)
    port = port or (int(note.read_bytes() or 0) if note.is_file() else 0)
    try:
        server = _PreviewServer(
            ("127.0.0.1", port), partial(_PreviewHandler, directory=str(folder))
        )
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {port} cannot be used ({error}). If an earlier preview is still running, use "
            "that one or stop it. Or give another port with --port, where the browser will not "
            "show the work that you did at this one."
        ) from None
    with server:
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(str(server.server_port), encoding="utf-8")
        address = f"http://127.0.0.1:{server.server_port}/"
        print(f"Open {address} in your browser. To stop, press Ctrl+C here.", flush=True)
        server.serve_forever()


def _port_note(folder: Path) -> Path:
    """Return the file that holds the folder's last port. It is kept out of what is published."""
    name = sha256(os.fsencode(folder.resolve()))[:16]
    return user_state_path("mha", appauthor=False) / "preview-ports" / name
