"""A real cluster client that checks every reply, and a relay that can hold `migrate` at a step."""
import contextlib
import itertools
import logging
import random
import socket
import threading
import time

from redis.cluster import RedisCluster

from resp import Redis, encode
from servers import HOST, connect, free_port, wait_for

logging.getLogger("redis.cluster").disabled = True  # it logs a traceback for each redirection


class PatientClient(RedisCluster):
    """A command on two keys gets TRYAGAIN for as long as a test holds its slot open."""
    RedisClusterRequestTTL = 2000


class Traffic:
    """Two writers, of single keys and of pairs. Each knows what all its keys must hold.

    The first is redis-py with its default settings.
    """

    def __init__(self, address, tags, **options):
        host, port = address.split(":")
        self.client = RedisCluster(host, int(port), **options)
        self.tags, self.values = list(tags), {}
        self.requests = 0
        self.failures, self.stopping = [], False
        self.threads = [threading.Thread(target=self.write, args=writer) for writer in (
            (self.change_one, self.client),
            (self.change_two, PatientClient(host, int(port), **options)))]

    def change_one(self, client, choose):
        key = b"{%b}one:%d" % (choose(self.tags), choose(range(4)))
        had = self.values.get(key)
        if choose(range(5)):
            self.values[key] = b"%d" % (int(had or 0) + 1)
            assert client.incr(key) == int(self.values[key]), key
        else:
            self.values[key] = None
            assert client.execute_command("DEL", key) == (had is not None), key
        self.requests += 1

    def change_two(self, client, choose):
        tag = choose(self.tags)
        keys = [b"{%b}two:%d" % (tag, number) for number in range(2)]
        assert client.mget(keys) == [self.values.get(key) for key in keys], keys
        pair = dict.fromkeys(keys, b"%d" % choose(range(10**6)))
        assert client.mset(pair)
        self.values.update(pair)

    def write(self, step, client):
        choose = random.Random(1).choice
        try:
            while not self.stopping:
                step(client, choose)
        except Exception as failure:
            self.failures.append(failure)

    def let_run(self, requests=200):
        goal = self.requests + requests
        wait_for(lambda: self.requests >= goal or self.failures)
        assert self.failures == []

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, kind, *exception):
        self.stopping = True
        for thread in self.threads:
            thread.join()
        if kind is None:
            assert self.failures == []
            assert {key: self.client.get(key) for key in self.values} == self.values


class Relays:
    """Other addresses for the nodes. They pass commands on until one meets the trap."""

    def __init__(self, addresses):
        self.words, self.threads, self.setslots = None, [], []
        self.reached, self.opened = threading.Event(), threading.Event()
        self.listeners = [socket.create_server((HOST, free_port())) for _ in addresses]
        self.addresses = ["%s:%d" % each.getsockname() for each in self.listeners]
        for pair in zip(self.listeners, addresses):
            threading.Thread(target=self.accept, args=pair, daemon=True).start()

    def hold_at(self, *words, passing=0, after=""):
        """At a command with these words, after `passing` others like it, and each word `after`."""
        self.after = after.encode().split()
        self.reached, self.opened = threading.Event(), threading.Event()
        self.counter, self.words = itertools.count(-passing), {word.encode() for word in words}

    def release(self, drop=False):
        self.words, self.drops = None, drop
        self.opened.set()
        while drop and self.threads:
            self.threads.pop().join()

    def accept(self, listener, address):
        with contextlib.suppress(OSError):
            while True:
                client, _ = listener.accept()
                thread = threading.Thread(target=self.relay, args=(client, address), daemon=True)
                thread.start()
                self.threads.append(thread)

    def relay(self, client, address):
        with contextlib.suppress(OSError), client, connect(address) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self.answer, args=(server, client), daemon=True)
            answers.start()
            with contextlib.suppress(OSError), Redis(client) as requests:
                while self.passes(command := requests.read()):
                    server.sendall(encode(command))
            server.shutdown(socket.SHUT_WR)
            answers.join()

    def passes(self, command):
        if b"SETSLOT" in command:
            self.setslots.append((time.monotonic(), int(command[2]), command[3].decode()))
        words = self.words
        if words and self.after[:1] in ([word] for word in command):
            self.after = self.after[1:]
        if words and not self.after and words <= set(command) and next(self.counter) >= 0:
            self.reached.set()
            self.opened.wait()
            return not self.drops
        return True

    @staticmethod
    def answer(server, client):
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 16):
                client.sendall(data)
        with contextlib.suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.release()
        for listener in self.listeners:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()
