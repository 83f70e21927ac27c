"""Pressing Tab in real shells."""
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from command import BUILD, ROOT, run, write

NAMES = ["cache-1", "10.0.0.1:11211", "10.0.0.1:6379", "w x", "w$x", "é😀", "u@h=1",
         "odd $(touch ran) `touch ran` 'a' \"b\" \\ !! * ; > & [c] {d,e} ~ #"]
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source '{ROOT}/completion/hashring.bash'"),
    "zsh": (["zsh", "-f", "-i"], f"bindkey -e; fpath=('{ROOT}/completion' $fpath); "
                                 "autoload compinit; compinit -u -D")}
# What is typed, and the word that it must end in.
CASES = [
    ("reb\t", "rebalance"), ("--v\t", "--version"), ("lookup --e\t", "--explain"),
    ("add ring.json --o\t", "--output"), ("new --scheme tw\t", "twemproxy"),
    ("new --scheme=tw\t", "--scheme=twemproxy"), ("import red\t", "redis-cluster"),
    ("remove ri\t", "ring.json"), ("remove ring.json ca\t", "cache-1"),
    ("remove -o next.yaml --json ring.json é😀 ca\t", "cache-1"),
    ("set ring.json --weight 2 ca\t", "cache-1"), ("set ring.json --down ca\t", "cache-1"),
    ("pin ring.json key ca\t", "cache-1"), ("lookup ring.json --down ca\t", "cache-1"),
    ("lookup ring.json --down=ca\t", "--down=cache-1"),
    ("remove 'my ring' ca\t", "cache-1"), ("remove ~/my\\ ring ca\t", "cache-1"),
    ("remove ring.json 1\t6\t", "10.0.0.1:6379"), ("remove ring.json w\\ \t", "w x"),
    ("remove ring.json é\t", "é😀"), ("remove ring.json u@\t", "u@h=1"),
    ("remove ring.json od\t", NAMES[-1]), ("remove ring.json 'od\t", NAMES[-1]),
    ('remove ring.json "od\t', NAMES[-1]),
    # These are no members.
    ("add ring.json ca\t", "ca"), ("pin ring.json ca\t", "ca"), ("lookup ring.json ca\t", "ca"),
    ("set ring.json --zone ca\t", "ca"), ("remove missing ca\t", "ca"), ("remove pipe ca\t", "ca")]


def last_words(shell, lines):
    """Types each line after `hashring`, and has the shell save its words instead of running it."""
    command, setup = SHELLS[shell]
    for name in ["ring.json", "my ring"]:
        write(name, json.dumps({"nodes": NAMES}))
    os.mkfifo("pipe")
    terminal, other_end = pty.openpty()
    environment = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": os.getcwd(), "TERM": "xterm",
                   "LC_ALL": "C.UTF-8"}
    with subprocess.Popen(["timeout", "--foreground", "-sKILL", "60", *command], env=environment,
                          stdin=other_end, stdout=other_end, stderr=other_end,
                          start_new_session=True):
        os.close(other_end)
        # Control-A goes to the start of the line.
        for line in [f"{setup}; PS1=ready$((6*7))",
                     *(f"hashring {line}\x01printf >>words '%s\\n' \x05 ''" for line in lines)]:
            os.write(terminal, f"{line}\n".encode())
            shown = b""
            while b"ready42" not in shown.rpartition(b"\n")[2] or b"\n" not in shown:
                shown += os.read(terminal, 4096)
        os.write(terminal, b"exit\n")
    os.close(terminal)
    return [words.split("\n")[-1] for words in Path("words").read_text().split("\n\n")[:-1]]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_the_word(shell):
    typed, words = zip(*CASES)
    assert list(zip(typed, last_words(shell, typed))) == CASES
    assert not Path("ran").exists()


def test_bash_goes_on_from_a_backslash_that_the_choices_share():
    assert last_words("bash", ["remove ring.json w\\$\t", "remove ring.json w\t$\t"]) == ["w$x"] * 2


def test_the_ring_may_follow_the_cursor():
    run("new", "a", "b:1", "-o", "ring.yaml")
    assert run("--complete", "hashring lookup --down ", " ring.yaml k").stdout == "a\nb\\:1\n"


def test_a_pool_is_not_asked(url):
    run("publish", ROOT / "examples/ring.yaml", url)
    assert run("--complete", f"hashring remove {url} ", "").stdout == ""
