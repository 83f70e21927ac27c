"""Threads, code that runs in the middle of a call, and reference counts."""
import array
import contextlib
import gc
import os
import pickle
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from module import KEYS, PACKAGES, Ring, hashring
from test_python_errors import MISTAKES, SCOPE

NAMES = [f"node-{number}" for number in range(8)]
IDS = array.array("q", range(5000))
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def toggle(ring):
    if "extra" in ring:
        ring.remove_node("extra")
    else:
        ring.add_node("extra")


def readings(ring):
    """Functions whose answers depend on every member."""
    other = Ring(NAMES[:3], vnodes=20)
    return [lambda: ring.get_nodes(key for key in KEYS),
            lambda: ring.get_replicas("key", 100),
            lambda: ring.get_nodes([*KEYS, bytearray(b"key"), 2**64 - 1, 2**70]),
            lambda: ring.get_node_indexes(IDS),
            lambda: list(ring.walk(1)),
            lambda: list(ring),
            lambda: ring.nodes,
            lambda: ring.fingerprint,
            lambda: ring.plan(other),
            lambda: pickle.loads(pickle.dumps(ring)).dumps(),
            ring.stats, ring.dumps, ring.report]


def readings_with_both_answers(ring):
    without, with_extra = (readings(Ring(names, vnodes=20)) for names in (NAMES, [*NAMES, "extra"]))
    return [(read, (first(), second()))
            for read, first, second in zip(readings(ring), without, with_extra)]


@pytest.mark.usefixtures("eager_switching")
def test_readers_see_the_ring_before_or_after_each_change():
    ring = Ring(NAMES, vnodes=20)
    finished = threading.Event()

    def write():
        while not finished.is_set():
            toggle(ring)

    def wrong_answers(reading):
        read, answers = reading
        return sum(read() not in answers for _ in range(100))

    with ThreadPoolExecutor(4) as pool:
        writer = pool.submit(write)
        try:
            assert not any(pool.map(wrong_answers, readings_with_both_answers(ring)))
        finally:
            finished.set()
        writer.result()


@pytest.mark.usefixtures("eager_switching")
def test_writers_lose_no_change():
    ring = Ring(NAMES, vnodes=20)
    added = [f"added-{number}" for number in range(200)]

    def add(name):
        ring.add_node(name)
        ring.stats()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, added))
    assert ring.get_nodes(KEYS) == Ring(NAMES + added, vnodes=20).get_nodes(KEYS)


def in_threads(*functions, times):
    """Calls each function that many times, in a thread of its own."""
    barrier = threading.Barrier(len(functions))

    def repeat(function):
        barrier.wait()
        for _ in range(times):
            function()

    with ThreadPoolExecutor(len(functions)) as pool:
        list(pool.map(repeat, functions))


@pytest.mark.skipif(not IS_FREE_THREADED, reason="there is a GIL")
def test_importing_leaves_the_gil_off():
    script = "import sys, hashring._hashring, hashring._fleet; print(sys._is_gil_enabled())"
    assert subprocess.check_output([sys.executable, "-Bc", script], cwd=PACKAGES) == b"False\n"
    assert not sys._is_gil_enabled()


@pytest.mark.usefixtures("eager_switching")
def test_single_lookups_during_every_kind_of_change():
    ring = Ring(NAMES, vnodes=20)
    members = {*NAMES, "extra"}

    def look_up():
        for key in 1, "clé", bytearray(b"key"):
            assert {ring.get_node(key), ring.get_node_by_hash(ring.get_position(key)),
                    ring.get_node_by_position(1), *ring.get_replicas(key, 3),
                    *ring.explain(key)["nodes"]} <= members
        assert len(ring) in (8, 9) and "node-0" in ring and ring == ring
        assert sys.getsizeof(ring) > 1000 and "scheme ring" in repr(ring)

    def change():
        with contextlib.suppress(KeyError):
            toggle(ring)
            ring.pin(1, "node-1")
            ring.set_weight("node-2", 3)
            ring.copy().remove_node("node-3")
            ring.unpin(1)

    in_threads(look_up, look_up, change, change, lambda: ring.__init__(NAMES, vnodes=20),
               times=5000)


