"""Moving memcached items: exactly when offline, and as well as can be when live."""
import os
import time

import pytest
from pymemcache.client.hash import HashClient

from command import run, write
from memcached import MemcachedPool
from resharding import (ABORTED, CRAWL, MARKER, NEEDS_ATTENTION, OFFLINE, REFUSED, Background,
                        kept_in, migrate, report, write_ring)
from servers import HOST, connect

EXACT = ("--memcached", *OFFLINE)
CLEANUP = ("--memcached", "--cleanup")
DAY = 24 * 3600


def memcached_pool(servers, *options, **shape):
    return MemcachedPool([servers.memcached(*options) for _ in range(4)], **shape)


@pytest.fixture
def pool(servers):
    return memcached_pool(servers).fill()


@pytest.mark.parametrize("old, new, scheme", [(3, 4, "ring"), (4, 3, "ring"), (3, 4, "modulo")])
def test_offline_is_exact(servers, old, new, scheme):
    pool = memcached_pool(servers, old=old, new=new, extra=f"scheme: {scheme}\n").fill(5000)
    assert report("--memcached")["moving_keys"] == len(pool.moving())
    pool.assert_holds_only("old.yaml")
    pool.assert_completes(*EXACT)


def test_pymemcache_finds_every_key_after_a_migration(servers):
    addresses = [servers.memcached().address for _ in range(4)]
    values = {f"ключ:{number}": b"%d" % number for number in range(2000)}
    old, new = (HashClient(some, allow_unicode_keys=True) for some in (addresses[:3], addresses))
    assert old.set_many(values, noreply=False) == []
    old.close()
    run("new", "--scheme=rendezvous", "--option=variant=pymemcache", *addresses[:3], "-oold.yaml")
    run("add", "old.yaml", addresses[3], "-o", "new.yaml")
    migrate(*EXACT)
    assert new.get_many(values) == values


def test_flags_ttls_and_names(servers):
    pool = MemcachedPool([servers.memcached(), servers.memcached()], old=1)
    write_ring("new.yaml", pool.addresses[1:])
    odd = {b"a b\r\n\0": b"", b"\xff%20": b"END\r\n", b"\t" * 186: b"x", b"\xc3\xa9" * 125: b"y",
           b"\1" * 250: b"z", **{b"large%d" % i: os.urandom(900_000) for i in range(8)}}
    pool.put(0, odd, b"F4294967295")
    pool.put(0, {b"day": b"1"}, b"T%d" % DAY)
    pool.put(0, {b"quarter": b"1"}, b"T%d" % (time.time() + 90 * DAY))
    migrate(*EXACT)
    assert pool.get(1, odd) == [(value, 2**32 - 1, -1) for value in odd.values()]
    ttls = [item[2] for item in pool.get(1, [b"day", b"quarter"])]
    assert ttls == pytest.approx([DAY, 90 * DAY], abs=600)


def test_killed_and_run_again_or_aborted(pool):
    for finish in ("--memcached", "--abort"), EXACT:
        with Background(*EXACT, *CRAWL) as migration:
            migration.wait_for(pool.has_copies)
        copied, source, _ = pool.moving(set(pool.contents(3)) - {MARKER})[0]
        pool.delete(source, copied)
        migrate(*finish)
        if "--abort" in finish:
            pool.assert_holds_only("old.yaml")
    pool.assert_serves("new.yaml")


@pytest.mark.parametrize("request_text", [b"ms %b 1\r\nx\r\n", b"md %b\r\n", b"mg %b T99\r\n",
                                          b"touch %b 99\r\n", b"delete %b\r\n", b"ma new-%b N0\r\n",
                                          b"mg new-%b N0\r\n"])
def test_offline_sees_any_write(pool, request_text):
    key, source, _ = pool.moving()[0]
    with Background(*EXACT, "--rate", 100, "--allow-client", "*") as migration:
        migration.wait_for(pool.has_copies)
        pool.exchange(source, request_text % key)
        assert "still writing" in migration.finish(ABORTED)["problems"][0]


def test_offline_sees_an_idle_client(pool):
    with connect(pool.addresses[0]) as idle:
        address = "%s:%d" % idle.getsockname()
        assert address in migrate(*EXACT, status=REFUSED).stderr
        pool.assert_completes(*EXACT, "--allow-client", address)


