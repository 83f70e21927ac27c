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
