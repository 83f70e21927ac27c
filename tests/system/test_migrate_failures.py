"""What each failure leaves, and that its remedy loses nothing."""
import signal
import threading
from pathlib import Path

import pytest

from resharding import (ABORTED, CRAWL, LIVE, MARKER, NEEDS_ATTENTION, OFFLINE, REFUSED,
                        Background, migrate, redis_pool, report, wait_until, write_ring)


@pytest.fixture
def pool(servers):
    return redis_pool(servers).fill()


def kill_at_the_stop():
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)


def test_killed_while_marking(pool):
    kill_at_the_stop()
    pool.ask(3, "FLUSHALL")
    pool.ask(2, "DEL", MARKER)
    pool.assert_completes(*LIVE)


def test_killed_while_copying_and_again_while_purging(pool):
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_until(pool.has_copies)
    kill_at_the_stop()
    pool.change_moving_keys()
    copies = pool.ask(3, "DBSIZE")
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_until(lambda: pool.ask(3, "DBSIZE") < copies)
    pool.assert_serves("old.yaml")
    pool.assert_completes(*LIVE)


@pytest.mark.parametrize("scheme", ["ring", "modulo"])
def test_killed_at_the_stop(servers, scheme):
    pool = redis_pool(servers, extra=f"scheme: {scheme}\n").fill()
    kill_at_the_stop()
    assert {"phase": "copying", "truth": "old"}.items() <= report("--status").items()
    pool.change_moving_keys()
    pool.assert_completes(*LIVE)


def test_killed_while_syncing_the_rest(pool):
    with Background("--quiet-time", 100, gated=True) as migration:
        migration.wait_at(migration.stop)
        key, _, _ = pool.moving()[0]
        pool.store({key: b"late"})
        migration.stop.open()
        migration.wait_until(lambda: pool.ask(3, "GET", key) == b"late")
    assert report("--status")["truth"] == "old"
    pool.change_moving_keys()
    pool.assert_completes(*LIVE)


@pytest.mark.parametrize("committed", [[0, 1, 2, 3], [0], [3]])
def test_killed_after_the_commit(pool, committed):
    with Background(gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)
    for index in {0, 1, 2, 3} - set(committed):
        pool.put(index, {MARKER: pool.ask(index, "GET", MARKER).replace(b"committed", b"copying")})
    assert {"phase": "committed", "truth": "new"}.items() <= report("--status").items()
    pool.change_moving_keys("new.yaml")
    migrate("--abort", status=REFUSED)
    pool.assert_completes("--apply", "--stop", "touch stopped", "--start", "touch started")
    assert Path("started").exists() and not Path("stopped").exists()


def test_killed_while_cleaning_up(pool):
    migrate(*OFFLINE)
    before = pool.ask(0, "DBSIZE")
    with Background("--cleanup", *CRAWL) as migration:
        migration.wait_until(lambda: pool.ask(0, "DBSIZE") < before)
    pool.change_moving_keys("new.yaml")
    pool.assert_completes(*OFFLINE)
    assert report("--cleanup")["removed"] == 0
    assert report("--status")["truth"] == "new"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted(pool, number):
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_until(pool.has_copies)
        migration.process.send_signal(number)
        assert migration.finish(ABORTED)["problems"] == ["interrupted"]
    migrate("--abort")
    pool.assert_holds_only("old.yaml")


@pytest.mark.parametrize("stop", [["false"], ["sleep 100", "--command-timeout", "0.05"]])
def test_the_stop_command_fails(pool, stop):
    result = migrate("--apply", "--start", "touch started", "--stop", *stop, status=ABORTED)
    assert "start the clients on OLD" in result.stderr
    assert not Path("started").exists()
    pool.assert_serves("old.yaml")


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
    pool.assert_completes(*LIVE)


