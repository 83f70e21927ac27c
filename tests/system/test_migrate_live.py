"""Resharding behind twemproxy, under writers that check every acknowledged write and delete."""
import os
import random
import re
import shlex
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from command import BUILD, ROOT, run, write
from resharding import (NEEDS_ATTENTION, Background, RedisPool, ReplicatedPool, kept_in, migrate,
                        report)
from resp import Redis, RedisError
from servers import HOST, free_port, program, wait_for


class Writer(threading.Thread):
    """Has keys of its own, and knows what each may hold: a request cut short may have run."""

    def __init__(self, address, password, data):
        super().__init__()
        self.address, self.password = address, password
        self.possible = {key: {value} for key, value in data.items()}
        self.acknowledged = 0
        self.wrong = []
        self.must_end = threading.Event()

    def step(self, proxy, key, value):
        found = proxy("GET", key)
        if found not in self.possible[key]:
            self.wrong.append((key, found))
        self.possible[key].add(value)
        proxy(*(("SET", key, value) if value else ("DEL", key)))
        self.possible[key] = {value}
        self.acknowledged += 1

    def run(self):
        keys = list(self.possible)
        chance = random.Random(keys[0])
        while not self.must_end.is_set():
            try:
                with Redis(self.address, password=self.password) as proxy:
                    while not self.must_end.is_set():
                        value = b"%d" % chance.getrandbits(60) if chance.random() < 0.7 else None
                        self.step(proxy, chance.choice(keys), value)
            except (OSError, RedisError):
                time.sleep(0.005)


class Load:
    def __init__(self, address, pool):
        items = list(pool.data.items())
        self.pool = pool
        self.writers = [Writer(address, pool.password, dict(items[first::3]))
                        for first in range(3)]

    def __enter__(self):
        for writer in self.writers:
            writer.start()
        return self

    def __exit__(self, *exception):
        for writer in self.writers:
            writer.must_end.set()
            writer.join()

    def wait_for_more(self, count=100):
        goals = [(writer, writer.acknowledged + count) for writer in self.writers]
        wait_for(lambda: all(writer.acknowledged >= goal for writer, goal in goals))

    def assert_no_wrong_key(self):
        """Leaves what the keys hold now in the pool's data."""
        self.pool.data = {}
        for writer in self.writers:
            assert writer.wrong == []
            with Redis(writer.address, password=writer.password) as proxy:
                found = proxy.pipeline(("GET", key) for key in writer.possible)
            for (key, possible), value in zip(writer.possible.items(), found):
                assert value in possible, key
                self.pool.data.update({key: value} if value else {})


def configure_proxy(path, listen, addresses, distribution="ketama", db=0, password=""):
    write(path, f"sessions:\n  listen: {listen}\n  redis: true\n  distribution: {distribution}\n"
                + (f"  redis_db: {db}\n" if db else "")
                + (f"  redis_auth: {password}\n" if password else "") + "  servers:\n"
                + "".join(f"    - {address}:1 n{i}\n" for i, address in enumerate(addresses)))


def switch_proxy(migration, load, proxy, servers, listen):
    """Does the work of the stop and start commands, and leaves the start gate shut."""
    migration.wait_at(migration.stop)
    load.wait_for_more()
    proxy.stop()
    migration.stop.open()
    migration.wait_at(migration.start)
    servers.nutcracker("new.yml", listen)


@pytest.mark.parametrize("old, new, distribution, db", [
    (3, 4, "ketama", 0), (4, 3, "ketama", 0), (3, 4, "modula", 0), (4, 3, "modula", 0),
    (3, 4, "ketama", 3)])
def test_no_write_is_lost(servers, old, new, distribution, db):
    pool = RedisPool([servers.redis() for _ in range(4)])
    pool.db = db
    listen = f"{HOST}:{free_port()}"
    for name, count in ("old", old), ("new", new):
        configure_proxy(f"{name}.yml", listen, pool.addresses[:count], distribution, db)
        run("import", "twemproxy", f"{name}.yml", "-o", f"{name}.yaml")
    pool.fill(6000)
    proxy = servers.nutcracker("old.yml", listen)
    with Load(listen, pool) as load:
        load.wait_for_more()
        with Background("--rate", 10000, gated=True) as migration:
            switch_proxy(migration, load, proxy, servers, listen)
            load.wait_for_more()
            migration.start.open()
            assert migration.finish()["truth"] == "new"
        migrate("--cleanup")
        load.wait_for_more()
    load.assert_no_wrong_key()
    pool.assert_holds_only("new.yaml")


