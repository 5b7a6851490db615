import pytest

from tests.support.browser import block_network
from tests.support.widgets import open_static


@pytest.fixture
def show(page, tmp_path):
    """Put widgets on a page opened from disk, with no kernel and the network blocked."""
    refused, errors = block_network(page), []
    page.on("pageerror", lambda error: errors.append(error))
    yield lambda *shown: open_static(page, tmp_path / "page.html", *shown)
    assert refused == errors == []
