"""The odd forms that real files take, and what must be refused."""
import pytest

from command import error_of, write
from importing import assert_refused, imported, names

ID = "a" * 40


def test_twemproxy_odd_forms():
    ring = imported("twemproxy", """pool:
  servers:
   - ::1:7001:1

   - "[::1]:7001:100000"   # a comment
   - /run/r.sock:1 007
   - h:1:1 x:11211\t
   - h:1:1 second
  listen: /run/proxy.sock 0666
  hash_tag: '::'
  redis_auth: hunter2
  redis_db: 3
  auto_eject_hosts: true
  worker_threads: 4""")
    assert ring["nodes"] == [
        {"name": "::1:7001"}, {"name": "[::1]:7001", "weight": 100000},
        {"name": "007", "address": "/run/r.sock"}, {"name": "x:11211", "address": "h:1"},
        {"name": "second", "address": "h:1"}]
    assert (ring["hash"], ring["hash_tag"]) == ("fnv1a_64", "::")
    assert ring["source"] == {"redis_db": 3, "auto_eject_hosts": True}
    assert "line 14" in ring["stderr"] and "auto_eject_hosts" in ring["stderr"]
    assert "hunter2" not in str(ring)


@pytest.mark.parametrize("line, cause", [
    ("  - h:1", "missing"), ("  - h:1:0", "weight"), ("  - h:1:1.5", "weight"),
    ("  - h:1:1  name", "space"), ("  - h:1:1 name hunter2", "third field"),
    ("  - h:1:1:hunter2", "weight"), ("  - a:1:2", "already"), ("  - h:70000:1", "port"),
    ("  - '{{host}}:1:1'", "template"), ("  - {{ host }}:1:1", "template"),
    ("  hash_tag: {}", "quote"), ("  hash: MD5", "no hash"), ("  distribution: random", "random"),
    ("  distribution: range", "ketama, modula"), ("  servers: []", "repeated")])
def test_twemproxy_refusals(line, cause):
    text = f"pool:\n  servers:\n  - a:1:1\n{line}\n"
    assert_refused("twemproxy", text, 4, cause)
    assert "hunter2" not in error_of("import", "twemproxy", "-", stdin=text)


def test_pools_must_be_chosen():
    text = "a: {servers: ['x:1:1']}\nb: {servers: ['y:1:1']}\nbroken: {hash: none}"
    assert "--pool: a, b, broken" in error_of("import", "twemproxy", "-", stdin=text)
    assert "a, b" in error_of("import", "twemproxy", "-", "--pool", "c", stdin=text)
    assert names(imported("twemproxy", text, "--pool", "b")) == ["y:1"]


@pytest.mark.parametrize("text", [
    "global: {worker_processes: 2, timeout: 1}\npools:\n  p: {servers: ['x:1:1']}",
    "chart: {config: {p: {listen: 'h:1', servers: ['x:1:1']}}}", "listen: h:1\nservers: ['x:1:1']"])
def test_where_a_pool_can_stand(text):
    assert names(imported("twemproxy", text)) == ["x:1"]


def test_twemproxy_settings_that_the_user_must_vouch_for():
    text = "pool:\n  servers: ['x:1:1']\n  hashtag: '{}'"
    assert_refused("twemproxy", text, 3, "--ignore hashtag")
    assert names(imported("twemproxy", text, "--ignore", "hashtag")) == ["x:1"]


def test_ketama_loses_the_digits_that_libketama_loses():
    ring = imported("ketama", "# c\n\n a\t600\r\nb 600MB\nc 600 \nd 600")
    assert [node["weight"] for node in ring["nodes"]] == [600, 600, 60, 60]
    assert "line 5" in ring["stderr"] and "line 6" in ring["stderr"]
    assert "byte-order mark" in imported("ketama", "\ufeffa 600\n")["stderr"]


@pytest.mark.parametrize("line",
                         ["b\n", "b 0\n", "b MB\n", " # comment\n", "\r\n", "b 6", "a 10\n"])
def test_ketama_refusals(line):
    assert_refused("ketama", "a 600\n" + line, 2, "")


def test_nginx_odd_forms():
    ring = imported("nginx", r"""nginx: the configuration file nginx.conf syntax is ok
    stream { # upstream old { hash $a consistent; }
      map $a $b { "~}" "\"{"; }
      upstream plain { hash $a; server nothing weight=0; }
      upstream "ring" { least_conn; server spare backup; server 'h' weight=2 weight=3 ;
        server [::1] down; server [::1] weight=2 resolve; server UNIX:/s down; zone z 64k; server
        h; hash "$host${uri};#" "consistent"; } }""")
    assert ring["nodes"] == [{"name": "h", "address": "h:80", "weight": 3},
                             {"name": "[::1]", "address": "[::1]:80", "weight": 2},
                             {"name": "UNIX:/s"}]
    assert ring["options"] == {"down": ["UNIX:/s"]}


