"""`hashring migrate` on a real Redis Cluster."""
import contextlib
import json
import random
import re
import signal
import time
from pathlib import Path

import pytest
from redis.cluster import RedisCluster

from certificates import certificates
from cluster_traffic import Relays, Traffic
from command import json_of, run, write
from redis_cluster import SLOTS, Cluster, tags_of_slots
from resharding import ABORTED, NEEDS_ATTENTION, REFUSED, RINGS, Background
from resp import Redis, RedisError
from servers import HOST, Servers, free_port, wait_for

TAGS = tags_of_slots()
THIRDS = [range(5000), range(5000, 10000), range(10000, SLOTS)]
MOVING = [*range(20), *range(5000, 5020)]
KEEPS_EMPTY_PRIMARIES = ("--cluster-allow-replica-migration", "no")


def migrate(*options, rings=RINGS, status=0):
    return run("migrate", *rings, *options, status=status)


def report(*options, **more):
    return json.loads(migrate(*options, "--json", **more).stdout)


def refusal(*options, status=REFUSED, **more):
    message = migrate("--apply", *options, status=status, **more).stderr
    assert "Nothing was changed" in message
    return message


def key_in(slot, name=b"0"):
    return b"{%b}%b" % (TAGS[slot], name)


class Shards(Cluster):
    def write_rings(self, moves, addresses=None, names=None):
        """old.yaml is the cluster as it is, and in new.yaml the slots of `moves` have moved."""
        self.wanted = {slot: index for index in self.live() for slot in self.slots(index)}
        for path, changes in zip(RINGS, ({}, moves)):
            self.wanted.update(changes)
            nodes = [{"name": names[index] if names else f"n{index}",
                      "address": addresses[index] if addresses else self.address(index),
                      "partitions": [slot for slot, at in self.wanted.items() if at == index]}
                     for index in sorted(set(self.wanted.values()))]
            write(path, json.dumps({"scheme": "redis-cluster", "nodes": nodes}))

    def fill(self, slots, count=5):
        self.data = {key_in(slot, b"%d" % number): b"%d" % (slot + number)
                     for slot in slots for number in range(count)}
        self.store(("SET", *pair) for pair in self.data.items())

    def introduce(self, index, *options):
        """Gives a node enough slots for new clients to know it, and to skip the slow start."""
        self.write_rings(dict.fromkeys(range(SLOTS - 512, SLOTS), index))
        migrate("--apply", *options)

    def is_primary(self, index):
        return self.ask(index, "ROLE")[0] == b"master"

    def flags(self):
        return [word for index in self.live() if self.is_primary(index)
                for word in self.line(index, index) if word[0] == "["]

    def client(self, **options):
        host, port = self.address(self.live()[0]).split(":")
        return RedisCluster(host, int(port), **options)

    def assert_finished(self, promoted={}, **options):
        assert {slot: index for index in self.live() for slot in self.slots(index)} == {
            slot: promoted.get(index, index) for slot, index in self.wanted.items()}
        assert self.flags() == []
        client = self.client(**options)
        assert {key: client.get(key) for key in self.data} == self.data

    def promote(self, replica, *how):
        """Only those who know it as a replica vote for it, and it gives up after five seconds."""
        wait_for(lambda: all("slave" in self.line(replica, witness)[2] for witness in self.live()))
        for _ in range(10):
            with contextlib.suppress(RedisError):  # it has just taken over
                self.ask(replica, "CLUSTER", "FAILOVER", *how)
            given_up = time.monotonic() + 6
            wait_for(lambda: self.is_primary(replica) or time.monotonic() > given_up)
            if self.is_primary(replica):
                return
        pytest.fail("the replica did not take over")

    def is_valkey(self):
        return b"valkey_version" in self.ask(0, "INFO", "server")

    def claim_word(self):
        """Of the command with which a primary that has replicas takes slots."""
        return "ADDSLOTS" if self.is_valkey() else "NODE"

    def replicate(self, primary, replica):
        offset = self.ask(primary, "ROLE")[1]
        wait_for(lambda: self.ask(replica, "ROLE")[4] >= offset)


@pytest.fixture(scope="module")
def shared():
    with Servers() as started:
        yield Shards(started, [*THIRDS, []], options=KEEPS_EMPTY_PRIMARIES)


