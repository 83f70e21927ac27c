// A ring_hash or Maglev cluster in Envoy's v3 configuration.
#include "format/envoy_objects.h"
#include "format/unwrap.h"

#include <errno.h>

enum { MOST_LEVELS = 64 };

// For each message, the fields that are read below or that cannot affect placement.
static const char cluster_fields[] =
    "@type name type cluster_type lb_policy load_balancing_policy ring_hash_lb_config "
    "common_lb_config "
    "maglev_lb_config load_assignment eds_cluster_config alt_stat_name metadata connect_timeout "
    "cleanup_interval "
    "per_connection_buffer_limit_bytes max_requests_per_connection circuit_breakers health_checks "
    "outlier_detection close_connections_on_host_health_failure ignore_health_on_host_removal "
    "drain_connections_on_host_removal dns_refresh_rate dns_failure_refresh_rate dns_jitter "
    "respect_dns_ttl dns_lookup_family dns_resolvers dns_resolution_config "
    "typed_dns_resolver_config use_tcp_for_dns_lookups wait_for_warm_on_init "
    "http_protocol_options http2_protocol_options common_http_protocol_options "
    "upstream_http_protocol_options typed_extension_protocol_options protocol_selection "
    "tls_context transport_socket transport_socket_matches transport_socket_matcher filters "
    "upstream_bind_config upstream_connection_options upstream_config preconnect_policy "
    "connection_pool_per_downstream_connection lrs_server lrs_report_endpoint_metrics "
    "track_timeout_budgets track_cluster_stats";
static const char tuning_fields[] =
    "@type minimum_ring_size maximum_ring_size hash_function consistent_hashing_lb_config "
    "use_hostname_for_hashing hash_policy healthy_panic_threshold zone_aware_lb_config "
    "update_merge_window ignore_new_hosts_until_first_hc close_connections_on_host_set_change "
    "override_host_status table_size";
static const char assignment_fields[] = "@type cluster_name endpoints policy";
static const char locality_fields[] =
    "locality lb_endpoints load_balancing_weight priority proximity metadata";
static const char entry_fields[] = "endpoint health_status metadata load_balancing_weight";
static const char endpoint_fields[] = "address hostname health_check_config additional_addresses";
static const char address_fields[] = "address port_value protocol ipv4_compat";

static hashring_status check_fields(const hr_draft *draft, const hr_yaml *message,
                                    const char *known, hashring_error *error) {
    HR_TRY(message ? hr_yaml_expect(message, HR_MAPPING, "this value", error) : HASHRING_OK);
    for (size_t i = 0; message && i < message->count; i += 2) {
        const hr_yaml *key = &message->items[i];
        bool is_harmless = key->is_ignored || hr_yaml_is_null(key + 1);
        hr_word rest = {known, strlen(known)};
        for (hr_word field; !is_harmless && hr_next_word(&rest, " ", &field);) {
            is_harmless = hr_envoy_is_field(key, field);
        }
        HR_TRY(is_harmless ? HASHRING_OK : hr_refuse_unknown(draft, key->text, key->line, error));
    }
    return HASHRING_OK;
}

// Repeated and merged keys would leave us guessing at what Envoy sees.
static hashring_status check_mappings(const hr_yaml *value, size_t depth, hashring_error *error) {
    if (depth > MOST_LEVELS) {
        return hr_fail_line(error, HASHRING_LIMIT, value->line, "YAML nesting is past the limit");
    }
    if (value->kind == HR_MAPPING) {
        HR_TRY(hr_yaml_expect_fields(value, "a mapping", error));
        const hr_yaml *merged = hr_yaml_get(value, "<<");
        if (merged) {
            return hr_fail_line(error, HASHRING_UNSUPPORTED, merged->line,
                                "YAML merge keys are not read; write the fields out");
        }
    }
    for (size_t i = 0; value->kind != HR_SCALAR && i < value->count; i++) {
        HR_TRY(check_mappings(&value->items[i], depth + 1, error));
    }
    return HASHRING_OK;
}

static hashring_status check_whole(hr_draft *draft, const hr_yaml *object, hashring_error *error) {
    HR_TRY(check_mappings(object, 0, error));
    return hr_check_not_elided(draft, object->line, hr_yaml_last_line(object), error);
}

typedef struct {
    const char *scheme;
    const char *name, *number, *block; // as `lb_policy` has it, and where its settings then are
    const char *type;                  // as `load_balancing_policy` has it
    const char *const *options;
    bool depends_on_order; // of the hosts
} hashing_policy;

