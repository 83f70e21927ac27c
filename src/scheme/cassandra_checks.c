// Errors and warnings about the datacenters and racks that nodes are put in.
#include "scheme/cassandra_strategy.h"

#include "base/map.h"
#include "base/text.h"

#include <strings.h>

typedef struct {
    const char *wanted, *similar;
    bool is_known;
} spelling;

static void compare(spelling *name, const char *known) {
    if (name->wanted && known && strcasecmp(name->wanted, known) == 0) {
        name->is_known |= hr_equal(name->wanted, known);
        name->similar = known;
    }
}

static hashring_status check_spelling(spelling name, const char *field, const hashring_node *node,
                                      hashring_error *error) {
    return name.is_known || !name.similar
               ? HASHRING_OK
               : hr_fail_field(error, HASHRING_INVALID, field,
                               "node \"%.255s\": %s \"%s\" differs only in case from \"%s\", and "
                               "Cassandra would take it for another",
                               node->name, field, name.wanted, name.similar);
}

static hashring_status check_newcomer(const hr_settings *settings, hr_members members,
                                      const hashring_node *node, hashring_error *error) {
    spelling datacenter = {.wanted = node->datacenter};
    spelling rack = {.wanted = node->zone};
    for (size_t i = 0; i < settings->config.datacenter_count; i++) {
        compare(&datacenter, settings->config.datacenters[i].name);
    }
    for (size_t i = 0; i < members.count && !rack.is_known; i++) {
        const hashring_node *other = &members.at[i]->node;
        compare(&datacenter, other->datacenter);
        compare(&rack, hr_equal(other->datacenter, node->datacenter) ? other->zone : NULL);
    }
    HR_TRY(check_spelling(datacenter, "datacenter", node, error));
    return check_spelling(rack, "zone", node, error);
}

// A ring that is read as it stands describes a real cluster, and so is not questioned.
hashring_status hr_cassandra_check_change(const hr_build *build, hashring_error *error) {
    const hashring_change *change = build->change;
    for (size_t i = 0; build->old_settings && i < change->add_count + change->update_count; i++) {
        const hashring_node *node =
            i < change->add_count ? &change->add[i] : &change->update[i - change->add_count];
        HR_TRY(check_newcomer(build->settings, build->old_roster->members, node, error));
    }
    return HASHRING_OK;
}

static void warn_of_nodes(hr_members members, const hr_warner *warner) {
    hr_map named = {0};
    hr_name_list rackless = {0};
    for (size_t i = 0; i < members.count; i++) {
        const hr_member *member = members.at[i];
        const char *datacenter = member->node.datacenter;
        if (!member->points && !hr_map_get_name(&named, datacenter) &&
            hr_map_put_name(&named, datacenter, 1)) {
            hr_warn(warner,
                    "datacenter \"%s\" has no replicas, so its nodes, such as \"%s\", own nothing",
                    datacenter, member->name);
        }
        if (!member->node.zone) {
            hr_list_name(&rackless, member->name);
        }
    }
    hr_map_free(&named);
    if (rackless.count && rackless.count < members.count) {
        hr_warn(warner, "nodes with no rack (`zone`), which count as one more rack: %s",
                rackless.text);
    }
}

void hr_cassandra_warn(const hr_settings *settings, const hr_placement *placement,
                       const hr_warner *warner) {
    hr_members members = placement->roster->members;
    for (size_t i = 0; i < settings->config.datacenter_count; i++) {
        hashring_datacenter listed = settings->config.datacenters[i];
        size_t nodes = 0;
        for (size_t n = 0; n < members.count && nodes < listed.replicas; n++) {
            nodes += hr_equal(members.at[n]->node.datacenter, listed.name);
        }
        if (nodes < listed.replicas) {
            hr_warn(warner, "datacenter \"%s\" is given %u replicas but has %zu nodes", listed.name,
                    listed.replicas, nodes);
        }
    }
    if (settings->config.datacenter_count) { // SimpleStrategy ignores datacenters and racks
        warn_of_nodes(members, warner);
    }
}
