"""`publish`, `fleet`, and a URL in place of a ring file, on a three-member etcd."""
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from command import ROOT, error_of, json_of, primaries, run, write
from etcd import clients_of, wait_for_clients
from following import Follower, Running, nodes_in, phase_of, publish_three
from servers import HOST, free_port, wait_for

EXAMPLE = ROOT / "examples/ring.yaml"
WAITING = "touch streaming; while [ ! -e go ]; do sleep 0.02; done"


def test_a_url_serves_wherever_a_ring_file_does(url):
    run("publish", EXAMPLE, url)
    run("add", EXAMPLE, "more,zone=a", "-o", "next.yaml")
    for command, *rest in [("lookup", "a", "b"), ("stats",), ("plan", "next.yaml")]:
        assert run(command, url, *rest).stdout == run(command, EXAMPLE, *rest).stdout
    run("report", url, "next.yaml", "-o", "report.html")
    assert "cache-1" in Path("report.html").read_text()
    assert run("add", url, "more,zone=a").stdout.startswith(Path("next.yaml").read_text())


def test_a_change_of_placement_must_say_how_the_data_follows(url):
    publish_three(url)
    refusal = error_of("publish", "four.yaml", url)
    assert all(way in refusal for way in ["--cache", "--stream", "hashring migrate"])
    assert "not both" in error_of("publish", "four.yaml", url, "--cache", "--stream", ":", status=2)
    assert "empty" in error_of("publish", "four.yaml", url, "--stream", "", status=2)
    assert "already has" in run("publish", "three.yaml", url).stdout
    assert json_of("fleet", url)["serial"] == 1


def test_a_cache_and_a_corrected_address_wait_for_nobody(url):
    publish_three(url)
    with Follower(url, "stalled") as stalled:
        stalled.pause()
        run("publish", "four.yaml", url, "--cache")
        run("set", "four.yaml", "n1,address=10.9.9.9:1", "-o", "moved.yaml")
        run("publish", "moved.yaml", url)
        shown = run("fleet", url).stdout
        assert "--forget" in error_of("publish", "five.yaml", url, "--stream", ":",
                                      "--timeout", 0.2)
        assert re.search(r"^n1 +10\.9\.9\.9:1$", shown, re.M) and "must wait for stalled" in shown
        (client,) = clients_of(url)
        assert (client["current"], client["serial"], client["pid"]) == (
            False, 1, stalled.process.pid)
        stalled.resume()
        stalled.wait_to_have("moved.yaml")
        wait_for_clients(url, 1)


@pytest.mark.parametrize("save", [str.encode, lambda text: text.replace("\n", "\r\n").encode(
    "utf-8-sig")], ids=["clean", "from-windows"])
def test_a_ring_made_from_the_pools_cannot_undo_a_later_change(etcd, url, save):
    publish_three(url)
    run("add", url, "mine", "-o", "mine.yaml")
    write("theirs.yaml", save(run("add", url, "theirs").stdout))
    run("publish", "mine.yaml", url, "--cache")
    assert "would undo" in error_of("publish", "theirs.yaml", url, "--cache")
    run("add", "theirs.yaml", "second", "-o", "second.yaml")
    assert "would undo" in error_of("publish", "second.yaml", url, "--stream", ":")
    assert "already has" in run("publish", "mine.yaml", url).stdout
    run("publish", "-", url, "--cache", stdin=run("add", "mine.yaml", "next").stdout)
    assert nodes_in(url)[3:] == ["mine", "next"]
    run("publish", "theirs.yaml", url, "--cache", "--replace")
    assert nodes_in(url)[3:] == ["theirs"]
    other = etcd.new_url()
    run("publish", "five.yaml", other)
    run("publish", "theirs.yaml", other, "--cache")