@pytest.fixture
def cluster(shared):
    """With rings that give the fourth node its first slots. It is put back afterwards."""
    shared.fill(MOVING)
    shared.write_rings(dict.fromkeys(MOVING, 3))
    Path("start.yaml").write_text(Path("old.yaml").read_text())
    yield shared
    for index in shared.live():
        shared.ask(index, "FLUSHALL")
    run("import", "redis-cluster", "-", "-o", "end.yaml", stdin=shared.listing(0))
    migrate("--apply", rings=("end.yaml", "start.yaml"))


def test_from_import_to_the_finished_cluster(servers):
    cluster = Shards(servers, [*THIRDS, []])
    cluster.fill(range(0, SLOTS, 8), count=2)
    run("import", "redis-cluster", "-", "-o", "old.yaml", stdin=cluster.listing(0))
    run("set", "old.yaml", cluster.address(3), "--weight", 2, "-o", "new.yaml")
    forecast = report()
    moving = sum(pair["slots"] for pair in forecast["transfers"])
    assert moving == forecast["slots"]["left"] == pytest.approx(0.4 * SLOTS, abs=2)
    assert forecast["keys"] == len(cluster.data) and cluster.slots(3) == set()
    with Background("--apply", "--rate", 800) as migration:
        wait_for(lambda: all(cluster.slots(3, witness) for witness in range(4)))
        with Traffic(cluster.address(0), [TAGS[slot] for slot in range(0, SLOTS, 40)]) as traffic:
            assert migration.finish()["slots"] == {"moved": moving, "left": 0, "open": 0}
            traffic.let_run()
    client = cluster.client()
    assert {key: client.get(key) for key in cluster.data} == cluster.data
    assert forecast["moving_keys"] == 2 * sum(slot % 8 == 0 for slot in cluster.slots(3))
    run("import", "redis-cluster", "-", "--weights-from", "new.yaml", "-o", "end.yaml",
        stdin=cluster.listing(0))
    stats = json_of("stats", "end.yaml")
    assert stats["fingerprint"] == json_of("stats", "new.yaml")["fingerprint"]
    assert stats["peak_to_mean"] < 1.001
    assert "The cluster matches new.yaml" in migrate("--apply").stdout


@pytest.mark.parametrize("has_clients", [True, False])
def test_a_new_node_starts_slowly_while_clients_run(cluster, has_clients):
    """Slot 4000 is empty, so it would show the node to no client."""
    slots = [*range(5000, 5009), 4000]
    traffic = Traffic(cluster.address(2), [TAGS[10000]])
    with (Relays([cluster.address(index) for index in range(4)]) as relays,
          traffic if has_clients else contextlib.nullcontext()):
        cluster.write_rings(dict.fromkeys(slots, 3), relays.addresses)
        migrate("--apply")
    cluster.assert_finished()
    steps = [step for step in relays.setslots if step[2] in ("IMPORTING", "NODE")]
    singly = [(slot, word) for slot in slots for word in ("IMPORTING", "NODE")]
    assert ([step[1:] for step in steps] == singly) == has_clients
    if has_clients:
        for owned in range(1, len(slots)):
            assert steps[2 * owned][0] - steps[2 * owned - 1][0] >= 1 / owned


def test_killed_at_each_step(cluster):
    cluster.introduce(3)
    steps = [("IMPORTING", ""), ("MIGRATING", ""), ("KEYS", ""), ("NODE", ""), ("NODES", "NODE")]
    slots = [*range(300), *range(5000, 5300)]
    cluster.fill(slots)
    with (Relays([cluster.address(index) for index in range(4)]) as relays,
          Traffic(cluster.address(2), [TAGS[slot] for slot in slots[:30]]) as traffic):
        cluster.write_rings(dict.fromkeys(slots, 3), relays.addresses)
        left_open = 0
        for passing in 0, 3:  # at the start of a round, and within it
            for word, after in steps:
                relays.hold_at(word, passing=0 if after else passing, after=after)
                with Background("--apply") as migration:
                    migration.wait_for(relays.reached.is_set)
                relays.release(drop=True)
                left_open += cluster.flags() != []
                traffic.let_run(100)
        assert left_open >= 7
        migrate("--apply")
    cluster.assert_finished()


