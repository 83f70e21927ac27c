"""Every kind of key arrives intact, with all that belongs to it."""
import os
import pty
import subprocess
import time
from pathlib import Path

import pytest

from command import HASHRING, run
from resharding import (ABORTED, CRAWL, LIVE, OFFLINE, RINGS, Background, RedisPool, kept_in,
                        kill_at_the_stop, migrate, redis_pool, report, write_ring)
from servers import program

FAR_FUTURE = 4_000_000_000_123
KINDS = {
    b"": ([("SET", "")], ("GET",)),
    b"\0\r\n \xff": ([("SET", bytes(range(256)))], ("GET",)),
    b"long" * 200_000: ([("SET", 7)], ("GET",)),
    b"large": ([("SET", os.urandom(5_000_000))], ("GET",)),
    b"list": ([("RPUSH", *range(2000))], ("LRANGE", 0, -1)),
    b"set": ([("SADD", *range(100))], ("SMEMBERS",)),
    b"sorted": ([("ZADD", 1.5, "a", "-inf", "b")], ("ZRANGE", 0, -1, "WITHSCORES")),
    b"hash": ([("HSET", "a", 1, "b", 2)], ("HGETALL",)),
    b"counter": ([("PFADD", *range(50))], ("PFCOUNT",)),
    b"stream": ([("XADD", "1-1", "a", 1)], ("XRANGE", "-", "+")),
    b"expiring": ([("SET", 1), ("PEXPIREAT", FAR_FUTURE)], ("GET",)),
}


def replaced_server(servers, *options):
    """Every key moves from the first server to the second."""
    pool = RedisPool([servers.redis(*options), servers.redis(*options)], old=1)
    write_ring("new.yaml", pool.addresses[1:])
    return pool


def expiry_of(pool, index, key):
    if pool.knows("PEXPIRETIME", key):
        return pool.ask(index, "PEXPIRETIME", key)
    left = pool.ask(index, "PTTL", key)
    is_far = abs(time.time() * 1000 + left - FAR_FUTURE) < 5000
    return FAR_FUTURE if is_far else left


@pytest.mark.parametrize("mode", [LIVE, OFFLINE])
def test_types_names_and_expiry(servers, mode):
    pool = replaced_server(servers)

    def read(index):
        return {key: (pool.ask(index, name, key, *rest), expiry_of(pool, index, key))
                for key, (_, (name, *rest)) in KINDS.items()}

    for key, (commands, _) in KINDS.items():
        for name, *rest in commands:
            pool.ask(0, name, key, *rest)
    before = read(0)
    assert report(*mode)["copied"] >= len(KINDS)
    migrate("--cleanup")
    assert read(1) == before
    assert (pool.ask(0, "DBSIZE"), pool.ask(1, "DBSIZE")) == (1, 1 + len(KINDS))  # markers


def test_expiry_on_a_server_without_pexpiretime(servers):
    pool = replaced_server(servers)
    if pool.knows("PEXPIRETIME"):
        pool.ask(0, "ACL", "SETUSER", "default", "-pexpiretime")
    pool.ask(0, "SET", "brief", 1, "EX", 10_000)
    pool.ask(0, "SET", "lasting", 1)
    migrate(*OFFLINE)
    assert 9000 < pool.ask(1, "TTL", "brief") <= 10_000 and pool.ask(1, "TTL", "lasting") == -1


@pytest.mark.parametrize("when", ["before the copy", "after the copy"])
def test_one_expiry_among_many_keys(servers, when):
    pool = replaced_server(servers).fill(3000)
    expiry = ("PEXPIREAT", "key:7", FAR_FUTURE)
    if when == "before the copy":
        pool.ask(0, *expiry)
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        if when == "after the copy":
            pool.put(0, pool.data)
            pool.ask(0, *expiry)
        migration.stop.open()
        migration.start.open()
        migration.finish()
    assert [expiry_of(pool, 1, key) for key in ("key:7", "key:8")] == [FAR_FUTURE, -1]


def test_every_kind_of_late_change(servers):
    pool = replaced_server(servers)
    pool.put(0, {"renamed": 1, "gains": 1, "deleted": 1, "scripted": 1})
    pool.ask(0, "SET", "loses", 1, "EX", 10_000)
    pool.ask(0, "XADD", "stream", "1-1", "a", 1)
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        with pool.client(0) as client:
            client.pipeline([("RENAME", "renamed", "new name"), ("PERSIST", "loses"),
                             ("PEXPIREAT", "gains", FAR_FUTURE), ("DEL", "deleted"),
                             ("EVAL", "redis.call('incr', KEYS[1])", 1, "scripted"),
                             ("XGROUP", "CREATE", "stream", "group", 0),
                             ("XREADGROUP", "GROUP", "group", "reader", "STREAMS", "stream", ">")])
        migration.stop.open()
        migration.start.open()
        assert migration.finish()["gap_seconds"] > 0
    assert pool.ask(1, "MGET", "renamed", "new name", "deleted", "scripted") == [
        None, b"1", None, b"2"]
    assert [expiry_of(pool, 1, key) for key in ("gains", "loses")] == [FAR_FUTURE, -1]
    assert pool.ask(1, "XPENDING", "stream", "group")[0] == 1


