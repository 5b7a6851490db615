"""The marking page, as a Jupyter Server extension. Jupyter or JupyterHub does the signing in."""

from typing import Any

ADDRESS = "mha/mark"


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from mha_grader._marking.handlers import routes

    server.web_app.add_handlers(".*$", routes(server, ADDRESS))
