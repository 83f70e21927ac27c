"""The forecast, and everything that is refused before a change."""
import os
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from command import ROOT, owners, run, write
from resharding import (LIVE, NEEDS_ATTENTION, OFFLINE, REFUSED, RINGS, RedisPool, migrate,
                        redis_pool, report, write_ring)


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


def test_strays_are_in_doubt_until_the_operator_vouches_for_a_ring(pool):
    key, _, destination = pool.moving()[0]
    other = pool.placed("new.yaml")[0][0]
    pool.delete([key])
    pool.put(destination, {key: b"deleted", other: b"stale"})
    assert_refused(pool, "2 of 401 keys are strays", *OFFLINE)
    assert report("--status", status=REFUSED)["truth"] == "in doubt"
    migrate(*OFFLINE, "--assume", "old")
    migrate("--cleanup", status=NEEDS_ATTENTION)
    pool.assert_holds_only("new.yaml", [("early", key, b"deleted"), ("early", other, b"stale")])


def test_cleanup_needs_a_commit_with_the_rings_in_order(pool):
    assert_refused(pool, "is not committed", "--cleanup")
    migrate("--apply", "--stop", "false", "--start", "true", status=4)
    assert_refused(pool, "is not committed", "--cleanup")
    assert_refused(pool, "swapped", "--cleanup", rings=RINGS[::-1])
    migrate(*OFFLINE)
    assert_refused(pool, "Clients must use new.yaml", "--cleanup", rings=RINGS[::-1])
    migrate("--cleanup")
    assert_refused(pool, "is not committed", "--cleanup", rings=RINGS[::-1])


def test_a_finished_migration_is_not_applied_again_but_can_be_reversed(pool):
    pool.assert_completes(*OFFLINE)
    assert_refused(pool, "Clients must use new.yaml", *OFFLINE)
    assert_refused(pool, "too late", "--abort")
    assert_refused(pool, "cannot be assumed", *OFFLINE, "--assume", "old")
    migrate(*OFFLINE, rings=RINGS[::-1])
    migrate("--cleanup", rings=RINGS[::-1])
    pool.assert_holds_only("old.yaml")
    pool.assert_completes(*OFFLINE)


def test_data_without_markers_that_matches_the_new_ring(servers):
    pool = redis_pool(servers)
    pool.store({b"key:%d" % i: b"" for i in range(400)}, "new.yaml")
    assert_refused(pool, "Clients must use new.yaml", *OFFLINE)
    assert report("--cleanup")["removed"] == 0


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
    assert pool.reachable() == before


def test_a_server_replaced_under_the_same_name(pool):
    first, second, third, spare = pool.addresses
    before = pool.everything()
    write_ring("new.yaml", [first, spare, third])
    migrate(*LIVE)
    write_ring("other.yaml", [first, second, spare])
    assert_refused(pool, "other nodes", "--cleanup", rings=("old.yaml", "other.yaml"))
    assert_refused(pool, "swapped", "--cleanup", rings=RINGS[::-1])
    migrate("--cleanup")
    assert pool.reachable() == [before[0], {}, before[2], before[1]]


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
    assert "left alone" in result.stderr and "new.yaml matches the data too" in result.stdout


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
    assert reason in migrate(*OFFLINE, *options, status=REFUSED).stderr


def test_the_forecast_runs_on_a_ring_that_cannot_be_applied(servers):
    pool = redis_pool(servers, extra="source: {auto_eject_hosts: true}\n").fill()
    forecast = report(status=REFUSED)
    assert forecast["moving_keys"] == len(pool.moving())
    assert "auto_eject_hosts" in forecast["problems"][0]


def test_the_forecast_of_a_ring_with_replicas(servers):
    pool = redis_pool(servers, extra="replicas: 2\n")
    keys = [b"key:%d" % i for i in range(300)]
    for index in range(3):
        pool.put(index, {key: b"" for key, nodes in zip(keys, owners("old.yaml", keys))
                         if f"n{index}" in nodes})
    forecast = report(status=REFUSED)
    assert (forecast["keys"], forecast["strays"]) == (600, 0)
    assert forecast["moving_keys"] == sum("n3" in nodes for nodes in owners("new.yaml", keys))


def test_the_forecast_names_every_client_that_would_block(pool):
    with ExitStack() as stack:
        clients = [stack.enter_context(pool.client(i % 3)) for i in range(30)]
        for number, client in enumerate(clients):
            client.pipeline([("CLIENT", "SETNAME", f"agent-{number}"), ("DBSIZE",)])
        named = [(each["name"], each["command"]) for each in report()["clients"]]
        assert sorted(named) == sorted((f"agent-{number}", "dbsize") for number in range(30))
        text = migrate("--allow-client", "agent-?").stdout
        assert text.count("  agent-") == text.count("dbsize") == 20


