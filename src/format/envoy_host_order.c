// Envoy rounds a running total as it gives out points, so a ring depends on the order of its hosts.
// A config_dump loses that order, since it sorts hosts by locality. The admin's /clusters keeps it.
#include "format/envoy_objects.h"

static size_t count_localities(const hr_yaml *assignment) {
    const hr_yaml *localities = hr_envoy_find(assignment, "endpoints");
    size_t count = 0;
    for (size_t i = 0; localities && i < localities->count; i++) {
        count += !hr_envoy_find(&localities->items[i], "priority");
    }
    return count;
}

static const hr_yaml *find_host_statuses(const hr_yaml *cluster, hr_envoy_list statuses) {
    for (size_t i = 0; i < statuses.count; i++) {
        if (hr_equal(hr_envoy_text(statuses.items[i], "name"), hr_envoy_text(cluster, "name"))) {
            return hr_envoy_find(statuses.items[i], "host_statuses");
        }
    }
    return NULL;
}

// The node's place in the draft, plus one; or 0. Each is found once.
static uint32_t take_node(hr_map *numbers, const hr_yaml *host) {
    const char *ip = hr_envoy_text(host, "address/socket_address/address");
    const char *port_text = hr_envoy_text(host, "address/socket_address/port_value");
    uint32_t port;
    if (!ip || !port_text || !hr_parse_u32(port_text, &port)) {
        return 0;
    }
    char address[HR_ENVOY_ADDRESS_SIZE];
    hr_envoy_address(ip, port, address);
    uint32_t number = hr_map_get_name(numbers, address);
    hr_map_remove(numbers, address, strlen(address));
    return number;
}

static hashring_status follow_order(hr_draft *draft, const hr_yaml *hosts, hr_map *numbers,
                                    hashring_error *error) {
    size_t count = draft->node_count;
    hashring_node *nodes = HR_ARENA_NEW(&draft->arena, hashring_node, count);
    hr_origin *origins = HR_ARENA_NEW(&draft->arena, hr_origin, count);
    bool has_room = nodes && origins;
    for (size_t i = 0; has_room && i < count; i++) {
        nodes[i] = draft->nodes[i];
        origins[i] = draft->origins[i];
        has_room = hr_map_put_name(numbers, nodes[i].address ? nodes[i].address : nodes[i].name,
                                   (uint32_t)i + 1);
    }
    if (!has_room) {
        return hr_no_memory(error);
    }
    size_t placed = 0;
    bool are_known = true;
    for (size_t i = 0; are_known && i < hosts->count; i++) {
        if (hr_envoy_find(&hosts->items[i], "priority")) {
            continue;
        }
        uint32_t number = take_node(numbers, &hosts->items[i]);
        are_known = number != 0;
        if (are_known) {
            draft->nodes[placed] = nodes[number - 1];
            draft->origins[placed++] = origins[number - 1];
        }
    }
    return are_known && placed == count
               ? HASHRING_OK
               : hr_fail_line(error, HASHRING_INVALID, hosts->line,
                              "these are not the hosts that the config_dump has, once each; if the "
                              "cluster was changing, fetch both again");
}

// In both of the admin's pages, a priority of 0 is left unsaid.
hashring_status hr_envoy_order_hosts(hr_draft *draft, const hr_yaml *cluster,
                                     const hr_yaml *assignment, hr_envoy_list statuses,
                                     hashring_error *error) {
    if (count_localities(assignment) < 2) {
        return HASHRING_OK;
    }
    const hr_yaml *hosts = find_host_statuses(cluster, statuses);
    if (!hosts) {
        return hr_is_ignored(draft, "locality")
                   ? HASHRING_OK
                   : hr_fail_line(
                         error, HASHRING_UNSUPPORTED, assignment->line,
                         "the dump sorts these hosts by locality, but the ring depends on their "
                         "own order. If each node may be a point out, add the option `ignore "
                         "locality`. Otherwise import the admin's /clusters too: " HR_ENVOY_FETCH);
    }
    HR_TRY(hr_yaml_expect(hosts, HR_SEQUENCE, "host_statuses", error));
    hr_map numbers = {0};
    hashring_status status = follow_order(draft, hosts, &numbers, error);
    hr_map_free(&numbers);
    return status;
}
