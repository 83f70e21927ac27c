"""The Python module's rings: building, changing, looking up, copying and measuring."""
import collections
import copy
import pickle
import sys
import types
from pathlib import Path

import pytest

from command import ROOT, json_of, owners, run, write
from module import KEYS, Ring, hashring


def assert_alike(ring, other):
    assert ring.get_nodes(KEYS) == other.get_nodes(KEYS)
    assert list(ring) == list(other) and ring == other and not ring != other
    for part in "nodes", "settings", "pins", "fingerprint":
        assert getattr(ring, part) == getattr(other, part)


def test_an_empty_ring_owns_nothing():
    ring = Ring()
    assert ring.get_node("key") is None
    assert ring.get_nodes(["a", b"b"]) == [None, None]
    assert ring.get_replicas("key") == ring.get_replicas("key", 100) == []
    assert (len(ring), list(ring)) == (0, [])
    assert ring.settings == {"scheme": "ring", "vnodes": 1024, "copies": 1}


def test_the_version_is_the_commands():
    assert hashring.__version__ in run("--version").stdout.split()


def test_placement_is_the_commands():
    ring = Ring(vnodes=50, copies=2)
    for number in range(6):
        ring.add_node(f"nœud-{number}", 1 + number / 2, f"zone-{number % 3}")
    ring.remove_node("nœud-2")
    ring.save("ring.yaml")
    keys = [*KEYS, "", "clé", "a\0b", b"\xff\xfe", "x" * 5000]
    expected = owners("ring.yaml", keys)
    assert [ring.get_replicas(key) for key in keys] == expected
    assert [ring.get_node(key) for key in keys] == [nodes[0] for nodes in expected]
    assert ring.get_nodes(keys) == [nodes[0] for nodes in expected]


def test_subclasses_of_str_and_bytes_are_keys():
    ring = Ring(list("abcdef"))
    text, data = type("Text", (str,), {}), type("Data", (bytes,), {})
    assert ring.get_nodes(map(text, KEYS)) == ring.get_nodes(KEYS)
    assert ring.get_nodes(data(key.encode()) for key in KEYS) == ring.get_nodes(KEYS)


@pytest.mark.parametrize("kind", [list, tuple, iter, dict.fromkeys, collections.deque])
@pytest.mark.parametrize("count", [0, 1, 191, 192, 193, 1000])
def test_a_batch_is_any_iterable(kind, count):
    ring = Ring(list("abc"))
    assert ring.get_nodes(kind(KEYS[:count])) == [ring.get_node(key) for key in KEYS[:count]]


def test_a_longer_list_of_replicas_extends_a_shorter():
    ring = Ring([f"n{number}" for number in range(50)], vnodes=10, copies=3)
    everyone = ring.get_replicas("key", 10**30)
    assert sorted(everyone) == sorted(ring)
    for count in 0, 1, 32, 33, 50, 51:
        assert ring.get_replicas("key", count=count) == everyone[:count]
    assert ring.get_replicas("key") == ring.get_replicas("key", None) == everyone[:3]


@pytest.mark.parametrize("nodes", [
    {"a": 1, "b": 2.5},
    types.MappingProxyType({"a": {}, "b": {"weight": 2.5}}),
    ["a", {"name": "b", "weight": 2.5}],
])
def test_forms_of_nodes(nodes):
    one_by_one = Ring()
    one_by_one.add_node("a")
    one_by_one.add_node(name="b", weight=2.5)
    assert_alike(Ring(nodes), one_by_one)


def test_membership():
    ring = Ring(["b", "a"])
    assert (len(ring), list(ring)) == (2, ["b", "a"])
    assert repr(ring) == "<ConsistentHashRing: scheme ring, 2 nodes>"
    assert "a" in ring
    assert not any(other in ring for other in ["c", "", "a\0", "\ud800", b"a", 1, None])
    for name in ring:
        ring.remove_node(name)
    assert len(ring) == 0


def test_adding_the_same_node_again_does_nothing():
    ring = Ring({"a": {"weight": 1 / 3, "zone": "z"}})
    ring.add_node("a", 1 / 3, "z")
    assert ring.nodes == {"a": {"weight": 0.333333, "zone": "z"}}