@pytest.mark.parametrize("how", [("--cache",), ("--stream", ":")], ids=lambda how: how[0])
def test_publishers_that_race_lose_nothing(url, how):
    publish_three(url)

    def add(name):
        with Running(name, "publish", write(f"{name}.yaml", run("add", url, name).stdout), url,
                     *how) as publisher:
            assert publisher.process.wait(60) in (0, 1)
            return publisher.process.returncode == 0

    names = [f"added-{i}" for i in range(6)]
    with ThreadPoolExecutor(len(names)) as threads:
        list(threads.map(lambda name: wait_for(lambda: add(name)), names))
    assert sorted(nodes_in(url)[3:]) == names


def test_streaming_runs_once_everyone_writes_to_both_rings(url):
    publish_three(url)
    note = 'sleep 0.1; echo $HASHRING_PHASE $(cat $HASHRING_RING* | grep -c n3) >> events'
    with Follower(url, "a", "--on-change", note), Follower(url, "b", "--on-change", note):
        run("publish", "four.yaml", url, "--stream",
            'echo stream >> events; cat > moves.json; cat "$HASHRING_OLD" "$HASHRING_NEW" > rings',
            env={**os.environ, "TMPDIR": os.getcwd()})
        assert Path("events").read_text().splitlines() == [
            *["new 0"] * 2, *["both-old 1"] * 2, "stream", *["both-new 2"] * 2, *["new 1"] * 2]
        assert [each["current"] for each in clients_of(url)] == [True, True]
    assert json.loads(Path("moves.json").read_text()) == json_of("plan", "three.yaml", "four.yaml",
                                                                 "--ranges")
    assert Path("rings").read_text() == Path("three.yaml").read_text() + Path(
        "four.yaml").read_text()
    assert not [*Path().glob("hashring-*"), *Path().glob("*.yaml.*")]


def test_streaming_to_another_scheme_gives_no_ranges(url):
    publish_three(url)
    run("new", "a", "b", "--scheme", "nginx", "-o", "other.yaml")
    run("publish", "other.yaml", url, "--stream", "cat > moves.json")
    assert json.loads(Path("moves.json").read_text()) == json_of("plan", "three.yaml", "other.yaml")


@pytest.mark.parametrize("ending", ["fails", "is killed", "is interrupted"])
@pytest.mark.parametrize("undoes", [False, True], ids=["resumed", "undone"])
def test_a_change_that_stops(url, ending, undoes):
    publish_three(url)
    with Follower(url, "web") as web:
        with Running("publisher", "publish", "four.yaml", url, "--stream", f"{WAITING}; false",
                     env={**os.environ, "TMPDIR": os.getcwd()}) as publisher:
            wait_for(Path("streaming").exists)
            if ending == "is killed":
                publisher.kill()
            elif ending == "is interrupted":
                publisher.process.terminate()
            Path("go").touch()
            assert ending == "is killed" or "fleet --undo" in publisher.finish(1)
        assert (phase_of(url), len(nodes_in(url))) == ("both-old", 3)
        for other in [("five.yaml", url, "--stream", ":"), ("four.yaml", url, "--cache")]:
            assert "under way" in error_of("publish", *other)
        if undoes:
            run("fleet", url, "--undo")
            wait_for_clients(url, 1)
            assert (phase_of(url), nodes_in(web.file)) == ("old", nodes_in("three.yaml"))
        run("publish", "four.yaml", url, "--stream", "touch again")
        assert Path("again").exists() and nodes_in(web.file) == nodes_in("four.yaml")
        assert "publish the old ring" in error_of("fleet", url, "--undo")


def test_what_was_streamed_before_an_undo_does_not_count(url):
    publish_three(url)
    with Running("first", "publish", "four.yaml", url, "--stream", WAITING) as first:
        wait_for(Path("streaming").exists)
        run("fleet", url, "--undo")
        error_of("publish", "four.yaml", url, "--stream", "false")
        Path("go").touch()
        assert re.search("someone else .* run this again", first.finish(1))
    assert phase_of(url) == "both-old"


