"""Old copies outlive a crash or a failover until the new ones are as durable."""
import signal

import pytest

from resharding import (ABORTED, LIVE, NEEDS_ATTENTION, OFFLINE, REFUSED, Background,
                        ReplicatedPool, migrate, redis_pool, report)
from resp import Redis
from servers import wait_for

SNAPSHOTS = ("save", "3600 100000")
APPEND_ONLY = ("appendonly", "yes")


@pytest.fixture
def pool(servers):
    return ReplicatedPool(servers).fill()


def configure(pool, index, *setting):
    pool.ask(index, "CONFIG", "SET", *setting)
    wait_for(lambda: pool.info(index)["aof_rewrite_in_progress"] == "0")


@pytest.mark.parametrize("source", [SNAPSHOTS, APPEND_ONLY])
@pytest.mark.parametrize("destination", [
    (), ("--appendonly", "yes"), ("--appendonly", "yes", "--appendfsync", "no")])
def test_the_destination_is_saved_first(servers, source, destination):
    pool = redis_pool(servers)
    pool.servers[3] = servers.redis(*destination)
    pool.write_rings()
    configure(pool.fill(), 1, *source)
    migrate(*OFFLINE)
    configure(pool, 1, "save", "")  # the marker remembers
    migrate("--cleanup", "--timeout", 2)
    if destination:
        synced = pool.knows("WAITAOF") and b"cmdstat_waitaof" in pool.ask(3, "INFO", "commandstats")
        assert synced or b"cmdstat_bgrewriteaof" in pool.ask(3, "INFO", "commandstats")
    pool.crash(3)
    pool.assert_holds_only("new.yaml")


def test_a_snapshot_that_was_under_way_does_not_count(servers):
    pool = redis_pool(servers, "--save", 3600, 100_000).fill()
    (key, _, _), *_ = pool.moving()
    pool.put(3, {key: pool.data[key]})
    configure(pool, 3, "rdb-key-save-delay", 1_500_000)
    pool.ask(3, "BGSAVE")
    configure(pool, 3, "rdb-key-save-delay", 0)
    pool.assert_completes(*OFFLINE, "--assume", "old")
    pool.crash(3)
    pool.assert_holds_only("new.yaml")


def test_a_source_that_hides_its_settings_may_be_saving(servers):
    pool = redis_pool(servers, "--rename-command", "CONFIG", "").fill()
    pool.assert_completes(*OFFLINE)
    pool.crash(3)
    pool.assert_holds_only("new.yaml")


@pytest.mark.parametrize("obstacle", ["disk", "acl"])
def test_a_destination_that_cannot_save(servers, obstacle):
    pool = redis_pool(servers, "--save", 3600, 100_000).fill()
    migrate(*OFFLINE)
    if obstacle == "disk":
        (pool.servers[3].folder / "dump.rdb").mkdir()
    else:
        pool.ask(3, "ACL", "SETUSER", "default", "-bgsave")
    assert "BGSAVE failed" in migrate("--cleanup", status=REFUSED).stderr
    assert len(pool.renamed()) == len(pool.moving())


def test_a_stalled_replica_stops_the_cleanup(pool):
    migrate(*OFFLINE)
    pool.replicas[3].process.send_signal(signal.SIGSTOP)
    assert "0 of its 1 replicas" in migrate("--cleanup", "--timeout", 1, status=REFUSED).stderr
    assert len(pool.renamed()) == len(pool.moving())
    pool.replicas[3].process.send_signal(signal.SIGCONT)
    migrate("--cleanup")
    pool.fail_over(3)
    pool.assert_holds_only("new.yaml")


def test_a_stalled_replica_spares_the_outage(pool):
    pool.replicas[3].process.send_signal(signal.SIGSTOP)
    with Background("--timeout", 1, gated=True) as migration:
        assert "replicas" in migration.finish(ABORTED)["problems"][0]
        assert not migration.stop.reached.exists()


def test_a_destination_needs_as_many_replicas_as_its_sources_had(pool):
    pool.replicas[3].stop()
    wait_for(lambda: pool.info(3)["connected_slaves"] == "0")
    assert "fewer replicas" in report(*OFFLINE)["warnings"][0]
    for replica in pool.replicas[:3]:
        replica.stop()
    for options in (), ("--dry-run",):
        assert "has 0 replicas" in migrate("--cleanup", *options, status=REFUSED).stderr
    pool.add_replicas(3)
    migrate("--cleanup")
    pool.assert_holds_only("new.yaml")


def test_a_failover_to_a_replica_that_missed_the_final_sync(pool):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.store({key: b"late" for key, _, _ in pool.moving([b"new:%d" % i for i in range(50)])})
        with Redis(pool.replicas[3].address) as replica:
            replica("CLIENT", "PAUSE", 60_000, "WRITE")
        migration.stop.open()
        migration.start.open()
        migration.finish()
    pool.replicas[3].process.send_signal(signal.SIGSTOP)
    pool.servers[3].stop()
    pool.replicas[3].process.send_signal(signal.SIGCONT)
    with Redis(pool.replicas[3].address) as replica:
        replica.pipeline([("REPLICAOF", "NO", "ONE"), ("CLIENT", "UNPAUSE")])
    pool.follow_failover(3)
    pool.add_replicas(3)
    assert pool.served("new.yaml") != pool.data
    migrate("--status", status=NEEDS_ATTENTION)
    migrate("--cleanup", "--rescue", "old")
    pool.assert_holds_only("new.yaml")


@pytest.mark.parametrize("index", [0, 3], ids=["source", "destination"])
@pytest.mark.parametrize("phase", ["copy", "stop", "start", "seal", "cleanup"])
def test_sentinel_fails_over(pool, index, phase):
    pool.watch_with_sentinels(1)
    count = len(pool.moving())
    if phase == "cleanup":
        migrate(*OFFLINE)
    options = ("--rate", 100, *(("--cleanup",) if phase == "cleanup" else ()))
    with Background(*options, "--allow-client", "*", gated=phase != "cleanup") as migration:
        if phase != "stop":
            migration.stop.open()
        if phase != "start":
            migration.start.open()
        migration.wait_for({"copy": pool.has_copies, "stop": migration.stop.reached.exists,
                            "start": migration.start.reached.exists, "seal": pool.renamed,
                            "cleanup": lambda: len(pool.renamed()) < count}[phase])
        pool.replicate(index)
        pool.servers[index].stop()
        migration.stop.open()
        migration.start.open()
        result = migration.finish(ABORTED if phase in ("copy", "stop") else NEEDS_ATTENTION)
    assert result["truth"] == ("old" if phase in ("copy", "stop") else "new")
    assert "the new primary's address" in report("--status", status=1)["next"]
    pool.await_sentinels(index)
    pool.add_replicas(index)
    assert report("--status")["truth"] == result["truth"]
    pool.assert_completes(*LIVE)


def test_the_former_primary_is_not_committed_to(pool):
    pool.watch_with_sentinels(1)
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        with Redis(pool.sentinels[0].address) as sentinel:
            sentinel("SENTINEL", "FAILOVER", "n0")
        pool.await_sentinels(0)
        pool.change_moving_keys()
        migration.stop.open()
        assert migration.finish(ABORTED)["truth"] == "old"
    pool.assert_completes(*LIVE)
