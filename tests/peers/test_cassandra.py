"""Where Cassandra keeps keys, and what it streams to a node that joins."""
import re
import uuid

import pytest

from cassandra import STORAGE_PORT, Cassandra, Node
from command import owners, write
from loopback import assert_on_loopback
from recording import check_case, write_rows
from test_conformance import (assert_ownership, assert_streamed_keys, assert_streamed_ranges,
                              assert_typed_answers, import_case)
from test_real_peers import random_keys

LONG_RACK = "europe-west4-a"  # runs into the next column of `nodetool ring`
TOO_MANY = "dc1=2,dc2=4"  # for the nodes of dc2
CLUSTERS = {
    "murmur3": {
        # With 2^63 - 1 too, nodetool's Owns would count the gap of one token as the whole ring.
        "partitioner": "Murmur3Partitioner", "tokens": (-2 ** 63, 2 ** 63 - 2),
        "token_of_abc": -5434086359492102041,
        "racks": {"dc1": ["r1", "r1", "r1", "r2"], "dc2": ["r1", LONG_RACK, LONG_RACK]},
        "newcomer": ("dc1", "r3"),
        "replicas": ["dc1=3,dc2=2", TOO_MANY, "dc1=1,dc2=1", "dc1=3", "3"]},
    "random": {
        "partitioner": "RandomPartitioner", "tokens": (0, 2 ** 127),
        "token_of_abc": 148866708576779697295343134153845407886,
        "racks": {"dc1": ["r1", "r1", LONG_RACK], "dc2": ["r1"]},
        "newcomer": ("dc1", "r1"),
        "replicas": ["dc1=2,dc2=1", "2"]},
}
KEY_TYPES = ["text", "ascii", "blob", "tinyint", "smallint", "int", "bigint", "uuid", "timeuuid",
             "text,int", "uuid,bigint,text", "blob,smallint"]
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}


def random_nodes(generator, shape):
    """The newcomer is last. Both ends of the token range are taken, and the token of a key."""
    places = [(datacenter, rack) for datacenter, racks in shape["racks"].items() for rack in racks]
    generator.shuffle(places)
    nodes = [Node(f"127.200.1.{i + 1}", *place,
                  [generator.randint(*shape["tokens"]) for _ in range(generator.randint(4, 12))])
             for i, place in enumerate([*places, shape["newcomer"]])]
    for token in *shape["tokens"], shape["token_of_abc"]:
        generator.choice(nodes[:-1]).tokens.append(token)
    return nodes


