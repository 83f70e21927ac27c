#include "scheme/partition_lists.h"

hashring_status hr_check_partition_copies(uint64_t partitions, uint64_t copies,
                                          hashring_error *error) {
    if (partitions * copies > HASHRING_MAX_PARTITION_COPIES) {
        return hr_fail_field(
            error, HASHRING_LIMIT, "replicas",
            "%llu partitions with %llu copies each are past the limit of %d (2^24) "
            "partition copies",
            (unsigned long long)partitions, (unsigned long long)copies,
            HASHRING_MAX_PARTITION_COPIES);
    }
    return HASHRING_OK;
}

static hashring_status check_ranges(const hr_settings *settings, const hr_member *member,
                                    uint32_t partitions, size_t *width, hashring_error *error) {
    for (size_t i = 0; i < member->node.partition_count; i++) {
        hashring_partitions range = member->node.partitions[i];
        if (range.first > range.last || range.last >= partitions) {
            return hr_fail_member(
                error, HASHRING_INVALID, member, "partitions",
                "node \"%s\" lists %u-%u, which is not a rising range from 0 to %u", member->name,
                range.first, range.last, partitions - 1);
        }
        if (range.rank && !settings->scheme->ranks_partitions) {
            return hr_fail_member(error, HASHRING_INVALID, member, "partitions",
                                  "node \"%s\": the %s scheme lists partitions without ranks",
                                  member->name, settings->config.scheme);
        }
        *width = HR_MAX(*width, (size_t)range.rank + 1);
    }
    return HASHRING_OK;
}

// holder[partition] is the last member seen to hold any copy of it.
static hashring_status place(hr_members members, hr_member *member, hr_lists *lists,
                             uint16_t *holder, hashring_error *error) {
    member->points = 0;
    for (size_t i = 0; i < member->node.partition_count; i++) {
        hashring_partitions range = member->node.partitions[i];
        for (size_t partition = range.first; partition <= range.last; partition++) {
            uint16_t *owner = &lists->owners[partition * lists->width + range.rank];
            if (*owner || holder[partition] == member->id) {
                return hr_fail_member(error, HASHRING_INVALID, member, "partitions",
                                      "partition %zu of node \"%s\" is also listed for \"%s\"",
                                      partition, member->name,
                                      *owner ? members.at[*owner - 1]->name : member->name);
            }
            *owner = holder[partition] = member->id;
        }
        member->points += range.last - range.first + 1;
    }
    return HASHRING_OK;
}

hashring_status hr_list_partitions(const hr_build *build, uint32_t partitions, hr_lists *lists,
                                   hashring_error *error) {
    hr_members members = build->members;
    size_t width = 1;
    for (size_t i = 0; i < members.count; i++) {
        HR_TRY(check_ranges(build->settings, members.at[i], partitions, &width, error));
    }
    HR_TRY(hr_check_partition_copies(partitions, width, error));
    uint16_t *holder = HR_NEW(uint16_t, partitions);
    hashring_status status =
        holder && hr_lists_init(lists, partitions, width) ? HASHRING_OK : hr_no_memory(error);
    for (size_t i = 0; status == HASHRING_OK && i < members.count; i++) {
        status = place(members, members.at[i], lists, holder, error);
    }
    hr_free(holder);
    return status;
}

size_t hr_first_incomplete_partition(const hr_lists *lists) {
    size_t copy = 0;
    while (copy < lists->cells * lists->width && lists->owners[copy]) {
        copy++;
    }
    return copy / lists->width;
}

uint32_t hr_partition_copies(const hr_build *build) {
    hr_members members = build->members;
    uint32_t weighted = 0;
    for (size_t i = 0; i < members.count; i++) {
        weighted += members.at[i]->millionths > 0;
    }
    return HR_MIN(weighted, build->settings->config.replicas);
}
