"""`hashring migrate URL NEW`, under clients that follow the pool and check every write."""
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from command import BUILD, json_of, run
from counters import Counter, Trap, freeze
from etcd import Etcd, wait_for_clients
from resharding import (ABORTED, LIVE, MARKER, NEEDS_ATTENTION, REFUSED, Background, ReplicatedPool,
                        kept_in, migrate, redis_pool, report, write_ring)
from servers import HOST, wait_for

KEYS = 60
PATIENT = ("--timeout", 90)
APPLY = ("--apply", "--hold-limit", 90, *PATIENT)
# For tests that wait for a hold to run out. The one that is to commit has three more tries.
BRIEF = ("--apply", "--hold-limit", 2, *PATIENT)


class Fleet:
    def __init__(self, pool, url):
        self.pool, self.url, self.counters = pool.fill(), url, []
        self.rings = (url, "new.yaml")
        run("publish", "old.yaml", url)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for counter in self.counters:
            counter.kill()

    def launch(self):
        self.counters.append(Counter(BUILD, self.url, f"web-{len(self.counters)}", KEYS, 0.003))
        return self.counters[-1]

    def start(self, count=3):
        for counter in [self.launch() for _ in range(count)]:
            counter.expect("ready")
        wait_for_clients(self.url, len(self.counters))
        return self

    def report(self, *options, **more):
        return report(*options, rings=self.rings, **more)

    @property
    def phase(self):
        return json_of("fleet", self.url)["phase"]

    @contextmanager
    def caught(self, phase, *options, after):
        """A run that has got as far as publishing that phase."""
        with Trap(self.url, HOST, phase, after) as trap, \
                Background(*options, rings=(trap.url, "new.yaml")) as migration:
            migration.wait_for(trap.caught.is_set)
            yield migration, trap

    def kill_at(self, phase, *options, after):
        with self.caught(phase, *options, after=after):
            pass

    def await_writes(self, moving=True, ring="old.yaml"):
        """Until the first client has written a key that moves, or one that does not."""
        keys = {b"web-0:%d" % i for i in range(KEYS)}
        movers = {key for key, _, _ in self.pool.moving(keys)}
        parts = self.pool.placed(ring, movers if moving else keys - movers)

        def read():
            return [self.pool.ask(i, "MGET", *part) for i, part in enumerate(parts) if part]
        before = read()
        wait_for(lambda: read() != before)

    def stop_counting(self, ring):
        """No request failed, and the ring serves every write."""
        while self.counters:
            name, result = self.counters[-1].name, self.counters[-1].finish()
            self.counters.pop()
            assert (result["failures"], result["wrong"]) == (0, 0)
            self.pool.data.update({f"{name}:{i}".encode(): b"%d" % count
                                   for i, count in enumerate(result["counts"])})
        self.pool.assert_serves(ring)

    def assert_ends_on_new(self, *options):
        assert self.phase == "new"
        assert self.report("--cleanup", *options)["phase"] == "done"
        self.stop_counting("new.yaml")
        self.pool.assert_holds_only("new.yaml")

    def assert_resumes(self):
        """A run cannot tell an earlier one's outdated copies from writes, so it keeps them."""
        assert self.report(*APPLY)["truth"] == "new"
        self.assert_ends_on_new("--discard", "early")


@pytest.fixture
def idle(servers, url):
    with Fleet(redis_pool(servers), url) as made:
        yield made


@pytest.fixture
def fleet(idle):
    return idle.start()


def problem_in(result):
    return "\n".join(result["problems"])


# ---- No fault

def test_a_server_joins(fleet):
    forecast = fleet.report()
    assert forecast["clients"] == [] and forecast["moving_keys"] > 0 and fleet.phase == "new"
    assert forecast["next"] == f"hashring migrate {fleet.url} new.yaml --json --apply"
    result = fleet.report(*APPLY)
    assert (result["kept"], result["sealed"]) == ([], forecast["moving_keys"])
    assert result["next"] == f"hashring migrate {fleet.url} new.yaml --timeout 90 --cleanup"
    assert fleet.report(*APPLY)["copied"] == 0
    assert "too late" in problem_in(fleet.report("--abort", status=REFUSED))
    fleet.await_writes(ring="new.yaml")
    fleet.assert_ends_on_new()


