"""Where the real programs send keys, on seeded random clusters."""
import ctypes
import http.client
import random
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import pytest

from command import primaries, run, write
from resp import Redis
from servers import HOST, free_port, program

TWEMPROXY_HASHES = ["one_at_a_time", "md5", "crc16", "crc32", "crc32a", "fnv1_64", "fnv1a_64",
                    "fnv1_32", "fnv1a_32", "hsieh", "murmur", "jenkins"]
# As memcached_hash_t numbers them. Debian's build has no hsieh.
LIBMEMCACHED_HASHES = {"default": 0, "md5": 1, "crc": 2, "fnv1_64": 3, "fnv1a_64": 4, "fnv1_32": 5,
                       "fnv1a_32": 6, "murmur": 8, "jenkins": 9}


def random_keys(generator, count):
    return sorted({"".join(generator.choices("abcxyz0189:{}é键", k=generator.randint(1, length)))
                   for length in generator.choices([6, 20, 70], k=count)})


@pytest.mark.parametrize("distribution", ["ketama", "modula"])
def test_twemproxy(servers, distribution):
    backends = [servers.redis().address for _ in range(5)] + [servers.redis(port=11211).address]
    for hash_name in TWEMPROXY_HASHES:
        generator = random.Random(hash_name + distribution)
        listen = f"{HOST}:{free_port()}"
        chosen = generator.sample(backends, generator.randint(2, 6))
        entries = [f"{address}:{generator.randint(1, 9)}" +
                   generator.choice(["", f" n{generator.randrange(10 ** index)}-{index}"])
                   for index, address in enumerate(chosen)]
        write("nutcracker.yml", f"pool:\n  listen: {listen}\n  redis: true\n  hash: {hash_name}\n"
              f"  distribution: {distribution}\n" + generator.choice(["", '  hash_tag: "{}"\n']) +
              "  servers:\n" + "".join(f"  - {entry}\n" for entry in entries))
        proxy = servers.nutcracker("nutcracker.yml", listen)
        keys = random_keys(generator, 400) + [""]
        with Redis(listen) as client:
            for key in keys:
                client("SET", key, "")
        proxy.stop()
        found = {}
        for address in backends:
            with Redis(address) as backend:
                found.update({key.decode(): address for key in backend("KEYS", "*")})
                backend("FLUSHALL")
        run("import", "twemproxy", "nutcracker.yml", "-o", "ring.yaml")
        address_of = {entry.split()[1]: entry.rsplit(":", 1)[0]
                      for entry in entries if " " in entry}
        address_of[HOST] = f"{HOST}:11211"
        assert [address_of.get(name, name) for name in primaries("ring.yaml", keys)] == [
            found[key] for key in keys], hash_name


@pytest.mark.parametrize("seed", range(3))
def test_nginx(servers, seed):
    generator = random.Random(seed)
    folder, front = servers.folder(), f"{HOST}:{free_port()}"
    backends = [f"{HOST}:{free_port()}" for _ in range(generator.randint(5, 30))]
    backends.append(f"unix:{folder}/backend.sock")
    lines = [f"server {address} weight={generator.randint(1, 5)}{' down' * (index % 5 == 3)};"
             for index, address in enumerate(backends)]
    temporary = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in
                         ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    answering = " ".join(f'server {{ listen {each}; return 200 "{each}"; }}' for each in backends)
    write(folder / "nginx.conf", f"""daemon off; master_process off; pid {folder}/pid; events {{ }}
        http {{ access_log off; {temporary}
          upstream ring {{ hash $arg_key consistent; {' '.join(lines)}
                           server {backends[0]} weight=4; }}
          server {{ listen {front}; location / {{ proxy_pass http://ring; }} }}
          {answering} }}""")
    servers.start(["nginx", "-p", folder, "-e", "stderr", "-c", "nginx.conf"], front, folder)
    keys = [quote(key) for key in random_keys(generator, 500)]
    connection = http.client.HTTPConnection(front, timeout=60)
    found = []
    for key in keys:
        connection.request("GET", f"/?key={key}")
        found.append(connection.getresponse().read().decode())
    run("import", "nginx", folder / "nginx.conf", "-o", "ring.yaml")
    assert primaries("ring.yaml", keys) == found


