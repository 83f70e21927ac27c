"""Ring.get_live_replicas."""
import pytest

from module import KEYS, Ring


def zoned_ring(without=()):
    return Ring({f"n{i}": {"zone": f"z{i % 3}"} for i in range(9) if f"n{i}" not in without},
                copies=3)


def test_the_list_is_that_of_the_ring_without_the_dead():
    down = {"n0", "n3", "n6", "n1"}
    ring, removed = zoned_ring(), zoned_ring(down)
    for key in KEYS[:200]:
        live = ring.get_live_replicas(key, down)
        assert [name for name, _ in live] == removed.get_replicas(key)
        assert {absent or name for name, absent in live} == set(ring.get_replicas(key))
        assert {absent for _, absent in live} <= down | {None}


def test_arguments():
    ring = zoned_ring()
    first, second = ring.get_replicas("k", 2)
    assert ring.get_live_replicas("k", ["gone"], 2) == [(first, None), (second, None)]
    assert ring.get_live_replicas(b"k", down=iter([first]), count=1)[0][1] == first
    assert len(ring.get_live_replicas("k", [first], 10**9)) == 8
    assert ring.get_live_replicas("k", [], 0) == Ring().get_live_replicas("k", []) == []
    for down in first, [1], None:
        with pytest.raises(TypeError, match="must be"):
            ring.get_live_replicas("k", down)
    with pytest.raises(ValueError, match="0 or more"):
        ring.get_live_replicas("k", [], -1)
