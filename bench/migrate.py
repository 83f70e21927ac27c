"""`hashring migrate` against Redis's own ways of moving keys.

Every method grows three servers to four, so about a quarter of the keys move. Our times are those
of the whole command with its defaults, checks and sealing included.
"""
import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from measuring import (HASHRING, TARGET_TITLES, print_heading, print_row, seconds_for, time_text,
                       verdict)
from redis_cluster import SLOTS, Cluster
from resp import Redis, encode
from servers import Servers, connect, program

KEY_COUNT, ROUNDS = 1_000_000, 3
SOURCES = 3
LAYOUT = [range(5461), range(5461, 10922), range(10922, SLOTS), range(0)]  # of a cluster
VALUE = b"0123456789abcdef"
SCAN_COUNT = 4000  # about a thousand keys to each MIGRATE


def output_of(*command: object, stdin: bytes = b"") -> bytes:
    result = subprocess.run([str(word) for word in command], input=stdin, capture_output=True,
                            timeout=600)
    if result.returncode:
        sys.exit(f"{command[0]} failed: {(result.stdout + result.stderr).decode()}")
    return result.stdout


def ask(address: str, *command: object) -> Any:
    with Redis(address) as server:
        return server(*command)


def placement(ring: Path, keys: list[bytes]) -> dict[str, list[bytes]]:
    parts: dict[str, list[bytes]] = {}
    for line in output_of(HASHRING, "lookup", ring, stdin=b"\n".join(keys)).splitlines():
        key, node = line.split(b"\t")
        parts.setdefault(node.decode(), []).append(key)
    return parts


def load(address: str, keys: list[bytes]) -> None:
    with Redis(address) as server:
        for first in range(0, len(keys), 5000):
            server("MSET", *(word for key in keys[first:first + 5000] for word in (key, VALUE)))


def migrate_in_batches(source: str, destination: str, moving: frozenset[bytes]) -> None:
    """Scans a source, with each page's MIGRATE pipelined behind the next SCAN.

    So that Python costs the baseline next to nothing, the owners are known beforehand and a page
    is split in one call.
    """
    host, port = destination.split(":")
    with connect(source) as connection, connection.makefile("rb") as replies:
        connection.sendall(encode(["SCAN", 0, "COUNT", SCAN_COUNT]) + b"PING\r\n")
        cursor = b""
        while cursor != b"0":
            page = b""
            while not page.endswith(b"+PONG\r\n"):
                page += replies.read1(1 << 20)
            words = page[page.index(b"*2\r\n"):].split(b"\r\n")
            cursor, batch = words[2], moving.intersection(words[5::2])
            request = b"" if cursor == b"0" else encode(["SCAN", cursor, "COUNT", SCAN_COUNT])
            if batch:
                request = encode(["MIGRATE", host, port, "", 0, 60000, "COPY", "REPLACE", "KEYS",
                                  *batch]) + request
            connection.sendall(request + b"PING\r\n")
        while replies.readline() not in (b"+PONG\r\n", b""):
            pass


