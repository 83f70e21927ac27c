"""Envoy's clusters, wherever they stand, and what makes one impossible to match."""
import json

import pytest
import yaml

from command import error_of, primaries, run
from importing import assert_refused, imported, names

PROXY = "type.googleapis.com/envoy.extensions.filters.network.redis_proxy.v3.RedisProxy"


def endpoint(address, **fields):
    return {"endpoint": {"address": {"socket_address": {"address": address, "port_value": 80}}},
            **fields}


def assignment(*addresses, **fields):
    return {"endpoints": [{"lb_endpoints": [*map(endpoint, addresses)]}], **fields}


def cluster(**fields):
    return {"name": "c", "lb_policy": "RING_HASH",
            "load_assignment": assignment("192.0.2.9", "192.0.2.1"), **fields}


def bootstrap(listeners=(), **fields):
    return json.dumps({"static_resources": {"listeners": listeners,
                                            "clusters": [cluster(**fields)]}})


def redis_listener(route=None, **settings):
    return {"filter_chains": [{"filters": [{"typed_config": {
        "@type": PROXY, "settings": settings,
        "prefix_routes": route or {"catch_all_route": {"cluster": "c"}}}}]}]}


def test_odd_forms():
    text = bootstrap(
        json.loads('{"a": [' * 12 + "]}" * 12), ringHashLbConfig={"minimumRingSize": 12},
        common_lb_config={"consistent_hashing_lb_config": {"use_hostname_for_hashing": False}},
        connectTimeout="1s", lb_subset_config=None, load_assignment={"endpoints": [
            {"load_balancing_weight": 9, "lb_endpoints": [
                endpoint("2001:DB8:0::0007", load_balancing_weight={"value": 2}),
                endpoint("192.0.2.1",
                         metadata={"filter_metadata": {"envoy.lb": {"hash_key": "k"}}})]},
            {"priority": 1, "lb_endpoints": [endpoint("192.0.2.2")]}]})
    ring = imported("envoy", text)
    assert ring["nodes"] == [{"name": "[2001:db8::7]:80", "weight": 2},
                             {"name": "k", "address": "192.0.2.1:80"}]
    assert ring["options"]["minimum_ring_size"] == 12


@pytest.mark.parametrize("text", [
    bootstrap(type="STRICT_DNS"), yaml.dump({"clusters": [cluster()]}), yaml.dump([cluster()]),
    yaml.dump(cluster()), yaml.dump({"resources": [cluster(**{"@type": "Cluster"})]}),
    yaml.dump_all([{"admin": {}}, {"clusters": [cluster(), cluster(name="b", lb_policy=0)]}]),
    f"!ignore shared:\n  &it {json.dumps(cluster())}\nstatic_resources: {{clusters: [*it]}}"])
def test_where_a_cluster_can_stand(text):
    assert names(imported("envoy", text)) == ["192.0.2.9:80", "192.0.2.1:80"]


@pytest.mark.parametrize("fields, listed_as", [
    ({"type": "EDS", "load_assignment": None, "eds_cluster_config": {"service_name": "s"}}, "s"),
    ({"type": "STRICT_DNS", "load_assignment": assignment("example.test")}, "c")])
def test_hosts_that_are_known_only_at_run_time(fields, listed_as):
    assert_refused("envoy", bootstrap(**fields), 1, "config_dump?include_eds")
    dump = {"configs": [
        {"bootstrap": json.loads(bootstrap(**fields))},
        {"dynamic_active_clusters": [{"cluster": cluster(**fields)}],
         "dynamic_warming_clusters": [{"cluster": cluster()}]},
        {"dynamic_endpoint_configs": [
            {"endpoint_config": assignment("192.0.2.3", cluster_name="other")},
            {"endpoint_config": assignment("192.0.2.5", "192.0.2.4", cluster_name=listed_as)}]}]}
    assert names(imported("envoy", json.dumps(dump, indent=1))) == ["192.0.2.5:80", "192.0.2.4:80"]


