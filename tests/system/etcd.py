"""A real etcd cluster on loopback, and what tests do to it."""
import base64
import json
import os
import subprocess
import time
import urllib.request

from command import json_of
from servers import HOST, free_port, program


def wait_for(condition, seconds=60):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def _encode(text):
    return base64.b64encode(text.encode() if isinstance(text, str) else text).decode()


class Etcd:
    """`options` go to each member. With `scheme` https, they must give it a certificate."""

    def __init__(self, servers, count=3, options=(), scheme="http"):
        self.servers, self.options, self.scheme = servers, options, scheme
        self.addresses = [f"{HOST}:{free_port()}" for _ in range(count)]
        self.peers = [f"http://{HOST}:{free_port()}" for _ in range(count)]
        self.pools = 0
        self._start("first")

    def _membership(self, i, token):
        return ["--name", f"m{i}", "--data-dir", "data", "--initial-cluster-token", token,
                "--initial-advertise-peer-urls", self.peers[i], "--initial-cluster",
                ",".join(f"m{j}={peer}" for j, peer in enumerate(self.peers))]

    def _start(self, token, snapshot=None):
        self.members = []
        for i, address in enumerate(self.addresses):
            folder = self.servers.folder()
            if snapshot:
                self.etcdctl("snapshot", "restore", snapshot, *self._membership(i, token),
                             cwd=folder)
            url = f"{self.scheme}://{address}"
            self.members.append(self.servers.start(
                ["etcd", *self._membership(i, token), "--listen-peer-urls", self.peers[i],
                 "--listen-client-urls", url, "--advertise-client-urls", url, *self.options],
                address, folder))
        if self.scheme == "http":
            self.wait_until_ready()

    def wait_until_ready(self):
        def answers(member):
            try:
                return self.ask("kv/range", {"key": _encode("any")}, member)
            except OSError:
                return False
        for member in self._running():
            wait_for(lambda: answers(member))

    def _running(self):
        return [member for member in self.members if member.process.poll() is None]

    def new_url(self):
        """Of a pool that nothing has used."""
        self.pools += 1
        scheme = "etcds" if self.scheme == "https" else "etcd"
        return f"{scheme}://{','.join(self.addresses)}/pool-{self.pools}"

    def ask(self, path, request, member=None):
        address = (member or self._running()[0]).address
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{address}/v3/{path}", json.dumps(request).encode(), 20) as reply:
            return json.load(reply)

    def etcdctl(self, *arguments, env=None, **options):
        return subprocess.run(
            [program("etcdctl"), "--endpoints", f"{self.scheme}://{self.addresses[0]}",
             *map(str, arguments)], env={**os.environ, **(env or {})}, check=True,
            capture_output=True, timeout=60, **options).stdout

    def _range(self, url, prefix):
        key = f"/hashring/{url.rsplit('/', 1)[1]}/{prefix}".encode()
        return {"key": _encode(key), "range_end": _encode(key + b"\xff")}

    def get(self, url, prefix=""):
        """The pool's keys that begin so, without its own prefix, and their values."""
        return {base64.b64decode(each["key"]).decode().split("/", 3)[3]:
                base64.b64decode(each.get("value", ""))
                for each in self.ask("kv/range", self._range(url, prefix)).get("kvs", [])}

    def put(self, url, key, value):
        self.ask("kv/put", {"key": self._range(url, key)["key"], "value": _encode(value)})

    def delete(self, url, prefix=""):
        self.ask("kv/deleterange", self._range(url, prefix))

    def leader(self):
        def find():
            for member in self._running():
                status = self.ask("maintenance/status", {}, member)
                if status.get("leader") == status["header"]["member_id"]:
                    return member
        return wait_for(find)

    def compact(self):
        revision = self.ask("kv/range", {"key": _encode("any")})["header"]["revision"]
        self.ask("kv/compaction", {"revision": revision, "physical": True})

    def stop(self):
        for member in self.members:
            member.stop()

    def restart(self):
        """Starts the members that are stopped."""
        for member in self.members:
            if member.process.poll() is not None:
                member.launch()
        self.wait_until_ready()

    def save(self):
        path = self.servers.folder() / "snapshot"
        self.etcdctl("snapshot", "save", path)
        return path

    def restore(self, snapshot, token="restored"):
        self.stop()
        self._start(token, snapshot)


def clients_of(url):
    return json_of("fleet", url)["clients"]


def wait_for_clients(url, count):
    """Until there are so many, and all have the pool's state."""
    wait_for(lambda: [each["current"] for each in clients_of(url)] == [True] * count)
