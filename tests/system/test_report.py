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
  colours: new Set(all('#owners path').map((arc) => getComputedStyle(arc).stroke)).size,
  moving: all('#moves path').length, transfers: all('.transfers bdi').length / 2,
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
    assert (seen["foreign"], seen["overflow"]) == (0, 0)
    assert seen["ring"][0] > 200 and seen["ring"][0] == pytest.approx(seen["ring"][1], abs=2)
    return seen


@pytest.mark.parametrize("count", [3, 30, 1000])
def test_a_change(count):
    names = [f"cache-{number}" for number in range(count)]
    run("new", "--replicas", "2", *names, "-o", "old.yaml")
    run("add", "old.yaml", "new", "-o", "new.yaml")
    seen = seen_in_browser("old.yaml", "new.yaml")
    plan = json_of("plan", "old.yaml", "new.yaml")
    assert sorted(seen["names"]) == sorted([*names, "new"])
    assert seen["colours"] >= min(count + 1, 200)
    assert seen["moving"] > 0 and seen["transfers"] == min(len(plan["transfers"]), 300)
    assert float(seen["heading"].split("%")[0]) == pytest.approx(100 * plan["moved"], rel=0.01)
    assert seen["height"] < 1500


@pytest.mark.parametrize("width", [1200, 420])
def test_names_stay_text_and_bars_follow_shares(width):
    nodes = [{"name": name, "zone": name, "weight": weight}
             for name, weight in zip([*HOSTILE, "x" * 255], [1, 2, 4, 0])]
    ring = write("ring.json", json.dumps({"scheme": "modulo", "nodes": nodes}))
    seen = seen_in_browser(ring, width=width)
    assert seen["names"] == [node["name"] for node in nodes]
    assert [4 * bar / seen["bars"][2] for bar in seen["bars"]] == pytest.approx(
        [1, 2, 4, 0], abs=0.02)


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
