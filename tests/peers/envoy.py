"""Envoy on loopback, with hosts for it to choose among and a DNS server that names them."""
import http.client
import os
import socketserver
import struct
import threading
from contextlib import closing, contextmanager
from ipaddress import IPv4Address
from pathlib import Path

import yaml

from command import write
from loopback import assert_on_loopback
from servers import wait_for

# Envoy hashes its hosts' addresses, so they are the same in every run.
HOSTS = [f"127.200.{3 + i % 3}.{7 * i % 250 + 1}:{27001 + i % 2}" for i in range(60)]
FRONT, ADMIN, DNS = "127.200.2.1:27080", "127.200.2.1:27901", "127.200.2.1:27053"
TYPES = "type.googleapis.com/envoy."


def address(text):
    host, port = text.split(":")
    return {"socket_address": {"address": host, "port_value": int(port)}}


def extension(name, type_name, **fields):
    return {"name": f"envoy.{name}",
            "typed_config": {"@type": f"{TYPES}extensions.{type_name}", **fields}}


def listener(addresses, network_filter):
    return {"address": address(addresses[0]), "enable_reuse_port": False,
            "additional_addresses": [{"address": address(each)} for each in addresses[1:]],
            "filter_chains": [{"filters": [network_filter]}]}


def http_filter(**route):
    return extension(
        "filters.network.http_connection_manager",
        "filters.network.http_connection_manager.v3.HttpConnectionManager", stat_prefix="http",
        http_filters=[extension("filters.http.router", "filters.http.router.v3.Router")],
        route_config={"virtual_hosts": [{"name": "all", "domains": ["*"],
                                         "routes": [{"match": {"prefix": "/"}, **route}]}]})


def start(servers, bootstrap, listening, folder):
    write(folder / "envoy.yaml", bootstrap)
    return servers.start([os.environ["ENVOY"], "-c", "envoy.yaml", "--concurrency", 1,
                          "--disable-hot-restart", "--log-level", "warning"],
                         listening, folder, patience=120)


def start_hosts(servers):
    """A second Envoy, which answers at each of HOSTS with that address."""
    answering = http_filter(direct_response={"status": 200}, response_headers_to_add=[
        {"header": {"key": "answered-by", "value": "%DOWNSTREAM_LOCAL_ADDRESS%"}}])
    bootstrap = {"static_resources": {"listeners": [listener(HOSTS, answering)]}}
    assert_on_loopback(start(servers, yaml.dump(bootstrap), HOSTS[-1], servers.folder()))


def admin(path):
    with closing(http.client.HTTPConnection(ADMIN, timeout=120)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def start_proxy(servers, clusters, network_filter, edit=str):
    """Gives the bootstrap file, once Envoy has found the cluster's hosts."""
    bootstrap = edit(yaml.dump({
        "node": {"id": "test", "cluster": "test"}, "admin": {"address": address(ADMIN)},
        "static_resources": {"listeners": [listener([FRONT], network_filter)],
                             "clusters": clusters}}, sort_keys=False))
    server = start(servers, bootstrap, ADMIN, Path.cwd())
    wait_for(lambda: admin("/ready") == "LIVE\n" and
             "listener_manager.workers_started: 1" in admin("/stats?filter=workers_started"))
    assert_on_loopback(server)
    return bootstrap


def hosts_that_answer(requests):
    """Each request is a path and headers."""
    with closing(http.client.HTTPConnection(FRONT, timeout=120)) as connection:
        for path, headers in requests:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            body = response.read()
            assert response.status == 200, body
            yield response.getheader("answered-by")


@contextmanager
def dns_server(records):
    """`records` has each name's IPv4 addresses. Gives the cluster fields that ask this server."""
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            query, sock = self.request
            at, labels = 12, []
            while query[at]:
                labels.append(query[at + 1:at + 1 + query[at]].decode().lower())
                at += 1 + query[at]
            found = records[".".join(labels)]
            # A record points back to the question's name: type A, class IN, for a day.
            sock.sendto(query[:2] + struct.pack(">5H", 0x8180, 1, len(found), 0, 0)
                        + query[12:at + 5]
                        + b"".join(struct.pack(">3HIH", 0xC00C, 1, 1, 86400, 4)
                                   + IPv4Address(host).packed for host in found),
                        self.client_address)

    resolver = extension(
        "network.dns_resolver.cares", "network.dns_resolver.cares.v3.CaresDnsResolverConfig",
        resolvers=[address(DNS)], dns_resolver_options={"no_default_search_domain": True},
        query_timeout_seconds=120)
    host, port = DNS.split(":")
    with socketserver.UDPServer((host, int(port)), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield {"dns_lookup_family": "V4_ONLY", "typed_dns_resolver_config": resolver}
        finally:
            server.shutdown()