@pytest.fixture
def keep_writing(pool):
    """Starts rewriting a key on a server, over a connection named `writer`."""
    must_end = threading.Event()
    threads = []

    def rewrite(index, key):
        with pool.client(index) as client:
            client("CLIENT", "SETNAME", "writer")
            while not must_end.wait(0.001):
                client("SET", key, pool.data[key])

    def start(index, key):
        threads.append(threading.Thread(target=rewrite, args=(index, key)))
        threads[-1].start()

    yield start
    must_end.set()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("mode", [(*LIVE, "--quiet-time", 60), (*OFFLINE, "--watch-time", 60)])
def test_a_writer_remains(pool, keep_writing, mode):
    key, source, _ = pool.moving()[0]
    with Background(*mode, "--allow-client", "*") as migration:
        migration.wait_until(pool.has_copies)
        keep_writing(source, key)
        result = migration.finish(ABORTED)
    assert key.decode() in result["problems"][0] and result["phase"] == "copying"


def test_an_idle_client_remains(pool):
    with pool.client(1) as idle:
        idle("CLIENT", "SETNAME", "forgotten")
        assert "forgotten" in migrate().stderr
        assert "forgotten" in migrate(*OFFLINE, status=REFUSED).stderr
        pool.assert_holds_only("old.yaml")
        assert "forgotten" in migrate(*LIVE, "--allow-client", "other", status=ABORTED).stderr
        pool.assert_completes(*LIVE, "--allow-client", "forgot*")


def test_a_write_by_the_old_ring_after_the_start_is_named_and_not_copied(pool):
    key, source, destination = pool.moving()[0]
    with Background(gated=True) as migration:
        migration.stop.open()
        migration.wait_at(migration.start)
        pool.put(source, {key: b"lost"})
        migration.start.open()
        assert key.decode() in migration.finish(NEEDS_ATTENTION)["problems"][0]
    assert pool.ask(destination, "GET", key) == pool.data[key]


def test_cleanup_sees_a_writer_of_the_old_ring(pool, keep_writing):
    migrate(*OFFLINE)
    before = pool.everything()
    key, source, _ = pool.moving()[0]
    keep_writing(source, key)
    migrate("--cleanup", "--watch-time", 60, status=NEEDS_ATTENTION)
    assert pool.everything() == before


@pytest.mark.parametrize("mode", [LIVE, ("--abort",)])
def test_clients_were_started_on_the_new_ring_too_soon(pool, keep_writing, mode):
    kill_at_the_stop()
    before = pool.everything()
    key, _, destination = pool.moving()[0]
    with pool.client(destination):
        migrate(*mode, status=REFUSED)
    keep_writing(destination, key)
    assert report(*mode, "--watch-time", 60, status=REFUSED)["truth"] == "split"
    assert pool.everything() == before


def test_the_tracking_connection_drops(pool):
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_until(pool.has_copies)
        assert pool.ask(0, "CLIENT", "KILL", "TYPE", "pubsub") == 1
        assert "tracking connection" in migration.finish(ABORTED)["problems"][0]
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
    pool.assert_completes(*LIVE)