class Standalone:
    """Three loaded servers and an empty one. Each method leaves them so, and gives its seconds."""

    def __init__(self, servers: Servers, keys: list[bytes]) -> None:
        self.addresses = [servers.redis().address for _ in range(SOURCES + 1)]
        self.added = self.addresses[-1]
        self.rings = [servers.root / "old.yaml", servers.root / "new.yaml"]
        for ring, count in zip(self.rings, (SOURCES, SOURCES + 1)):
            output_of(HASHRING, "new", "--scheme", "twemproxy", "--hash", "md5",
                      *self.addresses[:count], "-o", ring)
        for address, part in placement(self.rings[0], keys).items():
            load(address, part)
        self.moving = frozenset(placement(self.rings[1], keys)[self.added])

    def hashring(self, *options: str) -> Any:
        return json.loads(output_of(HASHRING, "migrate", *self.rings, "--json", *options))

    def check_and_reset(self) -> None:
        for address in self.addresses:
            ask(address, "DEL", "__hashring_migration__")
        assert ask(self.added, "DBSIZE") == len(self.moving)
        ask(self.added, "FLUSHALL")
        ask(self.added, "CLIENT", "KILL", "TYPE", "normal")  # MIGRATE keeps its connections

    def clean_up_and_reset(self) -> float:
        seconds = seconds_for(lambda: self.hashring("--cleanup"))
        self.check_and_reset()
        for address, part in placement(self.rings[0], list(self.moving)).items():
            load(address, part)
        return seconds

    def offline(self) -> list[float]:
        """The whole of --apply, the part of it that is sealing, and then --cleanup."""
        began = time.perf_counter()
        report = self.hashring("--apply", "--offline")
        return [time.perf_counter() - began, report["seal_seconds"], self.clean_up_and_reset()]

    def gap(self) -> float:
        """From the stop command to the start command, with 2,000 moving keys dirty at the stop."""
        folder = self.rings[0].parent
        stop = ""
        for address, part in placement(self.rings[0], list(self.moving)[:2000]).items():
            host, port = address.split(":")
            (folder / port).write_bytes(b"".join(encode(["SET", key, VALUE]) for key in part))
            stop += f"{program('redis-cli')} -h {host} -p {port} --pipe <{folder / port} && "
        self.hashring("--apply", "--stop", f"{stop} date +%s.%N >{folder}/stopped",
                      "--start", f"date +%s.%N >{folder}/started")
        self.clean_up_and_reset()
        return float((folder / "started").read_text()) - float((folder / "stopped").read_text())

    def batched_migrate(self, at_once: bool) -> float:
        workers = [multiprocessing.get_context("fork").Process(
            target=migrate_in_batches, args=(source, self.added, self.moving))
            for source in self.addresses[:SOURCES]]
        began = time.perf_counter()
        for worker in workers:
            worker.start()
            if not at_once:
                worker.join()
        for worker in workers:
            worker.join()
        seconds = time.perf_counter() - began
        self.check_and_reset()
        return seconds


def reshard_rate(keys: list[bytes]) -> float:
    with Servers() as servers:
        cluster = Cluster(servers, LAYOUT)
        cluster.store(("SET", key, VALUE) for key in keys)
        seconds = seconds_for(lambda: output_of(
            program("redis-cli"), "--cluster", "reshard", cluster.address(0),
            "--cluster-from", ",".join(cluster.ids[:SOURCES]), "--cluster-to", cluster.ids[SOURCES],
            "--cluster-slots", SLOTS // (SOURCES + 1), "--cluster-yes"))
        return int(cluster.ask(SOURCES, "DBSIZE")) / seconds


def print_rates(measure: str, ours: float, rival: str, theirs: float, target: int) -> None:
    print_row([measure, f"{ours:,.0f} keys/s", f"{rival}: {theirs:,.0f} keys/s",
               f"{ours / theirs:.1f}x faster",
               verdict(f"at least {target}x", ours / theirs >= target)])


def compare_with_redis() -> None:
    keys = [b"user:%d" % number for number in range(KEY_COUNT)]
    with Servers() as servers:
        pool = Standalone(servers, keys)
        rounds = [[*pool.offline(), pool.batched_migrate(False), pool.batched_migrate(True),
                   pool.gap()] for _ in range(ROUNDS)]
    apply, seal, cleanup, in_turn, at_once, gap = (float(statistics.median(column))
                                                   for column in zip(*rounds))
    count = len(pool.moving)
    reshard = reshard_rate(keys)
    print_heading(TARGET_TITLES)
    print_rates("`migrate --apply --offline`", count / apply, "`redis-cli --cluster reshard`",
                reshard, 5)
    for rival, seconds in ("one source at a time", in_turn), ("all sources at once", at_once):
        print_rates("", count / apply, f"batched `MIGRATE COPY`, {rival}", count / seconds, 2)
    print_rates("the same and `--cleanup`", count / (apply + cleanup), "`reshard`, which deletes",
                reshard, 5)
    for step, seconds in ("sealing, within `--apply`", seal), ("`--cleanup`", cleanup):
        print_row([step, f"{time_text(seconds / count)} a moving key",
                   f"`--apply`: {time_text(apply / count)}", f"{seconds / apply:.2f}x the time",
                   ""])
    print_row(["stop to start, 2,000 dirty keys", time_text(gap), "", "",
               verdict("under 500 ms", gap < 0.5)])