def test_redis_cluster(servers):
    generator = random.Random(1)
    nodes = [servers.redis("--cluster-enabled", "yes", "--bind-source-addr", HOST)
             for _ in range(4)]
    cuts = [0, *sorted(generator.sample(range(1, 16384), 40)), 16384]
    for first, end in zip(cuts, cuts[1:]):
        with Redis(generator.choice(nodes).address) as node:
            node("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
    keys = random_keys(generator, 1500)
    with Redis(nodes[0].address) as first:
        for node in nodes[1:]:
            first("CLUSTER", "MEET", *node.address.split(":"))
        deadline = time.monotonic() + 60
        while b"cluster_state:ok" not in first("CLUSTER", "INFO") and time.monotonic() < deadline:
            time.sleep(0.05)
        write("nodes", first("CLUSTER", "NODES"))
    host, port = nodes[0].address.split(":")
    replies = subprocess.run([program("redis-cli"), "-h", host, "-p", port], check=True, text=True,
                             input="".join(f"EXISTS {key}\n" for key in keys), capture_output=True)
    found = [line.split()[-1] if "MOVED" in line else nodes[0].address
             for line in replies.stdout.splitlines() if line]
    for listing in "nodes", Path(nodes[0].log).with_name("nodes.conf"):
        run("import", "redis-cluster", listing, "-o", "ring.yaml")
        assert primaries("ring.yaml", keys) == found


def libmemcached_answers(nodes, distribution, hash_number, keys):
    """The library works placement out without connecting."""
    library = ctypes.CDLL("libmemcached.so.11")
    library.memcached_create.restype = ctypes.c_void_p
    client = ctypes.c_void_p(library.memcached_create(None))
    weighted, consistent, hash_behaviour = 16, 3, 2
    library.memcached_behavior_set(client, consistent if distribution == "consistent" else weighted,
                                   ctypes.c_uint64(1))
    library.memcached_behavior_set(client, hash_behaviour, ctypes.c_uint64(hash_number))
    for host, port, weight in nodes:
        if port:
            library.memcached_server_add_with_weight(client, host.encode(), port, weight)
        else:
            library.memcached_server_add_unix_socket_with_weight(client, host.encode(), weight)
    indexes = [library.memcached_generate_hash(client, key, ctypes.c_size_t(len(key)))
               for key in keys]
    library.memcached_free(client)
    return ["{}:{}".format(*nodes[index]) for index in indexes]


@pytest.mark.parametrize("heaviest", [1, 12])
@pytest.mark.parametrize("distribution", ["consistent", "consistent_weighted"])
@pytest.mark.parametrize("hash_name", LIBMEMCACHED_HASHES)
def test_libmemcached(hash_name, distribution, heaviest):
    generator = random.Random(f"{hash_name}{distribution}{heaviest}")
    nodes = [(f"127.0.{generator.randrange(250)}.{index + 1}", generator.choice([11211, 11212]),
              generator.randint(1, heaviest)) for index in range(generator.choice([2, 7, 25, 47]))]
    keys = [key.encode() for key in random_keys(generator, 1500)]
    run("new", "--scheme", "libmemcached", "--hash", hash_name, "--option",
        f"distribution={distribution}", *("{}:{},weight={}".format(*node) for node in nodes),
        "/run/memcached.sock", "-o", "ring.yaml")
    nodes.append(("/run/memcached.sock", 0, 1))
    assert primaries("ring.yaml", keys) == libmemcached_answers(
        nodes, distribution, LIBMEMCACHED_HASHES[hash_name], keys)


def test_the_hash_of_envoys_redis_proxy():
    """Envoy took it from libstdc++, whose std::hash of a string it is."""
    hash_bytes = ctypes.CDLL("libstdc++.so.6")["_ZSt11_Hash_bytesPKvmm"]
    hash_bytes.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_size_t]
    hash_bytes.restype = ctypes.c_uint64
    keys = [random.Random(length).randbytes(length) for length in range(70)]
    run("new", "--scheme", "envoy", "--hash", "murmur2_64", "192.0.2.1:80", "-o", "ring.yaml")
    lines = run("lookup", "ring.yaml", "--explain", "--hex",
                *(f"0x{key.hex()}" for key in keys)).stdout.splitlines()
    assert [int(line.split()[1]) for line in lines if line.startswith("position")] == [
        hash_bytes(key, len(key), 0xC70F6907) for key in keys]
