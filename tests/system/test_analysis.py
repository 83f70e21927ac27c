"""`stats`, `plan` and `compare` as the command shows them; the unit tests check their sums."""
import os
import pty
import re
import subprocess
import time

import pytest

from command import HASHRING, ROOT, error_of, json_of, owners, primaries, run, write

KEYS = [f"user:{number}" for number in range(3000)]


@pytest.fixture(autouse=True)
def rings(in_scratch_folder):
    write("old.yaml", "{replicas: 2, nodes: [a, b, c]}")
    write("new.yaml", "{replicas: 2, nodes: [a, b, {name: c, address: 'h:1'}, d]}")
    write("keys", "\n".join(KEYS))


def test_stats_json():
    stats = json_of("stats", ROOT / "examples/ring.yaml")
    assert [node["weight"] for node in stats["nodes"]] == [1, 2, 1.5, 1.5, 2, 1]
    assert stats["peak_to_mean"] == pytest.approx(
        max(node["share"] * 9 / node["weight"] for node in stats["nodes"]), abs=1e-12)
    assert [zone["share"] for zone in stats["zones"]] == pytest.approx([1 / 3] * 3)
    assert sum(heir["fraction"] for heir in stats["nodes"][0]["heirs"]) == pytest.approx(1)
    assert stats["warnings"] == []


def test_keys_may_carry_a_size():
    write("ring.yaml", "{scheme: range, nodes: [{name: a, starts: ['']}, {name: b, starts: [m]}]}")
    lines = b"\xef\xbb\xbfapple\t6\t\r\n\r\nbanana\r\nzebra\t2.5 \r\nyak\t5e-1"
    stats = json_of("stats", "ring.yaml", "--keys", "-", stdin=lines)
    assert ([node["share"] for node in stats["nodes"]], stats["keys"]) == ([0.7, 0.3], 4)
    for bad in "many", "-1", "1,5", "nan", "1\t2":
        assert "line 3" in error_of("stats", "ring.yaml", "--keys", "-", stdin=f"a\n\nb\t{bad}\n")
    assert "no keys" in error_of("stats", "ring.yaml", "--keys", "-", stdin="\n")
    assert "--keys" in json_of("stats", "ring.yaml")["warnings"][0]


@pytest.mark.parametrize("command", [["stats", "big.yaml"], ["plan", "old.yaml", "big.yaml"]])
def test_many_nodes_are_summarised_after_the_verdict(command):
    run("new", "--vnodes", "16", *(f"node-{number}" for number in range(500)), "-o", "big.yaml")
    lines = run(*command).stdout.splitlines()
    assert "%" in lines[0] and len(lines) < 40 and "█" in "".join(lines)
    assert len(run(*command, "--all").stdout.splitlines()) > 500


def test_columns_line_up_whatever_the_script():
    lines = run("stats", "-", stdin="nodes: [abcdef, 日本語, ééé]").stdout.splitlines()
    assert [line.index(" 1 ") for line in lines[-3:]] == [12, 9, 12]


def test_plan_json_and_address_changes():
    plan = json_of("plan", "old.yaml", "new.yaml")
    assert plan["ideal"] == pytest.approx(0.25)
    assert plan["moved"] == pytest.approx(sum(move["share"] for move in plan["transfers"]))
    assert {move["to"] for move in plan["transfers"]} == {"d"}
    assert plan["address_changes"] == [{"name": "c", "from": "c", "to": "h:1"}]
    assert "address of c changes" in run("plan", "old.yaml", "new.yaml").stdout


def test_the_listed_keys_are_those_that_lookups_move():
    expected = [[key, *set(old) - set(new), "d"] for key, old, new in
                zip(KEYS, owners("old.yaml", KEYS), owners("new.yaml", KEYS)) if "d" in new]
    arguments = ["plan", "old.yaml", "new.yaml", "--keys", "keys", "--list"]
    assert [line.split("\t") for line in run(*arguments).stdout.splitlines()] == expected
    plan = json_of(*arguments)
    assert [list(move.values()) for move in plan["moving_keys"]] == expected
    assert plan["moved"] == pytest.approx(len(expected) / 2 / len(KEYS))
    write("keys", "\n".join(key.encode().hex() for key in KEYS))
    assert run(*arguments, "--hex").stdout.split()[::3] == [
        row[0].encode().hex() for row in expected]