def test_undoing_from_both_new_passes_through_both_old(url):
    publish_three(url)
    with Follower(url, "slow", "--on-change", "[ $HASHRING_PHASE != both-new ]"), \
            Follower(url, "web", "--on-change", "echo $HASHRING_PHASE >> events"):
        with Running("publisher", "publish", "four.yaml", url, "--stream", ":") as publisher:
            publisher.wait_to_say("both-new is not yet acknowledged by slow")
            wait_for(lambda: "both-new" in Path("events").read_text())
        run("fleet", url, "--undo")
        wait_for_clients(url, 2)
    assert Path("events").read_text().split() == ["new", "both-old", "both-new", "both-old", "old"]


def test_a_correction_does_not_end_the_wait_for_the_commit(url):
    publish_three(url)
    with Follower(url, "slow", "--on-change", "[ $HASHRING_PHASE != new -o ! -e stuck ]"), \
            Running("publisher", "publish", "four.yaml", url, "--stream", "touch stuck",
                    "--timeout", 100) as publisher:
        publisher.wait_to_say("phase new is not yet acknowledged by slow")
        run("publish", "-", url, stdin=run("set", url, "n1,address=10.9.9.9:1").stdout)
        publisher.wait_to_say("phase new is not yet acknowledged by slow", times=2)
        publisher.process.terminate()
        assert "keep the old nodes" in publisher.finish(1)


def test_a_dead_client_blocks_by_name_until_it_is_forgotten(url):
    publish_three(url)
    with Follower(url, "web-1"), Follower(url, "web-10"), Follower(url, "web") as dead:
        wait_for_clients(url, 3)
        dead.kill()
        with Running("publisher", "publish", "four.yaml", url, "--stream", "touch ran") as waiting:
            waiting.wait_to_say("acknowledged by web\n")
            assert not Path("ran").exists()
            assert "no client named" in error_of("fleet", url, "--forget", "we")
            assert [each["name"] for each in json_of("fleet", url, "--forget", "web")["clients"]] \
                == ["web-1", "web-10"]
            waiting.finish()
    refusal = error_of("publish", "five.yaml", url, "--stream", "touch too", "--timeout", 0.2)
    assert "by web-1, web-10" in refusal and not Path("too").exists()


def test_a_failover_during_a_change_corrects_both_rings(url):
    publish_three(url)
    error_of("publish", "four.yaml", url, "--stream", "false")
    run("publish", "-", url, stdin=run("set", url, "n1,address=10.9.9.9:1").stdout)
    for resumes in [False, True]:
        if resumes:  # with a file that has the address from before
            run("publish", "four.yaml", url, "--stream", 'cp "$HASHRING_OLD" streamed.yaml')
            assert "10.9.9.9:1" in Path("streamed.yaml").read_text()
        state = json_of("fleet", url)
        assert {ring["nodes"][1]["address"] for ring in [state["old"], state["new"]] if ring} == {
            "10.9.9.9:1"}


def test_two_corrections_of_the_next_ring_do_not_undo_each_other(url):
    publish_three(url)
    run("add", url, "a", "b", "-o", "next.yaml")
    error_of("publish", "next.yaml", url, "--stream", "false")
    first, second = (run("set", "next.yaml", f"{name},address=10.9.9.9:1").stdout for name in "ab")
    run("publish", "-", url, stdin=first)
    assert "would undo" in error_of("publish", "-", url, stdin=second)
    assert json_of("fleet", url)["new"]["nodes"][3] == {"name": "a", "address": "10.9.9.9:1"}


def test_a_correction_streams_nothing_and_needs_no_earlier_ring(etcd, url):
    publish_three(url)
    (earlier,) = etcd.get(url, "rings/")
    run("publish", "four.yaml", url, "--cache")
    etcd.delete(url, earlier)
    moved = run("set", url, "n1,address=10.9.9.9:1").stdout
    assert "nothing is streamed" in run("publish", "-", url, "--stream", "false",
                                        stdin=moved).stderr
    assert "10.9.9.9:1" in run("fleet", url).stdout


