// `redis-cluster`: 16384 slots. Weights matter only to the rebalancer. There is no failover between
// members, since it is a primary's own replica that takes over.
#include "scheme/partition_lists.h"

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    (void)error;
    settings->tag = "{}";
    settings->partitions = settings->unit_count = 16384;
    settings->unit = "slot";
    settings->reasons.primary = "owns the slot";
    return HASHRING_OK;
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    return hr_build_rebalanced(build, true, error);
}

// A shard is named by its primary's address, which a failover changes. So a new name with exactly
// the slots of one that is gone is the same shard.
static const hr_member *find_same_shard(const hr_placement *before, const hr_roster *after,
                                        const hr_member *member) {
    const hashring_node *node = &member->node;
    const uint16_t *owners = before->lists.owners;
    const hr_member *old =
        node->partition_count ? before->members[owners[node->partitions[0].first]] : NULL;
    bool is_same = old && old->points == member->points && !hr_roster_find(after, old->name);
    for (size_t i = 0; is_same && i < node->partition_count; i++) {
        for (uint32_t slot = node->partitions[i].first; slot <= node->partitions[i].last; slot++) {
            is_same &= owners[slot] == old->id;
        }
    }
    return is_same ? old : NULL;
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    hr_members members = placement->roster->members;
    uint64_t unassigned = settings->partitions;
    for (size_t i = 0; i < members.count; i++) {
        unassigned -= members.at[i]->points;
    }
    if (unassigned) {
        hr_warn(warner,
                "%llu of %u slots are unassigned: their keys have no owner, and by default "
                "such a cluster serves nothing",
                (unsigned long long)unassigned, settings->partitions);
    }
}

const hr_scheme hr_scheme_redis_cluster = {
    .about = {.name = "redis-cluster",
              .summary = "Redis Cluster's slots",
              .listed_ownership = true,
              .abilities = HASHRING_ARCS | HASHRING_FRACTIONAL_WEIGHTS | HASHRING_DRAINING |
                           HASHRING_REBALANCING,
              .fields = HR_FIELDS("partitions", "weight")},
    .why_no_owners = HR_NO_PARTITIONS,
    .find_renamed = find_same_shard,
    .hash = &hr_hash_redis_slot,
    .hash_name = "crc16",
    .configure = configure,
    .build = place_nodes,
    .warn = warn,
};
