"""`follow`, and what becomes of a follower when etcd fails."""
import os
import signal
from pathlib import Path

import pytest

from command import BUILD, ROOT, error_of, json_of, primaries, run, write
from etcd import Etcd, clients_of, wait_for_clients
from following import Follower, nodes_in, phase_of, publish_three
from resp import Redis
from servers import HOST, connect, free_port, wait_for

PROXY = ("--stop", "echo stop >> events; [ ! -e stuck ]",
         "--start", "echo start-$(grep -c name $HASHRING_RING) >> events")


def events():
    return Path("events").read_text().split()


def test_it_keeps_the_file_and_takes_its_record_when_it_leaves(url):
    publish_three(url)
    with Follower(url, "web") as web:
        assert web.file.read_text() == Path("three.yaml").read_text()
        run("publish", "four.yaml", url, "--cache")
        web.wait_to_have("four.yaml")
        assert "warning" not in web.leave()
    assert clients_of(url) == []


def test_a_phase_is_acknowledged_only_when_its_command_succeeds(url):
    publish_three(url)
    with Follower(url, "web", "--on-change", "[ -e mended ]") as web:
        web.wait_to_say("failed with status 1", times=2)
        assert [(each["phase"], each["current"]) for each in clients_of(url)] == [
            ("joining", False)]
        Path("mended").touch()
        wait_for_clients(url, 1)


def test_a_successor_replaces_the_record(url):
    publish_three(url)
    with Follower(url, "web"):
        pass
    with Follower(url, "web") as successor:
        assert [each["pid"] for each in clients_of(url)] == [successor.process.pid]


def test_a_client_that_was_forgotten_alive_comes_back(url):
    publish_three(url)
    with Follower(url, "web") as web:
        wait_for_clients(url, 1)
        web.pause()
        run("fleet", url, "--forget", "web")
        run("publish", "four.yaml", url, "--stream", ":")
        web.resume()
        wait_for_clients(url, 1)
        assert nodes_in(web.file) == nodes_in("four.yaml")
        web.wait_to_say("changes did not wait for this client")


def test_etcd_compacts_changes_leader_and_stops(etcd, url):
    publish_three(url)
    with Follower(url, "web") as web:
        etcd.compact()
        etcd.leader().stop()
        etcd.wait_until_ready()
        run("publish", "four.yaml", url, "--stream", ":")
        assert nodes_in(web.file) == nodes_in("four.yaml")
        etcd.stop()
        web.wait_to_say("going on with the last good ring")
        with Follower(url, "late", waits=False) as late:
            late.wait_to_say("Waiting: cannot reach etcd")
            assert not late.file.exists() and nodes_in(web.file) == nodes_in("four.yaml")
            etcd.restart()
            wait_for_clients(url, 2)
            run("publish", "five.yaml", url, "--stream", ":")
            assert nodes_in(web.file) == nodes_in(late.file) == nodes_in("five.yaml")


@pytest.mark.parametrize("damage", [
    lambda state: b"", lambda state: b"\xff\0" * 5000, lambda state: b'{"app": "another"}',
    lambda state: state[:-1], lambda state: state.replace(b"serial=2", b"serial=9"),
    lambda state: state.replace(b"hashring 1", b"hashring 2"), None],
    ids=["empty", "bytes", "foreign", "cut", "edited", "later-version", "deleted"])
def test_a_damaged_state_is_refused_and_can_be_repaired(etcd, url, damage):
    publish_three(url)
    run("publish", "four.yaml", url, "--cache")
    with Follower(url, "web") as web:
        wait_for_clients(url, 1)
        if damage:
            etcd.put(url, "state", damage(etcd.get(url)["state"]))
        else:
            etcd.delete(url)
        web.wait_to_say("going on with the last good ring")
        wait_for(lambda: etcd.get(url, "clients/"))
        assert nodes_in(web.file) == nodes_in("four.yaml")
        error_of("lookup", url, "key")
        assert "repair" in error_of("publish", "five.yaml", url, "--cache")
        assert [each["name"] for each in json_of("fleet", url, status=1)["clients"]] == ["web"]
        shown = run("fleet", url, status=1)
        assert "--repair" in shown.stderr and "--forget" not in shown.stdout
        web.wait_to_say("fleet --repair")
        assert [each["current"] for each in json_of("fleet", url, "--repair")["clients"]] == [True]
        assert nodes_in(url) == nodes_in("four.yaml")
        run("publish", "five.yaml", url, "--stream", ":")
        assert nodes_in(web.file) == nodes_in("five.yaml")