def test_a_pin_moves_its_key(servers):
    pool = redis_pool(servers).fill()
    run("pin", "old.yaml", pool.placed("old.yaml")[0][0].decode(), "n1", "-o", "new.yaml")
    assert report()["moving_keys"] == 1
    pool.assert_completes(*OFFLINE)


def test_more_names_than_fit_in_memory(servers):
    pool = redis_pool(servers, old=1, new=4)
    pool.store({b"%0200d" % i: b"old" for i in range(12_000)})
    nowhere = os.environ | {"TMPDIR": os.path.abspath("missing")}
    assert "TMPDIR" in migrate(*OFFLINE, env=nowhere, status=1).stderr
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.change_moving_keys()
        migration.stop.open()
        migration.start.open()
        migration.finish()
    migrate("--cleanup")
    pool.assert_holds_only("new.yaml")


@pytest.mark.parametrize("policy, option, question, value", [
    ("allkeys-lru", "IDLETIME", "IDLETIME", 86_400), ("allkeys-lfu", "FREQ", "FREQ", 200)])
def test_keys_keep_their_place_in_the_order_of_eviction(servers, policy, option, question, value):
    pool = replaced_server(servers, "--maxmemory-policy", policy, "--lfu-decay-time", 0)
    pool.put(0, {"model": 1})
    payload = pool.ask(0, "DUMP", "model")
    for key in "abc":
        pool.ask(0, "RESTORE", key, 0, payload, option, value)
    migrate(*OFFLINE)
    assert all(value <= pool.ask(1, "OBJECT", question, key) < value + 100 for key in "abc")


def test_equal_values_are_known_in_any_order(servers):
    """Each is a stray on the second server, written there in another order than on the first."""
    pool = replaced_server(servers)
    members = [b"member:%d" % i for i in range(3000)]
    for index, order in enumerate([members, members[::-1]]):
        for name, last in ("same", b"x"), ("other", b"%d" % index):
            pool.ask(index, "SADD", f"{name} set", *order, last)
            pool.ask(index, "HSET", f"{name} hash", *[w for m in order for w in (m, m)], "x", last)
        pool.ask(index, "SET", "other expiry", 1, *["EX", 10_000] * index)
        pool.ask(index, "RPUSH", "other order", *order)
        pool.ask(index, ["SADD", "RPUSH"][index], "other type", 1)
    result = report("--abort", "--assume", "old", status=5)
    assert result["removed"] == 2 and kept_in(result) == [
        ("early", b"other " + what) for what in (b"expiry", b"hash", b"order", b"set", b"type")]
    (name,) = (each["name"] for each in result["kept"] if each["key"] == "other expiry")
    assert 9000 < pool.ask(1, "TTL", name) <= 10_000


def test_any_name_is_listed_whole(servers):
    pool = replaced_server(servers)
    names = [b"", b"\xff\0\n\"", b"long" * 5000, b"__hashring__:not:ours"]
    pool.put(1, dict.fromkeys(names, b"stray"))
    kept = report("--abort", "--assume", "old", status=5)["kept"]
    assert sorted(bytes.fromhex(each["key_hex"]) if "key_hex" in each else each["key"].encode()
                  for each in kept) == sorted(names)
    text = migrate("--status").stdout
    assert '"\\xff\\x00\\x0a\\"" on' in text and f'"{"long" * 5000}" on' in text
    assert report("--rescue", "early")["copied"] == len(names)
    assert pool.ask(0, "MGET", *names) == [b"stray"] * len(names)


def test_a_large_key_is_held_twice_at_most(servers):
    if b"san_init" in Path(HASHRING).read_bytes():
        pytest.skip("a sanitizer keeps what is freed")
    pool = replaced_server(servers, "--rdbcompression", "no")
    size = 200 << 20
    pool.ask(0, "SETRANGE", "large", size - 1, "x")
    kill_at_the_stop()  # so that the next run also compares it
    subprocess.run([program("time"), "-o", "peak", "-f", "%M", HASHRING, "migrate", *RINGS,
                    *OFFLINE], check=True)
    assert pool.ask(1, "STRLEN", "large") == size
    assert int(Path("peak").read_text()) * 1024 < 2.5 * size


def test_commands_inherit_no_sockets(servers):
    redis_pool(servers).fill()
    migrate("--apply", "--stop", "ls -l /proc/$$/fd >open", "--start", "true")
    assert "open" in Path("open").read_text() and "socket:" not in Path("open").read_text()


def test_progress_shows_on_a_terminal(servers):
    redis_pool(servers).fill()
    ours, theirs = pty.openpty()
    process = subprocess.Popen([HASHRING, "migrate", *RINGS, *OFFLINE, *CRAWL], stderr=theirs)
    os.close(theirs)
    try:
        shown = b""
        while b" left" not in shown.partition(b"Copying: ")[2]:
            shown += os.read(ours, 4096)
        assert b"keys/s" in shown
    finally:
        process.terminate()
        assert process.wait() == ABORTED
        os.close(ours)


def test_a_jump_ring(servers):
    """It has no arcs in which to look for an omitted server, however many keys there are."""
    redis_pool(servers, extra="scheme: jump\n").fill(20_000).assert_completes(*OFFLINE)


@pytest.mark.parametrize("scheme", ["maglev", "rendezvous\noptions: {variant: go-redis}"])
def test_maglev_and_rendezvous(servers, scheme):
    redis_pool(servers, extra=f"scheme: {scheme}\n").fill(20_000).assert_completes(*OFFLINE)
