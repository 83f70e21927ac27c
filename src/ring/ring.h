// The ring object: settings, members, the placement that the scheme made of them, and pins.
#ifndef HR_RING_H
#define HR_RING_H

#include "scheme/scheme.h"

struct hashring {
    hr_placement placement;                 // first, so that a lookup can pass the ring on as it is
    hr_lookups after_exceptions, after_tag; // what each layer of a lookup calls; see lookup.c
    hr_roster roster;
    hr_map pins; // owner numbers by key
    hr_settings settings;
    struct hr_version {
        const void *shared;
        uint64_t number;
    } published_as, cloned_from; // zero for a ring that was neither
    size_t published_in;         // how many states of that hashring_shared have it
};

// `change` and `old` may be NULL; see hr_build.
hashring_status hr_ring_new(const hashring_config *config, const hashring_change *change,
                            const hashring *old, hashring **ring, hashring_error *error);
// Checks a node and appends it, with no points yet.
hashring_status hr_add_member(hashring *ring, const hashring_node *node, hr_member **added,
                              hashring_error *error);
// Call it when the ring has moved in memory, or members or pins have come or gone.
void hr_choose_lookups(hashring *ring);

// Refuses to take a node that has pins out of service; `verb` is "remove" or "drain".
hashring_status hr_check_unpinned(const hr_member *member, const char *verb, hashring_error *error);
// hashring_check, but false if some of it was skipped for lack of memory.
bool hr_check(const hashring *ring, const hr_warner *warner);
void hr_check_change(const hashring *before, const hashring *after, const hr_warner *warner);
// An error that says why, if no node owns any key.
hashring_status hr_check_owned(const hashring *ring, hashring_error *error);
// By owner number, as fractions that add up to 1. NULL when memory runs out.
double *hr_fair_shares(const hashring *ring);

// Where keys fall. A batch has at most HR_BATCH.
hr_location hr_locate(const hashring *ring, hashring_key key);
void hr_locate_batch(const hashring *ring, const hashring_key *keys, size_t count,
                     hr_location *locations);
// These know no pins.
hr_location hr_locate_position(const hashring *ring, hashring_position given);
hr_location hr_locate_hash(const hashring *ring, uint64_t hash);
// In the scheme's own units.
hashring_position hr_position_at(const hashring *ring, hr_location location);
// How many numbered units the ring's positions are, or 0.
uint32_t hr_unit_count(const hashring *ring);
// An arc with its bounds and nothing else. `start` is the end of the cell before.
hashring_arc hr_arc_between(const hashring *ring, hr_bound start, hr_bound end);

// A ring that needs the key itself takes a caller's hash as a key of eight bytes.
HR_INLINE hashring_key hr_key_of_hash(uint64_t hash, uint8_t bytes[8]) {
    hr_store_le64(bytes, __builtin_bswap64(hash));
    return (hashring_key){bytes, 8};
}

HR_INLINE size_t hr_copies(const hashring *ring) {
    if (ring->placement.lists.owners && ring->roster.live) {
        return ring->placement.lists.width;
    }
    return HR_MIN(ring->roster.live, ring->settings.config.replicas);
}

HR_INLINE const hashring_node *hr_owner(const hashring *ring, size_t owner) {
    return hr_node_of(&ring->placement, owner);
}

HR_INLINE const hashring_node *hr_node_at(const hashring *ring, hr_location location) {
    return location.refused
               ? NULL
               : hr_owner(ring, location.pinned ? location.pinned
                                                : hr_primary_of(&ring->placement, location.cell));
}

#endif
