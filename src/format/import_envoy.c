// A ring_hash cluster of Envoy's v3 bootstrap file.
#include "format/draft.h"

#include <arpa/inet.h>
#include <strings.h>

// A listener's routes alone go deeper than a ring file may.
enum { MOST_LEVELS = 64 };

// Protobuf takes lb_policy or lbPolicy.
static bool is_field(const char *key, const char *field, size_t length) {
    for (size_t i = 0; i < length; i++, key++) {
        if (field[i] == '_' && *key != '_') {
            if (*key != field[++i] - 'a' + 'A') {
                return false;
            }
        } else if (*key != field[i]) {
            return false;
        }
    }
    return *key == '\0';
}

// Follows a path such as "load_assignment/endpoints". NULL if any step is missing or empty.
static const hr_yaml *find(const hr_yaml *value, const char *path) {
    hr_word rest = {path, strlen(path)};
    for (hr_word step; value && hr_next_word(&rest, "/", &step);) {
        const hr_yaml *mapping = value;
        value = NULL;
        for (size_t i = 0; mapping->kind == HR_MAPPING && i < mapping->count; i += 2) {
            const hr_yaml *key = &mapping->items[i];
            if (key->kind == HR_SCALAR && is_field(key->text, step.text, step.length)) {
                value = key[1].absent ? NULL : key + 1;
            }
        }
    }
    return value;
}

static const char *text_at(const hr_yaml *value, const char *path) {
    value = find(value, path);
    return !value ? NULL : value->kind == HR_SCALAR ? value->text : "";
}

static bool is_enum(const char *text, const char *name, const char *number) {
    return text && (strcasecmp(text, name) == 0 || hr_equal(text, number));
}

// Protobuf's wrapper types may be written bare or as {value: N}.
static const hr_yaml *unwrap(const hr_yaml *value) {
    const hr_yaml *inner = find(value, "value");
    return inner ? inner : value;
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

// Whether the cluster uses ring_hash, and the block that then holds its settings, if there is one.
static bool uses_ring_hash(const hr_yaml *cluster, const hr_yaml **block) {
    const hr_yaml *policies = find(cluster, "load_balancing_policy/policies");
    if (policies && policies->kind == HR_SEQUENCE && policies->count) {
        *block = find(&policies->items[0], "typed_extension_config/typed_config");
        const char *type = text_at(*block, "@type");
        return type && hr_ends_with(type, ".RingHash");
    }
    *block = find(cluster, "ring_hash_lb_config");
    return is_enum(text_at(cluster, "lb_policy"), "RING_HASH", "2");
}

static hashring_status refuse(const hr_yaml *value, const char *what, const char *why,
                              hashring_error *error) {
    return value ? hr_fail_line(error, HASHRING_UNSUPPORTED, value[-1].line,
                                "cannot match a cluster with %s: %s", what, why)
                 : HASHRING_OK;
}

static hashring_status check_tuning(const hr_yaml *block, hashring_error *error) {
    const hr_yaml *by_name = find(block, "use_hostname_for_hashing");
    const char *flag = text_at(unwrap(by_name), "");
    HR_TRY(refuse(find(block, "locality_weighted_lb_config"), "locality_weighted_lb_config",
                  "it rescales the weights by locality", error));
    HR_TRY(refuse(find(block, "hash_balance_factor"), "hash_balance_factor",
                  "placement then depends on load", error));
    return refuse(is_enum(flag, "false", "no") ? NULL : by_name, "use_hostname_for_hashing",
                  "it hashes host names, not addresses", error);
}

static hashring_status check_matchable(const hr_yaml *cluster, const hr_yaml *block,
                                       hashring_error *error) {
    const char *run_time = "only a STATIC cluster's addresses and their order are known beforehand";
    const hr_yaml *places[] = {block, find(cluster, "common_lb_config")};
    for (size_t i = 0; i < HR_COUNT(places); i++) {
        HR_TRY(check_tuning(places[i], error));
        HR_TRY(check_tuning(find(places[i], "consistent_hashing_lb_config"), error));
    }
    const char *function = text_at(block, "hash_function");
    if (!is_enum(function, "XX_HASH", "0") && !is_enum(function, "DEFAULT_HASH", "0")) {
        HR_TRY(refuse(find(block, "hash_function"), "a hash_function such as MURMUR_HASH_2",
                      "only XX_HASH is supported", error));
    }
    if (!is_enum(text_at(cluster, "type"), "STATIC", "0")) {
        HR_TRY(refuse(find(cluster, "type"), "this `type`", run_time, error));
    }
    HR_TRY(refuse(find(cluster, "cluster_type"), "cluster_type", run_time, error));
    return refuse(find(cluster, "lb_subset_config"), "lb_subset_config",
                  "each subset has a ring of its own", error);
}

static hashring_status read_address(hr_draft *draft, const hr_yaml *entry, hashring_node *node,
                                    hashring_error *error) {
    const hr_yaml *host = find(entry, "endpoint/address/socket_address/address");
    const hr_yaml *port = find(entry, "endpoint/address/socket_address/port_value");
    if (!host || !port) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED, entry->line,
                            "the endpoint needs a socket_address with address and port_value");
    }
    const char *text;
    uint32_t number;
    struct in6_addr parsed;
    HR_TRY(hr_yaml_text(host, "address", &text, error));
    HR_TRY(hr_yaml_number(port, "port_value", 0, &number, error));
    bool is_ipv6 = strchr(text, ':');
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, text, &parsed) != 1 || number > UINT16_MAX) {
        return hr_fail_line(
            error, HASHRING_INVALID, host->line,
            "\"%.64s\" port %u is not an IP address and port, which a STATIC cluster needs", text,
            number);
    }
    char server[INET6_ADDRSTRLEN + 16];
    snprintf(server, sizeof server, is_ipv6 ? "[%s]:%u" : "%s:%u", text, number);
    return hr_draft_name_server(draft, server, host->line, node, error);
}

