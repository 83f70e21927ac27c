"""Choosing Cassandra's tokens, judged by `stats`."""
import json
import random

import pytest
import yaml

from command import error_of, json_of, run, write


def nodes(first, end, racks=1, datacenter="dc1"):
    return [f"{datacenter}-{n},datacenter={datacenter},zone=r{n % racks}"
            for n in range(first, end)]


def new(*arguments, replicas="dc1=3", num_tokens=8):
    return run("new", "--scheme", "cassandra", "--replicas", replicas, "--num-tokens", num_tokens,
               *arguments, "-o", "old.yaml")


def add(*arguments, num_tokens=8):
    return run("add", "old.yaml", "--num-tokens", num_tokens, *arguments, "-o", "new.yaml")


def random_ring(count, num_tokens, racks=1):
    generator = random.Random(count)
    listed = [node + "".join(f",tokens={generator.getrandbits(64) - 2**63}"
                             for _ in range(num_tokens)) for node in nodes(0, count, racks)]
    run("new", "--scheme", "cassandra", "--replicas", "dc1=3", "-", "-o", "old.yaml",
        stdin="\n".join(listed))


def peak(file):
    return json_of("stats", file)["peak_to_mean"]


def loads(file):
    return [node["share"] / node["fair_share"] for node in json_of("stats", file)["nodes"]]


def tokens_in(file):
    with open(file) as text:
        return {node["name"]: node["tokens"] for node in yaml.safe_load(text)["nodes"]}


@pytest.mark.parametrize("count, racks, replicas, num_tokens", [
    (20, 1, "dc1=3", 4), (12, 2, "dc1=3", 4), (12, 3, "dc1=3", 4), (15, 5, "dc1=3", 4),
    (12, 3, "dc1=5", 4), (12, 3, "dc1=2", 4), (10, 4, "dc1=1", 4), (10, 3, "3", 4),
    (6, 1, "dc1=3", 256), (6, 1, "dc1=3", 1), (6, 3, "dc1=3", 1), (3, 1, "dc1=3", 1),
    (2, 1, "dc1=3", 4), (1, 1, "dc1=3", 4), (1, 1, "1", 1), (3, 2, "dc1=3", 1)])
@pytest.mark.parametrize("partitioner", ["murmur3", "md5"])
def test_a_new_cluster_is_even(count, racks, replicas, num_tokens, partitioner):
    new(*nodes(0, count, racks), "--hash", partitioner, replicas=replicas, num_tokens=num_tokens)
    assert {len(tokens) for tokens in tokens_in("old.yaml").values()} == {num_tokens}
    assert peak("old.yaml") < 1.005


@pytest.mark.parametrize("racks, most", [(1, 1.05), (2, 1.05), (5, 1.06)])
def test_added_nodes_relieve_the_fullest_and_no_old_token_moves(racks, most):
    random_ring(12, 8, racks)
    add(*nodes(12, 16, racks))
    assert peak("old.yaml") > 1.2 and peak("new.yaml") < most
    assert tokens_in("old.yaml").items() < tokens_in("new.yaml").items()
    assert json_of("plan", "old.yaml", "new.yaml")["between_unchanged"] == 0


def test_three_racks_come_as_close_as_they_can():
    random_ring(12, 16, 3)
    add(*nodes(12, 15, 3), num_tokens=16)
    for rack in range(3):
        old = sorted((load * 5 / 4 for load in loads("old.yaml")[rack::3]), reverse=True)
        # Old nodes never gain, so the fullest few can at best share with the new one.
        bound = max(sum(old[:count]) / (count + 1) for count in range(1, 5))
        assert max(loads("new.yaml")[rack::3]) == pytest.approx(bound, abs=0.002)


def test_a_cluster_stays_even_as_it_grows_from_one_node(hashring):
    ring = hashring.ConsistentHashRing(scheme="cassandra", copies=3)
    peaks = []
    for n in range(24):
        ring.add_node(f"n{n}", num_tokens=8)
        peaks.append(ring.stats()["peak_to_mean"])
    assert max(peaks) < 1.05 and sum(peaks) / len(peaks) < 1.025


def test_a_large_ring_has_its_fullest_nodes_relieved():
    random_ring(1000, 16)
    add(*nodes(1000, 1002), num_tokens=16)
    assert peak("new.yaml") < sorted(loads("old.yaml"))[-20]


def test_new_nodes_get_an_equal_share_whatever_the_others_token_counts():
    new(*nodes(0, 8), num_tokens=4)
    add(*nodes(8, 10), num_tokens=64)
    assert peak("new.yaml") < 1.05
    random_ring(8, 256)
    assert "well under a fair share" in add(*nodes(8, 9), num_tokens=4).stderr


def test_a_new_rack_is_warned_of_if_it_must_hold_too_much():
    new(*nodes(0, 8, 2))
    assert "too few nodes: x" in add("x,datacenter=dc1,zone=r2").stderr
    assert add(*(f"x{n},datacenter=dc1,zone=r2" for n in range(4))).stderr == (
        'warning: rack "r2" is new to datacenter "dc1"\n')
    assert add(*nodes(8, 10, 2)).stderr == ""


