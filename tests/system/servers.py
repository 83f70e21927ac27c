"""Real servers on loopback, each stopped by the test that started it."""
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Sequence

# Each process has an address of its own, so that tests can run side by side.
HOST = f"127.{1 + os.getpid() // 62500}.{os.getpid() // 250 % 250}.{1 + os.getpid() % 250}"
UNPACKED = Path(__file__).resolve().parents[2] / "build/servers/usr"  # by scripts/packages
os.environ["PATH"] = f"{UNPACKED}/bin:{UNPACKED}/sbin:{os.environ['PATH']}:/usr/sbin"
REDIS = os.environ.get("HASHRING_REDIS", "redis-server")
_ports = iter(random.Random(1).sample(range(10000, 20000), 10000))


def wait_for(condition: Callable[[], Any], patience: float = 90, pause: float = 0.005) -> Any:
    """Gives the condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def free_port() -> int:
    """Below the range of outgoing connections, even with Redis Cluster's 10000 added."""
    for port in _ports:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) != 0:
                return port
    raise RuntimeError("no free port")


def program(name: str) -> str:
    found = shutil.which(name)
    assert found, f"{name} is not installed; run scripts/packages test"
    return found


def connect(address: str) -> socket.socket:
    """`address` is host:port or a socket path."""
    if address.startswith("/"):
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(address)
        except OSError:
            connection.close()
            raise
        return connection
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host.strip("[]"), int(port)), timeout=60)


class Server:
    def __init__(self, arguments: Sequence[object], address: str, folder: Path,
                 patience: float = 30) -> None:
        self.arguments, self.address, self.folder = arguments, address, folder
        self.log, self.patience = folder / "output", patience
        self.launch()

    def launch(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen([program(str(self.arguments[0])),
                                             *map(str, self.arguments[1:])],
                                            cwd=self.folder, stdout=log, stderr=log)
        try:
            self.wait_until_listening()
        except RuntimeError:
            self.stop()
            raise

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + self.patience
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                connect(self.address).close()
                return
            except OSError:
                time.sleep(0.005)
        raise RuntimeError(f"no server at {self.address}: {self.log.read_text()}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Servers:
    def __enter__(self) -> "Servers":
        self.root = Path(tempfile.mkdtemp(prefix="hashring-"))
        self.started: list[Server] = []
        return self

    def __exit__(self, *exception: object) -> None:
        for server in self.started:
            server.stop()
        shutil.rmtree(self.root)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))

    def start(self, arguments: Sequence[object], address: str, folder: Path | None = None,
              patience: float = 30) -> Server:
        server = Server(arguments, address, folder or self.folder(), patience)
        self.started.append(server)
        return server

    def redis(self, *options: object, port: int | None = None,
              command: Sequence[object] = (REDIS,)) -> Server:
        port = port or free_port()
        return self.start([*command, "--bind", HOST, "--port", port, "--save", "",
                           "--protected-mode", "no", "--replica-announce-ip", HOST,
                           "--repl-diskless-sync-delay", 0, *options], f"{HOST}:{port}")

    def sentinel(self, primaries: Sequence[str], quorum: int, password: str) -> Server:
        """The shards are called n0, n1 and so on."""
        port, folder = free_port(), self.folder()
        lines = [f"bind {HOST}", f"port {port}", "protected-mode no",
                 f"sentinel announce-ip {HOST}"]
        for i, address in enumerate(primaries):
            lines += [f"sentinel monitor n{i} {address.replace(':', ' ')} {quorum}",
                      f"sentinel down-after-milliseconds n{i} 1500",
                      f"sentinel failover-timeout n{i} 3000"]
            lines += [f"sentinel auth-pass n{i} {password}"] if password else []
        (folder / "sentinel.conf").write_text("\n".join(lines) + "\n")
        return self.start([REDIS, "sentinel.conf", "--sentinel"], f"{HOST}:{port}", folder)

    def memcached(self, *options: object, port: int | None = None) -> Server:
        port = port or free_port()
        user = ["-u", "root"] if os.geteuid() == 0 else []
        return self.start(["memcached", "-l", HOST, "-p", port, "-U", 0, *user, *options],
                          f"{HOST}:{port}")

    def nutcracker(self, configuration: str | Path, address: str) -> Server:
        """`address` is where the configuration listens."""
        return self.start(["nutcracker", "-c", Path(configuration).resolve(), "-a", HOST,
                           "-s", free_port(), "-o", "output"], address)
