"""Following a pool on a three-member etcd: routing a key, and a change's way to every follower."""
import json
import os
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from measuring import BUILD, HASHRING, TARGET_TITLES, print_heading, print_row, time_text, verdict
from etcd import Etcd
from servers import Servers

BENCH = BUILD / "hashring-bench"
PER_PROCESS = 50
NODES = 100
POINTS, DEFAULT_POINTS = 160, 1024
IDLE_SECONDS = 3


class Spread(NamedTuple):
    adopted: float
    acknowledged: float
    acknowledged_by_default: float
    idle_load: float


def time_routing() -> None:
    with Servers() as servers:
        print(subprocess.check_output([BENCH, "routing", Etcd(servers).new_url()], text=True),
              end="")


def processor_seconds(etcd: Etcd) -> float:
    stats = [Path(f"/proc/{member.process.pid}/stat").read_text().split()
             for member in etcd.members]
    return sum(int(each[13]) + int(each[14]) for each in stats) / os.sysconf("SC_CLK_TCK")


def publish(url: str, nodes: int, points: int, *options: str) -> None:
    ring = {"vnodes": points, "nodes": [f"node-{i}" for i in range(nodes)]}
    subprocess.run([HASHRING, "publish", "-", url, *options], input=json.dumps(ring).encode(),
                   capture_output=True, check=True)


def measure_spread(etcd: Etcd, followers: int) -> Spread:
    url = etcd.new_url()
    publish(url, NODES, POINTS)
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(
            [BENCH, "followers", url, f"process-{i}", str(PER_PROCESS)], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE)) for i in range(followers // PER_PROCESS)]

        def last_adoption() -> float:
            return max(float(each.stdout.readline()) for each in processes if each.stdout)

        def change(nodes: int, points: int) -> tuple[float, float]:
            time.sleep(0.2)
            start = time.monotonic()
            publish(url, nodes, points, "--cache")
            # With the ring that the pool has, --stream only waits for every acknowledgement.
            publish(url, nodes, points, "--stream", "false")
            return last_adoption() - start, time.monotonic() - start

        def median_times(points: int, changes: int) -> list[float]:
            times = [change(NODES + 1 + i, points) for i in range(changes)]
            return [statistics.median(column) for column in zip(*times)]

        last_adoption()
        adopted, acknowledged = median_times(POINTS, 5)
        before = processor_seconds(etcd)
        time.sleep(IDLE_SECONDS)
        load = (processor_seconds(etcd) - before) / IDLE_SECONDS
        _, by_default = median_times(DEFAULT_POINTS, 3)
    return Spread(adopted, acknowledged, by_default, load)


def time_spread() -> None:
    with Servers() as servers:
        etcd = Etcd(servers)
        few, many = measure_spread(etcd, 50), measure_spread(etcd, 500)
    print_heading(TARGET_TITLES)
    measures = ["500 followers have adopted a change", "they have all acknowledged it",
                f"the same, {DEFAULT_POINTS} points a node"]
    for measure, small, large in zip(measures, few, many):
        print_row([measure, time_text(large), f"50 followers: {time_text(small)}",
                   f"{large / small:.1f}x the time", verdict("under 1 s", large < 1)])
    print_row(["etcd's three members, with 500 idle followers", f"{many.idle_load:.0%} of a core",
               f"50 followers: {few.idle_load:.0%}",
               f"{many.idle_load / few.idle_load:.1f}x the load", ""])
