"""The Python module beside uhashring, and in every feature and scheme."""
import random
import sys
import tempfile
import threading
from array import array
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import uhashring
from pymemcache.client.rendezvous import RendezvousHash

from measuring import (TARGET_TITLES, Operation, best_of, make_keys, print_heading, print_row,
                       print_times, race, survey_keys, time_text)
from rings import (IMPORTS, SCHEMES, SIZES, SURVEY_LEGEND, ConsistentHashRing, make_ring,
                   node_names, without_last)

# `measuring` has put these on the path.
from etcd import Etcd
from hashring import BoundedLoads, PymemcacheHasher, follow, publish
from servers import Servers


def loop_of(statement: str, subject: object, keys: list[str]) -> Operation:
    """Compiles a loop of its own, since CPython tunes each call to the callee that it meets."""
    code = f"def loop(subject, keys):\n for key in keys:\n  {statement}"
    scope: dict[str, Callable[[object, list[str]], None]] = {}
    exec(code, scope)
    return partial(scope["loop"], subject, keys)


def loop_over(ring: object, method: str, keys: list[str]) -> Operation:
    return loop_of(f"subject.{method}(key)", ring, keys)


def compare_routes(ring: ConsistentHashRing, theirs: object, keys: list[str]) -> None:
    with Servers() as servers:
        url = Etcd(servers, 1).new_url()
        publish(ring, url)
        with follow(url) as fleet:
            operations = [loop_of("with subject.route(key) as route: route.reads", fleet, keys),
                          loop_over(theirs, "get_node", keys),
                          loop_of("with subject: pass", threading.Lock(), keys)]
            routed, baseline, empty = [taken / len(keys) for taken in race(operations, 25)]
    title = "`with fleet.route(key) as route: route.reads`"
    print_times(title, routed, "uhashring's `get_node`", baseline)
    print_times(title, routed, "an empty `with` on a lock", empty)


def compare_with_pymemcache(names: list[str], keys: list[str]) -> None:
    theirs, ours = RendezvousHash(names), PymemcacheHasher()
    for name in names:
        ours.add_node(name)
    few = keys[:50]
    if [ours.get_node(key) for key in few] != [theirs.get_node(key) for key in few]:
        sys.exit("the hasher does not give pymemcache's answers")
    taken, baseline = race([loop_over(ours, "get_node", keys), loop_over(theirs, "get_node", few)],
                           10)
    print_times("`PymemcacheHasher.get_node`", taken / len(keys), "pymemcache's hasher",
                baseline / len(few), faster=50)


def compare_ids(ours: ConsistentHashRing, theirs: uhashring.HashRing) -> None:
    def one_by_one(ids: Sequence[int]) -> None:
        for each in ids:
            theirs.get_node(each)

    generator, count = random.Random(1), 1_000_000
    for kind, ids in [("consecutive", array("q", range(count))),
                      ("random 64-bit", array("Q", generator.randbytes(8 * count)))]:
        sample = ids[::50]
        indexed, named, baseline = race([partial(ours.get_node_indexes, ids),
                                         partial(ours.get_nodes, ids),
                                         partial(one_by_one, sample)], 10)
        for method, taken, target in ("get_node_indexes", indexed, 100), ("get_nodes", named, 40):
            print_times(f"`{method}` of a million {kind} ids, per id", taken / count, "uhashring",
                        baseline / len(sample), faster=target)


def compare_with_uhashring() -> None:
    names, keys = node_names(100), make_keys(20_000, 21, 21)
    theirs = uhashring.HashRing(names)
    ours = ConsistentHashRing(names)
    alike = ConsistentHashRing(names, scheme="custom", hash="md5", label="{node}-{i}", vnodes=160,
                               tie="after", options={"collision": "last"})
    if alike.get_nodes(keys) != [theirs.get_node(key) for key in keys]:
        sys.exit("the custom ring does not give uhashring's answers")
    measures: list[tuple[str, Operation, int]] = [
        ("`get_node`", loop_over(ours, "get_node", keys), 20),
        ("`get_nodes`, per key", partial(ours.get_nodes, keys), 40),
        ("`get_node` on uhashring's own placement", loop_over(alike, "get_node", keys), 8)]
    # uhashring has no batch, so its bare loop, which builds no list, stands for that too.
    operations = [loop_over(theirs, "get_node", keys), *(each[1] for each in measures)]
    baseline, *times = [taken / len(keys) for taken in race(operations, 25)]
    print_heading(TARGET_TITLES)
    for (title, _, target), taken in zip(measures, times):
        print_times(title, taken, "uhashring", baseline, faster=target)
    compare_ids(ours, theirs)
    lease = "with subject.acquire(key) as lease: lease.node"
    (taken,) = race([loop_of(lease, BoundedLoads(ours), keys)], 25)
    print_times(f"`{lease.replace('subject', 'loads')}`", taken / len(keys),
                "uhashring's `get_node`", baseline)
    compare_with_pymemcache(names, keys)
    compare_routes(ours, theirs, keys)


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
    smaller = without_last(ring)
    change = time_change(ring, smaller) if len(smaller) < len(ring) else ""
    operations: list[Operation] = [partial(ring.save, path), partial(ring.load, path), ring.stats,
                                   partial(smaller.plan, ring), partial(smaller.report, ring)]
    return [change, time_import(scheme, len(ring), folder),
            *(time_text(best_of(operation)) for operation in operations)]


def survey() -> None:
    key_sets = survey_keys(10_000)
    print(SURVEY_LEGEND, "Lookups are in ns a key.\n")
    print_heading(["scheme", "nodes", "`get_node`", "`get_nodes`", "`get_replicas`", "change",
                   "import", "save", "load", "stats", "plan", "report"])
    with tempfile.TemporaryDirectory() as folder:
        for scheme in SCHEMES:
            for count in SIZES:
                ring = make_ring(scheme, count)
                print_row([scheme, count, *time_lookups(ring, key_sets),
                           *time_the_rest(ring, Path(folder))])
