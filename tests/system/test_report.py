"""The report as a browser shows it."""
import html
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from command import ROOT, json_of, run, write
from servers import program

HOSTILE = ["<script>document.title='owned'</script>", '"><img src=x onerror=alert(1)>', "&amp; é"]

# The report allows no scripts, so a second page frames it and measures what was laid out.
PROBE = """<iframe src=report.html width=%d height=900 onload="
const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
const size = (selector) => page.querySelector(selector).getBoundingClientRect();
document.querySelector('pre').textContent = JSON.stringify({
  foreign: all('script, img, link, iframe, a, [src], [href]').length,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  height: size('body').height, ring: [size('#owners').width, size('#owners').height],
  segments: all('#owners title').map((title) => title.textContent),
  ribbons: all('.ribbons title').map((title) => title.textContent),
  moving: all('#moves path').length, transfers: all('.transfers bdi').length / 2,
  clipped: all('#labels text').filter((label) => {
    const box = label.getBoundingClientRect(), frame = size('#circle');
    return box.left < frame.left || box.right > frame.right || box.top < frame.top ||
           box.bottom > frame.bottom}).length,
  rows: all('#shares td.name').map((cell) => cell.textContent),
  narrowest: Math.min(...all('td.name').map((cell) => cell.offsetWidth || Infinity)),
  extremes: all('#extremes bdi').map((name) => name.textContent),
  notes: all('.note').map((note) => note.textContent).join(),
  header: page.querySelector('header').textContent,
  names: all('#shares bdi').map((name) => name.textContent),
  bars: all('#shares b').map((bar) => bar.getBoundingClientRect().width),
  heading: page.querySelector('h1').textContent})"></iframe><pre></pre>"""