static hashring_status read_endpoint(hr_draft *draft, const hr_yaml *entry, hashring_error *error) {
    hashring_node *node;
    HR_TRY(hr_draft_add_node(draft, (hr_origin){.line = entry->line}, &node, error));
    HR_TRY(read_address(draft, entry, node, error));
    const hr_yaml *weight = unwrap(find(entry, "load_balancing_weight"));
    uint32_t number = 1;
    HR_TRY(weight ? hr_yaml_number(weight, "load_balancing_weight", 1, &number, error)
                  : HASHRING_OK);
    node->weight = number;
    const hr_yaml *hash_key = find(entry, "metadata/filter_metadata/envoy.lb/hash_key");
    if (hash_key && hash_key->count) {
        node->address = node->name;
        HR_TRY(hr_yaml_text(hash_key, "hash_key", &node->name, error));
    }
    const char *health = text_at(entry, "health_status");
    if (health && !is_enum(health, "HEALTHY", "1") && !is_enum(health, "UNKNOWN", "0")) {
        hr_warn(&draft->warner,
                "line %u: Envoy leaves an endpoint out of its ring while it is %.64s; "
                "this ring has every endpoint healthy",
                entry->line, health);
    }
    return HASHRING_OK;
}

static hashring_status read_locality(hr_draft *draft, const hr_yaml *locality,
                                     hashring_error *error) {
    const hr_yaml *priority = find(locality, "priority");
    const hr_yaml *entries = find(locality, "lb_endpoints");
    uint32_t level = 0;
    HR_TRY(priority ? hr_yaml_number(priority, "priority", 0, &level, error) : HASHRING_OK);
    if (level > 0 || !entries) { // standbys
        return HASHRING_OK;
    }
    HR_TRY(hr_yaml_expect(entries, HR_SEQUENCE, "lb_endpoints", error));
    for (size_t i = 0; i < entries->count; i++) {
        HR_TRY(read_endpoint(draft, &entries->items[i], error));
    }
    return HASHRING_OK;
}

static hashring_status read_cluster(hr_draft *draft, const hr_yaml *cluster,
                                    hashring_error *error) {
    static const char *const sizes[] = {"minimum_ring_size", "maximum_ring_size"};
    const hr_yaml *block;
    HR_TRY(check_mappings(cluster, 0, error));
    if (!uses_ring_hash(cluster, &block)) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED, draft->line,
                            "the cluster does not use ring_hash");
    }
    draft->settings[0] = block;
    HR_TRY(check_matchable(cluster, block, error));
    for (size_t i = 0; i < HR_COUNT(sizes); i++) {
        const char *size = text_at(unwrap(find(block, sizes[i])), "");
        HR_TRY(size ? hr_draft_add_option(draft, sizes[i], size, error) : HASHRING_OK);
    }
    const hr_yaml *localities = find(cluster, "load_assignment/endpoints");
    HR_TRY(localities ? hr_yaml_expect(localities, HR_SEQUENCE, "endpoints", error) : HASHRING_OK);
    for (size_t i = 0; localities && i < localities->count; i++) {
        HR_TRY(read_locality(draft, &localities->items[i], error));
    }
    return HASHRING_OK;
}

hashring_status hr_import_envoy(hr_draft *draft, hashring_error *error) {
    const hr_yaml *root;
    HR_TRY(hr_yaml_parse(draft->text, draft->length, MOST_LEVELS, &draft->arena, &root, error));
    const hr_yaml *clusters = find(root, "static_resources/clusters");
    if (!clusters) {
        return hr_fail(error, HASHRING_NOT_FOUND, "the file has no static_resources.clusters");
    }
    HR_TRY(hr_yaml_expect(clusters, HR_SEQUENCE, "clusters", error));
    hr_pool_choice choice = {0};
    size_t chosen = 0;
    for (size_t i = 0; i < clusters->count; i++) {
        const hr_yaml *cluster = &clusters->items[i];
        const hr_yaml *block;
        const char *name = text_at(cluster, "name");
        if (hr_offer_pool(draft, &choice, name ? name : "", uses_ring_hash(cluster, &block),
                          cluster->line)) {
            chosen = i;
        }
    }
    HR_TRY(hr_pool_chosen(draft, &choice, "cluster", " that uses ring_hash", error));
    draft->line = choice.line;
    return read_cluster(draft, &clusters->items[chosen], error);
}
