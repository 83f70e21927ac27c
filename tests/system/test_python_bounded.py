"""Bounded loads from Python."""
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from module import KEYS, Ring, hashring

RING = Ring(list("abcde"), vnodes=20)
ORDER = list(RING.walk("hot"))


@pytest.mark.parametrize("factor", [1, 1.25, 3])
def test_a_key_goes_to_the_first_node_with_room(factor):
    loads = hashring.BoundedLoads(RING, factor)
    counts, leases = dict.fromkeys(RING, 0), []
    for total, key in enumerate(["hot", "hot", *KEYS[:2]] * 50, 1):
        leases.append(loads.acquire(key))
        bound = math.ceil(factor * total / len(RING))
        assert leases[-1].node == next(name for name in RING.walk(key) if counts[name] < bound)
        counts[leases[-1].node] += 1
    assert {name: loads.load(name) for name in RING} == counts and loads.load() == 200


def test_a_lease_ends_once():
    loads = hashring.BoundedLoads(RING)
    other = loads.acquire("hot")
    with pytest.raises(ZeroDivisionError), loads.acquire("hot") as lease:
        assert loads.load() == 2
        raise ZeroDivisionError
    lease.release()
    assert (loads.load(), repr(lease)) == (1, f"<Lease: '{ORDER[1]}', released>")
    with pytest.raises(ValueError, match="released"), lease:
        pass
    del other
    assert loads.load() == 0


def test_nodes_that_are_down_or_tried_are_passed_over():
    loads = hashring.BoundedLoads(RING)
    loads.set_down(ORDER[0])
    assert loads.acquire("hot").node == ORDER[1]
    assert loads.acquire("hot", tried={ORDER[1], "gone"}).node == ORDER[2]
    with pytest.raises(LookupError, match="up and untried"):
        loads.acquire("hot", ORDER[1:])
    loads.set_down(ORDER[0], False)
    assert loads.acquire("hot").node == ORDER[0]


def test_a_lease_outlasts_its_node_and_its_issuer():
    ring = RING.copy()
    loads = hashring.BoundedLoads(ring)
    ring.remove_node(ORDER[0])
    lease = loads.acquire("hot")
    loads.set_ring(ring)
    assert (lease.node, loads.load(ORDER[0]), loads.acquire("hot").node) == (ORDER[0], 1, ORDER[1])
    del loads, ring
    lease.release()
    assert lease.node == ORDER[0]


def test_threads_share_leases_while_the_ring_changes():
    loads = hashring.BoundedLoads(RING)
    shared = [loads.acquire(key) for key in KEYS]

    def serve(thread):
        for key, lease in zip(KEYS, shared):
            lease.release()
            with loads.acquire(key) as own:
                loads.set_ring(Ring(ORDER[thread:], vnodes=2))
                assert loads.load(own.node) >= 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(4)))
    assert [loads.load(name) for name in [None, *RING]] == [0] * 6
