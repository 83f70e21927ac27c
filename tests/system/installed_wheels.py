"""The wheels that scripts/build-wheels has left in dist/. scripts/test-wheels runs this."""
import platform
import re
import subprocess
from pathlib import Path

import pytest

from command import ROOT
from etcd import Etcd

MACHINE = platform.machine()
TOOLS = ROOT / "build-wheels/tools"
OLD_GLIBC = TOOLS / f"{MACHINE}-conda-linux-gnu/sysroot/lib64"
VERSION = re.findall(r'HASHRING_VERSION "(.+)"', (ROOT / "include/hashring.h").read_text())[0]
USE = """if True:
    import array, hashring, hashring._fleet, os
    ring = hashring.ConsistentHashRing(["cache-1", "cache-2", "cache-3"])
    assert hashring.loads(ring.dumps()) == ring and ring.get_node("user:42") == "cache-2"
    indexes = ring.get_node_indexes(array.array("q", range(9999)))
    assert [list(ring)[index] for index in indexes] == ring.get_nodes(map(str, range(9999)))
    print(os.confstr("CS_GNU_LIBC_VERSION"), open("/proc/self/maps").read())"""


def output_of(*arguments):
    return subprocess.check_output(list(map(str, arguments)), text=True)


@pytest.fixture(scope="module", params=["debian", "3.14", "3.13t", "3.14t"])
def python(request, tmp_path_factory):
    """That of an environment which has the wheel and nothing else."""
    base = ("/usr/bin/python3" if request.param == "debian"
            else output_of(ROOT / "scripts/fetch-python", request.param).strip())
    venv = tmp_path_factory.mktemp("venv")
    output_of(base, "-m", "venv", "--without-pip", venv)
    output_of(base, "-m", "pip", "--python", venv / "bin/python", "install", "--no-index",
              "--only-binary", ":all:", "--find-links", ROOT / "dist", f"libhashring=={VERSION}")
    return venv / "bin/python"


def test_auditwheel_agrees_with_each_tag():
    wheels = list((ROOT / "dist").glob(f"libhashring-{VERSION}-*.whl"))
    assert {wheel.name.split("-")[3] for wheel in wheels} == {"abi3", "cp313t", "cp314t"}
    for wheel in wheels:
        verdict = " ".join(output_of(TOOLS / "bin/auditwheel", "show", wheel).split())
        assert f"manylinux_2_17_{MACHINE}" in wheel.name
        assert f'following platform tag: "manylinux_2_17_{MACHINE}"' in verdict


def test_it_uses_only_the_libraries_that_it_brings(python):
    maps = output_of(python, "-Ic", USE)
    loaded = set(re.findall(r"\S*/lib(?:yaml|jansson|curl|xxhash)\S*", maps))
    assert sorted(Path(path).parent.name for path in loaded) == ["libhashring.libs"] * 2
    assert len(list(python.parents[1].rglob("libhashring-*.dist-info/licenses/lib*"))) == 3


# Debian's Python needs a newer glibc, and conda-forge's 3.13t does not start under this loader.
@pytest.mark.parametrize("python", ["3.14", "3.14t"], indirect=True)
def test_it_runs_on_the_oldest_glibc(python):
    (loader,) = OLD_GLIBC.glob("ld-linux*")
    libraries = f"{OLD_GLIBC}:{python.resolve().parents[1] / 'lib'}"
    assert output_of(loader, "--library-path", libraries, python, "-Ic", USE).startswith(
        "glibc 2.17 ")


def test_it_follows_a_pool(python, servers):
    script = """if True:
        import hashring, sys
        hashring.publish(hashring.ConsistentHashRing(["only"]), sys.argv[1])
        with hashring.follow(sys.argv[1]) as fleet, fleet.route(42) as route:
            print(route.reads[0].name)"""
    assert output_of(python, "-Ic", script, Etcd(servers, 1).new_url()) == "only\n"