def test_every_node_gives_and_takes(cluster):
    """So that epochs change on all sides, while a client writes to the slots."""
    cluster.introduce(3)
    moves = {slots[number]: (index + 1 + number % 3) % 4
             for index, slots in enumerate(THIRDS) for number in range(300)}
    cluster.fill(moves, count=2)
    cluster.write_rings(moves)
    with Traffic(cluster.address(0), [TAGS[slot] for slot in moves][::5]) as traffic:
        traffic.let_run()
        migrate("--apply")
    cluster.assert_finished()


def test_types_expiry_odd_names_and_large_slots(cluster):
    odd, big = key_in(1, b"\0\r\n\xff "), random.Random(1).randbytes(3 << 20)
    cluster.fill([2], count=17000)
    cluster.data = {odd: b"", key_in(3, b"big"): big}
    cluster.store([*(("SET", *pair) for pair in cluster.data.items()),
                   ("HSET", key_in(0, b"hash"), "field", "value"),
                   ("XADD", key_in(0, b"stream"), "1-1", "field", "value"),
                   ("SET", key_in(0, b"lasting"), 1, "EX", 5000),
                   *(("SET", key_in(4, b"brief%d" % n), 1, "PX", 1 + n) for n in range(200))])
    assert report()["largest"][0]["bytes"] >= len(big)
    cluster.ask(3, "CONFIG", "SET", "proto-max-bulk-len", "2mb")
    assert "raise its proto-max-bulk-len" in refusal()
    cluster.ask(3, "CONFIG", "SET", "proto-max-bulk-len", "512mb")
    migrate("--apply")
    cluster.assert_finished()
    assert cluster.ask(3, "CLUSTER", "COUNTKEYSINSLOT", 2) == 17000
    assert cluster.ask(3, "HGET", key_in(0, b"hash"), "field") == b"value"
    assert cluster.ask(3, "XLEN", key_in(0, b"stream")) == 1
    assert 4000 < cluster.ask(3, "TTL", key_in(0, b"lasting")) <= 5000


def test_an_interruption_leaves_no_slot_open(cluster):
    with Relays([cluster.address(index) for index in range(4)]) as relays:
        cluster.write_rings(dict.fromkeys(MOVING, 3), relays.addresses)
        relays.hold_at("MIGRATE", "KEYS")
        with Background("--apply") as migration:
            migration.wait_for(relays.reached.is_set)
            migration.process.send_signal(signal.SIGINT)
            relays.release()
            assert migration.finish(ABORTED)["slots"] == {"moved": 1, "left": 39, "open": 0}
        assert cluster.flags() == []
        assert report("--status")["slots"]["left"] == 39
        assert report("--apply", rings=RINGS[::-1])["slots"]["moved"] == 1


def test_one_run_at_a_time(cluster):
    with Relays([cluster.address(index) for index in range(4)]) as relays:
        cluster.write_rings(dict.fromkeys(MOVING, 3), relays.addresses)
        relays.hold_at("NODES", after="NODE")
        with Background("--apply") as migration:
            migration.wait_for(relays.reached.is_set)
            relays.words = None  # later commands pass
            assert "another run is moving" in refusal(rings=RINGS[::-1])
            assert report("--status")["slots"]["left"] == len(MOVING) - 1
            relays.release()
            migration.finish()
    cluster.assert_finished()


def test_the_rate(cluster):
    assert report("--apply", "--rate", 400)["seconds"] >= (len(cluster.data) - 25) / 400


def test_keys_on_both_sides_of_a_slot_whose_flags_are_lost(cluster):
    cluster.ask(3, "CLUSTER", "SETSLOT", 7, "IMPORTING", cluster.ids[0])
    same, differing, hidden = key_in(7, b"0"), key_in(7, b"1"), key_in(7, b"hidden")
    cluster.data[hidden] = b"only there"
    with cluster.connect(3) as node:
        for key, value in (same, b"7"), (differing, b"other"), (hidden, b"only there"):
            node.pipeline([["ASKING"], ["SET", key, value, "EX", 5000]])
    cluster.ask(3, "CLUSTER", "SETSLOT", 7, "STABLE")
    is_counted = cluster.ask(3, "CLUSTER", "COUNTKEYSINSLOT", 7) > 0  # not by Redis 8
    result = report("--apply", status=NEEDS_ATTENTION)
    cluster.assert_finished()
    [kept] = result["kept"]
    assert kept["key"] == differing.decode()
    assert any("cut short" in each for each in result["warnings"]) == is_counted
    assert cluster.ask(3, "GET", kept["name"]) == b"other"
    assert cluster.ask(3, "TTL", kept["name"]) > 4000 and cluster.ask(3, "TTL", differing) == -1


