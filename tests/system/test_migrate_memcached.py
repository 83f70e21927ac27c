"""Moving memcached items: exactly when offline, and as well as can be when live."""
import base64
import os
import time
from urllib.parse import unquote_to_bytes

import pytest

from command import write
from resharding import (ABORTED, CRAWL, MARKER, OFFLINE, REFUSED, Background, Pool, migrate,
                        report, write_ring)
from servers import HOST, connect

EXACT = ("--memcached", *OFFLINE)
DAY = 24 * 3600


def spell(key):
    return key if len(key) > 186 else base64.b64encode(key)


def flag(key):
    return b"" if len(key) > 186 else b" b"


class MemcachedPool(Pool):
    login = b""

    def exchange(self, index, request, last=b"MN\r\n"):
        with connect(self.addresses[index]) as connection, connection.makefile("rb") as replies:
            if self.login:
                connection.sendall(b"set auth 0 0 %d\r\n%b\r\n" % (len(self.login), self.login))
                replies.readline()
            connection.sendall(request + (b"mn\r\n" if last == b"MN\r\n" else b""))
            lines = []
            while (line := replies.readline()) != last:
                assert line
                if line.startswith((b"BUSY", b"ERROR locked")):
                    return self.exchange(index, request, last)
                value = replies.read(int(line.split()[1]) + 2)[:-2] if line[:3] == b"VA " else None
                lines.append((line.split(), value))
            return lines

    def put(self, index, data, options=b""):
        request = b"".join(b"ms %b %d%b %b\r\n%b\r\n" % (spell(key), len(value), flag(key), options,
                                                         value) for key, value in data.items())
        assert all(words[0] == b"HD" for words, _ in self.exchange(index, request))

    def get(self, index, keys):
        """(value, flags, TTL) of each key."""
        request = b"".join(b"mg %b%b v f t\r\n" % (spell(key), flag(key)) for key in keys)
        return [(value, int(words[2][1:]), int(words[3][1:]))
                for words, value in self.exchange(index, request)]

    def delete(self, index, key):
        self.exchange(index, b"md %b%b\r\n" % (spell(key), flag(key)))
        del self.data[key]

    def contents(self, index):
        listing = self.exchange(index, b"lru_crawler metadump hash\r\n", b"END\r\n")
        keys = [unquote_to_bytes(words[0][4:]) for words, _ in listing if words != [b"OK"]]
        return {key: item[0] for key, item in zip(keys, self.get(index, keys))}

    def has_copies(self):
        stats = self.exchange(3, b"stats\r\n", b"END\r\n")
        return any(words[1] == b"curr_items" and int(words[2]) > 1 for words, _ in stats)


def memcached_pool(servers, *options, **shape):
    return MemcachedPool([servers.memcached(*options) for _ in range(4)], **shape)


@pytest.fixture
def pool(servers):
    return memcached_pool(servers).fill()


@pytest.mark.parametrize("old, new, scheme", [(3, 4, "ring"), (4, 3, "ring"), (3, 4, "modulo")])
def test_offline_is_exact(servers, old, new, scheme):
    pool = memcached_pool(servers, old=old, new=new, extra=f"scheme: {scheme}\n").fill(5000)
    assert report("--memcached")["moving_keys"] == len(pool.moving())
    pool.assert_holds_only("old.yaml")
    pool.assert_completes(*EXACT)


def test_flags_ttls_and_names(servers):
    pool = MemcachedPool([servers.memcached(), servers.memcached()], old=1)
    write_ring("new.yaml", pool.addresses[1:])
    odd = {b"a b\r\n\0": b"", b"\xff%20": b"END\r\n", b"\t" * 186: b"x", b"\xc3\xa9" * 125: b"y",
           b"\1" * 250: b"z", **{b"large%d" % i: os.urandom(900_000) for i in range(8)}}
    pool.put(0, odd, b"F4294967295")
    pool.put(0, {b"day": b"1"}, b"T%d" % DAY)
    pool.put(0, {b"quarter": b"1"}, b"T%d" % (time.time() + 90 * DAY))
    migrate(*EXACT)
    assert pool.get(1, odd) == [(value, 2**32 - 1, -1) for value in odd.values()]
    ttls = [item[2] for item in pool.get(1, [b"day", b"quarter"])]
    assert ttls == pytest.approx([DAY, 90 * DAY], abs=600)