// NULL if the cluster does not hash. `*block` holds the policy's settings, if it has any.
static const hashing_policy *find_policy(const hr_yaml *cluster, const hr_yaml **block) {
    static const char *const ring_sizes[] = {"minimum_ring_size", "maximum_ring_size", NULL};
    static const char *const table_size[] = {"table_size", NULL};
    static const hashing_policy known[] = {
        {"envoy", "RING_HASH", "2", "ring_hash_lb_config", ".RingHash", ring_sizes, true},
        {"maglev", "MAGLEV", "5", "maglev_lb_config", ".Maglev", table_size, false}};
    const hr_yaml *policies = hr_envoy_find(cluster, "load_balancing_policy/policies");
    bool is_typed = policies && policies->kind == HR_SEQUENCE && policies->count;
    for (const hashing_policy *policy = known; policy < known + HR_COUNT(known); policy++) {
        *block = is_typed ? hr_envoy_find(policies->items, "typed_extension_config/typed_config")
                          : hr_envoy_find(cluster, policy->block);
        if (is_typed ? hr_envoy_has_type(*block, policy->type)
                     : hr_envoy_is_enum(hr_envoy_text(cluster, "lb_policy"), policy->name,
                                        policy->number)) {
            return policy;
        }
    }
    return NULL;
}

static hashring_status refuse(const hr_yaml *message, const char *field, const char *why,
                              hashring_error *error) {
    const hr_yaml *value = hr_envoy_find(message, field);
    return value ? hr_fail_line(error, HASHRING_UNSUPPORTED, value[-1].line,
                                "cannot match a cluster with this `%s`: %s", field, why)
                 : HASHRING_OK;
}

static hashring_status check_tuning(const hr_draft *draft, const hr_yaml *block,
                                    hashring_error *error) {
    HR_TRY(
        refuse(block, "locality_weighted_lb_config", "it rescales the weights by locality", error));
    HR_TRY(refuse(block, "hash_balance_factor", "placement then depends on load", error));
    if (hr_envoy_is_set(hr_envoy_find(block, "use_hostname_for_hashing"))) {
        return refuse(block, "use_hostname_for_hashing", "it hashes host names, not addresses",
                      error);
    }
    return check_fields(draft, block, tuning_fields, error);
}

// The settings of the extension that is taking the place of `type: STRICT_DNS`, or NULL.
static const hr_yaml *dns_extension(const hr_yaml *cluster) {
    const hr_yaml *settings = hr_envoy_find(cluster, "cluster_type/typed_config");
    return hr_envoy_has_type(settings, ".DnsCluster") ? settings : NULL;
}

static hashring_status check_matchable(const hr_draft *draft, const hr_yaml *cluster,
                                       const hr_yaml *block, hashring_error *error) {
    const hr_yaml *places[] = {block, hr_envoy_find(cluster, "common_lb_config")};
    for (size_t i = 0; i < HR_COUNT(places); i++) {
        HR_TRY(check_tuning(draft, places[i], error));
        HR_TRY(
            check_tuning(draft, hr_envoy_find(places[i], "consistent_hashing_lb_config"), error));
    }
    if (!dns_extension(cluster)) {
        HR_TRY(refuse(
            cluster, "cluster_type",
            "an extension chooses its hosts (for a Redis Cluster, use `import redis-cluster`)",
            error));
    }
    HR_TRY(refuse(cluster, "hosts",
                  "it is of the v2 API, whose rings may differ; list them under load_assignment",
                  error));
    HR_TRY(refuse(cluster, "lb_subset_config", "each subset has a ring of its own", error));
    return check_fields(draft, cluster, cluster_fields, error);
}

static hashring_status read_hash_function(hr_draft *draft, const hr_yaml *block,
                                          hashring_error *error) {
    const char *function = hr_envoy_text(block, "hash_function");
    // The typed policy has put DEFAULT_HASH first, so its numbers are one higher.
    bool is_typed = hr_envoy_has_type(block, ".RingHash");
    if (hr_envoy_is_enum(function, "MURMUR_HASH_2", is_typed ? "2" : "1")) {
        return hr_draft_add_option(draft, "hash_function", "murmur_hash_2", error);
    }
    return hr_envoy_is_enum(function, "XX_HASH", "1") ||
                   hr_envoy_is_enum(function, "DEFAULT_HASH", "0")
               ? HASHRING_OK
               : refuse(block, "hash_function", "it is neither XX_HASH nor MURMUR_HASH_2", error);
}

