"""The haproxy scheme and its importer, against the real program and on files of every shape."""
import http.client
import ipaddress
import random

import pytest

from command import error_of, json_of, owners, primaries, run, write
from importing import assert_refused, imported, names
from resharding import OFFLINE, migrate
from resp import Redis
from servers import HOST, free_port

HASH_TYPES = [""] + [f"hash-type {method} {function}" for method in ["consistent", "map-based"]
                     for function in ["", *(f"{name}{mixed}" for mixed in ["", " avalanche"]
                                            for name in ["sdbm", "djb2", "wt6", "crc32"])]]
BALANCES = ["uri", "url_param key", "hdr(X-Key)", "hash req.fhdr(X-Key)", "source"]
POOL = "backend b\n  balance source\n  hash-type consistent\n"
ONE = "  server a 10.0.0.1:80\n"


def random_servers(generator, address):
    heaviest = generator.choice([1, 3, 20, 256])
    ids = generator.sample([*range(1, 40), 2**20 + 1, 2**31 - 1], 25)
    lines = [f"server first {address} weight {heaviest}"]
    for index in range(generator.randint(1, 25)):
        words = generator.choice(["", f"weight {generator.randint(0, heaviest)} "])
        words += generator.choice(["disabled", "backup", "enabled no-backup", *[""] * 9])
        lines.append(generator.choice([
            f"default-server {words} maxconn 9 id 3",
            f"server-template t{index}_ 3 {address} {words}",
            f"server-template t{index}_ 9-10 {address} {words}",
            f"server s{index} {address} cookie backup {words} id {ids[index]}",
            *[f"server s{index} {address} {words}"] * 4]))
    return lines


def random_key(generator, balance):
    if balance == "source":
        return str(ipaddress.ip_address(generator.randbytes(generator.choice([4, 16]))))
    letters = "abcxyz0189:" + ("é键" if "X-Key" in balance else "")
    return "/" + "".join(generator.choices(letters, k=generator.randint(0, 40)))


def server_of(connection, pool, key):
    connection.request("GET", f"{key}?key={key}" if key.isascii() and key[0] == "/" else "/",
                       headers={"X-Pool": pool, "X-Key": key.encode()})
    response = connection.getresponse()
    response.read()
    return response.headers["X-Server"]


@pytest.mark.parametrize("balance", BALANCES)
def test_real_haproxy(servers, balance):
    generator = random.Random(balance)
    folder, front, back = servers.folder(), f"{HOST}:{free_port()}", f"{HOST}:{free_port()}"
    lines = ["global", "nbthread 1", "maxconn 200", "defaults base", "mode http",
             "timeout client 60s", "timeout connect 60s", "timeout server 60s",
             "frontend back", f"bind {back}", "http-request return status 200",
             "frontend front", f"bind {front}", "http-request set-src req.hdr(X-Key)",
             "use_backend %[req.hdr(X-Pool)]", "http-response set-header X-Server %s"]
    for index, hash_type in enumerate(HASH_TYPES):
        above, below = generator.sample([hash_type, ""], 2)
        lines += [f"defaults d{index} from base", above, f"backend b{index}",
                  *random_servers(generator, back), below, f"balance {balance}"]
    path = write(folder / "haproxy.cfg", "\n".join(lines) + "\n")
    servers.start(["haproxy", "-db", "-f", path], front, folder)
    connection = http.client.HTTPConnection(front, timeout=60)
    for index, hash_type in enumerate(HASH_TYPES):
        keys = [random_key(generator, balance) for _ in range(100)]
        run("import", "haproxy", path, "--pool", f"b{index}", "-o", "ring.yaml")
        assert primaries("ring.yaml", keys) == [
            server_of(connection, f"b{index}", key) for key in keys], hash_type


