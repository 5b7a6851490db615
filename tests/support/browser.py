"""Chromium and JupyterLab, for browser tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import sync_playwright

from tests.support.paths import activated_path

_UNWANTED_FEATURES = (
    # Each new window would spend a second on the menus of an address bar that nobody sees.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # Our list replaces Playwright's own, so these repeat it.
    *("AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync"),
    *("DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades"),
    *("LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("PaintHolding", "PreconnectToSearch", "SuppressFullscreenFromUnfocusedView"),
    *("TcpPortRandomizationWin", "ThirdPartyStoragePartitioning"),
)
CHROMIUM_FLAGS = ("--disable-gpu", f"--disable-features={','.join(_UNWANTED_FEATURES)}")


def chromium_program():
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    path = chromium_program()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


def block_network(page):
    """Refuse every request that would leave the machine. Returns the list that records them."""
    refused = []

    def is_remote(url):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and parts.hostname not in (
            "127.0.0.1",
            "localhost",
        )

    def refuse(route):
        refused.append(route.request.url)
        route.abort()

    page.context.route(is_remote, refuse)
    return refused


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Lab:
    base: str
    token: str

    def url(self, path="lab"):
        return f"{self.base}/{path}{'&' if '?' in path else '?'}token={self.token}"


@contextmanager
def jupyter_lab(folder, *arguments, command=(sys.executable, "-m", "jupyterlab"), env=None):
    """Serve `folder` on loopback with throwaway settings."""
    port, token = free_port(), secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log:
        server = subprocess.Popen(
            [
                *command,
                *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
                f"--IdentityProvider.token={token}",
                "--LabApp.expose_app_in_browser=True",
                "--LabApp.news_url=None",
                "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
                *arguments,
            ],
            cwd=folder,
            env=os.environ
            | {"PATH": activated_path()}
            | {"JUPYTER_CONFIG_DIR": home, "JUPYTER_RUNTIME_DIR": home}
            | (env or {}),
            stdout=log,
            stderr=log,
        )
        try:
            lab = Lab(f"http://127.0.0.1:{port}", token)
            _wait_until_up(lab, server, log)
            yield lab
        finally:
            if server.poll() is None:
                for process in psutil.Process(server.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                server.kill()
            server.wait()


def _wait_until_up(lab, server, log):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.urlopen(lab.url("api/status"), timeout=5).close()
            return
        except OSError:
            time.sleep(0.2)
    log.seek(0)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read().decode()}")