def test_a_source_evicts_and_expires_keys(pool):
    expiring, source, _ = next(move for move in pool.moving() if move[1] == 1)
    with Background("--quiet-time", 1, "--allow-client", "*", gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(0, "CONFIG", "SET", "maxmemory-policy", "allkeys-random")
        pool.ask(0, "CONFIG", "SET", "maxmemory", 1)
        migration.wait_until(lambda: pool.ask(0, "DBSIZE") == 0)
        pool.ask(0, "CONFIG", "SET", "maxmemory", 0)
        pool.ask(source, "PEXPIRE", expiring, 300)
        migration.stop.open()
        migration.wait_until(lambda: pool.ask(source, "EXISTS", expiring) == 0)
        migration.start.open()
        migration.finish()
    for key in [expiring, *pool.placed("old.yaml")[0]]:
        del pool.data[key]
    pool.assert_serves("new.yaml")


def restart(pool, servers, index, folder):
    pool.servers[index].stop()
    servers.redis("--dir", folder, port=int(pool.addresses[index].split(":")[1]))
    wait_until(lambda: pool.is_loaded(index))


@pytest.mark.parametrize("index", [0, 3])
def test_a_server_restarts(pool, servers, index):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.ask(index, "SAVE")
        folder = pool.ask(index, "CONFIG", "GET", "dir")[1].decode()
        pool.servers[index].stop()
        migration.stop.open()
        assert migration.finish(ABORTED)["truth"] == "old"
    assert "cannot connect" in migrate(*LIVE, status=1).stderr
    restart(pool, servers, index, folder)
    pool.change_moving_keys()
    pool.assert_completes(*LIVE)


def test_no_server_acknowledges_the_commit(pool):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        for index in range(4):
            pool.ask(index, "ACL", "SETUSER", "default", "-set")
        migration.stop.open()
        result = migration.finish(NEEDS_ATTENTION)
    assert result["truth"] == "in doubt" and "--status" in result["next"]
    assert report("--status")["truth"] == "old"


def test_a_server_stops_answering(pool):
    pool.servers[1].process.send_signal(signal.SIGSTOP)
    assert "--timeout" in migrate(*OFFLINE, "--timeout", 0.5, status=1).stderr


def assert_the_loss_is_reported(pool, loss):
    for mode in [("--status",), ("--apply", "--stop", "true", "--start", "touch started"),
                 OFFLINE, ("--cleanup",)]:
        assert f"{pool.addresses[3]} {loss}" in migrate(*mode, status=NEEDS_ATTENTION).stderr
    assert not Path("started").exists()
    pool.assert_serves("old.yaml")
    assert report("--cleanup", "--drop-strays")["removed"] == len(pool.moving())


def test_a_destination_that_once_evicted_is_emptied_after_the_commit(pool):
    pool.put(3, {b"spare": b""})
    pool.ask(3, "CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", 1)
    wait_until(lambda: pool.ask(3, "DBSIZE") == 0)
    pool.ask(3, "CONFIG", "SET", "maxmemory", 0)
    migrate(*OFFLINE)
    pool.ask(3, "FLUSHALL")
    assert_the_loss_is_reported(pool, "has no marker")


def test_a_destination_goes_back_to_a_snapshot_from_during_the_copy(pool, servers):
    with Background(*LIVE, *CRAWL) as migration:
        migration.wait_until(pool.has_copies)
        pool.ask(3, "SAVE")
    migrate(*OFFLINE)
    restart(pool, servers, 3, pool.ask(3, "CONFIG", "GET", "dir")[1].decode())
    assert_the_loss_is_reported(pool, "has restarted")


def test_a_destination_restarts_with_all_its_copies(pool, servers):
    migrate(*OFFLINE)
    pool.ask(3, "SAVE")
    restart(pool, servers, 3, pool.ask(3, "CONFIG", "GET", "dir")[1].decode())
    pool.assert_completes(*LIVE)


def test_cleanup_sees_an_idle_client_of_a_removed_server(servers):
    pool = redis_pool(servers, old=4, new=3).fill()
    migrate(*OFFLINE)
    with pool.client(3) as idle:
        idle("CLIENT", "SETNAME", "forgotten")
        assert "forgotten" in migrate("--cleanup", status=REFUSED).stderr
        pool.assert_serves("old.yaml")
        migrate("--cleanup", "--allow-client", "forgotten")
    pool.assert_holds_only("new.yaml")


def test_cleanup_is_never_run(pool):
    migrate(*OFFLINE)
    pool.change_moving_keys("new.yaml")
    write_ring("old.yaml", pool.addresses)
    write_ring("new.yaml", pool.addresses[:3])
    assert "swapped" in migrate(*OFFLINE, status=REFUSED).stderr
    for index in range(4):
        pool.ask(index, "DEL", MARKER)
    assert "strays" in migrate(*OFFLINE, status=REFUSED).stderr
    pool.assert_completes(*OFFLINE, "--drop-strays")


def test_a_second_run_is_refused_while_one_goes_on(pool):
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        assert "another migration" in migrate("--abort", status=REFUSED).stderr
        assert "under way" in report("--status")["next"]
        migration.stop.open()
        migration.start.open()
        migration.finish()
    pool.assert_serves("new.yaml")
