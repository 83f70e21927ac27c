// The preference order: the distinct owners along a circle, under the rule in zone_rule.h.
#ifndef HR_WALK_H
#define HR_WALK_H

#include "members/roster.h"
#include "placement/points/table.h"

enum { HR_ID_LIMIT = 1 << 16, HR_MOST_CIRCLES = 8 };

// Sets of owners or zones, a bit for each.
HR_INLINE bool hr_set_has(const uint64_t *set, size_t member) {
    return set[member / 64] >> member % 64 & 1;
}

HR_INLINE void hr_set_add(uint64_t *set, size_t member) {
    set[member / 64] |= (uint64_t)1 << member % 64;
}

// A table's cells, or else a plain list of owners in which 0 is nobody.
typedef struct {
    const hr_table *table;
    const uint16_t *owners;
    size_t length, start;
    // The zones (without zones, the owners) that it leaves out. It is a short cut, for when they
    // have had their turn.
    const uint16_t *without;
    size_t without_count;

    size_t distance; // from the start, of the next cell to look at
    size_t passed;   // no unseen owner is nearer than this
} hr_circle;

// With these, an owner that is met before its round waits in a queue. Without them the walk needs
// no memory, but goes back for such owners in each round, which is slow when it goes far.
typedef struct {
    struct hr_queue {
        uint16_t first, last;
    } * by_round;
    size_t rounds_used;
    uint16_t *next; // by owner, in its queue
    uint16_t *met;  // by zone: how many of its owners are taken or waiting
    hr_arena arena;
} hr_queues;

// False when memory runs out. Free the arena either way.
bool hr_queues_init(hr_queues *queues, const hr_roster *roster);

// The owners that a walk treats as if they had been removed.
typedef struct {
    hashring_down_fn *is_down;
    void *context;
    bool reveals_ties; // a point that only they hide is met
} hr_outage;

typedef struct {
    const hr_roster *roster;
    const uint16_t *zone_of; // NULL to ignore zones
    hr_queues *queues;
    hr_circle circles[HR_MOST_CIRCLES]; // the whole one, and then ever shorter ones
    size_t circle_count;
    size_t round, wanted, wanted_next; // owners that this round lacks, and that the next will
    size_t pinned_zone;                // has one more owner than the roster says
    const hr_outage *outage;           // or NULL
    size_t candidate;                  // in an outage: no lower owner can have a turn in this round
    uint64_t seen[HR_ID_LIMIT / 64];
    uint64_t zones_used[HR_ID_LIMIT / 64]; // in this round
} hr_walk;

// Set the circles first. `queues` may be NULL.
void hr_walk_start(hr_walk *walk, const hr_roster *roster, bool zoned, hr_queues *queues);
// Counts an owner as chosen already. With zones, only one may be, and before hr_walk_next.
void hr_walk_take(hr_walk *walk, uint16_t owner);
// 0 at the end.
uint16_t hr_walk_next(hr_walk *walk);

// For a walk that has just started, without queues. It then goes on by hr_walk_next_up alone.
void hr_walk_avoid(hr_walk *walk, const hr_outage *outage);
// 0 at the end.
uint16_t hr_walk_next_up(hr_walk *walk);

#endif
