import importlib

import pytest

from command import BUILD
from etcd import Etcd
from servers import Servers


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hashring():
    """For the few tests of the command that also use the Python module."""
    if "HASHRING_PYTHON_MODULE:STRING=OFF" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("this build has no Python module")
    return importlib.import_module("module").hashring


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
