"""What each failure leaves, and that its remedy loses nothing."""
import signal
from pathlib import Path

import pytest

from resharding import (ABORTED, CRAWL, LIVE, MARKER, NEEDS_ATTENTION, OFFLINE, REFUSED,
                        Background, kept_in, kill_at_the_start, kill_at_the_stop, migrate,
                        redis_pool, report)


@pytest.fixture
def pool(servers):
    return redis_pool(servers).fill()


def assert_completes_keeping(pool, kind, values, *options):
    """A killed run's copies cannot be told from a client's writes, once their keys have changed."""
    migrate(*options)
    pool.assert_serves("new.yaml")
    assert kept_in(report("--cleanup", status=NEEDS_ATTENTION)) == [
        (kind, key) for key in sorted(values)]
    pool.assert_holds_only("new.yaml", [(kind, *item) for item in values.items()])
    migrate("--cleanup", "--discard", kind)
    pool.assert_holds_only("new.yaml")


def moving_values(pool):
    return {key: pool.data[key] for key, _, _ in pool.moving()}


def test_killed_while_marking(pool):
    kill_at_the_stop()
    pool.ask(3, "FLUSHALL")
    pool.ask(2, "DEL", MARKER)
    pool.assert_completes(*LIVE)


def test_killed_while_copying_and_again_while_sweeping(pool):
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_for(pool.has_copies)
    kill_at_the_stop()
    copies = pool.ask(3, "DBSIZE")
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_for(lambda: pool.ask(3, "DBSIZE") < copies)
    pool.assert_serves("old.yaml")
    pool.assert_completes(*LIVE)


@pytest.mark.parametrize("scheme", ["ring", "modulo"])
def test_killed_at_the_stop(servers, scheme):
    pool = redis_pool(servers, extra=f"scheme: {scheme}\n").fill()
    kill_at_the_stop()
    assert {"phase": "copying", "truth": "old"}.items() <= report("--status").items()
    copies = moving_values(pool)
    pool.change_moving_keys()
    assert_completes_keeping(pool, "early", copies, *LIVE)


@pytest.mark.parametrize("committed", [[0, 1, 2, 3], [0], [3]])
def test_killed_after_the_commit(pool, committed):
    kill_at_the_start()
    for index in {0, 1, 2, 3} - set(committed):
        pool.put(index, {MARKER: pool.ask(index, "GET", MARKER).replace(b"committed", b"copying")})
    assert {"phase": "committed", "truth": "new"}.items() <= report("--status").items()
    migrate("--abort", status=REFUSED)
    changed = dict(list(moving_values(pool).items())[:5])
    pool.store({key: b"newer" for key in changed}, "new.yaml")
    assert_completes_keeping(pool, "late", changed,
                             "--apply", "--stop", "touch stopped", "--start", "touch started")
    assert Path("started").exists() and not Path("stopped").exists()


def test_killed_while_sealing(pool):
    with Background("--rate", 100, gated=True) as migration:
        migration.stop.open()
        migration.start.open()
        migration.wait_for(lambda: migration.start.reached.exists() and pool.renamed())
    assert 0 < len(pool.renamed()) < len(pool.moving())
    pool.assert_completes(*LIVE)


def test_killed_while_cleaning_up(pool):
    migrate(*OFFLINE)
    before = pool.ask(0, "DBSIZE")
    with Background("--cleanup", *CRAWL) as migration:
        migration.wait_for(lambda: pool.ask(0, "DBSIZE") < before)
    pool.change_moving_keys("new.yaml")
    pool.assert_completes(*OFFLINE)
    assert report("--cleanup")["removed"] == 0
    assert report("--status")["truth"] == "new"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted(pool, number):
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_for(pool.has_copies)
        migration.process.send_signal(number)
        assert migration.finish(ABORTED)["problems"] == ["interrupted"]
    pool.assert_holds_only("old.yaml")
    assert report("--abort")["phase"] == "done"
    pool.assert_completes(*LIVE)


@pytest.mark.parametrize("stop", [["false"], ["sleep 100", "--command-timeout", "0.05"]])
def test_the_stop_command_fails(pool, stop):
    result = migrate("--apply", "--start", "touch started", "--stop", *stop, status=ABORTED)
    assert "start the clients on old.yaml" in result.stderr
    assert not Path("started").exists()
    pool.assert_holds_only("old.yaml")


@pytest.mark.parametrize("exits, status", [(0, ABORTED), (1, NEEDS_ATTENTION)])
def test_restarting_the_old_ring(pool, exits, status):
    result = report("--apply", "--stop", "false", "--start", "true",
                    "--restart-old", f"echo noise; touch restarted; exit {exits}", status=status)
    assert Path("restarted").exists()
    assert (result["truth"], result["left_stopped"]) == ("old", bool(exits))


def test_the_start_command_fails(pool):
    result = report("--apply", "--stop", "true", "--start", "false",
                    "--restart-old", "touch restarted", status=NEEDS_ATTENTION)
    assert result["truth"] == "new" and not Path("restarted").exists()
    pool.change_moving_keys("new.yaml")
    pool.ask(3, "ACL", "SETUSER", "default", "-dump")  # which must not keep the service down
    migrate(*LIVE)
    pool.ask(3, "ACL", "SETUSER", "default", "+dump")
    pool.assert_completes(*LIVE)


def test_an_idle_client_remains(pool):
    with pool.client(1) as idle:
        idle("CLIENT", "SETNAME", "forgotten")
        assert "forgotten" in migrate().stdout
        assert "forgotten" in migrate(*OFFLINE, status=REFUSED).stderr
        pool.assert_holds_only("old.yaml")
        assert "forgotten" in migrate(*LIVE, "--allow-client", "other", status=ABORTED).stderr
        pool.assert_completes(*LIVE, "--allow-client", "forgot*")


