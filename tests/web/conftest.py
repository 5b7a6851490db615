import os
from types import SimpleNamespace

import pytest

from mha_core import InputError
from mha_core._tools.web.downloads import downloaded
from tests.support.shared import once
from tests.support.web import (
    SUB_PATH,
    Profile,
    Tab,
    build_site,
    old_host,
)


@pytest.fixture(scope="module")
def class_edition(tmp_path_factory):
    """A host's folder, with the class edition under a sub-path. It is built once for all files."""
    try:
        downloaded()
    except InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return once(tmp_path_factory, "web", lambda root: build_site(root / SUB_PATH, cwd=root))


@pytest.fixture(scope="module")
def site(class_edition):
    with old_host(class_edition) as served:
        yield served


@pytest.fixture(scope="module")
def student(browser, site, tmp_path_factory):
    profile = Profile(browser, tmp_path_factory.mktemp("profile"))
    yield SimpleNamespace(profile=profile, tab=Tab(profile.restart(), site.url))
    profile.close()


@pytest.fixture
def tab(student):
    yield student.tab
    assert student.profile.outside == []
