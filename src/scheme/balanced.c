// `balanced`: equal partitions whose owners the rebalancer chooses and the ring file keeps.
#include "scheme/partitions.h"

enum { PARTITIONS };

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    settings->partitions = settings->options[PARTITIONS];
    settings->reasons = (hr_reasons){.primary = "holds the partition's primary copy",
                                     .other = "holds the partition's next copy"};
    return hr_check_partition_copies(settings->partitions, settings->config.replicas, error);
}

static hashring_status build(const hr_settings *settings, hr_members members, hr_layout *layout,
                             hashring_error *error) {
    HR_TRY(hr_list_partitions(settings, members, settings->partitions, layout, error));
    uint32_t copies = hr_partition_copies(settings, members);
    bool any_listed = false;
    for (size_t i = 0; i < members.count; i++) {
        any_listed = any_listed || members.at[i]->points;
    }
    size_t incomplete = layout->width < copies ? 0 : hr_first_incomplete_partition(layout);
    if ((copies || any_listed) && incomplete < layout->cells) {
        return hr_fail_field(error, HASHRING_INVALID, "nodes",
                             "partition %zu has no owner for one of its copies; run `hashring "
                             "rebalance` to assign them",
                             incomplete);
    }
    if (layout->width > settings->config.replicas) {
        return hr_fail_field(error, HASHRING_INVALID, "replicas",
                             "`replicas` is %u but partitions have %zu copies; run `hashring "
                             "rebalance` to drop the extra ones",
                             settings->config.replicas, layout->width);
    }
    return HASHRING_OK;
}

const hr_scheme hr_scheme_balanced = {
    .about = {.name = "balanced", .summary = "fixed partitions: exact balance, least movement"},
    .traits = HR_OWN_SCHEME | HR_FRACTIONS | HR_REPLICAS | HR_HASH_TAG | HR_PARTITIONED | HR_RANKS |
              HR_REBALANCES,
    .hash = &hr_hash_xxh3,
    .hash_name = "xxh3",
    .options = {[PARTITIONS] = {.name = "partitions",
                                .usual = 16384,
                                .least = 1,
                                .most = HASHRING_MAX_PARTITION_COPIES,
                                .power_of_two = true}},
    .configure = configure,
    .build = build,
};