def test_a_ring_above_etcds_request_limit(etcd, url):
    names = "".join(f"{'node-with-a-long-name-' * 5}{i}\n" for i in range(20_000))
    run("new", "-", "--vnodes", 1, "-o", "large.yaml", stdin=names)
    assert Path("large.yaml").stat().st_size > 2 << 20
    run("publish", "large.yaml", url)
    with Follower(url, "web") as web:
        web.wait_to_have("large.yaml")
    for name in "ab":
        run("publish", "-", url, "--cache", stdin=f"nodes: [{name}]")
    assert len(etcd.get(url, "rings/")) == 2  # those that the state names


def test_layout_1_opens(etcd, url):
    """A state names its etcd cluster, so this one needs the repair that follows a restore."""
    digests = ["8830bf3d4ad6c9fb8cc87f8f1ea445f0-175", "d09b8d70763013b86477799742adaa06-217"]
    state = (f"hashring 1 serial=2 random=ded9d0a26be9131a phase=both-old old={digests[0]} "
             f"new={digests[1]} attempt=8e283317f09348d6 hold=1000 cluster=3a884fb0ce1773a9 "
             "step=forward sum=fc9246e5f27bc84b")
    etcd.put(url, "state", state)
    etcd.put(url, "clients/web/host-1,26293,831e874ea3a2300e,1567821,5086a0a06bb13d4f", state)
    for count, digest in enumerate(digests, 3):
        nodes = "".join(f'  {{name: "n{i}", address: "10.0.0.{i}:6379"}},\n' for i in range(count))
        etcd.put(url, f"rings/{digest}/0",
                 f"scheme: ring\nvnodes: 1024\nreplicas: 1\nnodes: [\n{nodes}]\n")
    shown = json_of("fleet", url, "--repair")
    assert (shown["phase"], shown["clients"]) == ("both-old", [
        {"name": "web", "current": False, "phase": "both-old", "serial": 2, "ring": digests[0],
         "host": "host-1", "pid": 26293}])
    assert primaries(url, "abcde") == ["n2", "n0", "n1", "n2", "n2"]
    run("fleet", url, "--forget", "web")
    run("publish", "-", url, "--stream", ":", stdin=etcd.get(url)[f"rings/{digests[1]}/0"])
    assert primaries(url, "abcde") == ["n2", "n3", "n1", "n3", "n2"]


@pytest.mark.parametrize("text, named", [
    ("etcd://", "HOST:PORT"), ("etcd://127.0.0.1:1", "POOL"), ("etcd://127.0.0.1:0/a", "PORT"),
    ("etcd://127.0.0.1:1,/a", "HOST"), ("etcd://127.0.0.1:1/a/b", "POOL"),
    ("etcd://[::1/a", "HOST"), ("etcd://root:secret@127.0.0.1:1/a", "ETCDCTL_USER")])
def test_bad_urls(text, named):
    for command in [("lookup", text, "k"), ("fleet", text), ("follow", text, "-o", "ring.yaml"),
                    ("publish", EXAMPLE, text)]:
        message = error_of(*command)
        assert named in message and "secret" not in message


def test_no_etcd_and_no_ring(etcd, url, servers):
    absent = f"{HOST}:{free_port()}"
    assert f"cannot reach etcd at {absent}" in error_of("stats", f"etcd://{absent}/a")
    assert "cannot reach etcd" in error_of("fleet", f"etcd://{servers.memcached().address}/a")
    for command in [("stats", url), ("fleet", url), ("follow", url, "-o", "ring.yaml")]:
        assert "publish one first" in error_of(*command)
    assert "no nodes" in error_of("publish", "-", url, stdin="nodes: []")
    assert etcd.get(url) == {}
    publish_three(url.replace("//", f"//{absent},"))
    assert nodes_in(url) == nodes_in("three.yaml")
