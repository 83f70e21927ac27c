"""A real etcd cluster on loopback, and what tests do to it."""
import base64
import json
import os
import subprocess
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from command import json_of
from servers import HOST, free_port, program, wait_for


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
                 "--listen-client-urls", url, "--advertise-client-urls", url,
                 "--unsafe-no-fsync", "--pre-vote", *self.options],  # for fewer elections
                address, folder))
        if self.scheme == "http":
            self.wait_until_ready()

    def wait_until_ready(self, members=None):
        def answers(member):
            try:
                return self.ask("kv/range", {"key": _encode("any")}, member)
            except OSError:
                return False
        for member in members or self._running():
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

        def attempt():
            try:
                with direct.open(f"http://{address}/v3/{path}", json.dumps(request).encode(),
                                 20) as reply:
                    return json.load(reply)
            except urllib.error.HTTPError as error:
                if error.code != 503:  # an election
                    raise
        return wait_for(attempt)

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


class Relay(ThreadingHTTPServer):
    """Stands before etcd, at `self.url`. Watches fail, so clients read once a second."""

    def __init__(self, etcd, url):
        relay = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, reply = (relay.answer(request) if self.path.endswith("txn") else (404, {}))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *arguments):
                pass

        super().__init__((HOST, 0), Handler)
        self.etcd, self.traps = etcd, []
        self.url = f"etcd://{HOST}:{self.server_port}/{url.rsplit('/', 1)[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def trap(self, operation, key, answer):
        """`answer` gets the next transaction with a "put", "range" or "delete_range" of such a
        key, and gives an HTTP status to fail it with, or None to let it through."""
        self.traps.append((f"request_{operation}", key.encode(), answer))

    def answer(self, request):
        for trap in self.traps:
            operation, key, answer = trap
            if any(key in base64.b64decode(each.get(operation, {}).get("key", ""))
                   for each in request.get("success", []) + request.get("failure", [])):
                self.traps.remove(trap)
                if status := answer(request):
                    return status, {"message": "trapped"}
                break
        return 200, self.etcd.ask("kv/txn", request)


def clients_of(url):
    return json_of("fleet", url)["clients"]


def wait_for_clients(url, count):
    """Until there are so many, and all have the pool's state."""
    wait_for(lambda: [each["current"] for each in clients_of(url)] == [True] * count)
