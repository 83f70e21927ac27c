"""Clients that count through a pool, and a way to catch a migration at a step in etcd."""
import base64
import http.client
import http.server
import json
import os
import signal
import subprocess
import threading
from pathlib import Path
from typing import Any


def freeze(process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


class Counter:
    """A process of tests/fleet/counter.c."""

    def __init__(self, build: Path, url: str, name: str, keys: int, pause: float) -> None:
        self.name = name
        self.process = subprocess.Popen(
            [build / "hashring-counter", url, name, str(keys), str(pause)], stdout=subprocess.PIPE)

    def expect(self, line: str) -> None:
        assert self.process.stdout and self.process.stdout.readline().decode() == line + "\n"

    def stall(self) -> None:
        """With a request in flight."""
        self.process.send_signal(signal.SIGUSR1)
        self.expect("stalled")

    def resume(self) -> None:
        self.process.send_signal(signal.SIGUSR2)

    def finish(self) -> Any:
        self.process.terminate()
        report = json.loads(self.process.communicate(timeout=120)[0])
        assert self.process.returncode == 0
        return report

    def kill(self) -> None:
        with self.process:
            self.process.kill()


class Trap(http.server.ThreadingHTTPServer):
    """A way to etcd that stops at the first write of a phase, `after` or before passing it on.

    From then until `release`, it answers nothing. The request that it caught gets no answer at all.
    """

    def __init__(self, url: str, host: str, phase: str, after: bool) -> None:
        super().__init__((host, 0), _Relay)
        _, _, endpoints, pool = url.split("/")
        self.endpoints, self.phase, self.after = endpoints.split(","), phase, after
        self.url = f"etcd://{host}:{self.server_port}/{pool}"
        self.caught, self.released = threading.Event(), threading.Event()
        self.is_cut = False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_bind(self) -> None:
        """Without HTTPServer's look-up of the host's name."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def release(self) -> None:
        self.released.set()

    def cut(self) -> None:
        """Nothing more gets through."""
        self.is_cut = True
        self.release()

    def __exit__(self, *exception: object) -> None:
        self.cut()
        self.shutdown()
        self.server_close()

    def handle_error(self, *arguments: Any, **options: Any) -> None:
        """A run hangs up on a request that takes too long."""

    def ask(self, path: str, body: bytes) -> bytes | None:
        for endpoint in self.endpoints:
            connection = http.client.HTTPConnection(endpoint, timeout=10)
            try:
                connection.request("POST", path, body)
                if (reply := connection.getresponse()).status == 200:
                    return reply.read()
            except OSError:
                pass
            finally:
                connection.close()
        return None

    def relay(self, path: str, body: bytes) -> bytes | None:
        values = [base64.b64decode(each.get("request_put", {}).get("value", ""))
                  for each in json.loads(body).get("success", [])]
        if not self.caught.is_set() and any(f" phase={self.phase} ".encode() in value
                                            for value in values):
            if self.after:
                self.ask(path, body)
            self.caught.set()
            return None
        if self.caught.is_set():
            self.released.wait()
        return None if self.is_cut else self.ask(path, body)


class _Relay(http.server.BaseHTTPRequestHandler):
    server: Trap

    def do_POST(self) -> None:
        reply = self.server.relay(self.path, self.rfile.read(int(self.headers["Content-Length"])))
        if reply is not None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply)