def test_a_migrate_that_times_out(cluster):
    with Relays([cluster.address(index) for index in range(4)]) as relays:
        cluster.write_rings(dict.fromkeys(MOVING, 3), relays.addresses)
        relays.hold_at("MIGRATE", "KEYS")
        with Background("--apply", "--timeout", 4) as migration:
            migration.wait_for(relays.reached.is_set)
            cluster.nodes[3].process.send_signal(signal.SIGSTOP)
            try:
                cluster.ask(0, "CONFIG", "RESETSTAT")
                relays.release()
                wait_for(lambda: b"cmdstat_migrate" in cluster.ask(0, "INFO", "commandstats"))
            finally:
                cluster.nodes[3].process.send_signal(signal.SIGCONT)
            assert migration.finish()["kept"] == []
    cluster.assert_finished()


def test_a_migrate_that_cannot_work_leaves_no_slot_open(cluster):
    with Relays([cluster.address(index) for index in range(4)]) as relays:
        cluster.write_rings(dict.fromkeys(MOVING, 3), relays.addresses)
        relays.hold_at("MIGRATE", "KEYS")
        with Background("--apply") as migration:
            migration.wait_for(relays.reached.is_set)
            cluster.ask(3, "CONFIG", "SET", "maxmemory", 1)
            relays.release()
            result = migration.finish(ABORTED)
        assert "OOM" in result["problems"][0] and cluster.flags() == []
        assert "has no room" in refusal()
        cluster.ask(3, "CONFIG", "SET", "maxmemory", 0)
        migrate("--apply")
    cluster.assert_finished()


def test_keys_in_other_databases_are_not_lost(servers):
    with Redis(servers.redis().address) as server:
        if not server("CONFIG", "GET", "cluster-databases"):
            pytest.skip("in this Redis, a cluster has one database")
    cluster = Shards(servers, [range(SLOTS), []], options=("--cluster-databases", 4))
    cluster.fill(range(3))
    with (Relays([cluster.address(index) for index in range(2)]) as relays,
          Redis(cluster.address(0), db=2) as source):
        cluster.write_rings(dict.fromkeys(range(3), 1), relays.addresses)
        # Keys that appear once the checks have passed: in a later slot, and in the one that opens.
        for slot, status, slots in ((2, ABORTED, {"moved": 1, "left": 2, "open": 0}),
                                    (1, NEEDS_ATTENTION, {"moved": 0, "left": 2, "open": 1})):
            relays.hold_at("MIGRATING")
            with Background("--apply") as migration:
                migration.wait_for(relays.reached.is_set)
                source("SET", key_in(slot), "other")
                relays.release()
                assert migration.finish(status)["slots"] == slots
            assert "has keys in database 2" in migrate(status=REFUSED).stderr
            assert source("DEL", key_in(slot)) == 1
        migrate("--apply")
    cluster.assert_finished()


def test_a_cluster_that_does_not_match(cluster):
    cluster.ask(0, "CLUSTER", "SETSLOT", 5, "MIGRATING", cluster.ids[1])
    assert f"slot 5 is open for some other move: {cluster.address(0)} is migrating" in refusal()
    cluster.ask(0, "CLUSTER", "SETSLOT", 5, "STABLE")
    cluster.write_rings({0: 1})
    Path("other.yaml").write_text(Path("new.yaml").read_text())
    cluster.write_rings({0: 2})
    message = refusal(rings=("other.yaml", "new.yaml"))
    assert f"slot 0 is on {cluster.address(0)}" in message and "import the cluster again" in message
    cluster.write_rings({0: 3})
    write("new.yaml", Path("new.yaml").read_text().replace("[0]", "[]"))
    assert "new.yaml gives slot 0 to no node" in refusal()


def test_a_node_that_has_not_joined(cluster):
    stranger = cluster.start_node()
    cluster.write_rings({0: 3}, [*map(cluster.address, range(3)), stranger.address])
    assert f"redis-cli --cluster add-node {stranger.address} {cluster.address(0)}" in refusal()


