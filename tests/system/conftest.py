import pytest

from servers import Servers


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def servers():
    with Servers() as started:
        yield started
