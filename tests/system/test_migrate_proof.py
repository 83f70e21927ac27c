"""A value is deleted only with proof that it is a copy. Any other is kept and listed."""
import os
import subprocess
import threading
from pathlib import Path

import pytest

from command import json_of
from resharding import (ABORTED, LIVE, MARKER, NEEDS_ATTENTION, OFFLINE, REFUSED, RINGS, Background,
                        kept_in, kill_at_the_start, kill_at_the_stop, migrate, redis_pool, report,
                        write_ring)

STARTING = ("--apply", "--stop", "true", "--start", "touch started")


@pytest.fixture
def pool(servers):
    return redis_pool(servers).fill()


def assert_cleanup_keeps(pool, kind, values):
    """In full, in JSON and in text, for as long as they are there."""
    expected = [(kind, key) for key in sorted(values)]
    before = pool.everything()
    dry = report("--cleanup", "--dry-run", status=NEEDS_ATTENTION)
    assert kept_in(dry) == expected and pool.everything() == before
    result = report("--cleanup", status=NEEDS_ATTENTION)
    assert kept_in(result) == expected and result["removed"] == dry["removable"]
    for each in result["kept"]:
        stored = pool.ask(pool.addresses.index(each["server"]), "GET", each["name"])
        assert stored == values[each["key"].encode()]
    text = migrate("--cleanup", status=NEEDS_ATTENTION).stdout
    assert all(f'"{key.decode()}"' in text for key in values)
    pool.assert_holds_only("new.yaml", [(kind, *item) for item in values.items()])


def write_by_ring(pool, ring, values):
    """As a client that should not: the pool's data stays as it is."""
    for index, keys in enumerate(pool.placed(ring, values)):
        pool.put(index, {key: values[key] for key in keys})
    return values


def wrong_values(pool):
    """For some keys that exist, and some that do not."""
    keys = [*pool.data][:200] + [b"unseen:%d" % i for i in range(100)]
    return {key: b"wrong " + key for key, _, _ in pool.moving(keys)}


@pytest.mark.parametrize("when", ["before sealing", "after sealing", "after done"])
def test_stale_writes(pool, when):
    stale = wrong_values(pool)
    with Background(gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)
        if when == "before sealing":
            write_by_ring(pool, "old.yaml", stale)
        migration.start.open()
        result = migration.finish(NEEDS_ATTENTION if when == "before sealing" else 0)
    assert len(result["kept"]) == (len(stale) if when == "before sealing" else 0)
    pool.change_moving_keys("new.yaml")
    if when == "after done":
        migrate("--cleanup")
    if when != "before sealing":
        write_by_ring(pool, "old.yaml", stale)
    assert_cleanup_keeps(pool, "late", stale)


class Counter(threading.Thread):
    """Adds to the moving keys by one ring, as fast as it can, and counts what is acknowledged."""

    def __init__(self, pool, ring):
        super().__init__()
        self.parts = pool.placed(ring, [key for key, _, _ in pool.moving()])
        self.pool, self.count, self.must_end = pool, 0, threading.Event()

    def run(self):
        with self.pool.client(0) as first, self.pool.client(3) as last:
            while not self.must_end.is_set():
                for client, keys in (first, self.parts[0]), (last, self.parts[3]):
                    for key in keys[self.count % 7::7]:
                        client("APPEND", key, "+")
                        self.count += 1

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.must_end.set()
        self.join()

    def assert_none_is_lost(self):
        values = [value for part in self.pool.everything() for value in part.values()]
        assert sum(value.count(b"+") for value in values) == self.count > 0


@pytest.mark.parametrize("options", [(), ("--rate", 5000)])
def test_stale_writes_race_with_sealing_and_cleanup(servers, options):
    pool = redis_pool(servers).fill(8000)
    with Background(*options, gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)
        with Counter(pool, "old.yaml") as counter:
            migration.wait_for(lambda: counter.count > 10)
            migration.start.open()
            migration.finish(NEEDS_ATTENTION)
            migrate("--cleanup", status=NEEDS_ATTENTION)
    counter.assert_none_is_lost()
    pool.assert_serves("new.yaml")


