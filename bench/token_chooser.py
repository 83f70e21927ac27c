"""The token chooser against Cassandra's own allocator. Three copies; racks filled in turn."""
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import mean
from typing import Any

from measuring import ROOT, print_heading, print_row, seconds_for, time_text, verdict
from rings import ConsistentHashRing

Tokens = list[list[int]]  # of each node
TOKEN_COUNTS = 4, 8, 16
GROWTH_TARGETS = {4: 1.068, 8: 1.033, 16: 1.016}
RINGS = 5  # of each kind, for additions. Cassandra starts each of its own at a random token.


class Cassandra:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def add(self, old: Tokens, count: int, racks: int, num_tokens: int) -> Tokens:
        assert self.process.stdin and self.process.stdout
        print(*(f"{n % racks}={','.join(map(str, tokens))}" for n, tokens in enumerate(old)),
              *(f"{n % racks}+{num_tokens}" for n in range(len(old), len(old) + count)),
              file=self.process.stdin, flush=True)
        chosen = self.process.stdout.readline().split()
        assert len(chosen) == count, "Cassandra's allocator failed"
        return old + [list(map(int, tokens.split(","))) for tokens in chosen]


@contextmanager
def running_cassandra() -> Iterator[Cassandra]:
    jars = subprocess.check_output([ROOT / "scripts/fetch-cassandra"], text=True).strip()
    with subprocess.Popen(["java", "-cp", f"{jars}/*", ROOT / "bench/Allocator.java"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Cassandra(process)


def ring_of(old: Tokens, racks: int, count: int = 0, num_tokens: int = 0) -> ConsistentHashRing:
    fields: list[dict[str, Any]] = [{"tokens": tokens} for tokens in old]
    fields += [{"num_tokens": num_tokens}] * count
    return ConsistentHashRing({f"{n:04}": {"datacenter": "dc1", "zone": str(n % racks), **each}
                               for n, each in enumerate(fields)},
                              scheme="cassandra", copies={"dc1": 3})


def add(old: Tokens, count: int, racks: int, num_tokens: int) -> Tokens:
    return [node["tokens"] for node in ring_of(old, racks, count, num_tokens).nodes.values()]


def peak(tokens: Tokens, racks: int) -> float:
    return ring_of(tokens, racks).stats()["peak_to_mean"]


def random_tokens(nodes: int, num_tokens: int, seed: int) -> Tokens:
    generator = random.Random(seed)
    return [[generator.getrandbits(64) - 2**63 for _ in range(num_tokens)] for _ in range(nodes)]


def bound_for_three_racks(old: Tokens, count: int, num_tokens: int) -> float:
    """Each rack holds one copy. Old nodes never gain, and a new token relieves only one."""
    nodes = len(old) + count
    shares = [node["share"] for node in ring_of(old, 3).stats()["nodes"]]
    bounds = []
    for rack in range(3):
        loads = sorted((share * nodes for share in shares[rack::3]), reverse=True)
        joining = len(range(rack, nodes, 3)) - len(loads)
        bounds += [sum(loads[:relieved]) / (relieved + joining)
                   for relieved in range(1, len(loads) + 1)]
        bounds += loads[joining * num_tokens:][:1]
    return max(bounds)


def print_peaks(measure: str, num_tokens: int, ours: float, theirs: float, most: float,
                reason: str = "") -> None:
    print_row([measure, num_tokens, f"{ours:.3f}", f"{theirs:.3f}",
               verdict(f"at most {most:.3f}{reason}", ours <= most)])


def compare_new_and_growing(cassandra: Cassandra) -> None:
    theirs = {each: cassandra.add([], 100, 1, each) for each in TOKEN_COUNTS}
    for each in TOKEN_COUNTS:
        print_peaks("a new cluster of 100, 1 rack", each, peak(add([], 100, 1, each), 1),
                    peak(theirs[each], 1), 1.005)
    for each in TOKEN_COUNTS:
        ours = add([], 6, 1, each)
        while len(ours) < 100:
            ours = add(ours, 1, 1, each)
        means = [mean(peak(tokens[:nodes], 1) for nodes in range(6, 101))
                 for tokens in (ours, theirs[each])]
        print_peaks("growing singly from 6 to 100, 1 rack, mean", each, means[0], means[1],
                    GROWTH_TARGETS[each])


def compare_additions(cassandra: Cassandra, racks: int, num_tokens: int) -> None:
    """The mean over 12+3 and 50+10 nodes, from random tokens and from Cassandra's own."""
    cases = [(old, count) for nodes, count in [(12, 3), (50, 10)] for seed in range(RINGS)
             for old in (random_tokens(nodes, num_tokens, seed),
                         cassandra.add([], nodes, racks, num_tokens))]
    ours, theirs = (mean(peak(chooser(old, count, racks, num_tokens), racks)
                         for old, count in cases) for chooser in (add, cassandra.add))
    if racks == 3:
        most = mean(bound_for_three_racks(old, count, num_tokens) for old, count in cases) + 0.002
    else:
        most = 1 + 0.6 * (theirs - 1)
    print_peaks(f"adding 3 to 12 and 10 to 50, {racks} rack{'s' * (racks > 1)}, mean", num_tokens,
                ours, theirs, most,
                " (the bound + 0.002)" if racks == 3 else " (60% of Cassandra's excess)")


def compare_times(cassandra: Cassandra, nodes: int, num_tokens: int) -> None:
    old = random_tokens(nodes, num_tokens, 0)
    ours = seconds_for(lambda: add(old, 10, 1, num_tokens))
    theirs = seconds_for(lambda: cassandra.add(old, 10, 1, num_tokens))
    print_row([f"time to add 10 to {nodes:,}", num_tokens, time_text(ours), time_text(theirs),
               verdict("under 2 s", ours < 2)])


def compare_with_cassandra() -> None:
    print_heading(["peak-to-mean", "tokens", "ours", "Cassandra", "target"])
    with running_cassandra() as cassandra:
        compare_new_and_growing(cassandra)
        for racks in 1, 5, 3:
            for num_tokens in TOKEN_COUNTS:
                compare_additions(cassandra, racks, num_tokens)
        for nodes, num_tokens in (50, 16), (1000, 16), (50, 256):
            compare_times(cassandra, nodes, num_tokens)