def random_value(generator, column_type):
    if bits := INTEGER_BITS.get(column_type):
        return str(generator.randrange(-2 ** (bits - 1), 2 ** (bits - 1)) >>
                   generator.choice([0, bits // 2]))
    if column_type.endswith("uuid"):
        return str(uuid.UUID(bytes=generator.randbytes(16),
                             version=1 if column_type == "timeuuid" else 4))
    if column_type == "blob":
        return generator.randbytes(generator.randint(1, 33)).hex()
    letters = "abcxyz0189:" + "é键" * (column_type == "text")
    return "".join(generator.choices(letters, k=generator.randint(1, 24)))


def random_typed_key(generator, key_type):
    values = [random_value(generator, column_type) for column_type in key_type.split(",")]
    return ":".join(value.replace(":", "\\:") for value in values) if "," in key_type else values[0]


def table_of(key_type):
    return "by_" + key_type.replace(",", "_")


def create_keyspace(keyspace, replicas, key_types):
    factors = dict(pair.split("=") for pair in replicas.split(",") if "=" in pair)
    replication = ({"class": "NetworkTopologyStrategy", **factors} if factors else
                   {"class": "SimpleStrategy", "replication_factor": replicas})
    yield f"CREATE KEYSPACE {keyspace} WITH replication = {replication}"
    for key_type in key_types:
        columns = {f"c{i}": column_type for i, column_type in enumerate(key_type.split(","))}
        yield (f"CREATE TABLE {keyspace}.{table_of(key_type)} ("
               + "".join(f"{name} {column_type}, " for name, column_type in columns.items())
               + f"PRIMARY KEY (({', '.join(columns)})))")


def endpoints(cluster, keyspace, key_type, keys):
    answers = cluster.call("getendpoints", keyspace, table_of(key_type), *keys)
    return [[key, *nodes] for key, nodes in zip(keys, answers)]


def streamed_ranges(cluster, keyspace):
    """The newcomer logs each range that it fetches, and from whom."""
    log = cluster.running[cluster.newcomer.host].log.read_text()
    pattern = (r"Bootstrap: range Full\(/([\d.]+):\d+,\((\S+),(\S+)\]\) "
               rf"exists on Full\(/([\d.]+):.* for keyspace {keyspace}$")
    return sorted([f"({start}, {end}]", sender, receiver]
                  for receiver, start, end, sender in re.findall(pattern, log, re.M))


def fill(cluster, keyspaces, keys):
    """The first keyspace has a table for each type of key, and rows."""
    cluster.wait_until_agreed()
    for keyspace, replicas in keyspaces.items():
        key_types = KEY_TYPES if keyspace == "k0" else ["text"]
        cluster.cql(create_keyspace(keyspace, replicas, key_types))
    cluster.wait_until_agreed()
    cluster.cql(f"INSERT INTO k0.by_text (c0) VALUES ('{key}')" for key in keys)


def check_typed_keys(cluster, case, generator):
    answers = []
    for key_type in KEY_TYPES:
        keys = sorted({random_typed_key(generator, key_type) for _ in range(100)})
        answers += ([key_type, *answer] for answer in endpoints(cluster, "k0", key_type, keys))
    assert len(answers) > 1000
    write_rows(case / "typed.tsv", answers)
    assert_typed_answers(case)


def check_join(cluster, cases, keys):
    newcomer = cluster.newcomer
    for stage in "joining", "joined":
        cluster.join(stage == "joined")
        for keyspace, case in cases.items():
            write(case / f"nodetool-ring-{stage}.txt", cluster.nodetool("ring", keyspace))
    for keyspace, case in cases.items():
        write_rows(case / "streamed-ranges.tsv", streamed_ranges(cluster, keyspace))
        # A range that lacks replicas is fetched from any, and not from the one that loses it.
        assert_streamed_ranges(case, TOO_MANY not in (case / "import.args").read_text())
    files = cluster.call("getsstables", "k0", "by_text", *keys, node=newcomer)
    assert any(files)
    write_rows(cases["k0"] / "streamed-keys.tsv",
               ([key, newcomer.host] for key, found in zip(keys, files) if found))
    assert_streamed_keys(cases["k0"])


def check_other_listing(cluster, cases, keys):
    """With ports, with no keyspace and so no shares, and with a node that is down."""
    cluster.shut_down(cluster.members[-1])
    listing = write("listing", cluster.nodetool("--print-port", "ring"))
    for keyspace, case in cases.items():
        import_case(case, listing)
        assert owners("ring.yaml", keys) == [
            [f"{host}:{STORAGE_PORT}" for host in hosts]
            for _, *hosts in endpoints(cluster, keyspace, "text", keys)]


@pytest.mark.parametrize("name", CLUSTERS)
def test_a_cluster_that_grows(servers, generator, record, name):
    shape = CLUSTERS[name]
    *members, newcomer = random_nodes(generator, shape)
    keyspaces = {f"k{i}": replicas for i, replicas in enumerate(shape["replicas"])}
    keys = sorted({"abc", *random_keys(generator, 500)})
    with Cassandra(servers, shape["partitioner"], members, newcomer) as cluster:
        fill(cluster, keyspaces, keys)
        for server in cluster.running.values():
            assert_on_loopback(server)
        origin = (f"Apache Cassandra {cluster.nodetool('version').split()[1]} on {len(members)} "
                  "nodes, and one more that joined. Recorded by scripts/test-peers.")
        cases = {}
        for keyspace, replicas in keyspaces.items():
            cases[keyspace] = check_case(
                f"cassandra-server-{name}" if keyspace == "k0" else keyspace, origin,
                f"cassandra nodetool-ring.txt --replicas {replicas}",
                {"nodetool-ring.txt": cluster.nodetool("ring", keyspace)},
                endpoints(cluster, keyspace, "text", keys))
            assert_ownership(cases[keyspace])
        check_typed_keys(cluster, cases["k0"], generator)
        check_join(cluster, cases, keys)
        check_other_listing(cluster, cases, ["", *keys])
    record(cases["k0"])