@pytest.mark.parametrize("rings", [("old.yaml", "new.yaml"), ("old.yaml", "URL"), ("URL", "URL")])
def test_cleanup_by_other_names(fleet, rings):
    fleet.report(*APPLY)
    fleet.rings = [fleet.url if ring == "URL" else ring for ring in rings]
    assert fleet.report("--status")["truth"] == "new"
    fleet.assert_ends_on_new()


def test_going_back(fleet):
    fleet.report(*APPLY)
    back = (fleet.url, "old.yaml")
    assert "swapped" in problem_in(report(*APPLY, rings=back, status=REFUSED))
    fleet.report("--cleanup")
    report(*APPLY, rings=back)
    report("--cleanup", rings=back)
    fleet.stop_counting("old.yaml")
    fleet.pool.assert_holds_only("old.yaml")


def test_a_node_moves_to_another_server(idle):
    """The two rings have one fingerprint."""
    pool = idle.pool
    write_ring("new.yaml", [*pool.addresses[:2], pool.addresses[3]])
    idle.start().report(*APPLY)
    idle.report("--cleanup")
    pool.servers[2:] = pool.servers[3], pool.servers[2]
    idle.stop_counting("new.yaml")
    pool.assert_holds_only("new.yaml")


def test_only_moving_keys_are_held(fleet):
    """A client has one request at a time, so each stops at its first moving key."""
    with fleet.caught("new", *APPLY, after=False) as (migration, trap):
        held = fleet.pool.everything()[3]
        fleet.launch()  # its keys come in order, and the first few stay
        keys = [b"web-3:%d" % i for i in range(KEYS)]
        staying = keys[:keys.index(fleet.pool.moving(keys)[0][0])]
        assert staying
        wait_for(lambda: set(keys) & set(fleet.pool.served("old.yaml")) == set(staying))
        assert fleet.phase == "hold" and fleet.pool.everything()[3] == held
        trap.release()
        migration.finish()
    fleet.counters[3].expect("ready")
    fleet.assert_ends_on_new()


def test_a_stranger_writes_by_the_old_ring(fleet):
    key, source, _ = fleet.pool.moving()[0]
    with fleet.caught("new", *APPLY, after=True) as (migration, trap):
        fleet.await_writes(ring="new.yaml")  # before the run knows of its commit
        fleet.pool.ask(source, "SET", key, "stale")
        trap.release()
        assert kept_in(migration.finish(NEEDS_ATTENTION)) == [("late", key)]
    fleet.assert_ends_on_new("--discard", "late")


def test_without_followers_any_client_is_a_stranger(idle):
    with idle.pool.client(0):
        assert "still has clients" in problem_in(idle.report(*APPLY, status=REFUSED))
    idle.report(*APPLY)
    idle.assert_ends_on_new()


def test_a_new_owner_loses_its_copies(idle):
    idle.report(*APPLY)
    idle.pool.ask(3, "FLUSHALL")
    assert "--rescue old" in idle.report("--status", status=NEEDS_ATTENTION)["next"]
    assert idle.report("--cleanup", status=NEEDS_ATTENTION)["removed"] == 0
    idle.assert_ends_on_new("--rescue", "old")


# ---- The run fails

@pytest.mark.parametrize("phase, after", [("copy", True), ("hold", False)])
def test_killed_before_the_hold(fleet, phase, after):
    fleet.kill_at(phase, *APPLY, after=after)
    assert fleet.report("--status")["truth"] != "new" and fleet.phase == "copy"
    fleet.assert_resumes()


def test_killed_in_the_hold(fleet):
    fleet.kill_at("hold", *BRIEF, after=True)
    wait_for(lambda: fleet.phase == "copy")
    fleet.await_writes()
    fleet.assert_resumes()


