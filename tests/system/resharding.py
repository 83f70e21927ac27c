"""What the tests of `hashring migrate` share: pools of servers, and runs that can be held."""
import json
import os
import subprocess
from pathlib import Path

from command import HASHRING, primaries, run, write
from resp import Redis, RedisError
from servers import wait_for

REFUSED, ABORTED, NEEDS_ATTENTION = 3, 4, 5
MARKER = b"__hashring_migration__"
RENAMED = b"__hashring__:"
RINGS = ("old.yaml", "new.yaml")
OFFLINE = ("--apply", "--offline")
LIVE = ("--apply", "--stop", "true", "--start", "true")
# So slow that a run stays in its first sweep, copy or removal until the test ends it. The
# test's own connections may come and go meanwhile.
CRAWL = ("--rate", "4", "--allow-client", "*")


def migrate(*options, rings=RINGS, status=0, **more):
    result = run("migrate", *rings, *options, status=status, **more)
    if status not in (0, 2):
        truth, next_step = result.stderr.splitlines()[-2:]
        assert "lients must" in truth and next_step.startswith("Next: ")
    return result


def report(*options, **more):
    return json.loads(migrate(*options, "--json", **more).stdout)


def kept_in(result):
    """(kind, key) for each value that a report lists."""
    return sorted((each["kind"], each["key"].encode()) for each in result["kept"])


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

    def __init__(self, *options, gated=False, name="run", rings=RINGS):
        self.stop, self.start = Gate(f"{name}.stop"), Gate(f"{name}.start")
        self.report, self.messages = Path(f"{name}.report"), Path(f"{name}.messages")
        if gated:
            options += ("--apply", "--stop", self.stop.command, "--start", self.start.command)
        with self.report.open("wb") as out, self.messages.open("wb") as messages:
            self.process = subprocess.Popen(
                [HASHRING, "migrate", *rings, "--json", *map(str, options)],
                stdin=subprocess.DEVNULL, stdout=out, stderr=messages)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        """Is kill -9, unless the run has ended."""
        self.process.kill()
        self.process.wait()
        os.close(self.stop.pipe)
        os.close(self.start.pipe)

    def wait_for(self, condition):
        wait_for(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, self.messages.read_text()

    def wait_at(self, gate):
        self.wait_for(gate.reached.exists)

    def finish(self, status=0):
        assert self.process.wait(timeout=90) == status, self.messages.read_text()
        return json.loads(self.report.read_text())


def kill_at_the_stop():
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)


def kill_at_the_start():
    """Committed, and not sealed."""
    with Background(gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)


def write_ring(path, addresses, extra=""):
    """The nodes are n0, n1 and so on."""
    nodes = [{"name": f"n{i}", "address": address} for i, address in enumerate(addresses)]
    write(path, f"{extra}nodes: {json.dumps(nodes)}\n")


class Pool:
    """Servers n0, n1..., of which old.yaml has the first `old` and new.yaml the first `new`."""

    def __init__(self, started, old=3, new=4, extra=""):
        self.servers = started
        self.shape = old, new, extra
        self.write_rings()
        self.data = {}

    @property
    def addresses(self):
        return [server.address for server in self.servers]

    def write_rings(self):
        old, new, extra = self.shape
        write_ring("old.yaml", self.addresses[:old], extra)
        write_ring("new.yaml", self.addresses[:new], extra)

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

    def reachable(self):
        """Each server's keys, without the marker and the renamed ones."""
        return [{key: value for key, value in contents.items() if not key.startswith(b"__hashring")}
                for contents in self.everything()]

    def renamed(self):
        """(kind, key, value) for each renamed key."""
        return sorted((name.split(b":")[2].decode(), name.split(b":", 4)[4], value)
                      for contents in self.everything() for name, value in contents.items()
                      if name.startswith(RENAMED))

    def served(self, ring):
        """What clients of the ring would see."""
        stored = self.reachable()
        names = {key for contents in stored for key in contents}
        return {key: contents[key] for contents, keys in zip(stored, self.placed(ring, names))
                for key in keys if key in contents}

    def assert_serves(self, ring):
        assert self.served(ring) == self.data

    def assert_holds_only(self, ring, kept=()):
        assert self.reachable() == [{key: self.data[key] for key in keys}
                                    for keys in self.placed(ring)]
        assert self.renamed() == sorted(kept)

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

    def info(self, index):
        lines = self.ask(index, "INFO").decode().split()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def crash(self, index):
        """The server comes back with what it had on disk."""
        self.servers[index].stop()
        self.servers[index].launch()
        wait_for(lambda: self.info(index)["loading"] == "0")

    def knows(self, *command):
        try:
            self.ask(0, *command)
        except RedisError as error:
            return "unknown" not in str(error).lower()
        return True

    def has_copies(self, index=3):
        return self.ask(index, "DBSIZE") > 1

    def change_moving_keys(self, ring="old.yaml"):
        """Deletes half of them and overwrites the rest."""
        keys = [key for key, _, _ in self.moving()]
        self.delete(keys[::2], ring)
        self.store({key: self.data[key] + b"+" for key in keys[1::2]}, ring)


def redis_pool(servers, *options, **shape):
    return RedisPool([servers.redis(*options) for _ in range(4)], **shape)


class ReplicatedPool(RedisPool):
    """Four shards, each with a replica."""

    def __init__(self, servers, password="", **shape):
        self.started, self.password = servers, password
        self.options = ("--requirepass", password, "--masterauth", password) if password else ()
        super().__init__([servers.redis(*self.options) for _ in range(4)], **shape)
        self.replicas = [None] * 4
        self.add_replicas(*range(4))

    def add_replicas(self, *indexes):
        for index in indexes:
            self.replicas[index] = self.started.redis(
                *self.options, "--replicaof", *self.addresses[index].split(":"))
        for index in indexes:
            wait_for(lambda: "state=online" in self.info(index).get("slave0", ""))
            self.replicate(index)

    def replicate(self, index):
        with self.client(index) as client:
            client("PUBLISH", "nobody", "")  # WAIT is for this connection's writes
            wait_for(lambda: client("WAIT", 1, 100) == 1)

    def detach(self, index):
        with Redis(self.replicas[index].address, password=self.password) as replica:
            replica("REPLICAOF", "NO", "ONE")

    def follow_failover(self, index):
        """Corrects the ring files."""
        for ring in map(Path, RINGS):
            ring.write_text(ring.read_text().replace(self.addresses[index],
                                                     self.replicas[index].address))
        self.servers[index] = self.replicas[index]

    def fail_over(self, index):
        self.servers[index].stop()
        self.detach(index)
        self.follow_failover(index)

    def watch_with_sentinels(self, count):
        self.sentinels = [self.started.sentinel(self.addresses, count // 2 + 1, self.password)
                          for _ in range(count)]
        for sentinel in self.sentinels:
            with Redis(sentinel.address) as client:
                for index in range(4):
                    wait_for(lambda: b"ok" in sum(client("SENTINEL", "REPLICAS", f"n{index}"), [])
                             and len(client("SENTINEL", "SENTINELS", f"n{index}")) == count - 1)

    def await_sentinels(self, index):
        """Until they have promoted the shard's replica."""
        promoted = self.replicas[index].address.encode().split(b":")
        with Redis(self.sentinels[0].address) as client:
            wait_for(lambda: client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", f"n{index}")
                     == promoted)
        self.follow_failover(index)