@pytest.mark.parametrize("fields, size", [
    ({"lb_policy": "MAGLEV", "ring_hash_lb_config": {"minimum_ring_size": 9}}, 65537),
    ({"lb_policy": 5, "maglevLbConfig": {"tableSize": "251"}}, 251),
    ({"maglev_lb_config": {"table_size": 7}, "load_balancing_policy": {"policies": [
        {"typed_extension_config": {"typed_config": {
            "@type": "x.Maglev", "table_size": {"value": 13}}}}]}}, 13)])
def test_maglev(fields, size):
    ring = imported("envoy", bootstrap([redis_listener(enable_hashtagging=True)], **fields))
    assert (ring["scheme"], ring["options"]) == ("maglev", {"table_size": size})
    assert (ring["hash"], ring["hash_tag"]) == ("murmur2_64", "{}")
    both = json.dumps([cluster(), cluster(name="b", **fields)])
    assert "--pool: c, b" in error_of("import", "envoy", "-", stdin=both)


def eds_dump(*assignments, order=None, **fields):
    """`order` is that of the hosts on the admin's page /clusters."""
    pages = [{"configs": [cluster(type="EDS", load_assignment=None, **fields),
                          *({"endpoint_config": each} for each in assignments)]}]
    if order is not None:
        hosts = [endpoint(address)["endpoint"] for address in order]
        pages.append({"cluster_statuses": [{"name": "other", "host_statuses": []},
                                           {"name": "c", "host_statuses": hosts}]})
    return "\n---\n".join(map(json.dumps, pages))


def test_a_dump_loses_the_order_of_localities():
    a, b, c = "192.0.2.1", "2001:db8::2", "192.0.2.3"
    zoned = {"cluster_name": "c",
             "endpoints": assignment(a)["endpoints"] + assignment(b, c)["endpoints"]}
    as_dumped = [f"{a}:80", f"[{b}]:80", f"{c}:80"]
    assert names(imported("envoy", eds_dump(zoned, order=[b, c, a]))) == [*as_dumped[1:], f"{a}:80"]
    assert_refused("envoy", eds_dump(zoned), 1, "/clusters?format=json")
    assert names(imported("envoy", eds_dump(zoned), "--ignore", "locality")) == as_dumped
    assert names(imported("envoy", eds_dump(zoned, lb_policy="MAGLEV"))) == as_dumped
    for order in [], [a, b], [a, b, b], [a, b, c, "192.0.2.4"]:
        assert_refused("envoy", eds_dump(zoned, order=order), 3, "fetch both again")


def test_a_service_that_is_dumped_twice():
    first, second = (assignment(host, cluster_name="c") for host in ("192.0.2.1", "192.0.2.2"))
    assert names(imported("envoy", eds_dump(first, first))) == ["192.0.2.1:80"]
    assert_refused("envoy", eds_dump(first, second), 1, "differently")


@pytest.mark.parametrize("older, typed, option", [
    ("XX_HASH", "XX_HASH", None), (0, 0, None), (0, 1, None), (1, 2, "murmur_hash_2"),
    ("MURMUR_HASH_2", "MURMUR_HASH_2", "murmur_hash_2")])
def test_the_two_forms_number_hash_functions_differently(older, typed, option):
    policy = {"typed_config": {"@type": "x.RingHash", "hash_function": typed}}
    for fields in ({"ring_hash_lb_config": {"hash_function": older}},
                   {"load_balancing_policy": {"policies": [{"typed_extension_config": policy}]}}):
        assert imported("envoy", bootstrap(**fields))["options"].get("hash_function") == option


def test_clusters_that_are_known_only_at_run_time():
    assert_refused("envoy", "dynamic_resources: {cds_config: {ads: {}}}", 1, "config_dump")


@pytest.mark.parametrize("written, hashed", [
    ("1", None), ("true", None), ("null", None), ("no", None), ("-0x1f", None), ("[a]", None),
    ('"1"', "1"), ("'true'", "true"), ("1.5", "1.5"), ("0x100000000", "4294967296"), ("1a", "1a")])