@pytest.mark.usefixtures("eager_switching")
def test_an_update_undoes_no_other_change():
    ring = Ring(NAMES, vnodes=2)

    def raise_field(field, text):
        values = iter(range(2, 10**6))

        def update():
            value = text(next(values))
            ring.apply(update={"node-0": {field: value}})
            assert ring.nodes["node-0"][field] == value
        return update

    in_threads(raise_field("address", str), raise_field("weight", lambda n: n % 5 + 1), times=1000)


@pytest.mark.usefixtures("eager_switching")
def test_another_thread_may_change_the_list_of_keys():
    ring, keys = Ring(["a"]), []

    def change():
        keys[:] = [f"new {number}" for number in range(500)] + [bytearray(b"key")]
        keys.clear()

    def look_up():
        assert set(ring.get_nodes(keys)) <= {"a"}

    in_threads(change, look_up, look_up, times=1000)


@pytest.mark.skipif(IS_FREE_THREADED and sys.version_info < (3, 14),
                    reason="a bytearray has no lock of its own before 3.14")
@pytest.mark.usefixtures("eager_switching")
def test_another_thread_may_resize_a_key():
    ring, key, text = Ring(NAMES), bytearray(), b"x" * 5000
    answers = set(ring.get_nodes([b"", text]))

    def change():
        key.extend(text)
        key.clear()

    def look_up():
        assert {*ring.get_nodes([key]), ring.get_node(key)} <= answers

    in_threads(change, look_up, look_up, times=20000)


def test_threads_that_share_a_walk_get_each_node_once():
    ring = Ring(map(str, range(8000)), vnodes=2)
    for key in range(20):
        walk, parts = ring.walk(key), []
        in_threads(*[lambda: parts.append(list(walk))] * 4, times=1)
        assert sorted(sum(parts, [])) == sorted(ring)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.usefixtures("eager_switching")
def test_a_forked_child_finds_the_ring_whole():
    ring = Ring(NAMES, vnodes=200)

    def fork():
        child = os.fork()
        if not child:
            os._exit(ring not in [Ring(names, vnodes=200) for names in (NAMES, [*NAMES, "extra"])])
        assert os.waitpid(child, 0)[1] == 0

    in_threads(fork, lambda: [toggle(ring) for _ in range(500)], times=10)


@contextlib.contextmanager
def at_every_collection(action):
    def callback(phase, _):
        if phase == "start":
            action()
        else:  # uses up the spare lists, whose reuse would not count towards a collection
            hoard.append([[] for _ in range(100)])

    hoard = []
    thresholds = gc.get_threshold()
    gc.callbacks.append(callback)
    gc.set_threshold(1, 10**9, 10**9)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(callback)


def test_the_collector_may_change_the_ring():
    ring = Ring(NAMES, vnodes=20)
    for read, answers in readings_with_both_answers(ring):
        with at_every_collection(lambda: toggle(ring)):
            seen = [read() for _ in range(10)]
        assert all(answer in answers for answer in seen)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="it no longer runs inside an allocation")
def test_the_collector_may_change_the_list_of_keys():
    ring = Ring(["a"])
    keys = KEYS[:]
    with at_every_collection(lambda: keys and keys.pop()):
        batches = [ring.get_nodes(keys) for _ in range(100)]
    assert len(batches[-1]) < len(batches[0])
    assert all(batch == ["a"] * len(batch) for batch in batches)


