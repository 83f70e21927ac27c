"""The port of docs/specification.md gives the test vectors' answers, and places keys as we do."""
import json
from random import Random

import pytest

import oracle
from command import ROOT, json_of, run
from module import Ring
from standard_hashes import HASHES

VECTORS = json.loads((ROOT / "docs/test-vectors.json").read_bytes())

NAMES = [
    "a", "a1", "a11", "1a", "1",  # Under some labels, these have points with the same text.
    "plumless", "buckeroo",  # These have the same CRC-32.
    "z", "é", "e\u0301", "\uff5e", "\U0001f600",  # Signed bytes and UTF-16 sort these wrongly.
    "A", "a#1", "{i}", "{node}", 'q"\\', "10.0.0.1:6379", "long" * 40]
LABELS = ["{node}{i}", "{i}{node}", "{node}#{i}", "{{node}}é{x}{i}{i}{node}", "{node}", "{node}{I}"]
# The second row lands on half a point, or just beside it, for some of the numbers of vnodes.
WEIGHTS = [0, 0, 1, 1, 1, 2, 3, 0.000001, 0.01,
           0.5, 1.5, 2.5, 0.499999, 1.499999, 1.500001, 0.145, 0.285, 0.575, 1.005, 0.25, 0.35]
KEY_PIECES = [b"{", b"}", b"{}", b"|", b"a", b"b", b"\0", b"\xff", b"\xc3", b"\xa9", b"user:0000"]


def random_key(random):
    if random.random() < 0.3:
        return random.randbytes(random.choice([0, 1, 3, 8, 16, 17, 33, 65, 129, 241, 1100]))
    return b"".join(random.choices(KEY_PIECES, k=random.randrange(8)))


def random_nodes(random, scheme):
    names = random.sample(NAMES, random.randint(1, 12))
    if random.random() < 0.05:
        names += [f"node-{number}" for number in range(random.choice([60, 270]))]
    weights = [0, 1, 1, 2, 7] if scheme == "modulo" else WEIGHTS
    nodes = [{"name": name, "weight": random.choice(weights)} for name in names]
    if not any(node["weight"] for node in nodes):
        nodes[0]["weight"] = 1
    zones = random.choice([[], ["x"], ["x", "y"], ["x", "x", "x", "y", "é"], names])
    for node in nodes if zones else []:
        node["zone"] = random.choice(zones)
    return nodes


def deal_partitions(random, ring, copies):
    """At random, so that lists break the zone rule and name drained nodes."""
    holders = random.sample(ring["nodes"], random.randint(copies, len(ring["nodes"])))
    for partition in range(ring["options"]["partitions"]):
        for rank, node in enumerate(random.sample(holders, copies), 1):
            held = node.setdefault("partitions", {})
            held[rank] = f"{held.get(rank, '')} {partition}".strip()


def random_ring(random, scheme):
    """A ring file's fields, and keys that lie on its edges."""
    nodes = random_nodes(random, scheme)
    active = [node for node in nodes if node["weight"]]
    ring, edges = {"scheme": scheme, "nodes": nodes}, []
    if scheme != "range" and random.random() < 0.5:
        ring["hash_tag"] = random.choice(["{}", "{}", "}{", "||", "é"])
    if scheme in ("ring", "custom", "balanced"):
        ring["replicas"] = random.choice([1, 2, 2, 3, 3, 4, 7, 16])
    if scheme in ("ring", "custom"):
        label = random.choice(LABELS) if scheme == "custom" else "{node}#{i}"
        vnodes = [1, 2, 3, 10, 30, 100] if len(nodes) < 8 else [1, 2, 10]
        ring["vnodes"] = random.choice(vnodes) if "{i}" in label else 1
        edges = [label.replace("{i}", "0").replace("{node}", node["name"]).encode()
                 for node in nodes[:4]]
    if scheme == "custom":
        ring.update(hash=random.choice(["crc32", "crc32", *HASHES]), label=label,
                    tie=random.choice(["at", "after"]),
                    options={"collision": random.choice(["name", "first", "last"])})
    if scheme == "balanced":
        ring["options"] = {"partitions": random.choice([1, 2, 8, 64])}
        deal_partitions(random, ring, min(ring["replicas"], len(active)))
    if scheme == "range":
        for start in sorted({b"", *(random_key(random) for _ in range(random.randrange(20)))}):
            random.choice(active).setdefault("starts", []).append({"key_hex": start.hex()})
            edges += [start, start[:-1], start + b"\0"]
    pinned = sorted({random_key(random) for _ in range(random.choice([0, 1, 6]))})
    if pinned:
        ring["pins"] = [{"key_hex": key.hex(), "node": random.choice(active)["name"]}
                        for key in pinned]
    return ring, edges + pinned


def compare(random, fields, keys):
    """The library reads the file as it was written, and the port as the command prints it."""
    text = json.dumps(fields, ensure_ascii=False)
    names = [node["name"] for node in fields["nodes"]]
    printed = run("set", "-", "--json", stdin=text).stdout
    ours, port = Ring.loads(text), oracle.Ring(printed)
    assert port.fingerprint() == ours.fingerprint, printed
    for key in keys:
        where = f"the key {key} in {printed}"
        own = port.preference_list(key)
        assert port.position(key) == ours.get_position(key), where
        assert own[0] == ours.get_node(key), where
        assert own == ours.get_replicas(key), where
        assert port.walk(key) == list(ours.walk(key)), where
        for down in [], own[:1], own, random.sample(names, random.randint(1, len(names))):
            live = [name for name, _ in ours.get_live_replicas(key, down)]
            assert port.live_list(key, set(down)) == live, f"{down} down for {where}"


@pytest.mark.parametrize("case", VECTORS, ids=lambda case: case["name"])
def test_vectors(case):
    port = oracle.Ring(json.dumps(case["ring"]))
    assert port.fingerprint() == case["fingerprint"]
    for expected in case["keys"]:
        key = oracle.key_of(expected)
        assert str(port.position(key)) == expected["position"]
        assert port.preference_list(key) == expected["preference_list"]
        assert port.walk(key) == expected["walk"]
        for outage in expected["live_lists"]:
            assert port.live_list(key, outage["down"]) == outage["live_list"]


@pytest.mark.parametrize("scheme, rings", [
    ("ring", 100), ("custom", 150), ("balanced", 150), ("modulo", 30), ("range", 30)])
def test_random_rings(scheme, rings):
    for seed in range(rings):
        random = Random(f"{scheme} {seed}")
        fields, edges = random_ring(random, scheme)
        compare(random, fields, edges + [random_key(random) for _ in range(10)])


@pytest.mark.parametrize("scheme", ["ring", "balanced"])
def test_rings_of_the_default_size(scheme):
    nodes = [f"node-{number},zone={number % 4 % 3}" for number in range(7)]
    fields = json_of("new", "--scheme", scheme, "--replicas", 3, *nodes)
    compare(Random(0), fields, [b"user:%d" % number for number in range(20)])
