// `balanced`: equal partitions whose owners the rebalancer chooses and the ring file keeps.
#include "scheme/partition_lists.h"

enum { PARTITIONS };

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    settings->partitions = settings->options[PARTITIONS];
    settings->reasons = (hr_reasons){.primary = "holds the partition's primary copy",
                                     .other = "holds the partition's next copy"};
    return hr_check_partition_copies(settings->partitions, settings->config.replicas, error);
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    const hr_lists *lists = &build->placement->lists;
    HR_TRY(hr_build_rebalanced(build, false, error));
    uint32_t copies = hr_partition_copies(build);
    bool any_listed = false;
    for (size_t i = 0; i < members.count; i++) {
        any_listed = any_listed || members.at[i]->points;
    }
    size_t incomplete = lists->width < copies ? 0 : hr_first_incomplete_partition(lists);
    if ((copies || any_listed) && incomplete < lists->cells) {
        return hr_fail_field(
            error, HASHRING_INVALID, "nodes",
            "partition %zu has no owner for one of its copies; rebalance the ring to assign them",
            incomplete);
    }
    if (lists->width > build->settings->config.replicas) {
        return hr_fail_field(error, HASHRING_INVALID, "replicas",
                             "`replicas` is %u but partitions have %zu copies; rebalance the ring "
                             "to drop the extra ones",
                             build->settings->config.replicas, lists->width);
    }
    return HASHRING_OK;
}

static void explain(const hr_placement *placement, hr_location location,
                    hashring_explanation *explanation, const char **primary_reason) {
    (void)placement, (void)primary_reason;
    explanation->has_partition = true;
    explanation->partition = (uint32_t)location.cell;
}

const hr_scheme hr_scheme_balanced = {
    .about = {.name = "balanced",
              .summary = "fixed partitions: exact balance, least movement",
              .abilities = HR_USUAL_ABILITIES | HASHRING_FRACTIONAL_WEIGHTS | HASHRING_DRAINING |
                           HASHRING_ZONES | HASHRING_REBALANCING,
              .fields = HR_FIELDS("partitions", "zone", "weight", "pins", "replicas", "hash_tag")},
    .ranks_partitions = true,
    .why_no_owners = HR_NO_PARTITIONS,
    .explain = explain,
    .hash = &hr_hash_xxh3,
    .hash_name = "xxh3",
    .options = {[PARTITIONS] = {.name = "partitions",
                                .usual = 16384,
                                .least = 1,
                                .most = HASHRING_MAX_PARTITION_COPIES,
                                .power_of_two = true}},
    .configure = configure,
    .build = place_nodes,
};
