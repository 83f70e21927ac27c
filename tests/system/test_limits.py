"""Input past a limit is refused cheaply, and a failed write never passes for a good one."""
import os
import resource
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from command import HASHRING, ROOT, error_of, primaries, run, write

EXAMPLE = ROOT / "examples/ring.yaml"
BOMB = "a: &a0 [x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12))
MANY = range(65536)


def with_limits(**limits):
    def apply():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))
    return {"preexec_fn": apply}


# Processor time, unlike the clock, does not depend on what else the machine is doing.
FRUGALLY = with_limits(AS=1 << 30, CPU=1)

PAST_A_LIMIT = {
    "nodes": ("ring", lambda: "nodes:\n" + "".join(f"- n{n}\n" for n in MANY), "65535"),
    "millions of nodes": ("ring", lambda: "nodes:\n" + "- a\n" * 20_000_000, "65535"),
    "vnodes": ("ring", lambda: "{vnodes: 33554433, nodes: [a, b]}", "2^26"),
    "weight": ("ring", lambda: "nodes: [{name: a, weight: 4e9}]", "2^26"),
    "enormous weight": ("ring", lambda: "nodes: [{name: a, weight: 1e300}]", "limit"),
    "residues": ("ring", lambda: "{scheme: modulo, nodes: [{name: a, weight: 4e9}]}", "2^26"),
    "partitions": ("ring", lambda: "{scheme: riak, options: {ring_size: 8388608}, nodes: [a]}",
                   "2^24"),
    "rank": ("ring", lambda: "{scheme: balanced, nodes: [{name: a, partitions: {99999: 0}}]}",
             "2^24"),
    "name": ("ring", lambda: f"nodes: [{'é' * 128}]", "255"),
    "nesting": ("ring", lambda: "[" * 10_000_000, "16 levels"),
    "aliases": ("ring", lambda: BOMB, "aliases"),
    "twemproxy aliases": ("twemproxy", lambda: BOMB, "aliases"),
    "envoy aliases": ("envoy", lambda: BOMB, "aliases"),
    "twemproxy nodes": ("twemproxy", lambda: "p:\n servers:\n" + " - h:1:1\n" * 10**7, "65535"),
    "ketama nodes": ("ketama", lambda: "".join(f"n{n} 10\n" for n in MANY), "65535"),
    "nginx weight": ("nginx", lambda: "upstream u {hash a consistent; server a weight=4000000000;}",
                     "2^26"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_refused_within_a_second_and_a_gibibyte(case):
    format_name, text, named = PAST_A_LIMIT[case]
    command = ["stats"] if format_name == "ring" else ["import", format_name]
    assert named in error_of(*command, write("input", text()), **FRUGALLY)


def test_files_past_512_mib():
    os.truncate(write("huge", ""), (512 << 20) + 1)
    assert "512 MiB" in error_of("stats", "huge", **FRUGALLY)
    # A stream has to be read that far, and a virtual machine can take a second to supply the pages.
    assert "512 MiB" in error_of("stats", "/dev/zero", **with_limits(AS=1 << 30, CPU=10))


def test_running_out_of_memory_is_an_error():
    assert "out of memory" in error_of("new", "--vnodes", "67000000", "a",
                                       **with_limits(AS=1 << 29))


def test_keys_stream_in_constant_memory():
    keys = b"a key of a fairly ordinary length\t5\n" * 4_000_000
    for command in ["stats", EXAMPLE], ["plan", EXAMPLE, EXAMPLE]:
        result = run(*command, "--keys", "-", stdin=keys, **with_limits(AS=48 << 20))
        assert "4,000,000" in result.stdout


WRITERS = [["new", "a"], ["lookup", EXAMPLE, "k"], ["stats", EXAMPLE, "--json"], ["--help"],
           ["plan", EXAMPLE, EXAMPLE], ["report", EXAMPLE, "-o", "-"], ["new", "--help"]]


@pytest.mark.parametrize("arguments", WRITERS, ids=lambda arguments: arguments[0])
def test_a_full_disk_or_closed_pipe_is_never_success(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with open("/dev/full", "wb") as full:
        for output, restore_signals in (full, True), (writing, True), (writing, False):
            assert subprocess.run([HASHRING, *arguments], stdout=output, stderr=subprocess.DEVNULL,
                                  restore_signals=restore_signals).returncode != 0
    os.close(writing)


@pytest.mark.parametrize("killed", [False, True])
def test_a_write_that_stops_halfway_leaves_the_old_file(killed):
    """Python ignores SIGXFSZ, so the write fails; with the default action it kills the writer."""
    run("new", "old", "-o", "ring.yaml")
    run("new", "--scheme", "balanced", *"abc", "-o", "ring.yaml", restore_signals=killed,
        status=-signal.SIGXFSZ if killed else 1, **with_limits(FSIZE=1000, CORE=0))
    assert primaries("ring.yaml", ["k"]) == ["old"]
    assert killed or [path.name for path in Path().iterdir()] == ["ring.yaml"]


def test_saving_to_an_open_descriptor_appends():
    write("log", "before\n")
    subprocess.run(f"{{ '{HASHRING}' new a -o /dev/stdout; echo after; }} >>log", shell=True,
                   check=True)
    assert Path("log").read_text() == f"before\n{run('new', 'a').stdout}after\n"


def test_saving_follows_a_dangling_link_and_keeps_the_access_list():
    Path("folder").mkdir()
    Path("folder/link").symlink_to("ring.yaml")
    run("new", "a", "-o", "folder/link")
    assert Path("folder/link").is_symlink()
    # The kernel's form of user::rw- user:1234:r-- group::--- mask::r-- other::---
    entries = (1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr("folder/ring.yaml", "system.posix_acl_access", access)
    except OSError:
        pytest.skip("this file system has no access lists")
    run("new", "b", "-o", "folder/link")
    assert os.getxattr("folder/ring.yaml", "system.posix_acl_access") == access
    assert primaries("folder/ring.yaml", ["key"]) == ["b"]