@pytest.mark.parametrize("text, line, cause", [
    ("backend b\n" + ONE, 1, "does not hash"),
    ("backend b\n  balance source\n  balance leastconn\n" + ONE, 3, "does not hash"),
    ("backend a\nbackend b\n  balance uri\n" + ONE, 3, "needs `mode http`"),
    ("defaults\n  mode http\ndefaults\nbackend b\n  balance hdr(A)\n" + ONE, 5, "`mode http`"),
    ("backend b from d\n  balance source\n" + ONE, 1, 'is named "d"'),
    ("defaults\n  hash-balance-factor 150\n" + POOL + ONE, 2, "depends on the load"),
    ("defaults\n" + ONE + POOL, 2, "cannot stand in `defaults`"),
    (POOL, 1, "no servers"),
    (POOL + "  hash-preserve-affinity maxconn\n" + ONE, 4, "depends on the load"),
    (POOL + "  hash-type consistent avalanche\n" + ONE, 4, "`hash-type` takes"),
    (POOL + ONE + "  server b 10.0.0.2:80 hash-key addr\n", 5, "one for all"),
    (POOL + "  server a 10.0.0.1:80 hash-key id-3.0\n", 4, "id, addr or addr-port"),
    (POOL + "  server a example.test:80 hash-key addr\n", 4, "must be an IP address"),
    (POOL + "  server a 10.0.0.1 hash-key addr-port\n", 4, "with a port"),
    (POOL + ".if defined(A)\n" + ONE + ".endif\n", 4, "`.if` block"),
    ("global\n.if defined(A)\n.if 1\n.endif\n" + POOL + ONE + ".endif\n", 2, "`.if` block"),
    ("defaults\n.if defined(A)\n  default-server weight 2\n.endif\n" + POOL + ONE, 2, "`.if`"),
    ("global\n.else\n" + POOL + ONE, 2, "`.if` block"),
    (POOL + '  server a "${HOST}:80"\n', 4, "has a variable"),
    (POOL + '  server a 10.0.0.1:80 weight "$W"\n', 4, "has a variable"),
    (POOL + '  server a 10.0.0.1:80 "${WORDS[*]}"\n', 4, "has a variable"),
    (POOL + "  server a 10.0.0.1:80 weight {{ w }}\n", 4, "unfilled template"),
    (POOL + "  server a 10.0.0.1:80 weight 257\n", 4, "from 0 to 256"),
    (POOL + "  server a 10.0.0.1:80 id 0\n", 4, "from 1 to"),
    (POOL + "  server a 10.0.0.1:80 id 3\n  server b 10.0.0.2:80 id 3\n", 5, '"a" has too'),
    (POOL + "  server a 10.0.0.1:80 backup\n", 4, "every node is down"),
    (POOL + "  server a\n", 4, "needs a name and an address"),
    (POOL + "  server a '10.0.0.1:80\n", 4, "never closed"),
    (POOL + "  server a 10.0.0.1:80" + " check" * 62 + "\n", 4, "limit of 64"),
    (POOL + "  server a 10.0.0.1:80 wieght 2\n", 4, "`wieght`"),
    (POOL + "  dispatch 10.0.0.9:80\n" + ONE, 4, "`dispatch`"),
    (POOL + ONE + ONE, 5, "already a node"),
    (POOL + ONE + "  ...\n", 5, "lines are missing"),
    (POOL.replace("\n", "\r") + ONE, 1, "CR alone"),
    (POOL + "  server-template s 2 10.0.0.1:80 id 4\n", 4, "`id` is for one `server`"),
    (POOL + "  server-template s 5-3 10.0.0.1:80\n", 4, "a range such as 3-5"),
    (POOL + "  server-template s 2000000000 10.0.0.1:80\n", 4, "65535"),
])
def test_refusals(text, line, cause):
    assert_refused("haproxy", text, line, cause)


def test_limit_on_points():
    assert "2^26" in error_of("import", "haproxy", "-",
                              stdin=POOL + "server-template s 65535 10.0.0.1:80 weight 256\n")


