"""Consistent hashing: which node owns a key, and what moves when the nodes change.

>>> ring = ConsistentHashRing(["cache-1", "cache-2", "cache-3"])
>>> ring.get_node("user:42") in ring
True
"""
from ._hashring import NO_NODE, BoundedLoads, ConsistentHashRing, Lease, __version__, schemes

__all__ = ["NO_NODE", "BoundedLoads", "ConsistentHashRing", "Lease", "PymemcacheHasher",
           "__version__", "follow", "load", "loads", "publish", "schemes"]

load = ConsistentHashRing.load
loads = ConsistentHashRing.loads

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from ._fleet import ConflictError as ConflictError  # noqa: F401
    from ._fleet import Fleet as Fleet, Node as Node, Route as Route, _Stream  # noqa: F401
else:
    def __getattr__(name):
        if name not in ("ConflictError", "Fleet", "Node", "Route"):
            raise AttributeError(f"module 'hashring' has no attribute {name!r}")
        _check_fleet()
        from . import _fleet
        return getattr(_fleet, name)


class PymemcacheHasher:
    """A `hasher` for pymemcache's HashClient that places every key as its default one does."""

    def __init__(self) -> None:
        self.ring = ConsistentHashRing(scheme="rendezvous", options={"variant": "pymemcache"})

    def add_node(self, name: str) -> None:
        self.ring.add_node(name)

    def remove_node(self, name: str) -> None:
        self.ring.remove_node(name)

    def get_node(self, key: object) -> str | None:
        return self.ring.get_node(str(key))  # pymemcache hashes any key as it prints: b'abc'


def _check_fleet(timeout: float = 1) -> None:
    if not timeout > 0:
        raise ValueError("timeout must be more than 0")
    try:
        __import__("hashring._fleet")
    except ModuleNotFoundError:
        raise ImportError("hashring was built without the fleet; on Debian, install "
                          "libcurl4-openssl-dev and libjansson-dev, then reinstall it") from None


def _fetch(url: str) -> str:
    """The text of a pool's ring, for `load`."""
    _check_fleet()
    from . import _fleet
    return _fleet.fetch(url)


def follow(url: str, *, name: str | None = None, timeout: float = 10) -> "Fleet":
    """Become a client of the pool at etcd://HOST:PORT/POOL, by default under the host's name."""
    _check_fleet(timeout)
    from . import _fleet
    return _fleet.follow(url, name, timeout)


def publish(ring: ConsistentHashRing, url: str, *, cache: bool = False,
            stream: "_Stream | None" = None, replaces: ConsistentHashRing | None = None,
            timeout: float = 30) -> None:
    """Store a pool's ring. One that places keys differently needs `cache` or `stream`.

    With `cache`, clients switch at once. `stream(old, new)` copies the data that moves, while every
    client writes to both rings. `replaces` is the ring that the pool must still have.
    """
    _check_fleet(timeout)
    from . import _fleet
    dumps = ConsistentHashRing.dumps  # which refuses anything but a ring
    _fleet.publish(dumps(ring), url, cache, stream,
                   None if replaces is None else dumps(replaces), timeout)