@pytest.mark.parametrize("kind", ["pubsub", "normal"])
def test_a_connection_drops(pool, kind):
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_for(pool.has_copies)
        assert pool.ask(0, "CLIENT", "KILL", "TYPE", kind) >= 1
        assert "connection" in migration.finish(ABORTED)["problems"][0]
    pool.change_moving_keys()
    pool.assert_completes(*LIVE)


@pytest.mark.parametrize("index", [0, 3])
@pytest.mark.parametrize("command", [["FLUSHALL"], ["FLUSHDB"], ["SWAPDB", 0, 1]])
def test_a_server_is_emptied(pool, index, command):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(index, *command)
        migration.stop.open()
        migration.finish(ABORTED)
    pool.ask(index, "FLUSHALL")
    pool.delete(pool.placed("old.yaml")[index])
    pool.assert_completes(*LIVE)


@pytest.mark.parametrize("policy, complaint", [("noeviction", "OOM"), ("allkeys-lru", "evicted")])
def test_a_destination_fills_up(pool, policy, complaint):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(3, "CONFIG", "SET", "maxmemory-policy", policy)
        pool.ask(3, "CONFIG", "SET", "maxmemory", "4mb")
        pool.store({key: bytes(100_000) for key, _, _ in pool.moving()})
        migration.stop.open()
        assert complaint in migration.finish(ABORTED)["problems"][0]
    pool.ask(3, "CONFIG", "SET", "maxmemory", "0")
    migrate(*LIVE)
    migrate("--cleanup", "--discard", "early")
    pool.assert_holds_only("new.yaml")


def test_a_source_evicts_and_expires_keys(pool):
    expiring, source, _ = next(move for move in pool.moving() if move[1] == 1)
    with Background("--allow-client", "*", gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(0, "CONFIG", "SET", "maxmemory-policy", "allkeys-random")
        pool.ask(0, "CONFIG", "SET", "maxmemory", 1)
        migration.wait_for(lambda: pool.ask(0, "DBSIZE") == 0)
        pool.ask(0, "CONFIG", "SET", "maxmemory", 0)
        pool.ask(source, "PEXPIRE", expiring, 300)
        migration.stop.open()
        migration.wait_for(lambda: pool.ask(source, "EXISTS", expiring) == 0)
        migration.start.open()
        migration.finish()
    for key in [expiring, *pool.placed("old.yaml")[0]]:
        del pool.data[key]
    pool.assert_serves("new.yaml")


@pytest.mark.parametrize("index", [0, 3])
def test_a_server_restarts(pool, index):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(index, "SAVE")
        pool.servers[index].stop()
        migration.stop.open()
        assert migration.finish(ABORTED)["truth"] == "old"
    assert "cannot connect" in migrate(*LIVE, status=1).stderr
    pool.crash(index)
    pool.assert_completes(*LIVE)


def test_the_first_server_refuses_the_commit(pool):
    with Background("--restart-old", "touch restarted", gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(0, "ACL", "SETUSER", "default", "-set")
        migration.stop.open()
        assert migration.finish(ABORTED)["truth"] == "old"
    assert Path("restarted").exists()
    pool.assert_holds_only("old.yaml")


def test_the_first_server_does_not_answer_the_commit(pool):
    with Background("--timeout", 2, "--restart-old", "touch restarted", gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(0, "CLIENT", "PAUSE", 60_000, "WRITE")
        migration.stop.open()
        result = migration.finish(NEEDS_ATTENTION)
    assert result["truth"] == "in doubt" and "--status" in result["next"]
    assert not Path("restarted").exists()
    pool.ask(0, "CLIENT", "UNPAUSE")
    pool.assert_completes(*LIVE)


def test_a_later_server_refuses_the_commit(pool):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(3, "ACL", "SETUSER", "default", "-set")
        migration.stop.open()
        result = migration.finish(NEEDS_ATTENTION)
        assert not migration.start.reached.exists()
    assert (result["truth"], result["left_stopped"]) == ("new", True)
    pool.ask(3, "ACL", "SETUSER", "default", "+set")
    pool.assert_completes(*LIVE)


def test_a_server_stops_answering(pool):
    pool.servers[1].process.send_signal(signal.SIGSTOP)
    assert "--timeout" in migrate(*OFFLINE, "--timeout", 0.5, status=1).stderr


def test_the_next_migration_waits_for_the_cleanup(pool):
    migrate(*OFFLINE)
    assert "swapped" in migrate(*OFFLINE, rings=("new.yaml", "old.yaml"), status=REFUSED).stderr


@pytest.mark.parametrize("newer, status", [(("--abort",), ABORTED), (LIVE, NEEDS_ATTENTION)])
def test_a_newer_run_fences_an_older_one(pool, newer, status):
    with Background("--restart-old", "touch restarted", gated=True) as older:
        older.wait_at(older.stop)
        migrate(*newer)
        ring = "new.yaml" if newer == LIVE else "old.yaml"
        pool.change_moving_keys(ring)
        older.stop.open()
        assert "another run" in older.finish(status)["problems"][0]
        assert not older.start.reached.exists()
    assert Path("restarted").exists() == (ring == "old.yaml")
    pool.assert_serves(ring)


def test_a_run_that_wakes_up_in_its_copy_revives_no_key(pool):
    with Background(*LIVE, *CRAWL) as older:
        older.wait_for(pool.has_copies)
        older.process.send_signal(signal.SIGSTOP)
        kill_at_the_start()
        pool.delete(list(moving_values(pool)), "new.yaml")
        older.process.send_signal(signal.SIGCONT)
        assert older.finish(NEEDS_ATTENTION)["truth"] == "new"
    pool.assert_serves("new.yaml")
