// The preference order: distinct owners along a circle, spread over zones.
//
// Each round takes, from the start, the first unseen owner of every zone that has one left. Without
// zones every owner is in one zone, so a round is one owner.
#ifndef HR_WALK_H
#define HR_WALK_H

#include "base/error.h"
#include "table/table.h"

enum { HR_ID_LIMIT = 1 << 16 };

// Sets of owners or zones, a bit for each.
HR_INLINE bool hr_set_has(const uint64_t *set, size_t member) {
    return set[member / 64] >> member % 64 & 1;
}

HR_INLINE void hr_set_add(uint64_t *set, size_t member) {
    set[member / 64] |= (uint64_t)1 << member % 64;
}

typedef struct {
    const uint16_t *zone_of; // by owner; NULL for no zones
    const uint32_t *sizes;   // by zone: its live owners; NULL if that is not known
    size_t zone_limit;       // zones are below this
    size_t occupied;         // zones of a size above 0
    size_t owner_limit;      // owners are below this
    size_t live;             // owners that a walk can meet
} hr_zones;

// A table's slots, or a plain list of owners in which 0 is nobody.
typedef struct {
    const hr_table *table;
    const uint16_t *owners;
    size_t length;
} hr_circle;

typedef struct {
    hr_circle circle;
    const hr_zones *zones;
    size_t start;
    size_t distance;      // from the start, of the next slot to look at
    size_t restart;       // where the next round begins: no unseen owner lies before it
    size_t round, wanted; // `wanted` more owners complete this round
    size_t taken;
    uint64_t seen[HR_ID_LIMIT / 64];
    uint64_t zones_used[HR_ID_LIMIT / 64];
} hr_walk;

void hr_walk_start(hr_walk *walk, hr_circle circle, size_t start, const hr_zones *zones);
// Counts an owner, and its zone, as chosen. Call it before hr_walk_next.
void hr_walk_take(hr_walk *walk, uint16_t owner);
// 0 at the end.
uint16_t hr_walk_next(hr_walk *walk);

enum { HR_NEARBY_MOST = 8 };

HR_INLINE uint32_t hr_nearby_owner_slots(const uint32_t *entries, uint16_t owner, bool wide) {
    return hr_match_owners(entries, owner) |
           (wide ? hr_match_owners(entries + 16, owner) << 16 : 0);
}

// The same order from just the next 16 or 32 slots, as bit masks, with no unpredictable branch.
// Writes the offsets of `count` slots, or returns false if the window is not enough to tell.
HR_INLINE bool hr_walk_nearby(const hr_table *table, size_t slot, size_t zones_in_round, bool zoned,
                              bool wide, size_t count, uint32_t offsets[HR_NEARBY_MOST]) {
    const uint32_t *entries = table->entries + slot;
    uint32_t unseen = wide ? UINT32_MAX : UINT16_MAX;
    uint32_t open = unseen;
    size_t round_start = 0;
    offsets[0] = 0;
    for (size_t taken = 1; taken < count; taken++) {
        if (zoned && taken - round_start < zones_in_round) {
            const uint8_t *zones = table->zones + slot;
            uint8_t zone = zones[offsets[taken - 1]];
            open &= ~(hr_match_bytes(zones, zone) | hr_match_bytes(zones + 16, zone) << 16);
        } else {
            for (; round_start < taken; round_start++) {
                unseen &=
                    ~hr_nearby_owner_slots(entries, (uint16_t)entries[offsets[round_start]], wide);
            }
            open = unseen;
        }
        if (HR_UNLIKELY(!open)) {
            return false;
        }
        offsets[taken] = (uint32_t)__builtin_ctz(open);
    }
    for (size_t i = 1; HR_UNLIKELY(table->hides_ties && table->collisions) && i < count; i++) {
        if (hr_table_ties_previous(table, slot + offsets[i])) {
            return false;
        }
    }
    return true;
}

// Writes a point's list from distinct candidates that are in walk order. It drops from them those
// that no earlier point can need, and returns how many are left.
typedef size_t hr_choose_fn(void *context, uint16_t *candidates, size_t count, uint16_t *list);

// Refuses a sweep past HASHRING_MAX_LISTED_COPIES.
hashring_status hr_check_sweep(const hr_table *table, size_t width, hashring_error *error);
// The preference list of each point in turn, `width` owners each, and then the first point's again.
// Takes time linear in their number however long the walks would be. NULL when memory runs out.
uint16_t *hr_sweep(const hr_table *table, size_t owner_limit, size_t width, hr_choose_fn *choose,
                   void *context);
// The same under the zone rule above.
uint16_t *hr_sweep_zones(const hr_table *table, const hr_zones *zones, size_t width);
// The same, but each list is followed by its heirs: for each owner, the one that would join the
// list without it, or 0.
uint16_t *hr_sweep_heirs(const hr_table *table, const hr_zones *zones, size_t width);

#endif