def test_weight_zero_drains():
    ring = Ring({"a": 1, "b": 0})
    ring.add_node("c", weight=0)
    assert (len(ring), set(ring.get_nodes(KEYS))) == (3, {"a"})
    ring.set_weight("a", 0)
    assert ring.get_node("key") is None
    ring.set_weight("b", 2)
    assert ring.get_node("key") == "b"


def test_apply_makes_all_changes_or_none():
    ring = Ring(["a", "b"], scheme="ketama")
    with pytest.raises(KeyError, match="nobody"):
        ring.apply(add=["c"], remove=["a", "nobody"])
    assert list(ring) == ["a", "b"]
    ring.apply(add={"c": 2, "a": 3}, remove=["a"])
    assert_alike(ring, Ring({"b": 1, "c": 2, "a": 3}, scheme="ketama"))


def test_pins():
    ring = Ring(["a", "b"], copies=2)
    usual, other = ring.get_replicas("clé")
    ring.pin("clé", other)
    ring.pin(b"\xff", name="a")
    assert ring.pins == {"clé": other, b"\xff": "a"}
    assert ring.get_replicas("clé") == [other, usual]
    assert ring.get_nodes(["clé", b"\xff"]) == [other, "a"]
    ring.unpin("clé".encode())
    assert ring.get_node("clé") == usual


def test_ranges_from_a_sample():
    ring = Ring({"a": 1, "b": 3}, scheme="range")
    ring.split_ranges(iter(KEYS))
    assert collections.Counter(ring.get_nodes(KEYS)) == {"a": 250, "b": 750}


def test_rebalancing_in_steps():
    ring = Ring({"a": {"partitions": [(0, 16383)]}, "b": {}}, scheme="redis-cluster")
    before = ring.copy()
    ring.rebalance(max_move=0.125)
    assert before.plan(ring)["moved"] == 0.125
    ring.rebalance()
    assert before.plan(ring)["moved"] == 0.5


def test_importing_a_cluster_with_earlier_weights():
    earlier = Ring({"a:1": {"partitions": [(0, 16383)], "weight": 3}}, scheme="redis-cluster")
    listing = f"{'a' * 40} a:1@2 myself,master - 0 0 1 connected 0-16383\n"
    assert hashring.loads(listing, "redis-cluster", weights_from=earlier).nodes == earlier.nodes
    with pytest.raises(TypeError):
        hashring.loads(listing, "redis-cluster", weights_from="earlier.yaml")


def with_history(scheme):
    ring = Ring({f"n{number}": {"zone": f"z{number % 3}", "address": f"host{number}:1"}
                 for number in range(7)}, scheme=scheme, copies=2, hash_tag="{}")
    ring.remove_node("n1")
    ring.add_node("late", 2.5, "z0")
    ring.set_weight("n2", 0)
    ring.pin(KEYS[0], "n3")
    ring.pin(b"\xff\0", "n4")
    return ring


def drained(scheme):
    ring = Ring(["a", "b"], scheme=scheme)
    ring.set_weight("a", 0)
    ring.set_weight("b", 0)
    return ring


RINGS = {
    "empty": lambda: Ring(vnodes=7),
    "ring": lambda: with_history("ring"),
    "balanced": lambda: with_history("balanced"),
    "range": lambda: Ring({"a": {"starts": ["", b"\xff"]}, "b": {"starts": ["user:5"]}},
                          scheme="range"),
    "unsplit range": lambda: Ring(["a"], scheme="range"),
    **{f"empty {scheme}": lambda scheme=scheme: Ring(scheme=scheme)
       for scheme in "balanced modulo range twemproxy libmemcached spymemcached ketama nginx "
                     "cassandra redis-cluster riak envoy".split()},
    **{f"drained {scheme}": lambda scheme=scheme: drained(scheme)
       for scheme in ["ring", "balanced", "modulo", "redis-cluster"]},
}


@pytest.mark.parametrize("name", RINGS)
def test_pickling(name):
    ring = RINGS[name]()
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert_alike(pickle.loads(pickle.dumps(ring, protocol)), ring)


