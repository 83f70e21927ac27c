// What the schemes with equal partitions and listed owners share.
#ifndef HR_PARTITIONS_H
#define HR_PARTITIONS_H

#include "scheme/scheme.h"

hashring_status hr_check_partition_copies(uint64_t partitions, uint64_t copies,
                                          hashring_error *error);
// Lays out `partitions` cells from the members' lists, as wide as their highest rank. A copy that
// is listed twice is an error; one that is not listed is nobody's.
hashring_status hr_list_partitions(const hr_settings *settings, hr_members members,
                                   uint32_t partitions, hr_layout *layout, hashring_error *error);
// The first partition that lacks one of its copies, or `cells`.
size_t hr_first_incomplete_partition(const hr_layout *layout);
// The configured replicas, or fewer when too few nodes have weight.
uint32_t hr_partition_copies(const hr_settings *settings, hr_members members);

typedef struct {
    uint32_t listed_partitions; // how many the members' lists are numbered for
    bool rebalance;             // otherwise the partitions are only subdivided
    bool only_fills;            // no copy moves; the missing ones are added
    double max_move;
} hr_reassignment;

// Rewrites every member's list of partitions.
hashring_status hr_reassign(const hr_settings *settings, hr_members members, hr_reassignment how,
                            hashring_error *error);

#endif