@pytest.mark.parametrize("line, cause", [
    ("server b weight=0;", "weight"), ("server b backup;", "backup"), ("include x;", "include"),
    ("least_conn;", "consistent"), ("hash $a;", "consistent"), ("server {{ host }};", "template"),
    ("server ${HOST};", "template"), ("server b", "`;`"), ("server b\nserver c;", "`;`"),
    ("keepalive 16\nserver c;", "`;`"), ("server b Down;", "Down"), ("state /x;", "state"),
    ("server b weight = 2;", "weight=N"), ("server b service=http;", "DNS"),
    ("server <ip>:80;", "address"), ("server http://b;", "URL"), ("server ...;", "address"),
    ("server 'b;", "quote"), ("server 'b'c;", "quote"), ("balancer_by_lua_block { }", "block")])
def test_nginx_refusals(line, cause):
    assert_refused("nginx", f"upstream u {{ hash $a consistent;\nserver a;\n{line}\n}}", 3, cause,
                   "--pool", "u")


def test_nginx_one_name_in_http_and_in_stream():
    text = "".join(f"{section} {{ upstream u {{ hash $a consistent; server {section}; }} }}"
                   for section in ["http", "stream"])
    assert_refused("nginx", text, 1, "stream/NAME", "--pool", "u")
    assert names(imported("nginx", text, "--pool", "stream/u")) == ["stream"]


def test_nginx_blocks_that_are_empty_or_unfinished():
    assert_refused("nginx", "\nupstream u { hash $a consistent; }", 2, "no nodes")
    assert_refused("nginx", "\nhttp { upstream u { hash $a consistent; server a; }", 2,
                   "never closed")


@pytest.mark.parametrize("line, word", [
    ("upsync 127.0.0.1:8500/v1 upsync_type=consul;", "upsync"), ("sticky hash=md5;", "sticky"),
    ("server b id=7;", "id"), ("fair;", "fair")])
def test_nginx_words_that_the_user_must_vouch_for(line, word):
    text = f"upstream u {{ hash $a consistent;\nserver a max_fails=2; keepalive 2;\n{line}\n}}"
    assert_refused("nginx", text, 3, f"--ignore {word}")
    assert "a" in names(imported("nginx", text, "--ignore", word))


def test_nginx_drain_and_host_names():
    ring = imported("nginx", "upstream u { hash $a consistent; server 192.0.2.1 drain;\n"
                             "server east.example:7000 resolve; }")
    assert ring["options"] == {"down": ["192.0.2.1"]}
    assert "line 2" in ring["stderr"] and "rotates" in ring["stderr"]


def test_nginx_lua_has_its_own_syntax():
    ring = imported("nginx", r"""http { server { content_by_lua_block {
        local t = {"}", '\'}', n = #t} -- don't }
        --[[ } upstream v { ]] ngx.say([==[ ]] } " ]==], "asked for ", t[t[1]])
      } }
      upstream u { hash $a consistent; server a; } }""")
    assert names(ring) == ["a"]


def test_cassandra_odd_forms():
    ring = imported("cassandra", """$ nodetool ring
Datacenter: UNKNOWN_DC
==========
Address   Rack        Status State   Load            Owns   Token
                                                            9223372036854775807
db1:7000  us-central1-aUp     Normal  122,57 KiB      ?      -9223372036854775808
::1       Up rack     Down   Leaving ?               50.0%  5
new       r           Up     Joining 1 KB            ?      6
db1:7000  us-central1-aUp     Normal  122,57 KiB      ?      9223372036854775807

Datacenter: two words
==========
Address   Rack        Status State   Load            Owns   Token

b         UNKNOWN_RACK?      Normal  ?               ?      7
  Warning: "nodetool ring" is used to output all the tokens of a node.
Note: Non-system keyspaces don't have the same replication settings""", "--replicas", "2")
    assert ring["hash"] == "murmur3"
    assert [list(node.values()) for node in ring["nodes"]] == [
        ["db1:7000", "UNKNOWN_DC", "us-central1-a", 125512, [-2**63, 2**63 - 1]],
        ["::1", "UNKNOWN_DC", "Up rack", [5]], ["b", "two words", "UNKNOWN_RACK", [7]]]
    assert "Leaving" in ring["stderr"] and "Joining" in ring["stderr"]


def test_cassandra_old_dumps_and_random_tokens():
    ring = imported("cassandra", f"Address DC Rack Status State Load Owns Token\n  {2**127}\n"
                                 f"a dc1 r1 Up Normal 1 KB 1% {2**127}\n",
                    "--replicas", "dc1=1,x=2")
    assert ring["hash"] == "md5" and '"x"' in ring["stderr"]
    assert ring["nodes"] == [{"name": "a", "datacenter": "dc1", "zone": "r1", "bytes": 1024,
                              "tokens": [2**127]}]