@pytest.mark.parametrize("duplicate", [Ring.copy, copy.copy, copy.deepcopy])
def test_copies_are_independent(duplicate):
    ring = with_history("balanced")
    first, second = duplicate(ring), duplicate(ring)
    first.remove_node("late")
    ring.unpin(KEYS[0])
    assert_alike(second, with_history("balanced"))
    assert "late" in ring and KEYS[0] in first.pins


class Named(Ring):
    def __init__(self, title="untitled"):
        super().__init__(["a"], vnodes=3)
        self.titles = [title]


def test_a_subclass_keeps_its_class_and_attributes():
    ring = Named("mine")
    for other in ring.copy(), copy.deepcopy(ring), pickle.loads(pickle.dumps(ring)):
        assert (type(other), other.titles) == (Named, ["mine"])
        assert_alike(other, ring)
    assert copy.deepcopy(ring).titles is not ring.titles
    loaded = Named.loads("nodes: [x, y]")
    assert (loaded.titles, list(loaded)) == (["untitled"], ["x", "y"])


@pytest.mark.parametrize("path", ["ring.yaml", b"\xff.yaml", Path("ring.yaml")])
def test_saving_and_loading(path):
    ring = with_history("balanced")
    ring.save(path)
    with open(path) as file:
        assert file.read() == ring.dumps()
    for loaded in hashring.load(path), Ring.load(path), hashring.loads(ring.dumps().encode()):
        assert_alike(loaded, ring)


def test_a_balanced_file_without_an_assignment_loads_on_request():
    ring = hashring.loads("{scheme: balanced, nodes: [a, b]}", rebalance=True)
    assert ring.stats()["peak_to_mean"] == 1


@pytest.mark.parametrize("scheme", ["ring", "balanced"])
def test_stats_plan_and_report_are_the_commands(scheme):
    old = with_history(scheme)
    new = Ring({**old.nodes, "n0": {**old.nodes["n0"], "address": "moved:1"}}, **old.settings)
    new.apply(add={"new": {"zone": "z1"}}, remove=["n5"])
    new.set_weight("n6", 2)
    new.pin(KEYS[0], "new")
    new.pin(b"\xff\0", "new")
    old.save("old.yaml")
    new.save("new.yaml")
    old, new = Ring.load("old.yaml"), Ring.load("new.yaml")  # so that sums add up in one order
    assert old.stats() == json_of("stats", "old.yaml")
    assert old.plan(new) == json_of("plan", "old.yaml", "new.yaml")
    page = run("report", "old.yaml", "new.yaml", "-o", "-").stdout
    assert old.report(new, name="old.yaml", new_name="new.yaml") == page != old.report(new)

    sizes = {key: len(key) ** 3 for key in KEYS}
    write("keys", "".join(f"{key}\n" for key in KEYS))
    write("sizes", "".join(f"{key}\t{size}\n" for key, size in sizes.items()))
    assert old.stats(iter(KEYS)) == json_of("stats", "old.yaml", "--keys", "keys")
    assert old.stats(sizes) == json_of("stats", "old.yaml", "--keys", "sizes")
    plan = old.plan(new, keys=KEYS)
    printed = json_of("plan", "old.yaml", "new.yaml", "--keys", "keys")
    assert plan == {key: printed[key] for key in plan}


def test_packed_keys_keep_their_zero_bytes():
    ring = Ring(["a", "b", "c"])
    ids = [n.to_bytes(8, "little") for n in range(1000)]
    assert ring.get_nodes_packed(bytearray(b"".join(ids)), 8) == ring.get_nodes(ids)
    for width in 0, 7:
        with pytest.raises(ValueError):
            ring.get_nodes_packed(b"".join(ids), width=width)


def test_an_importer_can_be_told_what_to_ignore():
    text = "upstream u { hash $a consistent; server 192.0.2.1; novelty; }"
    with pytest.raises(ValueError, match="novelty"):
        hashring.loads(text, "nginx")
    ring = hashring.loads(text, "nginx", ignore=["novelty"])
    assert ring.settings["source"] == {"key": "$a"}