def test_premature_writes_race_with_the_copy_and_with_giving_up(servers):
    pool = redis_pool(servers).fill(8000)
    migrate("--assume", "old")
    with Counter(pool, "new.yaml") as counter:
        for _ in range(3):
            migrate("--apply", "--stop", "false", "--start", "true", status=ABORTED)
        migrate("--abort", status=NEEDS_ATTENTION)
    counter.assert_none_is_lost()
    pool.assert_serves("old.yaml")


def test_premature_writes_while_a_run_watches(pool):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        early = write_by_ring(pool, "new.yaml", wrong_values(pool))
        pool.ask(3, "DEL", pool.moving()[-1][0])
        migration.stop.open()
        migration.start.open()
        assert len(migration.finish()["kept"]) == len(early)
    assert_cleanup_keeps(pool, "early", early)


def test_premature_writes_between_runs(pool):
    kill_at_the_stop()
    early = write_by_ring(pool, "new.yaml", wrong_values(pool))
    migrate(*LIVE)
    assert_cleanup_keeps(pool, "early", early)


def test_an_abort_keeps_premature_writes_to_be_rescued(pool):
    kill_at_the_stop()
    early = write_by_ring(pool, "new.yaml", wrong_values(pool))
    assert len(report("--abort", status=NEEDS_ATTENTION)["kept"]) == len(early)
    pool.assert_holds_only("old.yaml", [("early", *item) for item in early.items()])
    migrate("--rescue", "early")
    pool.data = early | pool.data
    assert report("--discard", "early")["removed"] == len(early)
    pool.assert_holds_only("old.yaml")


def test_the_latest_value_is_rescued_and_then_proved(pool):
    migrate(*OFFLINE)
    (key, _, _), *_ = pool.moving([b"unseen:%d" % i for i in range(100)])
    for value in b"first", b"second", b"third":
        write_by_ring(pool, "old.yaml", {key: value})
        migrate("--cleanup", status=NEEDS_ATTENTION)
    assert report("--cleanup", "--rescue", "late", status=NEEDS_ATTENTION)["copied"] == 1
    pool.data[key] = b"third"
    pool.assert_holds_only("new.yaml", [("late", key, b"first"), ("late", key, b"second")])


def test_kept_values_stay_put_and_block_no_later_migration(pool):
    migrate(*OFFLINE)
    stale = write_by_ring(pool, "old.yaml", wrong_values(pool))
    before = report("--cleanup", status=NEEDS_ATTENTION)["kept"]
    write_ring("third.yaml", pool.addresses, "vnodes: 7\n")
    migrate(*OFFLINE, rings=("new.yaml", "third.yaml"))
    after = report("--cleanup", rings=("new.yaml", "third.yaml"), status=NEEDS_ATTENTION)["kept"]
    assert sorted(map(str, after)) == sorted(map(str, before))
    pool.assert_holds_only("third.yaml", [("late", *item) for item in stale.items()])


def complete_with_snapshots_from_the_copy(pool):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        for index in range(4):
            pool.ask(index, "SAVE")
        snapshots = [(each.folder / "dump.rdb").read_bytes() for each in pool.servers]
        migration.stop.open()
        migration.start.open()
        migration.finish()

    def roll_back(index):
        (pool.servers[index].folder / "dump.rdb").write_bytes(snapshots[index])
        pool.crash(index)

    return roll_back


def test_a_source_returns_to_copying_after_done(pool):
    roll_back = complete_with_snapshots_from_the_copy(pool)
    migrate("--cleanup")
    outdated = {key: pool.data[key] for key, source, _ in pool.moving() if source == 0}
    pool.change_moving_keys("new.yaml")
    roll_back(0)
    assert report("--status")["truth"] == "new"
    before = pool.everything()
    for mode in LIVE, OFFLINE, ("--abort",), ("--abort", "--assume", "old"):
        assert "Clients must use new.yaml" in migrate(*mode, status=REFUSED).stderr
    assert pool.everything() == before
    assert_cleanup_keeps(pool, "late", outdated)