def test_an_argument_may_replace_the_ring():
    ring = Ring()

    class Meddler:
        def meddle(self, result):
            ring.__init__(["x", "y"])
            return result

        def __iter__(self):
            yield self.meddle("x")

        def __fspath__(self):
            return self.meddle("ring.yaml")

        def __index__(self):
            return self.meddle(2)

    def outcome(call):
        ring.__init__(NAMES)
        return call(Meddler())

    assert outcome(ring.get_nodes) == Ring(["x", "y"]).get_nodes(["x"])
    assert sorted(outcome(lambda count: ring.get_replicas("key", count))) == ["x", "y"]
    assert len(outcome(ring.stats)["nodes"]) == 2
    outcome(ring.save)
    assert list(Ring.load("ring.yaml")) == ["x", "y"]
    assert outcome(lambda key: ring.get_nodes(["x", key])) == Ring(["x", "y"]).get_nodes(["x", 2])
    assert outcome(ring.get_node) == Ring(["x", "y"]).get_node("2")
    outcome(lambda weight: ring.add_node("z", weight))
    assert list(ring) == ["x", "y", "z"]
    outcome(lambda names: ring.apply(remove=names))
    assert list(ring) == ["y"]


@pytest.mark.parametrize("scheme", ["ring", "balanced"])
@pytest.mark.parametrize("leave", [lambda ring: ring.remove_node("first"),
                                   lambda ring: ring.apply(remove=["first"]),
                                   Ring.__init__])
def test_a_name_is_one_object_held_while_it_is_a_member(scheme, leave):
    ring = Ring(["first"], scheme=scheme)
    name = ring.get_node("key")
    held = sys.getrefcount(name)
    copy = ring.copy()
    ring.add_node("second", 0)
    ring.set_weight("first", 2)
    assert ring.get_node("other") is ring.get_nodes(["other"])[0] is name
    del copy
    assert sys.getrefcount(name) == held
    leave(ring)
    assert sys.getrefcount(name) == held - 1


def use_everything(mistakes):
    ring = Ring({"aa": {"zone": "z1"}, "bb": {"zone": "z2"}}, vnodes=4, copies=2)
    ring.pin(b"\xff", "aa")
    new = pickle.loads(pickle.dumps(ring)).copy()
    new.apply(add=[{"name": "cc", "zone": "z3"}])
    new.pin(b"\xff", "cc")
    new.add_node("dd", zone="z3")
    new.remove_node("dd")
    for read in readings(new):
        read()
    ring.plan(new, {"key": 300.5})
    Ring.loads(ring.dumps()).save("/dev/null")
    Ring({"aa": {"tokens": [1 << 40], "datacenter": "dc"}}, scheme="cassandra",
         copies={"dc": 1}).__reduce__()[1][0].__reduce__()
    Ring().get_nodes(KEYS)
    new.apply(update={"aa": {"address": "host:1"}}, settings={"vnodes": 5})
    assert new != ring and Ring() == Ring()
    loads = hashring.BoundedLoads(new)
    for key in 2**63, 2**70, bytearray(b"key"):
        with loads.acquire(key, ["aa"]):
            new.explain(key), new.get_live_replicas(key, []), new.get_node(key), new.stats([key])
    ring = Ring(["a", "b"], vnodes=100)
    ring.pin("pinned", "a")
    for code in mistakes:
        with contextlib.suppress(Exception):
            eval(code, {**SCOPE, "ring": ring})


@pytest.mark.filterwarnings("ignore:sys._clear_type_cache")
def test_nothing_leaks():
    mistakes = [compile(row[0], "", "eval") for row in MISTAKES if "65536" not in row[0]]
    rounds = 100

    def counts_after_use():
        for _ in range(rounds):
            use_everything(mistakes)
        sys._clear_type_cache()
        gc.collect()
        shared = [None, True, False, ..., Ring, KEYS[0]]
        return [sys.getallocatedblocks(), *map(sys.getrefcount, shared)]

    blocks, *references = (after - before
                           for before, after in zip(counts_after_use(), counts_after_use()))
    # Without a GIL, what the threads of earlier tests left may be freed only now.
    assert blocks < rounds / 2 and max(map(abs, references)) < rounds / 2
