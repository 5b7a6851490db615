"""`mha-grade mark`: a Jupyter server in the course folder, which opens on the marking page."""

import os
from urllib.parse import quote

from jupyter_server.serverapp import ServerApp

from mha_grader._marking import ADDRESS
from mha_grader._model.course import Course, put_scripts_on_path


def serve(course: Course, assignment: str, port: int | None, *, open_browser: bool) -> None:
    """Run until stopped. The environment's other extensions load too, Formgrader among them."""
    put_scripts_on_path()
    os.chdir(course.root)
    server = ServerApp.instance(
        root_dir=str(course.root),
        default_url=f"/{ADDRESS}/{quote(assignment)}",
        open_browser=open_browser,
        allow_root=True,
        log_level="WARN",
    )
    chosen = [] if port is None else [f"--port={port}", "--ServerApp.port_retries=0"]
    server.initialize([*chosen, f"--ServerApp.jpserver_extensions={__package__}=True"])
    greeting = (
        f"The marking page is at {server.public_url}\n"
        "Each mark is saved as it is given. To stop, press Ctrl+C twice here."
    )
    # Jupyter binds its port in an earlier callback, and the address must work once it is printed.
    server.io_loop.add_callback(print, greeting, flush=True)
    server.start()