def test_what_only_looks_troublesome():
    ring = imported("haproxy", """defaults base
  hash-balance-factor 150
  default-server disabled weight 9
defaults from base
backend other
  server x "$X" wieght 'open
listen b
  hash-balance-factor 0
  hash-preserve-affinity always
  http-request set-header A "$B # server z"
  server "a"b ipv4@10.0.0.1:80 enabled maxconn "$MOST" track disabled weight 2 weight 3#weight 4
  server c\\#d 2001:db8::1:80 enabled backup no-backup extra 5 no-check
balance hash src,regsub(1$,2)
""", "--ignore", "extra")
    assert ring["nodes"] == [{"name": "ab", "address": "10.0.0.1:80", "weight": 3},
                             {"name": "c#d", "address": "[2001:db8::1]:80", "weight": 9}]
    assert ring["options"] == {"distribution": "map-based", "avalanche": False, "hash_key": "id"}
    assert 'haproxy hashes "src,regsub(1$,2)"' in ring["stderr"]
    assert "warning" not in ring["stderr"]


@pytest.mark.parametrize("line, word", [
    ("use-server a if TRUE", "`use-server`"), ("stick on src", "`stick`"),
    ("cookie S insert", "`cookie`"), ("default-server resolvers dns", "`resolvers`"),
    ("server b 10.0.0.2:80 agent-check", "`agent-check`"), ("", "id-3.0"),
    ("server b cache:80 init-addr libc,none", "`init-addr`")])
def test_warnings(line, word):
    assert word in imported("haproxy", POOL + ONE + line)["stderr"]


def test_choosing_a_pool():
    text = POOL + ONE + "listen c\n  balance rdp-cookie(x)\n  server z 10.0.0.2:80\n"
    assert "--pool: b, c" in error_of("import", "haproxy", "-", stdin=text)
    assert names(imported("haproxy", text, "--pool", "c")) == ["z"]


def test_a_statistics_page_is_not_a_pool():
    text = "defaults\n  balance source\nbackend b\n" + ONE + "listen stats\n  stats enable\n"
    assert names(imported("haproxy", text)) == ["a"]


def test_conditional_blocks_outside_the_pools():
    block = ".if feature(QUIC)\n.if 1\n  maxconn 1\n.endif\n.else\n  maxconn 2\n.endif\n"
    assert names(imported("haproxy", f"global\n{block}{POOL}{ONE}frontend f\n{block}")) == ["a"]


def test_a_section_ends_with_its_file_in_a_manifest():
    text = ("kind: ConfigMap\ndata:\n  haproxy.cfg: |\n    backend b\n    balance source\n  " +
            ONE + "  other.conf: |\n    server z 10.0.0.2:80\n    more\n")
    assert names(imported("haproxy", text)) == ["a"]


def test_ids_through_the_editing_commands():
    run("new", "--scheme", "haproxy", "a", "b", "c,id=9", "d", "-o", "ring.yaml")
    assert '"d" goes from id 4 to 3' in run("remove", "ring.yaml", "b", "-o", "less.yaml").stderr
    assert "goes from id" in str(json_of("plan", "ring.yaml", "less.yaml")["warnings"])
    run("set", "ring.yaml", "d", "--id", "4", "-o", "fixed.yaml")
    assert "goes from id" not in run("remove", "fixed.yaml", "b", "-o", "less.yaml").stderr
    assert json_of("plan", "ring.yaml", "less.yaml")["between_unchanged"] == 0
    run("set", "ring.yaml", "--members", write("list", "a\nnew\nc\nd\n"), "-o", "swapped.yaml")
    assert json_of("plan", "ring.yaml", "swapped.yaml")["between_unchanged"] == 0
    assert "has too" in error_of("add", "ring.yaml", "e,id=9")
    assert "limit of 256" in error_of("add", "ring.yaml", "e,weight=257")
    assert "does not apply" in error_of("new", "a,id=1")
    assert "id" not in run("set", "ring.yaml", "--scheme", "ring").stdout