@pytest.mark.parametrize("ring", ["old", "new"])
def test_every_server_returns_to_copying(pool, ring):
    roll_back = complete_with_snapshots_from_the_copy(pool)
    for index in range(4):
        roll_back(index)
    key, source, destination = pool.moving()[0]
    value = pool.data[key]
    pool.store({key: b"newer"}, f"{ring}.yaml")
    before = pool.everything()
    for mode in ("--status",), LIVE, ("--abort",), ("--cleanup",), ("--discard", "old"):
        assert report(*mode, status=REFUSED)["truth"] == "in doubt"
    assert "--assume new" in report(status=REFUSED)["next"] and pool.everything() == before
    migrate("--assume", ring)
    assert report("--status")["truth"] == ring
    migrate(*STARTING)
    assert Path("started").exists()
    assert_cleanup_keeps(pool, "early" if ring == "old" else "late", {key: value})


@pytest.mark.parametrize("loss", ["flushed", "rolled back"])
def test_a_destination_loses_its_receipt(pool, loss):
    roll_back = complete_with_snapshots_from_the_copy(pool)
    if loss == "rolled back":
        roll_back(3)
        pool.ask(3, "DEL", *[key for key, _, _ in pool.moving()[::2]])
    else:
        pool.ask(3, "FLUSHALL")
    lost = sorted(set(pool.data) - set(pool.served("new.yaml")))
    for mode in ("--status",), STARTING:
        assert "--rescue old" in report(*mode, status=NEEDS_ATTENTION)["next"]
    assert not Path("started").exists()
    result = report("--cleanup", status=NEEDS_ATTENTION)
    assert kept_in(result) == [("old", key) for key in lost] and result["phase"] == "committed"
    assert report("--rescue", "old")["copied"] == len(lost)
    pool.assert_completes(*LIVE, "--assume", "new")


def test_a_rescue_revives_no_key_on_an_owner_with_its_receipt(servers):
    pool = redis_pool(servers, old=2).fill()
    migrate(*OFFLINE)
    pool.delete([key for key, _, destination in pool.moving() if destination == 2], "new.yaml")
    pool.ask(3, "FLUSHALL")
    migrate("--cleanup", "--rescue", "old")
    pool.assert_holds_only("new.yaml")


def test_a_destination_is_lost_in_the_middle_of_the_commit(pool):
    kill_at_the_start()
    pool.put(1, {MARKER: pool.ask(1, "GET", MARKER).replace(b"committed", b"copying")})
    pool.crash(3)
    for mode in STARTING, ("--cleanup",):
        assert "--assume old" in report(*mode, status=NEEDS_ATTENTION)["next"]
    assert not Path("started").exists()
    pool.assert_completes(*LIVE, "--assume", "old")


def test_a_destination_restarts_with_all_its_copies(pool):
    migrate(*OFFLINE)
    pool.change_moving_keys("new.yaml")
    pool.ask(3, "SAVE")
    pool.crash(3)
    pool.assert_completes(*LIVE)


@pytest.mark.parametrize("command", [["FLUSHALL"], ["SWAPDB", 0, 1]])
def test_a_destination_is_emptied_during_the_cleanup(pool, command):
    migrate(*OFFLINE)
    count = len(pool.moving())
    with Background("--cleanup", "--rate", 40) as cleanup:
        cleanup.wait_for(lambda: len(pool.renamed()) < count)
        pool.ask(3, *command)
        left = len(pool.renamed())
        cleanup.finish(NEEDS_ATTENTION)
    assert len(pool.renamed()) >= left - 3 * 2 > 0  # each source may be in a batch of two


