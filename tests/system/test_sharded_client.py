"""The example client, on real servers."""
import signal
import subprocess

from command import BUILD, owners, run, write
from resp import Redis

KEYS = [f"key-{number}" for number in range(200)]


def holders(servers, key):
    found = set()
    for server in servers:
        with Redis(server.address) as connection:
            found |= {server.address} if connection("EXISTS", key) else set()
    return found


def test_it_survives_a_dead_server_and_reloads_its_ring(servers):
    cluster = [servers.redis() for _ in range(4)]
    addresses = [server.address for server in cluster]
    run("new", "--replicas", "2", *addresses[:3], "-o", "ring.yaml")
    with subprocess.Popen([BUILD / "sharded-client", "ring.yaml"], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as client:
        def ask(line):
            print(line, file=client.stdin)
            return client.stdout.readline().strip()

        def assert_writes_follow_the_ring(alive, keys):
            for key, nodes in zip(keys, owners("ring.yaml", keys)):
                assert ask(f"set {key} value of {key}") == "stored on 2"
                assert holders(alive, key) == set(nodes)

        def assert_all_readable():
            assert [ask(f"get {key}") for key in KEYS] == [f"value of {key}" for key in KEYS]

        assert_writes_follow_the_ring(cluster, KEYS)
        cluster[0].stop()
        assert_all_readable()
        assert (ask("get missing"), ask("set late 1")) == ("(nil)", "stored on 2")

        write("ring.yaml", "nodes: [")
        client.send_signal(signal.SIGHUP)
        assert_all_readable()
        assert "ring.yaml, line" in client.stderr.readline()

        run("new", "--replicas", "2", *addresses[1:], "-o", "ring.yaml")
        client.send_signal(signal.SIGHUP)
        assert_all_readable()
        assert client.stderr.readline() == "reloaded\n"
        assert_writes_follow_the_ring(cluster[1:], [f"new-{key}" for key in KEYS[:50]])
        client.stdin.close()
    assert client.returncode == 0