def test_a_second_run_ends_the_hold_of_a_killed_one(fleet):
    fleet.kill_at("new", *APPLY, after=False)
    fleet.assert_resumes()


def test_killed_between_the_commit_and_the_markers(fleet):
    fleet.kill_at("new", *APPLY, after=True)
    assert b"phase=copying" in fleet.pool.ask(0, "GET", MARKER)
    for mode in LIVE, ("--abort",), ("--cleanup",), ("--assume", "old"), ("--status",):
        result = report(*mode, status=REFUSED)
        assert "only etcd can say" in problem_in(result) and result["truth"] == "unknown"
    fleet.report("--abort", status=REFUSED)
    result = fleet.report(*APPLY)
    assert (result["phase"], result["copied"]) == ("committed", 0)
    report("--assume", "old", status=REFUSED)
    fleet.await_writes(ring="new.yaml")
    # No run watched the old copies, so those that differ from their owners' are kept.
    assert {kind for kind, _ in kept_in(fleet.report("--cleanup", status=NEEDS_ATTENTION))} == {
        "late"}
    fleet.assert_ends_on_new("--discard", "late")


def test_paused_between_the_last_sync_and_the_commit(fleet):
    key, _, _ = fleet.pool.moving()[0]
    with fleet.caught("new", *BRIEF, after=False) as (migration, trap):
        freeze(migration.process)
        wait_for(lambda: fleet.phase == "copy")
        fleet.await_writes()
        fleet.pool.store({key: b"written once, between two holds"})
        trap.release()
        migration.process.send_signal(signal.SIGCONT)
        result = migration.finish()
    assert result["kept"] == [] and "called off" in "".join(result["warnings"])
    fleet.assert_ends_on_new()


@pytest.mark.parametrize("after", [False, True])
def test_the_commit_gets_no_answer(idle, after):
    with idle.caught("new", "--apply", "--hold-limit", 90, "--timeout", 3,
                     after=after) as (migration, trap):
        trap.cut()
        result = migration.finish(NEEDS_ATTENTION)
    assert result["truth"] == "in doubt" and "once etcd answers" in result["next"]
    idle.pool.assert_serves("new.yaml")
    idle.assert_resumes()


def test_holds_that_are_always_too_short(fleet):
    """The last sync copies every stream again, which takes this one well over a millisecond."""
    key, source, _ = fleet.pool.moving([b"stream:%d" % i for i in range(20)])[0]
    fleet.pool.ask(source, "EVAL",
                   "for i = 1, 200000 do redis.call('XADD', KEYS[1], '*', i, i) end", 1, key)
    result = fleet.report("--apply", "--hold-limit", 0.001, *PATIENT, status=ABORTED)
    assert "called off 4 times" in problem_in(result) and "--hold-limit" in result["next"]
    fleet.pool.ask(source, "DEL", key)
    assert fleet.report("--abort")["kept"] == [] and fleet.phase == "old"
    fleet.stop_counting("old.yaml")
    fleet.pool.assert_holds_only("old.yaml")


def test_an_interrupted_run_ends_its_hold(fleet):
    with fleet.caught("hold", *APPLY, after=False) as (migration, trap):
        fleet.counters[1].stall()
        trap.release()
        wait_for(lambda: fleet.phase == "hold")
        migration.process.send_signal(signal.SIGINT)
        migration.finish(ABORTED)
    assert fleet.phase == "copy"
    fleet.counters[1].resume()
    fleet.stop_counting("old.yaml")
    fleet.pool.assert_holds_only("old.yaml")


# ---- Someone else acts

def test_a_newer_run_fences_one_that_is_about_to_commit(fleet):
    with fleet.caught("new", *APPLY, after=False) as (older, older_trap), \
            Trap(fleet.url, HOST, "new", False) as trap, \
            Background(*APPLY, name="newer", rings=(trap.url, "new.yaml")) as newer:
        newer.wait_for(trap.caught.is_set)
        older_trap.release()
        assert "taken over" in problem_in(older.finish(ABORTED))
        assert fleet.phase == "hold"
        trap.release()
        newer.finish()
    fleet.assert_ends_on_new("--discard", "early")


