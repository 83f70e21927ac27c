"""Mistakes raise the exception that a user would guess, and leave the ring as it was."""
import subprocess
import sys
import warnings
from pathlib import Path
from types import MappingProxyType

import pytest

from command import ROOT, write
from module import PACKAGES, Ring, hashring

SCOPE = {"Ring": Ring, "BoundedLoads": hashring.BoundedLoads, "Path": Path}
MISTAKES = [
    ("Ring(replicas=100)", TypeError, "`vnodes`.*`copies`"),
    ("Ring('abc')", TypeError, "iterable of names"),
    ("Ring(100)", TypeError, "iterable of names"),
    ("Ring([1])", TypeError, "name must be a str, not int"),
    ("Ring({1: 1})", TypeError, "name must be a str, not int"),
    ("Ring({'a': 'heavy'})", TypeError, "real number"),
    ("Ring({'a': {'colour': 1}})", TypeError, "colour"),
    ("Ring(['a', 'a'])", ValueError, "already"),
    ("Ring(map(str, range(65536)))", ValueError, "65535"),
    ("Ring(vnodes=0)", ValueError, "vnodes must be from 1"),
    ("Ring(vnodes=2**32)", ValueError, "vnodes must be from 1"),
    ("Ring(vnodes=10**30)", ValueError, "vnodes must be from 1"),
    ("Ring(vnodes=1.5)", TypeError, "vnodes must be an int"),
    ("Ring(copies=-1)", ValueError, "copies must be from 1"),
    ("Ring(scheme='modulo', copies=2)", ValueError, "`copies`"),
    ("Ring(scheme='rings')", ValueError, "rings"),
    ("Ring(scheme='ketama', vnodes=5)", ValueError, "does not apply"),
    ("Ring(options=['a'])", TypeError, "mappings"),
    ("Ring(options={'a': None})", TypeError, "str, int or bool"),
    ("Ring(scheme='balanced', options={'partitions': 3})", ValueError, "power of two"),
    ("Ring({'a': {'partitions': [1]}}, scheme='riak')", TypeError, "first, last"),
    ("Ring({'a': {'partitions': [(-1, 2)]}}, scheme='riak')", ValueError, "partition"),
    ("Ring({'a': {'tokens': [0.5]}}, scheme='cassandra')", TypeError, "integer"),
    ("Ring({'a': {'starts': 'abc'}}, scheme='range')", TypeError, "iterable of keys"),
    ("ring.get_node(4.2)", TypeError, "a key must be a str, int, bytes.*, not float"),
    ("ring.get_node('\\ud800')", UnicodeEncodeError, "surrogate"),
    ("ring.get_nodes('key')", TypeError, "iterable of keys, not str"),
    ("ring.get_nodes(b'')", TypeError, "iterable of keys, not bytes"),
    ("ring.get_nodes(None)", TypeError, "iterable of keys"),
    ("ring.get_nodes(['a'] * 500 + [None])", TypeError, "not NoneType"),
    ("ring.get_nodes(map((1).__floordiv__, (1, 0)))", ZeroDivisionError, "zero"),
    ("ring.get_nodes([2**70, '\\ud800'])", UnicodeEncodeError, "surrogate"),
    ("ring.get_replica_indexes([1], 0)", ValueError, "count must be from 1"),
    ("Ring(scheme='riak').explain(1)", ValueError, "bucket"),
    ("BoundedLoads(ring, 0)", ValueError, "factor must be from 1"),
    ("BoundedLoads(['a'])", TypeError, "ConsistentHashRing, not list"),
    ("BoundedLoads(Ring(['a'], scheme='range'))", ValueError, "cannot be bounded"),
    ("BoundedLoads(Ring()).acquire(1)", LookupError, "no node"),
    ("BoundedLoads(ring).acquire(None)", TypeError, "a key must be"),
    ("BoundedLoads(ring).acquire(1, 'a')", TypeError, "iterable of names"),
    ("BoundedLoads(ring).set_down('c')", KeyError, '"c"'),
    ("ring.apply(update={'c': {}})", KeyError, '"c"'),
    ("ring.apply(update={'a': 2})", TypeError, "mapping of its fields"),
    ("ring.apply(update={'a': {'name': 'c'}})", TypeError, "name"),
    ("ring.apply(update={'a': {'weight': 0}})", ValueError, "pinned"),
    ("ring.apply(update={'b': {}}, remove=['b'])", ValueError, "twice"),
    ("ring.apply(settings={'nodes': ['c']})", TypeError, "nodes"),
    ("ring.apply(settings={'replicas': 2})", TypeError, "`copies`"),
    ("ring.apply(settings={'scheme': 'balanced'})", ValueError, "vnodes"),
    ("hash(ring)", TypeError, "unhashable"),
    ("ring.get_replicas()", TypeError, "key"),
    ("ring.get_replicas('k', 1, 2)", TypeError, "count"),
    ("ring.get_replicas('k', size=1)", TypeError, "count"),
    ("ring.get_replicas('k', 1, count=1)", TypeError, "count"),
    ("ring.get_replicas('k', 1.5)", TypeError, "integer"),
    ("ring.get_replicas('k', -1)", ValueError, "0 or more"),
    ("ring.add_node('a', weight=2)", ValueError, "already"),
    ("ring.add_node('a', address='elsewhere:1')", ValueError, "already"),
    ("ring.add_node('')", ValueError, "name"),
    ("ring.add_node('c\\0d')", ValueError, "null"),
    ("ring.add_node(b'c')", TypeError, "str"),
    ("ring.add_node('c', -1)", ValueError, "weight"),
    ("ring.add_node('c', float('nan'))", ValueError, "weight"),
    ("ring.add_node('c', 10**6)", ValueError, "limit"),
    ("ring.add_node('c', zone='z')", ValueError, "zone"),
    ("ring.remove_node('c')", KeyError, '"c"'),
    ("ring.remove_node('a')", ValueError, "pinned"),
    ("ring.set_weight('c', 1)", KeyError, '"c"'),
    ("ring.apply(remove='b')", TypeError, "iterable of names"),
    ("ring.apply(add=['c'], remove=['b', 'b'])", ValueError, "twice"),
    ("ring.pin('k', 'c')", KeyError, '"c"'),
    ("ring.unpin(b'\\xff')", KeyError, "not pinned"),
    ("ring.rebalance()", ValueError, "balanced"),
    ("ring.rebalance(0)", ValueError, "above 0"),
    ("ring.split_ranges(['k'])", ValueError, "range"),
    ("ring.stats({'k': -1})", ValueError, "size"),
    ("ring.stats({'k': 'big'})", TypeError, "real number"),
    ("ring.plan('new.yaml')", TypeError, "ConsistentHashRing, not str"),
    ("ring.report(1)", TypeError, "ConsistentHashRing, not int"),
    ("ring.save('no/such/folder')", FileNotFoundError, "no/such/folder"),
    ("ring.save(1)", TypeError, "PathLike"),
    ("Ring().dumps()", ValueError, "node"),
    ("Ring().report()", ValueError, "node"),
    ("Ring.load(Path('missing.yaml'))", FileNotFoundError, ": 'missing.yaml'"),
    ("Ring.load('.')", IsADirectoryError, "directory"),
    ("Ring.load('a\\0b')", ValueError, "null"),
    ("Ring.loads(None)", TypeError, "text"),
    ("Ring.loads('nodes: [a]\\npins: {k: b}')", ValueError, "line 2"),
    ("Ring.loads('', 'squid')", ValueError, "twemproxy"),
    ("Ring.loads('', 'cassandra')", ValueError, "`copies`"),
]


