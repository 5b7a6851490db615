import pytest

from tests.support.slides import save_notebook


@pytest.fixture
def write_notebook(tmp_path):
    return lambda *cells, name="mine.ipynb": save_notebook(tmp_path / name, *cells)
