"""The `balanced` scheme's rebalancer beside Swift's RingBuilder, on the same cluster."""
import random
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from swift.common.ring import RingBuilder

from measuring import (TARGET_TITLES, print_heading, print_row, print_times, race, seconds_for,
                       time_text, verdict)
from rings import ConsistentHashRing

POWER, COPIES, ZONES, NODES = 16, 3, 5, 100
WEIGHTS = random.Random(1).choices(range(100, 401), k=NODES + 1)
LEAVER = 7


class Step(NamedTuple):
    seconds: float
    holdings: dict[int, set[int]]  # each node's partitions


def swift_steps() -> list[Step]:
    builder = RingBuilder(POWER, COPIES, min_part_hours=0)

    def add(index: int) -> None:
        builder.add_dev({"id": index, "region": 0, "zone": index % ZONES, "weight": WEIGHTS[index],
                         "ip": f"10.0.0.{index}", "port": 6200, "device": "sda"})

    def rebalanced() -> Step:
        builder.pretend_min_part_hours_passed()
        seconds = seconds_for(partial(builder.rebalance, seed=1))
        holdings: dict[int, set[int]] = {}
        for partition in range(2**POWER):
            for device in builder.get_part_devices(partition):
                holdings.setdefault(device["id"], set()).add(partition)
        return Step(seconds, holdings)

    for index in range(NODES):
        add(index)
    steps = [rebalanced()]
    add(NODES)
    steps.append(rebalanced())
    builder.remove_dev(LEAVER)
    return [*steps, rebalanced()]


def fields_of(index: int) -> dict[str, Any]:
    return {"weight": WEIGHTS[index % len(WEIGHTS)], "zone": str(index % ZONES)}


def build(nodes: int, power: int) -> ConsistentHashRing:
    return ConsistentHashRing({str(index): fields_of(index) for index in range(nodes)},
                              scheme="balanced", copies=COPIES, options={"partitions": 2**power})


def changed(ring: ConsistentHashRing,
            change: Callable[[ConsistentHashRing], None]) -> tuple[float, ConsistentHashRing]:
    copies = [ring.copy() for _ in range(5)]
    return min(seconds_for(partial(change, each)) for each in copies), copies[0]


def with_one_more(ring: ConsistentHashRing) -> tuple[float, ConsistentHashRing]:
    return changed(ring, lambda each: each.add_node(str(len(ring)), **fields_of(len(ring))))


def our_steps() -> list[Step]:
    results = [(race([partial(build, NODES, POWER)], 5)[0], build(NODES, POWER))]
    results.append(with_one_more(results[0][1]))
    results.append(changed(results[1][1], lambda each: each.remove_node(str(LEAVER))))
    return [Step(seconds, {int(name): {partition for first, last, _ in node["partitions"]
                                       for partition in range(first, last + 1)}
                           for name, node in ring.nodes.items()}) for seconds, ring in results]


def dues_of(step: Step) -> Counter[int]:
    total = sum(WEIGHTS[node] for node in step.holdings)
    dues: Any = {node: COPIES * 2**POWER * WEIGHTS[node] / total for node in step.holdings}
    return Counter(dues)


def worst_error(step: Step) -> float:
    return max(abs(len(step.holdings[node]) - due) for node, due in dues_of(step).items())


def moves_over_ideal(before: Step, after: Step) -> float:
    moved = sum(len(held - before.holdings.get(node, set()))
                for node, held in after.holdings.items())
    return moved / (dues_of(after) - dues_of(before)).total()


def compare_with_swift() -> None:
    ours, theirs = our_steps(), swift_steps()
    print_heading(TARGET_TITLES)
    for index, title in enumerate(["a build", "one add"]):
        print_row([f"furthest node from its share after {title}",
                   f"{worst_error(ours[index]):.2f} partitions",
                   f"Swift: {worst_error(theirs[index]):.2f}", "",
                   verdict("under 1", worst_error(ours[index]) < 1)])
    for index, title in enumerate(["adding", "removing"]):
        ratio, rival = (moves_over_ideal(*steps[index:index + 2]) for steps in (ours, theirs))
        print_row([f"copies moved on {title} a node, over the ideal", f"{ratio:.4f}x",
                   f"Swift: {rival:.4f}x", "", verdict("at most 1.005x", ratio <= 1.005)])
    for title, own, other in zip(["build", "add a node", "remove a node"], ours, theirs):
        print_times(title, own.seconds, "Swift", other.seconds, faster=20)
    large = build(1000, 20)
    for title, small, seconds in [("build", ours[0], seconds_for(partial(build, 1000, 20))),
                                  ("add to", ours[1], with_one_more(large)[0])]:
        print_row([f"{title} 1000 nodes and 2^20 partitions", time_text(seconds),
                   "a sixteenth of the partitions, above",
                   f"{seconds / small.seconds:.0f}x the time", ""])
