"""Consistent hashing: which node owns a key, and what moves when the nodes change.

>>> ring = ConsistentHashRing(["cache-1", "cache-2", "cache-3"])
>>> ring.get_node("user:42") in ring
True
"""
from ._hashring import ConsistentHashRing, __version__, schemes

__all__ = ["ConsistentHashRing", "__version__", "load", "loads", "schemes"]

load = ConsistentHashRing.load
loads = ConsistentHashRing.loads