def test_subscribers_block_only_if_they_can_write(pool):
    with pool.client(0) as listener, pool.client(1) as writer:
        listener.pipeline([("CLIENT", "SETNAME", "listener"), ("SUBSCRIBE", "news")])
        writer.socket.sendall(b"HELLO 3 SETNAME writer\r\nSUBSCRIBE news\r\n")
        while writer.replies.readline() != b"news\r\n":
            pass
        tells_protocols = b" resp=" in pool.ask(0, "CLIENT", "LIST")
        assert [each["name"] for each in report()["clients"]] == (
            ["writer"] if tells_protocols else ["listener", "writer"])


def test_the_forecast_warns_of_a_large_key_that_is_being_written(pool):
    (busy, source, _), (resting, _, _) = pool.moving()[:2]
    pool.store({busy: bytes(20 << 20), resting: bytes(30 << 20)})
    quiet = report()
    must_end = threading.Event()

    def rewrite():
        while not must_end.wait(0.01):
            pool.ask(source, "SETRANGE", busy, 0, "x")

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        forecast = report()
    finally:
        must_end.set()
        writer.join()
    (warning,) = forecast["warnings"]
    assert f'"{busy.decode()}"' in warning and quiet["warnings"] == []
    assert forecast["estimated_gap_seconds"] > quiet["estimated_gap_seconds"] + 0.1


def test_a_list_whose_first_items_are_small_is_measured_whole(pool):
    key, source, _ = pool.moving()[0]
    pool.delete([key])
    with pool.client(source) as client:
        client("RPUSH", key, *[b"x"] * 40_000)
        client("RPUSH", key, *[os.urandom(1 << 20) for _ in range(20)])
    assert report()["largest"][0]["bytes"] > 20 << 20


def test_a_server_that_gives_no_sizes(servers):
    pool = redis_pool(servers, "--rename-command", "MEMORY", "").fill()
    assert "MEMORY USAGE" in report()["warnings"][0]
    pool.assert_completes(*OFFLINE)


SCHEMES = ["", "vnodes: 8\n", "scheme: twemproxy\n", "scheme: twemproxy\nhash: md5\n",
           "scheme: dalli\n", "scheme: haproxy\n"]


def fill_for_gaps(pool, ring="old.yaml"):
    pool.store({b"user:%d:name" % i: b"" for i in range(30_000)}, ring)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_server_that_the_old_ring_omits(servers, scheme):
    pool = RedisPool([servers.redis() for _ in range(4)], old=4, extra=scheme)
    fill_for_gaps(pool)
    write_ring("old.yaml", pool.addresses[:3], scheme)
    write_ring("new.yaml", pool.addresses[:2], scheme)
    assert_refused(pool, "old.yaml seems to omit a server", *OFFLINE)
    migrate(*OFFLINE, "--assume", "old")


@pytest.mark.parametrize("scheme", [*SCHEMES, "scheme: balanced\n"])
def test_uneven_data_is_not_taken_for_an_omitted_server(servers, scheme):
    pool = redis_pool(servers)
    for ring, count in zip(RINGS, (3, 4)):
        settings = [word for line in scheme.splitlines() for word in f"--{line}".split(": ")]
        tag = [] if "dalli" in scheme or "haproxy" in scheme else ["--hash-tag", "{}"]
        run("new", *settings, *tag, "-o", ring,
            *[f"n{i},address={pool.addresses[i]}" for i in range(count)])
    pool.store({b"%d" % i: b"" for i in range(20_000)})
    pool.store({b"{%d}:%d" % (i % 7, i): b"" for i in range(20_000)})
    pool.ask(1, "FLUSHALL")
    pool.store({b"fresh:%d" % i: b"" for i in range(300)})
    migrate()


def test_a_node_of_weight_0_that_still_owns_keys(servers):
    pool = redis_pool(servers)
    nodes = [f"n{i},address={address}" for i, address in enumerate(pool.addresses)]
    run("new", "--scheme", "balanced", *nodes, "-o", "even.yaml")
    run("set", "even.yaml", "n3", "--weight", 0, "--max-move", 0.05, "-o", "old.yaml")
    run("rebalance", "old.yaml", "-o", "new.yaml")
    pool.fill(1000)
    assert report()["moving_keys"] == len(pool.placed("old.yaml")[3]) > 100
    pool.assert_completes(*OFFLINE)


def test_libmemcached_reads_weight_0_as_1(servers):
    pool = redis_pool(servers, extra="scheme: libmemcached\n")
    write("new.yaml", Path("new.yaml").read_text().replace('"n3"', '"n3", "weight": 0'))
    assert len(pool.fill().moving()) > 50
    pool.assert_completes(*OFFLINE)


def test_a_drained_node_need_not_be_up(pool):
    write("new.yaml", Path("new.yaml").read_text().replace(
        "}]", '}, {"name": "gone", "address": "/nowhere", "weight": 0}]'))
    pool.assert_completes(*OFFLINE)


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
                                            (1, "subscribe"), (0, "renamenx"), (2, "multi"),
                                            (1, "discard")])
