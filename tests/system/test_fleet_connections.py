"""Reaching etcd: TLS, client certificates, passwords, and requests that go astray."""
import os
import signal

import pytest

from certificates import certificates, certify
from command import error_of, run, write
from etcd import Etcd, Relay, clients_of, wait_for_clients
from following import Follower, nodes_in, publish_three
from servers import HOST, wait_for


def having(**variables):
    return {"env": {**os.environ, **{f"ETCDCTL_{name.upper()}": value
                                     for name, value in variables.items()}}}


def wait_to_reach(url, **options):
    wait_for(lambda: "publish one first" in error_of("stats", url, **options))


def assert_a_change_reaches_a_follower(url, between=lambda: None, **options):
    run("publish", write("first.yaml", "nodes: [a]"), url, **options)
    with Follower(url, "web", **options) as web:
        between()
        run("publish", "-", url, "--stream", ":", stdin="nodes: [a, b]", **options)
        assert nodes_in(web.file) == ["a", "b"]
        assert "warning: cannot" not in web.leave()


def test_tls_with_client_certificates(servers):
    authority, certificate, key = certificates(f"IP:{HOST}")
    etcd = Etcd(servers, 1, ["--cert-file", certificate, "--key-file", key, "--client-cert-auth",
                             "--trusted-ca-file", authority], "https")
    identified = {"cert": "client.pem", "key": "client.key"}
    url = etcd.new_url()
    wait_to_reach(url, **having(cacert="ca.pem", **identified))
    assert_a_change_reaches_a_follower(url, **having(cacert="ca.pem", **identified))
    certify("stranger")
    for variables in [identified, {"cacert": "stranger.pem", **identified}, {"cacert": "ca.pem"},
                      {"cacert": "missing.pem", **identified},
                      {"cacert": "ca.pem", "cert": "stranger.pem", "key": "stranger.key"}]:
        assert "ETCDCTL_CACERT" in error_of("stats", url, **having(**variables))
    assert "etcds://" in error_of("stats", url.replace("etcds", "etcd"))


def test_a_certificate_for_another_host_is_refused(servers):
    authority, certificate, key = certificates("DNS:etcd.example")
    etcd = Etcd(servers, 1, ["--cert-file", certificate, "--key-file", key], "https")
    url = etcd.new_url()
    wait_to_reach(url, **having(insecure_skip_tls_verify="true"))
    assert "subject name" in error_of("stats", url, **having(cacert=authority))


def test_passwords(servers):
    etcd = Etcd(servers, 1, ["--bcrypt-cost", 4])
    url, password = etcd.new_url(), 'se:c"ret'
    assert "publish one first" in error_of("stats", url, **having(user="not:needed-yet"))
    for command in [("user", "add", "root:root"), ("user", "grant-role", "root", "root"),
                    ("user", "add", "app", f"--new-user-password={password}"),
                    ("role", "add", "pool"), ("user", "grant-role", "app", "pool"),
                    ("role", "grant-permission", "pool", "--prefix", "readwrite",
                     "/hashring/pool-1/"), ("auth", "enable")]:
        etcd.etcdctl(*command)

    def forget_tokens():
        etcd.etcdctl("auth", "disable", **having(user="root:root"))
        etcd.etcdctl("auth", "enable")

    assert_a_change_reaches_a_follower(url, forget_tokens, **having(user=f"app:{password}"))
    run("stats", url, **having(user="app", password=password))
    for variables in [{}, {"user": "app:wrong-word"}]:
        message = error_of("stats", url, **having(**variables))
        assert "ETCDCTL_USER" in message and "wrong-word" not in message
    assert "permission denied" in error_of("stats", etcd.new_url(),
                                           **having(user=f"app:{password}"))


