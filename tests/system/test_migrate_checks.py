"""The forecast, and everything that is refused before a change."""
import os

import pytest

from command import ROOT, run, write
from resharding import (LIVE, OFFLINE, REFUSED, RINGS, RedisPool, migrate, redis_pool, report,
                        write_ring)


@pytest.fixture
def pool(servers):
    return redis_pool(servers).fill()


def assert_refused(pool, reason, *options, **more):
    before = pool.everything()
    assert reason in migrate(*options, status=REFUSED, **more).stderr
    assert pool.everything() == before


def changes(pool):
    return [line for index in range(4) for line in pool.ask(index, "INFO").split()
            if line.startswith(b"rdb_changes_since_last_save")]


def test_the_forecast_is_exact_and_changes_nothing(pool):
    moves = pool.moving()
    pool.store({moves[7][0]: os.urandom(100_000)})
    before = changes(pool)
    forecast = report()
    assert (forecast["keys"], forecast["strays"], forecast["moving_keys"]) == (400, 0, len(moves))
    assert [(pair["from"], pair["to"], pair["keys"]) for pair in forecast["transfers"]] == [
        (pool.addresses[source], pool.addresses[3], sum(move[1] == source for move in moves))
        for source in range(3)]
    assert forecast["largest"][0]["key"] == moves[7][0].decode()
    assert 100_000 <= forecast["largest"][0]["bytes"] < forecast["moving_bytes"] < 150_000
    text = migrate().stdout
    assert "old.yaml matches the data" in text and moves[7][0].decode() in text
    migrate("--status")
    migrate("--abort")
    assert changes(pool) == before


@pytest.mark.parametrize("mode", [(), LIVE, OFFLINE])
def test_a_wrong_old_ring(pool, mode):
    write_ring("old.yaml", pool.addresses[:3], "vnodes: 7\n")
    assert_refused(pool, "does not match the data", *mode)


def test_strays_are_dropped_only_on_request(pool):
    key, _, destination = pool.moving()[0]
    pool.delete([key])
    pool.put(destination, {key: b"deleted", pool.placed("new.yaml")[0][0]: b"stale"})
    assert_refused(pool, "2 of 401 keys are strays", *OFFLINE)
    pool.assert_completes(*OFFLINE, "--drop-strays")


def test_cleanup_needs_a_commit_with_the_rings_in_order(pool):
    assert_refused(pool, "no server has a commit", "--cleanup")
    migrate("--apply", "--stop", "false", "--start", "true", status=4)
    assert_refused(pool, "no server has a commit", "--cleanup")
    assert_refused(pool, "swapped", "--cleanup", rings=RINGS[::-1])
    migrate(*OFFLINE)
    assert_refused(pool, "OLD (new.yaml) holds the truth", "--cleanup", rings=RINGS[::-1])
    migrate("--cleanup")
    assert_refused(pool, "no server has a commit", "--cleanup", rings=RINGS[::-1])


def test_a_finished_migration_is_not_applied_again(pool):
    pool.assert_completes(*OFFLINE)
    assert_refused(pool, "NEW (new.yaml) holds the truth", *OFFLINE, "--drop-strays")
    assert_refused(pool, "no migration to abort", "--abort")
    pool.put(0, {pool.placed("old.yaml")[1][0]: b"stray"})
    assert_refused(pool, "matches new.yaml better", *OFFLINE, "--drop-strays")


def test_a_marker_of_other_rings(pool):
    migrate(*OFFLINE)
    write_ring("other.yaml", pool.addresses[:2])
    assert_refused(pool, "other rings", *OFFLINE, rings=("new.yaml", "other.yaml"))


def test_two_names_for_one_server(servers):
    path = str(servers.folder() / "socket")
    pool = RedisPool([servers.redis("--unixsocket", path), servers.redis()], old=2).fill()
    write_ring("new.yaml", [*pool.addresses, path])
    before = pool.everything()
    arriving = [move for move in pool.moving() if move[1] == 1]
    assert report(*OFFLINE)["copied"] == len(arriving) > 0
    migrate("--cleanup")
    for key, _, _ in arriving:
        before[0][key] = before[1].pop(key)
    assert pool.everything() == before


def test_a_server_replaced_under_the_same_name(pool):
    first, second, third, spare = pool.addresses
    before = pool.everything()
    write_ring("new.yaml", [first, spare, third])
    migrate(*LIVE)
    write_ring("other.yaml", [first, second, spare])
    assert_refused(pool, "other rings", "--cleanup", rings=("old.yaml", "other.yaml"))
    assert_refused(pool, "swapped", "--cleanup", rings=RINGS[::-1])
    migrate("--cleanup")
    assert pool.everything() == [before[0], {}, before[2], before[1]]