def test_ranges_are_in_the_schemes_own_units():
    head = "{scheme: cassandra, nodes: [{name: a, tokens: [-100, 50]}, {name: b, tokens: [0]}"
    write("old.yaml", head + "]}")
    write("new.yaml", head + ", {name: c, tokens: [-9223372036854775808, -200, 20]}]}")
    assert run("plan", "old.yaml", "new.yaml", "--ranges").stdout == (
        "(50, -200]\ta\tc\n(0, 20]\ta\tc\n")
    assert json_of("plan", "old.yaml", "new.yaml", "--ranges")["ranges"][0] == {
        "start": "50", "end": "-200", "from": "a", "to": "c", "holders": ["a"],
        "share": pytest.approx(1)}
    assert json_of("plan", "old.yaml", "old.yaml", "--ranges")["ranges"] == []
    write("old.yaml", "{scheme: range, nodes: [{name: a, starts: ['']}]}")
    write("new.yaml",
          "{scheme: range, nodes: [{name: a, starts: ['', p]}, {name: b, starts: [m, x]}]}")
    assert run("plan", "old.yaml", "new.yaml", "--ranges").stdout == (
        '["m", "p")\ta\tb\n["x", end)\ta\tb\n')


def test_modulo_is_sampled_and_says_so():
    write("old.yaml", "{scheme: modulo, nodes: [a, b, c, d]}")
    write("new.yaml", "{scheme: modulo, nodes: [a, b, c, d, e]}")
    plan = json_of("plan", "old.yaml", "new.yaml")
    assert plan["method"] == "sampled" and "sampled" in plan["warnings"][0]
    assert (plan["moved"], plan["between_unchanged"]) == pytest.approx((0.8, 0.6), abs=0.003)
    assert "from (unchanged)" in run("plan", "old.yaml", "new.yaml").stdout
    assert "--list" in error_of("plan", "old.yaml", "new.yaml", "--ranges")
    assert set(primaries("new.yaml", KEYS)) == set("abcde")


def test_compare_measures_what_each_scheme_is_known_for():
    rows = {row["name"]: row for row in json_of("compare", "--nodes", "4")["schemes"]}
    assert rows["modulo"]["moved_on_add"] == pytest.approx(0.8, abs=0.01)
    for name in "directory", "balanced", "ring, 1024 vnodes", "maglev", "rendezvous":
        assert rows[name]["moved_on_add"] == pytest.approx(0.2, abs=0.02)
        assert rows[name]["moved_on_remove"] == pytest.approx(0.25, abs=0.02)
    assert rows["jump"]["moved_on_add"] == pytest.approx(0.2, abs=0.01)
    assert rows["jump"]["moved_on_remove"] > 0.4  # the node after the middle one is renumbered
    assert rows["range"]["hot_spot"] == 1
    assert rows["ring, 1 vnode"]["peak_to_mean"] > rows["ring, 1024 vnodes"]["peak_to_mean"]
    assert rows["directory"]["state_bytes"] > 100 * rows["modulo"]["state_bytes"]
    assert "3,000 keys" in run("compare", "--keys", "keys").stdout


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    shown, deadline = b"", time.monotonic() + 60
    with subprocess.Popen([HASHRING, "stats", "old.yaml", "--keys", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=theirs, bufsize=0) as process:
        while b"keys read" not in shown and time.monotonic() < deadline:
            process.stdin.write(b"key\n" * 1000)
            try:
                shown += os.read(ours, 1000)
            except BlockingIOError:
                pass
        process.stdin.close()
    assert re.match(rb"\r\d+ keys read", shown)


@pytest.mark.parametrize("size, shown", [(99_960, "10.0%"), (99_940, "9.99%"), (9_999, "1.00%")])
def test_a_share_that_rounds_up_keeps_three_figures(size, shown):
    run("new", "--scheme", "range", "a,start=", "b,start=m", "-o", "ring.yaml")
    write("keys", f"a\t{size}\nz\t{1_000_000 - size}\n")
    assert f" {shown} " in run("stats", "ring.yaml", "--keys", "keys").stdout