def test_an_abort_fences_a_run(fleet):
    with fleet.caught("new", *APPLY, after=False) as (migration, trap):
        with Background("--abort", name="abort", rings=fleet.rings) as abort:
            # It lists a copy whose key a client changes before the sweep.
            assert abort.process.wait(timeout=90) in (0, NEEDS_ATTENTION)
        trap.release()
        assert migration.finish(ABORTED)["truth"] == "old"
    assert fleet.phase == "old"
    fleet.stop_counting("old.yaml")
    assert fleet.pool.reachable()[3] == {}


def test_undone_in_the_hold(fleet):
    with fleet.caught("new", *APPLY, after=False) as (migration, trap):
        run("fleet", fleet.url, "--undo")
        trap.release()
        assert "back to its old ring" in problem_in(migration.finish(ABORTED))
    assert fleet.pool.reachable()[3] == {}
    fleet.assert_resumes()


def test_published_past_the_migration(idle):
    idle.kill_at("hold", *APPLY, after=False)
    run("fleet", idle.url, "--undo")
    run("publish", "new.yaml", idle.url, "--cache")
    result = idle.report("--cleanup", status=REFUSED)
    assert "never committed" in problem_in(result) and result["next"].endswith("--assume new")
    idle.assert_ends_on_new("--assume", "new")


def test_another_change_is_under_way(idle):
    idle.kill_at("hold", *APPLY, after=False)
    write_ring("other.yaml", idle.pool.addresses[:2])
    result = report(*APPLY, rings=(idle.url, "other.yaml"), status=REFUSED)
    assert "another change" in problem_in(result)
    report("--abort", rings=(idle.url, idle.url))
    assert idle.phase == "old"
    idle.pool.assert_holds_only("old.yaml")


def test_a_ring_that_would_undo_a_change(idle):
    run("remove", idle.url, "n2", "-o", "new.yaml")
    write_ring("other.yaml", idle.pool.addresses)
    run("publish", "other.yaml", idle.url, "--cache")
    assert "would undo" in problem_in(idle.report(*APPLY, status=REFUSED))


# ---- A client fails

def test_a_silent_client_is_found_before_any_hold(fleet):
    impatient = ("--apply", "--timeout", 3)
    with fleet.caught("copy", *impatient, after=False) as (migration, trap):
        fleet.counters[1].stall()
        trap.release()
        result = migration.finish(ABORTED)
    assert "phase copy is not yet acknowledged by" in problem_in(result)
    assert "web-1" in problem_in(result) and f"fleet {trap.url} --forget" in result["next"]
    assert "web-1" in "".join(fleet.report()["warnings"])
    assert "web-1" in problem_in(fleet.report(*impatient, status=REFUSED))
    fleet.report("--abort")
    assert fleet.phase == "old"
    fleet.counters[1].resume()
    fleet.assert_resumes()


def test_a_client_stalls_before_acknowledging_the_hold(fleet):
    with fleet.caught("hold", *BRIEF, after=False) as (migration, trap):
        fleet.counters[1].stall()
        trap.release()
        migration.wait_for(lambda: "called off" in migration.messages.read_text())
        migration.wait_for(lambda: "web-1" in migration.messages.read_text())
        fleet.await_writes()
        assert fleet.phase == "copy"
        fleet.counters[1].resume()
        assert migration.finish()["kept"] == []
    fleet.assert_ends_on_new()


def test_a_client_stalls_after_acknowledging_the_hold(fleet):
    with fleet.caught("new", *APPLY, after=False) as (migration, trap):
        freeze(fleet.counters[1].process)
        trap.release()
        assert "web-1" in "".join(migration.finish()["warnings"])
    fleet.report("--cleanup")
    fleet.counters[1].process.send_signal(signal.SIGCONT)
    fleet.assert_ends_on_new()