static bool is_ip_address(const char *text) {
    uint8_t bytes[16];
    return text && hr_parse_ip((hashring_key){text, strlen(text)}, bytes);
}

static hashring_status refuse_run_time_hosts(size_t line, const char *cause,
                                             hashring_error *error) {
    return hr_fail_line(error, HASHRING_UNSUPPORTED, line,
                        "%.100s, so Envoy learns the hosts at run time. Import them from its admin "
                        "port: " HR_ENVOY_FETCH,
                        cause);
}

static hashring_status read_address(hr_draft *draft, const hr_yaml *entry, hashring_node *node,
                                    hashring_error *error) {
    const hr_yaml *socket = hr_envoy_find(entry, "endpoint/address/socket_address");
    const hr_yaml *host = hr_envoy_find(socket, "address");
    const hr_yaml *port = hr_envoy_find(socket, "port_value");
    if (!host || !port) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED, entry->line,
                            "the endpoint needs a socket_address with address and port_value");
    }
    const char *text;
    uint32_t number;
    HR_TRY(check_fields(draft, socket, address_fields, error));
    HR_TRY(hr_yaml_text(host, "address", &text, error));
    HR_TRY(hr_yaml_number(port, "port_value", 0, &number, error));
    if (!is_ip_address(text) || number > UINT16_MAX) {
        return hr_fail_line(
            error, HASHRING_INVALID, host->line,
            "\"%.64s\" port %u is not an IP address and port, which a STATIC cluster needs", text,
            number);
    }
    char server[HR_ENVOY_ADDRESS_SIZE];
    hr_envoy_address(text, number, server);
    return hr_draft_name_server(draft, server, host->line, node, error);
}

// What Envoy hashes for a hash_key, or NULL if it is no string. Its YAML reader makes numbers only
// of integers that fit 32 bits, and writes larger ones out in decimal. It heeds no tag, even !!str.
static const char *string_of(hr_draft *draft, const hr_yaml *value) {
    static const char booleans[] = "true True TRUE false False FALSE yes Yes YES no No NO on On ON "
                                   "off Off OFF y Y n N";
    bool is_json = value[-1].style != HR_PLAIN;
    if (value->kind != HR_SCALAR || (value->style != HR_PLAIN && value->style != HR_TAGGED)) {
        return value->kind == HR_SCALAR ? value->text : NULL;
    }
    char *end;
    errno = 0;
    long long number = strtoll(value->text, &end, 0);
    bool is_integer = !*end && !errno;
    if (hr_is_listed(booleans, value->text) || (is_integer && number == (int32_t)number) ||
        (is_json && hr_parse_decimal(value->text, &(double){0}))) {
        return NULL;
    }
    char digits[HR_DECIMAL_SIZE];
    snprintf(digits, sizeof digits, "%lld", number);
    return is_integer ? hr_arena_string(&draft->arena, digits) : value->text;
}

static hashring_status read_hash_key(hr_draft *draft, const hr_yaml *value, hashring_node *node,
                                     hashring_error *error) {
    const char *text = string_of(draft, value);
    if (!text) {
        hr_draft_warn(
            draft, value->line,
            "Envoy ignores a hash_key that is not a string, and hashes the address; so do we");
    } else if (value->count) {
        node->address = node->name;
        HR_TRY(hr_yaml_text(value, "hash_key", &node->name, error));
        node->name = text;
    }
    return HASHRING_OK;
}

static hashring_status read_endpoint(hr_draft *draft, const hr_yaml *entry, hashring_error *error) {
    hashring_node *node;
    HR_TRY(hr_draft_add_node(draft, (hr_origin){.line = entry->line}, &node, error));
    HR_TRY(read_address(draft, entry, node, error));
    HR_TRY(check_fields(draft, entry, entry_fields, error));
    HR_TRY(check_fields(draft, hr_envoy_find(entry, "endpoint"), endpoint_fields, error));
    const hr_yaml *weight = hr_envoy_bare(hr_envoy_find(entry, "load_balancing_weight"));
    uint32_t number = 1;
    HR_TRY(weight ? hr_yaml_number(weight, "load_balancing_weight", 1, &number, error)
                  : HASHRING_OK);
    node->weight = number;
    const char *health = hr_envoy_text(entry, "health_status");
    if (health && !hr_envoy_is_enum(health, "HEALTHY", "1") &&
        !hr_envoy_is_enum(health, "UNKNOWN", "0")) {
        hr_draft_warn(draft, entry->line,
                      "Envoy leaves an endpoint out of its ring while it is %.64s; this ring has "
                      "every endpoint healthy",
                      health);
    }
    const hr_yaml *hash_key = hr_envoy_find(entry, "metadata/filter_metadata/envoy.lb/hash_key");
    return hash_key ? read_hash_key(draft, hash_key, node, error) : HASHRING_OK;
}

