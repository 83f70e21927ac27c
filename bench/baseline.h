// The usual ring: sorted points and a binary search, with the same tokens and hashes as ours.
#ifndef BASELINE_H
#define BASELINE_H

#include "bench.h"
#include "hash/hash.h"

typedef struct {
    uint64_t *tokens;
    uint16_t *owners;
    size_t count;
    size_t node_count;
    size_t zone_count;   // node i is in zone i % zone_count; 0 for none
    const hr_hash *hash; // for pass_hash_and_search
} baseline;

// Formats and hashes every label, and calls qsort.
baseline baseline_build(const hashring_node *nodes, size_t node_count, size_t points);
// From the arcs of any ring of at most 64 bits.
baseline baseline_of(const hashring *ring, const hr_hash *hash);
void baseline_free(baseline *sorted);
// Exits unless the two place keys alike, for then the race would mean nothing.
void require_same_answers(const baseline *sorted, const hashring *ring);

// The subject is a baseline. All but the last inline XXH3.
pass_fn pass_modulo, pass_branching, pass_branch_free, pass_search_and_walk, pass_hash_and_search;

#endif
