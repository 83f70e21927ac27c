"""The Python module gives other programs' answers, and serves as pymemcache's hasher."""
import functools
import pickle
import random

import pytest
import uhashring
from pymemcache.client.base import Client
from pymemcache.client.hash import HashClient

from command import json_of, primaries, run
from module import KEYS, Ring, hashring
from test_conformance import CASES, IMPORTS


def assert_answers(ring, case):
    rows = [line.split(b"\t") for line in (case / "expected.tsv").read_bytes().split(b"\n")[:-1]]
    keys = [row[0] for row in rows]
    expected = [[name.decode() for name in row[1:]] for row in rows]
    assert [ring.get_replicas(key) for key in keys] == expected
    primaries = [nodes[0] if nodes else None for nodes in expected]
    assert [ring.get_node(key.decode()) for key in keys] == ring.get_nodes(keys) == primaries


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_ring_file(case):
    ring = hashring.load(case / "ring.yaml")
    assert_answers(ring, case)
    assert_answers(Ring(ring.nodes, **ring.settings), case)
    assert ring.stats() == json_of("stats", case / "ring.yaml")


def read_copies(text):
    if text.isdigit():
        return int(text)
    return {name: int(count) for name, count in (part.split("=") for part in text.split(","))}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", IMPORTS, ids=lambda case: case.name)
def test_import(case):
    format_name, file, *words = (case / "import.args").read_text().split()
    options = dict(zip(words[::2], words[1::2]))
    copies = read_copies(options["--replicas"]) if "--replicas" in options else None
    ring = hashring.load(case / file, format_name, pool=options.get("--pool"), copies=copies)
    assert_answers(ring, case)
    assert pickle.loads(pickle.dumps(ring)).dumps() == ring.dumps()


def test_uhashring_through_changes():
    weights = {f"node-{number}": 1 + number % 3 for number in range(20)}
    theirs = uhashring.HashRing(weights)
    ours = Ring(weights, scheme="custom", hash="md5", label="{node}-{i}", vnodes=160, tie="after",
                options={"collision": "last"})
    keys = [*KEYS, "clé", "", "node-1-0"]
    for ring in theirs, ours:
        ring.remove_node("node-7")
        ring.add_node("late", 2)
    assert ours.get_nodes(keys) == [theirs.get_node(key) for key in keys]
    for key in keys:
        assert ours.get_replicas(key, 3) == [node["nodename"] for node in theirs.range(key, 3)]


def keys_on(address):
    client = Client(address)
    found = set(client.get_many(KEYS))
    client.close()
    return found


def assert_stored_by(ring, client):
    for address in ring:
        Client(address).flush_all(noreply=False)
    assert client.set_many(dict.fromkeys(KEYS, b"value"), noreply=False) == []
    for address in ring:
        assert keys_on(address) == {key for key in KEYS if ring.get_node(key) == address} != set()
    assert all(client.get(key.encode()) == b"value" for key in KEYS[:50])


@pytest.mark.parametrize("settings", [{}, {"scheme": "ketama"}])
def test_pymemcache_with_a_server_that_dies_and_returns(servers, settings):
    started = [servers.memcached() for _ in range(3)]
    addresses = [server.address for server in started]
    hasher = functools.partial(Ring, **settings) if settings else Ring
    client = HashClient(addresses, hasher=hasher, ignore_exc=True, retry_attempts=1,
                        retry_timeout=-1, dead_timeout=3600)
    whole = Ring(addresses, **settings)
    assert_stored_by(whole, client)

    started[0].stop()
    for key in KEYS:
        assert client.get(key) == (None if whole.get_node(key) == addresses[0] else b"value")
    assert list(client.hasher) == addresses[1:]
    assert_stored_by(Ring(addresses[1:], **settings), client)

    servers.memcached(port=int(addresses[0].split(":")[1]))
    client.dead_timeout = -1
    assert_stored_by(whole, client)
    client.add_server(client.clients[addresses[0]].server)
    assert len(client.hasher) == 3


@pytest.mark.parametrize("hasher", [Ring, hashring.PymemcacheHasher])
def test_pymemcache_with_no_server_left(hasher):
    assert HashClient([], hasher=hasher, ignore_exc=True).get("key") is None


def random_text(generator, longest):
    letters = generator.choice(["abcxyz019._-{}'", "ab-éÿĀключ€键🙂"])
    return "".join(generator.choices(letters, k=generator.randint(1, longest)))


@pytest.mark.parametrize("seed, count", list(enumerate([1, 2, 5, 17, 40, 300])))
def test_rendezvous_gives_pymemcaches_servers_as_they_fail(seed, count):
    generator = random.Random(seed)
    forms = ["{0}.test", "{0}.test:{1}", "[2001:db8::{1:x}]:{1}", "unix:/run/{0}", "10.0.0.1:{1}"]
    servers = [generator.choice(forms).format(random_text(generator, 9), 1000 + number)
               for number in range(count)]
    theirs = HashClient(servers).hasher
    ours = HashClient(servers, hasher=hashring.PymemcacheHasher).hasher
    texts = [random_text(generator, 60) for _ in range(30 + 1000 // count)]
    keys = [*texts, *(text.encode() for text in texts), b"\xff\x80"]
    whole = ours.ring.copy()
    whole.save("ring.yaml")
    assert run("stats", "ring.yaml", "--keys", "-", stdin="k").stderr.count("pymemcache") == 0
    expected = [theirs.get_node(key) for key in keys]
    assert [ours.get_node(key) for key in keys] == expected
    assert primaries("ring.yaml", [str(key) for key in keys]) == expected

    down = generator.sample(list(whole), len(whole) // 2)
    for name in down:
        theirs.remove_node(name)
        ours.remove_node(name)
    expected = [theirs.get_node(key) for key in keys]
    assert [ours.get_node(key) for key in keys] == expected
    assert [next(name for name in whole.walk(str(key)) if name not in down)
            for key in keys] == expected
    found = run("lookup", "ring.yaml", *(f"--down={name}" for name in down),
                stdin="".join(f"{key}\n" for key in keys)).stdout
    assert [line.split("\t")[1] for line in found.splitlines()] == expected


def test_changing_to_the_pymemcache_hasher_loses_no_key(servers):
    addresses = [servers.memcached().address for _ in range(4)]
    values = {key: b"value" for key in [*KEYS, "clé", "ключ€🙂", b"bytes", b"it's", b"\xff"]}
    options = {"key_prefix": b"app:", "allow_unicode_keys": True}
    assert HashClient(addresses, **options).set_many(values, noreply=False) == []
    client = HashClient(addresses, hasher=hashring.PymemcacheHasher, **options)
    assert client.get_many(values) == values
    assert len(HashClient(addresses, hasher=Ring, **options).get_many(values)) < len(values) / 2
