"""The command: its targets, every feature in every scheme, and how it scales."""
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from measuring import (BUILD, HASHRING, ROOT, TARGET_TITLES, Operation, best_of, make_keys,
                       print_heading, print_row, print_times, race, seconds_for, survey_keys,
                       time_text)
from rings import (IMPORTS, SCHEMES, SIZES, SURVEY_LEGEND, ConsistentHashRing, make_ring,
                   node_names, without_last)

Words = list[object]


def execute(words: Words, stdin: Path = Path("/dev/null")) -> None:
    with stdin.open("rb") as source:
        subprocess.run(list(map(str, words)), stdin=source, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, check=True)


def command(*words: object, stdin: Path = Path("/dev/null")) -> Operation:
    return partial(execute, [HASHRING, *words], stdin)


def saved_pair(folder: Path, ring: ConsistentHashRing) -> tuple[Path, Path]:
    """The files of the ring before and after its last node joined."""
    paths = folder / "before.yaml", folder / "after.yaml"
    without_last(ring).save(paths[0])
    ring.save(paths[1])
    return paths


def key_file(path: Path, keys: list[str], repeats: int = 1) -> Path:
    path.write_text("".join(key + "\n" for key in keys) * repeats)
    return path


def time_streaming(folder: Path) -> None:
    keys = key_file(folder / "keys", make_keys(500_000, 21, 21), 20)
    before, after = saved_pair(folder, ConsistentHashRing(node_names(100)))
    cut, lookup, replicated, stats, plan = race([
        partial(execute, ["cut", "-f1", keys]), command("lookup", after, stdin=keys),
        command("lookup", ROOT / "examples/ring.yaml", stdin=keys),
        command("stats", after, "--keys", keys), command("plan", before, after, "--keys", keys)], 3)
    print_times("`lookup`, 10 million keys, 100 nodes", lookup, "`cut -f1`", cut, at_most=1.5)
    print_times("the same, 3 replicas, 6 nodes in zones", replicated, "`cut -f1`", cut, at_most=1.5)
    table = folder / "table"
    table.write_text("key,size\n" + keys.read_text().replace("\n", ",100\n"))
    cut_table, lookup_table = race([partial(execute, ["cut", "-d,", "-f1", table]),
                                    command("lookup", after, stdin=table)], 3)
    print_times("`lookup` of the same keys in CSV", lookup_table, "`cut -d, -f1`", cut_table,
                at_most=1.5)
    print_times("`stats --keys`, 100 nodes", stats, "`lookup`", lookup, at_most=2)
    print_times("`plan --keys`, 100 nodes", plan, "`lookup`", lookup, at_most=2)


def time_analysis(folder: Path, zones: int) -> None:
    nodes = {name: {"zone": f"z{index % zones}"} if zones else {}
             for index, name in enumerate(node_names(1000))}
    before, after = saved_pair(folder, ConsistentHashRing(nodes, copies=3))
    qsort = min(float(subprocess.check_output([BUILD / "hashring-bench", "qsort"]))
                for _ in range(3))
    stats, plan = race([command("stats", after), command("plan", before, after)], 4)
    ring = "1000 nodes of 1024 points, 3 replicas" + (f", {zones} zones" if zones else "")
    print_times(f"`stats`, {ring}", stats, "qsort of its tokens", qsort, at_most=1)
    print_times("`plan`, the same", plan, "the same", qsort, at_most=2)


def check_targets() -> None:
    print_heading(TARGET_TITLES)
    with tempfile.TemporaryDirectory() as folder:
        time_streaming(Path(folder))
        time_analysis(Path(folder), 0)
        time_analysis(Path(folder), 5)


FEATURES = ["load", "remove", "import", "stats", "plan", "report"]


def features_of(folder: Path, scheme: str, count: int) -> dict[str, Words]:
    before, after = saved_pair(folder, make_ring(scheme, count))
    found: dict[str, Words] = {
        "load": ["lookup", after, "b/k"], "stats": ["stats", after],
        "plan": ["plan", before, after], "report": ["report", before, after, "-o", "-"]}
    if scheme != "riak":
        found["remove"] = ["remove", after, node_names(count)[-1]]
    if scheme in IMPORTS:
        (folder / "imported").write_text(IMPORTS[scheme](node_names(count)))
        found["import"] = ["import", scheme, folder / "imported",
                           *(["--replicas", 3] if scheme == "cassandra" else [])]
    return found


def survey() -> None:
    distinct, repeats = 100_000, 5
    print(f"{SURVEY_LEGEND} These are whole runs: `lookup` has {distinct * repeats:,} keys, and "
          "`load` has one.\n")
    print_heading(["scheme", "nodes", "`lookup`, ms", *FEATURES])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [key_file(folder / f"keys-{index}", keys, repeats)
                 for index, keys in enumerate(survey_keys(distinct))]
        for scheme in SCHEMES:
            for count in SIZES:
                times = {feature: best_of(command(*words), 0.1)
                         for feature, words in features_of(folder, scheme, count).items()}
                lookups = race([command("lookup", folder / "after.yaml", stdin=keys)
                                for keys in files], 1)
                print_row([scheme, count, " / ".join(f"{each * 1e3:.0f}" for each in lookups),
                           *(time_text(times[each]) if each in times else "" for each in FEATURES)])


def survey_library() -> None:
    print(SURVEY_LEGEND, "Lookups are in ns a key. Tagged keys have 21 bytes, and batch and "
          "replicas are on mixed keys.\n")
    with tempfile.TemporaryDirectory() as folder:
        paths = {(scheme, count): Path(folder, f"{scheme}-{count}.yaml")
                 for scheme in SCHEMES for count in SIZES}
        for (scheme, count), path in paths.items():
            make_ring(scheme, count).save(path)
        print(subprocess.check_output([BUILD / "hashring-bench", "survey", *paths.values()],
                                      text=True), end="")


def cost_of(folder: Path, words: Words) -> tuple[float, float]:
    """Seconds and peak memory."""
    record = folder / "memory"
    timed = partial(execute, ["/usr/bin/time", "-f", "%M", "-o", record, HASHRING, *words])
    return min(seconds_for(timed) for _ in range(3)), float(record.read_text())


def check_scaling() -> None:
    print_heading(["scheme", *FEATURES])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for scheme in SCHEMES:
            small, large = ({feature: cost_of(folder, words)
                             for feature, words in features_of(folder, scheme, count).items()}
                            for count in (1000, 10_000))
            ratios = {each: " / ".join(f"{b / a:.1f}" for a, b in zip(small[each], large[each]))
                      for each in small}
            print_row([scheme, *(ratios.get(each, "") for each in FEATURES)])