def test_a_node_that_is_joining(servers):
    cluster = Shards(servers, [range(SLOTS)])
    cluster.fill([0])
    cluster.nodes.append(cluster.start_node())
    cluster.ids.append(cluster.ask(1, "CLUSTER", "MYID").decode())
    cluster.write_rings({0: 1})
    cluster.ask(1, "CLUSTER", "MEET", *cluster.address(0).split(":"))
    migrate("--apply")
    assert cluster.slots(1) == {0} and cluster.ask(1, "DBSIZE") == len(cluster.data)


def test_nodes_named_by_id_at_outdated_addresses(cluster):
    addresses = [cluster.address(0), f"{HOST}:{free_port()}", *map(cluster.address, (3, 2))]
    cluster.write_rings(dict.fromkeys(MOVING, 3), addresses, names=cluster.ids)
    migrate("--apply")
    cluster.assert_finished()


@pytest.mark.parametrize("options", [
    ("--apply", "--offline"), ("--apply", "--stop", "true", "--start", "true"), ("--cleanup",),
    ("--abort",), ("--assume", "old"), ("--db", 0), ("--allow-client", "*")])
def test_options_that_do_not_apply(shared, options):
    shared.write_rings({0: 3})
    assert "does not apply to Redis Cluster" in migrate(*options, status=2).stderr


def test_slots_on_servers_that_stand_alone(servers):
    addresses = [servers.redis().address for _ in RINGS]
    for ring, address in zip(RINGS, addresses):
        write(ring, f"{{scheme: redis-cluster, nodes: [{{name: '{address}', "
                    "partitions: [0-16383]}]}")
    with Redis(addresses[0]) as first:
        first("SET", "key", "value")
    assert "--stop" in migrate("--apply", status=2).stderr
    assert report("--apply", "--offline")["copied"] == 1


def test_primaries_that_lose_their_last_slots(servers):
    """The first swaps its two slots for others, and the second ends as a replica."""
    cluster = Shards(servers, [[0, 1], [2, 3], range(4, SLOTS)], replicas=[1])
    cluster.fill(range(6))
    cluster.write_rings({0: 2, 1: 2, 2: 2, 3: 2, 4: 0, 5: 0})
    with Traffic(cluster.address(2), [TAGS[slot] for slot in range(6)]) as traffic:
        traffic.let_run()
        migrate("--apply")
    cluster.assert_finished()
    assert not cluster.is_primary(1) and report("--apply")["slots"]["moved"] == 0
    assert "are one shard" in refusal(rings=RINGS[::-1])


@pytest.fixture
def replicated(servers):
    """Nodes 0 and 3 have the replicas 4 and 5. The rings' addresses are those of the relays."""
    cluster = Shards(servers, [*THIRDS[:2], range(10000, 15800), range(15800, SLOTS)], [0, 3])
    cluster.fill(range(200))
    with Relays([cluster.address(index) for index in range(4)]) as relays:
        cluster.write_rings(dict.fromkeys(range(200), 3), relays.addresses)
        yield cluster, relays


def test_failovers_between_rounds_fail_no_request(replicated):
    cluster, relays = replicated
    relays.hold_at("NODES", after=f"IMPORTING {cluster.claim_word()}")
    with (Traffic(cluster.address(1), [TAGS[slot] for slot in range(200)]) as traffic,
          Background("--apply") as migration):
        migration.wait_for(relays.reached.is_set)
        wait_for(lambda: all(cluster.slots(3, witness) == cluster.slots(3) for witness in range(6)))
        for primary, replica in (0, 4), (3, 5):
            cluster.promote(replica)
            wait_for(lambda: not cluster.is_primary(primary))
            traffic.let_run()
        relays.release()
        assert migration.finish()["slots"]["moved"] == 200
    cluster.assert_finished({0: 4, 3: 5})
    wait_for(lambda: all("slave" in cluster.line(3, witness)[2] for witness in range(6)))
    assert f"n3 is a replica, so {cluster.address(5)} stands for it" in migrate().stderr


