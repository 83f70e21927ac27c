"""A run names the ring that clients must use, or says that it cannot, and its advice leads out."""
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from command import run
from memcached import MemcachedPool
from resharding import (CRAWL, LIVE, MARKER, NEEDS_ATTENTION, OFFLINE, REFUSED, RINGS, Background,
                        RedisPool, ReplicatedPool, kill_at_the_start, kill_at_the_stop, migrate,
                        redis_pool, report, write_ring)
from servers import wait_for

BEST_EFFORT = ("--memcached", "--best-effort")


@pytest.fixture
def pool(servers):
    return redis_pool(servers).fill()


def follow_advice(result, ending, status=0):
    """Runs the command of the "Next:" line that ends so."""
    commands = [text.split(". ")[0] for text in result["next"].split("hashring ")[1:]]
    [command] = [each for each in commands if each.endswith(ending)]
    run(*shlex.split(command), status=status)


def test_a_single_value_is_reported_in_the_singular(pool):
    key, old_owner, _ = pool.moving()[0]
    migrate(*OFFLINE)
    pool.ask(old_owner, "SET", key, "stale")
    assert "Kept 1 value as late: " in migrate("--cleanup", status=NEEDS_ATTENTION).stderr
    assert "Deleted 1 value." in migrate("--discard", "late").stdout


def test_an_abort_that_is_overtaken_by_a_commit(pool):
    kill_at_the_stop()
    with Background("--abort", *CRAWL) as abort:
        abort.wait_for(lambda: b"attempt=2" in pool.ask(3, "GET", MARKER))
        migrate(*LIVE)
        assert abort.finish(NEEDS_ATTENTION)["truth"] == "new"
    pool.assert_serves("new.yaml")


def test_a_run_that_has_lost_every_server_restarts_no_client(pool):
    with Background("--restart-old", "touch restarted", gated=True) as stale:
        stale.wait_at(stale.stop)
        stale.process.send_signal(signal.SIGSTOP)
        for index in range(4):
            pool.ask(index, "CLIENT", "KILL", "TYPE", "normal")
        migrate(*LIVE)
        stale.stop.open()
        stale.process.send_signal(signal.SIGCONT)
        assert stale.finish(NEEDS_ATTENTION)["truth"] == "in doubt"
    assert not Path("restarted").exists()


def test_a_former_primary_is_no_witness_against_a_later_commit(servers):
    pool = ReplicatedPool(servers).fill()
    kill_at_the_stop()
    pool.replicate(3)
    outdated = [shutil.copy(ring, f"outdated-{ring}") for ring in RINGS]
    pool.detach(3)
    pool.follow_failover(3)
    migrate(*LIVE)
    assert report("--assume", "old", rings=outdated, status=REFUSED)["truth"] == "new"


def test_a_mistaken_assumption_can_be_taken_back(pool):
    kill_at_the_stop()
    pool.change_moving_keys()
    assert "may be outdated" in migrate("--assume", "new").stderr
    migrate("--assume", "old", *OFFLINE)
    pool.assert_serves("new.yaml")


def test_ring_files_that_a_later_migration_has_superseded(servers):
    pool = RedisPool([servers.redis() for _ in range(5)]).fill()
    pool.assert_completes(*OFFLINE)
    shutil.copy("old.yaml", "other.yaml")
    run("add", "other.yaml", f"n4,address={pool.addresses[4]}")
    for mode in (), ("--status",), OFFLINE:
        result = report(*mode, rings=("old.yaml", "other.yaml"), status=REFUSED)
        assert result["truth"] == "unknown" and "old.yaml seems out of date" in str(result)
    write_ring("third.yaml", pool.addresses)
    for mode in OFFLINE, ("--cleanup",):
        migrate(*mode, rings=("new.yaml", "third.yaml"))
    assert report("--status", status=REFUSED)["truth"] == "unknown"
    pool.assert_holds_only("third.yaml")


