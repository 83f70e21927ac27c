// What the schemes with equal partitions and listed owners share.
#ifndef HR_PARTITION_LISTS_H
#define HR_PARTITION_LISTS_H

#include "placement/kinds.h"
#include "scheme/scheme.h"

#define HR_NO_PARTITIONS "no node has `partitions`"

hashring_status hr_check_partition_copies(uint64_t partitions, uint64_t copies,
                                          hashring_error *error);
// Makes lists for `partitions` cells from the members' own, as wide as their highest rank. A copy
// that is listed twice is an error; one that is not listed is nobody's. Free the lists either way.
hashring_status hr_list_partitions(const hr_build *build, uint32_t partitions, hr_lists *lists,
                                   hashring_error *error);
// The first partition that lacks one of its copies, or `cells`.
size_t hr_first_incomplete_partition(const hr_lists *lists);
// The configured replicas, or fewer when too few nodes have weight.
uint32_t hr_partition_copies(const hr_build *build);

// Places the members' partitions, having rebalanced them if the change calls for that. `few_runs`
// asks for long runs of consecutive partitions.
hashring_status hr_build_rebalanced(const hr_build *build, bool few_runs, hashring_error *error);

#endif