def test_a_client_joins_during_the_copy(fleet):
    with fleet.caught("hold", *APPLY, after=False) as (migration, trap):
        fleet.start(1)
        trap.release()
        migration.finish()
    fleet.assert_ends_on_new()


# ---- etcd or Redis fails

def stop_and_start(etcd):
    etcd.stop()
    etcd.restart()


@pytest.mark.parametrize("phase", ["hold", "new"], ids=["in the copy", "in the hold"])
@pytest.mark.parametrize("fault", [stop_and_start, Etcd.compact, lambda etcd: etcd.leader().stop()],
                         ids=["stops", "compacts", "loses its leader"])
def test_etcd_fails(fleet, etcd, fault, phase):
    with fleet.caught(phase, *APPLY, after=False) as (migration, trap):
        fault(etcd)
        trap.release()
        assert migration.finish()["kept"] == []
    fleet.assert_ends_on_new()


def test_etcd_is_restored(fleet, etcd):
    snapshot = etcd.save()
    fleet.report(*APPLY)
    wait_for_clients(fleet.url, 3)
    etcd.restore(snapshot)
    assert "--repair" in fleet.report(*APPLY, status=REFUSED)["next"]
    newcomer = fleet.launch()
    fleet.await_writes(ring="new.yaml")
    assert not [key for key in fleet.pool.served("new.yaml") if key.startswith(b"web-3")]
    state = etcd.get(fleet.url, "state")["state"]
    wait_for(lambda: [text not in (state, b"joining") for text in
                      etcd.get(fleet.url, "clients/").values()].count(True) == 3)
    wait_for(lambda: len(etcd.get(fleet.url, "rings/")) == 2)
    run("fleet", fleet.url, "--repair")
    newcomer.expect("ready")
    fleet.assert_ends_on_new()


@pytest.mark.parametrize("commits", [False, True])
def test_markers_that_are_ahead_of_etcd(idle, etcd, commits):
    """As after a restore under the old token, which etcd does not show."""
    state = etcd.get(idle.url, "state")["state"]
    idle.report(*APPLY) if commits else idle.kill_at("new", *APPLY, after=True)
    etcd.put(idle.url, "state", state)
    before = idle.pool.everything()
    for mode in APPLY, ("--abort",), ("--cleanup",):
        result = idle.report(*mode, status=REFUSED)
        assert "is ahead of" in problem_in(result) and result["truth"] == "in doubt"
    assert idle.pool.everything() == before


@pytest.mark.parametrize("index", [0, 3], ids=["source", "destination"])
def test_a_failover(servers, url, index):
    with Fleet(ReplicatedPool(servers), url) as fleet:
        pool = fleet.pool
        if index == 3:  # a source's clients would lose requests of their own
            fleet.start()
        with fleet.caught("hold", *APPLY, after=False) as (migration, trap):
            pool.replicate(index)
            pool.fail_over(index)
            trap.release()
            assert "hashring publish" in migration.finish(ABORTED)["next"]
        pool.add_replicas(index)
        if index == 0:
            run("publish", "old.yaml", url)
            fleet.start()
        fleet.assert_resumes()


# ---- Usage

@pytest.mark.parametrize("arguments, complaint", [
    (("URL", "new.yaml", *LIVE), "hashring follow"),
    (("URL", "new.yaml", "--apply", "--offline"), "do not apply"),
    (("URL", "new.yaml", "--memcached"), "--cache"),
    (("old.yaml", "URL", "--apply"), "goes first"),
    (("old.yaml", "new.yaml", "--hold-limit", 2), "goes with a URL")])
def test_options_that_make_no_sense(url, arguments, complaint):
    words = [url if word == "URL" else word for word in arguments]
    assert complaint in migrate(rings=words, status=2).stderr


def test_the_marker_that_earlier_releases_refuse(idle):
    """They refuse an unfinished one whose `etcd` is not 0."""
    idle.kill_at("hold", *APPLY, after=False)
    pool_name = Path(idle.url).name.encode()
    assert idle.pool.ask(0, "GET", MARKER).endswith(b" cas=0 etcd=2 pool=" + pool_name)