def test_other_databases_are_left_alone(pool):
    other = RedisPool(pool.servers)
    other.db = 3
    other.fill(300).change_moving_keys()
    assert_refused(other, "--db", *OFFLINE)
    with pool.client(0):
        assert "left alone" in migrate(*OFFLINE, "--db", 3).stderr
    migrate("--cleanup", "--db", 3)
    other.assert_holds_only("new.yaml")
    pool.assert_holds_only("old.yaml")


def test_the_imported_database_is_empty_and_another_is_not(servers):
    pool = redis_pool(servers, extra="source: {redis_db: 3}\n").fill()
    assert_refused(pool, "redis_db is 3, which is empty", *OFFLINE)
    result = migrate("--db", 3)
    assert "left alone" in result.stderr and "NEW matches the data too" in result.stdout


def test_a_password_in_an_address_is_not_shown():
    for ring in RINGS:
        write_ring(ring, ["127.0.0.1:1:hunter2"])
    assert "hunter2" not in migrate(status=REFUSED).stderr


@pytest.mark.parametrize("old, new, options, reason", [
    ("replicas: 2\n", "", (), "more than one copy"),
    ("", "replicas: 2\n", (), "more than one copy"),
    ("source: {auto_eject_hosts: true}\n", "", (), "auto_eject_hosts"),
    ("source: {redis_db: 3}\n", "", (), "within one database"),
    ("source: {redis_db: 3}\n", "source: {redis_db: 3}\n", ("--db", 2), "redis_db 3")])
def test_unfit_rings(old, new, options, reason):
    sockets = [os.path.abspath(name) for name in "ab"]
    write_ring("old.yaml", sockets, old)
    write_ring("new.yaml", sockets, new)
    assert reason in migrate(*options, status=REFUSED).stderr


def test_keys_that_the_new_ring_gives_to_nobody(servers):
    pool = RedisPool([servers.redis()], old=1).fill()
    write("new.yaml", "scheme: redis-cluster\n"
          f"nodes: [{{name: n0, address: '{pool.addresses[0]}', partitions: [0-8000]}}]\n")
    assert_refused(pool, "to no node", *OFFLINE)


def test_cluster_mode(pool, servers):
    write_ring("new.yaml", [*pool.addresses[:3], servers.redis("--cluster-enabled", "yes").address])
    assert_refused(pool, "cluster mode", *OFFLINE)


def test_a_replica(pool):
    pool.ask(3, "REPLICAOF", *pool.addresses[0].split(":"))
    assert "not a primary" in migrate(*OFFLINE, status=REFUSED).stderr


@pytest.mark.parametrize("index, command", [(3, "restore"), (0, "dump"), (3, "unlink"), (0, "scan"),
                                            (1, "subscribe")])
def test_a_forbidden_command(pool, index, command):
    pool.ask(index, "ACL", "SETUSER", "default", f"-{command}")
    assert_refused(pool, command, *OFFLINE)


def test_a_destination_without_room(pool):
    pool.store({key: bytes(100_000) for key, _, _ in pool.moving()})
    pool.ask(3, "CONFIG", "SET", "maxmemory", "4mb")
    assert_refused(pool, "no room", *OFFLINE)


def test_a_destination_with_less_persistence(pool):
    pool.ask(0, "CONFIG", "SET", "save", "3600 100000")
    assert "less persistence" in report()["warnings"][0]


def test_a_missing_ring_file():
    assert "old.yaml" in migrate(status=1).stderr


@pytest.mark.parametrize("options", [
    ("--apply",), ("--apply", "--stop", "true"), (*LIVE, "--offline"), ("--offline",),
    ("--apply", "--stop", "", "--start", "true"), (*OFFLINE, "--cleanup"), ("--memcached", *LIVE),
    ("--best-effort", *LIVE), ("--memcached", "--db", 1), ("--max-ttl", 5), ("--rate", 0),
    ("--timeout", "soon"), ("--password=hunter2",), ("--password", "hunter2"), ("-ahunter2",)])
def test_bad_usage(options):
    assert "hunter2" not in migrate(*options, status=2).stderr


def test_the_help_and_the_manual_agree():
    text = run("migrate", "--help").stdout
    manual = (ROOT / "docs/resharding.md").read_text()
    assert "no TLS" in text and "no TLS" in manual
    options = [line.split()[0] for line in text.splitlines() if line.startswith("      --")]
    assert len(options) > 20 and [option for option in options if option not in manual] == []