def test_killed_and_run_again_or_aborted(pool):
    for finish in ("--memcached", "--abort"), EXACT:
        with Background(*EXACT, *CRAWL) as migration:
            migration.wait_until(pool.has_copies)
        copied, source, _ = pool.moving(set(pool.contents(3)) - {MARKER})[0]
        pool.delete(source, copied)
        migrate(*finish)
        if "--abort" in finish:
            pool.assert_holds_only("old.yaml")
    pool.assert_serves("new.yaml")


@pytest.mark.parametrize("request_text", [b"ms %b 1\r\nx\r\n", b"md %b\r\n", b"mg %b T99\r\n",
                                          b"touch %b 99\r\n", b"delete %b\r\n", b"ma new-%b N0\r\n",
                                          b"mg new-%b N0\r\n"])
def test_offline_sees_any_write(pool, request_text):
    key, source, _ = pool.moving()[0]
    with Background(*EXACT, "--watch-time", 60, "--allow-client", "*") as migration:
        migration.wait_until(pool.has_copies)
        pool.exchange(source, request_text % key)
        assert "still writing" in migration.finish(ABORTED)["problems"][0]


def test_offline_sees_an_idle_client(pool):
    with connect(pool.addresses[0]) as idle:
        address = "%s:%d" % idle.getsockname()
        assert address in migrate(*EXACT, status=REFUSED).stderr
        pool.assert_completes(*EXACT, "--allow-client", address)


def test_live_adds_after_the_switch_and_caps_ttls(pool):
    (rewritten, _, _), (late, _, _), (brief, brief_source, _), (deleted, source, _) = (
        pool.moving()[:4])
    pool.put(brief_source, {brief: pool.data[brief]}, b"T2000")
    with Background("--memcached", "--best-effort", "--max-ttl", 5000, gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.store({late: b"late"})
        pool.delete(source, deleted)
        migration.stop.open()
        migration.wait_at(migration.start)
        pool.store({rewritten: b"newer"}, "new.yaml")
        migration.start.open()
        migration.finish()
    ttls = [item[2] for item in pool.get(3, [rewritten, late, brief])]
    assert ttls == pytest.approx([-1, 4800, 1800], abs=201)
    pool.delete(3, late)
    pool.assert_completes("--memcached", "--best-effort", "--apply", "--stop", "false",
                          "--start", "true")


def test_a_destination_with_a_smaller_item_limit(servers):
    pool = MemcachedPool([servers.memcached("-I", "4m"), servers.memcached()], old=1).fill()
    pool.store({pool.moving()[0][0]: bytes(2_000_000)})
    assert "-I" in migrate(*EXACT, status=REFUSED).stderr
    pool.assert_holds_only("old.yaml")


def test_two_names_for_one_server(servers):
    server = servers.memcached()
    pool = MemcachedPool([server], old=1).fill()
    write_ring("new.yaml", [server.address, server.address.replace(HOST, f"[::ffff:{HOST}]")])
    assert report(*EXACT)["copied"] == 0
    migrate("--memcached", "--cleanup")
    pool.assert_holds_only("old.yaml")


def test_unix_sockets(servers):
    user = ["-u", "root"] if os.geteuid() == 0 else []
    paths = [str(servers.folder() / "socket") for _ in range(2)]
    started = [servers.start(["memcached", "-s", path, *user], path) for path in paths]
    MemcachedPool(started, old=1).fill().assert_completes(*EXACT)


def test_a_password_goes_only_to_servers_that_ask(servers):
    accounts = os.path.abspath(write("accounts", "mover:hunter2\n"))
    locked = MemcachedPool([servers.memcached("-Y", accounts)], old=1)
    locked.login = b"mover hunter2"
    locked.fill()
    unlocked = servers.memcached()
    write_ring("new.yaml", [unlocked.address])
    assert "password" in migrate(*EXACT, status=1).stderr
    migrate(*EXACT, "--auth-file", write("secret", "mover\nhunter2\n"))
    assert set(MemcachedPool([unlocked]).contents(0)) == {MARKER, *locked.data}


def test_the_wrong_protocol(pool, servers):
    assert "--memcached" in migrate("--timeout", 5, status=1).stderr
    write_ring("old.yaml", [servers.redis().address])
    assert "not memcached" in migrate("--memcached", status=REFUSED).stderr