@pytest.mark.parametrize("dies", [True, False])
def test_the_source_fails_over_while_slots_are_open(replicated, dies):
    cluster, relays = replicated
    relays.hold_at("MIGRATE", "KEYS", passing=3)
    with Background("--apply") as migration:
        migration.wait_for(relays.reached.is_set)
        cluster.replicate(0, 4)
        if dies:
            cluster.nodes[0].stop()
        cluster.promote(4, "TAKEOVER")
        wait_for(lambda: dies or not cluster.is_primary(0))
        wait_for(lambda: b"state:ok" in cluster.ask(4, "CLUSTER", "INFO"))
        moved = key_in(0)
        try:  # Redis's replicas know nothing of an open slot, so a moved key seems to be missing
            cluster.ask(4, "SET", moved, "written meanwhile")
            lost = [cluster.data[moved]]
            cluster.data[moved] = b"written meanwhile"
        except RedisError as error:
            assert str(error).startswith("ASK")
            lost = []
        relays.release()
        kept = migration.finish(NEEDS_ATTENTION if lost else 0)["kept"]
    assert [cluster.ask(3, "GET", each["name"]) for each in kept] == lost
    cluster.assert_finished({0: 4})


def test_a_destination_that_dies_is_named_with_its_slots(replicated):
    cluster, relays = replicated
    relays.hold_at("MIGRATE", "KEYS", passing=3)
    with Background("--apply") as migration:
        migration.wait_for(relays.reached.is_set)
        cluster.replicate(3, 5)
        cluster.nodes[3].stop()
        cluster.promote(5, "TAKEOVER")
        relays.release()
        warnings = migration.finish()["warnings"]
    assert sum("taking some of the slots from 0 to " in each for each in warnings) == 1
    cluster.assert_finished({3: 5})


def test_the_destination_and_the_run_die_while_slots_are_open(replicated):
    cluster, relays = replicated
    relays.hold_at("MIGRATE", "KEYS", passing=3)
    with Background("--apply") as migration:
        migration.wait_for(relays.reached.is_set)
    relays.release(drop=True)
    cluster.replicate(3, 5)
    cluster.nodes[3].stop()
    assert f"{cluster.address(3)} has 584 slots" in refusal(status=1)
    cluster.promote(5, "TAKEOVER")
    wait_for(lambda: cluster.slots(5, witness=0))
    assert report("--status")["slots"]["open"] > 3
    migrate("--apply")
    cluster.assert_finished({3: 5})


def test_the_destination_becomes_a_replica_as_it_takes_slots(replicated):
    cluster, relays = replicated
    relays.hold_at(cluster.claim_word(), after="IMPORTING")
    with Background("--apply") as migration:
        migration.wait_for(relays.reached.is_set)
        cluster.promote(5)
        wait_for(lambda: not cluster.is_primary(3))
        relays.release()
        migration.finish()
    cluster.assert_finished({3: 5})
    assert not re.search(rb"delslots:calls=[1-9]", cluster.ask(3, "INFO", "commandstats"))


def test_the_destination_dies_with_one_replica_behind(servers):
    """Valkey's SETSLOT waits for the stopped replica, and the other has run it by then."""
    cluster = Shards(servers, [range(SLOTS - 600), range(SLOTS - 600, SLOTS)], [1, 1],
                     KEEPS_EMPTY_PRIMARIES)
    cluster.ask(0, "CLUSTER", "BUMPEPOCH")
    cluster.fill([0])
    with Relays([cluster.address(0), cluster.address(1)]) as relays:
        cluster.write_rings({0: 1}, relays.addresses)
        relays.hold_at("COUNTKEYSINSLOT", after="MIGRATING")
        with Background("--apply") as migration:
            migration.wait_for(relays.reached.is_set)
            cluster.replicate(1, 2)
            cluster.nodes[3].process.send_signal(signal.SIGSTOP)
            relays.release()
            wait_for(lambda: 0 in cluster.slots(1, witness=2))
    for index in 1, 3:
        cluster.nodes[index].stop()
    cluster.ask(0, "CLUSTER", "MEET", *cluster.address(2).split(":"))  # which repeats its claims
    wait_for(lambda: "handshake" not in cluster.listing(0))
    cluster.promote(2, "TAKEOVER")
    assert cluster.ask(2, "DBSIZE") == len(cluster.data)


