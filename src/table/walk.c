#include "table/walk.h"

static void clear(uint64_t *set, size_t limit) {
    memset(set, 0, (limit + 63) / 64 * sizeof *set);
}

static void begin_round(hr_walk *walk, size_t round, size_t distance) {
    const hr_zones *zones = walk->zones;
    walk->round = round;
    walk->distance = distance;
    walk->restart = SIZE_MAX;
    walk->wanted = 1;
    if (zones->zone_of) {
        clear(walk->zones_used, zones->zone_limit);
        walk->wanted = !zones->sizes ? SIZE_MAX : round == 0 ? zones->occupied : 0;
        for (size_t zone = 0; zones->sizes && round > 0 && zone < zones->zone_limit; zone++) {
            walk->wanted += zones->sizes[zone] > round;
        }
    }
}

void hr_walk_start(hr_walk *walk, hr_circle circle, size_t start, const hr_zones *zones) {
    walk->circle = circle;
    walk->zones = zones;
    walk->start = start < circle.length ? start : 0;
    walk->taken = 0;
    clear(walk->seen, zones->owner_limit);
    begin_round(walk, 0, 0);
}

static void take(hr_walk *walk, uint16_t owner, size_t distance) {
    hr_set_add(walk->seen, owner);
    if (walk->zones->zone_of) {
        hr_set_add(walk->zones_used, walk->zones->zone_of[owner]);
    }
    walk->restart = HR_MIN(walk->restart, distance);
    walk->wanted -= walk->wanted > 0;
    walk->taken++;
}

void hr_walk_take(hr_walk *walk, uint16_t owner) {
    if (!hr_set_has(walk->seen, owner)) {
        take(walk, owner, 0);
    }
}

// Moves on to the next owner that this round can take; 0 when the circle is exhausted.
static uint16_t scan(hr_walk *walk) {
    const hr_circle circle = walk->circle;
    const uint16_t *zone_of = walk->zones->zone_of;
    for (size_t distance = walk->distance; distance < circle.length; distance++) {
        size_t slot = walk->start + distance;
        slot -= slot >= circle.length ? circle.length : 0;
        uint16_t owner = circle.table ? hr_table_owner(circle.table, slot) : circle.owners[slot];
        if ((zone_of && hr_set_has(walk->zones_used, zone_of[owner])) ||
            hr_set_has(walk->seen, owner) || owner == 0 ||
            (circle.table && hr_table_is_hidden(circle.table, slot))) {
            continue;
        }
        walk->distance = distance + 1;
        take(walk, owner, distance);
        return owner;
    }
    return 0;
}

uint16_t hr_walk_next(hr_walk *walk) {
    while (walk->taken < walk->zones->live) {
        uint16_t owner = walk->wanted ? scan(walk) : 0;
        if (owner) {
            return owner;
        }
        if (walk->restart == SIZE_MAX) { // the owners that are left are not on this circle
            break;
        }
        begin_round(walk, walk->round + 1, walk->restart);
    }
    return 0;
}
