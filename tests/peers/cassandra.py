"""A Cassandra cluster on loopback, from the jars that scripts/fetch-cassandra fetches."""
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from command import write
from servers import wait_for

STORAGE_PORT, NATIVE_PORT, FIRST_JMX_PORT = 27000, 27042, 27100
PATIENCE = 600  # seconds, for JVMs that share a few busy cores
OPENED = """java.base/java.io java.base/java.lang java.base/java.lang.reflect java.base/java.nio
    java.base/java.util java.base/java.util.concurrent java.base/java.util.concurrent.atomic
    java.base/jdk.internal.misc java.base/jdk.internal.ref java.base/sun.nio.ch
    java.management.rmi/com.sun.jmx.remote.internal.rmi java.rmi/sun.rmi.registry
    java.rmi/sun.rmi.server jdk.management/com.sun.management.internal""".split()
LOGGING = """<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%level %date %msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>"""


@dataclass
class Node:
    host: str
    datacenter: str
    rack: str
    tokens: list


def token_count(nodes):
    return sum(len(node.tokens) for node in nodes)


def java(folder):
    return ["java", "-cp", f"{os.environ['CASSANDRA_JARS']}/*:{folder}", "-Xmx384m",
            "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true",
            "-Duser.language=en", "-Dfile.encoding=UTF-8", f"-Duser.home={folder}",
            f"-Djava.io.tmpdir={folder}", f"-Dlogback.configurationFile={folder}/logback.xml",
            *(f"--add-opens={package}=ALL-UNNAMED" for package in OPENED)]


class Cassandra:
    """`newcomer` gossips from the start, but takes no tokens until `join`."""

    def __init__(self, servers, partitioner, members, newcomer):
        self.servers, self.partitioner = servers, partitioner
        self.members, self.newcomer = members, newcomer
        self.nodes = [*members, newcomer]
        # Cassandra binds a "local" JMX port to 127.0.0.1, whatever the node's address.
        self.jmx = {node.host: FIRST_JMX_PORT + i for i, node in enumerate(self.nodes)}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.running = dict(zip(self.jmx, pool.map(self.start, self.nodes)))
        folder = servers.folder()
        write(folder / "logback.xml", LOGGING.replace("INFO", "ERROR"))
        self.client = subprocess.Popen([*java(folder), Path(__file__).with_name("Client.java")],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.kill()
        self.client.communicate()

    def start(self, node):
        folder, is_new = self.servers.folder(), node is self.newcomer
        write(folder / "logback.xml", LOGGING)
        write(folder / "cassandra-rackdc.properties", f"dc={node.datacenter}\nrack={node.rack}\n")
        write(folder / "cassandra.yaml", json.dumps({
            "partitioner": f"org.apache.cassandra.dht.{self.partitioner}",
            "endpoint_snitch": "GossipingPropertyFileSnitch",
            "num_tokens": len(node.tokens), "initial_token": ",".join(map(str, node.tokens)),
            "auto_bootstrap": is_new,
            "seed_provider": [{"class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                               "parameters": [{"seeds": self.members[0].host}]}],
            "listen_address": node.host, "storage_port": STORAGE_PORT,
            "rpc_address": node.host, "native_transport_port": NATIVE_PORT,
            "start_native_transport": not is_new,
            "commitlog_sync": "periodic", "commitlog_sync_period": "10s",
            "commitlog_segment_size": "4MiB",
            # A slow node must not be taken for a dead one.
            "phi_convict_threshold": 16, "write_request_timeout": f"{PATIENCE}s",
            "native_transport_timeout": f"{PATIENCE}s", "internode_tcp_connect_timeout": "60s"}))
        properties = {
            "config": f"file://{folder}/cassandra.yaml", "storagedir": folder, "logdir": folder,
            "jmx.local.port": self.jmx[node.host],
            "join_ring": not is_new, "write_survey": is_new,
            # We wait for conditions, in place of the server's fixed delays and timed checks.
            "ring_delay_ms": 1000, "skip_wait_for_gossip_to_settle": 0, "allow_unsafe_join": True,
            "fd_initial_value_ms": 1000 * PATIENCE, "fd_max_interval_ms": 1000 * PATIENCE,
            "gossip_quarantine_delay_ms": 2000 * PATIENCE,
            "failed_bootstrap_timeout_ms": 1000 * PATIENCE,
            "shutdown_announce_in_ms": 1000 * PATIENCE,
            "schema_pull_interval_ms": 1000, "migration_delay_ms": 0, "broadcast_interval_ms": 1000,
            # Work that has no bearing on placement.
            "superuser_setup_delay_ms": 10000 * PATIENCE,
            "skip_paxos_repair_on_topology_change": True,
            "test.flush_local_schema_changes": False, "skip_sync": True}
        jamm, = Path(os.environ["CASSANDRA_JARS"]).glob("jamm-*.jar")
        return self.servers.start(
            [*java(folder), f"-javaagent:{jamm}", "-Dcassandra-foreground=yes",
             *(f"-Dcassandra.{name}={value}" for name, value in properties.items()),
             "org.apache.cassandra.service.CassandraDaemon"],
            f"{node.host}:{STORAGE_PORT if is_new else NATIVE_PORT}", folder, PATIENCE)

    def ask(self, *words):
        print(json.dumps([*map(str, words)]), file=self.client.stdin, flush=True)
        answer = self.client.stdout.readline()
        assert answer, f"{words[:4]} failed; see stderr"
        return json.loads(answer)

    def cql(self, statements):
        self.ask("cql", f"{self.members[0].host}:{NATIVE_PORT}", *statements)

    def call(self, verb, *arguments, node=None):
        return self.ask(verb, self.jmx[(node or self.members[0]).host], *arguments)

    def nodetool(self, *arguments, node=None):
        return self.call("nodetool", *arguments, node=node)

    def wait_until(self, viewer=None, **expected):
        """Until a node's view of the cluster has these figures."""
        wait_for(lambda: self.call("view", node=viewer).items() >= expected.items(), PATIENCE, 0.2)

    def wait_until_agreed(self):
        """Until every node knows of every other, its tokens, and the latest schema."""
        for node in self.nodes:
            self.wait_until(node, up=len(self.nodes), tokens=token_count(self.members))
        wait_for(lambda: len({self.call("view", node=node)["schema"] for node in self.nodes}) == 1,
                 PATIENCE, 0.2)

    def join(self, is_last_step):
        """The first call streams the newcomer's data and leaves it Joining."""
        self.nodetool("join", node=self.newcomer)
        self.wait_until(joining=int(not is_last_step), tokens=token_count(self.nodes))

    def shut_down(self, node):
        self.running[node.host].process.terminate()
        self.wait_until(down=1)
