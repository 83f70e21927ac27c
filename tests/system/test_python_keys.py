"""Integers and buffers as keys, and batches that give indexes."""
import array
import ctypes
import enum
import random

import numpy
import pytest
from pymemcache.client.rendezvous import RendezvousHash

from command import owners
from module import KEYS, Ring, hashring

NAMES = [f"node-{number}" for number in range(50)]
RING = Ring(NAMES, vnodes=20, copies=2)
EDGES = [sign * (edge + step) for sign in (1, -1) for step in (-1, 0, 1)
         for edge in [*(10**power for power in range(41)), *(2**power for power in range(130))]]


class Colour(enum.IntEnum):
    RED = 42


class Disguised(int):
    def __str__(self):
        return "other"
    __repr__ = __str__


FORMS = [(42, "42"), (-7, "-7"), (2**64 - 1, str(2**64 - 1)), (-2**100, str(-2**100)),
         (Colour.RED, "42"), (Disguised(42), "42"), (Disguised(2**63), str(2**63)),
         (Disguised(2**70), str(2**70)), (numpy.int8(-7), "-7"),
         (numpy.uint64(2**64 - 1), str(2**64 - 1)), (-10**5000, "-1" + "0" * 5000),
         (bytearray(b"\xffa\0"), b"\xffa\0"), (bytearray(), ""), (memoryview(b"abc"), "abc"),
         (memoryview(b"a-b-c")[::2], "abc"), (memoryview(b"abcd").cast("H"), "abcd")]


def pinned(key):
    ring = RING.copy()
    ring.pin(key, "node-7")
    pins = ring.pins
    ring.unpin(key)
    return pins, ring.pins


def split_by(key):
    ring = Ring(["a", "b"], scheme="range")
    ring.split_ranges([b"\0", key, b"\0\0", b"\xff\xff"])
    return ring.nodes


def names_at(ring, indexes):
    names = list(ring)
    return [None if index == hashring.NO_NODE else names[index] for index in indexes]


@pytest.mark.parametrize("key, text", FORMS, ids=range(len(FORMS)))
def test_every_call_takes_every_form_of_key(key, text):
    for call in [RING.get_node, RING.get_replicas, RING.get_position, RING.explain, pinned,
                 split_by, lambda key: list(RING.walk(key)),
                 lambda key: RING.get_nodes([*KEYS, key, "last"]),
                 lambda key: RING.get_node_indexes([*KEYS, key]),
                 lambda key: RING.get_live_replicas(key, ["node-1"]),
                 lambda key: RING.stats([key]), lambda key: RING.plan(Ring(["z"]), [key]),
                 lambda key: hashring.BoundedLoads(RING).acquire(key).node,
                 lambda key: Ring({"a": {"starts": ["", key] if text else [key]}},
                                  scheme="range").nodes]:
        assert call(key) == call(text)


def test_an_int_is_its_decimal_text():
    generator = random.Random(1)
    numbers = EDGES + [generator.getrandbits(bits) - generator.getrandbits(bits)
                       for bits in range(1, 70) for _ in range(300)]
    assert [RING.explain(number)["hashed"] for number in numbers] == list(map(str, numbers))
    RING.save("ring.yaml")
    assert [RING.get_replicas(number) for number in EDGES] == owners("ring.yaml", map(str, EDGES))
    assert RING.stats({1: 5, 2: 7}) == RING.stats({"1": 5, "2": 7})


@pytest.mark.parametrize("key", [True, 1.0, None, numpy.float64(1), (1,), array.array("B")])
def test_what_has_no_one_spelling_is_refused(key):
    for call in RING.get_node, lambda key: RING.get_nodes([1, key]), lambda key: RING.stats([key]):
        with pytest.raises(TypeError, match="a key must be"):
            call(key)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [sign + size for sign in "iu" for size in "1248"])
