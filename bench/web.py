"""The site of `mha web`: its front page's first slider, and lesson 1 live against JupyterLab.

Both are served on loopback, so the times hold no network. Cold is a browser's first visit, and warm
is a visit after the browser was restarted. JupyterLab's server is running already.
"""

import gzip
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.sync_api import expect

from tests.support.browser import chromium, jupyter_lab
from tests.support.lessons import LESSONS
from tests.support.web import PANEL, Profile, Tab, build_site, hosted

LESSON = LESSONS[1]
FRONT_ROUNDS = 3
BYTES_LIMIT = 40e6
WARM_RATIO_AIM = 2
FRONT_BYTES_LIMIT = 2e6
FRONT_SECONDS_LIMIT = 1.5


def _first_response(profile: Any, url: str) -> float:
    """Return the seconds from opening the front page until its picture follows the h slider."""
    page = profile.restart()
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    head_width = page.locator('[data-number="head width d_h"]')
    before = head_width.inner_text()
    page.get_by_role("slider").first.press("ArrowRight")
    expect(head_width).not_to_have_text(before)
    seconds = time.perf_counter() - start
    page.wait_for_load_state("networkidle")  # so that all that it fetches is counted
    return seconds


def _first_result(profile: Any, url: str) -> float:
    """Return the seconds until the first figure shows, with its cells run as soon as they can."""
    tab = Tab(profile.restart(), url)
    start = time.perf_counter()
    tab.page.goto(url)
    figure = tab.wait_for(LESSON.name).index("plots.matrices(")
    tab.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    tab.view(figure + 1)
    tab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-above')")
    tab.view(figure).locator(".mha-figure").first.wait_for()
    seconds = time.perf_counter() - start
    tab.page.wait_for_timeout(2000)  # a reader's pause, in which the site stores its bytecode
    tab.page.evaluate(f"({PANEL}).sessionContext.shutdown()")
    return seconds


def _gzipped(site: Path, url: str) -> int:
    """Return the size of the file as most hosts would send it."""
    path = site / unquote(urlsplit(url).path).lstrip("/")
    return min(len(gzip.compress(path.read_bytes(), 6)), path.stat().st_size)


def main() -> None:
    seconds: dict[tuple[str, str], float] = {}
    sent: dict[str, list[tuple[str, int]]] = {}
    outside, front_seconds = [], []
    with tempfile.TemporaryDirectory() as scratch:
        site, local = Path(scratch, "site"), Path(scratch, "local")
        build_site(site, cwd=scratch)
        local.mkdir()
        shutil.copy(LESSON, local)
        with hosted(site) as host, jupyter_lab(local) as lab, chromium() as browser:
            urls = {
                "site": f"{host.base}/lab/index.html?path={LESSON.name}",
                "JupyterLab": lab.url(f"lab/tree/{LESSON.name}?reset"),
            }
            for n in range(FRONT_ROUNDS):
                profile = Profile(browser, Path(scratch, f"front-{n}"))
                host.sent.clear()
                front_seconds.append(_first_response(profile, f"{host.base}/"))
                front_files = list(host.sent)
                outside += profile.outside
                profile.close()
            for name, url in urls.items():
                profile = Profile(browser, Path(scratch, name))
                for visit in ("cold", "warm"):
                    host.sent.clear()
                    seconds[name, visit] = _first_result(profile, url)
                    if name == "site":
                        sent[visit] = [s for s in host.sent if s[0] not in host.missing]
                        outside += profile.outside
                profile.close()
        gzipped = {v: sum(_gzipped(site, url) for url, _ in files) for v, files in sent.items()}

    ratio = {visit: seconds["site", visit] / seconds["JupyterLab", visit] for visit in sent}
    size = {visit: sum(size for _, size in files) for visit, files in sent.items()}
    print("From opening lesson 1 to its first figure, in Chromium")
    print(f"{'':6}{'MB':>7}{'gzipped':>9}{'site, s':>9}{'JupyterLab, s':>15}{'ratio':>7}")
    for visit in sent:
        print(
            f"{visit:6}{size[visit] / 1e6:7.2f}{gzipped[visit] / 1e6:9.2f}"
            f"{seconds['site', visit]:9.1f}{seconds['JupyterLab', visit]:15.1f}{ratio[visit]:7.2f}"
        )
    met = {True: "met", False: "MISSED"}
    print(f"Under {BYTES_LIMIT / 1e6:.0f} MB cold: {met[size['cold'] < BYTES_LIMIT]}")
    print(f"Warm within {WARM_RATIO_AIM} times JupyterLab: {met[ratio['warm'] <= WARM_RATIO_AIM]}")
    front, front_size = statistics.median(front_seconds), sum(size for _, size in front_files)
    print(
        f"The front page's first slider responds after {front:.2f} s, cold, from "
        f"{front_size / 1e6:.2f} MB in {len(front_files)} request(s). That is "
        f"{front / seconds['site', 'cold']:.2f} times the live lesson's time."
    )
    print(f"Front page within {FRONT_SECONDS_LIMIT} s: {met[front <= FRONT_SECONDS_LIMIT]}")
    print(
        f"Front page under {FRONT_BYTES_LIMIT / 1e6:.0f} MB: {met[front_size < FRONT_BYTES_LIMIT]}"
    )
    print(f"Requests to other hosts: {len(outside)}")


if __name__ == "__main__":
    main()