def test_a_full_source_can_be_cleaned_up(pool):
    pool.store({key: bytes(100_000) for key, _, _ in pool.moving()})
    migrate(*OFFLINE)
    pool.ask(0, "CONFIG", "SET", "maxmemory", int(pool.info(0)["used_memory"]) - 500_000)
    migrate("--cleanup")
    pool.assert_holds_only("new.yaml")


def mark_as_the_first_release(pool, phase):
    """The copies are made, and the markers are as version 0.1.0 wrote them."""
    old, new = (json_of("stats", ring)["fingerprint"] for ring in RINGS)
    write_by_ring(pool, "new.yaml", pool.data)
    for index in range(4):
        pool.put(index, {MARKER: f"old={old}/0123456789abcdef new={new}/fedcba9876543210 db=0 "
                                 f"phase={phase} run={pool.info(index)['run_id']}"})


@pytest.mark.parametrize("phase, ring", [("copying", "old"), ("committed", "new")])
def test_a_migration_that_the_first_release_began(pool, phase, ring):
    mark_as_the_first_release(pool, phase)
    key, _, _ = pool.moving()[0]
    value = pool.data[key]
    pool.store({key: b"newer"}, f"{ring}.yaml")
    before = pool.everything()
    for mode in (), ("--status",), LIVE, ("--abort",), ("--cleanup",):
        result = report(*mode, status=REFUSED)
        assert result["truth"] == "in doubt" and "0.1.0" in result["problems"][0]
    if phase == "committed":
        assert "cannot be assumed" in migrate(*LIVE, "--assume", "old", status=REFUSED).stderr
    assert pool.everything() == before
    migrate(*LIVE, "--assume", ring)
    assert_cleanup_keeps(pool, "early" if ring == "old" else "late", {key: value})


@pytest.mark.skipif("HASHRING_FIRST_RELEASE" not in os.environ, reason="scripts/test-redis sets it")
def test_against_the_first_release_itself(pool):
    def first_release(*options):
        return subprocess.run([os.environ["HASHRING_FIRST_RELEASE"], "migrate", *RINGS, *options,
                               "--watch-time", "0.01"]).returncode

    assert first_release(*OFFLINE) == 0
    migrate("--cleanup", status=REFUSED)
    for mode in ("--assume", "new"), ("--cleanup",):
        migrate(*mode)
        before = pool.everything()
        assert {first_release(*each) for each in (OFFLINE, ["--cleanup"], ["--abort"])} == {REFUSED}
        assert pool.everything() == before
    pool.assert_holds_only("new.yaml")


def test_the_stored_formats(pool):
    """Later releases must read these."""
    old, new = (json_of("stats", ring)["fingerprint"] for ring in RINGS)
    for key, source, destination in pool.moving():
        pool.ask(source, "RENAME", key, b"__hashring__:7-0a1b2c3d:old:1:" + key)
        pool.put(destination, {key: b"newer"})
        pool.data[key] = b"newer"
    template = (f"v2 attempt=7-0a1b2c3d phase=%s ring=new assumed=0 old={old} new={new} db=0 "
                "old_nodes=%s new_nodes=n%d replid=%s replicas=0 persistence=none cas=0 etcd=0")

    def marker(index, phase):
        return (template % (phase, f"n{index}" * (index < 3), index,
                            pool.info(index)["master_replid"])).encode()

    for index in range(4):
        pool.put(index, {MARKER: marker(index, "committed")})
    migrate("--cleanup")
    pool.assert_holds_only("new.yaml")
    assert [pool.ask(i, "GET", MARKER) for i in range(4)] == [marker(i, "done") for i in range(4)]


@pytest.mark.parametrize("change, complaint", [((b"v2 ", b"v3 "), "cannot read"),
                                               ((b"etcd=0", b"etcd=1"), "etcd")])
def test_markers_that_are_not_for_this_release(pool, change, complaint):
    kill_at_the_stop()
    pool.put(0, {MARKER: pool.ask(0, "GET", MARKER).replace(*change)})
    for mode in LIVE, ("--assume", "old"):
        assert complaint in migrate(*mode, status=REFUSED).stderr