@pytest.mark.parametrize("options, moves", [
    (["hash_key=addr"], True), (["hash_key=addr-port"], True), (["hash_key=id"], False),
    (["hash_key=addr", "distribution=map-based"], False)])
def test_a_new_address_changes_a_node_that_is_placed_by_it(options, moves):
    run("new", "--scheme", "haproxy", *(f"--option={option}" for option in options),
        *(f"n{i},address=10.0.0.{i}:80" for i in range(3)), "-o", "old.yaml")
    run("set", "old.yaml", "n1", "--address", "10.0.0.9:80", "-o", "new.yaml")
    plan = json_of("plan", "old.yaml", "new.yaml")
    assert (plan["moved"] > 0, plan["between_unchanged"]) == (moves, 0)


def test_stats_names_the_nodes_that_take_over():
    run("new", "--scheme", "haproxy", "a", "b", "c", "d", "-o", "ring.yaml")
    run("set", "ring.yaml", "a", "--down", "-o", "down.yaml")
    node = json_of("stats", "ring.yaml")["nodes"][0]
    assert {heir["name"]: heir["fraction"] for heir in node["heirs"]} == pytest.approx(
        {each["to"]: each["share"] / node["share"]
         for each in json_of("plan", "ring.yaml", "down.yaml")["transfers"]}, abs=0.01)


@pytest.mark.parametrize("hash_name", ["none", "source"])
def test_a_sample_has_keys_that_suit_the_hash(hash_name):
    run("new", "--scheme=haproxy", "--option=distribution=map-based", "--hash", hash_name, "a", "b",
        "-o", "ring.yaml")
    run("add", "ring.yaml", "c", "-o", "more.yaml")
    assert json_of("plan", "ring.yaml", "more.yaml")["moved"] == pytest.approx(2 / 3, abs=0.01)


def test_python(hashring):
    ring = hashring.ConsistentHashRing(["a", "b"], scheme="haproxy", options={"avalanche": False})
    ring.add_node("c", 2, id=9)
    assert ring.nodes["c"] == {"weight": 2, "id": 9}
    with pytest.warns(UserWarning, match="id-3.0"):
        loaded = hashring.loads("backend b\nbalance hash src\nhash-type consistent sdbm\n"
                                "server a a\nserver b b\nserver c c weight 2 id 9\n", "haproxy")
    keys = [f"{number}:user" for number in range(200)]
    assert [ring.get_node(key) for key in keys] == [loaded.get_node(key) for key in keys]


def test_a_source_must_be_an_address(hashring):
    run("new", "--scheme", "haproxy", "--hash", "source", "a", "-o", "ring.yaml")
    assert owners("ring.yaml", ["10.0.0.1", "::1"]) == [["a"], ["a"]]
    ring = hashring.load("ring.yaml")
    assert [ring.get_node(key) for key in ["", "10.0.0", "10.0.0.1\0", "[::1]"]] == [None] * 4


@pytest.mark.parametrize("distribution", ["consistent", "map-based"])
def test_a_migration(servers, distribution):
    addresses = [servers.redis().address for _ in range(3)]
    run("new", "--scheme", "haproxy", "--option", f"distribution={distribution}", *addresses[:2],
        "-o", "old.yaml")
    run("add", "old.yaml", addresses[2], "-o", "new.yaml")
    keys = [f"user:{number}" for number in range(600)]
    for address in addresses[:2]:
        with Redis(address) as server:
            server("MSET", *(part for key, owner in zip(keys, primaries("old.yaml", keys))
                             if owner == address for part in (key, key)))
    migrate(*OFFLINE)
    for address in addresses:
        own = [key for key, owner in zip(keys, primaries("new.yaml", keys)) if owner == address]
        with Redis(address) as server:
            assert server("MGET", *own) == [key.encode() for key in own]