@pytest.mark.parametrize("code, exception, message", MISTAKES, ids=[row[0] for row in MISTAKES])
def test_mistake(code, exception, message):
    ring = Ring(["a", "b"], vnodes=100)
    ring.pin("pinned", "a")
    before = ring.dumps()
    with pytest.raises(exception, match=message):
        eval(code, {**SCOPE, "ring": ring})
    assert ring.dumps() == before


def test_a_bad_file_is_named_with_its_line():
    with pytest.raises(ValueError, match="ring.yaml, line 2"):
        hashring.load(write("ring.yaml", "nodes: [a]\nvnodes: many\n"))


@pytest.mark.parametrize("scheme, name, message", [
    ("dalli", "a", '"a" as "a:11211"'), ("twemproxy", "a:11211", '"a:11211" as "a"'),
    ("dalli", "a:11211:2", "weight apart"), ("libmemcached", "memcached://a", "not a URL")])
def test_a_name_that_the_peer_would_not_hash_is_a_warning(scheme, name, message):
    for make in (lambda: Ring(["b:1", name], scheme=scheme),
                 lambda: Ring(["b:1"], scheme=scheme).add_node(name),
                 lambda: Ring(["b:1"], scheme=scheme).apply(add=[name])):
        with pytest.warns(UserWarning, match=message):
            make()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ring = Ring({name: {"address": "a:11211"}}, scheme=scheme)
        with pytest.raises(UserWarning):
            ring.add_node("redis://c")
        with pytest.raises(ValueError):
            ring.add_node("")
    assert list(ring) == [name]


def test_what_an_importer_notices_is_a_warning():
    path = ROOT / "tests/conformance/ketama-lost-digit/ketama.servers"
    with pytest.warns(UserWarning, match="last digit") as caught:
        hashring.load(path, "ketama")
    assert caught[0].filename == __file__
    with warnings.catch_warnings(), pytest.raises(UserWarning):
        warnings.simplefilter("error")
        hashring.load(path, "ketama")


def test_running_out_of_memory():
    script = """if True:
        import hashring, resource
        ring = hashring.ConsistentHashRing(["a"])
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
        try:
            ring.add_node("huge", 60000)
        except MemoryError:
            print(list(ring), ring.get_node("key"))"""
    assert subprocess.check_output([sys.executable, "-Bc", script], cwd=PACKAGES) == b"['a'] a\n"


def test_only_a_real_mapping_is_one():
    class Client:
        def keys(self):
            pytest.fail("this would run KEYS * on a server")

        def __getitem__(self, key):
            pytest.fail("this would run GET on a server")

    for nodes in {"a": Client()}, [Client()], Client():
        with pytest.raises(TypeError):
            Ring(nodes)
    with pytest.raises(TypeError):
        Ring(["a"]).stats(Client())
    assert list(Ring(MappingProxyType({"a": MappingProxyType({})}))) == ["a"]
