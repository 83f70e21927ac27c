"""A ring of each scheme, and a file for each importer, at any size."""
import random
from collections.abc import Callable
from typing import Any

import measuring  # noqa: F401 (puts the built module on the path)
from hashring import ConsistentHashRing as ConsistentHashRing

SIZES = 3, 100, 10_000
SCHEMES: dict[str, dict[str, Any]] = {
    "ring": {"copies": 3, "vnodes": 160},
    "custom": {"copies": 3, "hash": "md5", "label": "{node}-{i}", "vnodes": 160, "tie": "after"},
    "balanced": {"copies": 3},
    **{scheme: {} for scheme in ["modulo", "range", "twemproxy", "libmemcached", "spymemcached",
                                 "ketama", "nginx", "redis-cluster", "envoy", "maglev", "haproxy",
                                 "dalli"]},
    "cassandra": {"copies": 3},
    "riak": {"options": {"ring_size": 16384}},
    "jump": {},
    "rendezvous": {"options": {"variant": "go-redis"}},
}
SURVEY_LEGEND = """\
Keys are short (8 bytes), long (250) and mixed (8 to 80). `ring`, `custom` (MD5), `balanced`,
`cassandra` (16 tokens a node) and `riak` have three replicas. A change adds or removes one node.
`plan` and `report` compare the ring with and without its last node. `rendezvous` is go-redis's."""


def node_names(count: int) -> list[str]:
    return [f"10.0.{index // 250}.{index % 250 + 1}:11212" for index in range(count)]


def tokens_of(index: int) -> list[int]:
    generator = random.Random(index)
    return [generator.getrandbits(64) - 2**63 for _ in range(16)]


def slots_of(index: int, count: int) -> tuple[int, int]:
    return 16384 * index // count, 16384 * (index + 1) // count - 1


def ownership(scheme: str, index: int, count: int) -> dict[str, object]:
    if scheme == "cassandra":
        return {"tokens": tokens_of(index)}
    if scheme in ("redis-cluster", "riak"):
        return {"partitions": [slots_of(index, count)]}
    if scheme == "range":
        return {"starts": [(2**24 * index // count).to_bytes(3, "big") if index else b""]}
    return {}


def make_ring(scheme: str, count: int) -> ConsistentHashRing:
    nodes = {name: ownership(scheme, index, count) for index, name in enumerate(node_names(count))}
    return ConsistentHashRing(nodes, scheme=scheme, **SCHEMES[scheme])


def without_last(ring: ConsistentHashRing) -> ConsistentHashRing:
    """A riak ring stays as it is, since its ownership is only ever listed."""
    smaller = ring.copy()
    if ring.settings["scheme"] != "riak":
        smaller.remove_node(list(ring)[-1])
    return smaller


def lines(template: str, names: list[str]) -> str:
    return "".join(template.format(*name.split(":")) + "\n" for name in names)


def envoy_file(names: list[str]) -> str:
    return ("static_resources:\n clusters:\n - name: a\n   lb_policy: RING_HASH\n"
            "   load_assignment:\n    endpoints:\n    - lb_endpoints:\n" +
            lines("      - endpoint: {{address: {{socket_address: "
                  "{{address: {}, port_value: {}}}}}}}", names))


def cassandra_file(names: list[str]) -> str:
    return ("Datacenter: dc1\n==========\nAddress Rack Status State Load Owns Token\n" +
            "".join(f"{name.split(':')[0]} rack1 Up Normal 1 MiB 1% {token}\n"
                    for index, name in enumerate(names) for token in tokens_of(index)))


def redis_cluster_file(names: list[str]) -> str:
    return "".join("{:040x} {}@1 master - 0 0 1 connected {}-{}\n"
                   .format(index, name, *slots_of(index, len(names)))
                   for index, name in enumerate(names))


IMPORTS: dict[str, Callable[[list[str]], str]] = {
    "twemproxy": lambda names: "a:\n listen: 127.0.0.1:1\n servers:\n" + lines(" - {}:{}:1", names),
    "ketama": lambda names: lines("{}:{} 100", names),
    "nginx": lambda names: "upstream a {\nhash $uri consistent;\n" + lines("server {}:{};", names)
    + "}\n",
    "haproxy": lambda names: "backend a\nbalance source\nhash-type consistent\n"
    + lines("server {0} {0}:{1}", names),
    "envoy": envoy_file,
    "cassandra": cassandra_file,
    "redis-cluster": redis_cluster_file,
}
