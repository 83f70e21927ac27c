// How much data flows between the nodes of two rings, from their arcs or from keys.
#ifndef HR_FLOWS_H
#define HR_FLOWS_H

#include "analysis/matching.h"
#include "analysis/tally.h"

// In fractions of all keys, or in the keys' own units.
typedef struct {
    hr_matching matching;
    double *held_before, *held_after; // by owner number; at 0, the copies that nobody holds
    hr_tally transfers;
    double orphaned;     // keys that had an owner and have none now
    double wholly_moved; // keys of several copies, none of which stays
    uint64_t key_count, moved_key_count;

    const hashring_plan_options *options;
    size_t widths[2], keys_at_once;
    const hashring_node **nodes[2]; // scratch for a batch
    uint16_t *lists[2];
    // On small rings of one copy, keys are first counted by their old and new owner.
    uint64_t *pair_counts;
} hr_flows;

// `expected_moves` may be 0. False when memory runs out. Free the flows either way.
bool hr_flows_init(hr_flows *flows, const hashring *before, const hashring *after,
                   size_t expected_moves);
hashring_status hr_flows_of_arcs(hr_flows *flows, hashring_error *error);
hashring_status hr_flows_of_keys(hr_flows *flows, const hashring_plan_options *options,
                                 hashring_error *error);
// One key's moves, in flows->matching, without counting them.
size_t hr_moves_of_key(hr_flows *flows, hashring_key key);
void hr_flows_free(hr_flows *flows);

#endif