def test_a_successor_leaves_the_record_that_a_repair_needs(etcd, url):
    publish_three(url)
    with Follower(url, "web"):
        wait_for_clients(url, 1)
    etcd.put(url, "state", "damaged")
    assert "damaged" in error_of("follow", url, "-o", "web.yaml", "--name", "web")
    run("fleet", url, "--repair")
    assert nodes_in(url) == nodes_in("three.yaml")


def test_a_client_stores_its_ring_each_time_that_etcd_loses_it(etcd, url):
    publish_three(url)
    rings = etcd.get(url, "rings/")
    with Follower(url, "web") as web:
        for times in [1, 2]:
            etcd.delete(url)
            web.wait_to_say("was removed", times)
            web.wait_to_say("going on with the last good ring")
            wait_for(lambda: etcd.get(url, "rings/") == rings)


def test_a_damaged_ring_is_refused_and_can_be_published_again(etcd, url):
    publish_three(url)
    with Follower(url, "web") as web:
        web.pause()
        run("publish", "four.yaml", url, "--cache")
        for key, text in etcd.get(url, "rings/").items():
            etcd.put(url, key, text.replace(b"n1", b"n7"))
        web.resume()
        web.wait_to_say("missing or damaged")
        assert nodes_in(web.file) == nodes_in("three.yaml")
        assert "missing or damaged" in error_of("lookup", url, "key")
        run("publish", "four.yaml", url)
        web.wait_to_have("four.yaml")


def test_a_cache_whose_ring_is_lost_takes_another(etcd, url):
    publish_three(url)
    etcd.delete(url, "rings/")
    for command in [("fleet", url, "--repair"), ("publish", "four.yaml", url, "--stream", ":")]:
        assert "missing or damaged" in error_of(*command)
    run("publish", "four.yaml", url, "--cache")
    assert nodes_in(url) == nodes_in("four.yaml")


def test_a_pool_with_no_clients_is_published_afresh_after_damage(etcd, url):
    publish_three(url)
    etcd.put(url, "state", "damaged")
    assert "/hashring/" in error_of("fleet", url, "--repair")
    etcd.delete(url)
    run("publish", "four.yaml", url)


@pytest.mark.parametrize("token", ["restored", "first"], ids=["new-token", "old-token"])
def test_etcd_is_restored(servers, token):
    etcd = Etcd(servers)
    url = etcd.new_url()
    publish_three(url)
    snapshot = etcd.save()
    run("publish", "four.yaml", url, "--cache")
    run("publish", "five.yaml", url, "--cache")
    with Follower(url, "web") as web:
        wait_for_clients(url, 1)
        etcd.restore(snapshot, token)
        web.wait_to_say("fleet --repair")
        wait_for(lambda: etcd.get(url, "clients/"))
        assert nodes_in(web.file) == nodes_in("five.yaml")
        with Follower(url, "late", waits=False) as late:
            if token == "restored":
                late.wait_to_say("Waiting: ")
                assert not late.file.exists()
            assert "repair" in error_of("publish", "four.yaml", url, "--cache")
            run("fleet", url, "--repair")
            late.wait_to_have("five.yaml")
            wait_for_clients(url, 2)


def test_a_proxy_is_stopped_for_each_ring_and_before_its_follower_leaves(url):
    publish_three(url)
    with Follower(url, "proxy", *PROXY) as proxy:
        assert "already follows" in error_of("follow", url, "-o", "x", "--name", "proxy", *PROXY)
        run("publish", "four.yaml", url, "--cache")
        wait_for_clients(url, 1)
        proxy.leave()
    assert (events(), clients_of(url)) == (["stop", "start-3", "stop", "start-4", "stop"], [])


