"""Every kind of key arrives intact, over every kind of connection."""
import os
import pty
import subprocess
from pathlib import Path

import pytest

from command import HASHRING, run, write
from resharding import (ABORTED, CRAWL, LIVE, OFFLINE, RINGS, Background, RedisPool, migrate,
                        redis_pool, report, write_ring)
from servers import HOST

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


@pytest.mark.parametrize("mode", [LIVE, OFFLINE])
def test_types_names_and_expiry(servers, mode):
    pool = replaced_server(servers)

    def read(index):
        return {key: (pool.ask(index, name, key, *rest), pool.ask(index, "PEXPIRETIME", key))
                for key, (_, (name, *rest)) in KINDS.items()}

    for key, (commands, _) in KINDS.items():
        for name, *rest in commands:
            pool.ask(0, name, key, *rest)
    before = read(0)
    assert report(*mode)["copied"] >= len(KINDS)
    migrate("--cleanup")
    assert read(1) == before
    assert (pool.ask(0, "DBSIZE"), pool.ask(1, "DBSIZE")) == (0, len(KINDS))


def test_expiry_on_a_server_without_pexpiretime(servers):
    pool = replaced_server(servers, "--rename-command", "PEXPIRETIME", "")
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
    assert [pool.ask(1, "PEXPIRETIME", key) for key in ("key:7", "key:8")] == [FAR_FUTURE, -1]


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
    assert [pool.ask(1, "PEXPIRETIME", key) for key in ("gains", "loses")] == [FAR_FUTURE, -1]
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


def test_unix_sockets_and_ipv6(servers):
    path = str(servers.folder() / "socket")
    pool = RedisPool([servers.redis("--unixsocket", path), servers.redis(), servers.redis()])
    ports = [address.split(":")[1] for address in pool.addresses]
    forms = [path, f"[::ffff:{HOST}]:{ports[1]}", f"::ffff:{HOST}:{ports[2]}"]
    write_ring("old.yaml", forms[:2])
    write_ring("new.yaml", forms)
    pool.fill().assert_completes(*LIVE)


def test_servers_that_close_idle_connections(servers):
    pool = redis_pool(servers, "--timeout", 2).fill()
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        with pool.client(3) as idle:
            assert idle.replies.read() == b""
        migration.stop.open()
        migration.start.open()
        migration.finish()
    pool.assert_serves("new.yaml")


@pytest.fixture
def locked_pool(servers):
    pool = redis_pool(servers, "--requirepass", "open sesame",
                      "--user", "mover", "on", ">hunter2", "~*", "&*", "+@all", "-config")
    pool.password = "open sesame"
    return pool.fill()


@pytest.mark.parametrize("variables, file", [
    ({"HASHRING_PASSWORD": "open sesame"}, None),
    ({"HASHRING_USER": "mover", "HASHRING_PASSWORD": "hunter2"}, None),
    ({}, "open sesame\n"), ({}, "mover\r\nhunter2"), ({"HASHRING_USER": "mover"}, "hunter2")])
def test_credentials(locked_pool, variables, file):
    options = ("--auth-file", write("secret", file)) if file else ()
    result = migrate("--apply", "--stop", "env", "--start", "env", *options,
                     env={"PATH": os.defpath} | variables)
    output = result.stdout + result.stderr
    assert "PATH=" in output and "sesame" not in output and "hunter2" not in output
    locked_pool.assert_serves("new.yaml")


def test_bad_credentials_are_not_printed(locked_pool):
    assert "HASHRING_PASSWORD" in migrate(status=1).stderr
    wrong = os.environ | {"HASHRING_PASSWORD": "hunter3"}
    results = [migrate(env=wrong, status=1), migrate("--auth-file", "hunter3", status=1)]
    write_ring("old.yaml", [f"redis://:hunter3@{locked_pool.addresses[0]}"])
    results.append(migrate(status=3))
    assert not any("hunter3" in result.stdout + result.stderr for result in results)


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