def test_a_production_pool_and_a_forgotten_proxy(servers):
    pool = ReplicatedPool(servers, password="sesame")
    pool.watch_with_sentinels(3)
    login = ("--auth-file", write("secret", "sesame"))
    listen, forgotten = (f"{HOST}:{free_port()}" for _ in range(2))
    for name, address, count in ("old", listen, 3), ("new", listen, 4), ("stale", forgotten, 3):
        configure_proxy(f"{name}.yml", address, pool.addresses[:count], password="sesame")
        run("import", "twemproxy", f"{name}.yml", "-o", f"{name}.yaml")
    pool.fill(6000)
    moving = [key for key, _, _ in pool.moving()]
    unseen = [key for key, _, _ in pool.moving([b"unseen:%d" % i for i in range(200)])]
    stale = {key: b"stale " + key for key in moving[:50] + unseen}
    proxy = servers.nutcracker("old.yml", listen)
    with Load(listen, pool) as load:
        load.wait_for_more()
        with Background("--rate", 10000, *login, gated=True) as migration:
            switch_proxy(migration, load, proxy, servers, listen)
            migration.start.open()
            assert migration.finish()["kept"] == []
        load.wait_for_more()
        servers.nutcracker("stale.yml", forgotten)
        with Redis(forgotten, password="sesame") as client:
            client.pipeline(("SET", *item) for item in stale.items())
        result = report("--cleanup", *login, status=NEEDS_ATTENTION)
        assert kept_in(result) == [("late", key) for key in sorted(stale)]
        load.wait_for_more()
    load.assert_no_wrong_key()
    kept = [("late", *item) for item in stale.items()]
    pool.assert_holds_only("new.yaml", kept)
    pool.replicate(3)
    pool.servers[3].stop()
    pool.await_sentinels(3)
    pool.assert_holds_only("new.yaml", kept)


def runbook_commands():
    page = (ROOT / "docs/resharding.md").read_text()
    section = page.split("## Add a server behind twemproxy")[1].split("\n## ")[0]
    return "".join(re.findall(r"^ *```sh\n(.*?)^ *```", section, re.M | re.S))


def test_the_runbook(servers):
    pool = RedisPool([servers.redis() for _ in range(4)])
    listen = f"{HOST}:{free_port()}"
    configure_proxy("nutcracker.yml", listen, pool.addresses[:3])
    configure_proxy("nutcracker-new.yml", listen, pool.addresses)
    run("import", "twemproxy", "nutcracker.yml", "-o", "old.yaml")
    pool.fill(3000)
    Path("old.yaml").unlink()
    Path("new.yaml").unlink()
    # Stands in for the service manager: `systemctl stop|start nutcracker`.
    nutcracker = shlex.join([program("nutcracker"), "-d", "-c", os.path.abspath("nutcracker.yml"),
                             "-p", os.path.abspath("pid"), "-a", HOST, "-s", str(free_port()),
                             "-o", os.path.abspath("nutcracker.log")])
    write("systemctl", f"""#!/bin/sh
        if [ $1 = start ]; then {nutcracker}; until [ -s pid ]; do sleep 0.01; done; exit; fi
        pid=$(cat pid) && kill -9 $pid && rm pid
        while grep -qs '^State:.[^Z]' /proc/$pid/task/*/status; do sleep 0.01; done
        """)
    Path("systemctl").chmod(0o755)
    path = {"PATH": f"{Path.cwd()}:{BUILD}:{os.environ['PATH']}:/usr/sbin"}
    subprocess.run(["./systemctl", "start"], check=True, timeout=60)
    try:
        with Load(listen, pool) as load:
            load.wait_for_more()
            subprocess.run(["sh", "-ec", runbook_commands()], env=os.environ | path, check=True,
                           stdin=subprocess.DEVNULL, timeout=120)
            load.wait_for_more()
        load.assert_no_wrong_key()
    finally:
        if Path("pid").exists():
            os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    pool.assert_holds_only("new.yaml")
    assert pool.has_copies()
