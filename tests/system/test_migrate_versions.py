"""What differs between versions of Redis and Valkey. scripts/test-redis has the newer ones."""
import os
import subprocess
import time

import pytest

from command import write
from resharding import (LIVE, OFFLINE, REFUSED, Background, RedisPool, kept_in, kill_at_the_stop,
                        migrate, redis_pool, report, write_ring)
from servers import REDIS

FIELD_COUNT = 300


def with_field_expiry(pool):
    if not pool.knows("HPEXPIRETIME"):
        pytest.skip("in this Redis, fields do not expire")
    return pool


def store_busy_hashes(pool):
    """Each has a field that lasts, and others that expire one after another for half a minute."""
    keys = [b"hash:%d" % i for i in range(120)]
    now = int(time.time() * 1000)
    for index, part in enumerate(pool.placed("old.yaml", keys)):
        with pool.client(index) as client:
            for number, key in enumerate(part):
                count = FIELD_COUNT if number % 2 else 100  # both encodings
                client("HSET", key, "lasting", key, *[w for i in range(count) for w in (i, i)])
                client.pipeline(("HPEXPIREAT", key, now + number + 30_000 * i // count,
                                 "FIELDS", 1, i) for i in range(count))
    return keys


def assert_hashes_are_only_on(pool, ring, keys):
    for index, part in enumerate(pool.placed(ring, keys)):
        with pool.client(index) as client:
            assert sorted(client("KEYS", "hash:*")) == sorted(part)
            assert [client("HGET", key, "lasting") for key in part] == part


@pytest.mark.parametrize("mode", [LIVE, OFFLINE])
def test_fields_expire_throughout(servers, mode):
    pool = with_field_expiry(redis_pool(servers))
    keys = store_busy_hashes(pool)
    assert report(*mode, "--rate", 50)["kept"] == []
    assert report("--cleanup")["kept"] == []
    assert_hashes_are_only_on(pool, "new.yaml", keys)
    key, _, destination = pool.moving(keys)[0]
    assert pool.ask(destination, "HPTTL", key, "FIELDS", 2, "lasting", 99)[0] == -1
    assert 0 < pool.ask(destination, "HPTTL", key, "FIELDS", 1, 99)[0] < 30_000


def test_fields_expire_during_an_abort(servers):
    pool = with_field_expiry(redis_pool(servers))
    keys = store_busy_hashes(pool)
    kill_at_the_stop()
    time.sleep(0.5)
    assert report("--abort")["kept"] == []
    assert_hashes_are_only_on(pool, "old.yaml", keys)


def test_a_changed_field_deadline_is_a_late_write(servers):
    pool = with_field_expiry(redis_pool(servers))
    key, source, _ = pool.moving(store_busy_hashes(pool))[0]
    with Background(gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)
        pool.ask(source, "HEXPIRE", key, 10_000, "FIELDS", 1, "lasting")
        migration.start.open()
        assert kept_in(migration.finish(5)) == [("late", key)]


CLOCK_AHEAD = """
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>
int gettimeofday(struct timeval *now, void *zone) {
    long status = syscall(SYS_gettimeofday, now, zone);
    now->tv_sec += 120;
    return (int)status;
}
"""


def test_a_destination_whose_clock_is_ahead(servers):
    subprocess.run(["cc", "-shared", "-fPIC", write("ahead.c", CLOCK_AHEAD), "-o", "ahead.so"],
                   check=True)
    ahead = ("env", f"LD_PRELOAD={os.path.abspath('ahead.so')}", REDIS)
    pool = RedisPool([servers.redis(), servers.redis(command=ahead)], old=1)
    write_ring("new.yaml", pool.addresses[1:])
    pool.ask(0, "SET", "brief", 1, "EX", 100)
    if pool.knows("HPEXPIRETIME"):
        assert "120.0 s ahead" in migrate(*OFFLINE, status=REFUSED).stderr
        return
    kill_at_the_stop()  # so that the two expiries are compared, too
    assert report(*OFFLINE)["kept"] == []
    assert 60 < pool.ask(1, "TTL", "brief") <= 100


def other_server(servers, name, *options):
    if name not in os.environ:
        pytest.skip("scripts/test-redis fetches it")
    return servers.redis(*options, command=[os.environ[name]])


@pytest.mark.parametrize("source, destination", [("REDIS_8", "VALKEY_9"), ("VALKEY_9", "REDIS_8"),
                                                 ("REDIS_8", "REDIS_6")])
def test_servers_that_cannot_be_paired(servers, source, destination):
    pool = RedisPool([other_server(servers, name) for name in (source, destination)], old=1)
    pool.store({b"long" * 100 + b"%d" % i: b"" for i in range(20)})
    (problem,) = report(*OFFLINE, status=REFUSED)["problems"]
    assert "does not accept a string" in problem and "Redis 8" in problem


def test_a_relaxed_valkey_takes_only_some_types(servers):
    pool = RedisPool([other_server(servers, "REDIS_8"),
                      other_server(servers, "VALKEY_9", "--rdb-version-check", "relaxed")], old=1)
    pool.fill(5000)
    migrate()
    key, _, _ = pool.moving([b"hash:%d" % i for i in range(20)])[0]
    pool.ask(0, "HSETEX", key, "EX", 10_000, "FIELDS", 1, "field", "value")
    assert "does not accept a hash" in migrate(*OFFLINE, status=REFUSED).stderr


@pytest.mark.parametrize("destination", ["REDIS_8", "VALKEY_9"])
def test_a_newer_destination(servers, destination):
    pool = RedisPool([other_server(servers, name) for name in ("REDIS_6", destination)], old=1)
    pool.fill()
    kill_at_the_stop()
    pool.assert_completes(*LIVE)
