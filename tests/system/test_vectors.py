"""The test vectors that ports are checked against are the library's own answers."""
import json

import pytest

from command import ROOT, json_of
from module import Ring

CASES = json.loads((ROOT / "docs/test-vectors.json").read_text())
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


@each_case
def test_the_library_gives_these_answers(case):
    ring = Ring.loads(json.dumps(case["ring"]))
    assert ring.fingerprint == case["fingerprint"]
    for each in case["keys"]:
        key = each["key"].encode() if "key" in each else bytes.fromhex(each["key_hex"])
        assert str(ring.get_position(key)) == each["position"]
        assert ring.get_replicas(key) == each["preference_list"]
        assert list(ring.walk(key)) == each["walk"]
        for outage in each["live_lists"]:
            live = ring.get_live_replicas(key, outage["down"])
            assert [name for name, _ in live] == outage["live_list"]


@each_case
def test_the_ring_is_as_the_command_prints_it(case):
    assert json_of("set", "-", stdin=json.dumps(case["ring"])) == case["ring"]


@pytest.mark.parametrize("pinned", ["n0", "n39", "n41", "spare"])
def test_a_pinned_keys_walk_begins_with_even_a_long_preference_list(pinned):
    nodes = [{"name": f"n{i}", "zone": "abc"[i // 20], "partitions": {}} for i in range(42)]
    for rank in range(40):  # both partitions have many of one zone and then many of another
        nodes[rank]["partitions"][rank + 1] = "0"
        nodes[rank + 2]["partitions"][rank + 1] = "1"
    ring = Ring.loads(json.dumps({
        "scheme": "balanced", "replicas": 40, "options": {"partitions": 2}, "pins": {"k": pinned},
        "nodes": [*nodes, {"name": "spare", "zone": "a"}]}))
    walk = list(ring.walk("k"))
    assert walk[:40] == ring.get_replicas("k")
    assert sorted(walk) == sorted({pinned, *(node["name"] for node in nodes)})
