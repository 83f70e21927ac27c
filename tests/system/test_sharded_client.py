"""The Dynamo-style example, on real servers: no read may miss an acknowledged write."""
import itertools
import json
import shlex
import subprocess
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from command import BUILD, HASHRING, owners, run, write
from etcd import clients_of
from resp import Redis
from servers import wait_for

COPY_KEYS = shlex.quote(str(BUILD / "copy-keys"))
PHASES = ["both-old", "both-new", "new"]
NIL = "(nil)"
VERSION_LENGTH = 30


class Client:
    def __init__(self, stack, url):
        self.lock = threading.Lock()
        self.process = stack.enter_context(subprocess.Popen(
            [BUILD / "sharded-client", url], text=True, bufsize=1, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE))
        assert self.ask("get nothing") == NIL

    def ask(self, line):
        with self.lock:
            print(line, file=self.process.stdin)
            return self.process.stdout.readline().strip()


class Store:
    """Three busy clients. The last follows a mirror of the pool, and the test acknowledges for it.
    So a change waits for the test at each phase, with that client still serving the phase before.
    """

    def __init__(self, stack, etcd, url, servers, size):
        self.stack, self.etcd, self.url, self.mirror = stack, etcd, url, etcd.new_url()
        self.servers, self.nodes = servers, {}
        self.history = defaultdict(lambda: [NIL])  # with the write under way, if there is one
        self.acknowledged = defaultdict(int)  # an index into the history
        self.serials, self.quiet_keys, self.missed = itertools.count(), [], set()
        run("publish", self.ring("old.yaml", size), url)
        self.update_mirror()
        self.clients = [Client(stack, each) for each in (url, url, self.mirror)]
        self.acknowledge()
        self.stopping = threading.Event()
        threads = stack.enter_context(ThreadPoolExecutor(len(self.clients)))
        stack.callback(self.stopping.set)
        self.workers = [threads.submit(self.keep_busy, i) for i in range(len(self.clients))]
        for _ in range(4):
            self.write_quiet_keys()

    def ring(self, path, size):
        while len(self.nodes) < size:
            self.nodes[f"n{len(self.nodes)}"] = self.servers.redis()
        nodes = [{"name": name, "address": server.address} for name, server in self.nodes.items()]
        return write(path, json.dumps({"replicas": 3, "nodes": nodes}))

    def put(self, client, key, deletes=False):
        value = NIL if deletes else f"value {next(self.serials)}"
        self.history[key].append(value)
        assert client.ask(f"del {key}" if deletes else f"set {key} {value}") == "ok"
        self.acknowledged[key] += 1

    def check(self, client, key):
        oldest = self.acknowledged[key]
        if client.ask(f"get {key}") not in self.history[key][oldest:]:
            self.missed.add(key)

    def keep_busy(self, i):
        """A key has one writer, so that its history has one order."""
        for turn in itertools.count():
            self.put(self.clients[i], f"busy-{i}-{turn % 5}", deletes=turn % 7 == 6)
            self.check(self.clients[i], f"busy-{turn % 3}-{turn % 5}")
            if self.stopping.wait(0.005):
                return

    def write_quiet_keys(self):
        """Most are never written again, so a write that goes astray stays lost."""
        for client in self.clients:
            keys = [f"quiet-{len(self.quiet_keys) + i}" for i in range(6)]
            self.quiet_keys += keys
            for key in keys:
                self.put(client, key)
            middle = len(self.quiet_keys) // 2
            self.put(client, self.quiet_keys[middle])
            self.put(client, self.quiet_keys[middle - 1], deletes=True)

    def replace_early_keys(self):
        for i, key in enumerate(self.quiet_keys[:40]):
            self.put(self.clients[i % 3], key, deletes=i % 2)

    def check_quiet_keys(self):
        for client, key in itertools.product(self.clients[1:], self.quiet_keys):
            self.check(client, key)

    def state(self):
        return self.etcd.get(self.url, "state")["state"]

    def wait_for_followers(self, url, state):
        wait_for(lambda: {text for key, text in self.etcd.get(url, "clients/").items()
                          if key != "clients/mirror/test"} == {state})

    def update_mirror(self):
        for key, value in sorted(self.etcd.get(self.url).items()):  # rings before the state
            if not key.startswith("clients/"):
                self.etcd.put(self.mirror, key, value)
        self.mirrored = self.state()

    def acknowledge(self):
        self.wait_for_followers(self.mirror, self.mirrored)
        self.etcd.put(self.url, "clients/mirror/test", self.mirrored)

    def change(self, *arguments, status=0):
        """Runs the command, with writes and reads between each two phases, and gives the phases."""
        command = self.stack.enter_context(
            subprocess.Popen([HASHRING, *arguments, "--timeout", "120"]))
        self.stack.callback(command.kill)
        phases = []
        while True:
            wait_for(lambda: command.poll() is not None or self.state() != self.mirrored)
            if self.state() == self.mirrored:
                assert command.returncode == status
                return phases
            self.wait_for_followers(self.url, self.state())
            phases += {each["phase"] for each in clients_of(self.url) if each["current"]}
            self.write_quiet_keys()
            self.check_quiet_keys()
            self.update_mirror()
            self.acknowledge()

    def grow(self, size, stream=COPY_KEYS, status=0):
        return self.change("publish", self.ring("new.yaml", size), self.url, "--stream", stream,
                           status=status)

    def stop_writing(self):
        self.stopping.set()
        for worker in self.workers:
            worker.result()
        self.check_quiet_keys()

    def field_on(self, name, field):
        """Of each key that has it there."""
        keys = list(self.history)
        with Redis(self.nodes[name].address) as connection:
            found = connection.pipeline(("HGET", key, field) for key in keys)
        return {key: text.decode() for key, text in zip(keys, found) if text}

    def assert_nothing_is_lost(self, down=()):
        """Reads alone would pass while a single copy is left, so this looks at every copy."""
        self.stop_writing()
        assert self.missed == set()
        keys = [key for key, count in self.acknowledged.items() if count]
        records = {name: self.field_on(name, "record") for name in self.nodes if name not in down}
        for key, names in zip(keys, owners(self.url, keys)):
            values = {records[name][key][VERSION_LENGTH:] or NIL for name in names
                      if name not in down}
            assert values == {self.history[key][-1]}, key

    def keys_sharing(self, count):
        """Those whose old and new lists have so many nodes in common."""
        lists = [owners(ring, self.quiet_keys) for ring in ("old.yaml", "new.yaml")]
        return {key for key, old, new in zip(self.quiet_keys, *lists)
                if len(set(old) & set(new)) == count}


