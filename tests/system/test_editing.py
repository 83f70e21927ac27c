"""The commands that write ring files."""
import os
import stat
from pathlib import Path

import pytest
import yaml

from command import ROOT, error_of, json_of, primaries, run, write

CASES = ROOT / "tests/conformance"
ZONED = [f"n{number},zone=z{number % 4},weight={1 + number % 3}" for number in range(12)]


def ring_from(*arguments, **options):
    return yaml.safe_load(run(*arguments, **options).stdout)


def new(path, *arguments):
    run("new", *arguments, "-o", path)
    return path


def test_new_writes_its_parameters_and_keeps_names_as_text():
    assert ring_from("new", "--weight", "2", "007", "no,weight=0.5,address=h:1", "a,b") == {
        "scheme": "ring", "vnodes": 1024, "replicas": 1,
        "nodes": [{"name": "007", "weight": 2}, {"name": "no", "address": "h:1", "weight": 0.5},
                  {"name": "a,b", "weight": 2}]}


def test_add_set_and_remove_undo_each_other():
    start = run("new", "a", "b").stdout
    ring = run("add", "-", "c", "d", "--weight", "3", stdin=start).stdout
    ring = run("set", "-", "a,zone=x", "b,zone=x", "c,zone=y", "d,zone=y", stdin=ring).stdout
    ring = run("set", "-", "--replicas", "2", "--hash-tag", "{}", stdin=ring).stdout
    assert yaml.safe_load(ring)["nodes"][2] == {"name": "c", "zone": "y", "weight": 3}
    ring = run("remove", "-", "c", "d", stdin=ring).stdout
    ring = run("set", "-", "a", "b", "--zone", "", stdin=ring).stdout
    assert run("set", "-", "--replicas", "1", "--hash-tag", "", stdin=ring).stdout == start


def test_changes_that_would_leave_no_owner_or_name_no_node_are_refused():
    ring = new("ring.yaml", "a")
    assert "no nodes" in error_of("remove", ring, "a")
    assert "all weights are 0" in error_of("set", ring, "a", "--weight", "0")
    assert 'no node named "b"' in error_of("remove", ring, "b")
    assert 'already a node named "a"' in error_of("add", ring, "a")


def test_the_input_is_never_overwritten():
    ring = new("ring.yaml", "a")
    before = Path(ring).read_text()
    os.symlink(ring, "alias.yaml")
    for output in ring, "./ring.yaml", "alias.yaml":
        assert "will not overwrite" in error_of("add", ring, "b", "-o", output)
    assert "will not overwrite" in error_of("report", ring, "-o", ring)
    assert Path(ring).read_text() == before


def test_a_replaced_file_keeps_its_mode_and_its_link():
    Path(write("real.yaml", "old")).chmod(0o640)
    os.symlink("real.yaml", "link.yaml")
    new("link.yaml", "a")
    assert Path("link.yaml").is_symlink() and primaries("real.yaml", ["k"]) == ["a"]
    assert stat.S_IMODE(os.stat("real.yaml").st_mode) == 0o640


def test_names_are_derived_as_the_importers_derive_them():
    ring = new("ring.yaml", "--scheme", "twemproxy", "10.0.0.1:11211", "10.0.0.2:6379", "/run/m")
    assert ring_from("add", ring, "h:11211", "x:11211,address=y:1")["nodes"] == [
        {"name": "10.0.0.1", "address": "10.0.0.1:11211"}, {"name": "10.0.0.2:6379"},
        {"name": "/run/m:", "address": "/run/m"}, {"name": "h", "address": "h:11211"},
        {"name": "x:11211", "address": "y:1"}]
    assert len(ring_from("remove", ring, "10.0.0.1:11211")["nodes"]) == 2
    assert "host:port:weight" in error_of("add", ring, "10.0.0.3:6379:1")
    assert ring_from("new", "--scheme", "nginx", "h")["nodes"] == [{"name": "h", "address": "h:80"}]
    assert ring_from("new", "--scheme", "envoy", "[0::01]:80")["nodes"] == [{"name": "[::1]:80"}]


