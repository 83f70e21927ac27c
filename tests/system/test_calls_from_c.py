"""The fleet library's C interface. It forks, so its name keeps it from the thread sanitizer."""
import subprocess

from command import BUILD
from etcd import clients_of


def test_following_and_publishing(url):
    assert subprocess.run([BUILD / "fleet-calls", url], timeout=120).returncode == 0
    assert clients_of(url) == []