typedef hashring_status entry_reader(hr_draft *draft, const hr_yaml *entry, hashring_error *error);

// Localities past priority 0 are standbys.
static hashring_status for_each_entry(hr_draft *draft, const hr_yaml *assignment,
                                      entry_reader *read, hashring_error *error) {
    const hr_yaml *localities = hr_envoy_find(assignment, "endpoints");
    HR_TRY(check_fields(draft, assignment, assignment_fields, error));
    HR_TRY(localities ? hr_yaml_expect(localities, HR_SEQUENCE, "endpoints", error) : HASHRING_OK);
    for (size_t i = 0; localities && i < localities->count; i++) {
        const hr_yaml *priority = hr_envoy_find(&localities->items[i], "priority");
        const hr_yaml *entries = hr_envoy_find(&localities->items[i], "lb_endpoints");
        uint32_t level = 0;
        HR_TRY(check_fields(draft, &localities->items[i], locality_fields, error));
        HR_TRY(priority ? hr_yaml_number(priority, "priority", 0, &level, error) : HASHRING_OK);
        HR_TRY(entries ? hr_yaml_expect(entries, HR_SEQUENCE, "lb_endpoints", error) : HASHRING_OK);
        for (size_t n = 0; entries && level == 0 && n < entries->count; n++) {
            HR_TRY(read(draft, &entries->items[n], error));
        }
    }
    return HASHRING_OK;
}

static hashring_status expect_no_host_name(hr_draft *draft, const hr_yaml *entry,
                                           hashring_error *error) {
    const hr_yaml *host = hr_envoy_find(entry, "endpoint/address/socket_address/address");
    const char *text = hr_envoy_text(host, "");
    (void)draft;
    return !text || is_ip_address(text)
               ? HASHRING_OK
               : refuse_run_time_hosts(host->line, "this is a name in DNS, not an IP address",
                                       error);
}

static const hr_yaml *assignment_in(const hr_yaml *hosts) {
    const hr_yaml *dumped = hr_envoy_find(hosts, "endpoint_config");
    return dumped ? dumped : hosts;
}

// `*hosts` is NULL if the file has none for the cluster.
static hashring_status find_discovered(hr_draft *draft, const hr_yaml *cluster,
                                       hr_envoy_list discovered, const hr_yaml **hosts,
                                       hashring_error *error) {
    const char *service = hr_envoy_text(cluster, "eds_cluster_config/service_name");
    const char *name = service && *service ? service : hr_envoy_text(cluster, "name");
    *hosts = NULL;
    for (size_t i = 0; i < discovered.count; i++) {
        const hr_yaml *each = assignment_in(discovered.items[i]);
        if (!hr_equal(hr_envoy_text(each, "cluster_name"), name)) {
            continue;
        }
        // A dump lists a service once for each cluster that uses it.
        if (*hosts && !hr_yaml_equal(assignment_in(*hosts), each)) {
            return hr_fail_line(
                error, HASHRING_INVALID, each->line,
                "the cluster's endpoints are listed here a second time, and differently");
        }
        HR_TRY(check_whole(draft, each, error));
        *hosts = discovered.items[i];
    }
    return HASHRING_OK;
}

// The hosts as discovered, if the file has them; or else the cluster's own list, if it is final.
static hashring_status find_hosts(hr_draft *draft, const hr_yaml *cluster, hr_envoy_list discovered,
                                  const hr_yaml **hosts, hashring_error *error) {
    const char *type = hr_envoy_text(cluster, "type");
    const hr_yaml *own = hr_envoy_find(cluster, "load_assignment");
    const hr_yaml *extension = dns_extension(cluster);
    bool uses_dns = extension || hr_envoy_is_enum(type, "STRICT_DNS", "1");
    *hosts = own;
    if (!uses_dns && (!type || hr_envoy_is_enum(type, "STATIC", "0"))) {
        return HASHRING_OK;
    }
    if (hr_envoy_is_set(hr_envoy_find(extension, "all_addresses_in_single_endpoint"))) {
        return refuse(extension, "all_addresses_in_single_endpoint",
                      "as with LOGICAL_DNS, it has one host and no ring", error);
    }
    if (!uses_dns && !hr_envoy_is_enum(type, "EDS", "3")) {
        return refuse(cluster, "type",
                      "only a STATIC, STRICT_DNS or EDS cluster has a ring of hosts (import the "
                      "last two from the admin's config_dump?include_eds)",
                      error);
    }
    HR_TRY(find_discovered(draft, cluster, discovered, hosts, error));
    if (*hosts) {
        return HASHRING_OK;
    }
    *hosts = own;
    return uses_dns ? for_each_entry(draft, own, expect_no_host_name, error)
                    : refuse_run_time_hosts(hr_envoy_find(cluster, "type")->line,
                                            "the cluster uses EDS", error);
}