def test_nginx_down_marks_follow_their_nodes():
    ring = new("ring.yaml", "--scheme", "nginx", "--option", "down=b:1", "a:1", "b:1", "c:1")
    assert ring_from("set", ring, "a:1", "--down")["options"] == {"down": ["a:1", "b:1"]}
    assert "options" not in ring_from("set", ring, "b:1", "--up")
    assert "options" not in ring_from("remove", ring, "b:1")


@pytest.mark.parametrize("scheme", ["cassandra", "redis-cluster", "riak"])
def test_new_invents_no_ownership(scheme):
    assert "hashring import" in error_of("new", "--scheme", scheme, "a", "b")


def test_cassandra_takes_the_new_nodes_tokens_and_riak_is_edited_in_the_file():
    ring = CASES / "cassandra-simple/ring.yaml"
    assert "tokens" in error_of("add", ring, "x")
    assert ring_from("add", ring, "x", "--tokens", "-5,7", "--tokens", "9")["nodes"][-1] == {
        "name": "x", "tokens": [-5, 7, 9]}
    assert "ring file" in error_of("add", CASES / "riak-64/ring.yaml", "x")
    assert "ring file" in error_of("remove", CASES / "riak-64/ring.yaml", "riak@192.0.2.1")


def test_pins():
    ring = new("ring.yaml", "a", "b")
    other = "b" if primaries(ring, [b"\xff"]) == ["a"] else "a"
    run("pin", ring, "--hex", "ff", other, "-o", "pinned.yaml")
    assert primaries("pinned.yaml", [b"\xff"]) == [other]
    assert json_of("plan", ring, "pinned.yaml")["pins"][0]["key_hex"] == "ff"
    assert "pinned" in error_of("remove", "pinned.yaml", other)
    assert run("unpin", "pinned.yaml", "--hex", "ff").stdout == Path(ring).read_text()
    assert "not pinned" in error_of("unpin", ring, "k")


def test_ranges_are_cut_from_a_sample():
    keys = write("keys", "".join(f"k{number:04}\n" for number in reversed(range(900))))
    ring = new("ring.yaml", "--scheme", "range", "--keys", keys, "a", "b", "c")
    write("sizes", "k0000\t5\nk0700\t10\nk0800\t1\nk0801\t9\n")
    nodes = ring_from("add", ring, "d", "--keys", "sizes")["nodes"]
    assert [node["starts"] for node in nodes] == [[""], ["k0300"], ["k0600"], ["k0800"]]
    assert "--keys" in error_of("add", ring, "d")
    assert "--keys" in error_of("new", "--scheme", "range", "a", "b")


def assert_within_one_partition(ring, partitions):
    stats = json_of("stats", ring)
    for node in stats["nodes"]:
        assert abs(node["share"] - node["fair_share"]) * partitions * stats["copies"] < 1
        assert abs(node["primary_share"] - node["fair_share"]) * partitions < 1


@pytest.mark.parametrize("change", [["add", "x,zone=z0"], ["remove", "n3"],
                                    ["set", "n4", "--weight", "0"], ["set", "n0", "--weight", "2"]])
def test_a_balanced_ring_stays_balanced_with_the_least_movement(change):
    ring = new("ring.yaml", "--scheme", "balanced", "--replicas", "2", *ZONED)
    run(change[0], ring, *change[1:], "-o", "next.yaml")
    assert_within_one_partition("next.yaml", 16384)
    plan = json_of("plan", ring, "next.yaml")
    assert plan["moved"] == pytest.approx(plan["ideal"], rel=0.005)
    assert run("rebalance", "next.yaml").stdout == Path("next.yaml").read_text()


def test_more_partitions_move_nothing_and_more_replicas_keep_the_old_ones():
    ring = new("ring.yaml", "--scheme", "balanced", "--replicas", "2", *ZONED)
    for options, moved in [(["--option", "partitions=32768"], 0), (["--replicas", "3"], 1 / 3),
                           (["--replicas", "1"], 0)]:
        run("set", ring, *options, "-o", "next.yaml")
        assert json_of("plan", ring, "next.yaml")["moved"] == pytest.approx(moved, abs=1e-12)


