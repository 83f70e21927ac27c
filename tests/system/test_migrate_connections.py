"""Every kind of connection: sockets, passwords, ACL users and TLS."""
import contextlib
import os
import random
import re
import socket
import subprocess
from pathlib import Path

import pytest

from certificates import certificates, certify
from command import ROOT, write
from memcached import MemcachedPool
from resharding import (LIVE, OFFLINE, REFUSED, Background, RedisPool, kill_at_the_stop, migrate,
                        redis_pool, report, write_ring)
from resp import RedisError
from servers import HOST, free_port


def test_unix_sockets_and_ipv6(servers):
    path = str(servers.folder() / "socket")
    pool = RedisPool([servers.redis("--unixsocket", path), servers.redis(), servers.redis()])
    ports = [address.split(":")[1] for address in pool.addresses]
    forms = [path, f"[::ffff:{HOST}]:{ports[1]}", f"::ffff:{HOST}:{ports[2]}"]
    write_ring("old.yaml", forms[:2])
    write_ring("new.yaml", forms)
    pool.fill().assert_completes(*LIVE)


def test_connecting_is_refused_or_times_out():
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        for ring in "old.yaml", "new.yaml":
            write_ring(ring, [f"{HOST}:{listener.getsockname()[1]}"])
        assert "cannot connect: Connection refused" in migrate(status=1).stderr
        listener.listen(0)
        with socket.create_connection(listener.getsockname()):  # which fills the backlog
            result = migrate("--connect-timeout", 0.2, status=1)
        assert "cannot connect" in result.stderr and "timed out" in result.stderr


def test_servers_that_close_idle_connections(servers):
    pool = redis_pool(servers, "--timeout", 2).fill()
    with Background(gated=True) as migration:
        migration.wait_at(migration.stop)
        with pool.client(3) as idle:
            assert idle.replies.read() == b""
        migration.stop.open()
        migration.start.open()
        migration.finish()
    pool.assert_serves("new.yaml")


@pytest.fixture
def locked_pool(servers):
    pool = redis_pool(servers, "--requirepass", "open sesame",
                      "--user", "mover", "on", ">hunter2", "~*", "&*", "+@all", "-config")
    pool.password = "open sesame"
    return pool.fill()


@pytest.mark.parametrize("variables, file", [
    ({"HASHRING_PASSWORD": "open sesame"}, None),
    ({"HASHRING_USER": "mover", "HASHRING_PASSWORD": "hunter2"}, None),
    ({}, "open sesame\n"), ({}, "mover\r\nhunter2"),
    ({}, "\ufeffopen sesame\r\n\r\n  "), ({"HASHRING_USER": "mover"}, "hunter2")])
def test_credentials(locked_pool, variables, file):
    options = ("--auth-file", write("secret", file)) if file else ()
    result = migrate("--apply", "--stop", "env", "--start", "env", *options,
                     env={"PATH": os.defpath} | variables)
    output = result.stdout + result.stderr
    assert "PATH=" in output and "sesame" not in output and "hunter2" not in output
    locked_pool.assert_serves("new.yaml")


def test_bad_credentials_are_not_printed(locked_pool):
    assert "HASHRING_PASSWORD" in migrate(status=1).stderr
    wrong = os.environ | {"HASHRING_PASSWORD": "hunter3"}
    results = [migrate(env=wrong, status=1), migrate("--auth-file", "hunter3", status=1)]
    write_ring("old.yaml", [f"redis://:hunter3@{locked_pool.addresses[0]}"])
    results.append(migrate(status=3))
    assert not any("hunter3" in result.stdout + result.stderr for result in results)


def test_credentials_that_differ_by_server(servers):
    pool = redis_pool(servers).fill()
    for index, password in enumerate(["usual", "usual", "third", "fourth"]):
        pool.ask(index, "ACL", "SETUSER", "tester", "on", ">x", "~*", "+@all")
        pool.ask(index, "CONFIG", "SET", "requirepass", password)
    options = ("--auth-file", write("usual", "usual"), "--node-auth", f"n2={write('3', 'third')}",
               "--node-auth", f"*:{pool.addresses[3].split(':')[1]}={write('4', 'tester@x')}")
    assert pool.addresses[3] in migrate(*options, status=1).stderr
    write("4", "tester\nx")
    assert "n9" in migrate(*options, "--node-auth", "n9=3", status=1).stderr
    write("4", "fourth")
    next_step = report(*OFFLINE, *options)["next"]
    assert next_step.endswith("--cleanup") and "--node-auth n2=3" in next_step
    assert report("--cleanup", *options)["removed"] == len(pool.moving())


