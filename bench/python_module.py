"""Times the Python module beside uhashring or, with --survey, in every feature and scheme.

HASHRING_BUILD names the build folder, which is `build` by default.
"""
import argparse
import math
import os
import random
import string
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import uhashring

BUILD = Path(os.environ.get("HASHRING_BUILD", Path(__file__).resolve().parents[1] / "build"))
sys.path.insert(0, str(BUILD / "python"))
sys.dont_write_bytecode = True

from hashring import ConsistentHashRing  # noqa: E402
from python_rings import IMPORTS, SCHEMES, make_ring, node_names  # noqa: E402

Operation = Callable[[], object]


def seconds_for(operation: Operation) -> float:
    start = time.perf_counter()
    operation()
    return time.perf_counter() - start


def best_of(operation: Operation, budget: float = 0.05) -> float:
    best, deadline = math.inf, time.perf_counter() + budget
    while time.perf_counter() < deadline:
        best = min(best, seconds_for(operation))
    return best


def time_text(seconds: float) -> str:
    units = [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")]
    size, unit = next((each for each in units if seconds >= each[0]), units[-1])
    return f"{seconds / size:.{int(seconds < 100 * size)}f} {unit}"


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(titles: list[str]) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")


def make_keys(count: int, shortest: int, longest: int) -> list[str]:
    """Each has a slash, since riak's keys have a bucket."""
    generator = random.Random(longest)
    alphabet = string.ascii_lowercase + string.digits
    texts = ("".join(generator.choices(alphabet, k=generator.randint(shortest, longest)))
             for _ in range(count))
    return [f"{text[:2]}/{text[3:]}" for text in texts]


def loop_over(ring: object, method: str, keys: list[str]) -> Operation:
    """Compiles a loop of its own, since CPython tunes each call to the callee that it meets."""
    code = f"def loop(ring, keys):\n for key in keys:\n  ring.{method}(key)"
    scope: dict[str, Callable[[object, list[str]], None]] = {}
    exec(code, scope)
    return partial(scope["loop"], ring, keys)


def compare_with_uhashring() -> None:
    names, keys = node_names(100), make_keys(20_000, 21, 21)
    theirs = uhashring.HashRing(names)
    ours = ConsistentHashRing(names)
    alike = ConsistentHashRing(names, scheme="custom", hash="md5", label="{node}-{i}", vnodes=160,
                               tie="after", options={"collision": "last"})
    if alike.get_nodes(keys) != [theirs.get_node(key) for key in keys]:
        sys.exit("the custom ring does not give uhashring's answers")
    measures: list[tuple[str, Operation, int]] = [
        ("Python get_node", loop_over(ours, "get_node", keys), 20),
        ("Python get_nodes, per key", partial(ours.get_nodes, keys), 40),
        ("Python get_node, uhashring's placement", loop_over(alike, "get_node", keys), 8)]
    # uhashring has no batch, so its bare loop, which builds no list, stands for that too.
    operations = [loop_over(theirs, "get_node", keys), *(each[1] for each in measures)]
    rounds = [[min(seconds_for(each), seconds_for(each)) / len(keys) for each in operations]
              for _ in range(25)]
    baseline, *times = [min(column) for column in zip(*rounds)]
    print_heading(["measure", "ours", "against", "ratio", "target"])
    for (title, _, target), taken in zip(measures, times):
        print_row([f"{title}, 100 nodes", time_text(taken), f"uhashring {baseline * 1e9:.0f} ns",
                   f"{baseline / taken:.1f}x", f"{target}x"])


def time_lookups(ring: ConsistentHashRing, key_sets: list[list[str]]) -> list[str]:
    def per_key(operation: Operation) -> str:
        return f"{best_of(operation, 0.02) / len(key_sets[0]) * 1e9:.0f}"

    return [" / ".join(per_key(loop_over(ring, "get_node", keys)) for keys in key_sets),
            " / ".join(per_key(partial(ring.get_nodes, keys)) for keys in key_sets),
            " / ".join(per_key(loop_over(ring, "get_replicas", keys)) for keys in key_sets)]


def time_change(ring: ConsistentHashRing, smaller: ConsistentHashRing) -> str:
    """Half the time to put the last node back into `smaller` and take it out again."""
    name, fields = ring.nodes.popitem()

    def change() -> None:
        smaller.add_node(name, tokens=fields.get("tokens"), starts=fields.get("starts"))
        smaller.remove_node(name)

    return time_text(best_of(change) / 2)


def time_import(scheme: str, count: int, folder: Path) -> str:
    if scheme not in IMPORTS:
        return ""
    path = folder / "imported"
    path.write_text(IMPORTS[scheme](node_names(count)))
    copies = 3 if scheme == "cassandra" else None
    return time_text(best_of(partial(ConsistentHashRing.load, path, scheme, copies=copies)))


def time_the_rest(ring: ConsistentHashRing, folder: Path) -> list[str]:
    scheme, path = ring.settings["scheme"], folder / "ring.yaml"
    smaller, change = ring.copy(), ""
    if scheme != "riak":  # whose ownership is only ever listed
        smaller.remove_node(list(ring)[-1])
        change = time_change(ring, smaller)
    operations: list[Operation] = [partial(ring.save, path), partial(ring.load, path), ring.stats,
                                   partial(smaller.plan, ring), partial(smaller.report, ring)]
    return [change, time_import(scheme, len(ring), folder),
            *(time_text(best_of(operation)) for operation in operations)]


def survey() -> None:
    key_sets = [make_keys(10_000, *lengths) for lengths in [(8, 8), (250, 250), (8, 80)]]
    lookups = [f"{name}, ns (short / long / mixed)"
               for name in ["get_node", "get_nodes", "get_replicas"]]
    print_heading(["scheme", "nodes", *lookups, "add or remove", "import", "save", "load", "stats",
                   "plan", "report"])
    with tempfile.TemporaryDirectory() as folder:
        for scheme in SCHEMES:
            for count in 3, 100, 10_000:
                ring = make_ring(scheme, count)
                print_row([scheme, count, *time_lookups(ring, key_sets),
                           *time_the_rest(ring, Path(folder))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--survey", action="store_true", help="time every feature and scheme")
    (survey if parser.parse_args().survey else compare_with_uhashring)()
