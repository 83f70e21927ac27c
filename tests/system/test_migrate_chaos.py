"""Seeded kills, crashes and failovers, under right and wrong clients, with every write checked.

Each write has a value of its own. A value must survive, where the clients can reach it or in the
list of kept values, unless a client has replaced it or its server lost it before making it durable.
CHAOS_SEEDS sets how many seeds are tried.
"""
import json
import os
import random
import subprocess
import time

import pytest

from command import HASHRING
from resharding import RINGS, Background, ReplicatedPool, redis_pool
from resp import RedisError

KEYS = [b"key:%d" % i for i in range(160)]


def attempt(*options):
    """A run whose exit status may be any."""
    command = [HASHRING, "migrate", *RINGS, "--json", "--allow-client", "*", *options]
    result = subprocess.run(command, capture_output=True, timeout=120)
    assert result.returncode in (0, 1, 3, 4, 5), result.stderr
    return json.loads(result.stdout)


class Chaos:
    def __init__(self, servers, seed):
        self.chance = random.Random(seed)
        self.fault = [None, self.crash, self.fail_over][seed % 3]
        self.pool = (ReplicatedPool(servers) if self.fault == self.fail_over
                     else redis_pool(servers, "--save", 3600, 100_000))
        self.owners = {ring: {key: index for index, keys in enumerate(self.pool.placed(ring, KEYS))
                              for key in keys} for ring in RINGS}
        self.ring, self.is_stopped = "old.yaml", False
        self.serial = 0
        self.latest = {}  # of the writes by the right ring
        self.required = set()
        self.unsecured = [set() for _ in range(4)]
        self.is_detached = False
        for key in KEYS:
            self.write(key, self.ring)
        for index in range(4):
            self.secure(index)

    def write(self, key, ring, deletes=False):
        self.serial += 1
        index, value = self.owners[ring][key], None if deletes else b"%d" % self.serial
        replaced = self.pool.ask(index, *(("GETDEL", key) if deletes else ("GETSET", key, value)))
        self.required.discard(replaced)
        if ring == self.ring:
            assert self.fault or replaced == self.latest.get(key)
            self.required.discard(self.latest.get(key))
            self.latest[key] = value
        if value:
            self.required.add(value)
            self.unsecured[index].add(value)

    def write_wrongly(self):
        """Not while the clients are stopped, when it is open which ring is the wrong one."""
        old, new = (self.owners[ring] for ring in RINGS)
        key = self.chance.choice([key for key in KEYS if old[key] != new[key]])
        self.write(key, RINGS[self.ring == RINGS[0]])

    def secure(self, index):
        if self.fault == self.crash:
            while self.pool.info(index)["rdb_bgsave_in_progress"] != "0" or not self.save(index):
                time.sleep(0.005)
        elif self.fault and (index != 3 or not self.is_detached):
            self.pool.replicate(index)
        else:
            return
        self.unsecured[index].clear()

    def save(self, index):
        try:
            return self.pool.ask(index, "SAVE")
        except RedisError:  # the cleanup has just begun one
            return None

    def crash(self, index):
        self.required -= self.unsecured[index]
        self.pool.crash(index)

    def fail_over(self, index):
        """The destination's replica is cut off first, and promoted at its next turn."""
        self.secure(index)
        if index == 3 and not self.is_detached:
            self.pool.detach(3)
            self.is_detached = True
            return
        self.required -= self.unsecured[index]
        self.pool.fail_over(index)
        self.pool.add_replicas(index)
        self.is_detached &= index != 3

    def act(self):
        roll = self.chance.random()
        index = self.chance.choice([0, 1, 2, 3, 3, 3])
        if roll < 0.006 and self.fault:
            self.fault(index)
        elif roll < 0.03:
            self.secure(index)
        elif not self.is_stopped and roll < 0.15:
            self.write_wrongly()
        elif not self.is_stopped:
            self.write(self.chance.choice(KEYS), self.ring, deletes=roll > 0.9)

    def run_once(self):
        is_new = self.ring == "new.yaml" and not self.is_stopped
        mode = ("--cleanup",) if is_new else ("--abort",) if self.chance.random() < 0.2 else ()
        steps_to_live = self.chance.choice([5, 30, 100, 200, 100_000])
        with Background(*mode, "--rate", 500, "--timeout", 2, "--allow-client", "*",
                        gated=not mode) as run:
            waiting = [run.stop, run.start]
            while run.process.poll() is None and steps_to_live:
                steps_to_live -= 1
                for gate in [gate for gate in waiting if gate.reached.exists()]:
                    self.is_stopped = gate is run.stop
                    self.ring = self.ring if self.is_stopped else "new.yaml"
                    waiting.remove(gate)
                    gate.open()
                self.act()
                time.sleep(0.0005)
            assert run.process.poll() in (None, 0, 1, 3, 4, 5), run.messages.read_text()
        self.recover()

    def recover(self):
        """Does as the manual says. The operator knows which ring the clients were last on."""
        status = attempt("--status")
        if status["truth"] == "in doubt" or (status["truth"], self.ring) == ("old", "new.yaml"):
            assert self.fault or status["phase"] == "none"
            status = attempt("--assume", self.ring[:3])
        if status["truth"] == "old":
            self.is_stopped = False
        elif self.ring == "old.yaml":
            self.is_stopped = True
            if status["outcome"] != "ok":
                attempt("--rescue", "old")
                self.ring, self.is_stopped = "new.yaml", False

    def finish(self):
        if self.is_detached:
            self.fail_over(3)
        self.recover()
        if self.ring == "old.yaml":
            assert attempt("--apply", "--offline")["truth"] == "new"
        result = attempt("--cleanup")
        assert result["problems"] == []
        served = self.pool.served("new.yaml")
        listed = {self.pool.ask(self.pool.addresses.index(each["server"]), "GET", each["name"])
                  for each in result["kept"]}
        assert self.required - set(served.values()) - listed == set()
        assert self.fault or served == {key: value for key, value in self.latest.items() if value}


@pytest.mark.parametrize("seed", range(int(os.environ.get("CHAOS_SEEDS", 9))))
def test_no_acknowledged_write_is_lost(servers, seed):
    chaos = Chaos(servers, seed)
    for _ in range(10):
        chaos.run_once()
    chaos.finish()
