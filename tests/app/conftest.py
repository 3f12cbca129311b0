import pytest
from pages import serving


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "takes").mkdir()
    return tmp_path / "takes"


@pytest.fixture
def app(folder):
    with serving(folder) as client:
        yield client