def test_a_certificate_and_a_password_together(servers):
    authority, certificate, key = certificates(f"IP:{HOST}")
    etcd = Etcd(servers, 1, ["--cert-file", certificate, "--key-file", key, "--client-cert-auth",
                             "--trusted-ca-file", authority, "--bcrypt-cost", 4], "https")
    url, named = etcd.new_url(), {"cacert": authority, "cert": "client.pem", "key": "client.key"}
    wait_to_reach(url, **having(**named))
    for command in [("user", "add", "root:word"), ("user", "grant-role", "root", "root"),
                    ("auth", "enable")]:
        etcd.etcdctl(*command, **having(**named))
    assert "CommonName" in error_of("stats", url, **having(user="root:word", **named))
    certify("plain", "-subj", "/O=fleet", "-CA", authority, "-CAkey", "ca.key",
            "-addext", "basicConstraints=CA:FALSE")
    assert_a_change_reaches_a_follower(url, **having(user="root:word", cacert=authority,
                                                     cert="plain.pem", key="plain.key"))


def test_an_election_fails_no_command_and_leaves_no_record(etcd, url):
    publish_three(url)
    with Relay(etcd, url) as relay:
        relay.trap("range", "state", lambda request: 503)
        assert nodes_in(relay.url) == nodes_in("three.yaml")
        with Follower(relay.url, "web") as web:
            relay.trap("delete_range", "clients/", lambda request: 503)
            web.leave()
        assert (relay.traps, clients_of(url)) == ([], [])


def test_a_member_is_paused(etcd, url):
    publish_three(url)
    with Follower(url, "web") as web:
        etcd.members[0].process.send_signal(signal.SIGSTOP)
        try:
            etcd.wait_until_ready(etcd.members[1:])
            run("publish", "four.yaml", url, "--stream", ":")
        finally:
            etcd.members[0].process.send_signal(signal.SIGCONT)
        assert nodes_in(web.file) == nodes_in("four.yaml")


def test_a_publishers_reply_is_lost(etcd, url):
    publish_three(url)
    with Relay(etcd, url) as relay:
        relay.trap("put", "state", lambda request: etcd.ask("kv/txn", request) and 504)
        assert "has the ring" in run("publish", "four.yaml", relay.url, "--cache").stdout
        assert (relay.traps, nodes_in(url)) == ([], nodes_in("four.yaml"))


@pytest.mark.parametrize("reader", ["follow", "stats", "publish"])
def test_a_ring_is_replaced_just_before_it_is_fetched(etcd, url, reader):
    def correct(request):
        run("publish", "moved.yaml", url)

    publish_three(url)
    run("set", "three.yaml", "n1,address=10.9.9.9:1", "-o", "moved.yaml")
    with Relay(etcd, url) as relay:
        relay.trap("range", "rings/", correct)
        if reader == "follow":
            with Follower(relay.url, "web") as web:
                web.wait_to_have("moved.yaml")
        elif reader == "stats":
            assert nodes_in(relay.url) == nodes_in("moved.yaml")
        else:
            assert "someone else" in error_of("publish", "four.yaml", relay.url, "--stream", ":")
        assert not relay.traps


def test_a_delayed_acknowledgement_does_not_bring_a_record_back(etcd, url):
    publish_three(url)
    delayed = []
    with Relay(etcd, url) as relay, Follower(relay.url, "web") as web:
        wait_for_clients(url, 1)
        relay.trap("put", "clients/", lambda request: delayed.append(request) or 504)
        run("publish", "four.yaml", url, "--cache")
        wait_for_clients(url, 1)
        web.leave()
    (request,) = delayed
    etcd.ask("kv/txn", request)
    assert clients_of(url) == []


def test_a_failed_start_leaves_no_record_once_the_next_succeeds(etcd, url):
    def fail_from_here(request):
        relay.trap("range", "rings/", fail_from_here)
        return 504

    def recover(request):
        relay.traps.clear()
        return 504

    publish_three(url)
    with Relay(etcd, url) as relay:
        relay.trap("range", "rings/", fail_from_here)
        relay.trap("delete_range", "clients/", recover)
        with Follower(relay.url, "web") as web:
            assert "stays" in web.log.read_text()
            wait_for_clients(url, 1)


def test_a_publisher_that_hears_nothing_says_that_its_step_may_count(etcd, url):
    def lose(request):
        relay.trap("put", "state", lose)
        return 504

    publish_three(url)
    with Relay(etcd, url) as relay:
        relay.trap("put", "state", lose)
        assert "may yet take effect" in error_of("publish", "four.yaml", relay.url, "--cache",
                                                 "--timeout", 0.2)
