"""The dalli scheme, against the real client."""
import json
import random
import subprocess

import pytest

from command import error_of, primaries, run
from resharding import OFFLINE, migrate

# Dalli's own ring, with its servers told whether they are up instead of connecting.
PLACE = """
ring = Dalli::Client.new(given["servers"]).send(:ring)
ring.servers.each { |s| s.define_singleton_method(:alive?) { !given["down"].include?(name) } }
puts JSON.dump(given["keys"].map { |key| ring.server_for_key(key).name rescue nil })
"""
STORE = """
client = Dalli::Client.new(given["servers"], namespace: "app", socket_timeout: 60)
given["keys"].each { |key| client.set(key, key) } if given["writes"]
puts JSON.dump(given["keys"].map { |key| client.get(key) })
"""


def dalli(script, **given):
    return json.loads(subprocess.check_output(
        ["/usr/bin/ruby", "-Eutf-8", "-rdalli", "-rjson", "-e", "given = JSON.parse(STDIN.read)",
         "-e", script], input=json.dumps(given).encode()))


@pytest.mark.parametrize("count", [2, 7, 60])
def test_real_dalli(count, hashring):
    generator = random.Random(count)
    weights = {generator.choice(["127.0.0.{}:11211", "[::{}]:11212", "/run/{}.sock"]).format(index):
               generator.choice([0, 1, 1, 3, 7, 40]) for index in range(1, count)}
    weights.update({f"/{'x' * length}": 1 for length in range(50, 50 + count // 4)})  # SHA-1 blocks
    servers = [*(f"{server}:{weight}" for server, weight in weights.items()), "localhost", "[::1]"]
    run("new", "--scheme", "dalli", *(f"{name},weight={each}" for name, each in weights.items()),
        "localhost", "[::1]", "-o", "ring.yaml")
    keys = ["".join(generator.choices("abcxyz0189:{}é键", k=generator.randint(1, 40)))
            for _ in range(3000)]
    found = dalli(PLACE, servers=servers, keys=keys, down=[])
    assert primaries("ring.yaml", keys) == found
    ring = hashring.load("ring.yaml")
    assert [ring.get_node(key) for key in keys] == found
    down = sorted(set(found) - {"localhost:11211"})
    for some in down[:1], down:
        found = dalli(PLACE, servers=servers, keys=keys, down=some)
        result = run("lookup", "ring.yaml", *(f"--down={name}" for name in some),
                     stdin="\n".join(keys), status=int(None in found))
        assert [line.partition("\t")[2] or None for line in result.stdout.splitlines()] == found


@pytest.mark.parametrize("server", ["a:11211:2", "[::1]:11211:2", "/run/a.sock:2"])
def test_a_weight_in_dallis_own_form_is_refused(server):
    assert "weight apart" in error_of("new", "--scheme", "dalli", server)


@pytest.mark.parametrize("scheme", ["dalli", "libmemcached", "twemproxy"])
def test_a_url_is_refused_without_its_password(scheme):
    message = error_of("new", "--scheme", scheme, "memcached://user:hunter2@a:11211")
    assert "not a URL" in message and "hunter2" not in message


def test_a_name_that_dalli_would_not_hash():
    assert "always with the port" in run("stats", "-", stdin="{scheme: dalli, nodes: [a]}").stderr


def test_some_weight_is_needed():
    assert "all weights are 0" in error_of("new", "--scheme", "dalli", "a,weight=0")


def test_dalli_finds_every_key_after_a_migration(servers):
    addresses = [servers.memcached().address for _ in range(3)]
    keys = [f"ключ:{number}" for number in range(500)] + ["long" * 70]
    dalli(STORE, servers=addresses[:2], keys=keys, writes=True)
    assert None in dalli(STORE, servers=addresses, keys=keys)
    run("new", "--scheme", "dalli", *addresses[:2], "-o", "old.yaml")
    run("add", "old.yaml", addresses[2], "-o", "new.yaml")
    migrate("--memcached", *OFFLINE)
    assert dalli(STORE, servers=addresses, keys=keys) == keys
