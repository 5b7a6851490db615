"""The slides as a PDF, printed by a browser that is already on this computer."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from mha_core._site.files import PDF_SIGNATURE, write_page
from mha_core._validation import InputError

BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
    # macOS and Windows keep browsers off the PATH.
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
SECONDS = 300
_BY_HAND = "Or write the slides as .html, open them in any browser, and print them to a PDF."


def find_browser() -> str:
    named = os.environ.get("CHROMIUM")
    if found := next(filter(None, map(shutil.which, [named] if named else BROWSERS)), None):
        return found
    problem = f"CHROMIUM names {named}, which is no program" if named else "none was found"
    raise InputError(
        f"A PDF needs Chromium, Chrome or Edge, and {problem}. Install one, or set the "
        f"environment variable CHROMIUM to its path. {_BY_HAND}"
    )


def write_pdf(path: Path, html: str, browser: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Beside the PDF, since a browser in a snap cannot read the system's temporary folder.
    with tempfile.TemporaryDirectory(
        prefix="mha-", dir=path.parent, ignore_cleanup_errors=True
    ) as name:
        page, printed = Path(name, "slides.html"), Path(name, "slides.pdf")
        write_page(page, html)
        command = [
            browser,
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            f"--user-data-dir={Path(name, 'profile')}",
            "--window-size=1280,800",
            "--virtual-time-budget=10000",  # lets the widgets draw first
            "--no-pdf-header-footer",
            f"--print-to-pdf={printed}",
            page.as_uri(),
        ]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.insert(1, "--no-sandbox")  # Chromium refuses root otherwise
        try:
            said = subprocess.run(command, capture_output=True, timeout=SECONDS).stderr
        except subprocess.TimeoutExpired:
            said = f"It was stopped after {SECONDS} seconds.".encode()
        if not printed.is_file():
            last = said.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"{browser} wrote no PDF. {last}\nSet CHROMIUM to another. {_BY_HAND}")
        with printed.open("ab") as file:
            file.write(PDF_SIGNATURE)
        printed.replace(path)
