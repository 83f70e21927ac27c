"""Prints the pinned and conformance cases as C, for check.c. It needs the built module."""
from pathlib import Path

import hashring

TESTS = Path(__file__).resolve().parents[1]


def text(value):
    raw = value if isinstance(value, bytes) else str(value).encode()
    return '"' + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}"
                         for byte in raw) + '"'


def key(value):
    return f"{{{text(value)}, {len(value if isinstance(value, bytes) else value.encode())}}}"


def listed(field, count, kind, items):
    items = list(items)
    return f".{field} = ({kind}[]){{{', '.join(items)}}}, .{count} = {len(items)}, " * bool(items)


def texts(fields, *names):
    return "".join(f".{name} = {text(fields[name])}, " for name in names if fields.get(name))


def node(name, fields):
    weight = fields.get("weight", 1)
    return (f"{{.name = {text(name)}, .weight = {weight!r}, .drained = {int(weight == 0)}, "
            f".down = {int(fields.get('down', 0))}, .id = {fields.get('id', 0)}, "
            + texts(fields, "address", "zone", "datacenter")
            + f".num_tokens = {fields.get('num_tokens', 0)}, "
            + listed("tokens", "token_count", "const char *", map(text, fields.get("tokens", ())))
            + listed("starts", "start_count", "hashring_key", map(key, fields.get("starts", ())))
            + listed("partitions", "partition_count", "hashring_partitions",
                     ("{%d, %d, %d}" % (*run, 0)[:3] for run in fields.get("partitions", ())))
            + "}")


def config(ring, nodes=None):
    settings = ring.settings
    copies = settings.get("copies", 0)
    datacenters = copies if isinstance(copies, dict) else {}
    return (f"{{{texts(settings, 'scheme', 'hash', 'hash_tag', 'label', 'tie')}"
            f".vnodes = {settings.get('vnodes', 0)}, .replicas = {0 if datacenters else copies}, "
            + listed("datacenters", "datacenter_count", "hashring_datacenter",
                     (f"{{{text(name)}, {count}}}" for name, count in datacenters.items()))
            + listed("options", "option_count", "hashring_option",
                     (f"{{{text(name)}, {text(value)}}}"
                      for name, value in settings.get("options", {}).items()))
            + listed("nodes", "node_count", "hashring_node",
                     (node(*item) for item in (nodes or ring.nodes).items())) + "}")


def answers(field, count, pairs):
    return listed(field, count, "core_answer",
                  (f"{{{key(asked)}, {text(names)}}}\n" for asked, names in pairs))


def case(folder):
    ring = hashring.load(folder / "ring.yaml")
    lines = (folder / "expected.tsv").read_bytes().split(b"\n")[:-1]
    return (f"{{{text(folder.name)}, {config(ring)}, 0x{ring.fingerprint}, "
            + answers("pins", "pin_count", ring.pins.items())
            + answers("answers", "answer_count", (line.split(b"\t", 1) for line in lines)) + "},")


def chosen_tokens():
    """Every platform must choose the tokens that this one does."""
    nodes = {f"{racks}-{n}": {"datacenter": f"dc{racks}", "zone": str(n % racks),
                              **({"num_tokens": 4} if n else {"tokens": [racks, racks << 60]})}
             for racks in (2, 3) for n in range(6)}
    ring = hashring.ConsistentHashRing(nodes, scheme="cassandra", copies={"dc2": 3, "dc3": 3})
    return f"{{{text('chosen')}, {config(ring, nodes)}, 0x{ring.fingerprint}, .pins = NULL}},"


if __name__ == "__main__":
    folders = sorted(path.parent for kind in ("pinned", "conformance")
                     for path in TESTS.glob(f"{kind}/*/ring.yaml"))
    print('#include "cases.h"', "const core_case core_cases[] = {", *map(case, folders),
          chosen_tokens(), "};", f"const size_t core_case_count = {len(folders) + 1};", sep="\n")
