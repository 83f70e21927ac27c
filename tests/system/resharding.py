"""What the tests of `hashring migrate` share: pools of servers, and runs that can be held."""
import json
import os
import subprocess
import time
from pathlib import Path

from command import HASHRING, primaries, run, write
from resp import Redis

REFUSED, ABORTED, NEEDS_ATTENTION = 3, 4, 5
MARKER = b"__hashring_migration__"
RINGS = ("old.yaml", "new.yaml")
OFFLINE = ("--apply", "--offline")
LIVE = ("--apply", "--stop", "true", "--start", "true")
# So slow that a run stays in its first purge, copy or removal until the test ends it. The
# test's own connections may come and go meanwhile.
CRAWL = ("--rate", "4", "--allow-client", "*")


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def with_short_watch(options):
    return options if "--watch-time" in options else (*options, "--watch-time", "0.01")


def migrate(*options, rings=RINGS, status=0, **more):
    result = run("migrate", *rings, *with_short_watch(options), status=status, **more)
    if status not in (0, 2):
        truth, next_step = result.stderr.splitlines()[-2:]
        assert "the truth" in truth and next_step.startswith("Next: ")
    return result


def report(*options, **more):
    return json.loads(migrate(*options, "--json", **more).stdout)


class Gate:
    """A stop or start command that waits for the test to give it its exit status."""

    def __init__(self, name):
        self.reached = Path(f"{name}.reached")
        self.reached.unlink(missing_ok=True)
        Path(name).unlink(missing_ok=True)
        os.mkfifo(name)
        self.pipe = os.open(name, os.O_RDWR)
        self.command = f"exec <{name}; : >{self.reached}; read status; exit ${{status:-1}}"

    def open(self, status=0):
        os.write(self.pipe, b"%d\n" % status)


class Background:
    """A run that goes on while the test acts. A `gated` one is a live --apply with two Gates."""

    def __init__(self, *options, gated=False):
        self.stop, self.start = Gate("stop"), Gate("start")
        if gated:
            options += ("--apply", "--stop", self.stop.command, "--start", self.start.command)
        with open("report", "wb") as out, open("messages", "wb") as messages:
            self.process = subprocess.Popen(
                [HASHRING, "migrate", *RINGS, "--json", *map(str, with_short_watch(options))],
                stdin=subprocess.DEVNULL, stdout=out, stderr=messages)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        """Is kill -9, unless the run has ended."""
        self.process.kill()
        self.process.wait()
        os.close(self.stop.pipe)
        os.close(self.start.pipe)

    def wait_until(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, Path("messages").read_text()

    def wait_at(self, gate):
        self.wait_until(gate.reached.exists)

    def finish(self, status=0):
        assert self.process.wait(timeout=90) == status, Path("messages").read_text()
        return json.loads(Path("report").read_text())


def write_ring(path, addresses, extra=""):
    """The nodes are n0, n1 and so on."""
    nodes = [{"name": f"n{i}", "address": address} for i, address in enumerate(addresses)]
    write(path, f"{extra}nodes: {json.dumps(nodes)}\n")


class Pool:
    """Servers n0, n1..., of which old.yaml has the first `old` and new.yaml the first `new`."""

    def __init__(self, started, old=3, new=4, extra=""):
        self.servers = started
        self.addresses = [server.address for server in started]
        write_ring("old.yaml", self.addresses[:old], extra)
        write_ring("new.yaml", self.addresses[:new], extra)
        self.data = {}

    def placed(self, ring, keys=None):
        """For each server, its part of the keys."""
        keys = list(self.data if keys is None else keys)
        parts = [[] for _ in self.servers]
        for key, name in zip(keys, primaries(ring, keys)):
            parts[int(name[1:])].append(key)
        return parts

    def moving(self, keys=None):
        """(key, old owner, new owner) for each key that moves."""
        keys = list(self.data if keys is None else keys)
        return [(key, int(old[1:]), int(new[1:])) for key, old, new
                in zip(keys, primaries("old.yaml", keys), primaries("new.yaml", keys))
                if old != new]

    def fill(self, count=400):
        self.store({b"key:%d" % i: b"value:%d" % i for i in range(count)})
        return self

    def store(self, data, ring="old.yaml"):
        self.data.update(data)
        for index, keys in enumerate(self.placed(ring, data)):
            self.put(index, {key: data[key] for key in keys})

    def everything(self):
        return [self.contents(index) for index in range(len(self.servers))]

    def assert_serves(self, ring):
        """Clients of the ring would see the data, and no other key."""
        stored = self.everything()
        names = {key for contents in stored for key in contents} - {MARKER}
        assert self.data == {key: contents[key]
                             for contents, keys in zip(stored, self.placed(ring, names))
                             for key in keys if key in contents}

    def assert_holds_only(self, ring):
        assert self.everything() == [{key: self.data[key] for key in keys}
                                     for keys in self.placed(ring)]

    def assert_completes(self, *options):
        migrate(*options)
        self.assert_serves("new.yaml")
        migrate("--cleanup", *[option for option in options if option == "--memcached"])
        self.assert_holds_only("new.yaml")


class RedisPool(Pool):
    """It keeps no connection open, since that would count as a client."""
    db = 0
    password = ""

    def client(self, index):
        return Redis(self.addresses[index], self.db, self.password)

    def ask(self, index, *command):
        with self.client(index) as client:
            return client(*command)

    def put(self, index, data):
        with self.client(index) as client:
            client.pipeline(("SET", key, value) for key, value in data.items())

    def delete(self, keys, ring="old.yaml"):
        for index, part in enumerate(self.placed(ring, keys)):
            if part:
                self.ask(index, "DEL", *part)
        for key in keys:
            del self.data[key]

    def contents(self, index):
        with self.client(index) as client:
            keys = client("KEYS", "*")
            return dict(zip(keys, client("MGET", *keys))) if keys else {}

    def is_loaded(self, index):
        return b"\nloading:0" in self.ask(index, "INFO")

    def has_copies(self, index=3):
        return self.ask(index, "DBSIZE") > 1

    def change_moving_keys(self, ring="old.yaml"):
        """Deletes half of them and overwrites the rest."""
        keys = [key for key, _, _ in self.moving()]
        self.delete(keys[::2], ring)
        self.store({key: self.data[key] + b"+" for key in keys[1::2]}, ring)


def redis_pool(servers, *options, **shape):
    return RedisPool([servers.redis(*options) for _ in range(4)], **shape)