def test_only_a_string_is_a_hash_key(written, hashed):
    entry = endpoint("192.0.2.1", metadata={"filter_metadata": {"envoy.lb": {"hash_key": "KEY"}}})
    text = yaml.dump(cluster(load_assignment={"endpoints": [{"lb_endpoints": [entry]}]}))
    assert names(imported("envoy", text.replace("KEY", written))) == [hashed or "192.0.2.1:80"]


def test_a_redis_proxy_hashes_keys_its_own_way():
    elsewhere = redis_listener({"catch_all_route": {"cluster": "other"}}, enable_hashtagging=True)
    assert "hash" not in imported("envoy", bootstrap([elsewhere]))
    plain = imported("envoy", bootstrap([elsewhere, redis_listener()]))
    assert plain["hash"] == "murmur2_64" and "hash_tag" not in plain
    tagged = redis_listener({"routes": [{"prefix": "a", "cluster": "c"}]}, enable_hashtagging=True)
    run("import", "envoy", "-", "-o", "ring.yaml", stdin=bootstrap([tagged]))
    keys = [str(n) for n in range(50)]
    assert primaries("ring.yaml", [f"a{{{key}}}b" for key in keys]) == primaries("ring.yaml", keys)
    assert_refused("envoy", bootstrap([tagged, redis_listener()]), 1, "differ")


@pytest.mark.parametrize("fields, word", [
    ({"listeners": [redis_listener({"routes": [{"cluster": "c", "remove_prefix": True}]})]},
     "remove_prefix"),
    ({"typed_extension_protocol_options": {"envoy.filters.network.redis_proxy": {}}},
     "enable_hashtagging"),
    ({"novelty": 1}, "novelty"), ({"ring_hash_lb_config": {"novelty": 1}}, "novelty"),
    ({"load_assignment": {"endpoints": [{"lb_endpoints": [endpoint("::1", novelty=1)]}]}},
     "novelty")])
def test_what_the_user_must_vouch_for(fields, word):
    assert_refused("envoy", bootstrap(**fields), 1, f"--ignore {word}")
    assert imported("envoy", bootstrap(**fields), "--ignore", word)["nodes"]


@pytest.mark.parametrize("fields, cause", [
    ({"type": "LOGICAL_DNS"}, "STATIC"), ({"lb_subset_config": {"a": 1}}, "lb_subset_config"),
    ({"cluster_type": {"name": "envoy.clusters.redis"}}, "redis-cluster"),
    ({"ring_hash_lb_config": {"hash_function": "CRC32"}}, "MURMUR_HASH_2"),
    ({"cluster_type": {"typed_config": {"@type": "x.DnsCluster",
                                        "all_addresses_in_single_endpoint": True}}}, "one host"),
    ({"ring_hash_lb_config": {"minimum_ring_size": 9, "maximum_ring_size": 8}}, "less than"),
    ({"common_lb_config": {"locality_weighted_lb_config": {}}}, "locality_weighted"),
    ({"common_lb_config": {"consistent_hashing_lb_config": {"hash_balance_factor": 150}}}, "load"),
    ({"ring_hash_lb_config": {"use_hostname_for_hashing": True}}, "host names"),
    ({"load_balancing_policy": {"policies": [{"typed_extension_config": {"typed_config": {
        "@type": "x.Random"}}}]}}, "ring_hash or Maglev"),
    ({"lb_policy": "MAGLEV", "maglev_lb_config": {"table_size": 65536}}, "prime"),
    ({"lb_policy": "MAGLEV", "maglev_lb_config": {"table_size": 5000077}}, "5000011"),
    ({"lb_policy": "MAGLEV", "common_lb_config": {"locality_weighted_lb_config": {}}}, "locality"),
    ({"load_assignment": assignment("example.test")}, "IP")])
def test_refusals(fields, cause):
    assert_refused("envoy", bootstrap(**fields), 1, cause)
