"""The command gives the real programs' answers, from each case's ring file and by import."""
import re

import pytest

from command import ROOT, json_of, run, write

CASES = sorted(path.parent for path in (ROOT / "tests/conformance").glob("*/ring.yaml"))
IMPORTS = [case for case in CASES if (case / "import.args").exists()]


def assert_answers(ring, case):
    expected = (case / "expected.tsv").read_bytes().decode()
    keys = "".join(line.split("\t")[0] + "\n" for line in expected.split("\n")[:-1])
    assert run("lookup", ring, stdin=keys).stdout == expected


def rows(path):
    return [line.split("\t") for line in path.read_bytes().decode().split("\n")[:-1]]


def import_case(case, file=None, output="ring.yaml"):
    """`file` stands in for the case's own."""
    format_name, own, *options = (case / "import.args").read_text().split()
    return run("import", format_name, file or case / own, *options, "-o", output)


def assert_typed_answers(case):
    by_type = {}
    for key_type, *answer in rows(case / "typed.tsv"):
        by_type.setdefault(key_type, []).append(answer)
    for key_type, answers in by_type.items():
        found = run("lookup", case / "ring.yaml", "--key-type", key_type, "--lines",
                    stdin="".join(key + "\n" for key, *_ in answers)).stdout
        assert [line.split("\t") for line in found.splitlines()] == answers


def assert_ownership(case):
    owns = re.findall(r"^(\S+) .* ([\d.]+)% ", (case / "nodetool-ring.txt").read_text(), re.M)
    stats = json_of("stats", case / "ring.yaml")
    assert {node["name"]: 100 * stats["copies"] * node["share"] for node in stats["nodes"]} == (
        pytest.approx({name: float(percent) for name, percent in owns}, abs=0.006))


def merged(transfers):
    """Joins neighbouring ranges that have the same sender and receiver."""
    ends = {}
    for arc, *nodes in transfers:
        start, end = re.findall(r"-?\d+", arc)
        ends[start, *nodes] = end
    for start, *nodes in list(ends):
        while (start, *nodes) in ends and (following := (ends[start, *nodes], *nodes)) in ends:
            ends[start, *nodes] = ends.pop(following)
    return ends


def plan_join(case, *options):
    """A node that is still joining must have changed nothing."""
    import_case(case, case / "nodetool-ring-joining.txt")
    assert_answers("ring.yaml", case)
    import_case(case, case / "nodetool-ring-joined.txt", "joined.yaml")
    lines = run("plan", "ring.yaml", "joined.yaml", *options).stdout.splitlines()
    return [line.split("\t") for line in lines]


def assert_streamed_ranges(case, with_senders=True):
    planned, streamed = (
        merged(row if with_senders else row[::2] for row in transfers)
        for transfers in (plan_join(case, "--ranges"), rows(case / "streamed-ranges.tsv")))
    assert planned == streamed


def assert_streamed_keys(case):
    keys = write("keys", "".join(key + "\n" for key, *_ in rows(case / "expected.tsv")))
    moving = plan_join(case, "--keys", keys, "--lines", "--list")
    assert [[key, receiver] for key, _, receiver in moving] == rows(case / "streamed-keys.tsv")


def test_the_cases_are_all_there():
    assert (len(CASES), len(IMPORTS)) == (79, 52)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_ring_file(case):
    assert_answers(case / "ring.yaml", case)


@pytest.mark.parametrize("saved_on_windows", [False, True])
@pytest.mark.parametrize("case", IMPORTS, ids=lambda case: case.name)
def test_import(case, saved_on_windows):
    format_name, file, *_ = (case / "import.args").read_text().split()
    text = (case / file).read_bytes()
    if saved_on_windows:
        if format_name == "ketama":  # libketama refuses a blank line that ends in CR LF
            text = text.replace(b"\n\n", b"\n")
        text = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")
    import_case(case, write(file, text))
    assert_answers("ring.yaml", case)


@pytest.mark.parametrize("check", [assert_typed_answers, assert_ownership,
                                   assert_streamed_ranges, assert_streamed_keys])
@pytest.mark.parametrize("partitioner", ["murmur3", "random"])
def test_a_cassandra_server(partitioner, check):
    check(ROOT / f"tests/conformance/cassandra-server-{partitioner}")
