"""`set --members`."""
import random
from pathlib import Path

import pytest
import yaml

from command import error_of, json_of, run, write


def new(*arguments):
    run("new", *arguments, "-o", "ring.yaml")


def with_members(text, *options):
    return run("set", "ring.yaml", "--members", "-", *options, stdin=text).stdout


def nodes_with(text):
    return yaml.safe_load(with_members(text))["nodes"]


def names_with(text):
    return [node["name"] for node in nodes_with(text)]


def test_members_that_stay_keep_their_place_and_fields_except_as_the_list_says():
    new("z,weight=2,address=h:1", "gone", "a,weight=3", "m,weight=0")
    write("members", "\ufeff# found\r\n\r\n n10 \r\na,weight=4\r\nm\r\nn9\r\nz\r\nn9,weight=1\r\nz")
    assert yaml.safe_load(run("set", "ring.yaml", "--members", "members").stdout)["nodes"] == [
        {"name": "z", "address": "h:1", "weight": 2}, {"name": "a", "weight": 4},
        {"name": "m", "weight": 0}, {"name": "n9"}, {"name": "n10"}]


@pytest.mark.parametrize("scheme", ["ring", "balanced", "jump", "modulo", "twemproxy", "nginx",
                                    "libmemcached"])
def test_the_order_of_the_list_plays_no_part(scheme):
    generator = random.Random(1)
    servers = [f"10.0.0.{number}:11211" for number in generator.sample(range(200), 12)]
    new("--scheme", scheme, *servers[:8])
    assert with_members("\n".join(sorted(servers[:8]))) == Path("ring.yaml").read_text()
    assert len({with_members("\n".join(generator.sample(servers[2:], 10))) for _ in range(4)}) == 1


def test_a_balanced_ring_moves_only_what_it_must():
    new("--scheme", "balanced", "--replicas", 2, *"abcdef")
    write("next.yaml", with_members("f\ne\nx\nc\nb\na\n"))
    plan = json_of("plan", "ring.yaml", "next.yaml")
    assert plan["moved"] == pytest.approx(1 / 6, abs=0.001)


def test_an_unchanged_list_does_not_finish_a_rebalance():
    new("--scheme", "balanced", *"abc")
    step = write("ring.yaml", with_members("a\nb\nc\nd\n", "--max-move", 0.05))
    assert with_members("d\nc\nb\na\n") == Path(step).read_text()


@pytest.mark.parametrize("scheme", ["jump", "modulo"])
def test_where_nodes_are_numbered_a_newcomer_takes_a_leavers_place(scheme):
    new("--scheme", scheme, *"abcde")
    assert names_with("z\ny\nx\ne\nc\na\n") == list("axcyez")
    assert names_with("x\ne\nc\na\n") == list("axce")


def test_pins_stay_and_keep_their_nodes():
    new("--scheme", "modulo", *"abc")
    write("ring.yaml", run("pin", "ring.yaml", "key", "c").stdout)
    assert names_with("x\nb\nc\n") == list("bcx")
    assert "pin" in error_of("set", "ring.yaml", "--members", "-", stdin="a\nb\n")


def test_names_are_derived_as_add_derives_them():
    new("--scheme", "twemproxy", "a:11211", "b:11211,address=h:1")
    assert with_members("c:11211\nb:11211\na:11211\n") == run("add", "ring.yaml", "c:11211").stdout


def test_the_output_of_dig():
    new("a.example:6379", "dotted.example.")
    srv = "0 33 6379 b.example.\n0 33 6379 a.example.\n0 34 6380 a.example.\n"
    assert nodes_with(srv) == [
        {"name": name} for name in ("a.example:6379", "a.example:6380", "b.example:6379")]
    assert names_with("c.example.\ndotted.example.\na.example.:6379\n") == [
        "a.example:6379", "dotted.example.", "c.example"]


def test_replacing_every_member_is_warned_of():
    new("a,address=h:1")
    assert "none of the ring's" in run("set", "ring.yaml", "--members", "-", stdin="h:1").stderr


@pytest.mark.parametrize("text, status, message", [
    ("", 1, "list lists no node"),
    ("# nothing\n\n", 1, "list lists no node"),
    ("a\nb,weight=2\nb\n", 1, 'list, lines 2 and 3: node "b" is listed twice'),
    ("a\n\nb,weight=x\n", 2, 'list, line 3: the weight is "x"'),
    ("a,rack=1\n", 2, 'list, line 1: "a,rack=1" has an unknown field'),
    ("a\nb\x01,address=h:1\n", 1, "list, line 2: "),
    (";; connection timed out; no servers could be reached\n", 1, "line 1: \";; connection"),
    ("NAME   READY\na   1/1\n", 1, "line 1: \"NAME   READY\" does not look like one node"),
    ("10.0.0.1 10.0.0.2", 1, "does not look like one node"),
    ("a\n<none>\n", 1, "line 2: \"<none>\" does not look like one node"),
    ("pool.example.\n10.0.0.1\n", 1, "line 1: a name that ends in a dot"),
    ("a,address=:6379\n", 1, 'line 1: the address ":6379" has no host'),
    ("0 0 0 .\n", 1, "no such service"),
    ("1 0 80 a.\n2 0 80 b.\n", 1, "line 2: the SRV records have priorities 1 and 2"),
])
def test_bad_lists(text, status, message):
    new("a", "b")
    assert message in error_of("set", "ring.yaml", "--members", write("list", text), status=status)


def test_a_newcomer_must_bring_what_the_scheme_cannot_give_it():
    new("--scheme", "range", "a,start=")
    assert "b,start=KEY" in error_of("set", "ring.yaml", "--members", "-", stdin="a\nb\n")
    assert names_with("a\nb,start=m\n") == ["a", "b"]
    write("ring.yaml", "{scheme: riak, nodes: [{name: a, partitions: [0-63]}]}")
    assert "would own nothing" in error_of("set", "ring.yaml", "--members", "-", stdin="a\nb\n")


def test_usage():
    new("a", "b")
    listed = ["set", "ring.yaml", "--members", write("list", "a\nb\n")]
    assert "go in the list" in error_of(*listed, "a", status=2)
    assert "go in the list" in error_of(*listed, "--weight", 2, status=2)
    assert "replicas: 2" in run(*listed, "--replicas", 2).stdout
    run(*listed, "-o", "list", status=1)
    assert Path("list").read_text() == "a\nb\n"