def test_numpy_arrays(order, kind):
    limits = numpy.iinfo(kind)
    generator = random.Random(kind)
    numbers = [number for number in EDGES if limits.min <= number <= limits.max]
    numbers += [generator.randint(limits.min, limits.max) for _ in range(5000)]
    ids = numpy.array(numbers, order + kind)
    records = numpy.zeros(len(ids), [("flag", "u1"), ("id", order + kind)])  # so, unaligned
    records["id"] = ids
    for view in (ids, ids[::3], ids[::-2], ids[:0], records["id"], numpy.broadcast_to(ids[9], 7),
                 numpy.stack([ids, ids + 1], axis=1)[:, 1]):
        texts = list(map(str, view.tolist()))
        expected = [RING.get_node(text) for text in texts]
        assert RING.get_nodes(view) == names_at(RING, RING.get_node_indexes(view)) == expected
    assert RING.stats(ids) == RING.stats(map(str, numbers))


@pytest.mark.parametrize("ids", [
    *(array.array(code, range(100)) for code in "bBhHiIlLqQ"),
    memoryview(array.array("B", range(100))),
    memoryview(bytes(array.array("q", range(100)))).cast("q"),
    (ctypes.c_int32.__ctype_be__ * 100)(*range(100)), range(100), list(numpy.arange(100)),
    numpy.arange(100).astype("U3"), numpy.arange(100).astype("S3"), numpy.arange(100).astype(object)
], ids=lambda ids: type(ids).__name__)
def test_other_batches(ids):
    assert RING.get_nodes(ids) == [RING.get_node(str(number)) for number in range(100)]


@pytest.mark.parametrize("keys, exception", [
    (bytearray(b"key"), TypeError), (memoryview(b"key"), TypeError), (numpy.ones(3), TypeError),
    (numpy.ones(3, "datetime64[s]"), TypeError), (numpy.ones((2, 2), int), ValueError),
    (numpy.array(5), ValueError), (numpy.int64(5), TypeError)])
def test_what_is_no_batch_is_refused(keys, exception):
    for call in RING.get_nodes, RING.get_node_indexes, RING.stats:
        with pytest.raises(exception):
            call(keys)


@pytest.mark.parametrize("scheme", ["ring", "balanced", "ketama", "jump", "maglev"])
def test_indexes_follow_the_list_of_members(scheme):
    ring = Ring(NAMES, scheme=scheme)
    if scheme != "jump":
        ring.remove_node("node-3")
        ring.remove_node("node-20")
    ring.add_node("late")
    assert names_at(ring, ring.get_node_indexes(KEYS)) == [ring.get_node(key) for key in KEYS]


@pytest.mark.parametrize("count", [1, 2, 3, 50, 300])
def test_replica_indexes_have_a_row_for_each_key(count):
    ring = RING.copy()
    ring.pin(5, "node-7")
    rows = numpy.asarray(ring.get_replica_indexes(numpy.arange(500), count)).reshape(-1, count)
    assert [names_at(ring, row) for row in rows] == [
        (ring.get_replicas(number, count) + [None] * count)[:count] for number in range(500)]


def test_numpy_shares_the_indexes_and_cannot_take_no_node_for_a_node():
    indexes = Ring().get_node_indexes(range(3))
    shared = numpy.asarray(indexes)
    assert shared.dtype == numpy.uint16 and shared.ctypes.data == indexes.buffer_info()[0]
    assert list(indexes) == [hashring.NO_NODE] * 3
    with pytest.raises(IndexError):
        numpy.array(NAMES)[shared]


def test_the_pymemcache_hasher_reads_keys_as_pymemcache_does():
    theirs, ours = RendezvousHash(NAMES), hashring.PymemcacheHasher()
    for name in NAMES:
        ours.add_node(name)
    for key in 42, -2**70, True, Colour.RED, Disguised(1), bytearray(b"abc"), memoryview(b"abc"):
        assert ours.get_node(key) == theirs.get_node(key)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_mask_is_not_taken_for_ids():
    mask = numpy.arange(3) > 0
    for look_up, keys in (RING.get_node, mask[0]), (RING.get_node_indexes, mask):
        with pytest.raises(TypeError):
            look_up(keys)
    assert RING.get_node(numpy.int8(1)) == RING.get_node("1")