def test_a_node_needs_a_rack_where_racks_count():
    new(*nodes(0, 4))
    assert 'node "x" needs a rack (`zone`), such as "r0"' in error_of(
        "add", "old.yaml", "x,datacenter=dc1", "--num-tokens", 8)
    new(*nodes(0, 4), replicas=3)
    assert "no rack" not in add("x").stderr


def test_each_datacenter_is_evened_for_its_own_copies():
    new(*nodes(0, 7), *nodes(0, 5, 1, "dc2"), replicas="dc1=3,dc2=2")
    assert peak("old.yaml") < 1.005
    assert "no replicas" in add(*nodes(0, 7, 1, "dc3")).stderr
    run("set", "new.yaml", "--replicas", "dc1=3,dc2=2,dc3=3", "-o", "three.yaml")
    assert peak("three.yaml") < 1.005


def test_a_token_that_another_datacenter_has_is_passed_over():
    new(*nodes(0, 4))
    wanted = tokens_in("old.yaml")
    taken = ",".join(str(token + step) for token in wanted["dc1-0"] for step in (0, 1))
    new(*nodes(0, 4), f"other,datacenter=dc2,tokens={taken}")
    assert tokens_in("old.yaml")["dc1-0"] == [token + 2 for token in wanted["dc1-0"]]


def test_the_order_of_the_nodes_does_not_matter():
    new(*nodes(0, 7, 2))
    first = tokens_in("old.yaml")
    new(*reversed(nodes(0, 7, 2)))
    assert tokens_in("old.yaml") == first


def test_the_settings_are_printed_for_cassandra_yaml():
    printed = new("a\u2028x: 1,datacenter=dc1,zone=r", "--hash", "md5", num_tokens=2).stdout
    (tokens,) = tokens_in("old.yaml").values()
    assert yaml.safe_load(printed) == {
        "partitioner": "org.apache.cassandra.dht.RandomPartitioner", "num_tokens": 2,
        "initial_token": ",".join(map(str, tokens))}
    assert 'datacenter "dc1" in rack "r"' in printed


def test_the_ring_keeps_stdout_unless_it_is_saved():
    new(*nodes(0, 4))
    saved = add(*nodes(4, 6))
    piped = run("add", "old.yaml", *nodes(4, 6), "--num-tokens", 8)
    assert piped.stderr == saved.stdout and saved.stdout.count("initial_token: ") == 2
    assert tokens_in(write("piped.yaml", piped.stdout)) == tokens_in("new.yaml")


def test_json():
    new(*nodes(0, 4))
    answer = json.loads(add(*nodes(4, 5), "--json").stdout)
    assert answer == {
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "peak_to_mean": peak("new.yaml"),
        "nodes": [{"name": "dc1-4", "datacenter": "dc1", "rack": "r0", "num_tokens": 8,
                   "initial_token": ",".join(map(str, tokens_in("new.yaml")["dc1-4"]))}]}


def test_replication_that_was_probably_not_meant_is_warned_of():
    assert "one copy" in run("new", "--scheme", "cassandra", "--num-tokens", 2, "a").stderr
    assert "SimpleStrategy" in new(*nodes(0, 4, 2), replicas=3).stderr


@pytest.mark.parametrize("arguments, status, cause", [
    ([], 1, "--num-tokens N"), (["--num-tokens", 0], 2, "1536"),
    (["--num-tokens", 1537], 2, "1536"), (["--num-tokens", 1, "--tokens", 5], 2, "not both"),
    (["--num-tokens", 1], 1, "no `datacenter`"),
    (["--num-tokens", 1, "--datacenter", "DC1"], 1, "only in case"),
    (["--num-tokens", 1536, "--datacenter", "dc1", *range(400)], 1, "at most 524288")])
def test_refusals(arguments, status, cause):
    new(*nodes(0, 2))
    assert cause in error_of("add", "old.yaml", "x", *arguments, status=status)


def test_other_refusals(hashring):
    assert "does not apply" in error_of("new", "a", "--num-tokens", 4)
    assert "at most 16 copies" in error_of("new", "--scheme", "cassandra", "--replicas", 17,
                                           "--num-tokens", 1, *range(17))
    with pytest.raises(ValueError, match="both `tokens` and `num_tokens`"):
        hashring.ConsistentHashRing({"a": {"tokens": [1], "num_tokens": 1}}, scheme="cassandra")
    with pytest.raises(ValueError, match="limit is 1536"):
        hashring.ConsistentHashRing({"a": {"num_tokens": 1537}}, scheme="cassandra")
    with pytest.raises(ValueError, match="does not apply"):
        hashring.ConsistentHashRing({"a": {"num_tokens": 1}})


def test_python_chooses_the_same_tokens(hashring):
    new(*nodes(0, 4))
    add(*nodes(4, 6))
    ring = hashring.load("old.yaml")
    ring.apply(add={f"dc1-{n}": {"datacenter": "dc1", "zone": "r0", "num_tokens": 8}
                    for n in (4, 5)})
    assert {name: node["tokens"] for name, node in ring.nodes.items()} == tokens_in("new.yaml")