@pytest.mark.parametrize("line, cause", [
    ("Status=Up/Down", "nodetool status"), ("b r Up Normal 1 KB", "cut short"),
    ("    99", "cut short"), ("b r Up Normal ? ? 1", "also listed"),
    ("a s Up Normal ? ? 2", "another datacenter or rack"),
    ("b r up normal ? ? 1234567890", "status"), ("b r Up Nor", "cut short")])
def test_cassandra_refusals(line, cause):
    assert_refused("cassandra", f"a r Up Normal ? ? 1\n{line}\n", 2, cause, "--replicas", "1")


SECTION = ["Datacenter: west", "==========", "Address Rack Status State Load Owns Token", "   -20",
           *(f"n{n} r Up Normal 1 KB 33,33% {n}0" for n in (-4, -3, -2))]


@pytest.mark.parametrize("lines, line, cause", [
    (SECTION[:5] + SECTION[6:], 6, "66.66%"), (SECTION[:6] + [SECTION[6][:-1]], 4, "cut short"),
    (SECTION[:5] + ["n-3 r U"] + SECTION[5:], 6, "among the rows"),
    (SECTION + SECTION[:3], 8, "no rows"), (SECTION[5:] + SECTION, 2, "start is cut off"),
    (SECTION[5:], 1, "start is cut off")])
def test_cassandra_damage(lines, line, cause):
    assert len(imported("cassandra", "\n".join(SECTION), "--replicas", "1")["nodes"]) == 3
    assert_refused("cassandra", "\n".join(lines), line, cause, "--replicas", "1")


@pytest.mark.parametrize("text, cause", [
    (f"{ID} a:1 master - 0 0 1 connected 0-5\n", "myself"),
    (f"{ID} a:1 myself,master - 0 0 1 connected 0-163", "no ending"),
    (f"{ID} b:1 slave {'b' * 40} 0 0 1 connected\n{ID} a:1 myself,master - 0 0 1 connected 0\n",
     "primary is not listed")])
def test_redis_cluster_damage(text, cause):
    assert_refused("redis-cluster", text, 1, cause)


def test_redis_cluster_weights_from_an_earlier_ring():
    write("earlier.yaml", """{scheme: redis-cluster, nodes: [
        {name: 'a:1', partitions: [0-4095]}, {name: 'b:1', weight: 2, partitions: [4096-12287]},
        {name: c, address: 'c:1', weight: 0.5, partitions: [12288-16383]},
        {name: 'drained:1', weight: 0, partitions: []}]}""")
    slots = {"a": "0-4095", "promoted": "4096-12287", "c": "12288-16382", "other": "16383",
             "drained": "", "empty": ""}
    listing = "".join(f"{ID} {name}:1@2 master - 0 0 1 connected {owned}\n"
                      for name, owned in slots.items())
    options = "--weights-from", "earlier.yaml"
    ring = imported("redis-cluster", listing, *options)
    assert {node["name"]: node.get("weight", 1) for node in ring["nodes"]} == {
        "a:1": 1, "promoted:1": 2, "c:1": 0.5, "other:1": 1, "drained:1": 0, "empty:1": 0}
    assert ring["stderr"].count("not in the ring that gives the weights") == 2
    assert "only redis-cluster" in error_of("import", "ketama", "-", *options, status=2)
    write("earlier.yaml", "nodes: [a]")
    assert "from a redis-cluster ring" in error_of("import", "redis-cluster", "-", *options,
                                                   stdin=listing, status=2)


def test_redis_cluster_odd_forms():
    ring = imported("redis-cluster", f"""{ID} h:2@3 slave {ID} 0 0 1 connected
{ID} 2001:db8::5:7001@17001,,tls-port=0,shard-id=x master,fail? - 0 0 1 connected 9 20-29
{ID} h:1 master,fail - 0 0 1 disconnected
{ID} :0@0 master,fail,noaddr - 0 0 1 disconnected 10\x20
{ID} idle:1@2 master,nofailover - 0 0 1 connected
{ID} h:1@2,name myself,master - 0 0 1 connected 0-8 [8->-{ID}] [11-<-{ID}]
{ID} h:9@2 handshake - 0 0 1 connected
vars currentEpoch 9 lastVoteEpoch 0

""")
    assert [(node["name"], node["partitions"]) for node in ring["nodes"]] == [
        ("h:1", ["0-8"]), ("2001:db8::5:7001", ["9", "20-29"]), (":0", ["10"]), ("idle:1", [])]
    assert "16363 of 16384 slots are unassigned" in ring["stderr"]


@pytest.mark.parametrize("line, cause", [
    (f"{ID} b:1 master - 0 0 1 connected 5", "also listed"), (f"{ID} b:1 master - 0", "fields"),
    (f"{ID} b:1 master - 0 0 1 connected 16384", "16383"),
    (f"{ID} b:1 master - 0 0 1 connected 7-", "slots"),
    ("ERR This instance has cluster support disabled", "CLUSTER NODES")])
def test_redis_cluster_refusals(line, cause):
    assert_refused("redis-cluster", f"{ID} a:1 master - 0 0 1 connected 0-5\n{line}\n", 2, cause)
