// A list that needs a copy in a zone with very few points would have to walk most of the table to
// find one. So where a few zones hold nearly all the points, the other, *rare*, zones' points are
// also kept in a small table of their own, and so on for the rarest of those. Without zones, each
// node counts as one.
#ifndef HR_RARE_H
#define HR_RARE_H

#include "placement/points/operations.h"

// The longest list that the faster forms of the zone rule make.
enum { HR_NEARBY_MOST = HR_MOST_CIRCLES };

typedef struct hr_rare {
    uint16_t largest[HR_NEARBY_MOST]; // zones, largest first
    struct {
        hr_table table;
        size_t without; // how many of the largest it leaves out
    } levels[HR_NEARBY_MOST - 1];
    size_t level_count;

    size_t zones, nodes; // how many the first level's table has
    // Nearly always a walk meets the large zones first in each round, so rare nodes fall at fixed
    // ranks. For a list of n nodes, ranks[n] has a bit for each of those, and counts[n] how many.
    uint8_t ranks[HR_NEARBY_MOST + 1], counts[HR_NEARBY_MOST + 1];
} hr_rare;

// Call it after points come or go. Lookups are only slower if it runs out of memory.
void hr_find_rare_zones(hr_placement *placement, size_t points_changed);
void hr_forget_rare_zones(hr_placement *placement);
size_t hr_rare_memory(const hr_rare *rare);

HR_INLINE uint16_t hr_zone_or_owner(const hr_placement *placement, uint16_t owner) {
    return placement->points.table.zones ? placement->roster->zone_of[owner] : owner;
}

HR_INLINE bool hr_leaves_out(const hr_rare *rare, size_t level, uint16_t zone) {
    bool found = false;
    for (size_t i = 0; i < rare->levels[level].without; i++) {
        found |= rare->largest[i] == zone;
    }
    return found;
}

HR_INLINE bool hr_is_rare(const hr_placement *placement, size_t level, uint16_t owner) {
    return !hr_leaves_out(placement->points.rare, level, hr_zone_or_owner(placement, owner));
}

#endif