@pytest.mark.parametrize("case", ["cassandra-simple", "cassandra-random", "custom-uhashring",
                                  "ketama-weighted", "twemproxy-modula", "riak-64"])
def test_positions(case):
    ring = hashring.load(ROOT / "tests/conformance" / case / "ring.yaml")
    for key in (f"bucket/{n}" for n in range(200)):
        position = ring.get_position(key)
        assert ring.get_node_by_position(position) == ring.get_node(key)
        assert ring.get_replicas_by_position(position, count=2) == ring.get_replicas(key, 2)


def test_hashes():
    ring = Ring(["a", "b", "c"], copies=2)
    for key in map(str, range(200)):
        assert ring.get_node_by_hash(ring.get_position(key)) == ring.get_node(key)
        assert ring.get_replicas_by_hash(ring.get_position(key)) == ring.get_replicas(key)
    assert ring.get_node_by_hash(2**64 - 1) and ring.get_node_by_position(2**64) is None
    for wrong, error in (-1, OverflowError), (2**64, OverflowError), ("1", TypeError):
        with pytest.raises(error):
            ring.get_node_by_hash(wrong)


def test_rings_are_equal_when_their_files_are():
    def changed(change):
        ring = Ring(["a", "b"])
        change(ring)
        return ring

    rings = [Ring(["a", "b"]), Ring(["b", "a"]), Ring({"a": 1, "b": 1 + 1e-9}), Ring(["a"]),
             Ring(["a", "b"], vnodes=1024), Ring(["a", "b"], vnodes=5), Ring({"a": 1, "b": 2}),
             Ring({"a": {"address": "x:1"}, "b": 1}), Ring(["a", "b"], scheme="balanced"),
             Named.loads("nodes: [a, b]"), changed(lambda ring: ring.pin(1, "a")),
             changed(lambda ring: (ring.add_node("c"), ring.remove_node("c")))]
    for left in rings:
        for right in rings:
            assert (left == right) is (left.dumps() == right.dumps()) is not (left != right)
    assert rings[0] != rings[0].dumps() and rings.count(rings[0]) == 5


def test_rings_that_have_no_file_are_compared_too():
    makers = [*RINGS.values(), lambda: Ring({"a": 0, "b": 0}, vnodes=3), lambda: Ring(vnodes=8),
              lambda: Ring({"b": 0, "a": 0}, vnodes=3)]
    rings = [make() for make in makers]
    assert [rings.index(make()) for make in makers] == list(range(len(rings)))


@pytest.mark.parametrize("scheme", ["ring", "balanced"])
def test_an_update_keeps_the_fields_that_it_does_not_name(scheme):
    ring, before = with_history(scheme), with_history(scheme)
    ring.apply(update={"late": {"address": "moved:1"}, "n2": {"address": None}})
    assert ring.nodes["late"] == {**before.nodes["late"], "address": "moved:1"}
    assert ring.nodes["n2"]["weight"] == 0 and "address" not in ring.nodes["n2"]
    assert list(ring) == list(before) and ring.get_nodes(KEYS) == before.get_nodes(KEYS)
    ring.apply(settings={"copies": 3}, update={"n2": {"weight": 1}}, remove=["n0"])
    assert ring.settings == {**before.settings, "copies": 3} and ring.pins == before.pins
    assert len(ring.get_replicas("key")) == 3 and "n2" in ring.get_nodes(KEYS) and "n0" not in ring


@pytest.mark.parametrize("name", ["ring", "balanced", "range"])
def test_explanations_are_the_commands(name):
    ring = RINGS[name]()
    ring.save("ring.yaml")
    for key in KEYS[0], "a{tag}b":
        printed = json_of("lookup", "ring.yaml", key, "--explain")
        assert {"key": key, **ring.explain(key)} == {
            field: int(value) if field in ("position", "token") else value
            for field, value in printed.items()}


def test_the_size_includes_the_table():
    assert sys.getsizeof(Ring(["a"], vnodes=100_000)) > 800_000 > sys.getsizeof(Ring(["a"]))
