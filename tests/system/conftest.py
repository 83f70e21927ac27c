import pytest

from etcd import Etcd
from servers import Servers


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def servers():
    with Servers() as started:
        yield started


@pytest.fixture(scope="module")
def etcd():
    """Three members, which the tests of a file share. One that stops a member restarts it."""
    with Servers() as started:
        yield Etcd(started)


@pytest.fixture
def url(etcd):
    etcd.restart()
    return etcd.new_url()
