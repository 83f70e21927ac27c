"""Ring files as JSON, both ours and those that other programs write."""
import json
from pathlib import Path

import pytest

from command import ROOT, error_of, json_of, primaries, run, write
from etcd import wait_for_clients
from following import Follower, publish_three

RINGS = sorted([*ROOT.glob("tests/pinned/*/ring.yaml"),
                *ROOT.glob("tests/conformance/*/ring.yaml")])
AWKWARD = ["😀", "a \x85 b", "a \u2028 b", "\x7f\ufeff\uffff", "\\ud83d\\ude00", 'q"\\', "\0\n/",
           "k" * 2000, "😀" * 100, ""]


def as_yaml(text):
    """Setting the scheme that a ring already has changes nothing."""
    return run("set", "-", "--scheme", json.loads(text)["scheme"], stdin=text).stdout


def exact_in_javascript(digits):
    assert abs(int(digits)) < 2**53
    return int(digits)


@pytest.mark.parametrize("ring", RINGS, ids=lambda ring: ring.parent.name)
def test_it_reads_back_as_the_same_ring(ring):
    text = run("set", ring, "--json").stdout
    parsed = json.loads(text, parse_int=exact_in_javascript)
    original = run("set", ring, "--scheme", parsed["scheme"]).stdout
    assert as_yaml(text) == as_yaml(json.dumps(parsed)) == original


@pytest.mark.parametrize("command", [
    "new --scheme balanced a b", "add ring.yaml c", "set ring.yaml a --weight 2",
    "remove ring.yaml b", "pin ring.yaml --hex ff b", "unpin ring.yaml k", "rebalance ring.yaml",
    "import ketama servers", "new --scheme cassandra --num-tokens 2 a b"])
def test_every_command_that_prints_a_ring(command):
    write("servers", "10.0.0.1:11211 600\n")
    run("pin", "-", "k", "a", "-o", "ring.yaml",
        stdin=run("new", "--scheme", "balanced", "a", "b").stdout)
    text = run(*command.split(), "--json").stdout
    assert as_yaml(text) == run(*command.split()).stdout
    run(*command.split(), "--json", "-o", "ring.json")
    assert Path("ring.json").read_text() == text


def test_converting_a_ring_does_not_rebalance_it():
    write("ring.yaml", "{scheme: balanced, options: {partitions: 4}, "
                       "nodes: [{name: a, partitions: {1: 0-3}}, b]}")
    assert json_of("set", "ring.yaml")["nodes"] == [
        {"name": "a", "weight": 1, "partitions": {"1": "0-3"}}, {"name": "b", "weight": 1}]


@pytest.mark.parametrize("style", [
    {}, {"ensure_ascii": False}, {"indent": "\t"}, {"separators": (",", ":")},
    {"separators": (",", "\n:")}], ids=str)
@pytest.mark.parametrize("pins", [dict.fromkeys(AWKWARD, "🐘"),
                                  [{"key": key, "node": "🐘"} for key in AWKWARD]],
                         ids=["mapping", "list"])
def test_other_programs_json(style, pins):
    write("ring.json", json.dumps({"pins": pins, "nodes": ["a", "b", "🐘"]}, **style))
    assert primaries("ring.json", AWKWARD) == ["🐘"] * len(AWKWARD)
    assert [pin["key"] for pin in json_of("set", "ring.json")["pins"]] == sorted(AWKWARD)


def test_a_source_that_is_not_utf8():
    write("ring.yaml", 'scheme: nginx\nsource: {key: !!binary "Yf8="}\nnodes: [a]\n')
    assert 'key: !!binary "Yf8="' in run("add", "ring.yaml", "b").stdout
    assert json_of("set", "ring.yaml")["source"] == {"key": "a\ufffd"}


def test_a_backslash_in_yaml_stays_text():
    name = r'"\ud83d\ude00"'
    assert primaries(write("ring.yaml", f"{{\"nodes\": ['{name}']}}"), ["k"]) == [name]


@pytest.mark.parametrize("pin, message", [
    ({"node": "a"}, "either `key` or `key_hex`"),
    ({"key": "k", "key_hex": "6b", "node": "a"}, "either `key` or `key_hex`"),
    ({"key_hex": "f", "node": "a"}, "hexadecimal"), ({"key_hex": "fg", "node": "a"}, "hexadecimal"),
    ({"key": "k"}, "no `node`"), ({"key": "k", "node": "b"}, '"b"'), ({"kee": "k"}, "`kee`"),
    ({"key_hex": "f09f9880", "node": "a"}, "repeated"), ({"key": "\ud83d", "node": "a"}, "Unicode"),
    ({"key": [], "node": "a"}, "`key`"), ("k", "a pin")])
def test_a_bad_pin(pin, message):
    first = json.dumps({"key": "😀", "node": "a"})
    write("ring.json", f'{{"nodes": ["a"], "pins": [\n{first},\n{json.dumps(pin)}]}}')
    error = error_of("lookup", "ring.json", "k")
    assert "line 3" in error and message in error


def test_a_follower_keeps_json(url):
    publish_three(url)
    with Follower(url, "port", "--json") as follower:
        wait_for_clients(url, 1)
        run("publish", "four.yaml", url, "--cache")
        run("set", "four.yaml", "--json", "-o", "four.json")
        follower.wait_to_have("four.json")


def test_json_made_from_a_pools_ring_cannot_undo_a_later_change(url):
    publish_three(url)
    write("mine.json", json.dumps(json_of("add", url, "mine"), separators=(",", ":")))
    write("theirs.json", json.dumps(json_of("add", url, "theirs")))
    run("publish", "mine.json", url, "--cache")
    assert "would undo" in error_of("publish", "theirs.json", url, "--cache")