def test_a_record_stays_while_its_proxy_may_be_running(url):
    publish_three(url)
    with Follower(url, "proxy", *PROXY) as proxy:
        Path("stuck").touch()
        assert "record of \"proxy\" stays" in proxy.leave(1)
    assert "left its proxy" in error_of("follow", url, "-o", "x", "--name", "proxy", *PROXY)
    assert [each["pid"] for each in clients_of(url)] == [proxy.process.pid]
    Path("stuck").unlink()
    with Follower(url, "proxy", *PROXY) as successor:
        assert events() == ["stop", "start-3", "stop", "stop", "stop", "start-3"]
        assert [each["pid"] for each in clients_of(url)] == [successor.process.pid]


def test_a_start_command_does_not_outlive_its_follower(url):
    publish_three(url)
    with Follower(url, "proxy", "--stop", ":", "--start",
                  "echo $$ > new; mv new pid; exec sleep 60", waits=False) as proxy:
        wait_for(Path("pid").exists)
        proxy.leave()
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


def test_a_proxy_blocks_a_streamed_change(url):
    publish_three(url)
    with Follower(url, "proxy", *PROXY) as proxy:
        wait_for_clients(url, 1)
        assert "by proxy" in error_of("publish", "four.yaml", url, "--stream", "touch ran",
                                      "--timeout", 0.5)
        proxy.wait_to_say("cannot write to both")
        run("fleet", url, "--undo")
        wait_for_clients(url, 1)
        assert (events(), phase_of(url)) == (["stop", "start-3"], "old")
        assert not Path("ran").exists()


@pytest.mark.parametrize("options, status, named", [
    ((), 2, "-o FILE"), (("-o", "a", "--stop", ":"), 2, "together"),
    (("-o", "a", "--stop", "", "--start", ":"), 2, "--stop is empty"),
    (("-o", "."), 1, "directory"),
    (("-o", "absent/a"), 1, "absent/a"), (("-o", "a", "--name", "a/b"), 1, "slash")])
def test_bad_usage(url, options, status, named):
    assert named in error_of("follow", url, *options, status=status)


def is_listening(address):
    try:
        connect(address).close()
        return True
    except OSError:
        return False


def test_a_real_twemproxy(url, servers):
    stores = [servers.redis().address for _ in range(4)]
    listen = f"{HOST}:{free_port()}"
    write("nutcracker.yml", f"sessions:\n  listen: {listen}\n  redis: true\n  servers:\n" +
          "".join(f"  - {address}:1 n{i}\n" for i, address in enumerate(stores[:3])))
    run("publish", "-", url, stdin=run("import", "twemproxy", "nutcracker.yml").stdout)
    start = (f"'{ROOT}/examples/start_twemproxy.py' nutcracker.yml sessions -a {HOST} "
             f"-s {free_port()} -o $PWD/log -p $PWD/pid && until [ -s pid ]; do sleep 0.01; done")
    stop = ("[ -e pid ] || exit 0; kill -9 $(cat pid); "
            "while grep -qs ') [^Z]' /proc/$(cat pid)/task/*/stat; do sleep 0.01; done; rm pid")
    path = f"{BUILD}:{os.environ['PATH']}"
    keys = [f"{i * 7919}:key" for i in range(300)]
    try:
        with Follower(url, "proxy", "--start", start, "--stop", stop,
                      env={**os.environ, "PATH": path}) as proxy:
            wait_for_clients(url, 1)
            wait_for(lambda: is_listening(listen))
            with Redis(listen) as client:
                client.pipeline(("SET", key, key) for key in keys)
            run("add", url, f"n3,address={stores[3]}", "-o", "next.yaml")
            run("migrate", url, "next.yaml", "--apply", "--hold-limit", 60)
            wait_for_clients(url, 1)
            wait_for(lambda: is_listening(listen))
            with Redis(listen) as client, Redis(stores[3]) as added:
                assert client.pipeline(("GET", key) for key in keys) == [*map(str.encode, keys)]
                assert {key.decode() for key in added("KEYS", "*:key")} == {
                    key for key, node in zip(keys, primaries(url, keys)) if node == "n3"} != set()
            proxy.leave()
            assert not is_listening(listen)
    finally:
        if Path("pid").exists():
            os.kill(int(Path("pid").read_text()), signal.SIGKILL)