def test_live_adds_after_the_switch_and_caps_ttls(pool):
    (rewritten, _, _), (late, _, _), (brief, brief_source, _), (deleted, source, _) = (
        pool.moving()[:4])
    pool.put(brief_source, {brief: pool.data[brief]}, b"T2000")
    with Background("--memcached", "--best-effort", "--max-ttl", 5000, gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.store({late: b"late"})
        pool.delete(source, deleted)
        migration.stop.open()
        migration.wait_at(migration.start)
        pool.store({rewritten: b"newer"}, "new.yaml")
        migration.start.open()
        migration.finish()
    ttls = [item[2] for item in pool.get(3, [rewritten, late, brief])]
    assert ttls == pytest.approx([-1, 4800, 1800], abs=201)
    pool.delete(3, late)
    pool.assert_completes("--memcached", "--best-effort", "--apply", "--stop", "false",
                          "--start", "true")


def test_a_destination_with_a_smaller_item_limit(servers):
    pool = MemcachedPool([servers.memcached("-I", "4m"), servers.memcached()], old=1).fill()
    pool.store({pool.moving()[0][0]: bytes(2_000_000)})
    assert "-I" in migrate(*EXACT, status=REFUSED).stderr
    pool.assert_holds_only("old.yaml")


def test_two_names_for_one_server(servers):
    server = servers.memcached()
    pool = MemcachedPool([server], old=1).fill()
    write_ring("new.yaml", [server.address, server.address.replace(HOST, f"[::ffff:{HOST}]")])
    assert report(*EXACT)["copied"] == 0
    migrate("--memcached", "--cleanup")
    pool.assert_holds_only("old.yaml")


def test_unix_sockets(servers):
    user = ["-u", "root"] if os.geteuid() == 0 else []
    paths = [str(servers.folder() / "socket") for _ in range(2)]
    started = [servers.start(["memcached", "-s", path, *user], path) for path in paths]
    MemcachedPool(started, old=1).fill().assert_completes(*EXACT)


def test_a_password_goes_only_to_servers_that_ask(servers):
    accounts = os.path.abspath(write("accounts", "mover:hunter2\n"))
    locked = MemcachedPool([servers.memcached("-Y", accounts)], old=1)
    locked.login = b"mover hunter2"
    locked.fill()
    unlocked = servers.memcached()
    write_ring("new.yaml", [unlocked.address])
    assert "password" in migrate(*EXACT, status=1).stderr
    migrate(*EXACT, "--auth-file", write("secret", "mover\nhunter2\n"))
    assert set(MemcachedPool([unlocked]).contents(0)) == {MARKER, *locked.data}


def test_the_wrong_protocol(pool, servers):
    assert "--memcached" in migrate("--timeout", 5, status=1).stderr
    write_ring("old.yaml", [servers.redis().address])
    assert "not memcached" in migrate("--memcached", status=REFUSED).stderr


def test_late_writes_are_kept_and_listed(pool):
    (rewritten, source, _), (revived, other_source, destination) = pool.moving()[:2]
    migrate(*EXACT)
    pool.store({key: b"newer" for key, _, _ in pool.moving()[2:]}, "new.yaml")
    pool.delete(destination, revived)
    pool.put(source, {rewritten: b"late"})
    pool.put(other_source, {revived: b"late too"})
    late = sorted([("late", rewritten), ("late", revived)])
    assert kept_in(report(*CLEANUP, "--dry-run", status=NEEDS_ATTENTION)) == late
    for removed in len(pool.moving()) - 1, 0:
        result = report(*CLEANUP, status=NEEDS_ATTENTION)
        assert (kept_in(result), result["removed"], result["phase"]) == (late, removed, "done")
    assert pool.contents(source)[rewritten] == b"late"
    assert kept_in(report(*CLEANUP, "--rescue", "late", status=NEEDS_ATTENTION)) == [
        ("late", rewritten)]
    pool.data[revived] = b"late too"
    migrate(*CLEANUP, "--discard", "late")
    pool.assert_holds_only("new.yaml")


def test_a_late_write_during_the_cleanup(pool):
    migrate(*EXACT)
    with Background(*CLEANUP, "--rate", 100) as cleanup:
        cleanup.wait_for(lambda: sum(map(len, pool.reachable())) < 400 + len(pool.moving()))
        stale = {key: b"late" for key, source, _ in pool.moving() if source == 0}
        pool.put(0, stale)
        assert cleanup.finish(NEEDS_ATTENTION)["kept"]
    assert stale.items() <= pool.contents(0).items()


def test_a_destination_is_flushed_after_the_commit(pool):
    migrate(*EXACT)
    pool.exchange(3, b"flush_all\r\n")
    assert {kind for kind, _ in kept_in(report(*CLEANUP, status=NEEDS_ATTENTION))} == {"old"}
    pool.assert_serves("old.yaml")
    migrate(*CLEANUP, "--rescue", "old")
    pool.assert_holds_only("new.yaml")


def test_strays_are_dropped_only_on_request(pool):
    key, source, destination = pool.moving()[0]
    pool.delete(source, key)
    pool.put(destination, {key: b"deleted"})
    for options in EXACT, (*EXACT, "--assume", "old"), ("--memcached", "--assume", "old"):
        assert "--drop-strays" in migrate(*options, status=REFUSED).stderr
    pool.assert_completes(*EXACT, "--drop-strays")


def test_stale_items_and_placeholders_are_not_copied(pool):
    (stale, source, _), (awaited, other_source, _) = pool.moving()[:2]
    pool.exchange(source, b"md %b I\r\n" % stale)
    pool.delete(other_source, awaited)
    pool.exchange(other_source, b"mg %b N600\r\n" % awaited)
    del pool.data[stale]
    migrate(*EXACT)
    ((words, _),) = pool.exchange(source, b"mg %b\r\n" % stale)
    assert b"W" in words  # a client can still win the right to refresh it
    migrate(*CLEANUP)
    pool.assert_holds_only("new.yaml")


def test_extstore_is_refused_by_name(servers):
    disk = ("-o", f"ext_page_size=8,ext_path={servers.folder() / 'disk'}:64m")
    pool = MemcachedPool([servers.memcached(), servers.memcached(*disk)], old=1).fill()
    assert "extstore" in migrate(*EXACT, status=REFUSED).stderr
    pool.assert_completes("--memcached", "--best-effort", "--apply", "--stop", "true",
                          "--start", "true")
