import pytest

from tests.support.browser import block_network
from tests.support.widgets import open_static


@pytest.fixture(scope="module")
def device():
    """Playwright's options for the screen on which a module's tests run."""
    return {"viewport": {"width": 1280, "height": 720}}


@pytest.fixture(scope="module")
def tab(browser, device):
    """One tab for a module's tests, since a new one costs more than most of them do."""
    with browser.new_context(**device) as context:
        context.set_default_timeout(90_000)
        yield context.new_page()


@pytest.fixture
def page(tab, device):
    """The tab, without what an earlier test did to its size, its media or its mouse."""
    tab.set_viewport_size(device["viewport"])
    tab.emulate_media(media="null", color_scheme="light", reduced_motion="no-preference")
    tab.mouse.move(0, 0)
    return tab


@pytest.fixture
def show(page, tmp_path):
    """Put widgets on a page opened from disk, with no kernel and the network blocked."""
    refused, errors = block_network(page), []
    page.on("pageerror", lambda error: errors.append(error))
    yield lambda *shown: open_static(page, tmp_path / "page.html", *shown)
    page.context.unroute_all()
    assert refused == errors == []
