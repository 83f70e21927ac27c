"""The module's walks, arcs and abilities."""
import pytest

from command import json_of
from module import Ring, hashring

ZONED = {f"n{i}": {"zone": f"z{i % 3}"} for i in range(7)}


def test_a_walk_goes_on_past_the_replicas_of_the_ring_as_it_was():
    ring = Ring(ZONED, copies=2)
    position = ring.get_position("key")
    walks = [ring.walk("key"), ring.walk_by_position(position), ring.walk_by_hash(position)]
    order = ring.get_replicas("key", 7)
    ring.remove_node(order[1])
    assert [list(walk) for walk in walks] == [order] * 3
    assert list(walks[0]) == list(Ring().walk("key")) == []
    with pytest.raises(TypeError):
        ring.walk(None)


@pytest.mark.parametrize("scheme", ["ring", "balanced"])
def test_an_arc_is_one_of_the_list(scheme):
    ring = Ring(ZONED, scheme=scheme, copies=3)
    arcs = ring.arcs()
    assert sum(arc["share"] for arc in arcs) == pytest.approx(1)
    for arc in arcs[:50]:
        assert ring.get_arc(arc["end"]) == {**arc, "share": pytest.approx(arc["share"])}
        assert arc["holders"] == ring.get_replicas_by_position(arc["end"])
        assert ring.get_arc(arc["end"], count=1)["holders"] == arc["holders"][:1]
    assert ring.get_arc(2**64) is None


@pytest.mark.parametrize("scheme, bounds", [
    ("ring", {"start": 2**64 - 1, "end": 2**64 - 1}),
    ("balanced", {"start": 2**64 - 1, "end": 2**64 - 1}),
    ("ketama", {"start": 2**32 - 1, "end": 2**32 - 1}),
    ("modulo", {"start": 2, "end": 2, "first": 0, "last": 2}),
    ("redis-cluster", {"start": 16383, "end": 16383, "first": 0, "last": 16383})])
def test_a_lone_node_has_the_same_arc_from_every_position(scheme, bounds):
    ring = Ring(scheme=scheme)
    ring.add_node("a", 3)
    whole = {**bounds, "share": 1, "holders": ["a"]}
    assert [ring.get_arc(ring.get_position(key)) for key in "abcdef"] == [whole] * 6
    assert ring.arcs() == [whole]


def test_moves_are_the_commands_and_name_every_old_holder():
    old = Ring(ZONED, copies=3, vnodes=8)
    new = old.copy()
    new.remove_node("n0")
    old.save("old.yaml")
    new.save("new.yaml")
    moves = old.moves(new)
    assert moves and all(move["holders"] == old.get_replicas_by_position(move["end"])
                         and move["from"] == "n0" for move in moves)
    assert json_of("plan", "old.yaml", "new.yaml", "--ranges")["ranges"] == [
        {**move, "start": str(move["start"]), "end": str(move["end"])} for move in moves]


def test_abilities():
    schemes = hashring.schemes()
    assert "tokens" in schemes["cassandra"]["fields"] - schemes["ring"]["fields"]
    assert Ring(scheme="balanced").abilities == schemes["balanced"]["abilities"] == {
        "fractional_weights", "draining", "zones", "failover", "arcs", "rebalancing"}
    assert Ring(scheme="twemproxy").abilities == {"arcs", "failover"}
    assert Ring(scheme="twemproxy", options={"distribution": "modula"}).abilities == {"arcs"}


def test_jump_has_no_arcs_and_warns_of_a_removal_from_the_middle():
    ring = Ring(list("abcd"), scheme="jump")
    assert ring.get_arc(0) is None and ring.stats()["method"] == "sampled"
    with pytest.raises(ValueError, match="no arcs"):
        ring.arcs()
    with pytest.warns(UserWarning, match="at the end"):
        ring.remove_node("b")
