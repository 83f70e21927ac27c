"""A port of docs/specification.md, written from that page alone. It is plain rather than fast.

Keys are bytes, and nodes are their names. Python orders names as their UTF-8 bytes are ordered.
"""
import json
import re
from bisect import bisect_left, bisect_right
from decimal import Decimal
from functools import reduce

from standard_hashes import HASHES


def H(data):
    return HASHES["xxh3"][1](data.encode() if isinstance(data, str) else data)


def mix(a, b):
    return H(a.to_bytes(8, "little") + b.to_bytes(8, "little"))


def total(numbers):
    return sum(numbers) % 2**64


def key_of(item):
    return item["key"].encode() if "key" in item else bytes.fromhex(item["key_hex"])


def distinct(names):
    return list(dict.fromkeys(names))


class Ring:
    """A ring, from the JSON that the command prints.

    `table` is a sorted list of pairs: a token, partition, index or start, and its list of nodes.
    """

    def __init__(self, text):
        self.ring = ring = json.loads(text, parse_float=Decimal)
        self.scheme, nodes = ring["scheme"], ring["nodes"]
        self.has_points = self.scheme in ("ring", "custom")
        self.millionths = {node["name"]: int(node["weight"] * 1000000) for node in nodes}
        self.zones = {node["name"]: node["zone"] for node in nodes if "zone" in node}
        self.pins = {key_of(pin): [pin["node"]] for pin in ring.get("pins", [])}
        self.tag = ring.get("hash_tag", "").encode()
        self.hash_name = "none" if self.scheme == "range" else ring.get("hash", "xxh3")
        self.bits, self.hash = HASHES.get(self.hash_name, (0, None))
        if self.has_points:
            self.table = self.points()
        elif self.scheme == "balanced":
            self.table = self.partitions()
        elif self.scheme == "modulo":
            self.table = list(enumerate([node["name"]] for node in nodes
                                        for _ in range(node["weight"])))
        else:
            self.table = sorted((key_of(start), [node["name"]])
                                for node in nodes for start in node["starts"])
        self.holders = {name for _, names in self.table for name in names}
        self.copies = (min(ring["replicas"], len(self.holders)) if self.has_points
                       else len(self.table[0][1]))

    def tokens(self, name):
        label, millionths = self.ring.get("label", "{node}#{i}"), self.millionths[name]
        count = (self.ring["vnodes"] * millionths + 500000) // 1000000 if "{i}" in label else 1
        for i in range(max(count, 1) if millionths else 0):
            text = re.sub(r"\{node\}|\{i\}", lambda m: str(i) if m[0] == "{i}" else name, label)
            yield (self.hash(text.encode()) - (self.ring.get("tie") == "after")) % 2**self.bits

    def points(self, down=()):
        names = [name for name in self.millionths if name not in down]
        if self.scheme == "ring":
            return sorted((token, [name]) for name in names for token in self.tokens(name))
        winner_last = {"name": sorted(names, reverse=True), "first": names[::-1], "last": names}
        return sorted({token: [name] for name in winner_last[self.ring["options"]["collision"]]
                       for token in self.tokens(name)}.items())

    def partitions(self):
        ranks = [{} for _ in range(self.ring["options"]["partitions"])]
        for node in self.ring["nodes"]:
            for rank, spans in node.get("partitions", {}).items():
                for first, last in re.findall(r"(\d+)(?:-(\d+))?", spans):
                    for partition in range(int(first), int(last or first) + 1):
                        ranks[partition][int(rank)] = node["name"]
        return list(enumerate([held[rank] for rank in sorted(held)] for held in ranks))

    def hashed_part(self, key):
        if self.tag:
            inside, closed, _ = key.partition(self.tag[:1])[2].partition(self.tag[1:])
            if inside and closed:
                return inside
        return key

    def position(self, key):
        if self.scheme == "range":
            return bisect_right([start for start, _ in self.table], key) - 1
        value = self.hash(self.hashed_part(key))
        return value % len(self.table) if self.scheme == "modulo" else value

    def sequence(self, key, down=()):
        table = self.points(down) if down and self.scheme == "custom" else self.table
        start = self.position(key)
        if self.has_points:
            start = bisect_left([token for token, _ in table], start)
        elif self.scheme == "balanced":
            start = start * len(table) // 2**64
        return [name for _, names in table[start:] + table[:start] for name in names]

    def spread(self, names):
        names = distinct(names)
        zones = [self.zones.get(name) for name in names]
        rounds = {name: zones[:i].count(zones[i]) for i, name in enumerate(names)}
        return sorted(names, key=rounds.get)

    def preference_list(self, key):
        if self.has_points:
            return self.walk(key)[:self.copies]
        stored = self.sequence(key)[:self.copies]
        return self.spread(self.pins[key] + stored)[:self.copies] if key in self.pins else stored

    def walk(self, key):
        if self.has_points:
            return self.spread(self.pins.get(key, []) + self.sequence(key))
        return distinct(self.preference_list(key) + self.sequence(key))

    def live_list(self, key, down):
        up = [name for name in self.pins.get(key, []) + self.sequence(key, down)
              if name not in down]
        if self.has_points:
            return self.spread(up)[:self.copies]
        own = self.preference_list(key)
        usable = [name for name in up if self.millionths[name] or name in own]
        stand_ins = [name for name in self.spread(usable) if name not in own]
        live = [name for name in own if name not in down]
        return (live + stand_ins)[:self.copies] if self.scheme == "balanced" else live

    def fingerprint(self):
        zoned = []
        if self.has_points:
            layout = total(mix(mix(*divmod(token << (128 - self.bits), 2**64)), H(name))
                           for token, [name] in self.table)
            zoned = [name for name in self.zones if self.millionths[name]]
        else:
            layout = mix(total(reduce(mix, map(H, names), H(at) if self.scheme == "range" else at)
                               for at, names in self.table), int(self.scheme == "modulo"))
            if self.pins and self.copies > 1:
                zoned = self.holders.union(*self.pins.values()) & self.zones.keys()
        zones = total(mix(H(name), H(self.zones[name])) for name in zoned)
        pins = total(mix(H(key), H(name)) for key, [name] in self.pins.items())
        tag = H(self.tag) if self.tag else 0
        parts = [H(self.hash_name), tag, 0, self.copies, layout, zones, pins]
        return f"{reduce(mix, parts, 0):016x}"