static hashring_status read_cluster(hr_draft *draft, const hr_yaml *cluster,
                                    const hr_envoy_list lists[], hashring_error *error) {
    const hr_yaml *block;
    HR_TRY(check_whole(draft, cluster, error));
    const hashing_policy *policy = find_policy(cluster, &block);
    if (!policy) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED, draft->line,
                            "the cluster does not use ring_hash or Maglev");
    }
    draft->config.scheme = policy->scheme;
    draft->settings[0] = block;
    HR_TRY(check_matchable(draft, cluster, block, error));
    for (const char *const *option = policy->options; *option; option++) {
        const char *size = hr_envoy_text(hr_envoy_bare(hr_envoy_find(block, *option)), "");
        HR_TRY(size ? hr_draft_add_option(draft, *option, size, error) : HASHRING_OK);
    }
    HR_TRY(read_hash_function(draft, block, error));
    const hr_yaml *hosts;
    HR_TRY(find_hosts(draft, cluster, lists[HR_ASSIGNMENT], &hosts, error));
    const hr_yaml *assignment = assignment_in(hosts);
    HR_TRY(for_each_entry(draft, assignment, read_endpoint, error));
    if (assignment != hosts && policy->depends_on_order) {
        HR_TRY(hr_envoy_order_hosts(draft, cluster, assignment, lists[HR_CLUSTER_STATUS], error));
    }
    return hr_envoy_read_proxies(draft, cluster, lists[HR_REDIS_PROXY], error);
}

static hashring_status choose_cluster(hr_draft *draft, const hr_yaml *documents,
                                      const hr_envoy_list lists[], hashring_error *error) {
    const hr_envoy_list *clusters = &lists[HR_CLUSTER];
    hr_pool_choice choice = {0};
    size_t chosen = 0;
    for (size_t i = 0; i < clusters->count; i++) {
        const hr_yaml *cluster = clusters->items[i];
        const hr_yaml *block;
        const char *name = hr_envoy_text(cluster, "name");
        if (hr_offer_pool(draft, &choice, name ? name : "", find_policy(cluster, &block) != NULL,
                          cluster->line)) {
            chosen = i;
        }
    }
    for (size_t i = 0; !choice.matches && i < documents->count; i++) {
        const hr_yaml *source = hr_envoy_find(&documents->items[i], "dynamic_resources/cds_config");
        if (source) {
            return refuse_run_time_hosts(source->line, "the clusters come by CDS", error);
        }
    }
    HR_TRY(hr_pool_chosen(draft, &choice, "cluster", " that uses ring_hash or Maglev", error));
    draft->line = choice.line;
    return read_cluster(draft, clusters->items[chosen], lists, error);
}

static hashring_status import(hr_draft *draft, hashring_error *error) {
    const hr_yaml *documents;
    HR_TRY(hr_yaml_parse_all(draft->text, draft->length, "lb_endpoints", &draft->arena, &documents,
                             error));
    hr_envoy_list lists[HR_OBJECT_KINDS] = {0};
    hashring_status status = hr_envoy_collect(documents, lists)
                                 ? choose_cluster(draft, documents, lists, error)
                                 : hr_no_memory(error);
    for (size_t i = 0; i < HR_OBJECT_KINDS; i++) {
        free(lists[i].items);
    }
    return status;
}

const hr_importer hr_importer_envoy = {
    .name = "envoy",
    .read = import,
    .outline = {.syntax = HR_YAML,
                .signs = {"clusters:", "lb_policy", "lbPolicy", "load_balancing_policy",
                          "loadBalancingPolicy", "lb_endpoints", "redis_proxy", "cluster_statuses"},
                .nodes_key = "lb_endpoints"},
};
