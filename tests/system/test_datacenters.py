"""Shares for each datacenter, and the bytes that a change to a Cassandra ring streams."""
import pytest
from pytest import approx

from command import error_of, json_of, run, write
from importing import imported

GIB = 2**30
EIGHTH = 2**61
# With one copy in east, a holds three quarters of the keys and b the rest.
LISTING = f"""Datacenter: east
==========
Address Rack Status State Load Owns Token
a r1 Up Normal 300 GiB ? 0
b r1 Up Normal 200 GiB ? {2 * EIGHTH}

Datacenter: west
==========
Address Rack Status State Load Owns Token
c r1 Up Normal 1 TiB ? 1
d r2 Down Normal ? ? 2
"""


@pytest.fixture(autouse=True)
def old_ring(in_scratch_folder):
    run("import", "cassandra", write("ring.txt", LISTING), "--replicas", "east=1,west=2", "-o",
        "old.yaml")


def by_name(items, field):
    return {item["name"]: item[field] for item in items}


@pytest.mark.parametrize("load, size", [
    ("512 bytes", 512), ("1.5 KB", 1536), ("1,5 KiB", 1536), ("2 MB", 2 << 20), ("2 MiB", 2 << 20),
    ("0.25 GB", GIB // 4), ("1023.75 GiB", 1023.75 * GIB), ("3 TB", 3 << 40), ("3 TiB", 3 << 40),
    ("?", None), ("0 bytes", None)])
def test_the_load_column_is_kept(load, size):
    ring = imported("cassandra", f"Datacenter: d\na r Up Normal {load} ? 1\n", "--replicas", 1)
    assert ring["nodes"][0].get("bytes") == size and not ring["stderr"]


@pytest.mark.parametrize("load", ["5 parsecs", "-1 KiB", "1e30 TiB", "lots"])
def test_a_load_that_is_no_size_draws_a_warning(load):
    ring = imported("cassandra", f"Datacenter: d\na r Up Normal {load} ? 1\n", "--replicas", 1)
    assert "bytes" not in ring["nodes"][0] and "line 2: the Load of node a" in ring["stderr"]


def test_bytes_affect_neither_placement_nor_the_fingerprint():
    run("import", "cassandra", "-", "--replicas", "east=1,west=2", "-o", "later.yaml",
        stdin=LISTING.replace("300 GiB", "?").replace("200", "900"))
    assert json_of("stats", "old.yaml") == json_of("stats", "later.yaml")
    assert {node["change"] for node in json_of("plan", "old.yaml", "later.yaml")["nodes"]} == {None}


def test_bytes_survive_edits_but_not_another_scheme():
    assert f"bytes: {300 * GIB}" in run("remove", "old.yaml", "b").stdout
    assert "bytes" not in run("set", "old.yaml", "--scheme", "ring", "--replicas", 1).stdout
    assert "does not apply" in error_of("stats", "-", stdin="nodes: [{name: a, bytes: 5}]")
    assert "line 1: `bytes` must" in error_of("stats", "-", stdin="nodes: [{name: a, bytes: 5 GB}]")


def test_stats_have_each_datacenter_alone():
    stats = json_of("stats", "old.yaml")
    east, west = stats["datacenters"]
    assert (east["name"], east["copies"], west["copies"]) == ("east", 1, 2)
    assert (east["share"], east["peak_to_mean"], east["low_to_mean"]) == approx((1 / 3, 1.5, .5))
    assert by_name(east["nodes"], "share") == approx({"a": .75, "b": .25})
    assert by_name(west["zones"], "share") == approx({"r1": .5, "r2": .5})
    assert west["peak_to_mean"] == approx(1) and stats["nodes"][0]["share"] == approx(.25)
    text = run("stats", "old.yaml").stdout
    assert "Datacenter east: 2 nodes, 1 copy of each key; peak-to-mean 1.500" in text
    assert "75.0%  50.0%  1.500" in text


def test_a_plan_has_each_datacenter_alone_and_what_is_streamed():
    run("add", "old.yaml", f"e,datacenter=east,zone=r1,tokens={EIGHTH},{-2 * EIGHTH}", "-o",
        "new.yaml")
    plan = json_of("plan", "old.yaml", "new.yaml")
    east, west = plan["datacenters"]
    assert (east["moved"], west["moved"]) == approx((5 / 8, 0))
    assert (east["peak_to_mean_before"], east["peak_to_mean_after"]) == approx((1.5, 15 / 8))
    assert by_name(east["nodes"], "after") == approx({"a": 2 / 8, "b": 1 / 8, "e": 5 / 8})
    sent = by_name(plan["streams"], "sent_bytes")
    assert sent == approx({"e": 0, "a": 200 * GIB, "b": 100 * GIB}) and not plan["warnings"]
    assert plan["streams"][0]["received_bytes"] == plan["moved_bytes"] == approx(300 * GIB)
    text = run("plan", "old.yaml", "new.yaml").stdout
    assert "About 300.0 GiB will be streamed" in text and "east: 62.5% of its copies move" in text
    page = run("report", "old.yaml", "new.yaml", "-o", "-").stdout
    assert "300.0 GiB" in page and "In datacenter west" in page and "62.5%" in page


def test_a_sender_of_unknown_size_is_taken_to_be_like_the_rest():
    run("remove", "old.yaml", "d", "-o", "less.yaml")
    run("add", "less.yaml", "e,datacenter=west,zone=r2,tokens=3", "-o", "new.yaml")
    plan = json_of("plan", "old.yaml", "new.yaml")
    assert by_name(plan["streams"], "sent_bytes")["d"] == approx((500 + 1024) * GIB / 2)
    assert any("no `bytes`" in each and each.endswith(": d") for each in plan["warnings"])


def test_more_copies_stream_a_whole_copy_each():
    run("set", "old.yaml", "--replicas", "east=2,west=2", "-o", "new.yaml")
    assert json_of("plan", "old.yaml", "new.yaml")["moved_bytes"] == approx(500 * GIB)


def test_a_node_that_changes_datacenter_is_in_both():
    run("set", "old.yaml", "b", "--datacenter", "west", "-o", "new.yaml")
    east, west = json_of("plan", "old.yaml", "new.yaml")["datacenters"]
    assert by_name(east["nodes"], "change") == {"a": None, "b": "removed"}
    assert by_name(west["nodes"], "change")["b"] == "added"
    assert sum(by_name(west["nodes"], "after").values()) == approx(1)