def test_the_least_acl_in_the_manual(servers):
    manual = (ROOT / "docs/resharding.md").read_text()
    rules = re.search(r"ACL SETUSER mover on >PASSWORD(.*?)```", manual, re.S)[1].split()
    pool = redis_pool(servers, "--save", 3600, 100_000).fill()
    for index in range(4):
        pool.ask(index, "ACL", "SETUSER", "mover", "on", ">x")
        for rule in rules:
            with contextlib.suppress(RedisError):  # a command that this version lacks
                pool.ask(index, "ACL", "SETUSER", "mover", rule)
    login = ("--auth-file", write("secret", "mover\nx"))
    kill_at_the_stop()
    assert report(*LIVE, *login)["warnings"] == []
    migrate("--cleanup", *login)
    pool.assert_holds_only("new.yaml")
    for index in range(4):  # nothing that it asked for was refused
        assert pool.ask(index, "ACL", "LOG") == []
    pool.ask(1, "ACL", "SETUSER", "mover", "resetchannels")
    assert "&__redis__:invalidate" in migrate(*login, rings=("new.yaml", "old.yaml"),
                                              status=REFUSED).stderr


def test_a_server_with_too_many_clients(servers):
    pool = redis_pool(servers).fill()
    with pool.client(2) as only:
        only("CONFIG", "SET", "maxclients", 1)
        messages = migrate(status=1).stderr
    assert "max number of clients" in messages and "TLS" not in messages.upper()


TRUSTING = ("--tls", "--cacert", "ca.pem")
IDENTIFIED = (*TRUSTING, "--cert", "client.pem", "--key", "client.key")


def pool_behind_tls(servers, names):
    """The test reaches the servers on their plain ports."""
    authority, certificate, key = certificates(names)
    ports = [free_port() for _ in range(4)]
    pool = RedisPool([servers.redis("--tls-port", port, "--tls-cert-file", certificate,
                                    "--tls-key-file", key, "--tls-ca-cert-file", authority)
                      for port in ports])
    write_ring("old.yaml", [f"{HOST}:{port}" for port in ports[:3]])
    write_ring("new.yaml", [f"{HOST}:{port}" for port in ports])
    return pool.fill(3000)


def test_redis_over_tls(servers):
    pool = pool_behind_tls(servers, f"IP:{HOST}")
    pool.store({pool.moving()[0][0]: os.urandom(5_000_000)})
    with Background(*IDENTIFIED, gated=True) as migration:
        migration.wait_at(migration.stop)
        pool.change_moving_keys()
        migration.stop.open()
        migration.start.open()
        assert "--cacert ca.pem" in migration.finish()["next"]
    migrate("--cleanup", *IDENTIFIED)
    pool.assert_holds_only("new.yaml")


def test_tls_is_verified(servers):
    pool = pool_behind_tls(servers, "DNS:redis.example")
    named = ("--sni", "redis.example")
    certify("stranger")
    for options, complaint in [
            ((), "--tls"), (("--tls", *named), "cannot be trusted"), (IDENTIFIED, "IP address"),
            ((*IDENTIFIED, "--sni", "other.example"), "hostname mismatch"),
            (("--tls", "--cacert", "stranger.pem", *named), "cannot be trusted"),
            ((*TRUSTING, *named), "--cert"), (("--tls", "--cacert", "missing.pem"), "missing.pem"),
            ((*TRUSTING, "--cert", "client.pem", "--key", "stranger.key"), "stranger.key")]:
        assert complaint in migrate(*options, status=1).stderr
    migrate(*IDENTIFIED, *named)
    migrate(*IDENTIFIED, "--insecure")
    Path("trusted").mkdir()
    Path("ca.pem").rename("trusted/ca.pem")
    subprocess.run(["openssl", "rehash", "trusted"], check=True)
    migrate("--tls", "--cacertdir", "trusted", *IDENTIFIED[3:], *named)
    pool.write_rings()
    assert "--tls" in migrate("--tls", "--connect-timeout", 0.3, status=1).stderr


def test_memcached_over_tls(servers):
    authority, certificate, key = certificates(f"IP:{HOST}")
    settings = f"ssl_chain_cert={certificate},ssl_key={key},ssl_ca_cert={authority}"
    plain = [f"{HOST}:{free_port()}" for _ in range(2)]
    pool = MemcachedPool([servers.memcached("-Z", "-o", f"{settings},ssl_verify_mode=2",
                                            "-l", f"notls:{address}") for address in plain], old=1)
    for server, address in zip(pool.servers, plain):
        server.address = address
    chance = random.Random(1)
    pool.store({b"item:%d" % i: chance.randbytes(int(2 ** chance.uniform(0, 18 if i % 9 else 19.5)))
                for i in range(600)})
    pool.fill(20_000)
    assert "--cert" in migrate("--memcached", *TRUSTING, status=1).stderr
    assert "cannot be trusted" in migrate("--memcached", "--tls", status=1).stderr
    migrate("--memcached", *OFFLINE, *IDENTIFIED)
    migrate("--memcached", "--cleanup", *IDENTIFIED)
    pool.assert_holds_only("new.yaml")
