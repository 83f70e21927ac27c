"""A real Redis Cluster on loopback, for the tests and the benchmark."""
import binascii
import itertools
from typing import Any, Iterable, Sequence

from resp import Redis
from servers import HOST, Server, Servers, wait_for

SLOTS = 16384


def slot_of(tag: bytes) -> int:
    return binascii.crc_hqx(tag, 0) % SLOTS


def tags_of_slots() -> dict[int, bytes]:
    tags: dict[int, bytes] = {}
    for number in itertools.count():
        tags.setdefault(slot_of(b"%d" % number), b"%d" % number)
        if len(tags) == SLOTS:
            break
    return tags


class Cluster:
    """A primary for each list of slots, and after them a replica for each index in `replicas`.

    The bus ports are on the same address as the others. The nodes are so patient that only a test
    fails one over.
    """

    def __init__(self, servers: Servers, layout: Sequence[Sequence[int]],
                 replicas: Sequence[int] = (), options: Sequence[object] = ()) -> None:
        self.servers, self.options = servers, options
        self.nodes: list[Server] = []
        for index, slots in enumerate([*layout, *([] for _ in replicas)]):
            self.nodes.append(self.start_node())
            self.ask(index, "CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            if slots:
                self.ask(index, "CLUSTER", "ADDSLOTS", *slots)
        self.ids = [self.ask(index, "CLUSTER", "MYID").decode() for index in self.live()]
        for one, other in itertools.combinations(self.live(), 2):
            self.ask(one, "CLUSTER", "MEET", *self.address(other).split(":"))
        wait_for(lambda: all(id in self.listing(index) for index in self.live() for id in self.ids))
        for index, primary in enumerate(replicas, len(layout)):
            self.ask(index, "CLUSTER", "REPLICATE", self.ids[primary])
        for index in self.live():
            wait_for(lambda: b"cluster_state:ok" in self.ask(index, "CLUSTER", "INFO"))
            wait_for(lambda: b"link_status:down" not in self.ask(index, "INFO", "replication"))

    def start_node(self) -> Server:
        return self.servers.redis("--cluster-enabled", "yes", "--cluster-announce-ip", HOST,
                                  "--cluster-node-timeout", 60000, *self.options)

    def live(self) -> list[int]:
        return [index for index, node in enumerate(self.nodes) if node.process.poll() is None]

    def address(self, index: int) -> str:
        return self.nodes[index].address

    def connect(self, index: int) -> Redis:
        return Redis(self.address(index))

    def ask(self, index: int, *command: object) -> Any:
        with self.connect(index) as node:
            return node(*command)

    def listing(self, index: int) -> str:
        return str(self.ask(index, "CLUSTER", "NODES").decode())

    def line(self, index: int, witness: int) -> list[str]:
        return next(line.split() for line in self.listing(witness).splitlines()
                    if line.startswith(self.ids[index]))

    def slots(self, index: int, witness: int | None = None) -> set[int]:
        """As the node itself has them, or as another does."""
        words = self.line(index, index if witness is None else witness)
        ranges = [word.split("-") for word in words[8:] if word[0] != "["]
        return {slot for ends in ranges for slot in range(int(ends[0]), int(ends[-1]) + 1)}

    def store(self, commands: Iterable[Sequence[Any]]) -> None:
        """Each command's second word is its key, which has no braces or begins with its tag."""
        owners = {slot: index for index in self.live() for slot in self.slots(index)}
        parts: dict[int, list[Sequence[Any]]] = {}
        for command in commands:
            tag = command[1].lstrip(b"{").split(b"}")[0]
            parts.setdefault(owners[slot_of(tag)], []).append(command)
        for index, part in parts.items():
            with self.connect(index) as node:
                node.pipeline(part)