def test_a_server_that_left_another_pool_can_join(servers):
    first = redis_pool(servers, old=4, new=3).fill()
    first.assert_completes(*OFFLINE)
    second = RedisPool([servers.redis(), first.servers[3]], old=1, new=2).fill()
    second.assert_completes(*OFFLINE)


def test_old_copies_that_were_never_sealed_refill_their_owner(pool):
    kill_at_the_start()
    pool.crash(3)
    follow_advice(report(*LIVE, status=NEEDS_ATTENTION), "--rescue old")
    pool.assert_serves("new.yaml")
    migrate("--cleanup")
    pool.assert_holds_only("new.yaml")


def test_a_rescue_is_not_offered_twice(pool):
    migrate(*OFFLINE)
    pool.ask(3, "FLUSHALL")
    pool.store({pool.moving()[0][0]: b"newer"}, "new.yaml")
    result = report("--cleanup", "--rescue", "old", status=NEEDS_ATTENTION)
    assert "--rescue" not in result["next"] and "either may be the newer" in result["next"]


def test_every_marker_is_evicted_before_the_cleanup(pool):
    migrate(*OFFLINE)
    for index in range(4):
        pool.ask(index, "DEL", MARKER)
    follow_advice(report("--cleanup", status=NEEDS_ATTENTION), "--cleanup --assume new")
    pool.assert_holds_only("new.yaml")


def test_a_cleanup_that_scanned_before_the_sealing_is_not_the_last(pool):
    with Background(gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)
        with Background("--cleanup", "--rate", 30, name="cleanup") as cleanup:
            total = sum(map(len, pool.reachable()))
            cleanup.wait_for(lambda: sum(map(len, pool.reachable())) < total)
            migration.start.open()
            migration.finish()
            assert cleanup.finish()["phase"] == "committed"
    migrate("--cleanup")
    pool.assert_holds_only("new.yaml")


def memcached_pool(servers, **shape):
    return MemcachedPool([servers.memcached() for _ in range(4)], **shape).fill()


def test_a_purge_that_is_overtaken_spares_the_new_writes(servers):
    pool = memcached_pool(servers, old=4, new=3)
    with Background("--memcached", *OFFLINE, "--rate", 100, "--allow-client", "*") as killed:
        killed.wait_for(lambda: sum(map(len, pool.reachable())) > 450)
    with Background("--memcached", "--abort", *CRAWL) as abort:
        wait_for(lambda: all(b"attempt=2" in held.get(MARKER, b"") for held in pool.everything()))
        migrate(*BEST_EFFORT, *LIVE)
        pool.store({key: b"fresh" for key, _, _ in pool.moving()}, "new.yaml")
        assert abort.finish(NEEDS_ATTENTION)["truth"] == "new"
    pool.assert_serves("new.yaml")


@pytest.mark.parametrize("mode", [("--status",), ("--cleanup",), ("--cleanup", "--drop-strays")])
def test_memcached_has_evicted_every_marker(servers, mode):
    pool = memcached_pool(servers)
    migrate("--memcached", *OFFLINE)
    for index in range(4):
        pool.exchange(index, b"md %b\r\n" % MARKER)
    result = report("--memcached", *mode, status=REFUSED)
    assert result["truth"] == "in doubt"
    follow_advice(result, "--assume new")
    migrate("--memcached", "--cleanup")
    pool.assert_holds_only("new.yaml")


def test_best_effort_copies_even_if_the_start_command_fails(servers):
    pool = memcached_pool(servers)
    migrate(*BEST_EFFORT, "--apply", "--stop", "true", "--start", "false", status=NEEDS_ATTENTION)
    pool.assert_serves("new.yaml")


def test_a_best_effort_copy_that_was_cut_short_can_be_finished(servers):
    pool = memcached_pool(servers)
    with Background(*BEST_EFFORT, gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)
    migrate(*BEST_EFFORT, "--rescue", "old")
    pool.assert_serves("new.yaml")
