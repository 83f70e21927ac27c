"""What the benchmark's scripts share. HASHRING_BUILD names the build folder, `build` by default."""
import math
import os
import random
import string
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("HASHRING_BUILD", ROOT / "build")).resolve()
HASHRING = BUILD / "hashring"
sys.path += [str(BUILD / "python"), str(ROOT / "tests/system")]

Operation = Callable[[], object]
TARGET_TITLES = ["measure", "ours", "against", "ratio", "target"]


def seconds_for(operation: Operation) -> float:
    start = time.perf_counter()
    operation()
    return time.perf_counter() - start


def best_of(operation: Operation, budget: float = 0.05) -> float:
    best, deadline = math.inf, time.perf_counter() + budget
    while time.perf_counter() < deadline:
        best = min(best, seconds_for(operation))
    return best


def race(operations: list[Operation], rounds: int) -> list[float]:
    """Runs them in turn, twice each so that the cache is its own, and gives the best times."""
    times = [[min(seconds_for(each), seconds_for(each)) for each in operations]
             for _ in range(rounds)]
    return [min(column) for column in zip(*times)]


def time_text(seconds: float) -> str:
    units = [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")]
    size, unit = next((each for each in units if seconds >= each[0]), units[-1])
    return f"{seconds / size:.{int(seconds < 100 * size)}f} {unit}"


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(titles: list[str]) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")


def verdict(target: str, met: bool) -> str:
    return target if met else f"{target}, **missed**"


def print_times(measure: str, ours: float, rival: str, theirs: float, *, faster: float = 0,
                at_most: float = 0) -> None:
    if faster:
        outcome = [f"{theirs / ours:.1f}x faster",
                   verdict(f"at least {faster}x", theirs / ours >= faster)]
    else:
        outcome = [f"{ours / theirs:.2f}x the time",
                   verdict(f"at most {at_most}x", ours / theirs <= at_most) if at_most else ""]
    print_row([measure, time_text(ours), f"{rival}: {time_text(theirs)}", *outcome])


def make_keys(count: int, shortest: int, longest: int) -> list[str]:
    """Each has a slash, since riak's keys have a bucket."""
    generator = random.Random(longest)
    alphabet = string.ascii_lowercase + string.digits
    texts = ("".join(generator.choices(alphabet, k=generator.randint(shortest, longest)))
             for _ in range(count))
    return [f"{text[:2]}/{text[3:]}" for text in texts]


def survey_keys(count: int) -> list[list[str]]:
    """Short, long and mixed."""
    return [make_keys(count, *lengths) for lengths in [(8, 8), (250, 250), (8, 80)]]
