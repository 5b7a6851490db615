import gc
import os
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    """What collecting imports all stays, so the search for garbage can leave it out."""
    gc.disable()


def pytest_runtestloop():
    gc.freeze()
    gc.enable()


# Not for the whole session: while Playwright runs, its event loop keeps kernels from starting.
@pytest.fixture(scope="module")
def browser():
    """Headless Chromium: the one named by $CHROMIUM, or on PATH, or Playwright's own."""
    from playwright.sync_api import Error

    from tests.support.browser import chromium

    try:
        with chromium() as running:
            yield running
    except Error as error:
        if os.environ.get("CI") or "Executable doesn't exist" not in str(error):
            raise
        pytest.skip("No Chromium. Install it, or run `.venv/bin/playwright install chromium`.")


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.set_default_timeout(90_000)
    yield context.new_page()
    context.close()


@pytest.fixture
def firefox():
    """A headless window of the system's Firefox."""
    if sys.platform != "linux":
        pytest.skip("Firefox is driven only on Linux.")
    from tests.support import firefox

    if not firefox.PROGRAM and not os.environ.get("CI"):
        pytest.skip("No firefox-esr or firefox on PATH.")
    with firefox.firefox() as window:
        yield window