def seen_in_browser(*rings, width=1200):
    run("report", *rings, "-o", "report.html")
    assert Path("report.html").stat().st_size < 2_000_000
    page = subprocess.run(
        [program("chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
         f"--user-data-dir={Path('profile').resolve()}", *["--no-sandbox"] * (os.geteuid() == 0),
         "--dump-dom", Path(write("probe.html", PROBE % width)).resolve().as_uri()],
        capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", page, re.S)[1]))
    assert (seen["foreign"], seen["overflow"], seen["clipped"]) == (0, 0, 0)
    assert seen["ring"][0] > 150 and seen["ring"][0] == pytest.approx(seen["ring"][1], rel=0.02)
    return seen


def shares_in(titles):
    found = (re.match(r"(.*): ([\d.]+)%", title) for title in titles)
    return {match[1]: float(match[2]) / 100 for match in found}


@pytest.mark.parametrize("count", [3, 30, 1000])
def test_a_change(count):
    names = [f"cache-{number}" for number in range(count)]
    run("new", "--replicas", "2", *names, "-o", "old.yaml")
    run("add", "old.yaml", "new", "-o", "new.yaml")
    seen = seen_in_browser("old.yaml", "new.yaml")
    plan = json_of("plan", "old.yaml", "new.yaml")
    assert sorted(seen["names"]) == sorted([*names, "new"])
    senders = names if count < 1000 else ["unchanged (1000)"]
    assert shares_in(seen["segments"]).keys() == {*senders, "new"}
    assert shares_in(seen["segments"])["new"] == pytest.approx(plan["nodes"][-1]["after"], rel=0.01)
    assert shares_in(seen["ribbons"]).keys() == {f"{name} to new" for name in senders}
    assert sum(shares_in(seen["ribbons"]).values()) == pytest.approx(plan["moved"], rel=0.01)
    for path in "old.yaml", "new.yaml":
        assert f"{path}, fingerprint {json_of('stats', path)['fingerprint']}" in seen["header"]
    assert seen["transfers"] == min(len(plan["transfers"]), 300)
    assert float(seen["heading"].split("%")[0]) == pytest.approx(100 * plan["moved"], rel=0.01)
    assert seen["height"] < 1500


def test_arcs_are_drawn_while_they_are_few():
    run("new", "--vnodes", "8", "a", "b", "c", "-o", "old.yaml")
    run("add", "old.yaml", "d", "-o", "new.yaml")
    seen = seen_in_browser("old.yaml", "new.yaml")
    assert set(seen["segments"]) == set("abcd") and len(seen["segments"]) > 20
    assert 0 < seen["moving"] <= 8 and not seen["ribbons"]


@pytest.mark.parametrize("each", [2, 50])
def test_nodes_are_grouped_by_datacenter_and_zone(each):
    places = [(site, rack) for _ in range(each) for rack in ("r10", "r2") for site in ("us", "eu")]
    nodes = [{"name": f"n{number}", "datacenter": site, "zone": rack,
              "tokens": [str((number * 7919 + token * 104729) ** 3 % 2 ** 64 - 2 ** 63)
                         for token in range(500, 564)]}
             for number, (site, rack) in enumerate(places)]
    ring = write("ring.json", json.dumps(
        {"scheme": "cassandra", "replicas": {"us": 2, "eu": 1}, "nodes": nodes}))
    seen = seen_in_browser(ring)
    expected = []
    for place in ("eu", "r2"), ("eu", "r10"), ("us", "r2"), ("us", "r10"):
        expected += [f"{'/'.join(place)} {each} nodes",
                     *(node["name"] for node, own in zip(nodes, places) if own == place)]
    assert seen["rows"] == expected
    assert len(seen["segments"]) == (8 if each == 2 else 4)
    assert sum(shares_in(seen["segments"]).values()) == pytest.approx(1, abs=0.01)


def test_many_changes_and_many_zones_share_segments():
    for path, first in ("old.yaml", 0), ("new.yaml", 16), ("far.yaml", 100):
        nodes = [f"n{number},zone=z{number % 40}" for number in range(first, 200 + first // 99)]
        run("new", "--vnodes", "20", *nodes, "-o", path)
    assert len(seen_in_browser("old.yaml", "new.yaml")["segments"]) == 40 + 16
    assert {"removed (100)", "added (1)"} < shares_in(
        seen_in_browser("old.yaml", "far.yaml")["segments"]).keys()


@pytest.mark.parametrize("width", [1200, 420])
def test_names_stay_text_and_bars_follow_shares(width):
    nodes = [{"name": name, "zone": name, "weight": weight}
             for name, weight in zip([*HOSTILE, "x" * 255], [1, 2, 4, 0])]
    ring = write("<img src=x>.json", json.dumps({"scheme": "modulo", "nodes": nodes}))
    seen = seen_in_browser(ring, width=width)
    assert ring in seen["header"]
    bars = {name: 4 * bar / max(seen["bars"]) for name, bar in zip(seen["names"], seen["bars"])}
    assert bars == pytest.approx({node["name"]: node["weight"] for node in nodes}, abs=0.02)


def test_nodes_with_no_weight_are_not_the_least_loaded():
    nodes = [f"n{number},weight={int(number >= 10)}" for number in range(60)]
    run("new", "--vnodes", "50", *nodes, "-o", "ring.yaml")
    stats = json_of("stats", "ring.yaml")
    seen = seen_in_browser("ring.yaml")
    assert seen["extremes"][-1] == min(stats["nodes"][10:], key=lambda node: node["share"])["name"]
    assert f"down to {stats['low_to_mean']:.3f}" in seen["notes"]
    assert shares_in(seen["segments"])["no weight (10)"] == 0


def test_names_keep_their_room_on_a_phone():
    for path, count in ("old.yaml", 2000), ("new.yaml", 2001):
        run("new", "--vnodes", "8", *(f"cache-{number}" for number in range(count)), "-o", path)
    assert seen_in_browser("old.yaml", "new.yaml", width=360)["narrowest"] > 80


def test_a_thousand_of_the_longest_names_stay_under_two_megabytes():
    for path, prefix in ("old.json", "a"), ("new.json", "b"):
        names = [f"{prefix}{number:04}" + "&" * 250 for number in range(1000)]
        nodes = [{"name": name, "zone": name} for name in names]
        write(path, json.dumps({"vnodes": 4, "nodes": nodes}))
    assert len(run("report", "old.json", "new.json", "-o", "-").stdout.encode()) < 2_000_000


@pytest.mark.parametrize("ring", sorted(ROOT.glob("tests/pinned/*/ring.yaml")),
                         ids=lambda path: path.parent.name)
def test_every_scheme_can_be_drawn(ring):
    for rings in [ring], [ROOT / "examples/ring.yaml", ring]:
        page = run("report", *rings, "-o", "-").stdout
        assert "<path" in page and not re.search(r"\b(nan|inf)\b", page)


@pytest.mark.parametrize("pattern", [
    "cassandra-%d.cassandra.default.svc", "redis-sessions-prod-%d.eu-west.internal:6379",
    "é" * 9 + "%d" + "é" * 9, "%d.cache.sessions.example.internal", "x" * 30 + "%d"])
def test_shortened_labels_differ(pattern):
    run("new", *(pattern % number for number in range(12)), "-o", "ring.yaml")
    page = run("report", "ring.yaml", "-o", "-").stdout
    labels = re.findall("<text class=(?:left|right) [^>]*>(.*)<", page)
    assert len(set(labels)) == 12 and all(len(label) <= 21 for label in labels)
