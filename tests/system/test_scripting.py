"""What scripts rely on: the limits of `plan` and `stats`, and `lookup --json`."""
import json
from pathlib import Path

import pytest

from command import ROOT, error_of, json_of, owners, run, write

EXAMPLE = ROOT / "examples/ring.yaml"


@pytest.fixture
def rings():
    run("new", "--vnodes", "16", "a", "b", "c", "-o", "old.yaml")
    run("add", "old.yaml", "d", "-o", "new.yaml")
    return "old.yaml", "new.yaml"


def test_a_plan_has_both_rings_peak_to_mean(rings):
    plan = json_of("plan", *rings)
    before, after = (json_of("stats", ring)["peak_to_mean"] for ring in rings)
    assert (plan["peak_to_mean_before"], plan["peak_to_mean_after"]) == pytest.approx(
        (before, after), abs=1e-12)
    assert f"is {before:.3f} before and {after:.3f} after" in run("plan", *rings).stdout


@pytest.mark.parametrize("output", [[], ["--json"], ["--ranges"]])
@pytest.mark.parametrize("option, figure", [("--max-moved", "moved"),
                                            ("--max-load", "peak_to_mean_after")])
def test_a_plan_past_a_limit_is_still_printed(rings, option, figure, output):
    value = json_of("plan", *rings)[figure]
    passed = run("plan", *rings, *output, option, value)
    stopped = run("plan", *rings, *output, option, value - 1e-6, status=3)
    assert stopped.stdout == passed.stdout != ""
    assert f"past {option}" in stopped.stderr and "past" not in passed.stderr


def test_an_exact_share_is_not_past_its_own_limit():
    run("new", "--scheme", "balanced", "a", "b", "c", "-o", "old.yaml")
    run("add", "old.yaml", "d", "-o", "new.yaml")
    run("plan", "old.yaml", "new.yaml", "--max-moved", "0.25", "--max-load", "1")
    run("plan", "old.yaml", "old.yaml", "--max-moved", "0")
    run("plan", "old.yaml", "new.yaml", "--max-moved", "0", status=3)


def test_stats_judges_the_keys_that_it_is_given(rings):
    peak = json_of("stats", rings[0])["peak_to_mean"]
    run("stats", rings[0], "--max-load", peak)
    assert "past --max-load" in run("stats", rings[0], "--max-load", peak - 0.001, status=3).stderr
    run("stats", rings[0], "--max-load", "2.9", "--keys", write("keys", "hot\n"), status=3)
    assert "holds anything" in run("stats", rings[0], "--max-load", "9", "--keys",
                                   write("keys", "empty\t0\n"), status=3).stderr


@pytest.mark.parametrize("option, value", [("--max-moved", "25"), ("--max-moved", "25%"),
                                           ("--max-moved", "-1"), ("--max-load", "nan"),
                                           ("--max-load", "")])
def test_a_limit_that_could_not_stop_anything_is_refused(rings, option, value):
    assert option in error_of("plan", *rings, option, value, status=2)


@pytest.mark.parametrize("limit", [["--max-moved", "0.5"], ["--max-load", "2"]])
def test_keys_that_lose_their_owner_stop_a_change(limit):
    ring = "{scheme: redis-cluster, nodes: [{name: a, partitions: [0-%d]}]}"
    whole, part = write("whole.yaml", ring % 16383), write("part.yaml", ring % 4095)
    assert json_of("plan", whole, part)["orphaned"] == 0.75
    assert run("plan", whole, part).stdout.startswith("75.0% of the keys lose their owner")
    assert "<h1>75.0% of the keys lose their owner" in run("report", whole, part, "-o", "-").stdout
    assert "lose their owner" in run("plan", whole, part, *limit, status=3).stderr
    assert "no owner" in run("stats", part, "--max-load", "2", status=3).stderr
    run("plan", part, part, *limit)


@pytest.mark.parametrize("ring, old, new", [
    ("{scheme: range, nodes: [{name: a, starts: ['']}, {name: b, starts: [%s]}]}",
     "user1", "user9"),
    ("{hash_tag: '%s', nodes: [a, b]}", "[]", "{}")])
def test_a_change_that_only_real_keys_show_needs_them(ring, old, new):
    rings = write("old.yaml", ring % old), write("new.yaml", ring % new)
    keys = write("keys", "".join(f"user5{{{n}}}\n" for n in range(100)))
    assert json_of("plan", *rings)["moved"] < 0.1
    assert "give them with --keys" in run("plan", *rings, "--max-moved", "0.1", status=3).stderr
    assert "past" in run("plan", *rings, "--max-moved", "0.1", "--keys", keys, status=3).stderr
    run("plan", *rings, "--max-moved", "1", "--keys", keys)


def test_keys_with_no_load_do_not_pass_a_plan(rings):
    run("plan", *rings, "--max-moved", "0.1", "--keys", write("keys", "empty\t0\n"), status=3)


def lines_of(*arguments, **options):
    output = run("lookup", "--json", *arguments, **options).stdout
    return [json.loads(line) for line in output.split("\n")[:-1]]


@pytest.mark.parametrize("explain", [[], ["--explain"]])
def test_json_has_a_line_for_each_key(explain):
    keys = [b'"quoted\\', b"tab\there", b"nul\0", b"\x7f", b"\xff\xfe", b"x" * 70000,
            *Path("/usr/share/dict/words").read_bytes().split()[::9]]
    lines = lines_of(EXAMPLE, "--lines", *explain, stdin=b"\xef\xbb\xbf" + b"\r\n\n".join(keys))
    assert [line["key"].encode() if "key" in line else bytes.fromhex(line["key_hex"])
            for line in lines] == keys
    assert [line["nodes"] for line in lines] == owners(EXAMPLE, keys)


@pytest.mark.parametrize("explain", [[], ["--explain"]])
def test_json_names_stand_ins_and_keys_with_no_owner(explain):
    names = ['a"\\', "é", "c"]
    ring = write("ring.json", json.dumps({"replicas": 2, "nodes": [{"name": n} for n in names]}))
    down = owners(ring, ["k"])[0][0]
    line, = lines_of(ring, "k", "--down", down, *explain)
    assert set(line["nodes"]) == set(names) - {down}
    assert set(line["stands_in_for"]) == {None, down}
    line, = lines_of(ring, "k", *explain, *(f"--down={name}" for name in names), status=1)
    assert (line["key"], line["nodes"]) == ("k", [])


def test_an_explanation_in_json_has_what_the_text_has():
    line, = lines_of(EXAMPLE, "--explain", "user:1")
    text = run("lookup", EXAMPLE, "--explain", "user:1").stdout
    assert len(line["reasons"]) == 3
    for fact in line["hash"], line["position"], line["token"], *line["reasons"]:
        assert f" {fact}\n" in text
