"""Following and publishing from Python, on a real etcd."""
import array
import asyncio
import contextlib
import ctypes
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from command import write
from module import KEYS, PACKAGES, Ring, hashring
from servers import HOST, free_port, wait_for

OLD = Ring({name: {"address": f"{name}:1"} for name in "abc"}, copies=2, vnodes=16)
NEW = OLD.copy()
NEW.add_node("d:1")
MOVING = next(key for key in KEYS if NEW.get_node(key) == "d:1")
STAYING = next(key for key in KEYS if OLD.get_replicas(key) == NEW.get_replicas(key))
XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
XXH3.argtypes, XXH3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64


def fail_to_stream(old, new):
    raise ZeroDivisionError


class Pool:
    """It begins with OLD."""

    def __init__(self, etcd, url):
        self.etcd, self.url = etcd, url
        hashring.publish(OLD, url)

    def state(self):
        return self.etcd.get(self.url, "state")["state"]

    def records(self):
        """By process id."""
        return {int(key.split(",")[1]): text
                for key, text in self.etcd.get(self.url, "clients/").items()}

    def is_acknowledged(self):
        return set(self.records().values()) == {self.state()}

    def begin_change(self):
        with pytest.raises(ZeroDivisionError):
            hashring.publish(NEW, self.url, stream=fail_to_stream)

    def enter(self, phase):
        """Waits for nobody. No client calls off such a hold."""
        text = self.state().decode().split(" sum=")[0]
        serial = int(re.search(r"serial=(\d+)", text)[1]) + 1
        for field, value in ("serial", serial), ("phase", phase), ("hold", 3_600_000):
            text = re.sub(rf"{field}=\S+", f"{field}={value}", text)
        self.etcd.put(self.url, "state", f"{text} sum={XXH3(text.encode(), len(text)):016x}")

    def hold(self):
        self.begin_change()
        self.enter("hold")
        wait_for(self.is_acknowledged)


@pytest.fixture
def pool(etcd, url):
    return Pool(etcd, url)


@pytest.fixture
def fleet(pool):
    with hashring.follow(pool.url, name="web", timeout=60) as following:
        wait_for(pool.is_acknowledged)
        yield following


@pytest.fixture
def start(pool, monkeypatch):
    """Runs a script that has `url`, and talks to it by lines."""
    monkeypatch.setenv("PYTHONPATH", str(PACKAGES))
    monkeypatch.setenv("PYTHONWARNINGS", "ignore:This process")  # has threads, and yet forks
    started = []

    def run(script):
        head = f"import hashring, os, sys, threading; url = {pool.url!r}\nif True:"
        started.append(subprocess.Popen([sys.executable, "-Buc", head + script], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.STDOUT))
        return started[-1]
    yield run
    for process in started:
        process.kill()
        process.wait()