def test_a_forbidden_command(pool, index, command):
    pool.ask(index, "ACL", "SETUSER", "default", f"-{command}")
    assert_refused(pool, command, *OFFLINE)


def test_a_destination_without_room(pool):
    pool.store({key: bytes(100_000) for key, _, _ in pool.moving()})
    pool.ask(3, "CONFIG", "SET", "maxmemory", "4mb")
    assert_refused(pool, "no room", *OFFLINE)


def test_a_source_without_room_to_seal(servers):
    pool = redis_pool(servers, old=1).fill(60_000)
    pool.ask(0, "CONFIG", "SET", "maxmemory", int(pool.info(0)["used_memory"]) + 1_000_000)
    assert_refused(pool, "no room to seal", *OFFLINE)


def test_a_destination_with_less_persistence(pool):
    pool.ask(0, "CONFIG", "SET", "save", "3600 100000")
    assert "less persistence" in report()["warnings"][0]
    pool.ask(3, "ACL", "SETUSER", "default", "-config")
    assert report()["warnings"] == []


def test_keyspace_events(pool):
    pool.ask(1, "CONFIG", "SET", "notify-keyspace-events", "Eg")
    assert "notify-keyspace-events" in report()["warnings"][0]


@pytest.mark.parametrize("setting", ["client-query-buffer-limit", "proto-max-bulk-len"])
def test_a_payload_that_the_destination_would_refuse(pool, setting):
    (noise, _, _), (zeros, _, _) = pool.moving()[:2]
    pool.store({noise: os.urandom(3 << 20), zeros: bytes(4 << 20)})
    pool.ask(3, "CONFIG", "SET", setting, "2mb")
    (problem,) = report(*OFFLINE, status=REFUSED)["problems"]
    assert f'"{noise.decode()}"' in problem and setting in problem
    pool.ask(3, "ACL", "SETUSER", "default", "-config")
    assert f'"{noise.decode()}"' in migrate(*OFFLINE, status=4).stderr
    pool.store({key: os.urandom(100_000) for key, _, _ in pool.moving()})
    migrate(*OFFLINE)
    pool.assert_serves("new.yaml")


def test_functions_that_a_destination_lacks(pool):
    if not pool.knows("FUNCTION", "LIST"):
        pytest.skip("this Redis has no functions")
    library = "#!lua name=counters\nredis.register_function('one', function() return %d end)"
    pool.ask(0, "FUNCTION", "LOAD", library % 1)
    assert_refused(pool, "lacks the function library counters", *OFFLINE)
    pool.ask(3, "FUNCTION", "LOAD", library % 2)
    (problem,) = report(*OFFLINE, status=REFUSED)["problems"]
    assert "another version" in problem
    subprocess.run(problem.split("with: ")[1], shell=True, check=True)
    pool.assert_completes(*OFFLINE)


def test_a_missing_ring_file():
    assert "old.yaml" in migrate(status=1).stderr


@pytest.mark.parametrize("options", [
    ("--apply",), ("--apply", "--stop", "true"), (*LIVE, "--offline"), ("--offline",),
    ("--apply", "--stop", "", "--start", "true"), (*OFFLINE, "--cleanup"), ("--memcached", *LIVE),
    ("--best-effort", *LIVE), ("--memcached", "--db", 1), ("--max-ttl", 5), ("--rate", 0),
    ("--dry-run",), ("--drop-strays",), ("--assume", "both"), ("--rescue", "all"),
    ("--status", "--assume", "old"), ("--cleanup", "--assume", "old"),
    (*OFFLINE, "--discard", "old"), ("--rescue", "late", "--discard", "late"),
    ("--cacert", "ca.pem"), ("--tls", "--key", "key.pem"), ("--tls", "--sni", ""),
    ("--node-auth", "hunter2"), ("--timeout", "soon"), ("--password=hunter2",),
    ("--password", "hunter2"), ("-ahunter2",)])
def test_bad_usage(options):
    for ring in RINGS:
        write_ring(ring, ["/nowhere"])
    assert "hunter2" not in migrate(*options, status=2).stderr


def test_the_help_and_the_manual_agree():
    text = run("migrate", "--help").stdout
    manual = (ROOT / "docs/resharding.md").read_text()
    options = [line.split()[0] for line in text.splitlines() if line.startswith("      --")]
    assert len(options) > 20 and [option for option in options if option not in manual] == []


def test_what_is_wrong_with_a_ring_file_is_reported():
    rings = write("old.yaml", "nodes: ['a,weight=2']"), "absent.yaml"
    assert "warning: old.yaml, line 1: " in migrate(rings=rings, status=1).stderr
    result = report(rings=rings, status=1)
    assert "command's syntax" in result["warnings"][0]
    assert result["problems"] == ["cannot read absent.yaml: No such file or directory"]
