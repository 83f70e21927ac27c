// A list that needs a copy in a zone with very few points would have to walk most of the table to
// find one. So where a few zones hold nearly all the points, the nodes of the other, *rare*, zones
// also form a small ring of their own. Without zones, each node counts as one.
#ifndef HR_RARE_H
#define HR_RARE_H

#include "ring/ring.h"

struct hr_rare {
    hashring *ring;                  // each node's user data is the same member of the whole ring
    uint16_t common[HR_NEARBY_MOST]; // the zones that are not rare
    size_t common_count;
    struct hr_rare_list {
        uint8_t last_round, common_owners; // the most that it can take
        uint8_t rare_ranks, rare_count;    // as bits, if the common zones come first in each round
    } lists[HR_NEARBY_MOST + 1];           // by length
};

// Call it after points come or go. Lookups are only slower if it runs out of memory.
void hr_find_rare_zones(hashring *ring, size_t points_changed);
void hr_rare_free(hr_rare *rare);
// For a list longer than the common zones can fill, up to HR_NEARBY_MOST. 0 if it cannot tell.
size_t hr_walk_with_rare_zones(const hashring *ring, size_t start, hr_u128 position,
                               const hashring_node *nodes[], size_t count);

HR_INLINE uint16_t hr_zone_or_owner(const hashring *ring, uint16_t owner) {
    return ring->layout.table.zones ? ring->roster.zone_of[owner] : owner;
}

HR_INLINE bool hr_is_common(const hr_rare *rare, uint16_t zone) {
    bool found = false;
    for (size_t i = 0; i < rare->common_count; i++) {
        found |= rare->common[i] == zone;
    }
    return found;
}

#endif
