"""`hashring lookup`, and the conventions that all commands share."""
import os
import select
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from command import HASHRING, ROOT, error_of, owners, run, write

EXAMPLE = ROOT / "examples/ring.yaml"
CASSANDRA = ROOT / "tests/conformance/cassandra-simple/ring.yaml"


def answer(key):
    return "\t".join([key, *owners(EXAMPLE, [key.encode(errors="surrogateescape")])[0]]) + "\n"


def test_a_word_list_on_a_weighted_zoned_ring():
    words = Path("/usr/share/dict/words").read_bytes()
    rows = [line.split("\t") for line in run("lookup", EXAMPLE, stdin=words).stdout.splitlines()]
    assert [row[0] for row in rows] == words.decode().splitlines()
    assert all(sorted((int(name[-1]) + 1) // 2 for name in row[1:]) == [1, 2, 3] for row in rows)
    copies = Counter(name for row in rows for name in row[1:])
    for number, weight in enumerate([1, 2, 1.5, 1.5, 2, 1], 1):
        assert copies[f"cache-{number}"] / len(rows) == pytest.approx(weight / 3, rel=0.05)


def test_lines_lose_their_ending_and_nothing_else():
    lines = b"\xef\xbb\xbfa\r\n\n\r\n b \nc\rd\n\xef\xbb\xbfe\n\xff\0f\ng\th"
    keys = ["a", None, None, " b ", "c\rd", "\ufeffe", "\udcff\0f", "g\th"]
    assert run("lookup", EXAMPLE, stdin=lines).stdout == "".join(
        answer(key) if key else "\n" for key in keys)


def test_keys_as_arguments():
    assert run("lookup", EXAMPLE, "a", "", "-1", "--", "--hex").stdout == "".join(
        map(answer, ["a", "", "-1", "--hex"]))


@pytest.mark.parametrize("length", [31, 32, 33, 65535, 65536, 131072, 5_000_000])
def test_lines_of_any_length(length):
    key = "x" * length
    assert run("lookup", EXAMPLE, stdin=f"a\n{key}\n{key}\nb").stdout == (
        answer("a") + answer(key) * 2 + answer("b"))


@pytest.mark.parametrize("lines", [1, 960, 1920])
def test_a_coprocess_is_answered_without_closing_its_pipe(lines):
    with subprocess.Popen([HASHRING, "lookup", EXAMPLE], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as process:
        for key in "a", "b":
            process.stdin.write(f"{key}\n".encode() * lines)
            expected, received = answer(key).encode() * lines, b""
            while len(received) < len(expected) and select.select([process.stdout], [], [], 30)[0]:
                received += os.read(process.stdout.fileno(), 1 << 16)
            assert received == expected
        process.stdin.close()


def test_a_bad_line_is_named_after_the_good_ones_are_answered():
    result = run("lookup", "--hex", EXAMPLE, stdin="61\n\n6\n62\n", status=1)
    assert result.stdout == "61" + answer("a")[1:] + "\n"
    assert 'stdin, line 3: key "6" is not hexadecimal' in result.stderr


@pytest.mark.parametrize("key_type, key, token", [
    ("text", "abc", -5434086359492102041),
    ("text", "é", 5461403030378599040),
    ("blob", "0x616263", -5434086359492102041),
    ("int", "1", -4069959284402364209),
    ("int", "-1", 7297452126230313552),
    ("bigint", "1", 6292367497774912474),
    ("uuid", "123e4567-e89b-12d3-a456-426614174000", -44119901388393997),
    ("text,int", "a:1", 8247712171917364652),
])
def test_cassandra_key_types(key_type, key, token):
    assert f"token      {token}\n" in run("lookup", CASSANDRA, "--key-type", key_type, "--explain",
                                          key).stdout


@pytest.mark.parametrize("key_type, key", [
    ("int", "2147483648"), ("int", "1.5"), ("int", " 1"), ("bigint", "9223372036854775808"),
    ("uuid", "123e4567"), ("text,int", "a"), ("text,int", "a:1:2"), ("int,text", "a:b")])
def test_keys_that_do_not_fit_their_type(key_type, key):
    assert f'key "{key}"' in error_of("lookup", CASSANDRA, "--key-type", key_type, key)


def test_a_colon_within_a_column():
    shown = run("lookup", CASSANDRA, "--key-type", "text,text", "--explain", r"a\:b:").stdout
    assert r'"\x00\x03a:b\x00\x00\x00\x00"' in shown


def test_explain_shows_the_part_hashed_the_token_and_each_reason():
    write("ring.yaml", "{hash_tag: '{}', replicas: 3, nodes: [{name: a, zone: x}, "
                       "{name: b, zone: x}, {name: c, zone: y}]}")
    lines = run("lookup", "ring.yaml", "--explain", "cart:{a#7}").stdout.splitlines()
    assert lines[1] == 'hashed     "a#7" with xxh3'
    assert lines[2].split()[-1] == lines[3].split()[-1]
    assert lines[4].startswith("node 1     a (x): owns the token")
    assert lines[5].endswith("c (y): the next node clockwise in a zone that has no copy yet")
    assert "b (x): every zone has a copy" in lines[6]


def test_keys_without_an_owner_get_none():
    write("ring.yaml", "{scheme: redis-cluster, nodes: [{name: a, partitions: [3300]}]}")
    result = run("lookup", "ring.yaml", "123456789", "b", status=1)
    assert result.stdout == "123456789\nb\ta\n"
    assert "slot 12739 is unassigned" in result.stderr
    riak = ROOT / "tests/conformance/riak-64/ring.yaml"
    assert "bucket/key" in run("lookup", riak, "k", status=1).stderr
    assert "partition  28\n" in run("lookup", riak, "--explain", "b/k").stdout


def test_too_few_nodes_draw_a_warning():
    result = run("lookup", "-", "k", stdin="{replicas: 5, nodes: [a, b, c]}")
    assert sorted(result.stdout.split()) == ["a", "b", "c", "k"]
    assert "warning: replicas is 5" in result.stderr


@pytest.mark.parametrize("arguments", [
    [], ["frobnicate"], ["lookup"], ["lookup", EXAMPLE, "--nope"], ["lookup", "-"], ["new"],
    ["new", "a", "--vnodes"], ["new", "a", "--vnodes", "0"], ["new", "a", "--vnodes", "1x"],
    ["new", "a", "--scheme", "monorail"], ["new", "a,wieght=2"], ["stats", EXAMPLE, EXAMPLE],
    ["import", "varnish", EXAMPLE], ["import", "cassandra", EXAMPLE], ["set", EXAMPLE],
    ["set", EXAMPLE, "--weight", "2"], ["plan", EXAMPLE, EXAMPLE, "--list"], ["report", EXAMPLE],
], ids=str)
def test_bad_usage_exits_with_2(arguments):
    assert "--help" in error_of(*arguments, status=2)


def test_version_and_help():
    assert run("--version").stdout.startswith("hashring 0.")
    listing = run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for name in [line.split()[0] for line in listing.splitlines()]:
        assert f"  hashring {name}" in run(name, "--help").stdout.split("Examples:")[1]


def test_down_gives_the_lists_of_the_ring_without_those_nodes():
    run("new", "--replicas", 3, *(f"n{i},zone=z{i % 3}" for i in range(7)), "-o", "all.yaml")
    run("remove", "all.yaml", "n0", "n1", "n4", "-o", "rest.yaml")
    keys = "".join(f"k{i}\n" for i in range(3000))
    down = ["--down", "n0", "--down", "n1", "--down", "n4"]
    for count in [], ["--replicas", 6]:
        assert (run("lookup", "all.yaml", *down, *count, stdin=keys).stdout ==
                run("lookup", "rest.yaml", *count, stdin=keys).stdout)
    assert 'no node named "n9"' in run("lookup", "all.yaml", "--down", "n9", "k", status=1).stderr


def test_down_is_explained_and_may_leave_a_key_with_no_node():
    for scheme in "twemproxy", "jump":
        run("new", "--scheme", scheme, "a:11211", "b:11211", "-o", f"{scheme}.yaml")
    owner = run("lookup", "twemproxy.yaml", "k").stdout.split()[1]
    explained = run("lookup", "twemproxy.yaml", "--explain", "--down", f"{owner}:11211", "k")
    assert f": stands in for {owner}\n" in explained.stdout
    owner = run("lookup", "jump.yaml", "k").stdout.split()[1]
    for option in [], ["--explain"]:
        result = run("lookup", "jump.yaml", "--down", owner, *option, "k", status=1)
        assert f"{owner} is down, and no node can stand in" in result.stderr
        assert owner not in result.stdout
