"""What is valid, and would mislead if nothing were said."""
import re

import yaml

from command import ROOT, error_of, json_of, owners, run, write

KEYS = [f"key:{n}" for n in range(3000)]
CASSANDRA = """{scheme: cassandra, replicas: {dc1: 2}, nodes: [
  {name: a, datacenter: dc1, zone: r1, tokens: [1]},
  {name: b, datacenter: dc1, zone: r2, tokens: [2]}]}"""


def warnings_of(*command):
    return " ".join(json_of(*command)["warnings"])


def test_riak_lists_that_repeat_a_node():
    write("ring.yaml", """{scheme: riak, options: {ring_size: 8}, nodes: [
        {name: x, partitions: [0, 3, 6]}, {name: y, partitions: [1, 4, 7]},
        {name: z, partitions: [2, 5]}]}""")
    assert "2 of 8 lists name a node twice" in warnings_of("stats", "ring.yaml")


def test_a_cassandra_node_in_the_wrong_place():
    add = ("add", write("ring.yaml", CASSANDRA))
    assert "only in case" in error_of(*add, "c,datacenter=DC1,zone=r1,tokens=3")
    assert "only in case" in error_of(*add, "c,datacenter=dc1,zone=R1,tokens=3")
    assert '"dc2" has no replicas' in run(*add, "c,datacenter=dc2,zone=r1,tokens=3").stderr
    assert "no rack" in run(*add, "c,datacenter=dc1,tokens=3").stderr
    assert run(*add, "c,datacenter=dc1,zone=r3,tokens=3").stderr == ""


def test_a_step_keeps_old_copies_and_a_leap_is_warned_of():
    nodes = [f"{zone}{n},zone={zone}" for n in (1, 2, 3) for zone in "abc"]
    run("new", "--scheme", "balanced", "--replicas", 3, *nodes[:6], "-o", "old.yaml")
    run("add", "old.yaml", *nodes[6:], "--max-move", 0.05, "-o", "step.yaml")
    assert max(len({*new} - {*old}) for old, new
               in zip(owners("old.yaml", KEYS), owners("step.yaml", KEYS))) == 1
    assert "no old copy" not in warnings_of("plan", "old.yaml", "step.yaml")
    run("add", "old.yaml", *nodes[6:], "-o", "leap.yaml")
    assert "keep no old copy" in warnings_of("plan", "old.yaml", "leap.yaml")


def test_more_replicas_keep_every_copy():
    run("new", "--scheme", "balanced", "--replicas", 2, "a", "b", "c,weight=3", "d,weight=3",
        "e,weight=2", "-o", "old.yaml")
    assert "yet to move" in run("set", "old.yaml", "--replicas", 4, "-o", "new.yaml").stderr
    assert all({*old} < {*new} and len(new) == 4 for old, new
               in zip(owners("old.yaml", KEYS), owners("new.yaml", KEYS)))


def redis_ring(path, **slots):
    nodes = [{"name": name, "partitions": ranges.split()} for name, ranges in slots.items()]
    return write(path, yaml.dump({"scheme": "redis-cluster", "nodes": nodes}))


def test_a_redis_failover_moves_nothing():
    plan = json_of("plan", redis_ring("old.yaml", a="0-99 200-16383", b="100-199"),
                   redis_ring("new.yaml", c="0-99 200-300 301-16383", b="100-199"))
    assert plan["moved"] == plan["minimum"] == 0
    assert plan["address_changes"] == [{"name": "a", "from": "a", "to": "c"}]


def test_slots_are_listed_inclusively():
    plan = ("plan", redis_ring("old.yaml", a="0-16382", b="16383"),
            redis_ring("new.yaml", a="5461-6999 7001-15999", b="0-5460 7000 16000-16383"))
    assert run(*plan, "--ranges").stdout.split("\ta\tb\n") == ["0-5460", "7000", "16000-16382", ""]
    plan = ("plan", redis_ring("old.yaml", a="0-9 11-16383", b="10"), "new.yaml", "--ranges")
    assert [(each["first"], each["last"]) for each in json_of(*plan)["ranges"]][:2] == [
        (0, 9), (16000, 16383)]


def test_weights_that_are_percentages():
    message = run("new", *range(11), "--weight", 100).stderr
    assert "1126400 points" in message and "vnodes: 10`" in message
    assert run("new", *range(11), "--weight", 100, "--vnodes", 10).stderr == ""


def test_nginx_turns_to_round_robin():
    run("new", "--scheme", "nginx", *range(10), "-o", "all.yaml")
    run("set", "all.yaml", *range(8), "--down", "-o", "ring.yaml")
    share = float(re.search(r"([\d.]+)% of the keys have no fixed server",
                            warnings_of("stats", "ring.yaml"))[1]) / 100
    keys = "".join(f"key:{n}\n" for n in range(40000))
    said = run("lookup", "ring.yaml", "--explain", stdin=keys).stdout.count("round robin")
    assert 0 < share < 0.05 and abs(said / 40000 - share) < 0.003
    assert "--down" in error_of("set", "ring.yaml", "9", "--weight", 0)


def test_nginx_shows_what_it_hashes():
    text = 'upstream u { hash "$scheme$host, $uri" consistent; server 192.0.2.1; }'
    assert "$scheme$host, $uri" in run("import", "nginx", "-", "-o", "ring.yaml", stdin=text).stderr
    run("add", "ring.yaml", "192.0.2.2", "-o", "next.yaml")
    assert "$scheme$host, $uri" in run("lookup", "next.yaml", "--explain", "k").stdout


def test_fields_written_as_for_the_command():
    for nodes in "\n- a,weight=2", "[a,weight=2]":
        write("ring.yaml", f"nodes: {nodes}")
        assert "command's syntax" in run("lookup", "ring.yaml", "k").stderr
    assert run("lookup", ROOT / "examples/ring.yaml", "k").stderr == ""


def test_a_libmemcached_socket_has_port_0():
    ring = yaml.safe_load(run("new", "--scheme", "libmemcached", "/run/m.sock").stdout)
    assert ring["nodes"] == [{"name": "/run/m.sock:0", "address": "/run/m.sock"}]
    write("ring.yaml", "{scheme: libmemcached, nodes: [/run/m.sock]}")
    assert "/run/m.sock:0" in warnings_of("stats", "ring.yaml")