def output_of(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0, output
    return output


def names(nodes):
    return [node.name for node in nodes]


def phase_of(fleet, key=STAYING, **options):
    with fleet.route(key, **options) as route:
        return route.phase


def test_routes_in_each_phase(pool, fleet):
    pool.begin_change()
    generations = []
    for phase, reads, written in [("old", OLD, [OLD]), ("both-old", OLD, [OLD, NEW]),
                                  ("both-new", NEW, [OLD, NEW]), ("copy", OLD, [OLD]),
                                  ("new", NEW, [NEW])]:
        pool.enter(phase)
        wait_for(pool.is_acknowledged)
        for key in KEYS[:100]:
            old, new = (ring.get_replicas(key) if ring in written else [] for ring in (OLD, NEW))
            with fleet.route(key) as route:
                assert (route.phase, names(route.reads)) == (phase, reads.get_replicas(key))
                assert (names(route.old_writes), names(route.new_writes)) == (old, new)
                assert names(route.writes) == list(dict.fromkeys(old + new))
        with fleet.route_all() as route:
            assert names(route.reads) == list(reads)
            assert names(route.writes) == list(route.nodes) == list(written[-1])
            assert [ring and ring.dumps() for ring in (route.old_ring, route.new_ring)] == [
                ring.dumps() if ring in written else None for ring in (OLD, NEW)]
        generations.append(route.generation)
    assert generations == sorted(set(generations))
    assert [node.address for node in route.reads] == ["a:1", "b:1", "c:1", "d:1"]


def test_a_route_is_used_once_and_lends_only_copies(fleet):
    with fleet.route(MOVING.encode()) as route:
        route.reads.clear()
        route.new_ring.remove_node("a")
        assert route.new_ring.fingerprint == OLD.fingerprint
    assert names(route.reads) == OLD.get_replicas(MOVING)
    assert isinstance(route, hashring.Route) and isinstance(route.reads[0], hashring.Node)
    for use in route.__enter__, lambda: route.new_ring:
        with pytest.raises(ValueError, match="has ended"):
            use()


def test_routes_take_every_form_of_key(fleet):
    keys = [*range(20), 2**70, bytearray(b"key"), memoryview(b"other")]
    expected = [OLD.get_replicas(key) for key in keys]
    assert [names(fleet.route(key).reads) for key in keys] == expected
    for batch in keys, array.array("i", range(20)):
        with fleet.route_keys(batch) as routes:
            assert [names(route.reads) for route in routes] == expected[:len(batch)]


def test_streaming_happens_while_both_rings_are_written(pool, fleet):
    seen = []
    pool.begin_change()
    with pytest.raises(hashring.ConflictError, match="under way"):
        hashring.publish(Ring(["z"]), pool.url, cache=True)
    hashring.publish(NEW, pool.url, replaces=OLD, stream=lambda old, new: seen.append(
        (old.dumps(), new.dumps(), phase_of(fleet), hashring.load(pool.url).dumps())))
    assert seen == [(OLD.dumps(), NEW.dumps(), "both-old", OLD.dumps())]
    assert (phase_of(fleet), hashring.load(pool.url).dumps()) == ("new", NEW.dumps())


@pytest.mark.parametrize("begin", [lambda fleet: fleet.route(MOVING),
                                   lambda fleet: fleet.route_keys([MOVING, STAYING]),
                                   lambda fleet: fleet.route_all()], ids=["one", "several", "all"])
@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_change_waits_for_a_request_in_flight(pool, fleet, begin, is_dropped):
    request = begin(fleet)
    with pytest.raises(TimeoutError, match="web"):
        hashring.publish(NEW, pool.url, stream=fail_to_stream, timeout=0.1)
    wait_for(lambda: phase_of(fleet) == "both-old")
    assert not pool.is_acknowledged()
    if is_dropped:
        del request
    else:
        with request as kept:  # noqa: F841 (what `with` gives must not keep it in flight)
            pass
    wait_for(pool.is_acknowledged)


def test_a_hold_stops_only_requests_that_move(pool, fleet):
    pool.hold()
    with fleet.route_keys([STAYING] * 2, timeout=0) as routes:
        assert [names(route.writes) for route in routes] == [OLD.get_replicas(STAYING)] * 2
    for begin in (lambda: fleet.route(MOVING, 0), lambda: fleet.route(MOVING, timeout=0.06),
                  lambda: fleet.route_keys([STAYING, MOVING], 0), lambda: fleet.route_all(0)):
        with pytest.raises(TimeoutError, match="hold"):
            begin()
    with ThreadPoolExecutor() as threads:
        waiting = [threads.submit(phase_of, fleet, MOVING, timeout=60) for _ in range(4)]
        assert phase_of(fleet) == "hold" and not any(each.done() for each in waiting)
        pool.enter("new")
        assert [each.result() for each in waiting] == ["new"] * 4


def test_a_nested_route_does_not_wait_for_its_own_acknowledgement(pool, fleet):
    pool.begin_change()
    with fleet.route(STAYING) as outer:
        pool.enter("hold")
        wait_for(lambda: phase_of(fleet) == "hold")
        inner = fleet.route(MOVING)
        assert (inner.generation, names(inner.reads)) == (outer.generation,
                                                          OLD.get_replicas(MOVING))
        with ThreadPoolExecutor() as other, pytest.raises(TimeoutError):
            other.submit(fleet.route, MOVING, 0.01).result()
    assert not pool.is_acknowledged()
    del inner
    wait_for(pool.is_acknowledged)


def test_tasks_on_one_thread_have_a_state_each(pool, fleet):
    async def request(key, go_on):
        while True:
            try:
                with fleet.route(key, timeout=0) as route:
                    await go_on.wait()
                    return route.phase
            except TimeoutError:
                await asyncio.sleep(0.002)

    async def interleave():
        go_on = asyncio.Event()
        tasks = []
        for key, phase in (MOVING, "hold"), (MOVING, None), (STAYING, None):
            tasks.append(asyncio.create_task(request(key, go_on)))
            await asyncio.sleep(0)
            if phase:
                pool.enter(phase)
                wait_for(lambda: phase_of(fleet) == phase)
        go_on.set()
        await tasks[0]
        wait_for(pool.is_acknowledged)
        pool.enter("new")
        return await asyncio.gather(*tasks)

    pool.begin_change()
    assert asyncio.run(interleave()) == ["both-old", "new", "hold"]


def test_no_thread_reads_where_another_does_not_write(pool, fleet):
    in_flight, stop = {}, threading.Event()

    def serve(thread):
        while not stop.wait(0.0001):
            with fleet.route(MOVING) as route:
                in_flight[thread] = route
                stop.wait(0.001)
                assert all(set(other.reads) <= set(route.writes)
                           for other in in_flight.copy().values())
                del in_flight[thread]

    with ThreadPoolExecutor(8) as threads:
        running = [threads.submit(serve, thread) for thread in range(8)]
        try:
            for ring in NEW, OLD, NEW:
                wait_for(lambda: in_flight)
                hashring.publish(ring, pool.url, stream=lambda old, new: None)
        finally:
            stop.set()
        assert [each.exception() for each in running] == [None] * 8


def test_busy_threads_share_routes_through_changes_and_a_close(pool, fleet):
    latest, served = [fleet.route_all()], []
    answers = [ring.get_replicas(MOVING) for ring in (OLD, NEW)]

    def serve():
        while True:
            with fleet.route_keys([MOVING, 1]) as routes:
                other, latest[0] = latest[0], routes[0]
                assert names(routes[0].reads) in answers and "a" in other.nodes
                with contextlib.suppress(ValueError), other:  # unless its own thread has ended it
                    assert other.new_ring in (OLD, NEW)
            served.append(None)

    with ThreadPoolExecutor(4) as threads:
        running = [threads.submit(serve) for _ in range(4)]
        try:
            for ring in NEW, OLD, NEW:
                served.clear()
                wait_for(lambda: len(served) > 2000 or any(each.done() for each in running))
                hashring.publish(ring, pool.url, stream=lambda old, new: None)
        finally:
            fleet.close()
        assert [str(each.exception()) for each in running] == ["the fleet is closed"] * 4
    assert pool.records() == {}


def test_exit_is_quiet_for_a_daemon_thread_between_requests(pool, start):
    assert output_of(start("""
        fleet, began = hashring.follow(url), threading.Event()
        def serve():
            while True:
                fleet.route(1)
                began.set()
                threading.Event().wait(0.0005)
        threading.Thread(target=serve, daemon=True).start()
        began.wait()""")) == ""
    assert pool.records() == {}


def test_acknowledging_needs_no_gil(pool, start):
    process = start("""
        import ctypes
        fleet = hashring.follow(url)
        print("following")
        ctypes.PyDLL(None).getchar()""")
    assert process.stdout.readline() == "following\n"
    hashring.publish(NEW, pool.url, stream=lambda old, new: None)
    assert list(pool.records()) == [process.pid]
    assert output_of(process) == ""


def test_closing_waits_for_requests_in_flight_and_ends_those_that_wait(pool, fleet):
    pool.hold()
    with fleet.route(STAYING) as route, ThreadPoolExecutor() as threads:
        waiting = threads.submit(fleet.route, MOVING, 60)
        fleet.close()
        assert str(waiting.exception()) == "the fleet is closed"
        assert list(pool.records()) == [os.getpid()] and list(route.old_ring) == list(OLD)
    assert pool.records() == {}


def test_dropping_the_fleet_closes_it(pool):
    with hashring.follow(pool.url).route(MOVING):
        assert list(pool.records()) == [os.getpid()]
    assert pool.records() == {}


def test_exit_removes_the_record_whatever_threads_are_doing(pool, start):
    pool.begin_change()
    pool.enter("hold")
    assert output_of(start(f"""
        import atexit
        atexit.register(lambda: print(fleet.route({STAYING!r}).phase))
        fleet = hashring.follow(url)
        def serve(key):
            while True:
                with fleet.route(key, timeout=None):
                    threading.Event().wait(0.01)
        for key in {MOVING, STAYING}:
            threading.Thread(target=serve, args=[key], daemon=True).start()
        route = fleet.route({STAYING!r})""")) == "hold\n"
    assert pool.records() == {}


def test_exit_removes_the_record_while_signals_are_still_handled(pool, start):
    """Gunicorn's master may send SIGTERM to a worker that is exiting already."""
    process = start("""
        import signal
        signal.signal(signal.SIGTERM, print)
        class Late:
            def __del__(self, kill=os.kill, arguments=(os.getpid(), signal.SIGTERM)):
                kill(*arguments)
        late = Late()
        late.fleet = hashring.follow(url)""")
    assert (process.wait(120), pool.records()) == (-signal.SIGTERM, {})


@pytest.mark.parametrize("call", [f"fleet.route({MOVING!r}, timeout=None)",
                                  "hashring.publish(new, url, stream=print, timeout=3600)"])
def test_ctrl_c_ends_a_wait(pool, start, call):
    if "route" in call:
        pool.begin_change()
        pool.enter("hold")
    pool.etcd.put(pool.url, "clients/silent/host,0,", "joining")
    process = start(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        fleet, new = hashring.follow(url), hashring.loads({NEW.dumps()!r})
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        {call}""")
    assert process.communicate(timeout=120)[0].endswith("KeyboardInterrupt\n")
    assert list(pool.records()) == [0]


def test_a_forked_child_is_a_client_of_its_own(pool, start):
    process = start(f"""
        fleet = hashring.follow(url)
        if not os.fork():
            sys.exit()  # having made no request
        os.wait()
        inherited, never_ended = fleet.route("key"), fleet.route("key")
        with inherited:
            child = os.fork()
        if child:
            del never_ended
            os.wait()
            print("alone")
            input()
        else:
            fleet.route("key", timeout=60)
            print(os.getpid())
            input()
            print(fleet.route({MOVING!r}).reads[0].name)
            fleet.close()
            os._exit(0)""")
    assert {int(process.stdout.readline()), process.pid} == set(pool.records())
    hashring.publish(NEW, pool.url, stream=lambda old, new: None)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() + process.stdout.readline() == "d:1\nalone\n"
    assert list(pool.records()) == [process.pid]
    process.communicate("\n", timeout=120)
    assert (process.returncode, pool.records()) == (0, {})


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_worker_that_skips_exit_is_forgotten(pool, fleet):
    worker = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(phase_of(fleet, timeout=60) != "new"))
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    hashring.publish(NEW, pool.url, stream=lambda old, new: None)
    assert list(pool.records()) == [os.getpid()]


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["plain", "preload"])
def test_gunicorn(pool, servers, preload):
    address = f"{HOST}:{free_port()}"
    write("app.py", f"""import hashring, os
fleet = hashring.follow({pool.url!r}, name="web", timeout=60)
def application(environment, respond):
    with fleet.route({MOVING!r}, timeout=60) as route:
        respond("200 OK", [])
        return [f"{{os.getpid()}} {{route.reads[0].name}}".encode()]""")
    write("gunicorn.conf.py", "def post_worker_init(worker): open(f'{worker.pid}.ready', 'w')")
    server = servers.start([sys.executable, "-Bm", "gunicorn", "app", "--bind", address, *preload,
                            "--workers", 2, "--pythonpath", PACKAGES], address, Path.cwd())
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask():
        with direct.open(f"http://{address}/", timeout=60) as reply:
            return reply.read().decode().split()

    def wait_for_workers(count):
        wait_for(lambda: len(list(Path().glob("*.ready"))) == count)

    try:
        wait_for_workers(2)
        for ring, ending, started in (NEW, signal.SIGTERM, 3), (OLD, signal.SIGKILL, 4):
            worker = int(ask()[0])
            assert worker in pool.records()
            os.kill(worker, ending)
            wait_for_workers(started)
            hashring.publish(ring, pool.url, stream=lambda old, new: None)
            assert worker not in pool.records()
            assert {ask()[1] for _ in range(5)} == {ring.get_node(MOVING)}
    finally:
        server.process.terminate()
        server.process.wait(120)
    assert pool.records() == {}


def test_a_damaged_state_is_logged_and_the_ring_stays(pool, fleet, caplog):
    pool.etcd.put(pool.url, "state", "100% rubbish")
    wait_for(lambda: phase_of(fleet) == "new" and "damaged" in caplog.text)
    assert (caplog.records[-1].name, caplog.records[-1].levelname) == ("hashring", "WARNING")


def test_errors(etcd, url):
    for call in hashring.follow, hashring.load:
        with pytest.raises(FileNotFoundError, match="publish one first"):
            call(url)
    hashring.publish(OLD, url)
    fleet = hashring.follow(url)
    for kind, text, call in [
            (ValueError, "etcd://", lambda: hashring.follow("ring.yaml")),
            (ValueError, "slash", lambda: hashring.follow(url, name="a/b")),
            (ValueError, "timeout", lambda: hashring.follow(url, timeout=0)),
            (ValueError, "places keys differently", lambda: hashring.publish(NEW, url)),
            (ValueError, "not both", lambda: hashring.publish(NEW, url, cache=True, stream=print)),
            (TypeError, "callable", lambda: hashring.publish(NEW, url, stream="command")),
            (TypeError, "ConsistentHashRing", lambda: hashring.publish(url, NEW)),
            (hashring.ConflictError, "has changed",
             lambda: hashring.publish(NEW, url, cache=True, replaces=Ring(["z"]))),
            (TypeError, "a key must be", lambda: fleet.route(1.5)),
            (TypeError, "iterable of keys", lambda: fleet.route_keys("key")),
            (TypeError, "arguments", lambda: fleet.route()),
            (TypeError, "arguments", lambda: fleet.route("key", wait=1)),
            (TypeError, "number", lambda: fleet.route("key", "1")),
            (ValueError, "timeout", lambda: fleet.route("key", -1)),
            (ValueError, "timeout", lambda: fleet.route_all(float("nan")))]:
        with pytest.raises(kind, match=text):
            call()
    fleet.close()
    assert hashring.load(url).dumps() == OLD.dumps()


def test_serving_goes_on_without_etcd(pool, fleet, caplog):
    pool.etcd.stop()
    wait_for(lambda: phase_of(fleet) == "new" and "last good ring" in caplog.text)
    for call in hashring.load, lambda url: hashring.follow(url, timeout=0.1):
        with pytest.raises(ConnectionError):
            call(pool.url)
    fleet.close()
    assert 'the record of "web" stays' in caplog.text
