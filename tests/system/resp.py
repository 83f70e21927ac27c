"""Just enough of a Redis client for the tests and the benchmark."""
from socket import socket
from typing import Any, Iterable, Sequence

from servers import connect


class RedisError(Exception):
    pass


def encode(command: Sequence[object]) -> bytes:
    words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join([b"$%d\r\n%b\r\n" % (len(w), w) for w in words])


class Redis:
    def __init__(self, address: str | socket, db: int = 0, password: str = "") -> None:
        self.socket = connect(address) if isinstance(address, str) else address
        self.replies = self.socket.makefile("rb")
        if password:
            self("AUTH", password)
        if db:
            self("SELECT", db)

    def __enter__(self) -> "Redis":
        return self

    def __exit__(self, *exception: object) -> None:
        self.replies.close()
        self.socket.close()

    def __call__(self, *command: object) -> Any:
        return self.pipeline([command])[0]

    def pipeline(self, commands: Iterable[Sequence[object]]) -> list[Any]:
        requests = [encode(command) for command in commands]
        self.socket.sendall(b"".join(requests))
        return [self.read() for _ in requests]

    def read(self) -> Any:
        line = self.replies.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError("closed")
        kind, rest = line[:1], line[1:-2]
        if kind == b"-":
            raise RedisError(rest.decode(errors="replace"))
        if kind == b"+":
            return rest
        number = int(rest)
        if kind == b":":
            return number
        if number < 0:
            return None
        if kind == b"*":
            return [self.read() for _ in range(number)]
        data = self.replies.read(number + 2)
        if len(data) < number + 2:
            raise ConnectionError("closed")
        return data[:-2]
