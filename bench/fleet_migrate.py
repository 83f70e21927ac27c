"""`hashring migrate URL NEW` under twenty processes that count through Redis."""
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import BUILD, HASHRING, print_heading, print_row, time_text, verdict
from counters import Counter, Trap
from etcd import Etcd
from migrate import SOURCES, load, output_of, placement
from servers import HOST, Servers

CLIENTS, KEYS_EACH, PAUSE = 20, 200, 0.005
IDLE_KEYS, ROUNDS = 50_000, 5

Migration = Callable[[str, Path, list[Counter]], None]


def undisturbed(url: str, ring: Path, counters: list[Counter]) -> None:
    output_of(HASHRING, "migrate", url, ring, "--apply")


def start(url: str, ring: Path) -> "subprocess.Popen[bytes]":
    return subprocess.Popen([HASHRING, "migrate", url, ring, "--apply"],
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def killed(url: str, ring: Path, counters: list[Counter]) -> None:
    with Trap(url, HOST, "new", after=False) as trap, start(trap.url, ring) as run:
        assert trap.caught.wait(60)
        run.kill()
    time.sleep(2)
    undisturbed(url, ring, counters)


def stalled(url: str, ring: Path, counters: list[Counter]) -> None:
    with Trap(url, HOST, "hold", after=False) as trap, start(trap.url, ring) as run:
        assert trap.caught.wait(60)
        counters[0].stall()
        trap.release()
        time.sleep(2)
        counters[0].resume()
        assert run.wait() == 0


def count_during(url: str, migration: Migration) -> list[Any]:
    """Each client's report."""
    with Servers() as servers:
        addresses = [servers.redis().address for _ in range(SOURCES + 1)]
        old, new = servers.root / "old.yaml", servers.root / "new.yaml"
        output_of(HASHRING, "new", *addresses[:SOURCES], "-o", old)
        output_of(HASHRING, "add", old, addresses[SOURCES], "-o", new)
        for address, part in placement(old, [b"idle:%d" % i for i in range(IDLE_KEYS)]).items():
            load(address, part)
        output_of(HASHRING, "publish", old, url)
        counters = [Counter(BUILD, url, f"web-{i}", KEYS_EACH, PAUSE) for i in range(CLIENTS)]
        try:
            for counter in counters:
                counter.expect("ready")
            migration(url, new, counters)
            return [counter.finish() for counter in counters]
        finally:
            for counter in counters:
                counter.kill()


def longest(reports: list[Any], field: str) -> float:
    return float(max(report[field] for report in reports))


def check_targets() -> None:
    with Servers() as servers:
        etcd = Etcd(servers)
        rounds = [count_during(etcd.new_url(), undisturbed) for _ in range(ROUNDS)]
        faults = {"the migrator is killed": count_during(etcd.new_url(), killed),
                  "a client stalls": count_during(etcd.new_url(), stalled)}
    reports = [report for each in [*rounds, *faults.values()] for report in each]
    requests, failures, wrong = (sum(report[field] for report in reports)
                                 for field in ("requests", "failures", "wrong"))
    waits = [longest(each, "moving_wait") for each in rounds]
    print_heading(["measure", "ours", "target"])
    print_row([f"failed requests; wrong counters, of {requests:,}", f"{failures}; {wrong}",
               verdict("0; 0", not failures and not wrong)])
    print_row([f"longest wait for a moving key, in {ROUNDS} runs",
               f"{time_text(max(waits))} (median run: {time_text(statistics.median(waits))})",
               verdict("at most 75 ms", max(waits) <= 0.075)])
    other = longest(reports, "other_wait")
    print_row(["longest wait for any other key, in all runs", time_text(other),
               verdict("no hold", other < min(waits))])
    for fault, each in faults.items():
        wait = longest(each, "moving_wait")
        print_row([f"longest wait when {fault} in the hold", time_text(wait),
                   verdict("at most 1.5 s", wait <= 1.5)])
