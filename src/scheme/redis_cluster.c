// `redis-cluster`: 16384 slots. Weights matter only to the rebalancer.
#include "scheme/partitions.h"

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    (void)error;
    settings->tag = "{}";
    settings->partitions = 16384;
    settings->no_failover = settings->named_by_address =
        true; // a primary's own replica takes over, and those are not members
    settings->unit = "slot";
    settings->reasons.primary = "owns the slot";
    return HASHRING_OK;
}

static hashring_status build(const hr_settings *settings, hr_members members, hr_layout *layout,
                             hashring_error *error) {
    return hr_list_partitions(settings, members, settings->partitions, layout, error);
}

static void warn(const hr_settings *settings, hr_members members, const hr_warner *warner) {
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
              .listed_ownership = true},
    .traits = HR_WEIGHTS | HR_FRACTIONS | HR_DRAINS | HR_PARTITIONED | HR_REBALANCES | HR_FEW_RUNS,
    .hash = &hr_hash_redis_slot,
    .hash_name = "crc16",
    .configure = configure,
    .build = build,
    .warn = warn,
};