@pytest.fixture
def start(etcd, url, servers):
    with ExitStack() as stack:
        yield lambda size: Store(stack, etcd, url, servers, size)


def test_a_node_joins(start):
    store = start(3)
    assert store.grow(4) == PHASES
    store.assert_nothing_is_lost()


def test_a_node_joins_while_another_is_down_and_that_gets_its_writes_back(start):
    store = start(4)
    store.nodes["n1"].stop()
    assert store.grow(5) == PHASES
    store.assert_nothing_is_lost(down=["n1"])

    def hints():
        return {key: hint for name in ["n0", "n2", "n3", "n4"]
                for key, hint in store.field_on(name, "hint").items()}

    hinted = hints()
    assert set(hinted.values()) == {"n1"}
    subprocess.run([BUILD / "copy-keys", store.url], check=True)
    assert {key for key, names in zip(hinted, owners(store.url, hinted))
            if "n1" in names} == set(hints())

    store.nodes["n1"].launch()
    subprocess.run([BUILD / "copy-keys", store.url], check=True)
    assert hints() == {}
    records = store.field_on("n1", "record")
    assert records and all((records[key][VERSION_LENGTH:] or NIL) == store.history[key][-1]
                           for key in records)


def test_a_stream_that_fails_is_resumed(start):
    store = start(3)
    assert store.grow(9, stream="false", status=1) == ["both-old"]
    assert store.grow(9) == ["both-new", "new"]
    store.assert_nothing_is_lost()


def test_a_change_is_undone_and_made_again(start):
    """The first attempt leaves copies on the new nodes, which then go out of date."""
    store = start(3)
    assert store.grow(9, stream=f"{COPY_KEYS} && false", status=1) == ["both-old"]
    assert store.change("fleet", store.url, "--undo") == ["old"]
    store.replace_early_keys()
    assert store.grow(9) == PHASES
    store.assert_nothing_is_lost()


def test_copies_that_an_earlier_change_left_behind_lose_to_newer_writes(start):
    store = start(3)
    assert store.grow(6) == PHASES
    store.replace_early_keys()
    assert store.grow(9) == PHASES
    store.assert_nothing_is_lost()


def test_growth_that_replaces_most_of_a_list(start):
    store = start(3)
    assert store.grow(9) == PHASES
    assert store.keys_sharing(0) and store.keys_sharing(1)
    store.assert_nothing_is_lost()


def test_the_same_growth_without_the_phases_misses_writes(start):
    store = start(3)
    assert store.change("publish", store.ring("new.yaml", 9), store.url, "--cache") == ["new"]
    store.stop_writing()
    assert store.missed & store.keys_sharing(0)


def test_without_a_quorum_nothing_is_acknowledged_or_streamed(start):
    store = start(3)
    store.stop_writing()
    store.nodes["n0"].stop()
    store.nodes["n1"].stop()
    assert [store.clients[0].ask(line) for line in ("set key 1", "del key", "get key")] == [
        "(no quorum)"] * 3
    copying = subprocess.run([BUILD / "copy-keys"], capture_output=True, text=True, env={
        "HASHRING_OLD": "old.yaml", "HASHRING_NEW": store.ring("new.yaml", 6)})
    assert copying.returncode == 1 and "too many nodes are down" in copying.stderr
