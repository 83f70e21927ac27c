"""Installing the Python package, its type stubs, and the examples in its manual."""
import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from command import ROOT, write
from etcd import Etcd
from module import PACKAGES, Ring, hashring
from servers import HOST
from test_python_peers import assert_answers

MANUAL = ROOT / "docs/python.md"
OFFLINE = ["--no-build-isolation", "--no-index", "--no-cache-dir"]


def output_of(*arguments, cwd=None, **variables):
    result = subprocess.run(list(map(str, arguments)), cwd=cwd, env={**os.environ, **variables},
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.fixture
def checkout():
    folder = Path("checkout").resolve()
    left_out = shutil.ignore_patterns(".*", "build-*", "tests", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, folder, ignore=lambda parent, names: {"build", *left_out(parent, names)})
    return folder


def assert_installs(source, extensions=("_hashring", "_fleet")):
    output_of(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    output_of("venv/bin/python", "-m", "pip", "install", *OFFLINE, source)
    script = ("import hashring, importlib.metadata as m; print(m.version('libhashring'), "
              "hashring.ConsistentHashRing(list('abcdef')).get_node('key'))")
    assert output_of("venv/bin/python", "-Ic", script).split() == [
        hashring.__version__, Ring(list("abcdef")).get_node("key")]
    (package,) = Path("venv").glob("lib/*/site-packages/hashring")
    assert {path.name for path in package.glob("*.*")} == {
        "__init__.py", "_fleet.pyi", "_hashring.pyi", "py.typed",
        *(f"{name}.abi3.so" for name in extensions)}


def test_install_from_the_checkout_leaves_it_clean(checkout):
    before = set(checkout.rglob("*"))
    assert_installs(checkout)
    assert set(checkout.rglob("*")) == before


def test_install_from_a_git_url_where_libcurl_has_no_header(checkout):
    rules = checkout / "src/fleet/CMakeLists.txt"
    rules.write_text(rules.read_text().replace("curl/curl.h", "curl/absent.h"))
    git = ["git", "-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]:
        output_of(*git, *command)
    assert_installs(f"git+{checkout.as_uri()}", ["_hashring"])
    for call in "follow(url)", "load(url)", "publish(hashring.ConsistentHashRing(['a']), url)":
        script = (f"import hashring; url = 'etcd://{HOST}:1/pool'\n"
                  f"try: hashring.{call}\nexcept ImportError as error: print(error)")
        assert "install libcurl4-openssl-dev" in output_of("venv/bin/python", "-Ic", script)


def test_install_from_a_wheel_built_from_an_sdist(checkout):
    output_of(sys.executable, "-c", "from setuptools import build_meta as b; b.build_sdist('..')",
              cwd=checkout)
    shutil.rmtree(checkout)
    output_of(sys.executable, "-m", "pip", "wheel", *OFFLINE,
              f"libhashring-{hashring.__version__}.tar.gz")
    (wheel,) = Path().glob(f"libhashring-{hashring.__version__}-cp311-abi3-*.whl")
    assert_installs(wheel)


@pytest.mark.parametrize("name", ["_hashring", "_fleet"])
def test_only_the_init_function_is_exported(name):
    symbols = output_of("nm", "-D", "--defined-only", PACKAGES / f"hashring/{name}.abi3.so")
    assert symbols.split()[2:] == [f"PyInit_{name}"]


def test_importing_loads_nothing_of_the_fleet():
    script = "import hashring; print(open('/proc/self/maps').read())"
    loaded = output_of(sys.executable, "-Bc", script, PYTHONPATH=str(PACKAGES))
    assert "_hashring.abi3" in loaded and not re.search("_fleet.abi3|libcurl|libjansson", loaded)


def test_the_stubs_match_the_module():
    assert "Success" in output_of(sys.executable, "-Bm", "mypy.stubtest", "hashring",
                                  PYTHONPATH=str(PACKAGES), MYPYPATH=str(PACKAGES))


def test_a_typed_program_checks():
    write("program.py", """if True:
        import hashring
        ring = hashring.ConsistentHashRing({"a": 1, "b": 2.5}, vnodes=10)
        twin = hashring.ConsistentHashRing(ring.nodes, **ring.settings)
        owner: str | None = ring.get_node(b"key")
        share: float = ring.plan(hashring.load("new.yaml"))["transfers"][0]["share"]
        ring.get_node(4.2)  # type: ignore[arg-type]
        first: int = ring.get_node_indexes([1, "a", bytearray()])[0]
        with hashring.BoundedLoads(ring).acquire(42) as lease:
            owner = lease.node
        ring.stats()["peak"]  # type: ignore[typeddict-item]
        fleet: hashring.Fleet = hashring.follow("url")
        with fleet.route("key") as route, fleet.route_keys(["a", "b"]) as routes:
            address: str = (route.reads + routes[0].writes)[0].address
        hashring.folow  # type: ignore[attr-defined]""")
    assert "Success" in output_of(sys.executable, "-Bm", "mypy", "--strict", "program.py",
                                  MYPYPATH=str(PACKAGES))


def test_the_examples(servers):
    text = MANUAL.read_text().replace("```", "")
    text = text.replace("127.0.0.1:2379", Etcd(servers, 1).addresses[0])
    examples = doctest.DocTestParser().get_doctest(text, {}, MANUAL.name, str(MANUAL), 0)
    for result in doctest.DocTestRunner().run(examples), doctest.testmod(hashring):
        assert result.attempted and not result.failed


@pytest.mark.parametrize("title, case", [("64-bit", "custom-md5-64"), ("32-bit", "custom-md5-32"),
                                         ("groupcache", "custom-groupcache"),
                                         ("uhashring", "custom-uhashring")])
def test_the_settings_for_each_textbook_ring(title, case):
    (row,) = re.findall(rf"^\| [^|]*{title}[^|]*(\|.*\{{node\}}.*)$", MANUAL.read_text(), re.M)
    hash_name, label, vnodes, tie, collision = map(eval, re.findall("`(.+?)`", row))
    folder = ROOT / "tests/conformance" / case
    peer = hashring.load(folder / "ring.yaml")
    assert_answers(Ring(peer.nodes, scheme="custom", hash=hash_name, label=label, vnodes=vnodes,
                        tie=tie, options={"collision": collision},
                        copies=peer.settings["copies"]), folder)