def test_the_destination_dies_while_it_announces_a_slot(replicated):
    """Every node but its replica has heard that it took slot 0."""
    cluster, _ = replicated
    cluster.write_rings(dict.fromkeys(range(200), 3))
    cluster.ask(3, "CLUSTER", "SETSLOT", 0, "IMPORTING", cluster.ids[0])
    cluster.ask(0, "MIGRATE", *cluster.address(3).split(":"), "", 0, 60000, "KEYS",
                *cluster.ask(0, "CLUSTER", "GETKEYSINSLOT", 0, 10))
    cluster.replicate(3, 5)
    cluster.nodes[3].stop()
    cluster.promote(5, "TAKEOVER")
    for index in range(3):
        cluster.ask(index, "CLUSTER", "SETSLOT", 0, "NODE", cluster.ids[3])
        cluster.ask(index, "CONFIG", "SET", "cluster-node-timeout", 3000)
    wait_for(lambda: all(cluster.line(3, witness)[2] == "master,fail" for witness in range(2)))
    for index in range(3):
        cluster.ask(index, "CONFIG", "SET", "cluster-node-timeout", 60000)
    if not cluster.is_valkey():  # whose replica was importing the slot, and so takes it unasked
        wait_for(lambda: cluster.slots(3, witness=0) == {0})
        assert f"{cluster.address(3)} has 1 slots" in migrate(status=REFUSED).stderr
    migrate("--apply")
    cluster.assert_finished({3: 5})


class SecureShards(Shards):
    """Tests reach each node by a plain port, and the nodes reach each other by TLS."""

    def start_node(self):
        plain, secure = free_port(), free_port()
        authority, certificate, key = self.options
        node = self.servers.redis(
            "--cluster-enabled", "yes", "--cluster-announce-ip", HOST, "--cluster-node-timeout",
            60000, "--tls-port", secure, "--tls-cluster", "yes", "--tls-replication", "yes",
            "--tls-ca-cert-file", authority, "--tls-cert-file", certificate, "--tls-key-file", key,
            "--requirepass", "hunter2", *KEEPS_EMPTY_PRIMARIES, port=plain)
        node.plain, node.address = node.address, f"{HOST}:{secure}"
        return node

    def connect(self, index):
        return Redis(self.nodes[index].plain, password="hunter2")


def least_acl(cluster):
    manual = (Path(__file__).parents[2] / "docs/redis-cluster.md").read_text()
    rules = manual.split("ACL SETUSER")[1].split("```")[0].replace("PASSWORD", "secret").split()
    if cluster.is_valkey():
        rules += manual.split("On Valkey 9, add")[1].split("`")[1].split()
    is_old = b"redis_version:6" in cluster.ask(0, "INFO", "server")
    return [rule for rule in rules if not (is_old and "function" in rule)]


def test_the_least_acl_with_replicas(replicated):
    cluster, _ = replicated
    user = "--auth-file", write("mover", "mover\nsecret\n")
    for index in cluster.live():
        cluster.ask(index, "ACL", "SETUSER", *least_acl(cluster))
    if cluster.is_valkey():
        cluster.ask(3, "ACL", "SETUSER", "mover", "-cluster|addslots")
        assert "needs +cluster|addslots" in refusal(*user)
        cluster.ask(3, "ACL", "SETUSER", "mover", "+cluster|addslots")
    migrate("--apply", *user)
    cluster.assert_finished()


def test_tls_passwords_and_the_least_acl(servers):
    authority, *files = certificates(f"IP:{HOST}")
    cluster = SecureShards(servers, [*THIRDS, []], options=(authority, *files))
    cluster.fill(MOVING)
    tls = "--tls", "--cacert", authority, "--cert", "client.pem", "--key", "client.key"
    secure = {"ssl": True, "ssl_ca_certs": authority, "ssl_certfile": "client.pem",
              "ssl_keyfile": "client.key", "password": "hunter2"}
    default_user = "--auth-file", write("default", "hunter2\n")
    cluster.introduce(3, *tls, *default_user)
    cluster.write_rings(dict.fromkeys(MOVING, 3))
    assert "needs a password" in refusal(*tls, status=1)
    with Traffic(cluster.address(0), [TAGS[slot] for slot in MOVING], **secure) as traffic:
        traffic.let_run()
        migrate("--apply", *tls, *default_user)
    cluster.assert_finished(**secure)

    for index in cluster.live():
        cluster.ask(index, "ACL", "SETUSER", *least_acl(cluster), "-migrate")
    user = "--auth-file", write("mover", "mover\nsecret\n")
    message = refusal(*tls, *user, rings=RINGS[::-1])
    assert "+migrate" in message and "secret" not in message
    for index in cluster.live():
        cluster.ask(index, "ACL", "SETUSER", *least_acl(cluster))
    cluster.write_rings(dict.fromkeys(MOVING, 2), [node.plain for node in cluster.nodes])
    migrate("--apply", *user)
    cluster.assert_finished(**secure)