def test_a_large_change_is_made_in_steps():
    new("0.yaml", "--scheme", "balanced", "a", "b")
    assert "40.0% of the copies have yet to move" in run(
        "add", "0.yaml", "c", "d", "--max-move", "0.1", "-o", "1.yaml").stderr
    for step in range(1, 6):
        result = run("rebalance", f"{step}.yaml", "--max-move", "0.1", "-o", f"{step + 1}.yaml")
        assert json_of("plan", f"{step}.yaml", f"{step + 1}.yaml")["moved"] <= 0.1
    assert result.stderr == ""
    assert_within_one_partition("6.yaml", 16384)


def test_a_half_drained_ring_is_not_called_balanced():
    new("ring.yaml", "--scheme", "balanced", *"abcd")
    half = run("set", "ring.yaml", "d", "--weight", "0", "--max-move", "0.15").stdout
    assert run("stats", "-", stdin=half).stdout.startswith("Not balanced: d holds 10.0%")


@pytest.mark.parametrize("scheme", ["envoy", "spymemcached"])
def test_a_name_that_the_peer_would_not_hash_draws_a_warning(scheme):
    assert '"host:80"' in run("new", "--scheme", scheme, "10.0.0.1:80", "host:80").stderr
    assert run("new", "--scheme", scheme, "10.0.0.1:80").stderr == ""


def test_editing_a_balanced_file_by_hand_reassigns_nothing_silently():
    ring = yaml.safe_load(Path(new("ring.yaml", "--scheme", "balanced", *"abcd")).read_text())
    ring["nodes"].reverse()
    assert json_of("plan", "ring.yaml", "-", stdin=yaml.dump(ring))["transfers"] == []
    del ring["nodes"][0]
    assert "hashring rebalance" in error_of("lookup", write("cut.yaml", yaml.dump(ring)), "k")
    run("rebalance", "cut.yaml", "-o", "mended.yaml")
    plan = json_of("plan", "ring.yaml", "mended.yaml")
    assert {move["from"] for move in plan["transfers"]} == {"d"}


def test_a_heavy_zone_is_explained():
    result = run("new", "--scheme", "balanced", "--replicas", "2", "a,zone=x", "b,zone=x",
                 "c,zone=x", "d,zone=y")
    assert "zones outrank weights" in result.stderr


def test_redis_cluster_is_rebalanced_in_few_ranges():
    ring = CASES / "redis-cluster-even/ring.yaml"
    run("add", ring, "127.0.0.1:22004", "-o", "next.yaml")
    assert json_of("plan", ring, "next.yaml")["moved"] == 0.25
    nodes = yaml.safe_load(Path("next.yaml").read_text())["nodes"]
    assert sum(len(node["partitions"]) for node in nodes) <= 6
    assert "these can: balanced, redis-cluster" in error_of("rebalance", new("ring.yaml", "a"))


def test_nodes_from_stdin():
    listed = "\ufeff# cache\r\na,weight=2\r\n\r\n  b \r\n"
    assert run("new", "-", "c", stdin=listed).stdout == run("new", "a,weight=2", "b", "c").stdout
    run("new", "a", "b", "c", "-o", "ring.yaml")
    assert run("remove", "ring.yaml", "-", stdin="a\nb").stdout == run("new", "c").stdout
    assert "lists no node" in error_of("add", "ring.yaml", "-")


def test_null_is_no_value():
    write("ring.json", '{"hash_tag": null, "nodes": [{"name": "a", "zone": null, "address": null,'
                       ' "weight": null}, null]}')
    assert run("add", "ring.json", "b").stdout == run("new", "a", "null", "b").stdout
    write("ring.yaml", run("new", "a,zone=null").stdout)
    assert 'zone: "null"' in run("set", "ring.yaml", "--replicas", 1).stdout
